"""The floors, against baselines that are fitted on training rows and never read a query's key."""

import math

import numpy as np
import pytest

import synthsets
from synthsets import zoology_mqar as mqar

pytestmark = pytest.mark.filterwarnings("ignore:.*has so few lists of records")
CORPUS = "zoology_mqar"


def columns(config, split, queries, **options):
    rows = queries // mqar.ZoologyMqarConfig(name=config, rows=0).shape.pairs
    return synthsets.view(CORPUS, config, split, rows=rows, **options)[range(rows)]


def position_table(train, test, keep=lambda distances: distances > 0):
    """Answer with the token at the position that most often held the answer of a query here."""
    length = train["input_ids"].shape[1]
    kept = keep(train["distances"])
    positions = train["query_positions"][kept]
    counts = np.zeros((length, length))
    np.add.at(counts, (positions, positions - train["distances"][kept]), 1)
    sources = counts.argmax(axis=1)[test["query_positions"]]
    return np.take_along_axis(test["input_ids"], sources, axis=1)


def sequence_floor(config, **options):
    return np.mean(synthsets.sequences(CORPUS, config, "test", **options)[range(3000)]["floor"])


@pytest.mark.parametrize(
    ("config", "options"),
    [
        ("L8-N2-V8192", {}),
        ("L64-N4-V8192", {}),
        ("L64-N16-V8192", {}),
        ("L256-N64-V8192", {}),
        ("L64-N16-V8192", {"power": 0.5}),
        ("L64-N16-V8192", {"order": "shuffled"}),
        ("L64-N8-V8192", {"delay": 31, "filler": "zero"}),
        ("L54-N9-V8192", {"key_tokens": 2}),
    ],
)
def test_the_floor_is_what_a_table_of_positions_earns(config, options):
    test = columns(config, "test", 60_000, **options)
    guesses = position_table(columns(config, "train", 300_000, **options), test)
    earned, floor = mqar.score(test, guesses).accuracy
    four_errors = 4 * math.sqrt(earned / 60_000)
    assert floor == pytest.approx(earned, abs=four_errors)
    assert sequence_floor(config, **options) == pytest.approx(earned, abs=four_errors)


@pytest.mark.parametrize("options", [{"order": "shuffled"}, {"power": 1}])
def test_with_no_hint_in_the_order_the_floor_of_sequences_is_1_in_n(options):
    assert sequence_floor("L64-N16-V8192", **options) == 1 / 16


@pytest.mark.parametrize(
    ("config", "updates"), [("L72-N16-V8192", 4), ("L48-N8-V32", 8), ("L18-N4-V12", 1)]
)
def test_with_updates_the_floor_covers_the_order_and_repeated_values(config, updates):
    test = columns(config, "test", 60_000, updates=updates)
    by_position = position_table(columns(config, "train", 300_000, updates=updates), test)
    pairs = test["targets"].shape[1]
    last_values = test["input_ids"][:, 1 : 2 * (pairs + updates) : 2][:, -pairs:]
    commonest = [[np.bincount(values).argmax()] * pairs for values in last_values]
    scores = mqar.score(test, by_position)
    best = max(scores.accuracy.value, scores.in_order, mqar.score(test, commonest).accuracy.value)
    assert best > 1.1 / pairs
    for floor in (scores.accuracy.floor, sequence_floor(config, updates=updates)):
        assert best - 0.005 <= floor <= 1.3 * best


def test_the_floor_of_exact_match_is_what_the_order_of_the_records_earns():
    test = columns("L16-N4-V8192", "test", 8000)
    earned, floor = mqar.score(test, test["input_ids"][:, 1:8:2]).exact_match
    assert pytest.approx(floor) == earned > 2 / math.factorial(4)


@pytest.mark.parametrize("distance", [8, 16, 32])
def test_the_floor_of_a_distance_is_what_a_table_earns_that_aims_at_it(distance):
    train = columns("L64-N16-V8192", "train", 200_000)
    test = columns("L64-N16-V8192", "test", 60_000)
    guesses = position_table(train, test, keep=lambda distances: distances // distance == 1)
    earned, floor = mqar.score(test, guesses).by_distance[distance]
    assert floor == pytest.approx(earned, rel=0.1)


def test_a_mixture_gets_the_floor_of_each_of_its_configs():
    views = [synthsets.view(CORPUS, f"L64-N{n}-V8192", "test", rows=500) for n in (4, 16)]
    mixed = synthsets.concatenate(views)
    by_load = mqar.score(mixed, mixed["targets"]).by_load
    assert list(by_load.values()) == [mqar.score(view, view["targets"]).accuracy for view in views]
