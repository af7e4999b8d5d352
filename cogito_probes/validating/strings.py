"""Building the strings and JSON that validators expect. Arrow does the work, outside the GIL."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets.arrays import Array, list_offsets

# A part of each row's string. It is a text or an integer that is the same in every row, a column of
# texts or of integers, or a list of such parts.
Part: TypeAlias = Any

_cached_scalar = lru_cache(maxsize=1024)(pa.scalar)
cached_array = lru_cache(maxsize=64)(pa.array)  # takes a tuple of strings
_CAST_TO_STRING = pc.CastOptions(pa.string())


def take(texts: pa.Array, indices: Array) -> pa.Array:
    """Return the texts at the indices, flattened."""
    return pc.call_function("array_take", [texts, pa.array(indices.ravel())])


def _flatten_to_text(parts: Iterable[Part]) -> Iterator[Any]:
    """Yield each part of nested lists, as a `str` or an Arrow array of strings."""
    for part in parts:
        if type(part) in (list, tuple):
            yield from _flatten_to_text(part)
        elif type(part) is np.ndarray:
            yield pc.call_function("cast", [pa.array(part.ravel())], _CAST_TO_STRING)
        elif type(part) is int:
            yield str(part)
        else:
            yield part


def concat(*parts: Part) -> pa.Array:
    """Concatenate the parts within each row. At least one of them must be a column."""
    operands: list[Any] = []
    for part_type, run in groupby(_flatten_to_text(parts), type):
        if part_type is str:
            operands.append(_cached_scalar("".join(run)))
        else:
            operands.extend(run)
    if len(operands) == 1:
        return operands[0]
    return pc.call_function("binary_join_element_wise", [*operands, _cached_scalar("")])


def join(items: pa.Array, counts: int | Array, separator: str) -> pa.Array:
    """Join consecutive items into one string for each row. `counts` says how many a row takes."""
    if isinstance(counts, int):
        counts = np.full(len(items) // counts, counts)
    lists = pa.ListArray.from_arrays(list_offsets(counts), items)
    return pc.call_function("binary_join", [lists, _cached_scalar(separator)])


def quoted(*parts: Part) -> Part:
    """Return a JSON string. Its text must need no escapes."""
    return ['"', parts, '"']


def json_list(items: Part, counts: int | Array) -> Part:
    """Return a JSON list for each row. `counts` says how many of the items a row takes."""
    return ["[", join(concat(items), counts, ", "), "]"]


def json_object(**fields: Part) -> Part:
    """Return a JSON object, as `json.dumps(fields, sort_keys=True)` writes it."""
    parts: list[Part] = []
    for key in sorted(fields):
        if parts:
            parts.append(", ")
        parts += [f'"{key}": ', fields[key]]
    return ["{", parts, "}"]
