"""The decorators that compile a function with Numba. Such a function is called a kernel.

Kernels never use Numba's `parallel`, because its threads kill forked workers. This module and
`caching` rely on Numba's internals, so the package caps Numba's version.
"""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

from numba.core import compiler, config, event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from synthsets.jit.caching import KernelCache, digest_of

Function = TypeVar("Function", bound=Callable[..., Any])

# A worker that is forked while another thread compiles or loads a kernel would wait for ever for
# Numba's lock. So a fork waits for that thread.
if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


@cache
def _announce() -> None:
    logging.getLogger(__name__).warning(
        "synthsets: compiling kernels for this machine, which takes a few seconds, once"
    )


class _BetweenPasses(event.Listener):  # type: ignore[misc]
    """Calls `action` before each pass of Numba's compiler."""

    def __init__(self, action: Callable[[], None]) -> None:
        self.action = action

    def on_start(self, _: Any) -> None:
        self.action()

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def _interruptible() -> Iterator[None]:
    """Delay Ctrl-C until a compiler pass ends. LLVM's callbacks and finalisers would swallow it."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    pending_signals: list[Any] = []

    def deliver() -> None:
        while pending_signals:
            handler(*pending_signals.pop())

    signal.signal(signal.SIGINT, lambda *arguments: pending_signals.append(arguments))
    try:
        with event.install_listener("numba:run_pass", _BetweenPasses(deliver)):
            yield
    finally:
        signal.signal(signal.SIGINT, handler)
        deliver()


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """Override NUMBA_DISABLE_JIT. Python's integers do not overflow, so rows would change."""
    previous = config.DISABLE_JIT
    config.DISABLE_JIT = 0
    try:
        yield
    finally:
        config.DISABLE_JIT = previous


def _digest_if_any(function: Callable[..., Any]) -> str | None:
    try:
        return digest_of(function)
    except Exception:
        return None


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        _announce()
        # Numba tells functions of one name apart by a counter, whose values repeat in other
        # processes. Use a digest, so that their cached code is never linked in place of this.
        identity = self.state.func_id
        identity.unique_id = _digest_if_any(identity.func) or identity.unique_id
        return super().define_pipelines()


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """A Numba dispatcher that uses our cache. Other kernels call an uncached copy of it."""

    def __init__(self, function: Callable[..., Any], local_types: Any, options: Any) -> None:
        defaults = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        super().__init__(function, local_types, defaults | options, _Compiler)
        self._cache = KernelCache(self)
        self._callees: dict[str | None, Any] = {}

    @property
    def _numba_type_(self) -> Any:
        if self.is_compiling:  # a recursive call
            return super()._numba_type_
        # Numba freezes constants into the code. Keep one copy for each digest, so that code with a
        # constant's old value is never cached under the digest of its new value.
        digest = _digest_if_any(self.py_func)
        if digest not in self._callees:
            options = self.targetoptions | {"no_cpython_wrapper": True}
            self._callees[digest] = CPUDispatcher(self.py_func, {}, options, _Compiler)
        return self._callees[digest]._numba_type_

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock, _interruptible(), _jit_enabled():
            return super().compile(signature)


def kernel(function: Function) -> Function:
    """Compile a function with Numba on its first call, from Python or from another kernel.

    The compiled code releases the GIL, and does not check array bounds. It is cached on disk, and
    compiled again after an edit to any function or constant that it uses, in any module. A kernel
    may call itself, but two kernels may not call each other.

    Args:
        function: A function that Numba can compile in `nopython` mode.

    Returns:
        The kernel, which takes the same arguments.

    Examples:
        >>> import numpy as np
        >>> from synthsets.jit import kernel
        >>> @kernel
        ... def count_rises(values):
        ...     rises = 0
        ...     for index in range(1, len(values)):
        ...         rises += values[index] > values[index - 1]
        ...     return rises
        >>> count_rises(np.array([3, 1, 4, 1, 5]))
        2
    """
    return cast(Function, _Kernel(function, {}, {"nogil": True}))


def inline(function: Function) -> Function:
    """Compile a small helper that is always inlined, so that its callers' loops can vectorise.

    Args:
        function: A function that Numba can compile in `nopython` mode.

    Returns:
        The helper, for kernels to call. Python can call it too, but it then holds the GIL.
    """
    return cast(Function, _Kernel(function, {}, {"forceinline": True}))
