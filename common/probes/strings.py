"""String columns and JSON, put together by Arrow: no Python runs for a row, nor holds the GIL."""

from functools import lru_cache
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets.arrays import Array

# Text that is the same in every row, a column of text or of integers, or a list of such parts.
Part: TypeAlias = Any
_scalar = lru_cache(maxsize=1024)(pa.scalar)
texts_of = lru_cache(maxsize=64)(pa.array)  # for a tuple of strings
_TO_TEXT = pc.CastOptions(pa.string())


def integers(values: Array) -> pa.Array:
    """The values, flat, as int64. This takes a third of the time of `pa.array`."""
    flat = np.ascontiguousarray(values, np.int64)
    return pa.Array.from_buffers(pa.int64(), flat.size, [None, pa.py_buffer(flat)])


def take(texts: pa.Array, indices: Array) -> pa.Array:
    return pc.call_function("array_take", [texts, integers(indices)])


def _leaves(part: Part) -> list[Any]:
    if isinstance(part, list | tuple):
        return [leaf for inner in part for leaf in _leaves(inner)]
    if isinstance(part, np.ndarray):
        return [pc.call_function("cast", [integers(part)], _TO_TEXT)]
    return [str(part) if isinstance(part, int) else part]


def glue(*parts: Part) -> pa.Array:
    """Each row's parts, end to end. At least one must be a column."""
    merged: list[Any] = []
    for constant, run in groupby(_leaves(parts), lambda leaf: isinstance(leaf, str)):
        leaves = list(run)
        merged += [_scalar("".join(leaves))] if constant else leaves
    return pc.call_function("binary_join_element_wise", [*merged, _scalar("")])


def join(items: pa.Array, counts: int | Array, separator: str) -> pa.Array:
    """A string for each row, from that row's count of the items."""
    if isinstance(counts, int):
        offsets = np.arange(0, len(items) + 1, counts)
    else:
        offsets = np.zeros(len(counts) + 1, np.int64)
        counts.cumsum(out=offsets[1:])
    lists = pa.LargeListArray.from_arrays(integers(offsets), items)
    return pc.call_function("binary_join", [lists, _scalar(separator)])


def quoted(*parts: Part) -> Part:
    """A JSON string, of text that needs no escapes."""
    return ['"', parts, '"']


def json_list(item: Part, counts: int | Array) -> Part:
    return ["[", join(glue(item), counts, ", "), "]"]


def json_object(**fields: Part) -> Part:
    """As `json.dumps(fields, sort_keys=True)` writes it."""
    keys = enumerate(sorted(fields))
    return ["{", [[", " * bool(at), f'"{key}": ', fields[key]] for at, key in keys], "}"]


def from_bytes(letters: Array, offsets: Array) -> pa.Array:
    """The strings between int32 offsets."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(letters)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)
