"""The game's rules, prompts and rewards."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_impl import salem_spencer as reference

from synthsets.extremal import Action, Game, IllegalAction, Step

ROOT = {"n": 5, "state": [1, 2, 4]}
ADD = Action("ADD", 5).to_json()
DONE = Action("DONE").to_json()
LEGAL_STEP = Step(reward=0, done=False, error=None)


def user_message(game):
    return game.messages()[1]["content"]


@given(st.integers(1, 30), st.lists(st.integers(0, 10**6), max_size=25))
def test_legal_actions_are_those_that_keep_the_set_progression_free(n, picks):
    game = Game({"n": n, "state": []})
    for pick in picks:
        absent = [value for value in range(1, n + 1) if value not in game.state]
        additions = [("ADD", value) for value in absent if reference.is_free([*game.state, value])]
        removals = [("REMOVE", value) for value in game.state]
        edits = game.legal_actions()[:-1]
        assert edits == additions + removals
        assert game.step(edits[pick % len(edits)]) == LEGAL_STEP


def test_a_game_from_start_to_reward():
    game = Game(ROOT, turns=7)
    assert game.step(Action("ADD", 3)).error in (
        "adding 3 makes the progression (1, 2, 3)",
        "adding 3 makes the progression (2, 3, 4)",
    )
    assert game.step(Action("ADD", 6)).error == "6 is outside 1 to 5"
    assert game.step(Action("ADD", 1)).error == "1 is already in the set"
    assert game.step("hmm").error == 'the reply holds no JSON object with an "action"'
    assert user_message(game).startswith("n = 5\nSet: [1, 2, 4]\nTurns remaining: 3\n")
    assert game.step('{"action": "ADD", "value": 5}') == LEGAL_STEP
    assert game.step(Action("DONE")) == Step(reward=1, done=True, error=None)
    assert game.solved
    with pytest.raises(IllegalAction, match="over"):
        game.step(Action("DONE"))


def test_the_last_turn_ends_the_game():
    game = Game({"n": 5, "state": [1, 2]}, turns=1)
    assert game.step(Action("REMOVE", 1)) == Step(reward=0.25, done=True, error=None)


def test_a_root_with_a_progression_is_refused():
    with pytest.raises(ValueError, match=r"progression \(1, 2, 3\)"):
        Game(ROOT).reset({"n": 5, "state": [1, 2, 3]})


def test_only_the_next_prompt_says_why_a_move_failed():
    game = Game(ROOT)
    game.step(Action("ADD", 9))
    assert user_message(game).endswith(
        "191\nYour last move failed: 9 is outside 1 to 5.\nChoose your action."
    )
    game.step(ADD)
    assert user_message(game).endswith("190\nChoose your action.")
    game.step("hmm")
    assert "failed" not in game.reset(ROOT)[1]["content"]


@pytest.mark.parametrize(
    ("state", "moves", "size_ratio", "gain"),
    [
        ([1, 2, 4], [DONE], 0.75, 0),
        ([1, 2, 4], ["asdf"] * 3, 0.75, 0),
        ([1, 2, 4], [ADD, DONE], 1, 1),
        ([1, 2, 4], [Action("REMOVE", 4), ADD, DONE], 0.75, 0),
        ([1, 2, 4], [Action("REMOVE", 4), DONE], 0.5, 0),
        ([1, 2], [ADD, DONE], 0.75, 0.5),
        ([1, 2, 4, 5], [DONE], 1, 0),
    ],
)
def test_both_rewards_and_their_floors(state, moves, size_ratio, gain):
    root = {"n": 5, "state": state}
    earlier_rewards = [0] * (len(moves) - 1)

    game = Game(root, turns=3)
    assert [game.step(move).reward for move in moves] == [*earlier_rewards, size_ratio]
    assert game.floor == len(state) / 4

    game = Game(root, turns=3, reward="gain")
    assert [game.step(move).reward for move in moves] == [*earlier_rewards, gain]
    assert game.floor == 0


@pytest.mark.parametrize("reward", ["size_ratio", "gain"])
@pytest.mark.parametrize("turns", [6, 7])
def test_the_floor_is_1_once_there_are_turns_to_recite_a_set(reward, turns):
    game = Game({"n": 5, "state": [1, 3, 4]}, turns, reward)
    moves = [Action("REMOVE", number) for number in game.state]
    moves += [Action("ADD", number) for number in (1, 2, 4, 5)]
    rewards = [game.step(move).reward for move in moves[:turns]]
    assert game.floor == rewards[-1]
    assert (game.floor == 1) == (turns == 7)


def test_an_unknown_reward_is_refused():
    with pytest.raises(ValueError, match="unknown reward 'size'"):
        Game(ROOT, reward="size")


@pytest.mark.parametrize("value", ["x", 2.5, float("nan"), True, [3, 5], None])
def test_an_action_without_a_whole_number_is_illegal(value):
    assert "with a whole number" in Game(ROOT).step(Action("ADD", value)).error
