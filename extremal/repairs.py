"""Repairs, which are expert games from a root to its nearest optimal set, and their exclusions.

The exclusions are roots that are held out of the repairs, so that a model can be tested on them.
"""

import random
from collections.abc import Container, Iterator, Sequence
from typing import Any

import numpy as np

from synthsets.arrays import Row
from synthsets.extremal.actions import Action
from synthsets.extremal.config import COHORTS
from synthsets.extremal.game import DEFAULT_TURNS
from synthsets.extremal.messages import turn_prompt, with_reply
from synthsets.extremal.roots import Roots, nearest_sets
from synthsets.extremal.sets import canonical
from synthsets.seeds import derive

COHORT_SIZE = 32
REPAIRS_PER_N = 16


def draw_exclusions(roots: Roots, seed: int) -> list[dict[str, Any]]:
    """Draw one cohort uniformly from all roots, and another at evenly spaced n."""
    rng = random.Random(derive("extremal-exclusions-v1", seed))
    indices = sorted(rng.sample(range(len(roots)), min(COHORT_SIZE, len(roots))))
    ns, root_indices = roots.locate(np.array(indices))
    uniform = list(zip(ns.tolist(), root_indices.tolist(), strict=True))

    all_ns = list(roots.counts)
    balanced = []
    for step in range(COHORT_SIZE):
        n = all_ns[(len(all_ns) - 1) * step // (COHORT_SIZE - 1)]
        balanced.append((n, rng.randrange(roots.counts[n])))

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
    """Yield the n and the root index of each repair.

    Each n's roots are shuffled. A root is skipped if it is a translation or reflection of an
    excluded or an earlier one.
    """
    for n, count in roots.counts.items():
        root_indices = [index for index in range(count) if among is None or (n, index) in among]
        random.Random(seed + n).shuffle(root_indices)
        seen_orbits = {canonical(row["state"]) for row in exclusions if row["n"] == n}
        max_orbits = len(seen_orbits) + REPAIRS_PER_N
        for root_index in root_indices:
            orbit = canonical(roots.states(n, root_index).tolist())
            if orbit not in seen_orbits:
                seen_orbits.add(orbit)
                yield n, root_index
            if len(seen_orbits) == max_orbits:
                break


def repair_row(roots: Roots, n: int, root_index: int, turns: int = DEFAULT_TURNS) -> dict[str, Any]:
    """Return the game that makes a root's removals, and then its additions."""
    states = roots.states(n, [root_index])
    # Every optimal set has the same size, so the fewest removals also give the fewest moves.
    nearest, _ = nearest_sets(states, roots.optimal_sets[n])
    target = roots.optimal_sets[n][nearest[0]].tolist()
    initial = states[0].tolist()
    actions = [Action("REMOVE", value) for value in initial if value not in target]
    actions += [Action("ADD", value) for value in target if value not in initial]
    state = initial
    moves = []
    for turn, action in enumerate(actions):
        remaining = turns - turn
        moves.append(
            {
                "messages": with_reply(turn_prompt(n, state, remaining), action),
                "action": action.to_json(),
                "value": action.value,
                "state": state,
                "remaining": remaining,
            }
        )
        state = sorted(set(state) ^ {action.value})
    return {
        "n": n,
        "root_index": root_index,
        "initial": initial,
        "target": target,
        "horizon": turns,
        "moves": moves,
    }
