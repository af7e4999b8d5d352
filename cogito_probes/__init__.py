"""What the Cogito probes share: the ladder, the frame of a row, scores and pictures."""

from synthsets.probes.scoring.collate import Collator
from synthsets.probes.scoring.pictures import plot_lengths
from synthsets.probes.scoring.scores import answer_positions, score

__all__ = ["Collator", "answer_positions", "plot_lengths", "score"]
