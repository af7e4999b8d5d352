"""What is said to a model, and how its reply is read."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

KINDS = ("ADD", "REMOVE", "DONE")
SYSTEM = (
    "You edit a set of integers from 1 to n. Make it as large as you can, with no three elements "
    "a < b < c such that a + c = 2b. Each turn, reply with one JSON object: "
    '{"action": "ADD", "value": v} adds a number in range that is absent and keeps the rule, '
    '{"action": "REMOVE", "value": v} removes an element, and {"action": "DONE"} ends the game.'
)
Message = dict[str, str]


class IllegalAction(ValueError):
    pass


class Action(NamedTuple):
    kind: str
    value: int | None = None

    def to_json(self) -> str:
        value = "" if self.value is None else f', "value": {self.value}'
        return f'{{"action": "{self.kind}"{value}}}'


def prompt(
    n: int, state: Sequence[int], remaining: int, wanted: str | None = None
) -> list[Message]:
    request = "Choose your action." if wanted is None else f"Reply with a legal {wanted} action."
    situation = f"n = {n}\nSet: {list(state)}\nTurns remaining: {remaining}\n{request}"
    return [{"role": "system", "content": SYSTEM}, {"role": "user", "content": situation}]


def answered(messages: list[Message], action: Action) -> list[Message]:
    return [*messages, {"role": "assistant", "content": action.to_json()}]


def _last_action_object(reply: str) -> dict[str, Any]:
    decoder = json.JSONDecoder()
    for brace in reversed(list(re.finditer(r'\{\s*"', reply))):
        with suppress(ValueError, RecursionError):
            fields = decoder.raw_decode(reply, brace.start())[0]
            fields = {key.lower(): value for key, value in fields.items()}
            if "action" in fields:
                return fields
    raise IllegalAction('the reply holds no JSON object with an "action"')


def parse_reply(reply: str) -> Action:
    """The last action in a reply, whatever prose or code fences surround it, in any letter case."""
    fields = _last_action_object(reply)
    kind, value = str(fields["action"]).strip().upper(), fields.get("value")
    if kind not in KINDS:
        raise IllegalAction(f"the action must be ADD, REMOVE or DONE, not {fields['action']!r}")
    if kind == "DONE":
        return Action(kind)
    whole = re.fullmatch(r"\s*(-?\d{1,18})(\.0*)?\s*", str(value))
    if not whole:
        raise IllegalAction(f'{kind} needs a whole number as its "value", not {value!r}')
    return Action(kind, int(whole[1]))
