"""The hard game, against scripts that see only what a model would."""

import json
import random
from functools import cache

import datasets
import numpy as np
import pytest
from reference_impl import salem_spencer as twin

from synthsets.extremal import Game, GameEnvironment, optimal_sets, repair_dataset, root_dataset
from synthsets.extremal.hard import LEAST_MAX_N

both_splits = pytest.mark.parametrize("split", ["train", "test"])


@cache
def dealt(split, max_n=60):
    return root_dataset(300, split=split, max_n=max_n).to_list()


@cache
def best_sets(n):
    return [set(members) for members in optimal_sets(n).tolist()]


@cache
def greedy(n):
    chosen = []
    for number in range(1, n + 1):
        chosen += [number] * twin.is_free([*chosen, number])
    return set(chosen)


def go_to(tools, row, target):
    for number in set(row["state"]) - target:
        tools.remove(number)
    for number in target - set(row["state"]):
        tools.add(number)


def nearest(row, sets):
    return min(sets, key=lambda members: len(set(row["state"]) - members))


def restart(tools, row, stream):
    go_to(tools, row, set())
    for number in range(1, row["n"] + 1):
        tools.add(number)


def trial_and_error(tools, row, stream):
    for number in stream.sample(row["state"], max(1, (row.get("turns", 5) - 3) // 2)):
        tools.remove(number)
    for number in stream.sample(range(1, row["n"] + 1), row["n"]):
        tools.add(number)


def straight_to_greedy(tools, row, stream):
    go_to(
        tools, row, nearest(row, [greedy(row["n"]), {row["n"] + 1 - x for x in greedy(row["n"])}])
    )


def legal_moves_at_random(tools, row, stream):
    while not (tools.game.done or tools.game.solved):
        moves = tools.game.legal_actions()[:-1]
        tools.game.step(stream.choice([move for move in moves if move.kind == "ADD"] or moves))


def from_memory(tools, row, stream):
    """Every largest set of the nearest n that it was trained on."""
    go_to(tools, row, nearest(row, best_sets(min(row["n"], 50))))


def expert(tools, row, stream):
    go_to(tools, row, nearest(row, best_sets(row["n"])))


def earned(script, rows):
    tools, stream, rewards = GameEnvironment(), random.Random(0), []
    for row in rows:
        tools.reset(**row)
        script(tools, row, stream)
        rewards.append(tools.get_reward())
    return np.mean(rewards)


@pytest.mark.slow
@both_splits
def test_scripts_stay_at_a_floor_near_0_and_an_expert_earns_1(split):
    rows = dealt(split)
    floor = np.mean([row["floor"] for row in rows])
    assert 0 < floor < 0.06
    for script in (restart, trial_and_error, straight_to_greedy, legal_moves_at_random):
        assert earned(script, rows) <= floor + 0.02, script.__name__
    assert earned(expert, rows) == 1
    assert earned(from_memory, rows) == (split == "train")


def test_with_no_split_the_floor_is_what_a_recital_earns():
    rows = dealt(None, 20)
    assert "turns" not in rows[0] and earned(restart, rows) > 0.6
    recited = earned(lambda tools, row, _: go_to(tools, row, best_sets(row["n"])[0]), rows)
    assert {row["floor"] for row in rows} == {recited} == {1}


@both_splits
def test_the_roots_are_as_stated(split):
    for row in dealt(split):
        n, state = row["n"], set(row["state"])
        removals = len(state - nearest(row, best_sets(n)))
        assert n in (range(21, 51) if split == "train" else range(51, 61))
        assert removals in (1, 2, 3) and row["turns"] == 2 * removals + 3
        assert len(state ^ greedy(n)) > row["turns"]


@pytest.mark.parametrize("make", [root_dataset, repair_dataset])
def test_refusals(make):
    with pytest.raises(ValueError, match=f"too small .* take {LEAST_MAX_N} or more"):
        make(split="train", max_n=LEAST_MAX_N - 1)
    assert len(make(split="test", max_n=LEAST_MAX_N))
    with pytest.raises(ValueError, match="unknown split 'dev'"):
        make(split="dev")
    with pytest.raises(ValueError, match="with a split, leave it out"):
        make(split="test", rows=9)


def test_a_rows_turns_hold_for_that_row_alone():
    root = {"n": 5, "state": [1, 2, 4]}
    tools = GameEnvironment(turns=7)
    assert tools.reset(**root, turns=1).endswith("remaining: 1")
    assert "over" in tools.add(3) and "over" in tools.add(5) and tools.get_reward() == 0
    assert tools.reset(**root).endswith("remaining: 7")
    with pytest.raises(ValueError, match="turns must be an integer"):
        Game(root | {"turns": 0})


@both_splits
def test_repairs_keep_to_their_split_and_its_turns(split):
    rows = repair_dataset(split=split, max_n=60)
    assert {n > 50 for n in rows["n"]} == {split == "test"} and min(rows["n"]) >= 21
    assert all("remaining: " in row["messages"][1]["content"] for row in rows)
    assert max(int(row["messages"][1]["content"].split()[-4]) for row in rows) == 9


@pytest.mark.parametrize("split", [None, "train", "test"])
def test_replaying_the_tool_calls_earns_1(split):
    if not hasattr(datasets, "Json"):
        with pytest.raises(ValueError, match=r"need datasets 4\.7"):
            repair_dataset(tools=True)
        return
    tools = GameEnvironment()
    for row in repair_dataset(split=split, tools=True, max_n=40):
        _, shown, *turns, _ = row["messages"]
        assert tools.reset(prompt=[], **row) == shown["content"]
        for said, heard in zip(turns[::2], turns[1::2], strict=True):
            call = said["tool_calls"][0]["function"]
            assert getattr(tools, call["name"])(**call["arguments"]) == heard["content"]
        assert tools.get_reward() == 1 and call == {"name": "done", "arguments": {}}
    assert [each["function"]["name"] for each in json.loads(row["tools"])] == [
        "add",
        "done",
        "remove",
    ]
