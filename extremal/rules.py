"""Examples that teach the game's actions: a random legal state, and one legal action."""

import random
from typing import Any

from synthsets.extremal.actions import ACTION_KINDS, Action
from synthsets.extremal.config import FIRST_GAME_N, VALIDATION_MULTIPLE
from synthsets.extremal.game import DEFAULT_TURNS
from synthsets.extremal.messages import turn_prompt, with_reply
from synthsets.seeds import derive


def _random_maximal_set(n: int, rng: random.Random) -> list[int]:
    """Grow a set until no number fits, and return its members in the order they were added."""
    members: list[int] = []
    blocked: set[float] = set()
    for number in rng.sample(range(1, n + 1), n):
        if number not in blocked:
            for other in members:
                blocked.update((2 * other - number, (other + number) / 2, 2 * number - other))
            members.append(number)
    return members


def _draw_state_and_action(n: int, kind: str, rng: random.Random) -> tuple[list[int], Action]:
    """Draw a prefix of a random maximal set, and a legal action of this kind."""
    members = _random_maximal_set(n, rng)
    if kind == "ADD":
        size = rng.randint(0, len(members) - 1)
        return sorted(members[:size]), Action(kind, members[size])
    if kind == "REMOVE":
        size = rng.randint(1, len(members))
        state = sorted(members[:size])
        return state, Action(kind, rng.choice(state))
    size = rng.randint(0, len(members))
    return sorted(members[:size]), Action(kind)


def rule_row(split: str, seed: int, max_n: int, index: int) -> dict[str, Any]:
    rng = random.Random(derive("extremal-rules-v1", split, seed, index))
    kind = ACTION_KINDS[index % len(ACTION_KINDS)]
    all_ns = range(FIRST_GAME_N, max_n + 1)
    if split == "validation":
        ns = [n for n in all_ns if n % VALIDATION_MULTIPLE == 0]
    else:
        ns = [n for n in all_ns if n % VALIDATION_MULTIPLE != 0]
    n = rng.choice(ns)
    remaining = rng.randint(1, DEFAULT_TURNS)
    state, action = _draw_state_and_action(n, kind, rng)
    return {
        "n": n,
        "state": state,
        "turns_remaining": remaining,
        "demonstrated_kind": kind,
        "messages": with_reply(turn_prompt(n, state, remaining, kind), action),
    }
