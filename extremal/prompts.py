"""What is said to a model in the game, and how its reply is read."""

import json
import re
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from synthsets.containers import as_integers
from synthsets.prompting.thinking import reply_text, without_thinking

KINDS = ("ADD", "REMOVE", "DONE")
SYSTEM = (
    "You edit a set of integers from 1 to n. Make it as large as you can, with no three elements "
    "a < b < c such that a + c = 2b. Each turn, reply with one JSON object: "
    '{"action": "ADD", "value": v} adds a number in range that is absent and keeps the rule, '
    '{"action": "REMOVE", "value": v} removes an element, and {"action": "DONE"} ends the game.'
)
Message = dict[str, str]

_DECODER = json.JSONDecoder(strict=False)  # models break lines inside strings
_OPENING = re.compile(r'\{(?=\s*+")')
_UP_TO_A_BRACE = re.compile(
    r'(?:"(?:[^"\\]++|\\.)*+"|[\s\d\[\]:,.+eE-]++|true|false|null)*+([{}]?)', re.DOTALL
)
_CUT_OFF = re.compile(r'(?:"[^"]*+)?\Z')


class IllegalAction(ValueError):
    """A reply that holds no readable action, or a move in a game that is over."""


def whole_number(value: Any) -> int | None:
    """One whole number out of any container, or else None."""
    if value is None or type(value) is int:
        return value
    with suppress(ValueError):
        return int(as_integers("value", value).item())
    return None


class Action(NamedTuple):
    """`ADD` or `REMOVE` with one whole number, which may be a tensor, or `DONE`."""

    kind: str
    value: int | None = None

    def to_json(self) -> str:
        whole = whole_number(self.value)
        number = self.value if whole is None else whole
        value = "" if number is None else f', "value": {number}'
        return f'{{"action": "{self.kind}"{value}}}'


def situation(n: int, state: Sequence[int], remaining: int, error: str | None = None) -> str:
    failure = f"\nYour last move failed: {error}." if error else ""
    return f"n = {n}\nSet: {list(state)}\nTurns remaining: {remaining}{failure}"


def prompt(
    n: int,
    state: Sequence[int],
    remaining: int,
    wanted: str | None = None,
    error: str | None = None,
) -> list[Message]:
    request = "Choose your action." if wanted is None else f"Reply with a legal {wanted} action."
    content = f"{situation(n, state, remaining, error)}\n{request}"
    return [{"role": "system", "content": SYSTEM}, {"role": "user", "content": content}]


def answered(messages: list[Message], action: Action) -> list[Message]:
    return [*messages, {"role": "assistant", "content": action.to_json()}]


def _outermost_objects(text: str) -> Iterator[Any]:
    """Each is cut out before it is decoded, as a decoder's error costs the whole text's length."""
    end = 0
    while opening := _OPENING.search(text, end):
        end, depth = opening.end(), 1
        for stretch in _UP_TO_A_BRACE.finditer(text, end):
            end, depth = stretch.end(), depth + {"{": 1, "}": -1, "": 0}[stretch[1]]
            if not depth or not stretch[1]:
                break
        if not depth:
            with suppress(ValueError, RecursionError):
                yield _DECODER.raw_decode(text[opening.start() : end])[0]
        elif _CUT_OFF.match(text, end) and '"action"' in text[opening.start() :].lower():
            raise IllegalAction("the reply ends inside its JSON object")


def _outermost_actions(tree: Any) -> list[dict[str, Any]]:
    level = [tree]
    while level:
        objects = [
            {str(key).lower(): value for key, value in node.items()}
            for node in level
            if isinstance(node, dict)
        ]
        if actions := [fields for fields in objects if "action" in fields]:
            return actions
        level = [item for node in level if isinstance(node, list) for item in node]
        level += [value for fields in objects for value in fields.values()]
    return []


def _last_action_object(reply: Any) -> dict[str, Any]:
    messages = isinstance(reply, list | tuple) and all(isinstance(m, Mapping) for m in reply)
    if not (messages or reply is None or isinstance(reply, str | Mapping)):
        raise ValueError(
            "a move must be an Action, a reply's text, a dict, a message or a list of messages, "
            f"not {type(reply).__name__}: {reprlib.repr(reply)}"
        )
    if isinstance(reply, Mapping) and not reply.keys() & {"role", "content"}:
        objects: Any = [dict(reply)]
    else:
        objects = _outermost_objects(without_thinking(reply_text(reply)))
    actions: list[dict[str, Any]] = []
    for tree in objects:
        actions = _outermost_actions(tree) or actions
    if len(actions) > 1:
        raise IllegalAction(f"the reply's JSON object holds {len(actions)} actions; give one")
    if not actions:
        raise IllegalAction('the reply holds no JSON object with an "action"')
    return actions[0]


def parse_reply(reply: Any) -> Action:
    """The last action outside thinking, whatever prose or fences surround it, in any letter case.

    `reply` is text, None, a message, a list of messages, or the JSON object itself as a dict. An
    action nested in another is ignored. Raises `IllegalAction`, saying why, if none can be read.
    """
    fields = _last_action_object(reply)
    kind, value = fields["action"], fields.get("value")
    if not isinstance(kind, str) or (kind := kind.strip().upper()) not in KINDS:
        given = reprlib.repr(fields["action"])
        raise IllegalAction(f"the action must be ADD, REMOVE or DONE, not {given}")
    if kind == "DONE":
        return Action(kind)
    number = value if isinstance(value, str | list) else whole_number(value)
    whole = not isinstance(number, list) and re.fullmatch(r"\s*(-?\d{1,18})(\.0*)?\s*", str(number))
    if not whole:
        given = reprlib.repr(value)
        raise IllegalAction(f'{kind} needs a whole number as its "value", not {given}')
    return Action(kind, int(whole[1]))
