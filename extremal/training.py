"""The game in the forms that TRL's trainers take. Nothing here imports TRL."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from datasets import Dataset

from synthsets.checks import check_integer
from synthsets.extremal.builder import Extremal
from synthsets.extremal.config import REPAIRS, ROOTS
from synthsets.extremal.game import HORIZON, Game
from synthsets.extremal.generate import exclusions_of
from synthsets.extremal.prompts import Action, answered, prompt, situation
from synthsets.extremal.sampling import sample_roots
from synthsets.extremal.sets import canonical

TOOL_RULES = (
    "You edit a set of integers from 1 to n. Make it larger than it starts, with no three elements "
    "a < b < c such that a + c = 2b. You may have to remove elements first. Each call of the tools "
    "add and remove takes one turn, even if it fails. Call done when you have finished."
)


class GameEnvironment:
    """The game for `GRPOTrainer(environment_factory=GameEnvironment)`, on rows of `root_dataset`.

    `add`, `remove` and `done` are the model's tools, and the reward is the gain over the root.
    """

    def __init__(self, turns: int = HORIZON) -> None:
        self.game = Game({"n": 1, "state": [], "optimal_size": 1}, turns, reward="gain")

    def reset(self, **row: Any) -> str:
        """Start from a row's root. The trainer appends the text to the row's prompt, if any."""
        self.game.reset(row)
        return self._seen() if "prompt" in row else f"{TOOL_RULES}\n\n{self._seen()}"

    def get_reward(self) -> float:
        """The gain so far: a model that stops calling tools has ended its game."""
        return self.game.gain

    def add(self, value: int) -> str:
        """Add a number to the set.

        Args:
            value: A number from 1 to n that is absent and makes no progression.
        """
        return self._play("ADD", value)

    def remove(self, value: int) -> str:
        """Remove a number from the set.

        Args:
            value: An element of the set.
        """
        return self._play("REMOVE", value)

    def done(self) -> str:
        """End the game with the set as it is."""
        return self._play("DONE", None)

    def _play(self, kind: str, value: Any) -> str:
        if not self.game.done:
            self.game.step({"action": kind, "value": value})
        return self._seen()

    def _seen(self) -> str:
        game = self.game
        text = situation(game.n, game.state, game.remaining, game.last_error)
        return f"{text}\nThe game is over." if game.done else text


def _all_rows(builder: Extremal) -> pa.Table:
    return builder.table("train", range(builder.num_rows("train")))


def _exclusion_test(builder: Extremal) -> Callable[[list[int]], bool]:
    # At any n: a root of one n is a root, or a state on the way, of its neighbours too.
    excluded = exclusions_of(builder.config.seed_of("train"), builder.sources)
    orbits = {canonical(row["state"]) for row in excluded}
    return lambda state: canonical(state) in orbits


def _as_dataset(rows: list[dict[str, Any]]) -> Dataset:
    if not rows:
        raise ValueError("no rows are left once the excluded states are out; raise max_n or rows")
    return Dataset.from_list(rows)


def root_dataset(count: int = 1000, **options: Any) -> Dataset:
    """`count` roots for `GameEnvironment`, as `prompt`, `n`, `state` and `optimal_size`.

    Each n is equally likely. No root is a translation or reflection of one in the exclusions
    under the same `options`, which are the corpus's; `seed` decides the draw too.
    """
    count, builder = check_integer("count", count, 1), Extremal.recipe(ROOTS, **options)
    is_excluded, roots = _exclusion_test(builder), _all_rows(builder)
    kept = roots.filter(~np.fromiter(map(is_excluded, roots["state"].to_pylist()), bool))
    drawn = sample_roots(kept, count, builder.config.seed_of("train")) if len(kept) else []
    opening = [{"role": "system", "content": TOOL_RULES}, {"role": "user", "content": ""}]
    return _as_dataset([{"prompt": opening, **root} for root in drawn])


def repair_dataset(done: bool = True, **options: Any) -> Dataset:
    """The repairs for `SFTTrainer`, a move to a row: `messages`, `n`, `state` and `trajectory`.

    `done` ends each trajectory with a DONE. No state is a translation or reflection of one in the
    exclusions under the same `options`, which are the corpus's.
    """
    builder = Extremal.recipe(REPAIRS, **options)
    is_excluded, rows = _exclusion_test(builder), []
    for trajectory, repair in enumerate(_all_rows(builder).to_pylist()):
        n, target, moves = repair["n"], repair["target"], repair["moves"]
        if done:
            last = prompt(n, target, repair["horizon"] - len(moves))
            moves.append({"messages": answered(last, Action("DONE")), "state": target})
        rows += [
            {"messages": move["messages"], "n": n, "state": move["state"], "trajectory": trajectory}
            for move in moves
            if not is_excluded(move["state"])
        ]
    return _as_dataset(rows)
