"""The rows against the reference implementation, and the configs and their options."""

import math
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_impl import mqar as reference

import synthsets
from synthsets.zoology_mqar import SWEEP_TEST, SWEEP_TRAIN, ZoologyMqar


def first_rows(config, count, **options):
    return synthsets.view("zoology_mqar", config, "train", **options)[range(count)]


@st.composite
def configs_with_options(draw):
    key_tokens = draw(st.sampled_from([1, 1, 2]))
    if key_tokens == 1:
        pairs = draw(st.integers(1, 12))
        updates = draw(st.integers(0, pairs))
    else:
        pairs = draw(st.integers(1, 4)) ** 2
        updates = 0
    options = {
        "key_tokens": key_tokens,
        "updates": updates,
        "delay": draw(st.integers(0, 5)),
        "power": draw(st.sampled_from([0.01, 0.5, 1])),
        "filler": draw(st.sampled_from(["random", "zero"])),
        "order": draw(st.sampled_from(["original", "shuffled"])),
    }
    width = key_tokens + 1
    vocabulary = width * (pairs + 1) + draw(st.sampled_from([0, 1, 500]))
    min_length = width * (2 * pairs + updates) + options["delay"]
    length = min_length + draw(st.integers(0, 40))
    return f"L{length}-N{pairs}-V{vocabulary}", options


@pytest.mark.filterwarnings("ignore:.*so few lists")
@given(configs_with_options(), st.integers(0, 2**63 - 1), st.integers(0, 10**15 - 9))
def test_rows_equal_the_reference_implementation_and_are_valid(config_with_options, seed, start):
    config, options = config_with_options
    indices = range(start, start + 8)
    table = synthsets.generate(
        "zoology_mqar", config, "test", indices, seed=seed, rows=10**15, **options
    )
    expected = [reference.make_row(config, "test", seed, index, **options) for index in indices]
    assert table.to_pylist() == expected
    synthsets.validate("zoology_mqar", config, table, **options)


@pytest.mark.parametrize("options", [{"order": "shuffled"}, {"filler": "zero"}])
def test_order_and_filler_keep_the_records_and_slots(options):
    default = first_rows("L64-N8-V8192", 50)
    changed = first_rows("L64-N8-V8192", 50, **options)
    assert np.array_equal(changed["input_ids"][:, :16], default["input_ids"][:, :16])
    assert np.array_equal(changed["query_positions"], default["query_positions"])
    assert not np.array_equal(changed["input_ids"], default["input_ids"])


def test_a_delay_sets_every_rows_mean_distance():
    rows = first_rows("L132-N8-V8192", 50, order="shuffled", delay=100)
    assert set(rows["distances"].mean(axis=1)) == {2 * 8 + 100 - 1}


def test_the_largest_row_has_every_slot_and_key_taken():
    builder = ZoologyMqar.recipe(f"L{2**20}-N{2**18}-V{2**19 + 2}")
    table = builder.table("test", [0])
    builder.validate(table)
    assert np.array_equal(table["query_positions"][0].values, np.arange(2**19, 2**20, 2))


def test_the_listed_configs_are_those_of_the_sweeps():
    assert {config.name for config in ZoologyMqar.BUILDER_CONFIGS} == {*SWEEP_TRAIN, *SWEEP_TEST}
    assert len(ZoologyMqar.BUILDER_CONFIGS) == 10
    assert sum(SWEEP_TRAIN.values()) == 180_000


def test_splits_that_would_overlap_warn_of_how_much():
    with pytest.warns(UserWarning, match=r"about 86\.2% of its test rows"):
        train = synthsets.view("zoology_mqar", "L8-N2-V32", "train")
        test = synthsets.view("zoology_mqar", "L8-N2-V32", "test")
    train_records = set(map(bytes, train["input_ids"][:, :4]))
    overlap = np.mean([bytes(records) in train_records for records in test["input_ids"][:, :4]])
    assert overlap == pytest.approx(0.862, abs=0.02)
    with warnings.catch_warnings(action="error"):
        ZoologyMqar.recipe("L8-N2-V32", rows=40)


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        ("L63-N16-V8192", {}, "L must be at least 64"),
        ("L64-N16-V8192", {"delay": 3, "updates": 1}, "L must be at least 69"),
        ("L64-N16-V33", {}, "only 15; raise V"),
        ("L64-N0-V64", {}, "N must be"),
        ("L1048577-N4-V64", {}, "L must be an integer from 4 to 1,048,576"),
        (None, {"updates": 17}, "updates must be an integer from 0 to 16"),
        ("L64-N8-V8192", {"key_tokens": 2}, "must be a square"),
        (None, {"key_tokens": 2, "updates": 1}, "updates 0"),
        *((None, {"power": power}, "power must be") for power in (0, 1.5, "1", math.nan, True)),
        (None, {"filler": "zeros"}, "unknown filler"),
    ],
)
def test_bad_configs_are_refused(config, options, message):
    with pytest.raises(ValueError, match=message):
        synthsets.view("zoology_mqar", config, "test", **options)
