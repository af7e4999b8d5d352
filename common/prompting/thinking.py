"""The text of a reply, less the thinking that each family of models marks in its own way."""

import re
from collections.abc import Mapping
from typing import Any

# gpt-oss's marks are special tokens, and where a tool skips those only the channels' names remain.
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


def reply_text(reply: Any, role: str = "assistant") -> str:
    """The text of a string, a message, or the role's last message in a list; else empty."""
    if isinstance(reply, list | tuple):
        said = [m for m in reply if isinstance(m, Mapping) and m.get("role") == role]
        reply = said[-1] if said else None
    if isinstance(reply, Mapping):
        reply = reply.get("content")
        if isinstance(reply, list):
            parts = (part.get("text") for part in reply if isinstance(part, Mapping))
            reply = "".join(part for part in parts if isinstance(part, str))
    return reply if isinstance(reply, str) else ""


def split_thinking(reply: str, opened: bool = False) -> tuple[str, bool]:
    """What stands outside thinking, and whether the reply ends inside it."""
    kept: list[str] = []
    start, thinking = 0, opened
    for mark in _MARK.finditer(reply):
        if not thinking:  # a block that only closes was opened by the chat template
            kept = [*kept[-8:], reply[start : mark.start()]] if mark["opens"] else []
        start, thinking = mark.end(), bool(mark["opens"])
    return _END_OF_TURN.sub("", "\n".join(kept if thinking else [*kept, reply[start:]])), thinking


def without_thinking(reply: str) -> str:
    """Drop thinking blocks, also one that was cut off, or that a chat template had opened."""
    return split_thinking(reply)[0]


def opens_thinking(context: str) -> bool:
    """Whether the text that a model continues ends with the mark that opens a block."""
    ending = context[-40:].rstrip().removesuffix("<|message|>")
    return any(mark["opens"] and mark.end() == len(ending) for mark in _MARK.finditer(ending))


def skips_closing_mark(tokenizer: Any) -> bool:
    """Whether decoding without special tokens hides the end of a block."""
    added = getattr(tokenizer, "added_tokens_decoder", {}).values()
    return any(each.special and re.fullmatch(_CLOSES, str(each), re.IGNORECASE) for each in added)
