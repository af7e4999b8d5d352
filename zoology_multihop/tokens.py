"""The special tokens, and functions that read a row's tokens back into records and queries."""

from typing import Any

from synthsets.containers import as_sequences

__all__ = [
    "BOS",
    "CONTEXT_END",
    "CONTEXT_START",
    "EOS",
    "FIRST_ENTITY",
    "KV_END",
    "KV_SEPARATOR",
    "KV_START",
    "PAD",
    "QUERY_END",
    "QUERY_START",
    "QUERY_WIDTH",
    "RECORD_WIDTH",
    "parse_query_keys",
    "parse_records",
]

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

RECORD_WIDTH = 5  # KV_START, key, KV_SEPARATOR, value, KV_END
QUERY_WIDTH = 3  # QUERY_START, key, QUERY_END
# The number of tokens on each side of the records, and on each side of the queries.
CONTEXT_MARGIN = 2
QUERY_MARGIN = 1


def _read_entities(name: str, ids: Any, margin: int, width: int, offsets: int | slice) -> Any:
    """Cut the tokens between the margins into groups of `width`, and take `offsets` from each."""
    tokens = as_sequences(name, ids)
    if isinstance(tokens, list):
        return [_read_entities(name, row, margin, width, offsets) for row in tokens]
    count, remainder = divmod(tokens.shape[-1] - 2 * margin, width)
    if count < 1 or remainder:
        raise ValueError(f"{name} must hold {width}N + {2 * margin} tokens, not {tokens.shape[-1]}")
    if (tokens[..., 0] != BOS).any():
        raise ValueError(f"each row of {name} must start with BOS; are its axes swapped?")
    groups = tokens[..., margin:-margin].reshape(*tokens.shape[:-1], count, width)
    return groups[..., offsets]


def parse_records(context_input_ids: Any) -> Any:
    """Read the (key, value) pairs of a context, in their order.

    Args:
        context_input_ids: That column, for one row or for a batch.

    Returns:
        An array of shape (..., N, 2), or a list of arrays if the rows differ in N.

    Examples:
        >>> from synthsets.zoology_multihop import parse_records
        >>> parse_records([1, 3, 5, 10, 6, 11, 7, 5, 11, 6, 12, 7, 4, 2]).tolist()
        [[10, 11], [11, 12]]
    """
    key_and_value = slice(1, None, 2)
    return _read_entities(
        "context_input_ids", context_input_ids, CONTEXT_MARGIN, RECORD_WIDTH, key_and_value
    )


def parse_query_keys(query_input_ids: Any) -> Any:
    """Read the key that each query asks about.

    Args:
        query_input_ids: That column, for one row or for a batch.

    Returns:
        An array of shape (..., N), or a list of arrays if the rows differ in N.

    Examples:
        >>> from synthsets.zoology_multihop import parse_query_keys
        >>> parse_query_keys([1, 8, 11, 9, 8, 10, 9, 2]).tolist()
        [11, 10]
    """
    return _read_entities("query_input_ids", query_input_ids, QUERY_MARGIN, QUERY_WIDTH, offsets=1)
