"""The configs whose floors are audited. Run this to rewrite each card's table of baselines."""

import re
import warnings

from baselines import BASELINES, FEATURES, PARTIAL_SOLVERS
from support import ROOT

from synthsets.testing import PromptCase, audit
from synthsets.testing.baselines import assert_floors_hold


def case(corpus, config, split, digest, **options):
    version = "2.2" if corpus == "cogito_text_world" else "2.1"
    scripts = BASELINES.get(corpus, {})
    features = FEATURES.get(corpus)
    return PromptCase(corpus, config, split, digest, options, version, scripts, features)


CASES = [
    case("cogito_probe_arith", "seq1024-fixed", "test", "681952b50e400f6e", rows=600),
    case("cogito_probe_arith", "strict-seq1024-fixed", "test", "625e35e920dfaa90", rows=600),
    case("cogito_probe_bind", "seq1024-fixed", "test", "cb5d3c73200e4a66", rows=600),
    case("cogito_probe_bind", "strict-seq1024-fixed", "test", "6d1efbd92efa30e8", rows=600),
    case("cogito_probe_bits", "seq1024-fixed", "test", "b710061916bf1619", rows=600),
    case("cogito_probe_bits", "strict-seq1024-fixed", "test", "91cd3ae806f5eb7b", rows=600),
    case("cogito_probe_props", "seq1024-fixed", "test", "670441b6af256489", rows=600),
    case("cogito_probe_props", "strict-seq1024-fixed", "test", "f30ec63466eaeaa9", rows=600),
    case("cogito_text_world", "id-seq1536", "test", "10fb48991f29239c"),
    case("extremal", "salem_spencer", "train", "b3a011a82dd99663", max_n=100),
    case("extremal", "gemma4_ssset_roots", "train", "283bde3c5bd1d98d", max_n=24),
    case("metaothello", "classic_nomidflip_delflank", "test", "b1d19175196d9793"),
    case("zoology_mqar", "L256-N16-V8192", "test", "fe9ff7218c0bab0e"),
    case("zoology_multihop", "N32-H4-V4096", "test", "5733b8063bc1282f"),
]
# Questions are chosen in another way when a context has several, so these are audited too.
SEVERAL_QUESTIONS = [
    case("cogito_probe_bind", "strict-seq1024-fixed", "test", "f979fc1f0a799ade", questions=6),
    case("cogito_probe_bits", "seq1024-fixed", "test", "aba359f2325ae655", questions=6),
    case("cogito_probe_props", "strict-seq1024-fixed", "test", "a48dd40d39c7b1af", questions=6),
    case("cogito_text_world", "id-seq1536", "test", "dfad79be1b92858e", questions=5),
    case("zoology_mqar", "L256-N16-V8192", "test", "73693a091b3a34bf", questions=6, updates=8),
    case("zoology_multihop", "N32-H4-V4096", "test", "824c7895c9f9b1e2", questions=6),
]
# The table of baselines in a card, from its header to its last line.
CARD_TABLE = re.compile(r"^\| baseline \|.*\n(?:\|.*\n)*", re.MULTILINE)


def column_title(case, task):
    if "strict" in case.config:
        return f"strict `{task}`"
    if "_probe_" in case.corpus:
        return f"published `{task}`"
    return f"`{task}`"


def row_title(name, partial_solvers):
    if name == "floor":
        return "**floor**"
    if name in partial_solvers:
        return f"{name} (does part of the task)"
    return name


def card_table(corpus):
    """Check the corpus's floors, and return the Markdown table of its baselines' scores."""
    partial_solvers = PARTIAL_SOLVERS.get(corpus, {})
    columns = {}
    for case in CASES:
        if case.corpus != corpus:
            continue
        with warnings.catch_warnings(action="ignore"):
            scores = audit(case, partial_solvers)
        assert_floors_hold(scores.drop(list(partial_solvers)))
        for task, column in scores.drop("rows").items():
            columns[column_title(case, task)] = column

    lines = [["baseline", *columns], ["---"] * (len(columns) + 1)]
    first_column = next(iter(columns.values()))
    for name in first_column.index:
        cells = [f"{column[name]:.2f}" for column in columns.values()]
        lines.append([row_title(name, partial_solvers), *cells])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


if __name__ == "__main__":
    for corpus in sorted({case.corpus for case in CASES}):
        card = ROOT / corpus / "README.md"
        text = card.read_text(encoding="utf-8")
        card.write_text(CARD_TABLE.sub(card_table(corpus), text), encoding="utf-8")
