"""Long-context capacity: the rows of `ksopyla/cogito-probe-bits`, and a strict version."""

from synthsets.cogito_probe_bits.builder import CogitoProbeBits, CogitoProbeBitsConfig
from synthsets.probes import Collator, answer_positions, plot_lengths, score

__all__ = [
    "CogitoProbeBits",
    "CogitoProbeBitsConfig",
    "Collator",
    "answer_positions",
    "plot_lengths",
    "score",
]
