import random

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import reference, short_digest
from twins import zoology as twin

import synthsets
from synthsets import zoology_multihop as zoology
from synthsets.rng import mt19937
from synthsets.rng.lanes import LANES


def rows(config, indices, split="train", **options):
    return synthsets.generate("zoology_multihop", config, split, indices, **options).to_pylist()


def test_rows_equal_the_original_generators():
    for line in reference("zoology_digests.jsonl"):
        made = rows(
            line["config"], range(line["start"], line["stop"]), line["split"], seed=line["seed"]
        )
        numbers = [number for row in made for column in list(row.values())[1:] for number in column]
        assert short_digest(np.array(numbers, "<i4").tobytes()) == line["sha256"], line


@given(
    chains=st.integers(1, 60),
    hops=st.integers(1, 9),
    spare=st.sampled_from([0, 1, 17, 300, 4000, 70_000]),
    seed=st.integers(0, 2**63 - 1),
    indices=st.lists(st.integers(0, 10**15 - 1), min_size=1, max_size=140),
    split=st.sampled_from(["train", "validation", "test"]),
)
@example(chains=32, hops=1, spare=4032, seed=2**63 - 1, indices=[0, 10**15 - 1], split="validation")
def test_the_kernel_equals_the_plain_recipe(chains, hops, spare, seed, indices, split):
    edges, vocabulary = chains * hops, 10 + chains * (hops + 1) + spare
    made = rows(f"N{edges}-H{hops}-V{vocabulary}", indices, split, seed=seed, rows=10**15)
    assert made == [twin.row(edges, hops, vocabulary, split, seed, index) for index in indices]


def test_seeds_with_leading_zero_words_seed_as_in_cpython():
    # One row in four billion has such a seed, so no sample of rows would reach this.
    numbers = [0, 5, 2**32, 2**64 + 9, 2**96 - 1, 2**96, 2**128 - 1]
    seeds = np.zeros((4, LANES), np.uint32)
    seeds[:, : len(numbers)] = np.array([np.frombuffer(n.to_bytes(16), ">u4") for n in numbers]).T
    state = mt19937.workspace()
    mt19937.seed_twisters(state, seeds.ravel(), len(numbers))
    for lane, number in enumerate(numbers):
        assert tuple(state[lane::LANES][:624]) == random.Random(number).getstate()[1][:624]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("N10-H4-V4096", "4 does not divide 10"),
        ("N2044-H1-V4096", "4,088 nodes, but V has 4,086 entities"),
        ("N8-H0-V4096", "H must be an integer from 1"),
        ("N8-H1-V99999999", "V must be an integer from 12 to 1,048,576"),
    ],
)
def test_impossible_shapes_are_refused(config, message):
    with pytest.raises(ValueError, match=message):
        rows(config, [0])


def written(records, queries=((10, 12, 2), (11, 12, 1), (20, 22, 2), (21, 22, 1))):
    return {
        "sample_id": 0,
        "context_input_ids": [1, 3, *(t for k, v in records for t in (5, k, 6, v, 7)), 4, 2],
        "query_input_ids": [1, *(t for key, _, _ in queries for t in (8, key, 9)), 2],
        "targets": [query[1] for query in queries],
        "hop_distances": [query[2] for query in queries],
    }


GOOD = [(10, 11), (11, 12), (20, 21), (21, 22)]


