"""Validators for the five configs. They check what a row can show, and never call the solver.

Prompts may be worded in any way, since the published ones differ from ours.
"""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets.arrays import Array, Row, flatten
from synthsets.extremal import config
from synthsets.extremal.game import Game
from synthsets.extremal.prompts import Action, parse_reply
from synthsets.extremal.search import MAX_N
from synthsets.extremal.sets import check_set
from synthsets.jit import kernel
from synthsets.validation import InvalidRow, check_each_row, need, require

ORIGIN = 2 * MAX_N
_BRACKETED = re.compile(r"[\[{][\d,\s]*+[\]}]")
_NUMBER = re.compile(r"\d+")
_LABELLED = re.compile(r'\b(n|turns remaining)"? ?[=:] ?(\d+)')
_BARE_LIST = re.compile(r"(?<!\d)\d++(?:, ?\d++)++")


@kernel
def _inspect(
    elements: Array, offsets: Array, ns: Array, completes: Array, valid: Array, can_grow: Array
) -> None:
    """Whether each set ascends within 1..n without a progression, and whether it can grow."""
    for row in range(len(ns)):
        start, stop, previous = offsets[row], offsets[row + 1], 0
        for at in range(start, stop):
            valid[row] &= previous < elements[at] <= ns[row]
            previous = elements[at]
        if not valid[row]:
            continue
        # Doubled, so that a midpoint is always whole. Offset, so that none is negative.
        for place in range(len(completes)):
            completes[place] = False
        for at in range(start, stop):
            for earlier in range(start, at):
                a, b = elements[np.uint64(earlier)], elements[np.uint64(at)]
                completes[np.uint64(ORIGIN + a + b)] = True
                completes[np.uint64(ORIGIN + 4 * a - 2 * b)] = True
                completes[np.uint64(ORIGIN + 4 * b - 2 * a)] = True
        for at in range(start, stop):
            valid[row] &= not completes[ORIGIN + 2 * elements[at]]
        taken = stop - start
        for number in range(1, ns[row] + 1):
            taken += completes[np.uint64(ORIGIN + 2 * number)]
        can_grow[row] = taken < ns[row]


def _ns(table: pa.Table, least: int) -> Array:
    ns = table["n"].to_numpy()
    require((least <= ns) & (ns <= MAX_N), f"n must be from {least} to {MAX_N}")
    return np.asarray(ns)


def _check_sets(sets: pa.Array, ns: Array, rows: Array) -> tuple[Array, Array]:
    """Returns each set's size, and whether it can grow. `rows` holds each set's row."""
    elements, offsets = flatten(sets)
    valid, can_grow = np.ones(len(rows), bool), np.zeros(len(rows), bool)
    _inspect(elements.to_numpy(), offsets, ns[rows], np.empty(3 * ORIGIN, bool), valid, can_grow)
    if not valid.all():
        broken = int(np.argmin(valid))
        members, row = sets[broken].as_py(), int(rows[broken])
        try:
            check_set(members, int(ns[row]))
        except ValueError as error:
            raise InvalidRow(row, str(error)) from None
        raise InvalidRow(row, f"the set {members} must be in rising order")
    return np.diff(offsets), can_grow


def _check_witnesses(table: pa.Table) -> None:
    ns, (sets, offsets) = _ns(table, 1), flatten(table["solutions"])
    counts, optimum = np.diff(offsets), table["optimal_size"].to_numpy()
    rows = np.repeat(np.arange(len(table)), counts)
    sizes, can_grow = _check_sets(sets, ns, rows)
    require(counts > 0, "solutions must not be empty")
    sized = np.logical_and.reduceat(sizes == optimum[rows], offsets[:-1])
    require(sized, "every set must have optimal_size elements")
    require(~np.logical_or.reduceat(can_grow, offsets[:-1]), "no optimal set has room for more")
    require(counts == table["solution_count"].to_numpy(), "solution_count must count the sets")
    distinct = [
        len(np.unique(cell.values.flatten().to_numpy().reshape(count, -1), axis=0)) == count
        for cell, count in zip(table["solutions"], counts, strict=True)
    ]
    require(np.array(distinct), "no set may be listed twice")


