"""Getting the text of a reply, and removing thinking, which each model family marks differently."""

import re
from collections.abc import Mapping
from typing import Any

# A mark is a name for thinking between brackets, as in "<think>", "[THINK]", "<seed:think>" and
# "<|START_THINKING|>". Kimi's brackets are triangles, and DeepSeek's bars are not ASCII.
_LEFT = r"[<\[\u25c1][|\uff5c]?"
_RIGHT = r"[|\uff5c]?[>\]\u25b7]"
_NAME_PART = r"[\w:\u2581-]{0,20}"
_NAME = rf"{_NAME_PART}(?:think|thought|reason|scratchpad){_NAME_PART}"
# A closing mark's name starts with "/", "end" or "stop", or ends with "end".
_SAYS_END = rf"(?:/|(?=end|stop|{_NAME_PART}(?<![a-z])end{_RIGHT}))"
# Other families name the part of the turn that follows: Gemma 4 "thought", gpt-oss "analysis" and
# "final", Muse "to=self" and "to=user", and Inkling "content_text". Their marks are special tokens,
# so if a tool skips those, only the names remain.
_OPENS = (
    rf"{_LEFT}{_NAME}{_RIGHT}|<\|channel>thought|<\|channel\|>(?:analysis|commentary)"
    r"|(?-i:\Aanalysis(?=\w))|\A\s?to=self|to=self<\|message\|>"
)
_CLOSES = (
    rf"{_LEFT}{_SAYS_END}{_NAME}{_RIGHT}|<channel\|>|<\|content_text\|>"
    r"|<\|channel\|>final(?:<\|message\|>)?|assistantfinal"
    r"|(?:\A|assistant)\s?to=user(?:<\|message\|>)?"
)
_MARK = re.compile(f"(?P<closes>{_CLOSES})|{_OPENS}", re.IGNORECASE)
_MAX_MARK_LENGTH = 80  # in characters, with any white space after the mark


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
        if not is_thinking and mark["closes"]:
            # The chat template must have opened this block, so all the text so far was thinking.
            parts = []
        elif not is_thinking:
            parts.append(reply[start : mark.start()])
        start = mark.end()
        is_thinking = not mark["closes"]
    if not is_thinking:
        parts.append(reply[start:])
    return "\n".join(parts), is_thinking


def without_thinking(reply: str) -> str:
    """Remove thinking blocks, including one that was cut off or that the chat template opened."""
    return split_thinking(reply)[0]


def has_thinking_mark(text: str) -> bool:
    """Return whether the text opens or closes a thinking block."""
    return _MARK.search(text) is not None


def opens_thinking(context: str) -> bool:
    """Return whether the text that a model is to continue ends by opening a thinking block."""
    ending = context[-_MAX_MARK_LENGTH:].rstrip()
    marks = list(_MARK.finditer(ending))
    if not marks or marks[-1]["closes"]:
        return False
    return ending[marks[-1].end() :] in ("", "<|message|>")


def template_opens_thinking(tokenizer: Any, template_arguments: Mapping[str, Any]) -> bool:
    """Return whether a tokenizer's chat template opens a thinking block before every reply."""
    if not getattr(tokenizer, "chat_template", None):
        return False
    messages = [{"role": "user", "content": "?"}]
    context = tokenizer.apply_chat_template(
        messages, tokenize=False, add_generation_prompt=True, **template_arguments
    )
    return opens_thinking(context)


def skips_closing_mark(tokenizer: Any) -> bool:
    """Return whether decoding without special tokens would hide the end of a thinking block."""
    added_tokens = getattr(tokenizer, "added_tokens_decoder", {}).values()
    special_texts = (str(token) for token in added_tokens if token.special)
    return any(re.fullmatch(_CLOSES, text, re.IGNORECASE) for text in special_texts)
