"""What the four Cogito probes share: their configs, the layout of a row, scores and plots."""

from synthsets.probes.scoring.collate import Collator
from synthsets.probes.scoring.plots import plot_lengths
from synthsets.probes.scoring.scores import answer_positions, score

__all__ = ["Collator", "answer_positions", "plot_lengths", "score"]
