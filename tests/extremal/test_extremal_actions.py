"""Reading an action from a model's reply."""

import json

import pytest

from synthsets.extremal import Action, Game, IllegalAction, parse_reply

ROOT = {"n": 5, "state": [1, 2, 4], "optimal_size": 4}
ADD = Action("ADD", 5).to_json()
DONE = Action("DONE").to_json()
PROMPT = Game(ROOT).messages()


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
    assert parse_reply(reply) == action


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
    with pytest.raises(IllegalAction, match=message):
        parse_reply(json.dumps(reply))


@pytest.mark.parametrize(
    "reply",
    [
        f"{ADD}<think>or {DONE}",
        '{"action":"ADD","value":5,"next":{"action":"DONE"}}',
        '{"not":{"action":"DONE"},"action":"ADD","value":5}',
        f'{{"action": "REMOVE", "value": ... no, {ADD} {{"why": "it fits"}}',
        json.dumps({"action": "ADD", "value": 5, "why": f"not {DONE}"}),
        {"Action": "add", "value": 5},
        {"role": "assistant", "content": ADD},
        [*PROMPT, {"role": "assistant", "content": ADD}],
    ],
)
def test_only_the_move_that_a_model_means_is_played(reply):
    game = Game(ROOT)
    assert game.step(reply) == (0, False, None)
    assert game.state == [1, 2, 4, 5]
    assert game.remaining == 191


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>I could say {DONE} but first",
        f"I could say {DONE}.</think>Hmm.",
        '{"action":"ADD","value":5,"next":{"action":"DONE"}',
        '{"action":"ADD","value":5,"next":{"action":"DONE"},}',
        f'{DONE}? No: {{"action": "ADD", "val',
        f'{{"plan": [{ADD}, {DONE}]}}',
        PROMPT,
        {"role": "assistant", "content": None},
        {},
        None,
    ],
)
def test_a_reply_with_no_clear_move_costs_a_turn_and_changes_nothing(reply):
    game = Game(ROOT)
    step = game.step(reply)
    assert step.error
    assert not step.done
    assert game.state == ROOT["state"]
    assert game.remaining == 191


@pytest.mark.parametrize("move", [5, b"DONE", ("ADD", 5)])
def test_a_move_of_the_wrong_type_is_refused_and_costs_no_turn(move):
    game = Game(ROOT)
    with pytest.raises(ValueError, match=f"a move must be .* not {type(move).__name__}"):
        game.step(move)
    assert game.remaining == 192


# A parser that starts the decoder at every brace takes minutes on these, or overflows its stack.
@pytest.mark.slow
@pytest.mark.parametrize(
    "fragment", ['{"', '{"a":', '{"a"} ', '{"a":[', '{"a":1 x', "{ ", '{"a\\', "<think>"]
)
def test_a_megabyte_of_broken_json_is_read_to_its_end(fragment):
    broken = fragment * (10**6 // len(fragment))
    assert parse_reply(f"{broken}</think>{ADD}") == ("ADD", 5)
    with pytest.raises(IllegalAction):
        parse_reply(broken)
