"""The set-editing game, as an environment for reinforcement learning."""

from typing import Any, NamedTuple

from synthsets.arrays import Row, require_columns
from synthsets.checks import check_choice, check_integer
from synthsets.extremal.actions import Action, IllegalAction, as_whole_number, parse_reply
from synthsets.extremal.messages import Message, turn_prompt
from synthsets.extremal.sets import additions, check_set
from synthsets.extremal.solver import r3

DEFAULT_TURNS = 192
REWARDS = ("size_ratio", "gain")


def compute_gain(size: int, start_size: int, optimal_size: int) -> float:
    """Return the share of the gap from `start_size` to `optimal_size` that `size` closes."""
    # If a failed attempt paid less than no attempt, a policy would learn to stop at once.
    if size <= start_size:
        return 0.0
    return min(1.0, (size - start_size) / max(1, optimal_size - start_size))


class Step(NamedTuple):
    """The result of one turn.

    Attributes:
        reward: The game's reward on the last turn, and 0 before.
        done: Whether the game is over.
        error: Why the action was illegal, or None. An illegal action costs its turn and changes
            nothing.
    """

    reward: float
    done: bool
    error: str | None


class Game:
    """A game in which a player grows a progression-free set, adding or removing a number per turn.

    Args:
        root: The starting position: a row with `n` and the set `state`. If it has no
            `optimal_size`, the solver finds it.
        turns: The number of turns, for a root that has no `turns` of its own.
        reward: What the last step pays. Doing nothing earns about 0.9 of "size_ratio", and 0 of
            "gain". Compare either with `floor`.

    Attributes:
        n: The largest allowed number.
        optimal_size: The size of the largest progression-free set within 1..n.
        remaining: The number of turns left.
        done: Whether the game is over.
        last_error: Why the last action was illegal, or None.

    Examples:
        >>> from synthsets.extremal import Action, Game
        >>> game = Game({"n": 5, "state": [1, 2, 4]}, reward="gain")
        >>> game.step('{"action": "ADD", "value": 5}')
        Step(reward=0.0, done=False, error=None)
        >>> game.step(Action("DONE"))
        Step(reward=1.0, done=True, error=None)
    """

    def __init__(self, root: Row, turns: int = DEFAULT_TURNS, reward: str = "size_ratio") -> None:
        self.turns = check_integer("turns", turns, 1)
        self._pays_gain = check_choice("reward", reward, REWARDS) == "gain"
        self.reset(root)

    def reset(self, root: Row) -> list[Message]:
        """Start a new game.

        Args:
            root: The starting position, as for the constructor.

        Returns:
            The messages of the first turn.

        Raises:
            ValueError: If the root's `state` is not progression-free within 1..n.
        """
        if not hasattr(root, "keys"):
            raise ValueError(f"a root must be one row with n and state, not {root!r:.60}")
        require_columns(root.keys(), ["n", "state"])
        n = check_integer("n", root["n"], 1)
        members = check_set(root["state"], n)
        optimal_size = root["optimal_size"] if "optimal_size" in root else r3(n)
        root_turns = root.get("turns")
        turns = self.turns if root_turns is None else check_integer("turns", root_turns, 1)
        self.optimal_size = check_integer("optimal_size", optimal_size, 1)
        self.n = n
        self._members = set(members)
        self._start_size = len(members)
        self._baseline_win_rate = 0.0
        if turns >= len(members) + self.optimal_size:
            self._baseline_win_rate = 1.0
        elif root_turns is not None and root.get("floor") is not None:
            self._baseline_win_rate = float(root["floor"])
        self.remaining = turns
        self.done = False
        self.last_error: str | None = None
        return self.messages()

    @property
    def state(self) -> list[int]:
        """The set, in ascending order."""
        return sorted(self._members)

    @property
    def solved(self) -> bool:
        """Whether the set has the optimal size."""
        return len(self._members) >= self.optimal_size

    @property
    def size_ratio(self) -> float:
        """The set's size divided by the optimal size."""
        return len(self._members) / self.optimal_size

    @property
    def gain(self) -> float:
        """The share of the gap from the root's size to the optimal size that is closed."""
        return compute_gain(len(self._members), self._start_size, self.optimal_size)

    @property
    def floor(self) -> float:
        """The reward of a baseline that does not search.

        If there are enough turns, the baseline clears the set and enters an optimal one from
        memory. On a root of the hard game, it wins as often as the root's `floor` says. Otherwise
        it does nothing.
        """
        win_rate = self._baseline_win_rate
        if self._pays_gain:
            return win_rate * compute_gain(self.optimal_size, self._start_size, self.optimal_size)
        return win_rate + (1 - win_rate) * self._start_size / self.optimal_size

    def messages(self) -> list[Message]:
        """Write the prompt for the current turn.

        Returns:
            A system message and a user message. If the last move failed, the latter says why.
        """
        return turn_prompt(self.n, self.state, self.remaining, error=self.last_error)

    def why_illegal(self, action: Action) -> str | None:
        """Check an action without playing it.

        Args:
            action: The action to check.

        Returns:
            The reason why it is illegal, or None if it is legal.
        """
        # Index, so that a plain (kind, value) pair works too.
        kind = action[0]
        value = as_whole_number(action[1])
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
        """List the actions that are legal on this turn.

        Returns:
            The additions, then the removals, then DONE. A game that is over has none.
        """
        if self.done:
            return []
        actions = [Action("ADD", value) for value in additions(self.state, self.n)]
        actions += [Action("REMOVE", value) for value in self.state]
        return [*actions, Action("DONE")]

    def step(self, action: Any) -> Step:
        """Play one turn. An illegal or unreadable action costs the turn and changes nothing.

        Args:
            action: An `Action`, or a model's reply in any form that `parse_reply` reads.

        Returns:
            The reward, whether the game is over, and why the action was illegal if it was.

        Raises:
            IllegalAction: If the game is already over.
        """
        if self.done:
            raise IllegalAction("the game is over; call reset")
        if not isinstance(action, Action):
            try:
                action = parse_reply(action)
            except IllegalAction as unreadable:
                return self._end_turn(str(unreadable))
        error = self.why_illegal(action)
        value = as_whole_number(action.value)
        if error is None and value is not None:
            if action.kind == "ADD":
                self._members.add(value)
            elif action.kind == "REMOVE":
                self._members.remove(value)
        return self._end_turn(error, stop=action.kind == "DONE")

    def _end_turn(self, error: str | None, stop: bool = False) -> Step:
        self.remaining -= 1
        self.last_error = error
        self.done = stop or self.remaining == 0
        if not self.done:
            return Step(reward=0.0, done=False, error=error)
        reward = self.gain if self._pays_gain else self.size_ratio
        return Step(reward=reward, done=True, error=error)
