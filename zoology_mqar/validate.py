"""Checks a row by reading its records and queries from its own tokens, and answering each query."""

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array, dense
from synthsets.validation import require, require_shape
from synthsets.zoology_mqar.config import Shape

TOKEN_BITS = 20  # enough for the largest vocabulary
KEY_BITS = 2 * TOKEN_BITS


def _records_end(shape: Shape) -> int:
    # This repeats `Shape.records_end`, so that the validator shares no logic with the generator.
    return (shape.key_tokens + 1) * (shape.pairs + shape.updates)


def _count_distinct(tokens: Array) -> Array:
    """Return the number of different tokens in each row."""
    return np.asarray((np.diff(np.sort(tokens), prepend=-1) != 0).sum(axis=1))


def _pack_keys(first_tokens: Array, last_tokens: Array) -> Array:
    """Pack each key into one integer. In a key of one token, the first is also the last."""
    return np.asarray((first_tokens.astype(np.int64, copy=False) << TOKEN_BITS) | last_tokens)


def _find_records(wanted: Array, keys: Array, rule: str) -> Array:
    """Return the index of each wanted key among its row's keys, which must all differ.

    Raise `InvalidRow` with `rule` if a wanted key is absent or is wanted twice.
    """
    order = np.argsort(keys)
    rows = np.arange(len(keys))[:, None]
    # With the row's number above each key, one binary search serves all the rows.
    sorted_keys = ((rows << KEY_BITS) | keys[rows, order]).ravel()
    ranks = sorted_keys.searchsorted((rows << KEY_BITS) | wanted)
    records = order.ravel().take(ranks, mode="clip")
    all_present = (keys[rows, records] == wanted).all(axis=1)
    require(all_present & (_count_distinct(wanted) == wanted.shape[1]), rule)
    return np.asarray(records)


def _read_records(ids: Array, shape: Shape) -> tuple[Array, Array]:
    """Check the records and the updates' tokens, and return the packed keys and the values."""
    pairs = shape.pairs
    width = shape.key_tokens + 1
    records = ids[:, : _records_end(shape)].reshape(len(ids), -1, width).astype(np.int64)
    pools = np.minimum(records // (shape.vocabulary // width), shape.key_tokens)
    require(
        ((pools == np.arange(width)) & (records > 0)).all(axis=(1, 2)),
        "the row must open with its records, each token from its own pool",
    )
    keys = _pack_keys(records[..., 0], records[..., -2])
    values = records[..., -1]
    require(
        _count_distinct(keys[:, :pairs]) == pairs,
        "no two of the first N records may share a key",
    )
    require(
        _count_distinct(values[:, :pairs]) == pairs,
        "no two of the first N records may share a value",
    )
    if shape.key_tokens == 2:
        first_side = _count_distinct(records[..., 0])
        second_side = _count_distinct(records[..., 1])
        require(
            (first_side == second_side) & (first_side**2 == pairs),
            "the keys must be a whole grid",
        )
    return keys, values


def _latest_records(keys: Array, values: Array, shape: Shape) -> Array:
    """Check the updates, and return the last record with the key of each of the first N."""
    pairs = shape.pairs
    latest = np.tile(np.arange(pairs), (len(keys), 1))
    if shape.updates:
        rule = "the updates must rewrite different keys of the first N records"
        updated = _find_records(keys[:, pairs:], keys[:, :pairs], rule)
        rows = np.arange(len(keys))[:, None]
        latest[rows, updated] = np.arange(pairs, pairs + shape.updates)
        repeats_value = (values[:, pairs:] == values[:, : shape.updates]).any(axis=1)
        require(~repeats_value, "update j must not have the value of record j")
    return latest


def _read_queried_keys(ids: Array, positions: Array, shape: Shape) -> Array:
    """Check the query positions, and return the packed key at each."""
    width = shape.key_tokens + 1
    first_slot = _records_end(shape) + shape.delay
    starts = positions.astype(np.int64) - (shape.key_tokens - 1)
    opens_a_slot = (starts >= first_slot) & ((starts - first_slot) % width == 0)
    slot_fits = starts + width <= shape.length
    ascends = np.diff(starts, prepend=0) > 0
    require(
        (opens_a_slot & slot_fits & ascends).all(axis=1),
        "query_positions must ascend, each at the end of a key in a slot",
    )
    rows = np.arange(len(ids))[:, None]
    return _pack_keys(ids[rows, starts], ids[rows, positions])


def check_rows(table: pa.Table, shape: Shape, zero_filler: bool) -> None:
    require(table["sample_id"].to_numpy() >= 0, "sample_id must not be negative")
    widths = {
        "input_ids": shape.length,
        "query_positions": shape.pairs,
        "targets": shape.pairs,
        "distances": shape.pairs,
    }
    for name, width in widths.items():
        require_shape(table, name, width)
    ids, positions, targets, distances = (dense(table[name], widths[name]) for name in widths)
    # As an unsigned number, a negative id is too large.
    require(ids.view(np.uint32).max(axis=1) < shape.vocabulary, "every token must be below V")

    keys, values = _read_records(ids, shape)
    latest = _latest_records(keys, values, shape)
    queried_keys = _read_queried_keys(ids, positions, shape)
    queried = _find_records(queried_keys, keys[:, : shape.pairs], "each key must be asked once")
    rows = np.arange(len(ids))[:, None]
    answering_records = latest[rows, queried]
    require(
        (targets == values[rows, answering_records]).all(axis=1),
        "a target must be its key's last value",
    )
    value_positions = (shape.key_tokens + 1) * answering_records + shape.key_tokens
    require(
        (distances == positions - value_positions).all(axis=1),
        "a distance must reach from the query to its value",
    )
    if zero_filler:
        written_tokens = _records_end(shape) + shape.key_tokens * shape.pairs
        require(np.count_nonzero(ids, axis=1) == written_tokens, "the filler must be all 0")
