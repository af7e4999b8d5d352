"""Reading a model's reply, for a corpus's `grade`."""

from synthsets.prompting.lists import INTEGER, WORD, read_items, without_echo
from synthsets.prompting.thinking import reply_text, without_thinking

__all__ = ["INTEGER", "WORD", "read_items", "reply_text", "without_echo", "without_thinking"]
