"""Getting the text of a reply, and removing thinking, which each model family marks differently."""

import re
from collections.abc import Mapping
from typing import Any

# gpt-oss's marks are special tokens. If a tool skips those, only the channels' names remain.
_OPENS = (
    r"[<\[](?:think|thinking|reasoning)[>\]]|<\|channel>thought"
    r"|<\|channel\|>(?:analysis|commentary)|(?-i:\Aanalysis(?=\w))"
)
_CLOSES = (
    r"[<\[]/(?:think|thinking|reasoning)[>\]]|<channel\|>"
    r"|<\|channel\|>final(?:<\|message\|>)?|assistantfinal"
)
_MARK = re.compile(f"(?P<opens>{_OPENS})|{_CLOSES}", re.IGNORECASE)
_END_OF_TURN = re.compile(r"<\|\w{1,20}\|>|<turn\|>|<end_of_turn>|</s>|<eos>")
# A runaway reply may have any number of thinking blocks. Only the text near its end is kept.
_MAX_EARLIER_PARTS = 8
_MAX_MARK_LENGTH = 40  # in characters, with any white space after the mark


def reply_text(reply: Any, role: str = "assistant") -> str:
    """Return the text of a string, of a message, or of the role's last message in a list.

    Anything else gives an empty string.
    """
    if isinstance(reply, list | tuple):
        messages = [item for item in reply if isinstance(item, Mapping)]
        from_role = [message for message in messages if message.get("role") == role]
        reply = from_role[-1] if from_role else None
    if isinstance(reply, Mapping):
        reply = reply.get("content")
        if isinstance(reply, list):
            parts = (part.get("text") for part in reply if isinstance(part, Mapping))
            reply = "".join(part for part in parts if isinstance(part, str))
    return reply if isinstance(reply, str) else ""


def split_thinking(reply: str, opened: bool = False) -> tuple[str, bool]:
    """Return the text outside thinking blocks, and whether the reply ends inside one.

    `opened` says that the chat template had opened a block before the reply began.
    """
    parts: list[str] = []
    start = 0
    is_thinking = opened
    for mark in _MARK.finditer(reply):
        if not is_thinking and mark["opens"]:
            parts = [*parts[-_MAX_EARLIER_PARTS:], reply[start : mark.start()]]
        elif not is_thinking:
            # The chat template must have opened this block, so all the text so far was thinking.
            parts = []
        start = mark.end()
        is_thinking = bool(mark["opens"])
    if not is_thinking:
        parts.append(reply[start:])
    return _END_OF_TURN.sub("", "\n".join(parts)), is_thinking


def without_thinking(reply: str) -> str:
    """Remove thinking blocks, including one that was cut off or that the chat template opened."""
    return split_thinking(reply)[0]


def opens_thinking(context: str) -> bool:
    """Return whether the text that a model is to continue ends by opening a thinking block."""
    ending = context[-_MAX_MARK_LENGTH:].rstrip().removesuffix("<|message|>")
    return any(mark["opens"] and mark.end() == len(ending) for mark in _MARK.finditer(ending))


def skips_closing_mark(tokenizer: Any) -> bool:
    """Return whether decoding without special tokens would hide the end of a thinking block."""
    added_tokens = getattr(tokenizer, "added_tokens_decoder", {}).values()
    special_texts = (str(token) for token in added_tokens if token.special)
    return any(re.fullmatch(_CLOSES, text, re.IGNORECASE) for text in special_texts)
