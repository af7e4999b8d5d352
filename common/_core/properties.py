"""A `cached_property` that takes no lock.

In Python 3.11 the standard one has a lock that all instances of a class share. A worker that is
forked while another thread holds that lock waits for it for ever. Python 3.12 removed the lock, so
this module can go once we require that version.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class cached_property(Generic[Value]):
    """Computes a value on first use. Two threads may both compute it, and then get the same one."""

    def __init__(self, function: Callable[[Any], Value]) -> None:
        self.function = function
        self.__doc__ = function.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        # From now on Python finds the value on the instance, and does not call this method.
        value: Value = vars(instance).setdefault(self.function.__name__, self.function(instance))
        return value
