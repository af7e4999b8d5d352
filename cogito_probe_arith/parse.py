"""The validator's parser of expressions such as `([5+6]*{1-4})`."""

import zlib
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array
from synthsets.jit import kernel
from synthsets.validation import raise_kernel_error

RULES = (
    "an expression must be a tree of bracketed digits within max_depth",
    "two operands must have an operator between them",
    "each opener must have its own kind of closer",
    "every node's value must lie from -99 to 99",
    "an expression must end at its last closer",
)
BAD_OPERAND, BAD_OPERATOR, BAD_CLOSER, BAD_VALUE, BAD_ENDING = range(len(RULES))
MAX_DEPTH = 3  # of every expression except the first of a strict row
MAX_VALUE = 99

ZERO, NINE, PLUS, MINUS, TIMES, DOT = b"09+-*."
CLOSER_OF = np.zeros(256, np.uint8)  # 0 for a character that is not an opening bracket
CLOSER_OF[list(b"([{")] = list(b")]}")
WITH_ROUND_BRACKETS = np.frombuffer(bytes.maketrans(b"[]{}", b"()()"), np.uint8)
CRC_MASK = 2**32 - 1
CRC_TABLE = np.array([zlib.crc32(bytes([byte]), CRC_MASK) ^ CRC_MASK for byte in range(256)])

# The columns of the stack, which has a row for each bracket that is still open. ORDINAL counts the
# brackets that opened before it, and OPERATOR is 0 until the operator has been read.
CLOSER, ORDINAL, LEFT_VALUE, OPERATOR = range(4)
STACK_COLUMNS = 4


class FirstExpressions(NamedTuple):
    """What the parser found in each row's first expression."""

    operators: Array  # (rows,)
    crcs: Array  # (rows,): the CRC-32 of the text, with every bracket made round
    values: Array  # (rows, nodes), in post-order
    closers: Array  # (rows, nodes): the closing brackets' positions, in the order of their openers


@kernel
def _parse(
    text: Array,
    offsets: Array,
    first_max_depth: int,
    stack: Array,
    operators: Array,
    crcs: Array,
    values: Array,
    closers: Array,
) -> tuple[int, int]:
    """Fill the last four arrays. Return a bad row and the rule that it breaks, or else (-1, -1)."""
    for row in range(offsets.size - 1):
        depth = opened = closed = value = 0
        first_operators = 0  # stays 0 until the first expression has ended
        max_depth = first_max_depth
        expects_operand = True
        crc = CRC_MASK
        for position in range(offsets[row + 1] - offsets[row]):
            character = text[offsets[row] + position]
            if expects_operand and CLOSER_OF[character] and depth < max_depth:
                # An opening bracket.
                stack[depth, CLOSER] = CLOSER_OF[character]
                stack[depth, ORDINAL] = opened
                stack[depth, OPERATOR] = 0
                depth += 1
                opened += 1
            elif expects_operand:
                # A digit, inside a bracket.
                if not (depth and ZERO <= character <= NINE):
                    return row, BAD_OPERAND
                value = character - ZERO
                expects_operand = False
            elif not depth:
                # The dot that ends an expression.
                if character != DOT:
                    return row, BAD_ENDING
                if not first_operators:
                    first_operators = closed
                max_depth = MAX_DEPTH
                expects_operand = True
            elif not stack[depth - 1, OPERATOR]:
                # An operator, after its left operand.
                if character != PLUS and character != MINUS and character != TIMES:
                    return row, BAD_OPERATOR
                stack[depth - 1, LEFT_VALUE] = value
                stack[depth - 1, OPERATOR] = character
                expects_operand = True
            else:
                # A closing bracket, after the right operand.
                depth -= 1
                left = stack[depth, LEFT_VALUE]
                operator = stack[depth, OPERATOR]
                if operator == TIMES:
                    value = left * value
                else:
                    value = left + value * (1 if operator == PLUS else -1)
                if character != stack[depth, CLOSER]:
                    return row, BAD_CLOSER
                if not -MAX_VALUE <= value <= MAX_VALUE:
                    return row, BAD_VALUE
                if not first_operators:
                    values[row, closed] = value
                    closers[row, stack[depth, ORDINAL]] = position
                closed += 1
            if not first_operators:
                crc = (crc >> 8) ^ CRC_TABLE[(crc ^ WITH_ROUND_BRACKETS[character]) & 255]
        operators[row] = first_operators
        crcs[row] = crc ^ CRC_MASK
    return -1, -1


def parse_rows(texts: pa.Array, first_max_depth: int) -> FirstExpressions:
    """Check every expression of each row, and raise `InvalidRow` for a bad one.

    In each text, a dot must follow every expression.
    """
    rows = len(texts)
    max_nodes = 2**first_max_depth
    first = FirstExpressions(
        operators=np.zeros(rows, np.int64),
        crcs=np.zeros(rows, np.int64),
        values=np.zeros((rows, max_nodes), np.int64),
        closers=np.zeros((rows, max_nodes), np.int64),
    )
    # Arrow's buffers may be read-only. Copies never are, so Numba compiles the kernel only once.
    _, offset_buffer, text_buffer = texts.buffers()
    text = np.frombuffer(text_buffer, np.uint8).copy()
    offsets = np.frombuffer(offset_buffer, np.int32)[texts.offset :][: rows + 1].copy()
    stack = np.zeros((max(first_max_depth, MAX_DEPTH), STACK_COLUMNS), np.int64)
    raise_kernel_error(_parse(text, offsets, first_max_depth, stack, *first), RULES)
    return first
