"""Checks a row from its own tokens: the pools, the layout, one value a key, and the targets.

It works out the pools again from V, so that it shares no logic with the generator.
"""

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array, dense
from synthsets.kit import IGNORED_LABEL
from synthsets.mad.tasks import Task
from synthsets.validation import require, require_shape

ONE_VALUE_RULE = "a key must keep its value throughout the row"


def _require_all(holds: Array, rule: str) -> None:
    """Require a rule at every position of each row."""
    require(holds.all(axis=1), rule)


def _require_of_pairs(holds: Array, row_of_pair: Array, rule: str) -> None:
    """Require a rule of every pair, where the pairs of all the rows are in one flat array."""
    require(np.bincount(row_of_pair[~holds]) == 0, rule)


def _first_equal(items: Array) -> Array:
    """Return, for each line of a two-dimensional array, the index of the first equal line."""
    order = np.lexsort(items.T)
    starts_group = np.diff(items[order], axis=0, prepend=-2).any(axis=1)
    first = np.empty_like(order)
    first[order] = order[starts_group][starts_group.cumsum() - 1]
    return first


def _check_recall_targets(tokens: Array, targets: Array, is_answer: Array, task: Task) -> Array:
    """Check the targets of the three recall tasks. Return which rows label every next token."""
    answers = np.where(is_answer, tokens, IGNORED_LABEL)
    labels_answers = (targets == answers[:, 1:]).all(axis=1)
    rule = "the targets must be the values of the keys that were met earlier"
    if task.train_labels == "answers":
        require(labels_answers, rule)
    else:
        labels_next = (targets == tokens[:, 1:]).all(axis=1)
        require(labels_answers | labels_next, f"{rule}, or else every next token")
    return np.asarray(~labels_answers)


def _check_recall(tokens: Array, targets: Array, task: Task) -> None:
    first_noise = task.vocab_size - task.noise_tokens
    first_value = first_noise // 2
    keys, values = tokens[:, 0::2], tokens[:, 1::2]
    is_pair = (keys < first_value) & (values >= first_value) & (values < first_noise)
    is_noise = (keys >= first_noise) & (values >= first_noise)
    _require_all(is_pair | is_noise, "each slot must be a key and a value, or two noise tokens")

    row_and_key = np.arange(len(keys))[:, None] * task.vocab_size + keys
    first = _first_equal(row_and_key.reshape(-1, 1)).reshape(keys.shape)
    is_met = is_pair & (first < np.arange(keys.size).reshape(keys.shape))
    require(is_met[:, -1], "the last slot must ask for a key that was met earlier")
    _require_all(is_noise | (values == values.ravel()[first]), ONE_VALUE_RULE)

    is_answer = np.zeros(tokens.shape, bool)
    is_answer[:, 1::2] = is_met
    _check_recall_targets(tokens, targets, is_answer, task)


def _read_runs(tokens: Array, starts: Array, sizes: Array) -> Array:
    """Return runs of a flat array as the lines of a matrix, filled up with -1."""
    offsets = np.arange(sizes.max())
    runs = tokens.take(starts[:, None] + offsets, mode="clip")
    return np.where(offsets < sizes[:, None], runs, -1)


def _has_no_repeat(runs: Array) -> Array:
    ordered = np.sort(runs, axis=1)
    return np.asarray(((np.diff(ordered, axis=1) > 0) | (ordered[:, 1:] < 0)).all(axis=1))


