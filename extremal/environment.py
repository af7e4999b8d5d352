"""The game as tools that a model calls. Nothing here imports TRL."""

from collections.abc import Iterable
from typing import Any

from synthsets.arrays import Row
from synthsets.extremal.actions import Action
from synthsets.extremal.game import DEFAULT_TURNS, Game
from synthsets.extremal.messages import describe_state

TOOL_RULES = (
    "You edit a set of integers from 1 to n. Make it larger than it starts, with no three elements "
    "a < b < c such that a + c = 2b. You may have to remove elements first. Each call of the tools "
    "add and remove takes one turn, even if it fails. Call done when you have finished."
)


class GameEnvironment:
    """The game for `GRPOTrainer(environment_factory=GameEnvironment)`, on rows of `root_dataset`.

    The model's tools are `add`, `remove` and `done`. Each returns the state of the game as text.
    The reward is the gain over the starting set.

    Args:
        turns: The number of turns, for a row that has no `turns` of its own.

    Examples:
        >>> from synthsets.extremal import GameEnvironment
        >>> environment = GameEnvironment()
        >>> first_prompt = environment.reset(n=5, state=[1, 2, 4])
        >>> print(environment.add(5))
        n = 5
        Set: [1, 2, 4, 5]
        Turns remaining: 191
        >>> environment.get_reward()
        1.0
    """

    def __init__(self, turns: int = DEFAULT_TURNS) -> None:
        placeholder_root = {"n": 1, "state": [], "optimal_size": 1}
        self.game = Game(placeholder_root, turns, reward="gain")

    def reset(self, **row: Any) -> str:
        """Start a new game.

        Args:
            **row: The columns of a row of `root_dataset`. Only `n` and `state` are required.

        Returns:
            The state as text, which the trainer appends to the row's `prompt`. If the row has no
                `prompt`, the rules come first.
        """
        self.game.reset(row)
        if "prompt" in row:
            return self._observation()
        return f"{TOOL_RULES}\n\n{self._observation()}"

    def get_reward(self) -> float:
        """Get the reward. A model that stops calling tools has ended its game, even without `done`.

        Returns:
            The gain so far, from 0 to 1.
        """
        return self.game.gain

    # The next three docstrings are part of the model's prompt, and of `repair_dataset`'s rows. Any
    # edit changes those, even a "Returns" section.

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
        return self._observation()

    def _observation(self) -> str:
        game = self.game
        text = describe_state(game.n, game.state, game.remaining, game.last_error)
        return f"{text}\nThe game is over." if game.done else text


def opening_messages(observation: str = "") -> list[dict[str, Any]]:
    return [{"role": "system", "content": TOOL_RULES}, {"role": "user", "content": observation}]


def tool_schemas() -> list[dict[str, Any]]:
    """Return the tools' JSON schemas as `GRPOTrainer` shows them to the model, in its order."""
    from transformers.utils import get_json_schema

    environment = GameEnvironment()
    tools = (environment.add, environment.done, environment.remove)
    return [get_json_schema(tool) for tool in tools]


def tool_conversation(root: Row, actions: Iterable[Action]) -> list[dict[str, Any]]:
    """Return the messages of a game in which the model plays `actions` by calling its tools."""
    environment = GameEnvironment()
    messages = opening_messages(environment.reset(prompt=[], **root))
    for kind, value in actions:
        name = kind.lower()
        arguments = {} if value is None else {"value": value}
        call = {"type": "function", "function": {"name": name, "arguments": arguments}}
        observation = getattr(environment, name)(**arguments)
        messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        messages.append({"role": "tool", "name": name, "content": observation})
    messages.append({"role": "assistant", "content": f"My set is {environment.game.state}."})
    return messages
