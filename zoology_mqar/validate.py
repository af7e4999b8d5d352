"""Reads a row's records and queries from its own tokens, and answers each query."""

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array, dense
from synthsets.validation import require, require_shape
from synthsets.zoology_mqar.config import Shape


def _kinds(tokens: Array) -> Array:
    """How many different ones each row holds."""
    return np.asarray((np.diff(np.sort(tokens), prepend=-1) != 0).sum(axis=1))


def _records_of(wanted: Array, keys: Array, rule: str) -> Array:
    """Which of its row's keys, which all differ, each wanted key is. None may be wanted twice."""
    order, rows = np.argsort(keys), np.arange(len(keys))[:, None]
    ascending = (rows << 40 | keys[rows, order]).ravel()
    found = order.ravel().take(ascending.searchsorted(rows << 40 | wanted), mode="clip")
    require((keys[rows, found] == wanted).all(axis=1) & (_kinds(wanted) == wanted.shape[1]), rule)
    return np.asarray(found)


def check_rows(table: pa.Table, shape: Shape, zero_filler: bool) -> None:
    length, pairs, vocabulary, updates, key_tokens, delay = shape
    require(table["sample_id"].to_numpy() >= 0, "sample_id must not be negative")
    widths = {"input_ids": length} | dict.fromkeys(table.column_names[2:], pairs)
    for name, count in widths.items():
        require_shape(table, name, count)
    ids, positions, targets, distances = (dense(table[name], widths[name]) for name in widths)
    require(ids.view(np.uint32).max(axis=1) < vocabulary, "every token must be below V")

    width, rows = key_tokens + 1, np.arange(len(ids))[:, None]
    end = width * (pairs + updates)
    records = ids[:, :end].reshape(len(ids), -1, width).astype(np.int64)
    pools = np.minimum(records // (vocabulary // width), key_tokens)
    require(
        ((pools == np.arange(width)) & (records > 0)).all(axis=(1, 2)),
        "the row must open with its records, each token from its own pool",
    )
    keys, values = records[..., 0] << 20 | records[..., -2], records[..., -1]
    require(_kinds(keys[:, :pairs]) == pairs, "no two of the first N records may share a key")
    require(_kinds(values[:, :pairs]) == pairs, "no two of the first N records may share a value")
    if key_tokens == 2:
        sides = _kinds(records[..., 0]), _kinds(records[..., 1])
        require((sides[0] == sides[1]) & (sides[0] ** 2 == pairs), "the keys must be a whole grid")
    latest = np.tile(np.arange(pairs), (len(ids), 1))
    if updates:
        rule = "the updates must rewrite different keys of the first N records"
        rewritten = _records_of(keys[:, pairs:], keys[:, :pairs], rule)
        latest[rows, rewritten] = np.arange(pairs, pairs + updates)
        repeats = (values[:, pairs:] == values[:, :updates]).any(axis=1)
        require(~repeats, "update j must not have the value of record j")

    starts = positions.astype(np.int64) - (key_tokens - 1)
    in_slots = (starts >= end + delay) & ((starts - end - delay) % width == 0)
    require(
        (in_slots & (starts + width <= length) & (np.diff(starts, prepend=0) > 0)).all(axis=1),
        "query_positions must ascend, each at the end of a key in a slot",
    )
    asked = ids[rows, starts].astype(np.int64) << 20 | ids[rows, positions]
    sources = latest[rows, _records_of(asked, keys[:, :pairs], "each key must be asked once")]
    require((targets == values[rows, sources]).all(axis=1), "a target must be its key's last value")
    require(
        (distances == positions - (width * sources + key_tokens)).all(axis=1),
        "a distance must reach from the query to its value",
    )
    if zero_filler:
        written = np.count_nonzero(ids, axis=1)
        require(written == end + key_tokens * pairs, "the filler must be all 0")
