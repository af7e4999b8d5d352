"""Imports that only an extra provides."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def requires_extra(extra: str) -> Iterator[None]:
    """Turn a missing package into one line that names the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'this needs {error.name}, from the extra {extra!r}: pip install ".[{extra}]" in a '
            "clone of synthsets",
            name=error.name,
        ) from None
