"""What a corpus supplies to get `synthsets.prompts`, `synthsets.grade` and every adapter."""

from synthsets.prompting.protocol import EvalConfig, Item, OffersPrompts, Padding, Question

__all__ = ["EvalConfig", "Item", "OffersPrompts", "Padding", "Question"]
