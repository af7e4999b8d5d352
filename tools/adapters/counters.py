"""Counts a prompt's tokens as a harness will send it, so that the filler leaves enough room."""

from collections.abc import Callable, Sized
from contextlib import suppress
from typing import Any

from jinja2 import TemplateError

from synthsets.seeds import derive
from synthsets.tokenizers.counting import MARGIN, ModelCounter, TokenCounter, counter_of

# Enough tokens for the marks around a message, in a chat template that we cannot see.
MESSAGE_TOKENS = 16


class BackEndCounter(TokenCounter):
    """Counts with a back end's own function, where it has no `transformers` tokenizer."""

    def __init__(self, encode: Callable[[str], Sized], model: object) -> None:
        self.encode = encode
        # These prompts are never cached on disk, so the fingerprint need not outlive the model.
        self.fingerprint = f"back end {id(model)}"

    def text(self, text: str) -> int:
        return len(self.encode(text)) if text else 0

    def prompt(self, text: str) -> int:
        return self.text(text) + MESSAGE_TOKENS + MARGIN


class _WithExtraTokens(TokenCounter):
    def __init__(self, counter: TokenCounter, extra_tokens: int) -> None:
        self.counter = counter
        self.extra_tokens = extra_tokens
        self.fingerprint = f"{derive(counter.fingerprint, extra_tokens):032x}"

    def text(self, text: str) -> int:
        return self.counter.text(text)

    def prompt(self, text: str) -> int:
        return self.counter.prompt(text) + self.extra_tokens


def _tokens_added_by_template(counter: ModelCounter, system_message: str) -> int:
    """Count what a system message adds in a chat template, which may put a preamble before it."""
    user = [{"role": "user", "content": "?"}]
    system = [{"role": "system", "content": system_message}]
    without, with_system = (
        counter.text(counter.tokenizer.apply_chat_template(messages, tokenize=False))
        for messages in (user, system + user)
    )
    return with_system - without


def with_system_message(tokenizer: Any, system_message: str | None) -> Any:
    """Return a value for `prompts(tokenizer=...)` that leaves room for a system message."""
    if not system_message:
        return tokenizer
    counter = counter_of(tokenizer)
    extra_tokens = counter.text(system_message) + MESSAGE_TOKENS
    if isinstance(counter, ModelCounter) and counter.template:
        # Some templates refuse a system message. The harness then deals with that in its own way.
        with suppress(TemplateError):
            extra_tokens = max(extra_tokens, _tokens_added_by_template(counter, system_message))
    return _WithExtraTokens(counter, extra_tokens)
