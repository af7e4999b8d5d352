"""Validators for the five configs. They check what a row can show, and never call the solver.

Prompts may be worded in any way, since the published ones differ from ours.
"""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets.arrays import Array, Row, flatten
from synthsets.extremal import config
from synthsets.extremal.actions import Action, parse_reply
from synthsets.extremal.game import Game
from synthsets.extremal.search import MAX_N
from synthsets.extremal.sets import check_set
from synthsets.jit import kernel
from synthsets.validation import InvalidRow, check_each_row, require, require_in_row

# A table of blocked numbers has the number x at index ORIGIN + 2x. Doubling makes every midpoint
# whole, and the offset keeps every index positive.
ORIGIN = 2 * MAX_N
BLOCKED_TABLE_SIZE = 3 * ORIGIN

_BRACKETED_LIST = re.compile(r"[\[{][\d,\s]*+[\]}]")
_BARE_LIST = re.compile(r"(?<!\d)\d++(?:, ?\d++)++")
_NUMBER = re.compile(r"\d+")
_LABELLED_NUMBER = re.compile(r'\b(n|turns remaining)"? ?[=:] ?(\d+)')


@kernel
def _inspect_sets(
    elements: Array, offsets: Array, ns: Array, blocked: Array, valid: Array, can_grow: Array
) -> None:
    """Record whether each set ascends within 1..n with no progression, and whether it can grow."""
    for row in range(len(ns)):
        start = offsets[row]
        stop = offsets[row + 1]
        previous = 0
        for index in range(start, stop):
            valid[row] &= previous < elements[index] <= ns[row]
            previous = elements[index]
        if not valid[row]:
            continue
        for index in range(len(blocked)):
            blocked[index] = False
        for later in range(start, stop):
            for earlier in range(start, later):
                a = elements[np.uint64(earlier)]
                b = elements[np.uint64(later)]
                blocked[np.uint64(ORIGIN + a + b)] = True
                blocked[np.uint64(ORIGIN + 4 * a - 2 * b)] = True
                blocked[np.uint64(ORIGIN + 4 * b - 2 * a)] = True
        for index in range(start, stop):
            valid[row] &= not blocked[ORIGIN + 2 * elements[index]]
        unavailable = stop - start
        for number in range(1, ns[row] + 1):
            unavailable += blocked[np.uint64(ORIGIN + 2 * number)]
        can_grow[row] = unavailable < ns[row]


def _checked_ns(table: pa.Table, min_n: int) -> Array:
    ns = table["n"].to_numpy()
    require((min_n <= ns) & (ns <= MAX_N), f"n must be from {min_n} to {MAX_N}")
    return np.asarray(ns)


def _check_sets(sets: pa.Array, ns: Array, row_of_set: Array) -> tuple[Array, Array]:
    """Check that the sets are valid. Return each set's size, and whether it can grow."""
    elements, offsets = flatten(sets)
    valid = np.ones(len(row_of_set), bool)
    can_grow = np.zeros(len(row_of_set), bool)
    blocked = np.empty(BLOCKED_TABLE_SIZE, bool)
    _inspect_sets(elements.to_numpy(), offsets, ns[row_of_set], blocked, valid, can_grow)
    if not valid.all():
        first_invalid = int(np.argmin(valid))
        members = sets[first_invalid].as_py()
        row = int(row_of_set[first_invalid])
        try:
            check_set(members, int(ns[row]))
        except ValueError as error:
            raise InvalidRow(row, str(error)) from None
        raise InvalidRow(row, f"the set {members} must be in rising order")
    return np.diff(offsets), can_grow


def _are_distinct(sets: pa.ListScalar) -> bool:
    array = sets.values.flatten().to_numpy().reshape(len(sets), -1)
    return len(np.unique(array, axis=0)) == len(sets)


def _check_witnesses(table: pa.Table) -> None:
    ns = _checked_ns(table, 1)
    sets, offsets = flatten(table["solutions"])
    counts = np.diff(offsets)
    row_of_set = np.repeat(np.arange(len(table)), counts)
    sizes, can_grow = _check_sets(sets, ns, row_of_set)
    require(counts > 0, "solutions must not be empty")

    has_optimal_size = sizes == table["optimal_size"].to_numpy()[row_of_set]
    require(
        np.logical_and.reduceat(has_optimal_size, offsets[:-1]),
        "every set must have optimal_size elements",
    )
    require(
        ~np.logical_or.reduceat(can_grow, offsets[:-1]),
        "it must not be possible to add a number to an optimal set",
    )
    require(counts == table["solution_count"].to_numpy(), "solution_count must count the sets")
    require(np.array(list(map(_are_distinct, table["solutions"]))), "no set may be listed twice")


