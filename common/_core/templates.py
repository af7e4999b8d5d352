"""Making a column of short strings quickly, by filling in the blanks of one template."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array, list_offsets
from synthsets.jit import kernel

BLANK = "#"


class Texts(NamedTuple):
    """The texts that can fill a blank. A text's code is its index among them."""

    letters: Array  # the UTF-8 bytes of all the texts, joined
    starts: Array  # the offset of each text in `letters`, and then the total length
    longest: int  # the length of the longest text, in bytes

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Texts":
        encoded = [text.encode() for text in texts]
        sizes = np.array(list(map(len, encoded)))
        letters = np.frombuffer(bytearray(b"".join(encoded)), np.uint8)
        return cls(letters, list_offsets(sizes), int(sizes.max()))


@lru_cache(maxsize=256)
def _fixed_parts(template: str) -> Texts:
    return Texts.of(template.split(BLANK))


@kernel
def _fill(
    fixed_letters: Array,
    fixed_starts: Array,
    letters: Array,
    starts: Array,
    codes: Array,
    out: Array,
    offsets: Array,
) -> None:
    # Unsigned indices spare Numba its check for negative ones.
    written = 0
    for row in range(codes.shape[0]):
        for blank in range(codes.shape[1] + 1):
            for index in range(fixed_starts[blank], fixed_starts[blank + 1]):
                out[np.uint64(written)] = fixed_letters[np.uint64(index)]
                written += 1
            if blank < codes.shape[1]:
                for index in range(starts[codes[row, blank]], starts[codes[row, blank] + 1]):
                    out[np.uint64(written)] = letters[np.uint64(index)]
                    written += 1
        offsets[row + 1] = written


def from_bytes(letters: Array, offsets: Array) -> pa.Array:
    """Return the Arrow strings that lie between int32 `offsets` in UTF-8 bytes, with no copy."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(letters)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def fill(template: str, texts: Texts, codes: Array) -> pa.Array:
    """Fill in the template once for each row of `codes`, which has the shape (rows, blanks)."""
    fixed = _fixed_parts(template)
    rows, blanks = codes.shape
    if blanks != len(fixed.starts) - 2:  # the kernel checks no bounds
        raise ValueError(f"{blanks} codes cannot fill {template!r:.80}")
    out = np.empty(rows * (len(fixed.letters) + blanks * texts.longest), np.uint8)
    offsets = np.zeros(rows + 1, np.int32)
    codes = np.ascontiguousarray(codes, np.int64)
    _fill(fixed.letters, fixed.starts, texts.letters, texts.starts, codes, out, offsets)
    return from_bytes(out[: offsets[-1]], offsets)
