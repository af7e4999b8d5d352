"""Sets and rows give the same results in any container."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from extremal_helpers import load
from support import rows_of

import synthsets
from synthsets import extremal
from synthsets.extremal import Action, Game, Scores
from synthsets.extremal.config import REPAIRS, ROOTS, WITNESSES


def tensor(values, **keywords):
    return pytest.importorskip("torch").tensor(values, **keywords)


CONTAINERS = {
    "set": set,
    "keys": lambda values: dict.fromkeys(values).keys(),
    "generator": iter,
    "uint8": lambda values: np.array(values, np.uint8),
    "arrow": pa.array,
    "series": pd.Series,
    "tensor": tensor,
    "with grad": lambda values: tensor(list(map(float, values)), requires_grad=True).bfloat16(),
    "set of tensors": lambda values: set(tensor(values)),
}
each_container = pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
each_format = pytest.mark.parametrize("format_name", ["numpy", "torch", "pandas", "arrow"])


def with_format(dataset, format_name):
    if format_name == "torch":
        pytest.importorskip("torch")
    return dataset.with_format(format_name)


@each_container
def test_a_set_may_come_in_any_container(container):
    assert extremal.find_progression(container([10, 80, 150])) == (10, 80, 150)
    assert extremal.check_set(container([150, 2, 140]), 150) == [2, 140, 150]
    assert extremal.canonical(container([2, 4, 5])) == (1, 2, 4)
    assert extremal.orbit(container([1, 2, 4]), np.uint8(4)) == [(1, 2, 4), (1, 3, 4)]
    rows = [{"n": 5, "optimal_size": 4}] * 2
    scores = extremal.score(rows, [container([1, 2, 4, 5]), container([1, 2])])
    assert scores == Scores(valid=1, optimal=0.5, size_ratio=0.75, size_ratio_floor=0, gain=0.75)


@each_container
def test_a_state_and_a_move_may_come_from_any_container(container):
    game = Game({"n": 120, "state": container([80, 90]), "optimal_size": 30})
    illegal_value, legal_value = (next(iter(container([value]))) for value in (100, 101))
    error = game.step(Action("ADD", illegal_value)).error
    assert error == "adding 100 makes the progression (80, 90, 100)"
    assert game.step(Action("ADD", legal_value)).error is None
    assert "[80, 90, 101]" in game.messages()[1]["content"]
    assert Action("ADD", legal_value).to_json() == Action("ADD", 101).to_json()


@each_format
@pytest.mark.parametrize(
    ("config", "sample"),
    [
        (WITNESSES, extremal.sample_witnesses),
        (REPAIRS, extremal.sample_moves),
        (ROOTS, extremal.sample_roots),
    ],
)
def test_rows_in_any_format_are_validated_sampled_and_split(config, sample, format_name):
    dataset = load(config, max_n=11)
    formatted = with_format(dataset, format_name)
    batches = [formatted[:]]
    if format_name in ("numpy", "torch"):
        batches.append(list(formatted))
    expected_test_rows = rows_of(extremal.split_by_n(dataset, 10)["test"])
    for rows in batches:
        synthsets.validate("extremal", config, rows)
        assert sample(rows, 20) == sample(dataset, 20)
        assert rows_of(extremal.split_by_n(rows, 10)["test"]) == expected_test_rows


@each_format
def test_roots_in_any_format_are_scored_and_played(format_name):
    dataset = load(ROOTS, max_n=11)
    formatted = with_format(dataset, format_name)
    batch = formatted[:]
    assert extremal.score(batch, batch["state"]) == extremal.score(dataset, dataset["state"])

    if format_name == "pandas":
        root = batch.iloc[-1]
    elif format_name == "arrow":
        root = dataset[-1]  # Arrow has no type for a single row
    else:
        root = formatted[-1]
    assert Game(root).messages() == Game(dataset[-1]).messages()
    assert extremal.r3(root["n"]) == 6
    assert len(extremal.solve(root["n"])[-1][0]) == 6
