"""The vocabulary, and reading a row back into records and queries."""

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

RECORD_WIDTH = 5
QUERY_WIDTH = 3


def _entities(name: str, ids: Any, margin: int, width: int, places: int | slice) -> Any:
    tokens = as_sequences(name, ids)
    if isinstance(tokens, list):
        return [_entities(name, row, margin, width, places) for row in tokens]
    count, spare = divmod(tokens.shape[-1] - 2 * margin, width)
    if count < 1 or spare:
        raise ValueError(f"{name} must hold {width}N + {2 * margin} tokens, not {tokens.shape[-1]}")
    if (tokens[..., 0] != BOS).any():
        raise ValueError(f"each row of {name} must start with BOS; are its axes swapped?")
    return tokens[..., margin:-margin].reshape(*tokens.shape[:-1], count, width)[..., places]


def parse_records(context_input_ids: Any) -> Any:
    """The (key, value) pairs of a row or a batch, in context order: an array (..., N, 2).

    Rows of different N give a list of arrays.
    """
    return _entities("context_input_ids", context_input_ids, 2, RECORD_WIDTH, slice(1, None, 2))


def parse_query_keys(query_input_ids: Any) -> Any:
    """The key that each query asks about, in a row or a batch: an array (..., N).

    Rows of different N give a list of arrays.
    """
    return _entities("query_input_ids", query_input_ids, 1, QUERY_WIDTH, 1)
