"""The game as tools that a model calls. Nothing here imports TRL."""

from collections.abc import Iterable
from typing import Any

from synthsets.arrays import Row
from synthsets.extremal.game import HORIZON, Game
from synthsets.extremal.prompts import Action, situation

TOOL_RULES = (
    "You edit a set of integers from 1 to n. Make it larger than it starts, with no three elements "
    "a < b < c such that a + c = 2b. You may have to remove elements first. Each call of the tools "
    "add and remove takes one turn, even if it fails. Call done when you have finished."
)


class GameEnvironment:
    """The game for `GRPOTrainer(environment_factory=GameEnvironment)`, on rows of `root_dataset`.

    `add`, `remove` and `done` are the model's tools, and the reward is the gain over the root.
    `turns` holds for a row that has none of its own.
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


def opening(situation: str = "") -> list[dict[str, Any]]:
    return [{"role": "system", "content": TOOL_RULES}, {"role": "user", "content": situation}]


def tool_schemas() -> list[dict[str, Any]]:
    """As `GRPOTrainer` shows them to the model, and in its order."""
    from transformers.utils import get_json_schema

    environment = GameEnvironment()
    return list(map(get_json_schema, (environment.add, environment.done, environment.remove)))


def conversation(root: Row, actions: Iterable[Action]) -> list[dict[str, Any]]:
    """A game as the model calls its tools and the environment answers."""
    environment = GameEnvironment()
    messages = opening(environment.reset(prompt=[], **root))
    for kind, value in actions:
        name, arguments = kind.lower(), {} if value is None else {"value": value}
        call = {"type": "function", "function": {"name": name, "arguments": arguments}}
        messages += [
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "name": name, "content": getattr(environment, name)(**arguments)},
        ]
    return [*messages, {"role": "assistant", "content": f"My set is {environment.game.state}."}]