def _check_roots(table: pa.Table) -> None:
    ns = _ns(table, config.FIRST_GAME_N)
    sizes, can_grow = _check_sets(table["state"], ns, np.arange(len(table)))
    column = {
        name: table[name].to_numpy() for name in table.column_names if name not in ("state", "cls")
    }
    counted = (column["len"] == sizes) & (column["seed_size"] == sizes) & (sizes > 0)
    require(counted, "len and seed_size must count the state's elements")
    one_short = (column["optimal_size"] == sizes + 1) & (column["remaining_gap"] == 1)
    require(one_short, "a root must be one short of optimal_size, with a remaining_gap of 1")
    require(column["has_add"] == can_grow, "has_add must say whether a number can be added")
    require(
        pc.equal(table["cls"], pc.if_else(can_grow, "open", "jammed")),
        "cls must agree with has_add",
    )
    removals = column["required_removals"]
    possible = np.where(can_grow, removals == 0, (removals > 0) & (removals <= sizes))
    require(possible, "required_removals must be 0 if open, and else from 1 to the state's size")
    elements, offsets = flatten(table["state"])
    k, shift, members = column["source_k"], column["shift"], elements.to_numpy()
    within = (members[offsets[:-1]] > shift) & (members[offsets[1:] - 1] - shift <= k)
    fits = (k < ns) & (shift >= 0) & (shift <= ns - k) & within
    require(fits, "the state must be a subset of 1..source_k, shifted by 0 to n - source_k")


def _check_states(table: pa.Table, name: str = "state") -> None:
    """The columns that start a game, and `root_index` where the rows have one."""
    _check_sets(table[name], _ns(table, config.FIRST_GAME_N), np.arange(len(table)))
    if "root_index" in table.column_names:
        require(table["root_index"].to_numpy() >= 0, "root_index must not be negative")


def _check_exclusions(table: pa.Table) -> None:
    _check_states(table)
    cohorts = (*config.COHORTS, config.SUPPLIED_COHORT)
    known = pc.is_in(table["cohort"], pa.array(cohorts))
    require(known, f"cohort must be {' or '.join(cohorts)}")


def _numbers(text: str) -> list[int]:
    return sorted(map(int, _NUMBER.findall(text)))


def _check_prompt(game: Game, text: str) -> None:
    lists = _BRACKETED.findall(text) or _BARE_LIST.findall(text)
    # A state of one number, or of none, needs no list.
    stated = list(map(_numbers, lists)) or [[], *([number] for number in _numbers(text))]
    need(game.state in stated, "the prompt must give the state")
    prose = _BRACKETED.sub("", text).lower()
    labelled = dict(_LABELLED.findall(prose))
    for label, value in (("n", game.n), ("turns remaining", game.remaining)):
        values = [int(labelled[label])] if label in labelled else _numbers(prose)
        need(value in values, f"the prompt must give {label}, {value}")


def _play(game: Game, messages: list[Row]) -> Action:
    roles = [message["role"] for message in messages]
    need(roles == ["system", "user", "assistant"], "messages must be a system, user and reply")
    _check_prompt(game, messages[1]["content"])
    action = parse_reply(messages[2]["content"])
    error = game.step(action).error
    need(not error, f"the action is illegal: {error}")
    return action


def _check_rule(row: Row) -> None:
    game = Game({**row, "optimal_size": row["n"]}, row["turns_remaining"])  # no reward is needed
    kind = _play(game, row["messages"]).kind
    need(kind == row["demonstrated_kind"], f"demonstrated_kind must be the reply's, {kind}")
    asked = re.findall(r"a legal (ADD|REMOVE|DONE) action", row["messages"][1]["content"])
    need(kind in asked or not asked, "the reply must be of the kind that the prompt asks for")


def _check_repair(row: Row) -> None:
    root = {"n": row["n"], "state": row["initial"], "optimal_size": len(row["target"])}
    game = Game(root, row["horizon"])
    for number, move in enumerate(row["moves"]):
        in_step = move["state"] == game.state and move["remaining"] == game.remaining
        need(in_step, f"move {number} must hold the state and the turns remaining before it")
        action = _play(game, move["messages"])
        same = (
            move["action"] == move["messages"][2]["content"]
            or parse_reply(move["action"]) == action
        )
        need(
            same and action.value == move["value"],
            f"the action and value of move {number} must be its reply's",
        )
    need(game.state == row["target"], "the moves must end at the target")
    need(len(row["target"]) == len(row["initial"]) + 1, "the target must be one larger")
    differences = len({*row["initial"]} ^ {*row["target"]})
    need(len(row["moves"]) == differences, "a repair must hold no needless move")


def _check_games(check: Callable[[Row], None], start: str, table: pa.Table) -> None:
    _check_states(table, start)
    check_each_row(table.to_pylist(), check)


CHECKS: dict[str, Callable[[pa.Table], None]] = {
    config.WITNESSES: _check_witnesses,
    config.ROOTS: _check_roots,
    config.RULES: partial(_check_games, _check_rule, "state"),
    config.EXCLUSIONS: _check_exclusions,
    config.REPAIRS: partial(_check_games, _check_repair, "initial"),
}
