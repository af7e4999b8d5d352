"""The vocabulary, and reading a row back into records and queries."""

import numpy as np
from numpy.typing import ArrayLike

from synthsets.arrays import Array

PAD = 0
BOS = 1
EOS = 2
CONTEXT_START = 3
CONTEXT_END = 4
KV_START = 5
KV_SEPARATOR = 6
KV_END = 7
QUERY_START = 8
QUERY_END = 9
FIRST_ENTITY = 10

RECORD_WIDTH = 5
QUERY_WIDTH = 3


def _unframed(name: str, ids: ArrayLike, margin: int, width: int) -> Array:
    tokens = np.atleast_1d(ids)
    count, spare = divmod(tokens.shape[-1] - 2 * margin, width)
    if count < 1 or spare:
        raise ValueError(f"{name} must hold {width}N + {2 * margin} tokens, not {tokens.shape[-1]}")
    return tokens[..., margin:-margin].reshape(*tokens.shape[:-1], count, width)


def parse_records(context_input_ids: ArrayLike) -> Array:
    """The (key, value) pairs of a row or a batch, in context order: shape (..., N, 2)."""
    return _unframed("context_input_ids", context_input_ids, 2, RECORD_WIDTH)[..., 1::2]


def parse_query_keys(query_input_ids: ArrayLike) -> Array:
    """The key that each query asks about, in a row or a batch: shape (..., N)."""
    return _unframed("query_input_ids", query_input_ids, 1, QUERY_WIDTH)[..., 1]
