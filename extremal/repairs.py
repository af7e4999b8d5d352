"""Expert trajectories from a root to its nearest optimal set, and the roots kept out of them."""

import random
from collections.abc import Container, Iterator, Sequence
from typing import Any

import numpy as np

from synthsets.arrays import Row
from synthsets.extremal.config import COHORTS
from synthsets.extremal.game import HORIZON
from synthsets.extremal.prompts import Action, answered, prompt
from synthsets.extremal.roots import Roots, nearest_sets
from synthsets.extremal.sets import canonical
from synthsets.seeds import derive

COHORT_SIZE = 32
REPAIRS_PER_N = 16


def draw_exclusions(roots: Roots, seed: int) -> list[dict[str, Any]]:
    stream = random.Random(derive("extremal-exclusions-v1", seed))
    drawn = sorted(stream.sample(range(len(roots)), min(COHORT_SIZE, len(roots))))
    uniform = zip(*(part.tolist() for part in roots.locate(np.array(drawn))), strict=True)
    ns = list(roots.counts)
    spread = [ns[(len(ns) - 1) * step // (COHORT_SIZE - 1)] for step in range(COHORT_SIZE)]
    balanced = [(n, stream.randrange(roots.counts[n])) for n in spread]
    return [
        {"n": n, "state": roots.states(n, index).tolist(), "root_index": index, "cohort": cohort}
        for cohort, members in zip(COHORTS, (uniform, balanced), strict=True)
        for n, index in members
    ]


def choose_roots(
    roots: Roots,
    exclusions: Sequence[Row],
    seed: int,
    among: Container[tuple[int, int]] | None = None,
) -> Iterator[tuple[int, int]]:
    """The n and root index of each trajectory: one root per orbit, in a shuffled order."""
    for n, count in roots.counts.items():
        order = [index for index in range(count) if among is None or (n, index) in among]
        random.Random(seed + n).shuffle(order)
        seen = {canonical(row["state"]) for row in exclusions if row["n"] == n}
        enough = len(seen) + REPAIRS_PER_N
        for index in order:
            shape = canonical(roots.states(n, index).tolist())
            if shape not in seen:
                seen.add(shape)
                yield n, index
            if len(seen) == enough:
                break


def repair_row(roots: Roots, n: int, root_index: int, horizon: int = HORIZON) -> dict[str, Any]:
    states = roots.states(n, [root_index])
    # Every optimal set has the same size, so the fewest removals is the least difference.
    target = roots.optimal[n][nearest_sets(states, roots.optimal[n])[0][0]].tolist()
    state = initial = states[0].tolist()
    actions = [Action("REMOVE", value) for value in initial if value not in target]
    actions += [Action("ADD", value) for value in target if value not in initial]
    moves = []
    for turn, action in enumerate(actions):
        moves.append(
            {
                "messages": answered(prompt(n, state, horizon - turn), action),
                "action": action.to_json(),
                "value": action.value,
                "state": state,
                "remaining": horizon - turn,
            }
        )
        state = sorted({*state} ^ {action.value})
    return {
        "n": n,
        "root_index": root_index,
        "initial": initial,
        "target": target,
        "horizon": horizon,
        "moves": moves,
    }
