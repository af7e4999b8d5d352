"""Loops over 64 games ("lanes") side by side, each game a few 64-bit words.

`each_lane` runs a plain function once, at compile time, on words that emit their own LLVM
instructions. Numba would type and lower every operator, which takes twice as long.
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

LANES, ROWS = 64, 14
SLOW_DEPOSIT = ("bdver4", "znver1", "znver2")  # these run PDEP as microcode

Word: TypeAlias = Any  # unsigned, with the operators and methods in `_word_class`
Lane: TypeAlias = list[Word]
Step: TypeAlias = Callable[[Rules, Lane], None]


def new_state() -> Array:
    """Row r of lane i is at r * LANES + i."""
    words = np.zeros(ROWS * LANES + 7, np.uint64)
    return words[-words.ctypes.data // 8 % 8 :]  # so that no vector straddles two cache lines


def deposit_is_quicker(cpu: str, features: str) -> bool:
    """AVX2 has no vector popcount, so one scalar PDEP for each game beats halving four at once."""
    has_deposit = "+bmi2" in features or (cpu, features) == ("haswell", "")
    return has_deposit and "+avx512f" not in features and cpu not in SLOW_DEPOSIT


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    signature = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, (), signature), arguments)


def _word_class(builder: Any, width: int, features: str) -> Any:
    """Words that stand for `width` lanes at once."""
    kind = ir.VectorType(ir.IntType(64), width)

    def value(operand: Any) -> Any:
        return kind([operand] * width) if isinstance(operand, int) else operand.value

    def operator(emit: Callable[[Any, Any], Any]) -> Any:
        return lambda left, right: Emitted(emit(left.value, value(right)))

    def instruction(name: str, *flags: Any) -> Any:
        name = f"llvm.{name}.v{width}i64"
        return lambda word: Emitted(_call(builder, name, word.value, *flags))

    class Emitted:
        has_vector_popcount = "+avx512vpopcntdq" in features

        def __init__(self, value: Any) -> None:
            self.value = value

        __and__, __or__, __xor__ = map(operator, (builder.and_, builder.or_, builder.xor))
        __add__, __sub__, __mul__ = map(operator, (builder.add, builder.sub, builder.mul))
        __lshift__, __rshift__ = map(operator, (builder.shl, builder.lshr))
        __rlshift__ = operator(lambda shift, word: builder.shl(word, shift))
        upside_down, popcount = instruction("bswap"), instruction("ctpop")
        trailing_zeros = instruction("cttz", cgutils.false_bit)

        def __invert__(self) -> Word:
            return Emitted(builder.xor(self.value, value(-1)))

        def provided(self, left: Word, test: str = "!=", right: Word = 0) -> Word:
            """This word if the comparison, which is signed, holds; and otherwise 0."""
            holds = builder.icmp_signed(test, value(left), value(right))
            return Emitted(builder.select(holds, self.value, value(0)))

        def deposit(self, mask: Word) -> Word:
            """PDEP: this word's low bits, spread over the set bits of `mask`. For one lane only."""
            scalars = (builder.bitcast(word.value, kind.element) for word in (self, mask))
            return Emitted(builder.bitcast(_call(builder, "llvm.x86.bmi.pdep.64", *scalars), kind))

        @classmethod
        def in_every_lane(cls, scalar: Any) -> Word:
            vector = kind(ir.Undefined)
            for lane in range(width):
                vector = builder.insert_element(vector, scalar, cgutils.int32_t(lane))
            return cls(vector)

    return Emitted


def each_lane(step: Step, with_deposit: Step | None = None) -> Callable[[Rules, Array, int], None]:
    """Make `step(rules, lane)` a vector loop, which a kernel calls with (rules, state, lanes).

    `step` reads and assigns `lane[row]`, and cannot branch on a word. `lanes` is a multiple of 8.
    `with_deposit` is the same step, to be run a lane at a time where `deposit_is_quicker`.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _, cpu, features = context.codegen().magic_tuple()
        chosen, width = step, 8 if "+avx512f" in features else 4
        if with_deposit and deposit_is_quicker(cpu, features):
            chosen, width = with_deposit, 1
        word, (packed, array, lanes) = _word_class(builder, width, features), arguments
        rules = Rules(*map(word.in_every_lane, cgutils.unpack_tuple(builder, packed)))
        state = context.make_array(signature.args[1])(context, builder, array).data
        pointer = ir.VectorType(ir.IntType(64), width).as_pointer()
        with cgutils.for_range_slice(builder, lanes.type(0), lanes, lanes.type(width)) as (at, _):
            first = builder.gep(state, [at])
            rows = (cgutils.gep(builder, first, row * LANES) for row in range(ROWS))
            places = [builder.bitcast(row, pointer) for row in rows]
            before = [word(builder.load(place, align=8)) for place in places]
            lane = list(before)
            chosen(rules, lane)
            for place, old, new in zip(places, before, lane, strict=True):
                if new is not old:
                    builder.store(new.value, place, align=8)

    def typed(context: Any, rules: Any, state: Any, lanes: Any) -> Any:
        return numba.void(rules, state, numba.intp), emit

    loop: Callable[[Rules, Array, int], None] = intrinsic(typed)
    return loop
