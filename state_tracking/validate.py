"""Checks a row by reading its own tokens. It shares no logic and no table with the generator."""

import math
from functools import lru_cache
from itertools import permutations

import numpy as np
import pyarrow as pa

from synthsets.arrays import Array, dense, flatten
from synthsets.jit import kernel
from synthsets.state_tracking.config import StateTrackingConfig
from synthsets.validation import require, require_shape

MALFORMED = -1
NO_SIGN = -1


# Parity, arithmetic and brackets.


def _check_lengths(lengths: Array, config: StateTrackingConfig) -> None:
    low, high = config.bounds
    if config.task == "parity":
        shortest, longest = low - 1, high - 1
    elif config.task == "arithmetic":
        shortest, longest = low - 2 + low % 2, high - 2 + high % 2
    else:
        shortest, longest = max(3, low - 2), max(3, high - 2)
    rule = f"input_ids must have from {shortest:,} to {longest:,} tokens"
    require((shortest <= lengths) & (lengths <= longest), rule)


def _read_parity(ids: Array, offsets: Array) -> Array:
    are_bits = np.logical_and.reduceat((ids == 1) | (ids == 2), offsets[:-1])
    is_odd = np.logical_xor.reduceat(ids == 2, offsets[:-1])
    return np.where(are_bits, 1 + is_odd, MALFORMED)


@kernel
def _read_arithmetic(row: Array, modulus: int) -> int:
    """Return the id of the row's value. This reads from right to left."""
    plus, minus, times, equals, zero = 1, 2, 3, 4, 5
    if row.size % 2 or row[-1] != equals:
        return MALFORMED
    total = 0
    term = 1
    for position in range(row.size - 2, -1, -2):
        digit = row[position] - zero
        sign = row[position - 1] if position else plus
        if not (0 <= digit < modulus and plus <= sign <= times):
            return MALFORMED
        term = term * digit % modulus
        if sign != times:
            total += -term if sign == minus else term
            term = 1
    return zero + total % modulus


@kernel
def _read_brackets(row: Array, modulus: int, multiply: bool, stack: Array) -> int:
    """Return the row's value. `stack` holds the left operand and the sign of each open bracket."""
    plus, minus, times = modulus, modulus + 1, modulus + 2
    opening, closing, equals = modulus + 3, modulus + 4, modulus + 5
    if row[-1] != equals:  # every step below stops at an =, so none reads past the row
        return MALFORMED
    position = 0
    depth = 0
    while True:
        while row[position] == opening:
            stack[depth, 1] = NO_SIGN
            depth += 1
            position += 1

        is_negated = row[position] == minus
        position += is_negated
        if not 0 <= row[position] < modulus:
            return MALFORMED
        value: int = (-row[position] if is_negated else row[position]) % modulus
        position += 1

        has_brackets = False
        while row[position] == closing and depth:
            depth -= 1
            left, sign = stack[depth, 0], stack[depth, 1]
            if sign == plus:
                value = (left + value) % modulus
            elif sign == minus:
                value = (left - value) % modulus
            elif sign == times:
                value = left * value % modulus
            elif has_brackets:  # without a sign, brackets hold only d or -d
                return MALFORMED
            has_brackets = True
            position += 1

        if not depth:
            return value if position == row.size - 1 else MALFORMED
        sign = row[position]
        is_sign = plus <= sign <= (times if multiply else minus)
        if not is_sign or stack[depth - 1, 1] != NO_SIGN:
            return MALFORMED
        stack[depth - 1, 0] = value
        stack[depth - 1, 1] = sign
        position += 1


@kernel
def _read_rows(
    ids: Array, offsets: Array, settings: tuple[int, bool, bool], stack: Array, answers: Array
) -> None:
    modulus, has_brackets, multiply = settings
    for number in range(answers.size):
        row = ids[offsets[number] : offsets[number + 1]]
        if has_brackets:
            answers[number] = _read_brackets(row, modulus, multiply, stack)
        else:
            answers[number] = _read_arithmetic(row, modulus)


