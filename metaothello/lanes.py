"""Turns a plain function of one game into a SIMD loop over 64 games.

Each game is a lane, and its state is a few 64-bit words, called fields. `each_lane` runs the
function once, at compile time, on `Word` objects whose operators emit LLVM vector instructions.
Numba would type and lower every operator itself, which takes twice as long to compile.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from synthsets.arrays import Array
from synthsets.metaothello.variants import Rules

LANES = 64
FIELD_COUNT = 14
WORD_BYTES = 8
WORDS_PER_CACHE_LINE = 8
# The number of lanes in one vector register.
AVX2_WIDTH = 4
AVX512_WIDTH = 8
# These processors run the instruction PDEP ("parallel bit deposit") as slow microcode.
SLOW_PDEP_CPUS = ("bdver4", "znver1", "znver2")

Word: TypeAlias = Any  # An unsigned 64-bit word, with the operators and methods in `_word_class`.
Lane: TypeAlias = list[Word]
Step: TypeAlias = Callable[[Rules, Lane], None]


def new_state() -> Array:
    """Allocate the state of all the lanes. Field f of lane i is at `f * LANES + i`."""
    words = np.zeros(FIELD_COUNT * LANES + WORDS_PER_CACHE_LINE - 1, np.uint64)
    # Start on a cache line, so that no vector straddles two of them.
    start = (-words.ctypes.data // WORD_BYTES) % WORDS_PER_CACHE_LINE
    return words[start:]


def _prefers_pdep(cpu: str, features: str) -> bool:
    """Return whether one scalar PDEP for each game beats a vector search.

    It does with AVX2, which has no vector popcount.
    """
    has_pdep = "+bmi2" in features or (cpu == "haswell" and not features)
    return has_pdep and "+avx512f" not in features and cpu not in SLOW_PDEP_CPUS


def _call_intrinsic(builder: Any, name: str, *arguments: Any) -> Any:
    signature = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, (), signature), arguments)


def _word_class(builder: Any, width: int, features: str) -> Any:
    """Return a class of words that each stand for `width` lanes, and emit code into `builder`."""
    vector_type = ir.VectorType(ir.IntType(64), width)

    def vector_of(operand: Any) -> Any:
        return vector_type([operand] * width) if isinstance(operand, int) else operand.value

    def binary(emit: Callable[[Any, Any], Any]) -> Any:
        return lambda left, right: VectorWord(emit(left.value, vector_of(right)))

    def unary(instruction: str, *flags: Any) -> Any:
        name = f"llvm.{instruction}.v{width}i64"
        return lambda word: VectorWord(_call_intrinsic(builder, name, word.value, *flags))

    class VectorWord:
        has_vector_popcount = "+avx512vpopcntdq" in features

        def __init__(self, value: Any) -> None:
            self.value = value

        __and__ = binary(builder.and_)
        __or__ = binary(builder.or_)
        __xor__ = binary(builder.xor)
        __add__ = binary(builder.add)
        __sub__ = binary(builder.sub)
        __mul__ = binary(builder.mul)
        __lshift__ = binary(builder.shl)
        __rshift__ = binary(builder.lshr)
        __rlshift__ = binary(lambda shift, word: builder.shl(word, shift))
        upside_down = unary("bswap")  # A byte of a bitboard is a row of the board.
        popcount = unary("ctpop")
        trailing_zeros = unary("cttz", cgutils.false_bit)

        def __invert__(self) -> Word:
            return VectorWord(builder.xor(self.value, vector_of(-1)))

        def only_if(self, left: Word, comparison: str = "!=", right: Word = 0) -> Word:
            """Return this word in the lanes where the signed comparison holds, and 0 elsewhere."""
            holds = builder.icmp_signed(comparison, vector_of(left), vector_of(right))
            return VectorWord(builder.select(holds, self.value, vector_of(0)))

        def pdep(self, mask: Word) -> Word:
            """Spread this word's low bits over the set bits of `mask`. The width must be 1."""
            scalars = [builder.bitcast(word.value, vector_type.element) for word in (self, mask)]
            deposited = _call_intrinsic(builder, "llvm.x86.bmi.pdep.64", *scalars)
            return VectorWord(builder.bitcast(deposited, vector_type))

        @classmethod
        def broadcast(cls, scalar: Any) -> Word:
            vector = vector_type(ir.Undefined)
            for lane in range(width):
                vector = builder.insert_element(vector, scalar, cgutils.int32_t(lane))
            return cls(vector)

    return VectorWord


def each_lane(step: Step, with_pdep: Step | None = None) -> Callable[[Rules, Array, int], None]:
    """Make a vector loop of `step(rules, lane)`, which a kernel calls with (rules, state, lanes).

    `step` reads and assigns `lane[field]`, and cannot branch on a word. `lanes` is a multiple of 8.
    `with_pdep` does the same as `step`, one lane at a time. It is used where that is faster.
    """

    def emit_loop(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _, cpu, features = context.codegen().magic_tuple()
        if with_pdep and _prefers_pdep(cpu, features):
            body = with_pdep
            width = 1
        else:
            body = step
            width = AVX512_WIDTH if "+avx512f" in features else AVX2_WIDTH
        word_class = _word_class(builder, width, features)
        rules_tuple, state_array, lanes = arguments
        rules = Rules(*map(word_class.broadcast, cgutils.unpack_tuple(builder, rules_tuple)))
        state = context.make_array(signature.args[1])(context, builder, state_array).data
        vector_pointer = ir.VectorType(ir.IntType(64), width).as_pointer()

        lane_loop = cgutils.for_range_slice(builder, lanes.type(0), lanes, lanes.type(width))
        with lane_loop as (first_lane, _):
            first_field = builder.gep(state, [first_lane])
            pointers = [
                builder.bitcast(cgutils.gep(builder, first_field, field * LANES), vector_pointer)
                for field in range(FIELD_COUNT)
            ]
            before = [word_class(builder.load(pointer, align=WORD_BYTES)) for pointer in pointers]
            after = list(before)
            body(rules, after)
            for pointer, old, new in zip(pointers, before, after, strict=True):
                if new is not old:
                    builder.store(new.value, pointer, align=WORD_BYTES)

    def type_loop(context: Any, rules: Any, state: Any, lanes: Any) -> Any:
        return numba.void(rules, state, numba.intp), emit_loop

    loop: Callable[[Rules, Array, int], None] = intrinsic(type_loop)
    return loop