def _check_fuzzy(tokens: Array, targets: Array, task: Task) -> None:
    pad = task.vocab_size - 1
    is_pad = tokens == pad
    is_key = tokens < pad // 2
    is_value = ~is_pad & ~is_key
    pads = is_pad.sum(axis=1)
    only_on_left = (is_pad[:, :-1] >= is_pad[:, 1:]).all(axis=1)
    require(only_on_left & (pads >= 2), "the row must open with two or more pads, and has no other")
    opens_with_key = ~(is_pad[:, :-1] & is_value[:, 1:]).any(axis=1)
    require(opens_with_key & is_value[:, -1], "the pairs must open with a key and end with a value")

    # Cut all the rows, joined end to end, into pairs. A pair is a run of keys and a run of values.
    key_starts, value_starts = (
        np.flatnonzero(np.diff(is_key.ravel(), prepend=False)).reshape(-1, 2).T
    )
    ends = np.flatnonzero(np.diff(is_value.ravel(), append=False))[1::2] + 1
    row_of_pair = key_starts // tokens.shape[1]
    key_sizes, value_sizes = value_starts - key_starts, ends - value_starts
    _require_of_pairs(
        (key_sizes <= task.key_tokens) & (value_sizes <= task.value_tokens),
        row_of_pair,
        "a key may have at most key_tokens tokens, and a value at most value_tokens",
    )
    keys = _read_runs(tokens.ravel(), key_starts, key_sizes)
    values = _read_runs(tokens.ravel(), value_starts, value_sizes)
    no_repeat = _has_no_repeat(keys) & _has_no_repeat(values)
    _require_of_pairs(no_repeat, row_of_pair, "no key or value may repeat a token")
    first = _first_equal(np.column_stack([keys, row_of_pair]))
    _require_of_pairs((values == values[first]).all(axis=1), row_of_pair, ONE_VALUE_RULE)

    # Pairs are added until the space that is left might not hold another.
    is_last = ends % tokens.shape[1] == 0
    max_pads = task.key_tokens + task.value_tokens + 1
    size_of_last_added = (ends - key_starts)[np.flatnonzero(is_last) - 1]
    is_full = (pads <= max_pads) & (pads + size_of_last_added > max_pads)
    require(is_full, "the pairs must stop just where the longest pair might no longer fit")

    is_answer = is_value.copy()
    is_answer[is_value] = np.repeat(is_last | (first < np.arange(len(first))), value_sizes)
    labels_next = _check_recall_targets(tokens, targets, is_answer, task)
    if task.train_labels == "next":  # and so the labels tell which rows are from `train`
        _require_of_pairs(
            labels_next[row_of_pair] | (key_sizes == task.key_tokens),
            row_of_pair,
            "outside train, every key must have key_tokens tokens",
        )


def _check_copy(ids: Array, targets: Array, task: Task) -> None:
    count = task.tokens_to_copy
    blank, marker = task.vocab_size - 2, task.vocab_size - 1
    has_ending = (ids[:, -count - 1] == marker) & (ids[:, -count:] == blank).all(axis=1)
    require(has_ending, "the row must end with the marker and C blanks")
    before_marker = ids[:, : -count - 1]
    is_data = before_marker != blank
    require(
        (is_data.sum(axis=1) == count) & is_data[:, -1] & (before_marker != marker).all(axis=1),
        "C data tokens must stand among the blanks, the last of them just before the marker",
    )
    expected = np.full_like(ids, IGNORED_LABEL)
    expected[:, -count:] = before_marker[is_data].reshape(-1, count)
    _require_all(targets == expected, "the targets must be the data tokens, at the last C places")


def _check_compress(ids: Array, targets: Array, task: Task) -> None:
    is_last = np.arange(task.length) == task.length - 1
    _require_all((ids == task.vocab_size - 1) == is_last, "V - 1 must end the row, and only end it")
    _require_all(targets == ids, "the targets must equal input_ids")


def _check_memorize(ids: Array, targets: Array, task: Task, value_of: Array) -> None:
    keys = ids[:, 0::2]
    is_slot = (keys < (task.vocab_size - 1) // 2) & (ids[:, 1::2] == task.vocab_size - 1)
    _require_all(is_slot, "each slot must be a key and then V - 1")
    _require_all(targets[:, 0::2] == IGNORED_LABEL, "a key must have no target")
    rule = "the target after a key must be its value in the map of this map_seed"
    _require_all(targets[:, 1::2] == value_of[keys], rule)


def check_rows(table: pa.Table, task: Task, value_of: Array | None = None) -> None:
    """Raise `InvalidRow` for a wrong row. For memorize, `value_of` is the value of each key."""
    require(table["sample_id"].to_numpy() >= 0, "sample_id must not be negative")
    require_shape(table, "input_ids", task.width)
    require_shape(table, "targets", task.width)
    ids = dense(table["input_ids"], task.width)
    targets = dense(table["targets"], task.width)
    # In the recall tasks, the last target is the token that `input_ids` leaves off.
    tokens = np.column_stack([ids, targets[:, -1]])
    in_range = (tokens >= 0) & (tokens < task.vocab_size)
    _require_all(in_range, "input_ids and the last target must be from 0 to V - 1")

    if value_of is not None:
        _check_memorize(ids, targets, task, value_of)
    elif task.name == "compress":
        _check_compress(ids, targets, task)
    elif task.name == "copy":
        _check_copy(ids, targets, task)
    elif task.name == "fuzzy":
        _check_fuzzy(tokens, targets, task)
    else:
        _check_recall(tokens, targets, task)
