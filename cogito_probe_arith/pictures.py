"""The probes' plot, at its released import path."""

from synthsets.probes.scoring.pictures import plot_lengths

__all__ = ["plot_lengths"]
