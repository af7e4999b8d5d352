"""Facts among padding: the rows of `ksopyla/cogito-probe-props`, and a strict version."""

from synthsets.cogito_probe_props.builder import CogitoProbeProps, CogitoProbePropsConfig
from synthsets.probes import Collator, answer_positions, plot_lengths, score

__all__ = [
    "CogitoProbeProps",
    "CogitoProbePropsConfig",
    "Collator",
    "answer_positions",
    "plot_lengths",
    "score",
]
