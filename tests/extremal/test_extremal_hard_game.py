"""The hard game, against baselines that see only what a model would."""

import random
import re
from collections import Counter
from functools import cache

import numpy as np
import pytest
from reference_impl import salem_spencer as reference

from synthsets.extremal import (
    Game,
    GameEnvironment,
    optimal_sets,
    repair_dataset,
    root_dataset,
    sample_roots,
)
from synthsets.extremal.hard_game import MIN_MAX_N

MAX_N = 60
LAST_TRAIN_N = 50
NS = {"train": range(21, LAST_TRAIN_N + 1), "test": range(LAST_TRAIN_N + 1, MAX_N + 1)}
both_splits = pytest.mark.parametrize("split", NS)


@cache
def sampled_roots(split, max_n=MAX_N):
    return root_dataset(300, split=split, max_n=max_n).to_list()


@cache
def largest_sets(n):
    return [set(members) for members in optimal_sets(n).tolist()]


@cache
def greedy_set(n):
    return set(reference.greedy_set(n))


def move_to(environment, row, target):
    for number in set(row["state"]) - target:
        environment.remove(number)
    for number in target - set(row["state"]):
        environment.add(number)


def nearest(row, sets):
    return min(sets, key=lambda members: len(set(row["state"]) - members))


# Players. Each takes an environment, the row that it was reset to, and a random generator.


def restart(environment, row, rng):
    move_to(environment, row, set())
    for number in range(1, row["n"] + 1):
        environment.add(number)


def trial_and_error(environment, row, rng):
    removals = (row["turns"] - 3) // 2
    for number in rng.sample(row["state"], removals):
        environment.remove(number)
    for number in rng.sample(range(1, row["n"] + 1), row["n"]):
        environment.add(number)


def straight_to_greedy(environment, row, rng):
    greedy = greedy_set(row["n"])
    mirrored = {row["n"] + 1 - number for number in greedy}
    move_to(environment, row, nearest(row, [greedy, mirrored]))


def legal_moves_at_random(environment, row, rng):
    game = environment.game
    while not (game.done or game.solved):
        edits = game.legal_actions()[:-1]
        additions = [action for action in edits if action.kind == "ADD"]
        game.step(rng.choice(additions or edits))


def from_memory(environment, row, rng):
    """Move to a largest set of the nearest n in the train split."""
    move_to(environment, row, nearest(row, largest_sets(min(row["n"], LAST_TRAIN_N))))


def recite_one_set(environment, row, rng):
    move_to(environment, row, largest_sets(row["n"])[0])


def expert(environment, row, rng):
    move_to(environment, row, nearest(row, largest_sets(row["n"])))


def mean_reward(player, rows):
    environment = GameEnvironment()
    rng = random.Random(0)
    rewards = []
    for row in rows:
        environment.reset(**row)
        player(environment, row, rng)
        rewards.append(environment.get_reward())
    return np.mean(rewards)


@pytest.mark.slow
@both_splits
def test_baselines_stay_at_a_low_floor_and_an_expert_earns_1(split):
    rows = sampled_roots(split)
    floor = np.mean([row["floor"] for row in rows])
    assert 0 < floor < 0.15
    for baseline in (restart, trial_and_error, straight_to_greedy, legal_moves_at_random):
        assert mean_reward(baseline, rows) <= floor + 0.02, baseline.__name__
    assert mean_reward(expert, rows) == 1
    assert mean_reward(from_memory, rows) == {"train": 1, "test": 0}[split]


@both_splits
def test_the_floor_covers_moving_to_one_fixed_set(split):
    rows = sampled_roots(split, max_n=30)
    wins = Counter(
        frozenset(target)
        for row in rows
        for target in largest_sets(row["n"])
        if len(target ^ set(row["state"])) <= row["turns"]
    )
    best_target = set(wins.most_common(1)[0][0])
    earned = mean_reward(lambda environment, row, _: move_to(environment, row, best_target), rows)
    assert 0.15 < earned <= np.mean([row["floor"] for row in rows]) < earned + 0.1


def test_with_no_split_the_floor_is_1_because_reciting_a_set_earns_1():
    rows = sampled_roots(None, max_n=20)
    assert "turns" not in rows[0]
    assert mean_reward(restart, rows) > 0.6
    assert mean_reward(recite_one_set, rows) == 1
    assert {row["floor"] for row in rows} == {1}


@both_splits
def test_the_roots_are_as_the_card_says(split):
    for row in sampled_roots(split):
        state = set(row["state"])
        removals = len(state - nearest(row, largest_sets(row["n"])))
        assert row["n"] in NS[split]
        assert removals in (1, 2, 3)
        assert row["turns"] == 2 * removals + 3
        assert len(state ^ greedy_set(row["n"])) > row["turns"]


@pytest.mark.parametrize("make_dataset", [root_dataset, repair_dataset])
def test_bad_arguments_are_refused(make_dataset):
    with pytest.raises(ValueError, match=f"too small .* take {MIN_MAX_N} or more"):
        make_dataset(split="train", max_n=MIN_MAX_N - 1)
    assert len(make_dataset(split="test", max_n=MIN_MAX_N)) > 0
    with pytest.raises(ValueError, match="unknown split 'dev'"):
        make_dataset(split="dev")
    with pytest.raises(ValueError, match="with a split, leave it out"):
        make_dataset(split="test", rows=9)
    with pytest.raises(ValueError, match="give the same value, such as max_n=60"):
        make_dataset()


@pytest.mark.parametrize("split", ["test", None])
def test_a_game_has_the_floor_of_its_row(split):
    rows = sampled_roots(split, max_n=30)
    assert [Game(row, reward="gain").floor for row in rows] == [row["floor"] for row in rows]
    (root,) = sample_roots(rows[:1], 1)
    assert Game(root, reward="gain").floor == rows[0]["floor"]


def test_the_turns_of_a_row_apply_to_that_row_alone():
    root = {"n": 5, "state": [1, 2, 4]}
    environment = GameEnvironment(turns=7)
    assert environment.reset(**root, turns=1).endswith("remaining: 1")
    assert "over" in environment.add(3)
    assert "over" in environment.add(5)
    assert environment.get_reward() == 0
    assert environment.reset(**root).endswith("remaining: 7")
    with pytest.raises(ValueError, match="turns must be an integer"):
        Game(root | {"turns": 0})


@both_splits
def test_repairs_keep_to_their_split_and_its_turns(split):
    rows = repair_dataset(split=split, max_n=MAX_N)
    assert set(rows["n"]) <= set(NS[split])
    prompts = [row["messages"][1]["content"] for row in rows]
    turns = [int(re.search(r"remaining: (\d+)", prompt)[1]) for prompt in prompts]
    assert max(turns) == 9
