"""Makes the rows of parity, arithmetic and brackets: an expression, and its value as the target.

The rows of a batch lie end to end in one array. Each row draws from SplitMix64 streams of its own.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy import uint32 as u32
from numpy import uint64 as u64

from synthsets.arrays import Array, allocate
from synthsets.jit import inline, kernel
from synthsets.rng.counted import below, stream_key, stream_of
from synthsets.state_tracking.config import (
    FORMAL_TASKS,
    MAX_BRACKETS_LENGTH,
    StateTrackingConfig,
    parse_name,
)

PARITY, ARITHMETIC, BRACKETS = range(3)  # the places in `FORMAL_TASKS`
LENGTH_STREAM, TOKEN_STREAM = range(2)
PLUS, MINUS, TIMES = range(3)

# The ids of parity and of arithmetic. Both pad with 0.
FIRST_BIT = 1
FIRST_SIGN = 1
EQUALS = 4
FIRST_DIGIT = 5
# In brackets, a digit is its own id. The three signs and then these follow, from the modulus on.
OPEN, CLOSE, BRACKETS_EQUALS, BRACKETS_PAD = range(3, 7)
SIGN, END, LEFT = range(3)  # the columns of the stack in `_write_brackets`
MAX_OPERAND_LENGTH = 4  # of the expressions with one digit: d, -d, (d) and (-d)


class Expressions(NamedTuple):
    ids: Array  # of all the rows, end to end
    lengths: Array
    targets: Array


@lru_cache(64)
def possible_lengths(config_name: str) -> Array:
    """Return the equally likely lengths of `input_ids`. The name's bounds count the answer too."""
    task, low, high = parse_name(config_name)
    if task == "parity":
        return np.arange(low, high + 1) - 1
    if task == "arithmetic":
        digits = np.arange((low + 1) // 2, (high + 1) // 2 + 1) - 1
        return np.asarray(2 * digits)  # a sign or the = follows each digit
    return np.asarray(np.maximum(np.arange(low, high + 1), 5) - 2)


def pad_id(config: StateTrackingConfig) -> int:
    return config.modulus + BRACKETS_PAD if config.task == "brackets" else 0


# Each of these writes `ids[start:stop]`. An unsigned index spares Numba's check for a negative one,
# and 32 bits make a division quicker.


@inline
def _write_bits(stream: Array, ids: Array, start: int, stop: int) -> Any:
    """Write random bits, and return their parity."""
    parity = 0
    for position in range(start, stop):
        bit = below(stream, 2)
        ids[u64(position)] = FIRST_BIT + bit
        parity ^= bit
    return parity


@inline
def _write_sum(stream: Array, ids: Array, start: int, stop: int, modulus: int) -> Any:
    """Write digits with signs between them, and return the value, with products taken first."""
    finished_sum = 0
    open_product = below(stream, modulus)
    ids[start] = FIRST_DIGIT + open_product
    for position in range(start + 1, stop, 2):
        sign = below(stream, 3)
        digit = below(stream, modulus)
        ids[u64(position)] = FIRST_SIGN + sign
        ids[u64(position + 1)] = FIRST_DIGIT + digit
        # The sign is random, so a branch on it would be slow. Modulo m, -1 is m - 1.
        finished_sum += open_product * (sign != TIMES)
        factor = (sign == PLUS) + (sign == MINUS) * (modulus - 1) + (sign == TIMES) * open_product
        open_product = np.int64(u32(factor * digit) % u32(modulus))
    return (finished_sum + open_product) % modulus


@inline
def _write_operand(stream: Array, ids: Array, start: int, stop: int, modulus: int) -> Any:
    """Write d, -d, (d) or (-d), whichever fills the place, and return its value."""
    digit = below(stream, modulus)
    has_brackets = stop - start > 2
    is_negated = (stop - start) % 2 == 0
    # The length is random, so write every token, and let the later ones overwrite the needless.
    ids[u64(start)] = modulus + OPEN
    ids[u64(stop - 1)] = modulus + CLOSE
    ids[u64(start + has_brackets)] = modulus + MINUS
    ids[u64(stop - 1 - has_brackets)] = digit
    return modulus - digit if is_negated & (digit > 0) else digit


@inline
def _write_brackets(
    stream: Array, ids: Array, start: int, stop: int, modulus: int, signs: int, stack: Array
) -> Any:
    """Write an expression whose every operation is in brackets, and return its value.

    This is a recursion into the left and then the right operand, but calls would double its time.
    So `stack` holds each unfinished operation: its sign, its end, and its left operand's value.
    """
    depth = 0
    while True:
        while stop - start > MAX_OPERAND_LENGTH:
            middle = start + 2 + below(stream, stop - start - 4)
            sign = below(stream, signs)
            ids[u64(start)] = modulus + OPEN
            ids[u64(middle)] = modulus + sign
            ids[u64(stop - 1)] = modulus + CLOSE
            depth += 1
            stack[u64(depth), SIGN] = sign
            stack[u64(depth), END] = stop
            start, stop = start + 1, middle
        value = _write_operand(stream, ids, start, stop, modulus)

        # While the operand just written is a right one, finish its operation.
        while depth and stack[u64(depth), END] == stop + 1:
            sign, left = stack[u64(depth), SIGN], stack[u64(depth), LEFT]
            value = (
                (sign == PLUS) * (left + value)
                + (sign == MINUS) * (left + modulus - value)
                + (sign == TIMES) * left * value
            )
            value = np.int64(u32(value) % u32(modulus))
            stop += 1
            depth -= 1
        if not depth:
            return value
        stack[u64(depth), LEFT] = value
        start, stop = stop + 1, stack[u64(depth), END] - 1


@kernel
def _draw_lengths(indices: Array, key: Array, stream: Array, choices: Array, lengths: Array) -> int:
    """Fill `lengths`, and return their sum."""
    total = 0
    for row in range(indices.size):
        stream[0] = stream_of(key, indices[row], LENGTH_STREAM)
        lengths[row] = choices[below(stream, choices.size)]
        total += lengths[row]
    return total


@kernel
def _fill_rows(
    indices: Array,
    key: Array,
    stream: Array,
    stack: Array,
    settings: tuple[int, ...],
    out: tuple[Array, ...],
) -> None:
    task, modulus, signs, pads, pad = settings
    ids, lengths, targets = out
    start = 0
    for row in range(indices.size):
        stream[0] = stream_of(key, indices[row], TOKEN_STREAM)
        stop = start + lengths[row]
        if task == PARITY:
            targets[row] = FIRST_BIT + _write_bits(stream, ids, start, stop)
        elif task == ARITHMETIC:
            targets[row] = FIRST_DIGIT + _write_sum(stream, ids, start, stop - 1, modulus)
            ids[stop - 1] = EQUALS
        else:
            targets[row] = _write_brackets(stream, ids, start, stop - 1, modulus, signs, stack)
            ids[stop - 1] = modulus + BRACKETS_EQUALS
        if pads:
            ids[stop] = pad
        start = stop + pads


def generate_expressions(
    config: StateTrackingConfig, split: str, indices: Array, pads: int = 0
) -> Expressions:
    """Make a row for each index. With `pads` 1, a pad follows each row, outside its length."""
    # Copy the indices, because a strided or read-only array would compile the kernels again.
    indices = np.array(indices, np.int64)
    key = stream_key("state-tracking-v1", config.name, split, config.seed_of(split))
    stream = np.empty(1, u64)
    lengths = np.empty(len(indices), np.int64)
    total = _draw_lengths(indices, key, stream, possible_lengths(config.name), lengths)

    ids = allocate(np.int32, total + pads * len(indices))
    targets = np.empty(len(indices), np.int32)
    signs = 3 if config.multiply else 2
    settings = (FORMAL_TASKS.index(config.task), config.modulus, signs, pads, pad_id(config))
    stack = np.empty((MAX_BRACKETS_LENGTH // 4 + 1, 3), np.int32)  # an operation takes 4 tokens
    _fill_rows(indices, key, stream, stack, settings, (ids, lengths, targets))
    return Expressions(ids, lengths, targets)
