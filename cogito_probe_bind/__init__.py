"""Who has what: the rows of `ksopyla/cogito-probe-bind`, and a strict version."""

from synthsets.cogito_probe_bind.builder import CogitoProbeBind, CogitoProbeBindConfig
from synthsets.probes import Collator, answer_positions, plot_lengths, score

__all__ = [
    "CogitoProbeBind",
    "CogitoProbeBindConfig",
    "Collator",
    "answer_positions",
    "plot_lengths",
    "score",
]
