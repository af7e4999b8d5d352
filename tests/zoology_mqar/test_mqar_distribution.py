"""Histograms of our rows, against those that were recorded from the original generator.

The histograms' names are the keys of `tests/reference/mqar_statistics.json`.
"""

import json

import numpy as np
import pytest
from histograms import MAX_Z_SCORE, z_score
from support import ROOT

import synthsets

CASES = json.loads((ROOT / "tests/reference/mqar_statistics.json").read_text())["cases"]
TOKEN_BINS = 64


def read_filler(ids, positions, records_end, key_tokens):
    """Return each row's tokens that are in neither a record nor a query."""
    is_filler = np.ones(ids.shape, bool)
    is_filler[:, :records_end] = False
    for offset in range(key_tokens):
        np.put_along_axis(is_filler, positions - offset, False, axis=1)
    return ids[is_filler].reshape(len(ids), -1)


def match_queries(ids, positions, records, key_tokens):
    """Return whether each query has each record's key, with the shape (rows, queries, records)."""
    first_tokens = np.take_along_axis(ids, positions - key_tokens + 1, axis=1)
    last_tokens = np.take_along_axis(ids, positions, axis=1)
    first_matches = first_tokens[..., None] == records[:, None, :, 0]
    last_matches = last_tokens[..., None] == records[:, None, :, -2]
    return first_matches & last_matches


def measure_updates(records, updates):
    keys = records[..., 0]
    values = records[..., -1]
    updated_records = (updates[..., :1] == keys[:, None]).argmax(axis=2)
    # The last column stands for "no record".
    has_first_updates_value = np.c_[values == updates[:, 0, 1:], np.ones(len(records))]
    keeps_old_value = np.take_along_axis(values, updated_records, axis=1) == updates[..., 1]
    return {
        "updated": updated_records[:, -1],
        "echo": has_first_updates_value.argmax(axis=1),
        "unchanged": keeps_old_value.sum(axis=1),
    }


def measure(case, **changed_options):
    """Return our histograms for a recorded case, and the range of each kind of token."""
    options = case["options"] | changed_options
    rows = np.arange(case["rows"])
    batch = synthsets.view("zoology_mqar", case["config"], "train", **options)[range(len(rows))]
    ids = batch["input_ids"]
    positions = batch["query_positions"]
    pairs = positions.shape[1]
    vocabulary = int(case["config"].rpartition("V")[2])
    key_tokens = options.get("key_tokens", 1)
    update_count = options.get("updates", 0)
    width = key_tokens + 1
    records_end = width * (pairs + update_count)

    records_and_updates = ids[:, :records_end].reshape(len(ids), -1, width)
    records = records_and_updates[:, :pairs]
    keys = records[..., 0]
    tokens = {"key": keys, "key2": records[..., 1], "value": records[..., -1]}
    filler = read_filler(ids, positions, records_end, key_tokens)
    matches = match_queries(ids, positions, records, key_tokens)
    slots = (positions - records_end) // width
    # Take one item from each row, so that the samples are independent.
    one_per_row = (rows, rows % pairs)

    samples = {
        name: TOKEN_BINS * array[one_per_row] // vocabulary for name, array in tokens.items()
    }
    samples |= {
        "slot": slots,
        "first_slot": slots[matches[:, :, 0]],
        "last_slot": slots[matches[:, :, -1]],
        "first_asked": matches[:, 0].argmax(axis=1),
        "distance": batch["distances"][one_per_row],
        "filler": TOKEN_BINS * filler // vocabulary,
        "decoys": (filler[..., None] == keys[:, None]).any(axis=2).sum(axis=1),
        "neighbours": (keys[:, 1:] == keys[:, :-1]).sum(axis=1),
    }
    if update_count:
        samples |= measure_updates(records, records_and_updates[:, pairs:])
    histograms = {name: np.bincount(array.ravel()) for name, array in samples.items()}
    tokens["filler"] = filler
    ranges = {name: [array.min(), array.max()] for name, array in tokens.items()}
    return histograms, ranges


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["config"])
def test_rows_have_the_originals_distribution(case):
    histograms, ranges = measure(case)
    assert {name: ranges[name] for name in case["ranges"]} == case["ranges"]
    z_scores = {
        name: z_score(histograms[name], recorded) for name, recorded in case["histograms"].items()
    }
    assert max(z_scores.values()) < MAX_Z_SCORE, z_scores


@pytest.mark.parametrize(
    ("options", "name"), [({"power": 0.1}, "slot"), ({"order": "shuffled"}, "first_slot")]
)
def test_another_distribution_would_be_noticed(options, name):
    histograms, _ = measure(CASES[0], **options)
    assert z_score(histograms[name], CASES[0]["histograms"][name]) > MAX_Z_SCORE
