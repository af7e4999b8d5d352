"""The strings and JSON that validators expect, put together by Arrow and so outside the GIL."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets.arrays import Array, list_offsets

# Text that is the same in every row, a column of text or of integers, or a list of such parts.
Part: TypeAlias = Any
_scalar = lru_cache(maxsize=1024)(pa.scalar)
texts_of = lru_cache(maxsize=64)(pa.array)  # for a tuple of strings
_TO_TEXT = pc.CastOptions(pa.string())


def take(texts: pa.Array, indices: Array) -> pa.Array:
    return pc.call_function("array_take", [texts, pa.array(indices.ravel())])


def _leaves(parts: Iterable[Part]) -> Iterator[Any]:
    for part in parts:
        if type(part) in (list, tuple):
            yield from _leaves(part)
        elif type(part) is np.ndarray:
            yield pc.call_function("cast", [pa.array(part.ravel())], _TO_TEXT)
        else:
            yield str(part) if type(part) is int else part


def glue(*parts: Part) -> pa.Array:
    """Each row's parts, end to end. At least one must be a column."""
    merged: list[Any] = []
    for kind, run in groupby(_leaves(parts), type):
        leaves = list(run)
        merged += [_scalar("".join(leaves))] if kind is str else leaves
    if len(merged) == 1:
        return merged[0]
    return pc.call_function("binary_join_element_wise", [*merged, _scalar("")])


def join(items: pa.Array, counts: int | Array, separator: str) -> pa.Array:
    """A string for each row, from that row's count of the items."""
    each = np.full(len(items) // counts, counts) if isinstance(counts, int) else counts
    lists = pa.ListArray.from_arrays(list_offsets(each), items)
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
