"""The chat messages of the game, in which a model replies with one JSON action per turn."""

from collections.abc import Sequence

from synthsets.extremal.actions import Action

SYSTEM_PROMPT = (
    "You edit a set of integers from 1 to n. Make it as large as you can, with no three elements "
    "a < b < c such that a + c = 2b. Each turn, reply with one JSON object: "
    '{"action": "ADD", "value": v} adds a number in range that is absent and keeps the rule, '
    '{"action": "REMOVE", "value": v} removes an element, and {"action": "DONE"} ends the game.'
)
Message = dict[str, str]


def describe_state(n: int, state: Sequence[int], remaining: int, error: str | None = None) -> str:
    failure = f"\nYour last move failed: {error}." if error else ""
    return f"n = {n}\nSet: {list(state)}\nTurns remaining: {remaining}{failure}"


def turn_prompt(
    n: int,
    state: Sequence[int],
    remaining: int,
    kind: str | None = None,
    error: str | None = None,
) -> list[Message]:
    """Return the system and user messages of one turn. They ask for a `kind` of action if given."""
    request = "Choose your action." if kind is None else f"Reply with a legal {kind} action."
    content = f"{describe_state(n, state, remaining, error)}\n{request}"
    return [{"role": "system", "content": SYSTEM_PROMPT}, {"role": "user", "content": content}]


def with_reply(messages: list[Message], action: Action) -> list[Message]:
    return [*messages, {"role": "assistant", "content": action.to_json()}]
