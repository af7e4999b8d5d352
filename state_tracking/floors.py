"""The exact scores of baselines that track no state.

Each is found by carrying the distribution of a value through the procedure that makes a row.
"""

from functools import lru_cache

import numpy as np

from synthsets.arrays import Array
from synthsets.state_tracking.groups import alphabet_of, multiplication_table, order_of

# Once no chance is further than this from uniform, longer rows count as uniform.
TOLERANCE = 1e-14


def _is_uniform(chances: Array) -> bool:
    return bool(chances.max() - 1 / len(chances) < TOLERANCE)


def _distribution_of(results: Array, chances: Array) -> Array:
    """Add up the chances of the pairs of digits by their result, modulo the number of digits."""
    return np.bincount(results.ravel(), chances.ravel(), minlength=len(results))


@lru_cache(32)
def _arithmetic_floors(modulus: int) -> Array:
    """Return the chance of the likeliest value, by the number of digits, until it is uniform."""
    digits = np.arange(modulus)
    uniform = np.full(modulus, 1 / modulus)
    sums = np.add.outer(digits, digits) % modulus
    products = np.multiply.outer(digits, digits) % modulus
    # Entry [p, q] is the chance that multiplying p by a random digit gives q.
    times_a_digit = np.array([np.bincount(row, uniform, modulus) for row in products])

    # Entry [s, p] is the chance that the finished sum is s and the open product is p.
    joint = np.outer(digits == 0, uniform)
    values = uniform
    floors = [1.0, 1 / modulus]
    while len(floors) == 2 or not _is_uniform(values):
        # A + or a - finishes the product and opens a uniform one. A * extends it.
        joint = 2 / 3 * np.outer(values, uniform) + 1 / 3 * joint @ times_a_digit
        joint /= joint.sum()  # so that rounding errors do not add up
        values = _distribution_of(sums, joint)
        floors.append(values.max())
    return np.array([*floors, 1 / modulus])


@lru_cache(32)
def _brackets_floors(modulus: int, longest: int) -> Array:
    """Return the chance of the likeliest value, by the length of the expression."""
    digits = np.arange(modulus)
    results = [sign.outer(digits, digits) % modulus for sign in (np.add, np.subtract, np.multiply)]
    # Row n is the distribution of an expression of n tokens. Up to 4, it is that of one digit.
    values = np.full((longest + 1, modulus), 1 / modulus)
    for length in range(5, longest + 1):
        operands = values[1 : length - 3]
        # The left operand has each of these lengths in turn, and the right one has the rest.
        joint = operands.T @ operands[::-1].copy()
        joint /= joint.sum()
        values[length] = np.mean([_distribution_of(result, joint) for result in results], axis=0)
    return np.asarray(values.max(axis=1))


def expression_floors(task: str, modulus: int, multiply: bool, lengths: Array) -> Array:
    """Return what the best constant answer earns on rows whose `input_ids` have these lengths."""
    if task == "parity":
        return np.full(len(lengths), 1 / 2)
    if task == "arithmetic":
        return _arithmetic_floors(modulus).take(lengths // 2, mode="clip")
    if not multiply:
        return np.full(len(lengths), 1 / modulus)
    # Round up to a power of two, so that few tables are computed.
    longest = 1 << int(lengths.max()).bit_length()
    return np.asarray(_brackets_floors(modulus, longest)[lengths - 1])


def word_floor(alphabet_size: int, elements: int | Array) -> float | Array:
    """Return the chance that a baseline gets the states after all of so many elements right.

    It repeats the first element, then guesses the identity, then repeats the third, and so on.
    That is right whenever every second element undoes the one before it.
    """
    return (1 / alphabet_size) ** (elements // 2)


def state_floors(group: str, moved: int | None, elements: Array) -> Array:
    """Return the chance that a baseline gets the one state after so many elements right.

    It sees the latest element, and guesses the state before that. So the first state is certain.
    """
    order = order_of(group)
    floors = [1.0, 1.0]
    if moved is not None:
        # The alphabet holds each element's inverse, so these are also the states that lead here.
        neighbors = multiplication_table(group)[:, alphabet_of(group, moved)]
        chances = np.eye(1, order)[0]
        while len(floors) <= elements.max() and not _is_uniform(chances):
            chances = chances[neighbors].mean(axis=1)
            floors.append(chances.max())
    return np.array([*floors, 1 / order]).take(elements, mode="clip")
