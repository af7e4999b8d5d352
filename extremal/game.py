"""The set-editing game, as an environment for reinforcement learning."""

from typing import Any, NamedTuple

from synthsets.arrays import Row, require_columns
from synthsets.checks import check_choice, check_integer
from synthsets.extremal.prompts import (
    Action,
    IllegalAction,
    Message,
    parse_reply,
    prompt,
    whole_number,
)
from synthsets.extremal.sets import additions, check_set
from synthsets.extremal.solver import r3

HORIZON = 192
REWARDS = ("size_ratio", "gain")


def gain_of(size: int, start: int, optimum: int) -> float:
    # Never negative: were a failed try worse than no try, a policy would learn to stop at once.
    return min(1.0, (size - start) / max(1, optimum - start)) if size > start else 0.0


class Step(NamedTuple):
    """What one turn gave: a float, a bool, and a string or None."""

    reward: float  # the game's reward when it ends, and 0 before
    done: bool
    error: str | None  # why the action was illegal; it then costs its turn and changes nothing


class Game:
    """One game from a root: a row with `n` and `state`. If it has no `optimal_size`, r3 gives it.

    A root with `turns` of its own gets those. `reward` names what the last step pays:
    `size_ratio`, of which doing nothing earns about 0.9 (see `floor`), or `gain`, of which it
    earns 0.
    """

    def __init__(self, root: Row, turns: int = HORIZON, reward: str = "size_ratio") -> None:
        self.turns = check_integer("turns", turns, 1)
        self._pays_gain = check_choice("reward", reward, REWARDS) == "gain"
        self.reset(root)

    def reset(self, root: Row) -> list[Message]:
        """Start again from a root, and return the first prompt."""
        if not hasattr(root, "keys"):
            raise ValueError(f"a root must be one row with n and state, not {root!r:.60}")
        require_columns(root.keys(), ["n", "state"])
        n = check_integer("n", root["n"], 1)
        members = check_set(root["state"], n)
        optimum = root["optimal_size"] if "optimal_size" in root else r3(n)
        own_turns = root.get("turns")
        turns = self.turns if own_turns is None else check_integer("turns", own_turns, 1)
        self.n, self.optimal_size = n, check_integer("optimal_size", optimum, 1)
        self._members, self._start_size = set(members), len(members)
        self.remaining, self.done = turns, False
        self.last_error: str | None = None
        return self.messages()

    @property
    def state(self) -> list[int]:
        return sorted(self._members)

    @property
    def solved(self) -> bool:
        return len(self._members) >= self.optimal_size

    @property
    def size_ratio(self) -> float:
        """The set's size over the optimum."""
        return len(self._members) / self.optimal_size

    @property
    def gain(self) -> float:
        """How much of the way from the root's size to the optimum is made, from 0 to 1."""
        return gain_of(len(self._members), self._start_size, self.optimal_size)

    @property
    def floor(self) -> float:
        """The reward for doing nothing."""
        return 0.0 if self._pays_gain else self._start_size / self.optimal_size

    def messages(self) -> list[Message]:
        """A system and a user message, which says why the last move failed if it did."""
        return prompt(self.n, self.state, self.remaining, error=self.last_error)

    def why_illegal(self, action: Action) -> str | None:
        kind, value = action[0], whole_number(action[1])
        if kind == "DONE":
            return None
        if kind not in ("ADD", "REMOVE") or value is None:
            return f"an action is ADD or REMOVE with a whole number, or DONE, not {action}"
        if kind == "REMOVE":
            return None if value in self._members else f"{value} is not in the set"
        if not 1 <= value <= self.n:
            return f"{value} is outside 1 to {self.n}"
        if value in self._members:
            return f"{value} is already in the set"
        for member in self._members:
            for third in (2 * member - value, 2 * value - member):
                if third in self._members:
                    progression = tuple(sorted((member, value, third)))
                    return f"adding {value} makes the progression {progression}"
        return None

    def legal_actions(self) -> list[Action]:
        legal = [Action("ADD", value) for value in additions(self.state, self.n)]
        removals = [Action("REMOVE", value) for value in self.state]
        return [] if self.done else [*legal, *removals, Action("DONE")]

    def step(self, action: Any) -> Step:
        """Play an `Action`, or a model's reply in any form that `parse_reply` reads."""
        if self.done:
            raise IllegalAction("the game is over; call reset")
        try:
            action = action if isinstance(action, Action) else parse_reply(action)
        except IllegalAction as unreadable:
            return self._end_turn(str(unreadable))
        error, value = self.why_illegal(action), whole_number(action.value)
        if not error and action.kind != "DONE" and value is not None:
            self._members ^= {value}
        return self._end_turn(error, stop=action.kind == "DONE")

    def _end_turn(self, error: str | None, stop: bool = False) -> Step:
        self.remaining, self.last_error = self.remaining - 1, error
        self.done = stop or not self.remaining
        reward = self.gain if self._pays_gain else self.size_ratio
        return Step(reward * self.done, self.done, error)
