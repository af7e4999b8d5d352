"""Single machine instructions that Numba does not offer, for use in kernels."""

from collections.abc import Callable
from typing import Any, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic


def _word_instruction(emit: Callable[[Any, Any], Any]) -> Callable[[Any], Any]:
    """Make a uint64 function for kernels from `emit(builder, word)`, which writes its LLVM code."""

    def typed(context: Any, word: Any) -> Any:
        def generate(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return emit(builder, arguments[0])

        return numba.uint64(numba.uint64), generate

    return cast(Callable[[Any], Any], intrinsic(typed))


popcount = _word_instruction(lambda builder, word: builder.ctpop(word))
# The false flag tells LLVM that the word may be zero, for which the result is 64.
trailing_zeros = _word_instruction(lambda builder, word: builder.cttz(word, ir.IntType(1)(0)))
leading_zeros = _word_instruction(lambda builder, word: builder.ctlz(word, ir.IntType(1)(0)))


@intrinsic  # type: ignore[untyped-decorator]
def multiply_high(context: Any, left: Any, right: Any) -> Any:
    """Return the upper 64 bits of the 128-bit product of two uint64 words."""

    def emit(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(word, wide) for word in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), arguments[0].type)

    return numba.uint64(numba.uint64, numba.uint64), emit


@intrinsic  # type: ignore[untyped-decorator]
def rotate_right(context: Any, word: Any, bits: Any) -> Any:
    """Rotate a 32-bit word to the right."""

    def emit(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word_type = arguments[0].type
        funnel_shift = builder.module.declare_intrinsic(
            "llvm.fshr", [word_type], ir.FunctionType(word_type, [word_type] * 3)
        )
        return builder.call(funnel_shift, [arguments[0], *arguments])

    return numba.uint32(numba.uint32, numba.uint32), emit


@intrinsic  # type: ignore[untyped-decorator]
def copy_32_bytes(context: Any, source: Any, start: Any, target: Any, offset: Any) -> Any:
    """Copy 32 bytes from `source[start]` to `target[offset]`, in flat, contiguous arrays.

    This is one load and one store. A loop is slower, since it must allow for overlap.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def pointer(number: int) -> Any:
            # The array is argument `number`, and its index is the next argument.
            array = context.make_array(signature.args[number])(context, builder, arguments[number])
            item = builder.gep(array.data, [arguments[number + 1]])
            return builder.bitcast(item, ir.VectorType(ir.IntType(8), 32).as_pointer())

        builder.store(builder.load(pointer(0), align=1), pointer(2), align=1)

    return numba.void(source, numba.uint64, target, numba.uint64), emit
