"""The rows, against the original generator's digests and the reference implementation."""

import warnings

import numpy as np
import pytest
import support
from hypothesis import example, given
from hypothesis import strategies as st
from multihop_helpers import generate_rows
from reference_impl import zoology as reference

import synthsets

LIST_COLUMNS = ("context_input_ids", "query_input_ids", "targets", "hop_distances")


def test_rows_equal_the_original_generators():
    for case in support.reference("zoology_digests.jsonl"):
        indices = range(case["start"], case["stop"])
        numbers = []
        for row in generate_rows(case["config"], indices, case["split"], seed=case["seed"]):
            for name in LIST_COLUMNS:
                numbers += row[name]
        assert support.short_digest(np.array(numbers, "<i4").tobytes()) == case["sha256"], case


@pytest.mark.filterwarnings("ignore:.*so few contexts")
@given(
    chains=st.integers(1, 60),
    hops=st.integers(1, 9),
    spare=st.sampled_from([0, 1, 17, 300, 4000, 70_000]),  # entities beyond those a row needs
    seed=st.integers(0, 2**63 - 1),
    indices=st.lists(st.integers(0, 10**15 - 1), min_size=1, max_size=140),
    split=st.sampled_from(["train", "validation", "test"]),
)
@example(chains=32, hops=1, spare=4032, seed=2**63 - 1, indices=[0, 10**15 - 1], split="validation")
def test_rows_equal_the_reference_implementation(chains, hops, spare, seed, indices, split):
    edges = chains * hops
    vocabulary = reference.FIRST_ENTITY + chains * (hops + 1) + spare
    rows = generate_rows(f"N{edges}-H{hops}-V{vocabulary}", indices, split, seed=seed, rows=10**15)
    expected = [
        reference.make_row(edges, hops, vocabulary, split, seed, index) for index in indices
    ]
    assert rows == expected


def test_a_batch_of_any_size_gives_the_same_rows():
    all_rows = generate_rows("N8-H2-V4096", range(300))
    for count in (1, 2, 31, 32, 33, 97, 128, 129):
        assert generate_rows("N8-H2-V4096", range(300 - count, 300)) == all_rows[-count:]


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
        generate_rows(config, [0])


@pytest.mark.parametrize(
    ("config", "train_rows", "overlap"),
    [("N2-H1-V22", 5000, 0.344), ("N2-H2-V32", 5000, 0.237), ("N4-H2-V16", 5000, 0.439)],
)
def test_splits_that_would_overlap_warn_of_how_much(config, train_rows, overlap):
    with pytest.warns(UserWarning, match=f"about {overlap:.1%} of its test rows"):
        train, test = (
            synthsets.view("zoology_multihop", config, split, rows={"train": train_rows})
            for split in ("train", "test")
        )
    train_contexts = set(map(bytes, train["context_input_ids"]))
    repeats = [bytes(context) in train_contexts for context in test["context_input_ids"]]
    assert np.mean(repeats) == pytest.approx(overlap, abs=0.02)


def test_the_warning_follows_the_number_of_training_rows():
    with pytest.warns(UserWarning, match=r"about 12\.3% .* 1,000,000 training rows"):
        synthsets.view("zoology_multihop", "N2-H1-V64", "test")
    with warnings.catch_warnings(action="error"):
        synthsets.view("zoology_multihop", "N2-H1-V64", "test", rows=5000)
