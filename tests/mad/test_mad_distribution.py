"""Histograms of our rows, against those that were recorded from the original generator.

The field `how` of `tests/reference/mad_statistics.json` defines each histogram.
"""

import json
from collections import defaultdict

import numpy as np
import pytest
from histograms import MAX_Z_SCORE, z_score
from reference_impl.mad import IGNORED, fuzzy_pairs
from support import ROOT

import synthsets
from synthsets.mad import Mad

CASES = json.loads((ROOT / "tests/reference/mad_statistics.json").read_text())["cases"]
TOKEN_BINS = 64


def measure_recall(tokens, task):
    slots = list(zip(tokens[:-2:2], tokens[1:-2:2], strict=True))
    noise = [slot for slot in slots if slot[0] >= task.vocab_size - task.noise_tokens]
    value_of = dict(set(slots) - set(noise))
    return {
        "keys": len(value_of),
        "values": len(set(value_of.values())),
        "last_key_count": tokens[:-2:2].count(tokens[-2]),
        "last_key_first": tokens[::2].index(tokens[-2]),
        "noise_slots": len(noise),
        "noise_twins": sum(first == second for first, second in noise),
    }


def measure_fuzzy(tokens, task):
    pairs = fuzzy_pairs(tokens, task.vocab_size)
    keys, values = zip(*pairs, strict=True)
    return {
        "pads": tokens.count(task.vocab_size - 1),
        "pairs": len(pairs),
        "first_key_tokens": len(keys[0]),
        "first_value_tokens": len(values[0]),
        "last_key_tokens": len(keys[-1]),
        "last_value_tokens": len(values[-1]),
        "last_key_count": keys[:-1].count(keys[-1]),
        "last_key_first": (keys.index(keys[-1]) + 1) % len(keys),
        "keys": len(set(keys)),
        "values": len(set(values)),
        "twins": sum(len({*key, *value}) < len(key + value) for key, value in pairs),
    }


def measure_copy(ids, task):
    positions = np.nonzero(ids < task.vocab_size - 2)[1].reshape(len(ids), -1)
    gaps = np.diff(positions, prepend=-1) - 1
    rows = np.arange(len(ids))
    return {
        "first_position": positions[:, 0],
        "middle_position": positions[:, task.tokens_to_copy // 2],
        "last_position": positions[:, -1],
        "gap": gaps[rows, rows % task.tokens_to_copy],
        "widest_gap": gaps.max(axis=1),
    }


def our_rows(case):
    view = synthsets.view(
        "mad", case["config"], case["split"], rows=case["rows"], **case["options"]
    )
    return view["input_ids"], view["targets"]


def z_scores(case):
    task = Mad.recipe(case["config"], **case["options"]).config.task
    ids, targets = our_rows(case)
    rows = np.arange(len(ids))
    bins = min(TOKEN_BINS, task.vocab_size)
    samples = defaultdict(
        list,
        labelled=(targets != IGNORED).sum(axis=1),
        token=bins * ids[rows, rows % case["width"]] // task.vocab_size,
        last_target=bins * targets[:, -1] // task.vocab_size,
        distinct=(np.diff(np.sort(ids), prepend=-1) != 0).sum(axis=1),
    )
    if task.name == "copy":
        samples |= measure_copy(ids, task)
    elif task.name in ("recall", "noisy", "fuzzy"):
        measure = measure_fuzzy if task.name == "fuzzy" else measure_recall
        for tokens in np.column_stack([ids, targets[:, -1]]).tolist():
            for name, value in measure(tokens, task).items():
                samples[name].append(value)
    return {
        name: z_score(np.bincount(samples[name]), recorded)
        for name, recorded in case["histograms"].items()
    }


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['config']}-{case['split']}")
@pytest.mark.filterwarnings("ignore:.*so few lists")
def test_rows_have_the_originals_distribution(case):
    ids, targets = our_rows(case)
    assert ids.shape == targets.shape == (case["rows"], case["width"])
    columns = {"input_ids": ids, "targets": targets[targets != IGNORED]}
    for name, recorded in case["ranges"].items():
        assert [columns[name].min(), columns[name].max()] == recorded
    scores = z_scores(case)
    assert max(scores.values()) < MAX_Z_SCORE, scores


def test_another_distribution_would_be_noticed():
    case = next(case for case in CASES if case["config"] == "noisy-L128-V32-P20")
    assert z_scores(case | {"config": "noisy-L128-V32-P22"})["noise_slots"] > MAX_Z_SCORE


def test_memorize_has_one_map_like_the_originals():
    (case,) = (case for case in CASES if "map" in case)
    ids, targets = our_rows(case)
    keys, values = ids[:, ::2].ravel().tolist(), targets[:, 1::2].ravel().tolist()
    assert case["map"] == {
        "keys": len(set(keys)),
        "values": len(set(values)),
        "pairs": len(set(zip(keys, values, strict=True))),
        "greatest_key": max(keys),
    }


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['config']}-{case['split']}")
@pytest.mark.filterwarnings("ignore:.*so few lists")
def test_the_validator_accepts_the_originals_rows(case):
    rows = [{"sample_id": 0, **example} for example in case["examples"]]
    if "map" in case:  # the last rule, which the original's own map breaks
        with pytest.raises(synthsets.InvalidRow, match="its value in the map of this map_seed"):
            synthsets.validate("mad", case["config"], rows)
    else:
        synthsets.validate("mad", case["config"], rows, **case["options"])
