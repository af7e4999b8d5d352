"""Estimates how many held-out rows also occur in `train`. The splits are independent draws."""

import math

import numpy as np

from synthsets.state_tracking.config import StateTrackingConfig
from synthsets.state_tracking.expressions import MAX_OPERAND_LENGTH, possible_lengths
from synthsets.state_tracking.groups import alphabet_of

MAX_REPEATED_LENGTH = 128  # there are so many longer expressions that none repeats


def _count_expressions(config: StateTrackingConfig) -> list[float]:
    """Return the number of different rows, by the length of their `input_ids`."""
    modulus = float(config.modulus)
    lengths = range(MAX_REPEATED_LENGTH + 1)
    if config.task == "parity":
        return [2.0**length for length in lengths]
    if config.task == "arithmetic":
        return [(3 * modulus) ** (length // 2) / 3 for length in lengths]
    signs = 3 if config.multiply else 2
    counts = [1.0, *[modulus] * MAX_OPERAND_LENGTH]  # by the length without the =
    for length in lengths[len(counts) :]:
        operands = counts[1 : length - 3]
        counts.append(signs * float(np.dot(operands, operands[::-1])))
    return [1.0, *counts]


def share_in_train(config: StateTrackingConfig) -> float:
    """Return the expected share of the held-out rows that equal a training row.

    For brackets this is approximate, because it takes the rows of a length as equally likely.
    """
    train_rows = config.rows_of("train") or 0
    if config.is_group:
        elements = math.ceil(config.length / config.spacing)
        chance_of_a_match = (1 / len(alphabet_of(config.task, config.moved))) ** elements
        return -math.expm1(-train_rows * chance_of_a_match)

    possible = possible_lengths(config.name)
    lengths, repeats = np.unique(possible[possible <= MAX_REPEATED_LENGTH], return_counts=True)
    shares = repeats / len(possible)
    chances_of_a_match = shares / np.array(_count_expressions(config))[lengths]
    return float(shares @ -np.expm1(-train_rows * chances_of_a_match))