def _check_expressions(table: pa.Table, config: StateTrackingConfig) -> None:
    require_shape(table, "targets", 1)
    items, offsets = flatten(table["input_ids"])
    ids = np.array(items)
    _check_lengths(np.diff(offsets), config)
    if config.task == "parity":
        answers = _read_parity(ids, offsets)
    else:
        answers = np.empty(len(table), np.int64)
        stack = np.empty((config.bounds[1], 2), np.int64)
        settings = (config.modulus, config.task == "brackets", config.multiply)
        _read_rows(ids, offsets, settings, stack, answers)
    require(answers != MALFORMED, f"input_ids must be a well-formed expression of {config.task}")
    require(
        dense(table["targets"], 1)[:, 0] == answers, "the target must be the expression's value"
    )


# Groups.


@lru_cache(32)
def _images(factor: str) -> Array:
    """Return where each element of `S<n>` or `A<n>` sends each point, in the order of the ids."""
    points = int(factor[1:])
    images = np.array(sorted(permutations(range(points))), np.int8)
    if factor[0] == "A":  # an even permutation's matrix has the determinant 1
        images = images[np.linalg.det(np.eye(points)[images]) > 0]
    return images


def _order(factor: str) -> int:
    return int(factor[1:]) if factor[0] == "Z" else len(_images(factor))


def _is_product(factor: str, before: Array, element: Array, after: Array) -> Array:
    if factor[0] == "Z":
        return np.asarray((before + element) % _order(factor) == after)
    images = _images(factor)
    points = images.shape[1]
    is_right = np.ones(before.shape, bool)
    for image in images.T:
        is_right &= images.take(before * points + image.take(element)) == image.take(after)
    return is_right


def _check_words(table: pa.Table, config: StateTrackingConfig) -> None:
    length, spacing = config.length, config.spacing
    require_shape(table, "input_ids", length + 1)
    require_shape(table, "targets", length)
    ids = dense(table["input_ids"], length + 1)
    targets = dense(table["targets"], length)
    factors = config.task.split("x")
    orders = [_order(factor) for factor in factors]
    order = math.prod(orders)

    require(ids[:, 0] == order + 1, "input_ids must start with BOS")
    elements = ids[:, 1::spacing]
    require(((elements >= 0) & (elements < order)).all(axis=1), "an element must be in the group")
    spacers = (ids == order).sum(axis=1)
    require(spacers == length - elements.shape[1], "only spacers may stand between the elements")
    if config.moved is not None:
        images = _images(config.task)
        fixed_points = (images == np.arange(images.shape[1])).sum(axis=1)
        is_allowed = fixed_points >= images.shape[1] - config.moved
        require(is_allowed[elements].all(axis=1), f"at most {config.moved} points may be moved")

    require(((targets >= 0) & (targets < order)).all(axis=1), "a target must be in the group")
    # The identity, and then the state after each element whose last spacer is in the row.
    states = np.pad(targets[:, spacing - 1 :: spacing], [(0, 0), (1, 0)])
    if spacing > 1:
        held = states[:, np.arange(1, length + 1) // spacing]
        require((targets == held).all(axis=1), "a target may change only at a last spacer")

    # Each step is checked by itself, and in one factor of the group at a time.
    steps = np.array([states[:, :-1], elements[:, : length // spacing], states[:, 1:]])
    is_right = np.ones(len(table), bool)
    for factor, factor_order in zip(factors[:0:-1], orders[:0:-1], strict=True):
        steps, in_factor = np.divmod(steps, factor_order)
        is_right &= _is_product(factor, *in_factor).all(axis=1)
    is_right &= _is_product(factors[0], *steps).all(axis=1)
    require(is_right, "a target must be the product of the elements so far")


def check_rows(table: pa.Table, config: StateTrackingConfig) -> None:
    require(table["sample_id"].to_numpy() >= 0, "sample_id must not be negative")
    if config.is_group:
        _check_words(table, config)
    else:
        _check_expressions(table, config)
