"""What all corpora share for training: token sequences, a collator, and scores with floors."""

from synthsets.kit.answers import pick_answers, stack_predictions
from synthsets.kit.collate import Collator
from synthsets.kit.padding import IGNORED_LABEL
from synthsets.kit.protocol import OffersSequences, Sequences
from synthsets.kit.scores import Score

__all__ = [
    "IGNORED_LABEL",
    "Collator",
    "OffersSequences",
    "Score",
    "Sequences",
    "pick_answers",
    "stack_predictions",
]
