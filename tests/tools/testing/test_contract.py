"""Runs `Contract` on every corpus in this repository. A new corpus adds its cases here."""

import pytest

import synthsets
from synthsets.testing import Case, Contract


def splits(train, validation, test):
    return {"train": train, "validation": validation, "test": test}


# The keywords that several cases share. extremal enumerates or samples its rows from one pool.
ENUMERATED = {"changes": [{"max_n": 30}], "independent": False}
SAMPLED = {"changes": [{"max_n": 60}, {"seed": 1}], "independent": False, "free": ("root_index",)}
PROBE = {"changes": [{"seed": 1}, {"evidence": "removed"}], "free": ("seed",)}
CASES = [
    Case(
        "zoology_multihop",
        "N32-H4-V4096",
        splits(10**6, 5000, 10_000),
        "98c10b8dd9f3e980",
        "targets",
        free=("sample_id",),
    ),
    Case(
        "zoology_mqar",
        "L256-N16-V8192",
        splits(100_000, 3000, 3000),
        "2974746873c4a95e",
        "targets",
        changes=[{"seed": 1}, {"power": 1}, {"order": "shuffled"}, {"filler": "zero"}],
        free=("sample_id", "input_ids"),  # the last input id is filler
    ),
    Case(
        "metaothello",
        "classic",
        splits(2 * 10**7, 10**5, 10**5),
        "4501cfbf89e30e59",
        "seqs",
        free=("game_id",),
    ),
    Case(
        "metaothello",
        "nomidflip-boards",
        splits(10**6, 10**4, 10**4),
        "f165fb9c70676275",
        "seqs",
        free=("game_id",),
    ),
    Case(
        "metaothello",
        "classic_delflank",
        splits(4 * 10**7, 200_000, 200_000),
        "ac9f3cb1f6f67de8",
        "seqs",
        free=("game_id",),
    ),
    Case(
        "metaothello",
        "iago",
        splits(2 * 10**7, 10**5, 10**5),
        "48fc1c1592a9e503",
        "seqs",
        free=("game_id",),
    ),
    Case(
        "cogito_probe_arith",
        "seq1024",
        splits(4096, 256, 256),
        "d6751d4415ee0855",
        "context",
        changes=[{"seed": 1}, {"evidence": "removed"}],
        free=("seed",),
    ),
    Case(
        "cogito_probe_arith",
        "strict-seq4096",
        splits(2048, 256, 256),
        "91a8cfb74572c5ba",
        "context",
        free=("seed",),
    ),
    Case(
        "cogito_probe_bits",
        "seq1024",
        splits(4096, 256, 256),
        "3dd19fbb67691492",
        "context",
        **PROBE,
    ),
    Case(
        "cogito_probe_bind",
        "strict-seq1024",
        splits(4096, 256, 256),
        "91230f2349c02531",
        "context",
        **PROBE,
    ),
    Case(
        "cogito_probe_props",
        "seq1024",
        splits(4096, 256, 256),
        "11311ccc440c9235",
        "context",
        **PROBE,
    ),
    Case(
        "cogito_text_world",
        "id-seq1024",
        {"test": 2800},
        "12f3ea7967838287",
        "text",
        changes=[{"seed": 1}, {"evidence": "removed"}, {"ask": "other"}],
    ),
    Case(
        "metaothello",
        "othello_gpt",
        splits(2 * 10**7, 10**5, 10**5),
        "9bd997ebbd15c4ce",
        "seqs",
        free=("game_id",),
    ),
    Case(
        "extremal",
        "salem_spencer",
        {"train": 115},
        "5d634e4ec008a186",
        "solutions",
        free=("n",),
        **ENUMERATED,
    ),
    Case(
        "extremal",
        "gemma4_ssset_roots",
        {"train": 179_208},
        "ec969e3e3ba6756b",
        "state",
        free=("n", "required_removals", "shift"),
        **ENUMERATED,
    ),
    Case(
        "extremal",
        "gemma4_ssset_rules",
        {"train": 1536, "validation": 192},
        "df3e2d008e2198f4",
        "messages",
        changes=[{"seed": 1}, {"max_n": 30}],
    ),
    Case(
        "extremal",
        "gemma4_ssset_repair_exclusions",
        {"reference": 64},
        "6ae288dfdb6a41aa",
        "state",
        **SAMPLED | {"free": ("n", "root_index")},
    ),
    Case(
        "extremal", "gemma4_ssset_repairs", {"train": 1567}, "72da965c1755065a", "moves", **SAMPLED
    ),
    Case(
        "mad",
        "fuzzy-L128-V16",
        splits(12_800, 1280, 1280),
        "14d03dbe0891cd68",
        "input_ids",
        changes=[{"seed": 1}, {"key_tokens": 2}, {"value_tokens": 2}],
        free=("sample_id", "input_ids"),  # the last key may be one that the row never showed
    ),
    Case(
        "mad",
        "compress-L32-V16",
        splits(12_800, 1280, 1280),
        "28c0f6f659eb1d19",
        "input_ids",
        free=("sample_id",),
        has_sequences=False,
    ),
    Case(
        "mad",
        "memorize-L32-V256",
        splits(256, 1280, 1280),
        "2be0237afba427e7",
        "input_ids",
        changes=[{"seed": 1}, {"map_seed": 1}],
        free=("sample_id",),
        solvers=["what followed the last three tokens"],  # a table of the keys is the task
    ),
    Case(
        "state_tracking",
        "brackets-L40-256",
        splits(5_120_000, 8192, 8192),
        "b1dc849caf4b121c",
        "input_ids",
        changes=[{"seed": 1}, {"modulus": 7}, {"multiply": False}],
        free=("sample_id",),
    ),
    Case(
        "state_tracking",
        "S5-L32",
        splits(1_600_000, 8192, 8192),
        "0153707d69a9cb52",
        "input_ids",
        changes=[{"seed": 1}, {"moved": 2}, {"spacing": 4}],
        free=("sample_id",),
    ),
]


class TestContract(Contract):
    CASES = CASES

    def wrong_values(self, case, column, value):
        if column == "state":  # a set may stay valid if its last element is dropped or changed
            return [None, [*value[:-1], 0]]
        return super().wrong_values(case, column, value)

    def content_of(self, case, cell):
        # Leave out a probe's filler, which would differ even between two rows with the same facts.
        return cell.rpartition(".")[0] if case.content == "context" else str(cell)


def test_every_registered_corpus_has_cases():
    assert {case.corpus for case in CASES} == set(synthsets.corpora())


# These inherited tests are slow. The marker `floors` also runs them on the oldest dependencies.
for name in (
    "test_load_dataset_gives_the_same_rows",
    "test_built_folders_give_the_same_rows",
    "test_the_card_lists_every_config_and_the_default",
):
    pytest.mark.floors(pytest.mark.slow(getattr(Contract, name)))
pytest.mark.slow(Contract.test_rows_do_not_depend_on_the_hash_seed)
