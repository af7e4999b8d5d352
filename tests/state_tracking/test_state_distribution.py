"""Our rows and groups, against what was recorded from the original generators.

The key `how` in `tests/reference/state_statistics.json` defines the histograms and the test.
"""

import hashlib
import json
import math
from itertools import zip_longest

import numpy as np
import pytest
from support import ROOT

import synthsets
from synthsets.state_tracking import StateTracking
from synthsets.state_tracking.groups import multiplication_table

CASES = json.loads((ROOT / "tests/reference/state_statistics.json").read_text())["cases"]
MIN_CELL_COUNT = 20
MAX_Z_SCORE = 5
PLUS, MINUS, TIMES, OPEN, CLOSE = range(5, 10)  # in brackets


def cases_with(key):
    chosen = [case for case in CASES if key in case]
    return pytest.mark.parametrize("case", chosen, ids=[case["config"] for case in chosen])


def our_rows(case, **changed_options):
    options = case["options"] | changed_options
    table = synthsets.generate(
        "state_tracking", case["config"], "train", range(case["rows"]), **options
    )
    return table.to_pylist()


def measure_brackets(ids):
    depth = deepest = left = negations = 0
    previous = OPEN
    for position, token in enumerate(ids):
        depth += (token == OPEN) - (token == CLOSE)
        deepest = max(deepest, depth)
        if token in (PLUS, MINUS, TIMES):
            if previous in (PLUS, MINUS, TIMES, OPEN):
                negations += 1
            elif depth == 1:
                left = position - 1
        previous = token
    return {
        "depth": deepest,
        "digits": sum(token < PLUS for token in ids),
        "times": ids.count(TIMES),
        "negations": negations,
        "opening": next(position for position, token in enumerate(ids) if token != OPEN),
        "left": left,
    }


def measure(config, row):
    index, ids, targets = row.values()
    task = config.split("-")[0]
    if task not in ("parity", "arithmetic", "brackets"):
        return {
            "element": ids[1 + index % len(targets)],
            "second_state": targets[1],
            "last_state": targets[-1],
            "identities": targets.count(0),
        }
    ids = ids if task == "parity" else ids[:-1]
    values = {
        "length": len(ids),
        "answer": targets[0],
        "token": ids[index % len(ids)],
        "last": ids[-1],
    }
    if task == "parity":
        ones = ids.count(2)
        return values | {"ones": ones, "answer_less_ones": (targets[0] - 1 - ones) % 2}
    if task == "arithmetic":
        return values | {"times": ids.count(3), "minus": ids.count(2)}
    return values | measure_brackets(ids)


def z_score(ours, theirs):
    """Return a two-sample chi-squared statistic, made normal by the Wilson-Hilferty transform."""
    cells = np.array(list(zip_longest(ours, theirs, fillvalue=0)))
    is_small = cells.sum(axis=1) < MIN_CELL_COUNT
    cells = np.vstack([cells[~is_small], cells[is_small].sum(axis=0)])
    first, second = cells[cells.any(axis=1)].T
    freedom = len(first) - 1
    if not freedom:
        return 0
    statistic = ((first - second) ** 2 / (first + second)).sum()
    variance = 2 / (9 * freedom)
    return ((statistic / freedom) ** (1 / 3) - 1 + variance) / math.sqrt(variance)


def worst_z_score(case, rows):
    measured = [measure(case["config"], row) for row in rows]
    assert measured[0].keys() == case["histograms"].keys()
    return max(
        z_score(np.bincount([values[name] for values in measured]), theirs)
        for name, theirs in case["histograms"].items()
    )


@cases_with("histograms")
def test_the_rows_have_the_originals_distribution(case):
    rows = our_rows(case)
    assert worst_z_score(case, rows) < MAX_Z_SCORE
    if "ranges" in case:
        has_equals = not case["config"].startswith("parity")
        lengths = [len(row["input_ids"]) - has_equals for row in rows]
        ids = set().union(*(row["input_ids"] for row in rows))
        ranges = {"length": [min(lengths), max(lengths)], "tokens": [min(ids), max(ids)]}
        assert ranges == case["ranges"]
    else:
        assert sorted(set().union(*(row["input_ids"][1:] for row in rows))) == case["alphabet"]


@pytest.mark.parametrize(
    ("config", "options"), [("brackets-L40-256", {"multiply": True}), ("S5-L12", {"moved": 3})]
)
def test_another_distribution_would_be_noticed(config, options):
    (case,) = (case for case in CASES if case["config"] == config)
    assert worst_z_score(case, our_rows(case, **options)) > MAX_Z_SCORE


@cases_with("examples")
def test_the_originals_rows_pass_our_validator(case):
    builder = StateTracking.recipe(case["config"], **case["options"])
    rows = []
    for example in case["examples"]:
        if "elements" in example:
            ids, targets = [builder.vocab_size - 1, *example["elements"]], example["targets"]
        else:
            ids, targets = example["input_ids"], [example["target"]]
        rows.append({"sample_id": 0, "input_ids": ids, "targets": targets})
    assert rows
    builder.validate(rows)


@cases_with("group")
def test_the_groups_multiply_as_the_originals_do(case):
    table = multiplication_table(case["config"].split("-")[0])
    assert (
        hashlib.sha256(table.astype("<i4").tobytes()).hexdigest() == case["group"]["table_sha256"]
    )
