"""What the collators share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from synthsets.checks import check_choice

IGNORED_LABEL = -100


def pad(sequences: Sequence[ArrayLike], value: int) -> NDArray[np.int64]:
    """Stack as int64, which embeddings and losses expect, padding on the right."""
    arrays = [np.asarray(sequence) for sequence in sequences]
    padded = np.full((len(arrays), max(map(len, arrays))), value, np.int64)
    for row, array in zip(padded, arrays, strict=True):
        row[: len(array)] = array
    return padded


def to_tensors(batch: dict[str, Any], return_tensors: str) -> dict[str, Any]:
    if check_choice("return_tensors", return_tensors, ("np", "pt")) == "np":
        return batch
    from torch import from_numpy

    return {
        name: [from_numpy(part) for part in value] if isinstance(value, list) else from_numpy(value)
        for name, value in batch.items()
    }
