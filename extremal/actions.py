"""The game's actions, and how one is read from a model's reply."""

import json
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from synthsets.containers import as_integers
from synthsets.prompting.thinking import reply_text, without_thinking

ACTION_KINDS = ("ADD", "REMOVE", "DONE")

_DECODER = json.JSONDecoder(strict=False)  # models break lines inside strings
_OBJECT_START = re.compile(r'\{(?=\s*+")')
# JSON up to the next brace outside a string. The group is that brace, or empty if none follows.
_UP_TO_A_BRACE = re.compile(
    r'(?:"(?:[^"\\]++|\\.)*+"|[\s\d\[\]:,.+eE-]++|true|false|null)*+([{}]?)', re.DOTALL
)
# The end of the text, perhaps inside a string that is still open.
_CUT_OFF = re.compile(r'(?:"[^"]*+)?\Z')
_WHOLE_NUMBER = re.compile(r"\s*(-?\d{1,18})(\.0*)?\s*")


class IllegalAction(ValueError):
    """The error for a reply that holds no readable action, or a move in a game that is over."""


def as_whole_number(value: Any) -> int | None:
    """Return the one whole number that a scalar, array or tensor holds, or else None."""
    if value is None or type(value) is int:
        return value
    with suppress(ValueError):
        return int(as_integers("value", value).item())
    return None


class Action(NamedTuple):
    """One move in the game.

    Attributes:
        kind: "ADD", "REMOVE" or "DONE".
        value: The whole number to add or remove, which may be a tensor. "DONE" takes none.
    """

    kind: str
    value: int | None = None

    def to_json(self) -> str:
        """Write the action as a model should.

        Returns:
            A JSON object, such as `{"action": "ADD", "value": 5}`.
        """
        if self.value is None:
            return f'{{"action": "{self.kind}"}}'
        number = as_whole_number(self.value)
        value = self.value if number is None else number
        return f'{{"action": "{self.kind}", "value": {value}}}'


def _scan_object(text: str, start: int) -> tuple[int, bool]:
    """Scan from just after an opening brace. Return where the JSON ends, and whether it closed."""
    depth = 1
    end = start
    for match in _UP_TO_A_BRACE.finditer(text, start):
        end = match.end()
        brace = match[1]
        if not brace:
            break
        depth += 1 if brace == "{" else -1
        if depth == 0:
            return end, True
    return end, False


def _outermost_objects(text: str) -> Iterator[Any]:
    """Yield the JSON objects in a text that are not nested in another."""
    end = 0
    while opening := _OBJECT_START.search(text, end):
        end, is_closed = _scan_object(text, opening.end())
        if is_closed:
            # Decode only a slice, because raising an error takes time linear in the whole input.
            with suppress(ValueError, RecursionError):
                yield _DECODER.raw_decode(text[opening.start() : end])[0]
        elif _CUT_OFF.match(text, end) and '"action"' in text[opening.start() :].lower():
            raise IllegalAction("the reply ends inside its JSON object")


def _with_lower_case_keys(fields: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).lower(): value for key, value in fields.items()}


def _outermost_actions(tree: Any) -> list[dict[str, Any]]:
    """Return the least deeply nested objects that have the key "action"."""
    nodes = [tree]
    while nodes:
        objects = [_with_lower_case_keys(node) for node in nodes if isinstance(node, dict)]
        actions = [fields for fields in objects if "action" in fields]
        if actions:
            return actions
        lists = [node for node in nodes if isinstance(node, list)]
        nodes = [item for items in lists for item in items]
        nodes += [value for fields in objects for value in fields.values()]
    return []


def _json_objects(reply: Any) -> Iterable[Any]:
    is_conversation = isinstance(reply, list | tuple) and all(
        isinstance(message, Mapping) for message in reply
    )
    if not (is_conversation or reply is None or isinstance(reply, str | Mapping)):
        raise ValueError(
            "a move must be an Action, a reply's text, a dict, a message or a list of messages, "
            f"not {type(reply).__name__}: {reprlib.repr(reply)}"
        )
    if isinstance(reply, Mapping) and not reply.keys() & {"role", "content"}:
        return [dict(reply)]  # not a message, so it is the JSON object itself
    return _outermost_objects(without_thinking(reply_text(reply)))


def _last_action_object(reply: Any) -> dict[str, Any]:
    actions: list[dict[str, Any]] = []
    for tree in _json_objects(reply):
        actions = _outermost_actions(tree) or actions
    if len(actions) > 1:
        raise IllegalAction(f"the reply's JSON object holds {len(actions)} actions; give one")
    if not actions:
        raise IllegalAction('the reply holds no JSON object with an "action"')
    return actions[0]


def _parse_value(value: Any) -> int | None:
    """Return a whole number that is written as in 7, 7.0 or "7", or else None."""
    if isinstance(value, list):
        return None
    text = value if isinstance(value, str) else str(as_whole_number(value))
    match = _WHOLE_NUMBER.fullmatch(text)
    return int(match[1]) if match else None


def parse_reply(reply: Any) -> Action:
    """Read the last action in a reply, outside its thinking blocks.

    Prose, code fences and letter case do not matter. An action nested in another is ignored.

    Args:
        reply: Text, None, a message, a list of messages, or the JSON object itself as a dict.

    Returns:
        The action, which may still be illegal in a particular game.

    Raises:
        IllegalAction: If no action can be read. The message says why.
        ValueError: If `reply` has none of the types above.

    Examples:
        >>> from synthsets.extremal import parse_reply
        >>> parse_reply('I choose {"action": "add", "value": 7}.')
        Action(kind='ADD', value=7)
    """
    fields = _last_action_object(reply)
    written_kind = fields["action"]
    kind = written_kind.strip().upper() if isinstance(written_kind, str) else ""
    if kind not in ACTION_KINDS:
        raise IllegalAction(
            f"the action must be ADD, REMOVE or DONE, not {reprlib.repr(written_kind)}"
        )
    if kind == "DONE":
        return Action(kind)
    written_value = fields.get("value")
    value = _parse_value(written_value)
    if value is None:
        raise IllegalAction(
            f'{kind} needs a whole number as its "value", not {reprlib.repr(written_value)}'
        )
    return Action(kind, value)
