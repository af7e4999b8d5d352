"""What a corpus supplies to get `synthsets.prompts`, `synthsets.reward` and every adapter."""

from synthsets.prompting.protocol import Exam, OffersPrompts, Padding, Question

__all__ = ["Exam", "OffersPrompts", "Padding", "Question"]