@pytest.mark.parametrize(
    ("row", "rule"),
    [
        (written([(10, 11), (11, 12), (20, 21), (21, 20)]), "no cycle"),
        (written([(10, 11), (11, 12), (12, 13), (13, 14)]), "exactly H edges"),
        (written([(10, 11), (11, 12), (20, 21), (30, 31)]), "exactly H edges"),
        (written([(10, 11), (10, 12), (20, 21), (21, 22)]), "share a key"),
        (written([(10, 11), (11, 12), (20, 21), (21, 12)]), "share a value"),
        (written([(10, 11), (11, 4096), (20, 21), (21, 22)]), "entity tokens"),
        (written([(-7, 11), (11, 12), (20, 21), (21, 22)]), "entity tokens"),
        (written(GOOD, [(10, 12, 2)] * 4), "exactly once"),
        (written(GOOD, [(2**31 - 1, 12, 2)] * 4), "exactly once"),
        (written(GOOD, [(10, 11, 2)] * 4), "last node"),
        (written(GOOD, [(10, 12, 1)] * 4), "hop distance"),
        (
            written(GOOD) | {"context_input_ids": [1, 3, *[5, 10, 7, 11, 7] * 4, 4, 2]},
            "KV_SEPARATOR",
        ),
    ],
)
def test_the_validator_names_the_broken_rule(row, rule):
    with pytest.raises(synthsets.InvalidRow, match=f"row 1: .*{rule}"):
        synthsets.validate("zoology_multihop", "N4-H2-V4096", [written(GOOD), row])


def test_the_parsers_read_rows_and_batches():
    row = written(GOOD)
    assert zoology.parse_records(row["context_input_ids"]).tolist() == list(map(list, GOOD))
    assert zoology.parse_query_keys([row["query_input_ids"]] * 2).tolist() == [[10, 11, 20, 21]] * 2
    with pytest.raises(ValueError, match=r"5N \+ 4 tokens, not 23"):
        zoology.parse_records(row["context_input_ids"][1:])


def test_the_collator_puts_targets_in_labels_alone():
    batch = zoology.Collator()([written(GOOD)])
    skip = [-100, -100]
    assert batch["labels"].tolist() == [[*skip, *skip, 12, *skip, 12, *skip, 22, *skip, 22]]
    assert not np.isin(batch["query_input_ids"], [12, 22]).any()
    assert zoology.answer_positions(batch["labels"]) == [3, 6, 9, 12]


def test_the_decoder_collator_joins_context_and_queries():
    row = written(GOOD)
    batch = zoology.DecoderCollator()([row])
    assert batch["input_ids"].tolist() == [row["context_input_ids"] + row["query_input_ids"]]
    positions = np.array(zoology.answer_positions(batch["labels"]))
    assert batch["input_ids"][0, positions].tolist() == [zoology.tokens.QUERY_END] * 4
    assert batch["labels"][0, positions + 1].tolist() == row["targets"]


@pytest.mark.parametrize(
    ("size", "widths"), [(3, [17, 15, 12]), (4, [22, 22]), (8, [44]), (99, [44])]
)
def test_segments_never_split_a_record(size, widths):
    made = rows("N8-H2-V4096", range(3))
    segments = zoology.Collator(records_per_segment=size)(made)["context_input_ids"]
    assert [segment.shape[1] for segment in segments] == widths
    assert np.hstack(segments).tolist() == [row["context_input_ids"] for row in made]


def test_rows_of_different_n_are_padded():
    batch = zoology.Collator(4)([written(GOOD), *rows("N8-H2-V4096", [0])])
    assert batch["context_input_ids"][1][0].tolist() == [0] * 22
    assert (batch["labels"] != -100).sum(axis=1).tolist() == [4, 8]


def test_scores_by_hop():
    scores = zoology.score([written(GOOD)] * 2, [[12, 12, 22, 22], [99, 12, 22, 22]])
    assert scores.accuracy == (7 / 8, 0.5)
    assert scores.exact_match == pytest.approx((0.5, 1 / 6))
    assert scores.by_hop == {1: (1, 0.5), 2: (0.75, 0.5)}
    with pytest.raises(ValueError, match=r"shape \(1, 4\), not \(4,\)"):
        zoology.score([written(GOOD)], [12, 12, 22, 22])


def test_blind_guessing_meets_the_floors():
    view = synthsets.view("zoology_multihop", "N8-H4-V4096", "test")
    guesses = np.sort([row["targets"] for row in view], axis=1)
    scores = zoology.ZoologyMultihop.score(view, guesses)
    assert scores.accuracy.value == pytest.approx(scores.accuracy.floor, abs=0.01)
    assert scores.exact_match.value == pytest.approx(scores.exact_match.floor, abs=0.004)
