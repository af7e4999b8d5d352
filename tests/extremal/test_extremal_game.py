import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_impl import salem_spencer as twin
from support import rows_of
from test_extremal import REPAIRS, ROOTS, WITNESSES, load

import synthsets
from synthsets import extremal
from synthsets.extremal import Action, Extremal, Game

ROOT = {"n": 5, "state": [1, 2, 4]}
ADD, DONE = Action("ADD", 5).to_json(), Action("DONE").to_json()


@given(st.integers(1, 30), st.lists(st.integers(0, 10**6), max_size=25))
def test_legal_actions_are_those_that_keep_the_rule(n, picks):
    game = Game({"n": n, "state": []})
    for pick in picks:
        edits = game.legal_actions()[:-1]
        additions = [
            v for v in range(1, n + 1) if v not in game.state and twin.is_free([*game.state, v])
        ]
        assert edits == [("ADD", v) for v in additions] + [("REMOVE", v) for v in game.state]
        assert game.step(edits[pick % len(edits)]) == (0, False, None)


def test_a_game_from_start_to_reward():
    game = Game({"n": 5, "state": [1, 2, 4]}, turns=7)
    errors = [
        game.step(move).error
        for move in (Action("ADD", 3), Action("ADD", 6), Action("ADD", 1), "hmm")
    ]
    assert errors[0] in (f"adding 3 makes the progression {p}" for p in ((1, 2, 3), (2, 3, 4)))
    assert errors[1:] == [
        "6 is outside 1 to 5",
        "1 is already in the set",
        'the reply holds no JSON object with an "action"',
    ]
    assert game.messages()[1]["content"].startswith("n = 5\nSet: [1, 2, 4]\nTurns remaining: 3\n")
    assert game.step('{"action": "ADD", "value": 5}') == (0, False, None)
    assert (game.step(Action("DONE")), game.solved) == ((1, True, None), True)
    with pytest.raises(extremal.IllegalAction, match="over"):
        game.step(Action("DONE"))
    assert Game({"n": 5, "state": [1, 2]}, turns=1).step(Action("REMOVE", 1)) == (0.25, True, None)
    with pytest.raises(ValueError, match=r"progression \(1, 2, 3\)"):
        game.reset({"n": 5, "state": [1, 2, 3]})


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ('```json\n{\n "action": "add",\n "value": 7\n}\n```', ("ADD", 7)),
        ('From {1, 2} I pick {"Action": "Remove", "VALUE": "2"}. Good luck {!', ("REMOVE", 2)),
        ('<think>{"action": "ADD", "value": 1}? No.</think>{"action": "done"}', ("DONE", None)),
        ('{"move": {"action": "ADD", "value": 7.0}, "why": "a } brace"}', ("ADD", 7)),
    ],
)
def test_replies_as_models_write_them(reply, action):
    assert extremal.parse_reply(reply) == action


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"action": "SWAP"}, "ADD, REMOVE or DONE, not 'SWAP'"),
        ({"action": "ADD"}, "whole number"),
        ({"action": "ADD", "value": 2.5}, "not 2.5"),
        ({"action": "ADD", "value": True}, "not True"),
    ],
)
def test_unreadable_replies_say_why(reply, message):
    with pytest.raises(extremal.IllegalAction, match=message):
        extremal.parse_reply(json.dumps(reply))


@pytest.mark.parametrize(
    ("reply", "state"),
    [
        (f"<think>I could say {DONE} but first", None),
        (f"I could say {DONE}.</think>Hmm.", None),
        (f"{ADD}<think>or {DONE}", [1, 2, 4, 5]),
        ('{"action":"ADD","value":5,"next":{"action":"DONE"}}', [1, 2, 4, 5]),
        ('{"not":{"action":"DONE"},"action":"ADD","value":5}', [1, 2, 4, 5]),
        ('{"action":"ADD","value":5,"next":{"action":"DONE"}', None),
        ('{"action":"ADD","value":5,"next":{"action":"DONE"},}', None),
        (f'{DONE}? No: {{"action": "ADD", "val', None),
        (f'{{"plan": [{ADD}, {DONE}]}}', None),
        (f'{{"action": "REMOVE", "value": ... no, {ADD} {{"why": "it fits"}}', [1, 2, 4, 5]),
        (json.dumps({"action": "ADD", "value": 5, "why": f"not {DONE}"}), [1, 2, 4, 5]),
        ({"Action": "add", "value": 5}, [1, 2, 4, 5]),
        ({"role": "assistant", "content": ADD}, [1, 2, 4, 5]),
        (
            [*Game(ROOT | {"optimal_size": 4}).messages(), {"role": "assistant", "content": ADD}],
            [1, 2, 4, 5],
        ),
        (Game(ROOT | {"optimal_size": 4}).messages(), None),
        ({"role": "assistant", "content": None}, None),
        ({}, None),
        (None, None),
    ],
)
def test_only_the_move_that_a_model_means_is_played(reply, state):
    game = Game(ROOT)
    step = game.step(reply)
    assert (game.state, step.done, game.remaining) == (state or ROOT["state"], False, 191)
    assert bool(step.error) == (state is None)


@pytest.mark.parametrize("move", [5, b"DONE", ("ADD", 5)])
def test_what_is_no_move_at_all_is_refused_and_costs_no_turn(move):
    game = Game(ROOT)
    with pytest.raises(ValueError, match=f"a move must be .* not {type(move).__name__}"):
        game.step(move)
    assert game.remaining == 192


