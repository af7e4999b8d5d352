"""Operations on a 64-bit word, each in the form that is quickest on this processor."""

from typing import Any

import numba
from llvmlite import binding, ir
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic
from numpy import uint64 as u64

from synthsets.jit import inline, popcount, trailing_zeros

NONE, ONE, ALL = u64(0), u64(1), u64(2**64 - 1)
SLOW_DEPOSIT = ("bdver4", "znver1", "znver2")  # these run PDEP as microcode


@intrinsic
def upside_down(context: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, args: builder.bswap(args[0])


@intrinsic
def _deposit(context: Any, bits: Any, mask: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type] * 2)
        return builder.call(
            builder.module.declare_intrinsic("llvm.x86.bmi.pdep.64", (), kind), args
        )

    return mask(mask, mask), emit


@inline
def pick_by_deposit(bits: Any, draw: Any) -> tuple[Any, Any]:
    """The set bit that a 32-bit draw picks, and its number; with no bits, 0 and 64."""
    picked = _deposit(ONE << (draw * popcount(bits) >> u64(32)), bits)
    return picked, trailing_zeros(picked)


@inline
def pick_by_halving(bits: Any, draw: Any) -> tuple[Any, Any]:
    """As `pick_by_deposit`, in steps that vectorise."""
    position, rank = NONE, draw * popcount(bits) >> u64(32)
    for level in range(5, -1, -1):
        width = ONE << u64(level)
        below = popcount((bits >> position) & ((ONE << width) - ONE))
        position += width if rank >= below else NONE
        rank -= below if rank >= below else NONE
    picked = bits & (ONE << position)
    return picked, trailing_zeros(picked)


def deposit_is_quicker(name: str, features: str) -> bool:
    """AVX2 has no vector popcount, so one scalar PDEP for each game beats halving four at once."""
    has_deposit = "+bmi2" in features or (name, features) == ("haswell", "")
    return has_deposit and "+avx512f" not in features and name not in SLOW_DEPOSIT


_NAME = numba.config.CPU_NAME or binding.get_host_cpu_name()
_FEATURES = (
    get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
)
pick = pick_by_deposit if deposit_is_quicker(_NAME, _FEATURES) else pick_by_halving
