"""The validator's reader of expressions such as `([5+6]*{1-4})`."""

import zlib
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array
from synthsets.jit import kernel
from synthsets.validation import InvalidRow, require_clean

RULES = (
    "an expression must be a tree of bracketed digits within max_depth",
    "two operands must have an operator between them",
    "each opener must have its own kind of closer",
    "every node's value must lie from -99 to 99",
    "an expression must end at its last closer",
)
SHAPE, OPERATOR, CLOSER, RANGE, ENDING = range(len(RULES))
OTHERS_DEPTH = 3
ZERO, NINE, PLUS, MINUS, TIMES, DOT = b"09+-*."
CLOSER_OF = np.zeros(256, np.uint8)
CLOSER_OF[list(b"([{")] = list(b")]}")


ROUNDED = np.frombuffer(bytes(range(256)).translate(bytes.maketrans(b"[]{}", b"()()")), np.uint8)
CRC_STEPS = np.array([zlib.crc32(bytes([byte]), 2**32 - 1) ^ 2**32 - 1 for byte in range(256)])


class Tree(NamedTuple):
    values: list[int]  # in post-order
    closers: list[int]  # positions, in the order of their openers


class Trees(NamedTuple):
    """Each row's first expression."""

    sizes: Array  # operators
    checks: Array  # the CRC-32 of its text, with every bracket round
    values: Array
    closers: Array


@kernel
def _read(
    text: Array, offsets: Array, stack: Array, first_depth: int, found: Array, nodes: Array
) -> tuple[int, int]:
    """The row and the rule that it breaks, or -1. A dot ends each expression."""
    # For each bracket still open, `stack` holds its closer, ordinal, left operand and operator.
    for row in range(offsets.size - 1):
        depth = opened = closed = value = first_size = 0
        max_depth, expects_operand, check = first_depth, True, 2**32 - 1
        for at in range(offsets[row + 1] - offsets[row]):
            character = text[offsets[row] + at]
            if expects_operand and CLOSER_OF[character] and depth < max_depth:
                stack[depth, 0], stack[depth, 1] = CLOSER_OF[character], opened
                stack[depth, 3], depth, opened = 0, depth + 1, opened + 1
            elif expects_operand:
                if not (depth and ZERO <= character <= NINE):
                    return row, SHAPE
                value, expects_operand = character - ZERO, False
            elif not depth:
                if character != DOT:
                    return row, ENDING
                first_size, max_depth, expects_operand = first_size or closed, OTHERS_DEPTH, True
            elif not stack[depth - 1, 3]:
                if character != PLUS and character != MINUS and character != TIMES:
                    return row, OPERATOR
                stack[depth - 1, 2], stack[depth - 1, 3], expects_operand = value, character, True
            else:
                depth -= 1
                left, sign = stack[depth, 2], stack[depth, 3]
                value = (
                    left * value if sign == TIMES else left + value * (1 if sign == PLUS else -1)
                )
                if character != stack[depth, 0]:
                    return row, CLOSER
                if not -99 <= value <= 99:
                    return row, RANGE
                if not first_size:
                    nodes[0, row, closed], nodes[1, row, stack[depth, 1]] = value, at
                closed += 1
            if not first_size:
                check = check >> 8 ^ CRC_STEPS[(check ^ ROUNDED[character]) & 255]
        found[0, row], found[1, row] = first_size, check ^ 2**32 - 1
    return -1, -1


def parse_rows(texts: pa.Array, first_depth: int) -> Trees:
    """Check every expression of each row, whose text ends with a dot."""
    _, offsets, letters = texts.buffers()
    found = np.zeros((2, len(texts)), np.int64)
    nodes = np.zeros((2, len(texts), 2**first_depth), np.int64)
    verdict = _read(
        np.frombuffer(letters, np.uint8).copy(),
        np.frombuffer(offsets, np.int32)[texts.offset :][: len(texts) + 1].copy(),
        np.zeros((max(first_depth, OTHERS_DEPTH), 4), np.int64),
        first_depth,
        found,
        nodes,
    )
    require_clean(verdict, RULES)
    return Trees(*found, *nodes)


def parse_expressions(expressions: list[str], first_depth: int) -> Tree:
    """Check every expression, and return the first one's nodes."""
    try:
        trees = parse_rows(pa.array([".".join(expressions) + "."]), first_depth)
    except InvalidRow as fault:
        raise ValueError(fault.rule) from None
    size = trees.sizes[0]
    return Tree(trees.values[0, :size].tolist(), trees.closers[0, :size].tolist())