# Each of these takes a decoder that is started at every brace minutes, or overflows its stack.
@pytest.mark.slow
@pytest.mark.parametrize(
    "unit", ['{"', '{"a":', '{"a"} ', '{"a":[', '{"a":1 x', "{ ", '{"a\\', "<think>"]
)
def test_a_megabyte_of_broken_json_is_read_to_its_end(unit):
    assert extremal.parse_reply(unit * (10**6 // len(unit)) + f"</think>{ADD}") == ("ADD", 5)
    with pytest.raises(extremal.IllegalAction):
        extremal.parse_reply(unit * (10**6 // len(unit)))


def test_the_next_prompt_says_why_a_move_failed_and_only_the_next():
    game = Game(ROOT)
    game.step(Action("ADD", 9))
    assert game.messages()[1]["content"].endswith(
        "191\nYour last move failed: 9 is outside 1 to 5.\nChoose your action."
    )
    game.step(ADD)
    assert game.messages()[1]["content"].endswith("190\nChoose your action.")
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
    for game, reward, floor in (
        (Game(root, 3), size_ratio, len(state) / 4),
        (Game(root, 3, reward="gain"), gain, 0),
    ):
        assert [game.step(move).reward for move in moves] == [0] * (len(moves) - 1) + [reward]
        assert game.floor == floor
    with pytest.raises(ValueError, match="unknown reward 'size'"):
        Game(root, reward="size")


def test_scores():
    rows = load(WITNESSES, max_n=20)
    assert Extremal.score(rows, [sets[0] for sets in rows["solutions"]]) == (1, 1, 1, 0, 1)
    scores = extremal.score(rows.select([4, 4]), [[1, 2, 3, 5], [1, 2]])
    assert scores == (0.5, 0, 0.25, 0, 0.25)


def test_scores_of_roots_show_what_doing_nothing_earns():
    roots = load(ROOTS, max_n=20)
    idle = extremal.score(roots, roots["state"])
    assert (idle.size_ratio, idle.gain) == (idle.size_ratio_floor, 0) and idle.size_ratio > 0.8
    scores = extremal.score([ROOT] * 4, [[1, 2, 4, 5], [1], [1, 2.5], [10**30]])
    assert repr(pickle.loads(pickle.dumps(scores))) == (
        "Scores(valid=0.5, optimal=0.25, size_ratio=0.3125, size_ratio_floor=0.75, gain=0.25)"
    )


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


@pytest.mark.parametrize("held", CONTAINERS.values(), ids=CONTAINERS)
def test_a_set_may_come_in_any_container(held):
    assert extremal.find_progression(held([10, 80, 150])) == (10, 80, 150)
    assert extremal.check_set(held([150, 2, 140]), 150) == [2, 140, 150]
    assert extremal.canonical(held([2, 4, 5])) == (1, 2, 4)
    assert extremal.orbit(held([1, 2, 4]), np.uint8(4)) == [(1, 2, 4), (1, 3, 4)]
    rows = [{"n": 5, "optimal_size": 4}] * 2
    assert extremal.score(rows, [held([1, 2, 4, 5]), held([1, 2])]) == (1, 0.5, 0.75, 0, 0.75)
    game = Game({"n": 120, "state": held([80, 90]), "optimal_size": 30})
    refused, accepted = (Action("ADD", next(iter(held([value])))) for value in (100, 101))
    assert game.step(refused).error == "adding 100 makes the progression (80, 90, 100)"
    assert game.step(accepted).error is None
    assert "[80, 90, 101]" in game.messages()[1]["content"]
    assert accepted.to_json() == Action("ADD", 101).to_json()


@pytest.mark.parametrize("value", ["x", 2.5, float("nan"), True, [3, 5], None])
def test_an_action_on_what_is_no_whole_number_is_illegal(value):
    assert "with a whole number" in Game(ROOT).step(Action("ADD", value)).error


@pytest.mark.parametrize("members", ["1 2", ["1", "2"], np.ones(5, bool), [[1, 2]], None, 3])
def test_what_is_no_set_is_refused_and_not_scored_as_wrong(members):
    with pytest.raises(ValueError, match="each of sets must"):
        extremal.score([{"n": 5, "optimal_size": 4}], [members])


@pytest.mark.parametrize("form", ["numpy", "torch", "pandas", "arrow"])
def test_rows_may_come_in_any_format(form):
    pytest.importorskip(form.replace("arrow", "pyarrow"))
    for config, sample in (
        (WITNESSES, extremal.sample_witnesses),
        (REPAIRS, extremal.sample_moves),
        (ROOTS, extremal.sample_roots),
    ):
        plain = load(config, max_n=11)
        formatted = plain.with_format(form)
        for rows in (formatted[:], *([list(formatted)] if form in ("numpy", "torch") else [])):
            synthsets.validate("extremal", config, rows)
            assert sample(rows, 20) == sample(plain, 20)
            assert rows_of(extremal.split_by_n(rows, 9)["test"]) == rows_of(
                extremal.split_by_n(plain, 9)["test"]
            )
    assert (
        extremal.score(formatted[:], formatted[:]["state"])._asdict()
        == extremal.score(plain, plain["state"])._asdict()
    )
    root = (
        formatted[:].iloc[-1]
        if form == "pandas"
        else plain[-1]
        if form == "arrow"
        else formatted[-1]
    )
    assert Game(root).messages() == Game(plain[-1]).messages()
    assert extremal.r3(root["n"]) == len(extremal.solve(root["n"])[-1][0]) == 6
