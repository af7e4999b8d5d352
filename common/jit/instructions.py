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
def multiply_high(context: Any, left: Any, right: Any) -> Any:
    """The upper 64 bits of a product."""

    def emit(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(word, wide) for word in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), arguments[0].type)

    return numba.uint64(numba.uint64, numba.uint64), emit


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


@intrinsic  # type: ignore[untyped-decorator]
def copy_32_bytes(context: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    """Between contiguous arrays, at flat indices. A loop must allow for overlap, and is slow."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def pointer(number: int) -> Any:
            array = context.make_array(signature.args[number])(context, builder, arguments[number])
            item = builder.gep(array.data, [arguments[number + 1]])
            return builder.bitcast(item, ir.VectorType(ir.IntType(8), 32).as_pointer())

        builder.store(builder.load(pointer(0), align=1), pointer(2), align=1)

    return numba.void(source, numba.uint64, target, numba.uint64), emit
