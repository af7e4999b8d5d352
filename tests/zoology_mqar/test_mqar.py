import json
import math
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_impl import mqar as plain
from support import ROOT

import synthsets
from synthsets.zoology_mqar import SWEEP_TEST, SWEEP_TRAIN, ZoologyMqar

CASES = json.loads((ROOT / "tests/reference/mqar_statistics.json").read_text())["cases"]


def columns(config, count, **options):
    return synthsets.view("zoology_mqar", config, "train", **options)[range(count)]


@st.composite
def configs(draw):
    key_tokens = draw(st.sampled_from([1, 1, 2]))
    pairs = draw(st.integers(1, 12 if key_tokens == 1 else 4)) ** key_tokens
    options = {
        "key_tokens": key_tokens,
        "updates": draw(st.integers(0, pairs * (key_tokens == 1))),
        "delay": draw(st.integers(0, 5)),
        "power": draw(st.sampled_from([0.01, 0.5, 1])),
        "filler": draw(st.sampled_from(["random", "zero"])),
        "order": draw(st.sampled_from(["original", "shuffled"])),
    }
    least = (key_tokens + 1) * (2 * pairs + options["updates"]) + options["delay"]
    size = (key_tokens + 1) * (pairs + 1) + draw(st.sampled_from([0, 1, 500]))
    return f"L{least + draw(st.integers(0, 40))}-N{pairs}-V{size}", options


@pytest.mark.filterwarnings("ignore:.*so few lists")
@given(configs(), st.integers(0, 2**63 - 1), st.integers(0, 10**15 - 9))
def test_rows_equal_the_plain_twin_and_are_valid(named, seed, first):
    (config, options), indices = named, range(first, first + 8)
    table = synthsets.generate(
        "zoology_mqar", config, "test", indices, seed=seed, rows=10**15, **options
    )
    assert table.to_pylist() == [plain.row(config, "test", seed, at, **options) for at in indices]
    synthsets.validate("zoology_mqar", config, table, **options)


def statistics(case, **changed):
    options, made = (
        case["options"],
        columns(case["config"], case["rows"], **case["options"] | changed),
    )
    ids, positions, rows = made["input_ids"], made["query_positions"], np.arange(case["rows"])
    pairs, size = positions.shape[1], int(case["config"].rpartition("V")[2])
    width, updates = options.get("key_tokens", 1) + 1, options.get("updates", 0)
    end, turn = width * (pairs + updates), rows % pairs
    records = ids[:, :end].reshape(len(ids), -1, width)
    keys, values = records[:, :pairs, 0], records[:, :pairs, -1]
    asked = (np.take_along_axis(ids, positions - width + 2, 1)[..., None] == keys[:, None]) & (
        np.take_along_axis(ids, positions, 1)[..., None] == records[:, None, :pairs, -2]
    )
    slots, is_filler = (positions - end) // width, np.arange(ids.shape[1]) + 0 * ids >= end
    for back in range(width - 1):
        is_filler[rows[:, None], positions - back] = False
    filler = ids[is_filler].reshape(len(ids), -1)
    tokens = {"key": keys, "key2": records[:, :pairs, 1], "value": values}
    found = {name: 64 * each[rows, turn] // size for name, each in tokens.items()} | {
        "slot": slots,
        "first_slot": slots[asked[:, :, 0]],
        "last_slot": slots[asked[:, :, -1]],
        "first_asked": asked[:, 0].argmax(axis=1),
        "distance": made["distances"][rows, turn],
        "filler": 64 * filler // size,
        "decoys": (filler[..., None] == keys[:, None]).any(axis=2).sum(axis=1),
        "neighbours": (keys[:, 1:] == keys[:, :-1]).sum(axis=1),
    }
    if updates:
        rewritten = (records[:, pairs:, :1] == keys[:, None]).argmax(axis=2)
        echoed = np.c_[values == records[:, pairs, 1:], np.ones(len(ids))]
        same = np.take_along_axis(values, rewritten, 1) == records[:, pairs:, 1]
        found |= {"updated": rewritten[:, -1], "echo": echoed.argmax(1), "unchanged": same.sum(1)}
    ranges = {
        name: [each.min(), each.max()] for name, each in (tokens | {"filler": filler}).items()
    }
    return {name: np.bincount(each.ravel()) for name, each in found.items()}, ranges


def deviation(ours, theirs):
    """Wilson and Hilferty's normal form of the chi-squared of two histograms."""
    counts = np.zeros((2, max(len(ours), len(theirs))))
    counts[0, : len(ours)], counts[1, : len(theirs)] = ours, theirs
    rare = counts.sum(axis=0) < 20
    counts = np.c_[counts[:, ~rare], counts[:, rare].sum(axis=1)]
    a, b = counts[:, counts.any(axis=0)]
    if not (degrees := len(a) - 1):
        return 0
    spread = 2 / (9 * degrees)
    return ((((a - b) ** 2 / (a + b)).sum() / degrees) ** (1 / 3) - 1 + spread) / math.sqrt(spread)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["config"])
