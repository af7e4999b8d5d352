"""What a corpus supplies to get `synthsets.prompts`, `synthsets.grade` and every adapter."""

from synthsets.prompting.grading import Grade
from synthsets.prompting.protocol import Exam, Item, OffersPrompts, Padding, Question

__all__ = ["Exam", "Grade", "Item", "OffersPrompts", "Padding", "Question"]
