"""Tells from rows' tokens which task they belong to, since a row does not name its config."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from synthsets.arrays import Array, Rows
from synthsets.checks import check_choice
from synthsets.containers import as_columns, as_sequences
from synthsets.state_tracking import expressions
from synthsets.state_tracking.config import FORMAL_TASKS, StateTrackingConfig
from synthsets.state_tracking.groups import MAX_POINTS, alphabet_of, order_of

# Rows contradict an option if it would have given such tokens with a smaller chance than this.
MIN_CHANCE = 1e-9


def _joined(name: str, column: Any) -> tuple[Array, Array]:
    """Return a column's ids end to end, and the number of them in each row."""
    rows = as_sequences(name, column)
    if not len(rows) or any(row.ndim != 1 or not row.size for row in rows):
        raise ValueError(f"{name} must hold a flat sequence of ids for each of one or more rows")
    return np.concatenate(rows), np.array([len(row) for row in rows])


class TokenRows(NamedTuple):
    """Some rows, with their ids end to end, and their targets likewise."""

    ids: Array
    lengths: Array
    targets: Array
    target_counts: Array

    @classmethod
    def read(cls, rows: Rows) -> "TokenRows":
        columns = as_columns(rows, ("input_ids", "targets"))
        ids, lengths = _joined("input_ids", columns["input_ids"])
        return cls(ids, lengths, *_joined("targets", columns["targets"]))


def _task_of(rows: TokenRows) -> str:
    """Return the rows' task. A group is called Z<N>, since only its size can be seen."""
    ends = rows.lengths.cumsum()
    first_ids = rows.ids[ends - rows.lengths]
    last_ids = rows.ids[ends - 1]
    first_targets = rows.targets[rows.target_counts.cumsum() - rows.target_counts]
    # A group's row starts with BOS, which is above its other ids, and has a target for each step.
    is_word = (rows.lengths == rows.target_counts + 1) & (first_ids > first_targets + 1)
    is_word &= (rows.target_counts > 1) | (first_targets == last_ids)
    if is_word.all() and (first_ids == first_ids[0]).all():
        return f"Z{first_ids[0] - 1}"
    if not is_word.any() and (rows.target_counts == 1).all():
        if np.isin(rows.ids, [1, 2]).all():
            return "parity"
        if (last_ids == last_ids[0]).all() and last_ids[0] >= expressions.EQUALS:
            return "arithmetic" if last_ids[0] == expressions.EQUALS else "brackets"
    raise ValueError(
        "the rows must be unpadded rows of one task or one group of state_tracking; score each "
        "task by itself"
    )


def _could_be_drawn(tokens: Array, alphabet: Array) -> bool:
    """Tell whether uniform draws from the alphabet could well have given these tokens."""
    seen = np.unique(tokens)
    if not np.isin(seen, alphabet).all():
        return False
    if not len(seen):
        return True
    # This bounds the chance that all the draws fall among so few different tokens.
    log_subsets = math.log(math.comb(len(alphabet), len(seen)))
    return log_subsets + len(tokens) * math.log(len(seen) / len(alphabet)) > math.log(MIN_CHANCE)


def _options_that_fit(rows: TokenRows, config: StateTrackingConfig) -> dict[str, bool]:
    """Return, for each option that the task has, whether the tokens agree with its value."""
    ids, modulus = rows.ids, config.modulus
    if config.task == "parity":
        return {}
    if config.task == "arithmetic":
        digits = ids[ids >= expressions.FIRST_DIGIT] - expressions.FIRST_DIGIT
        return {"modulus": _could_be_drawn(digits, np.arange(modulus))}
    if config.task == "brackets":
        # A minus may be a negation, so it says nothing about the signs that were drawn.
        plus_or_times = modulus + np.array([expressions.PLUS, expressions.TIMES])
        signs = ids[np.isin(ids, plus_or_times)]
        return {
            "modulus": ids[-1] == modulus + expressions.BRACKETS_EQUALS,
            "multiply": _could_be_drawn(signs, plus_or_times[: 2 if config.multiply else 1]),
        }
    elements = ids[ids < order_of(config.task)]
    return {
        "spacing": len(elements) == np.ceil(rows.target_counts / config.spacing).sum(),
        "moved": _could_be_drawn(elements, alphabet_of(config.task, config.moved)),
    }


def config_of(rows: TokenRows, options: Mapping[str, Any]) -> StateTrackingConfig:
    """Return a config with the same floors as these rows, and refuse options that do not fit."""
    for option in options:
        check_choice("option", option, StateTrackingConfig.option_names())
    task = _task_of(rows)
    if options.get("moved") is not None:  # then the group is a symmetric one
        symmetric_groups = {f"Z{math.factorial(n)}": f"S{n}" for n in range(2, MAX_POINTS + 1)}
        if task not in symmetric_groups:
            raise ValueError("moved is an option of the symmetric groups, and not of these rows")
        task = symmetric_groups[task]
    # A floor depends on a row's own length, so any valid range of lengths will do.
    lengths = "L3-40" if task in FORMAL_TASKS else f"L{rows.target_counts.max()}"
    config = StateTrackingConfig(name=f"{task}-{lengths}", **options)
    for option, fits in _options_that_fit(rows, config).items():
        if not fits:
            raise ValueError(
                f"these rows were not made with {option}={getattr(config, option)}; give score "
                f"their own value, as in score(rows, predictions, {option}=...)"
            )
    return config
