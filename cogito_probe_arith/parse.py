"""The validator's reader of expressions such as `([5+6]*{1-4})`."""

from typing import NamedTuple

import numpy as np

from synthsets.arrays import Array
from synthsets.jit import kernel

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


class Tree(NamedTuple):
    values: list[int]  # in post-order
    closers: list[int]  # positions, in the order of their openers


@kernel
def _read(text: Array, max_depth: int, values: Array, closers: Array) -> tuple[int, int]:
    """The rule broken, or -1, and the first expression's operators. A dot ends each expression."""
    # For each bracket still open: its closer, its ordinal, its left operand and its operator.
    stack = np.zeros((max_depth, 4), np.int64)
    depth = opened = closed = value = first_size = 0
    expects_operand = True
    for at, character in enumerate(text):
        if expects_operand and CLOSER_OF[character] and depth < max_depth:
            stack[depth, 0], stack[depth, 1] = CLOSER_OF[character], opened
            stack[depth, 3], depth, opened = 0, depth + 1, opened + 1
        elif expects_operand:
            if not (depth and ZERO <= character <= NINE):
                return SHAPE, 0
            value, expects_operand = character - ZERO, False
        elif not depth:
            if character != DOT:
                return ENDING, 0
            first_size, max_depth, expects_operand = first_size or closed, OTHERS_DEPTH, True
        elif not stack[depth - 1, 3]:
            if character not in (PLUS, MINUS, TIMES):
                return OPERATOR, 0
            stack[depth - 1, 2], stack[depth - 1, 3], expects_operand = value, character, True
        else:
            depth -= 1
            left, sign = stack[depth, 2], stack[depth, 3]
            value = left * value if sign == TIMES else left + (value if sign == PLUS else -value)
            if character != stack[depth, 0]:
                return CLOSER, 0
            if abs(value) > 99:
                return RANGE, 0
            values[closed], closers[stack[depth, 1]], closed = value, at, closed + 1
    return -1, first_size


def parse_expressions(expressions: list[str], first_depth: int) -> Tree:
    """Check every expression, and return the first one's nodes."""
    text = np.frombuffer((".".join(expressions) + ".").encode(), np.uint8)
    values, closers = np.empty((2, len(text)), np.int64)
    rule, size = _read(text, first_depth, values, closers)
    if rule >= 0:
        raise ValueError(RULES[rule])
    return Tree(values[:size].tolist(), closers[:size].tolist())
