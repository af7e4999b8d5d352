"""Short strings for a batch of rows, made by filling the blanks of one form."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array, list_offsets
from synthsets.jit import kernel

BLANK = "#"


class Texts(NamedTuple):
    """What can fill a blank. A text's code is its place."""

    letters: Array
    starts: Array
    longest: int

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Texts":
        encoded = [text.encode() for text in texts]
        sizes = np.array(list(map(len, encoded)))
        letters = np.frombuffer(bytearray(b"".join(encoded)), np.uint8)
        return cls(letters, list_offsets(sizes), int(sizes.max()))


@lru_cache(maxsize=256)
def _between_blanks(form: str) -> Texts:
    return Texts.of(form.split(BLANK))


@kernel
def _fill(
    form: Array, cuts: Array, letters: Array, starts: Array, codes: Array, out: Array, ends: Array
) -> None:
    at = 0
    for row in range(codes.shape[0]):
        for blank in range(codes.shape[1] + 1):
            for letter in range(cuts[blank], cuts[blank + 1]):
                out[np.uint64(at)], at = form[np.uint64(letter)], at + 1
            if blank < codes.shape[1]:
                for letter in range(starts[codes[row, blank]], starts[codes[row, blank] + 1]):
                    out[np.uint64(at)], at = letters[np.uint64(letter)], at + 1
        ends[row + 1] = at


def from_bytes(letters: Array, offsets: Array) -> pa.Array:
    """The strings between int32 offsets."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(letters)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def fill(form: str, texts: Texts, codes: Array) -> pa.Array:
    """The form, once for each row of the (rows, blanks) codes."""
    fixed, (rows, blanks) = _between_blanks(form), codes.shape
    if blanks != len(fixed.starts) - 2:  # the kernel checks no bounds
        raise ValueError(f"{blanks} codes cannot fill {form!r:.80}")
    out = np.empty(rows * (len(fixed.letters) + blanks * texts.longest), np.uint8)
    ends, codes = np.zeros(rows + 1, np.int32), np.ascontiguousarray(codes, np.int64)
    _fill(fixed.letters, fixed.starts, texts.letters, texts.starts, codes, out, ends)
    return from_bytes(out[: ends[-1]], ends)