def test_rows_have_the_originals_distribution(case):
    histograms, ranges = statistics(case)
    assert {name: ranges[name] for name in case["ranges"]} == case["ranges"]
    found = {name: deviation(histograms[name], each) for name, each in case["histograms"].items()}
    assert max(found.values()) < 5, found


@pytest.mark.parametrize(
    ("changed", "name"), [({"power": 0.1}, "slot"), ({"order": "shuffled"}, "first_slot")]
)
def test_another_distribution_would_be_noticed(changed, name):
    assert deviation(statistics(CASES[0], **changed)[0][name], CASES[0]["histograms"][name]) > 5


def test_order_and_filler_keep_the_records_and_slots():
    usual = columns("L64-N8-V8192", 50)
    for options in ({"order": "shuffled"}, {"filler": "zero"}):
        other = columns("L64-N8-V8192", 50, **options)
        assert np.array_equal(other["input_ids"][:, :16], usual["input_ids"][:, :16])
        assert np.array_equal(other["query_positions"], usual["query_positions"])
        assert not np.array_equal(other["input_ids"], usual["input_ids"])


def test_a_delay_sets_every_rows_mean_distance():
    made = columns("L132-N8-V8192", 50, order="shuffled", delay=100)
    assert set(made["distances"].mean(axis=1)) == {2 * 8 + 100 - 1}


def test_the_largest_row_has_every_slot_and_key_taken():
    builder = ZoologyMqar.recipe(f"L{2**20}-N{2**18}-V{2**19 + 2}")
    builder.validate(table := builder.table("test", [0]))
    assert np.array_equal(table["query_positions"][0].values, np.arange(2**19, 2**20, 2))


def test_the_listed_configs_are_the_sweeps():
    assert {each.name for each in ZoologyMqar.BUILDER_CONFIGS} == {*SWEEP_TRAIN, *SWEEP_TEST}
    assert (len(ZoologyMqar.BUILDER_CONFIGS), sum(SWEEP_TRAIN.values())) == (10, 180_000)


def test_splits_that_would_overlap_warn_of_how_much():
    with pytest.warns(UserWarning, match=r"about 86\.2% of its test rows"):
        seen, test = (synthsets.view("zoology_mqar", "L8-N2-V32", s) for s in ("train", "test"))
    known = set(map(bytes, seen["input_ids"][:, :4]))
    share = np.mean([bytes(row) in known for row in test["input_ids"][:, :4]])
    assert share == pytest.approx(0.862, abs=0.02)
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
def test_bad_configs(config, options, message):
    with pytest.raises(ValueError, match=message):
        synthsets.view("zoology_mqar", config, "test", **options)


UPDATED = (
    ("L20-N3-V8192", {"updates": 1, "filler": "zero", "delay": 1}),
    [1, 5001, 2, 5002, 3, 5003, 2, 5004, 0, 3, 0, 0, 0, 2, 0, 1, 0, 0, 0, 0],
    {"query_positions": [9, 13, 15], "targets": [5003, 5004, 5001], "distances": [4, 6, 14]},
)
GRID = (
    ("L24-N4-V300", {"key_tokens": 2}),
    [
        1,
        101,
        201,
        2,
        102,
        202,
        2,
        101,
        203,
        1,
        102,
        204,
        1,
        102,
        9,
        2,
        102,
        9,
        1,
        101,
        9,
        2,
        101,
        9,
    ],
    {
        "query_positions": [13, 16, 19, 22],
        "targets": [204, 202, 201, 203],
        "distances": [2, 11, 17, 14],
    },
)


@pytest.mark.parametrize(
    ("case", "tokens", "cells", "message"),
    [
        (UPDATED, {19: 8192}, {}, "below V"),
        (UPDATED, {0: 0}, {}, "own pool"),
        (UPDATED, {1: 4095}, {}, "own pool"),
        (UPDATED, {0: 3}, {}, "share a key"),
        (UPDATED, {1: 5003}, {}, "share a value"),
        (UPDATED, {6: 4}, {}, "must rewrite"),
        (UPDATED, {7: 5001}, {}, "value of record j"),
        (UPDATED, {}, {"query_positions": [9, 13, 19]}, "in a slot"),
        (UPDATED, {}, {"query_positions": [9, 15, 13]}, "ascend"),
        (UPDATED, {15: 2}, {}, "asked once"),
        (UPDATED, {}, {"targets": [5003, 5002, 5001]}, "last value"),
        (UPDATED, {}, {"distances": [4, 10, 14]}, "distance"),
        (UPDATED, {8: 7}, {}, "all 0"),
        (GRID, {0: 3, 18: 3}, {}, "whole grid"),
        (GRID, {12: 2}, {}, "asked once"),
    ],
)
def test_the_validator_names_each_fault(case, tokens, cells, message):
    (config, options), ids, others = case
    good = {"sample_id": 0, "input_ids": ids} | others
    bad = good | cells | {"input_ids": [tokens.get(at, token) for at, token in enumerate(ids)]}
    with pytest.raises(synthsets.InvalidRow, match=f"row 1: .*{message}"):
        synthsets.validate("zoology_mqar", config, [good, bad], **options)
