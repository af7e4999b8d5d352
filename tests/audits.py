"""The audited configs. Run this file to rewrite the table of scripts in each card."""

import re
import warnings

from baselines import PARTIAL_READERS, SCRIPTS
from support import ROOT

from synthsets.testing import PromptCase, audit
from synthsets.testing.prompt_contract import assert_floors_hold


def case(corpus, config, split, digest, **options):
    return PromptCase(corpus, config, split, digest, options, "2.1", SCRIPTS.get(corpus, {}))


CASES = [
    case("cogito_probe_arith", "seq1024-fixed", "test", "97f64d138abc64f2", rows=600),
    case("cogito_probe_arith", "strict-seq1024-fixed", "test", "3c2bb5b8cf627ae2", rows=600),
    case("cogito_probe_bind", "seq1024-fixed", "test", "aa9cc3649afef4c3", rows=600),
    case("cogito_probe_bind", "strict-seq1024-fixed", "test", "a3dda98f2c9168f0", rows=600),
    case("cogito_probe_bits", "seq1024-fixed", "test", "0d0b0494c603cc5a", rows=600),
    case("cogito_probe_bits", "strict-seq1024-fixed", "test", "71eb0de6b5e4ac9f", rows=600),
    case("cogito_probe_props", "seq1024-fixed", "test", "a79194468c96d9d2", rows=600),
    case("cogito_probe_props", "strict-seq1024-fixed", "test", "8c214c84f758563f", rows=600),
    case("cogito_text_world", "id-seq1536", "test", "163653db3c9e7cb2"),
    case("extremal", "salem_spencer", "train", "81355c277fd232af", max_n=100),
    case("extremal", "gemma4_ssset_roots", "train", "32ac0df01674f98e", max_n=24),
    case("metaothello", "classic_nomidflip_delflank", "test", "5aa08851891abbf6"),
    case("zoology_mqar", "L256-N16-V8192", "test", "61d6ba1372745b8c"),
    case("zoology_multihop", "N32-H4-V4096", "test", "13e61ea0cff157e9"),
]
TABLE = re.compile(r"^\| script \|.*\n(?:\|.*\n)*", re.MULTILINE)


def table(corpus):
    partial, columns = PARTIAL_READERS.get(corpus, {}), {}
    with warnings.catch_warnings(action="ignore"):
        for each in (each for each in CASES if each.corpus == corpus):
            design = "strict " if "strict" in each.config else "published " * ("_probe_" in corpus)
            assert_floors_hold((found := audit(each, partial)).drop(list(partial)))
            for task, column in found.drop("rows").items():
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
