"""Clear errors for optional dependencies that are not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def requires_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into a one-line error that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'this needs {error.name}, from the extra {extra!r}: pip install ".[{extra}]" in a '
            "clone of synthsets",
            name=error.name,
        ) from None