def _check_roots(table: pa.Table) -> None:
    ns = _checked_ns(table, config.FIRST_GAME_N)
    sizes, can_grow = _check_sets(table["state"], ns, np.arange(len(table)))
    columns = {
        name: table[name].to_numpy() for name in table.column_names if name not in ("state", "cls")
    }
    require(
        (columns["len"] == sizes) & (columns["seed_size"] == sizes) & (sizes > 0),
        "len and seed_size must count the state's elements",
    )
    require(
        (columns["optimal_size"] == sizes + 1) & (columns["remaining_gap"] == 1),
        "a root must be one short of optimal_size, with a remaining_gap of 1",
    )
    require(columns["has_add"] == can_grow, "has_add must say whether a number can be added")
    require(
        pc.equal(table["cls"], pc.if_else(can_grow, "open", "jammed")),
        "cls must agree with has_add",
    )
    removals = columns["required_removals"]
    require(
        np.where(can_grow, removals == 0, (removals > 0) & (removals <= sizes)),
        "required_removals must be 0 if open, and else from 1 to the state's size",
    )

    elements, offsets = flatten(table["state"])
    members = elements.to_numpy()
    smallest = members[offsets[:-1]]
    largest = members[offsets[1:] - 1]
    source_k = columns["source_k"]
    shift = columns["shift"]
    shift_fits = (source_k < ns) & (shift >= 0) & (shift <= ns - source_k)
    require(
        shift_fits & (smallest > shift) & (largest - shift <= source_k),
        "the state must be a subset of 1..source_k, shifted by 0 to n - source_k",
    )


def _check_starting_states(table: pa.Table, column: str) -> None:
    """Check the columns that start a game, and `root_index` if the rows have one."""
    _check_sets(table[column], _checked_ns(table, config.FIRST_GAME_N), np.arange(len(table)))
    if "root_index" in table.column_names:
        require(table["root_index"].to_numpy() >= 0, "root_index must not be negative")


def _check_exclusions(table: pa.Table) -> None:
    _check_starting_states(table, "state")
    cohorts = (*config.COHORTS, config.SUPPLIED_COHORT)
    is_known = pc.is_in(table["cohort"], pa.array(cohorts))
    require(is_known, f"cohort must be {' or '.join(cohorts)}")


def _sorted_numbers(text: str) -> list[int]:
    return sorted(map(int, _NUMBER.findall(text)))


def _check_prompt(game: Game, text: str) -> None:
    """Check that a prompt, in any wording, gives the state, n and the turns remaining."""
    lists = _BRACKETED_LIST.findall(text) or _BARE_LIST.findall(text)
    if lists:
        stated_sets = list(map(_sorted_numbers, lists))
    else:
        # A state of one number, or of none, needs no list.
        stated_sets = [[]] + [[number] for number in _sorted_numbers(text)]
    require_in_row(game.state in stated_sets, "the prompt must give the state")

    prose = _BRACKETED_LIST.sub("", text).lower()
    labelled = dict(_LABELLED_NUMBER.findall(prose))
    for label, value in (("n", game.n), ("turns remaining", game.remaining)):
        stated_values = [int(labelled[label])] if label in labelled else _sorted_numbers(prose)
        require_in_row(value in stated_values, f"the prompt must give {label}, {value}")


def _replay_turn(game: Game, messages: list[Row]) -> Action:
    """Check one turn's prompt, and play and return its reply."""
    roles = [message["role"] for message in messages]
    require_in_row(
        roles == ["system", "user", "assistant"], "messages must be a system, user and reply"
    )
    _, prompt, reply = messages
    _check_prompt(game, prompt["content"])
    action = parse_reply(reply["content"])
    error = game.step(action).error
    require_in_row(not error, f"the action is illegal: {error}")
    return action


def _check_rule(row: Row) -> None:
    # The reward is not used, so any `optimal_size` will do. Giving one avoids the solver.
    game = Game({**row, "optimal_size": row["n"]}, row["turns_remaining"])
    kind = _replay_turn(game, row["messages"]).kind
    require_in_row(
        kind == row["demonstrated_kind"], f"demonstrated_kind must be the reply's, {kind}"
    )
    requested = re.findall(r"a legal (ADD|REMOVE|DONE) action", row["messages"][1]["content"])
    require_in_row(
        not requested or kind in requested,
        "the reply must be of the kind that the prompt asks for",
    )


def _check_repair(row: Row) -> None:
    root = {"n": row["n"], "state": row["initial"], "optimal_size": len(row["target"])}
    game = Game(root, row["horizon"])
    for number, move in enumerate(row["moves"]):
        require_in_row(
            move["state"] == game.state and move["remaining"] == game.remaining,
            f"move {number} must hold the state and the turns remaining before it",
        )
        action = _replay_turn(game, move["messages"])
        reply = move["messages"][2]["content"]
        # Comparing the texts first nearly always saves parsing the action a second time.
        is_same_action = move["action"] == reply or parse_reply(move["action"]) == action
        require_in_row(
            is_same_action and action.value == move["value"],
            f"the action and value of move {number} must be its reply's",
        )
    require_in_row(game.state == row["target"], "the moves must end at the target")
    require_in_row(len(row["target"]) == len(row["initial"]) + 1, "the target must be one larger")
    differences = set(row["initial"]) ^ set(row["target"])
    require_in_row(len(row["moves"]) == len(differences), "a repair must hold no needless move")


def _check_rules(table: pa.Table) -> None:
    _check_starting_states(table, "state")
    check_each_row(table.to_pylist(), _check_rule)


def _check_repairs(table: pa.Table) -> None:
    _check_starting_states(table, "initial")
    check_each_row(table.to_pylist(), _check_repair)


CHECKS: dict[str, Callable[[pa.Table], None]] = {
    config.WITNESSES: _check_witnesses,
    config.ROOTS: _check_roots,
    config.RULES: _check_rules,
    config.EXCLUSIONS: _check_exclusions,
    config.REPAIRS: _check_repairs,
}
