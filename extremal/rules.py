"""Examples that teach the game's actions: a random legal state, and one legal action."""

import random
from typing import Any

from synthsets.extremal.config import FIRST_GAME_N, VALIDATION_MULTIPLE
from synthsets.extremal.game import HORIZON
from synthsets.extremal.prompts import KINDS, Action, answered, prompt
from synthsets.seeds import derive


def _random_maximal_set(n: int, stream: random.Random) -> list[int]:
    """In the order it was grown, so that each element can be added to those before it."""
    grown: list[int] = []
    blocked: set[float] = set()
    for number in stream.sample(range(1, n + 1), n):
        if number not in blocked:
            for other in grown:
                blocked.update((2 * other - number, (other + number) / 2, 2 * number - other))
            grown.append(number)
    return grown


def rule_row(split: str, seed: int, max_n: int, index: int) -> dict[str, Any]:
    stream, kind = random.Random(derive("extremal-rules-v1", split, seed, index)), KINDS[index % 3]
    held_out = split == "validation"
    ns = [n for n in range(FIRST_GAME_N, max_n + 1) if (n % VALIDATION_MULTIPLE == 0) == held_out]
    n, remaining = stream.choice(ns), stream.randint(1, HORIZON)
    grown = _random_maximal_set(n, stream)
    size = stream.randint(kind == "REMOVE", len(grown) - (kind == "ADD"))
    state = sorted(grown[:size])
    value = grown[size] if kind == "ADD" else stream.choice(state) if kind == "REMOVE" else None
    return {
        "n": n,
        "state": state,
        "turns_remaining": remaining,
        "demonstrated_kind": kind,
        "messages": answered(prompt(n, state, remaining, kind), Action(kind, value)),
    }
