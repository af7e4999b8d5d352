"""What a corpus implements to get `synthsets.prompts`, `synthsets.grade` and the adapters."""

from synthsets.prompting.protocol import EvalConfig, Item, OffersPrompts

__all__ = ["EvalConfig", "Item", "OffersPrompts"]
