"""What the Cogito probes share: the ladder, the frame of a row, scores and pictures."""

from synthsets.probes.collate import Collator
from synthsets.probes.pictures import plot_lengths
from synthsets.probes.scores import answer_positions, score

__all__ = ["Collator", "answer_positions", "plot_lengths", "score"]
