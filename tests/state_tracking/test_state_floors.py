"""The floors, against exact counts and against the baselines that earn them."""

from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np
import pytest
from reference_impl import state_tracking as reference

import synthsets
from synthsets.state_tracking import score
from synthsets.testing import audit_sequences

CORPUS = "state_tracking"
pytestmark = pytest.mark.filterwarnings("ignore:about .* also occur in its train split")


def floor_of(config, **options):
    return synthsets.sequences(CORPUS, config, "train", **options)[0]["floor"]


@pytest.mark.parametrize("modulus", [2, 5, 6])
def test_arithmetic_floors_equal_a_count_of_every_expression(modulus):
    for digits in range(1, 4):
        places = [range(modulus), *["+-*", range(modulus)] * (digits - 1)]
        values = Counter(eval("".join(map(str, tokens))) % modulus for tokens in product(*places))
        floor = floor_of(f"arithmetic-L{2 * digits + 1}-{2 * digits + 1}", modulus=modulus)
        assert floor == pytest.approx(max(values.values()) / values.total())


@pytest.mark.parametrize("modulus", [2, 5, 6])
def test_brackets_floors_equal_a_sum_over_every_expression(modulus):
    @cache
    def chances(length):
        if length <= 4:
            return dict.fromkeys(range(modulus), Fraction(1, modulus))
        total = Counter()
        for left_length in range(1, length - 3):
            operands = chances(left_length).items(), chances(length - 3 - left_length).items()
            for (left, p), (right, q) in product(*operands):
                for value in (left + right, left - right, left * right):
                    total[value % modulus] += p * q / (3 * (length - 4))
        return total

    for length in (2, 5, 9, 16):
        floor = floor_of(f"brackets-L{length + 3}-{length + 3}", modulus=modulus)
        assert floor == pytest.approx(float(max(chances(length).values())))


@pytest.mark.parametrize(
    ("config", "options", "zero", "floor"),
    [
        ("parity-L40-256", {}, 1, 0.5),
        ("arithmetic-L3-40", {}, 5, 0.2063),
        ("arithmetic-L40-256", {}, 5, 0.2),
        ("brackets-L3-40", {}, 0, 0.2666),
        ("brackets-L40-256", {}, 0, 0.3052),
        ("brackets-L40-256", {"multiply": False}, 0, 0.2),
        ("brackets-L40-256", {"modulus": 2}, 0, None),
    ],
)
def test_always_answering_0_earns_the_floor(config, options, zero, floor):
    rows = synthsets.view(CORPUS, config, "test", rows=20_000, **options)
    accuracy = score(rows, np.full(len(rows), zero), **options).accuracy
    assert accuracy.value == pytest.approx(accuracy.floor, abs=0.01)
    assert floor is None or accuracy.floor == pytest.approx(floor, abs=0.0005)
    sequences = synthsets.sequences(CORPUS, config, "test", rows=20_000, **options)
    assert np.mean(sequences["floor"]) == pytest.approx(accuracy.floor)


@pytest.mark.parametrize(
    ("config", "options"),
    [("Z2-L7", {}), ("S3-L4", {}), ("S4-L5", {"moved": 2}), ("S3-L11", {"spacing": 3})],
)
def test_repeating_every_other_element_earns_a_groups_floor(config, options):
    rows = synthsets.view(CORPUS, config, "test", **options)
    ids = np.array(rows["input_ids"])
    spacing = options.get("spacing", 1)
    elements = np.arange(1, ids.shape[1]) // spacing
    predictions = ids[:, 1 + (elements - 1) * spacing] * (elements % 2)
    scores = score(rows, predictions, **options)
    for value, floor in scores.by_prefix.values():
        assert value == pytest.approx(floor, abs=4 * (floor / len(rows)) ** 0.5)
    assert scores.sequence_accuracy.floor == pytest.approx(floor_of(config, **options))


def test_a_states_floor_is_the_chance_of_the_likeliest_state_before_it():
    group = reference.group_named("S4")
    alphabet = group.alphabet(moved=2)
    rows = synthsets.view(CORPUS, "S4-L300", "test", moved=2)[:20]
    by_position = score(rows, rows["targets"], moved=2).by_position
    states = [0]
    for position in range(1, 6):
        expected = max(Counter(states).values()) / len(states)
        assert by_position[position].floor == pytest.approx(expected)
        states = [group.multiply(state, element) for state in states for element in alphabet]
    assert by_position[300].floor == pytest.approx(1 / 24)


# Below these lengths, a table of the last three tokens holds whole rows, and so does the task.
@pytest.mark.parametrize(
    ("config", "options"),
    [
        ("parity-L5-40", {}),
        ("arithmetic-L5-40", {}),
        ("brackets-L8-40", {}),
        ("S3-L8", {}),
        ("S5-L16", {"moved": 2, "spacing": 2}),
    ],
)
def test_no_baseline_of_the_audit_beats_the_floor(config, options):
    (scores,) = audit_sequences(CORPUS, config, **options).T.to_dict("records")
    rows, floor = scores.pop("rows"), scores.pop("floor")
    assert max(scores.values()) <= floor + max(0.01, 3 * (floor * (1 - floor) / rows) ** 0.5)
