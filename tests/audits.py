"""The audited configs. Run this file to rewrite the table of scripts in each card."""

import re
import warnings

from blind import PARTIAL_READERS, SCRIPTS
from support import ROOT

from synthsets.testing import PromptCase, audit


def case(corpus, config, split, digest, **options):
    return PromptCase(corpus, config, split, digest, options, "2.1", SCRIPTS.get(corpus, {}))


CASES = [
    case("cogito_probe_arith", "seq1024-fixed", "test", "D0", rows=600),
    case("cogito_probe_arith", "strict-seq1024-fixed", "test", "D1", rows=600),
    case("cogito_probe_bind", "seq1024-fixed", "test", "D2", rows=600),
    case("cogito_probe_bind", "strict-seq1024-fixed", "test", "D3", rows=600),
    case("cogito_probe_bits", "seq1024-fixed", "test", "D4", rows=600),
    case("cogito_probe_bits", "strict-seq1024-fixed", "test", "D5", rows=600),
    case("cogito_probe_props", "seq1024-fixed", "test", "D6", rows=600),
    case("cogito_probe_props", "strict-seq1024-fixed", "test", "D7", rows=600),
    case("extremal", "salem_spencer", "train", "D8", max_n=100),
    case("extremal", "gemma4_ssset_roots", "train", "D9", max_n=24),
    case("metaothello", "classic_nomidflip_delflank", "test", "DA"),
    case("zoology_multihop", "N32-H4-V4096", "test", "DB"),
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
