"""Long-context arithmetic: the rows of `ksopyla/cogito-probe-arith`, and a strict version."""

from synthsets.cogito_probe_arith.builder import CogitoProbeArith
from synthsets.cogito_probe_arith.config import CogitoProbeArithConfig
from synthsets.probes import Collator, answer_positions, plot_lengths, score

__all__ = [
    "CogitoProbeArith",
    "CogitoProbeArithConfig",
    "Collator",
    "answer_positions",
    "plot_lengths",
    "score",
]
