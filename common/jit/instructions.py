"""Single machine instructions that Numba does not offer, for use in kernels."""

from collections.abc import Callable
from typing import Any, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic


def _instruction(emit: Callable[[Any, Any], Any]) -> Callable[[Any], Any]:
    def typed(context: Any, word: Any) -> Any:
        return numba.uint64(numba.uint64), lambda _, builder, __, args: emit(builder, args[0])

    return cast(Callable[[Any], Any], intrinsic(typed))


popcount = _instruction(lambda builder, word: builder.ctpop(word))
# The flag says that a word of zero is allowed, and has 64 of each.
trailing_zeros = _instruction(lambda builder, word: builder.cttz(word, ir.IntType(1)(0)))
leading_zeros = _instruction(lambda builder, word: builder.ctlz(word, ir.IntType(1)(0)))


@intrinsic  # type: ignore[untyped-decorator]
def rotate_right(context: Any, word: Any, bits: Any) -> Any:
    """Of a 32-bit word."""

    def emit(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = arguments[0].type
        shift = builder.module.declare_intrinsic(
            "llvm.fshr", [kind], ir.FunctionType(kind, [kind] * 3)
        )
        return builder.call(shift, [arguments[0], *arguments])

    return numba.uint32(numba.uint32, numba.uint32), emit
