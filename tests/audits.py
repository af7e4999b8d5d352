"""The audited configs. Run this file to rewrite the table of scripts in each card."""

import re
import warnings

from blind import PARTIAL_READERS, SCRIPTS
from support import ROOT

from synthsets.testing import PromptCase, audit


def case(corpus, config, split, digest, **options):
    return PromptCase(corpus, config, split, digest, options, "2.1", SCRIPTS.get(corpus, {}))


CASES = [
    case("cogito_probe_arith", "seq1024-fixed", "test", "cef6d7864b13ae79", rows=600),
    case("cogito_probe_arith", "strict-seq1024-fixed", "test", "6ee10365e8627a13", rows=600),
    case("cogito_probe_bind", "seq1024-fixed", "test", "3fd6fafff0b007ad", rows=600),
    case("cogito_probe_bind", "strict-seq1024-fixed", "test", "f4249598086b2c15", rows=600),
    case("cogito_probe_bits", "seq1024-fixed", "test", "78981c460be53fda", rows=600),
    case("cogito_probe_bits", "strict-seq1024-fixed", "test", "88fa2c8c31ab9f3f", rows=600),
    case("cogito_probe_props", "seq1024-fixed", "test", "eb1cd585a802b4c4", rows=600),
    case("cogito_probe_props", "strict-seq1024-fixed", "test", "5ad4097c43fc0bfb", rows=600),
    case("extremal", "salem_spencer", "train", "5459660dc885c8b6", max_n=100),
    case("extremal", "gemma4_ssset_roots", "train", "9ee89fa60e35a865", max_n=24),
    case("metaothello", "classic_nomidflip_delflank", "test", "f13e06e5cad6d8e7"),
    case("zoology_multihop", "N32-H4-V4096", "test", "6991d88b4859bc37"),
]
TABLE = re.compile(r"^\| script \|.*\n(?:\|.*\n)*", re.MULTILINE)


def table(corpus):
    partial, columns = PARTIAL_READERS.get(corpus, {}), {}
    with warnings.catch_warnings(action="ignore"):
        for each in (each for each in CASES if each.corpus == corpus):
            design = "strict " if "strict" in each.config else "published " * ("cogito" in corpus)
            for task, column in audit(each, partial).drop("rows").items():
                columns[f"{design}`{task}`"] = column
    lines = [["script", *columns], ["---"] * (len(columns) + 1)]
    for name in next(iter(columns.values())).index:
        label = "**floor**" if name == "floor" else name + " (not blind)" * (name in partial)
        lines.append([label, *(f"{column[name]:.2f}" for column in columns.values())])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


if __name__ == "__main__":
    for corpus in sorted({each.corpus for each in CASES}):
        card = ROOT / corpus / "README.md"
        card.write_text(TABLE.sub(table(corpus), card.read_text(encoding="utf-8")), "utf-8")
