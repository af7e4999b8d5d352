"""Numba as every kernel here uses it: cached, free of the GIL, and never `parallel`.

Numba's own threads kill forked workers. Its cache misses edits to a callee in another file, so
a kernel and its callees share a file; only the single instructions below are shared.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # Raises where neither the install nor the home folder is writable; then each process compiles.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """A kernel's helper, which must vanish into its caller for the caller's loop to vectorise."""
    return cast(Function, numba.njit(forceinline=True, error_model="numpy")(function))


def _instruction(emit: Callable[[Any, Any], Any]) -> Callable[[Any], Any]:
    def typed(context: Any, word: Any) -> Any:
        return numba.uint64(numba.uint64), lambda _, builder, __, args: emit(builder, args[0])

    return cast(Callable[[Any], Any], intrinsic(typed))


_ZERO_IS_DEFINED = ir.Constant(ir.IntType(1), 0)
popcount = _instruction(lambda builder, word: builder.ctpop(word))
trailing_zeros = _instruction(lambda builder, word: builder.cttz(word, _ZERO_IS_DEFINED))
leading_zeros = _instruction(lambda builder, word: builder.ctlz(word, _ZERO_IS_DEFINED))
