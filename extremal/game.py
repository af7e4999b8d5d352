"""The set-editing game, as an environment for reinforcement learning."""

from typing import NamedTuple

from synthsets.arrays import Row
from synthsets.checks import check_integer
from synthsets.extremal.prompts import Action, IllegalAction, Message, parse_reply, prompt
from synthsets.extremal.sets import check_set
from synthsets.extremal.solver import r3

HORIZON = 192


class Step(NamedTuple):
    reward: float  # the set's size over the optimum when the game ends, and 0 before
    done: bool
    error: str | None  # why the action was illegal; it then costs its turn and changes nothing


class Game:
    """A root is a row with `n` and `state`. Without its `optimal_size`, the solver finds that."""

    def __init__(self, root: Row, turns: int = HORIZON) -> None:
        self.turns = check_integer("turns", turns, 1)
        self.reset(root)

    def reset(self, root: Row) -> list[Message]:
        n = check_integer("n", root["n"], 1)
        self._members = set(check_set(root["state"], n))
        optimum = root["optimal_size"] if "optimal_size" in root else r3(n)
        self.n, self.optimal_size = n, check_integer("optimal_size", optimum, 1)
        self.remaining, self.done = self.turns, False
        return self.messages()

    @property
    def state(self) -> list[int]:
        return sorted(self._members)

    @property
    def solved(self) -> bool:
        return len(self._members) >= self.optimal_size

    def messages(self) -> list[Message]:
        return prompt(self.n, self.state, self.remaining)

    def why_illegal(self, action: Action) -> str | None:
        kind, value = action
        if kind == "DONE":
            return None
        if kind not in ("ADD", "REMOVE") or value is None or value != int(value):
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
                    progression = tuple(sorted((member, int(value), third)))
                    return f"adding {value} makes the progression {progression}"
        return None

    def legal_actions(self) -> list[Action]:
        additions = (Action("ADD", value) for value in range(1, self.n + 1))
        legal = [action for action in additions if not self.why_illegal(action)]
        removals = [Action("REMOVE", value) for value in self.state]
        return [] if self.done else [*legal, *removals, Action("DONE")]

    def step(self, action: Action | str) -> Step:
        """Play an action, or a model's reply as it was written."""
        if self.done:
            raise IllegalAction("the game is over; call reset")
        try:
            action = parse_reply(action) if isinstance(action, str) else action
            error = self.why_illegal(action)
        except IllegalAction as unreadable:
            return self._end_turn(str(unreadable))
        if not error and action.kind != "DONE" and action.value is not None:
            self._members ^= {int(action.value)}
        return self._end_turn(error, stop=action.kind == "DONE")

    def _end_turn(self, error: str | None, stop: bool = False) -> Step:
        self.remaining -= 1
        self.done = stop or not self.remaining
        return Step(len(self._members) / self.optimal_size * self.done, self.done, error)
