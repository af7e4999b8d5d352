"""What every corpus's training kit shares: batches, scores beside their floors, and the report."""

from synthsets.kit.answers import pick_answers
from synthsets.kit.collate import Collator
from synthsets.kit.flat_scores import metrics
from synthsets.kit.protocol import OffersSequences, Sequences
from synthsets.kit.report import Report
from synthsets.kit.scores import Score

__all__ = ["Collator", "OffersSequences", "Report", "Score", "Sequences", "metrics", "pick_answers"]
