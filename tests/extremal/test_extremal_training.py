"""The tool environment, and the datasets that are made for training."""

import json
import re
from collections import Counter

import datasets
import pytest
from extremal_helpers import load
from support import rows_of

from synthsets.extremal import (
    Action,
    Game,
    GameEnvironment,
    canonical,
    repair_dataset,
    root_dataset,
)
from synthsets.extremal.config import EXCLUSIONS, REPAIRS

HAS_JSON_FEATURE = hasattr(datasets, "Json")
needs_json_feature = pytest.mark.skipif(not HAS_JSON_FEATURE, reason="needs datasets 4.7")


def excluded_orbits(**options):
    return {canonical(row["state"]) for row in load(EXCLUSIONS, **options)}


def test_repair_rows_are_the_moves_without_the_excluded_states():
    excluded = excluded_orbits(max_n=40, seed=3)
    moves = [move for row in rows_of(load(REPAIRS, max_n=40, seed=3)) for move in row["moves"]]
    allowed_moves = [move for move in moves if canonical(move["state"]) not in excluded]
    assert 0 < len(allowed_moves) < len(moves)
    rows = rows_of(repair_dataset(done=False, split=None, max_n=40, seed=3))
    assert [row["messages"] for row in rows] == [move["messages"] for move in allowed_moves]


def test_a_done_row_has_the_prompt_that_the_game_gives_at_the_target():
    rows = rows_of(repair_dataset(split=None, max_n=40))
    excluded = excluded_orbits(max_n=40)
    assert not excluded & {canonical(row["state"]) for row in rows}
    done = Action("DONE").to_json()
    done_rows = {row["trajectory"]: row for row in rows if row["messages"][2]["content"] == done}
    for trajectory, repair in enumerate(rows_of(load(REPAIRS, max_n=40))):
        if canonical(repair["target"]) in excluded:
            assert trajectory not in done_rows
            continue
        game = Game({"n": repair["n"], "state": repair["initial"]})
        for move in repair["moves"]:
            game.step(move["messages"])
        assert game.solved
        assert done_rows[trajectory]["messages"][:2] == game.messages()


def test_roots_for_training_are_balanced_seeded_and_never_excluded():
    rows = rows_of(root_dataset(3000, split=None, max_n=40))
    assert not excluded_orbits(max_n=40) & {canonical(row["state"]) for row in rows}
    counts = list(Counter(row["n"] for row in rows).values())
    assert counts == pytest.approx([3000 / len(counts)] * len(counts), rel=0.35)
    assert rows[:9] == rows_of(root_dataset(9, split=None, max_n=40))
    assert rows[:9] != rows_of(root_dataset(9, split=None, max_n=40, seed=1))


@pytest.mark.parametrize("make_dataset", [root_dataset, repair_dataset])
def test_the_default_is_the_train_split_of_the_hard_game(make_dataset):
    assert rows_of(make_dataset(max_n=30)) == rows_of(make_dataset(split="train", max_n=30))
    with pytest.raises(ValueError, match="or pass split=None"):
        make_dataset(max_n=20)


@pytest.mark.parametrize("make_dataset", [root_dataset, repair_dataset])
def test_a_dataset_that_would_be_empty_is_refused(make_dataset):
    with pytest.raises(ValueError, match="no rows are left"):
        make_dataset(split=None, max_n=5)


def test_the_tools_play_the_game():
    environment = GameEnvironment(turns=4)
    assert environment.reset(n=5, state=[1, 2, 4]).startswith("You edit a set")
    assert environment.reset(prompt=[], n=5, state=[1, 2, 4]).startswith("n = 5\nSet: [1, 2, 4]")
    assert environment.add(9).endswith("3\nYour last move failed: 9 is outside 1 to 5.")
    assert "needs a whole number" in environment.remove([1])
    assert environment.get_reward() == 0
    assert environment.add("5") == "n = 5\nSet: [1, 2, 4, 5]\nTurns remaining: 1"

    last_observation = environment.done()
    assert "game is over" in last_observation
    assert environment.remove(5) == last_observation
    assert environment.done() == last_observation
    assert environment.get_reward() == 1


@needs_json_feature
@pytest.mark.parametrize("split", [None, "train", "test"])
def test_replaying_the_tool_calls_earns_1(split):
    environment = GameEnvironment()
    rows = repair_dataset(split=split, tools=True, max_n=40)
    for row in rows:
        _, first_prompt, *turns, _ = row["messages"]
        assert environment.reset(prompt=[], **row) == first_prompt["content"]
        for request, response in zip(turns[::2], turns[1::2], strict=True):
            call = request["tool_calls"][0]["function"]
            tool = getattr(environment, call["name"])
            assert tool(**call["arguments"]) == response["content"]
        assert call == {"name": "done", "arguments": {}}
        assert environment.get_reward() == 1
    names = [schema["function"]["name"] for schema in json.loads(rows[-1]["tools"])]
    assert names == ["add", "done", "remove"]


@needs_json_feature
def test_the_descriptions_of_the_tools_are_pinned():
    """They come from `GameEnvironment`'s docstrings, so editing one would change the prompt."""
    schemas = repair_dataset(tools=True, max_n=30)[0]["tools"]
    descriptions = re.findall(r'"description": "(.*?)"', schemas)
    assert descriptions == [
        "Add a number to the set.",
        "A number from 1 to n that is absent and makes no progression.",
        "End the game with the set as it is.",
        "Remove a number from the set.",
        "An element of the set.",
    ]


@pytest.mark.skipif(HAS_JSON_FEATURE, reason="needs a release of datasets before 4.7")
def test_tool_calls_are_refused_on_an_old_release_of_datasets():
    with pytest.raises(ValueError, match=r"need datasets 4\.7"):
        repair_dataset(tools=True, max_n=30)
