"""What every corpus's training kit shares: sequences, batches, and scores beside their floors."""

from synthsets.kit.answers import pick_answers
from synthsets.kit.collate import Collator
from synthsets.kit.protocol import OffersSequences, Sequences
from synthsets.kit.scores import Score

__all__ = ["Collator", "OffersSequences", "Score", "Sequences", "pick_answers"]
