"""Long-context arithmetic: the rows of `ksopyla/cogito-probe-arith`, and a strict version."""

from synthsets.cogito_probe_arith.builder import CogitoProbeArith
from synthsets.cogito_probe_arith.collate import Collator
from synthsets.cogito_probe_arith.config import CogitoProbeArithConfig
from synthsets.cogito_probe_arith.pictures import plot_lengths
from synthsets.cogito_probe_arith.scores import answer_positions, score

__all__ = [
    "CogitoProbeArith",
    "CogitoProbeArithConfig",
    "Collator",
    "answer_positions",
    "plot_lengths",
    "score",
]
