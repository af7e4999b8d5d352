"""What a task can learn of the model under test: its tokenizer, and where it cuts a prompt."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from lm_eval.api.model import CachingLM, TemplateLM
from lm_eval.models.utils import resolve_max_length
from transformers import AutoConfig, PreTrainedTokenizerBase

from synthsets.checks import check_integer
from synthsets.tokenizers.counting import DefaultCounter
from synthsets.tokenizers.loading import load_tokenizer

WINDOW_KEYS = ("max_length", "max_model_len", "context_length")
ROOM_KEYS = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")
API_WINDOW = 2048  # whatever the served model's is; one less is used


def running(name: str) -> Any:
    """A variable of the evaluation that is calling us, or None.

    The harness hands a task neither its model nor, until it is made, `gen_kwargs`. Of a model
    that was made in Python this is the only way to learn anything.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_globals.get("__name__") == "lm_eval.evaluator" and name in frame.f_locals:
            return frame.f_locals[name]
    return None


def room_in(settings: Mapping[str, Any]) -> int | None:
    """The tokens for a reply, under the first of their spellings that is set."""
    key = next((key for key in ROOM_KEYS if settings.get(key) is not None), None)
    return None if key is None else check_integer(key, settings[key], 1)


def _loading(given: Mapping[str, Any]) -> dict[str, Any]:
    keys = ("revision", "trust_remote_code", "subfolder")
    return {key: given[key] for key in keys if given.get(key)}


def _tokenizer(given: Mapping[str, Any], lm: Any) -> Any:
    """The model's own, or else from the keys that RULER reads. An API's need not be on the Hub."""
    if isinstance(own := getattr(lm, "tokenizer", None), PreTrainedTokenizerBase):
        return own
    for key in ("tokenizer", "tokenizer_path", "pretrained"):
        source: Any = given.get(key)
        source = source.name_or_path if hasattr(source, "config") else source
        if source:
            return load_tokenizer(source, **_loading(given))
    with suppress(ValueError):
        return load_tokenizer(given.get("model"))
    return None


def _window(given: Mapping[str, Any], lm: Any, tokenizer: Any, ranks: bool) -> int | None:
    stated = [int(given[key]) for key in WINDOW_KEYS if given.get(key)]
    if isinstance(lm, TemplateLM):
        # An API that is sent text cuts nothing, whatever its `max_length`.
        cuts = ranks or getattr(lm, "tokenized_requests", True)
        own = getattr(lm, "max_length", None) if cuts else None
        return min([*stated, *filter(None, [own])], default=None)
    if stated:
        return min(stated)
    if pretrained := given.get("pretrained"):
        try:
            config = getattr(pretrained, "config", None)
            config = config or AutoConfig.from_pretrained(pretrained, **_loading(given))
        except (OSError, ValueError) as error:
            raise ValueError(
                f"cannot learn the window of {pretrained!r:.80}, past which the harness would cut "
                "a prompt; state it as max_length"
            ) from error
        return int(resolve_max_length(config, tokenizer))
    return None


class Model(NamedTuple):
    tokenizer: Any
    window: int | None  # tokens: a prompt and its reply
    may_be_api: bool  # of a kind that is unknown, and with no stated window
    strips_thinking: bool

    @classmethod
    def under_test(cls, given: Mapping[str, Any], ranks: bool) -> "Model":
        """`given` holds the model's arguments, if the harness made it, and the user's metadata."""
        lm = running("lm")
        lm = lm.lm if isinstance(lm, CachingLM) else lm
        tokenizer = _tokenizer(given, lm)
        window = _window(given, lm, tokenizer, ranks)
        served = given.keys() & {"base_url", "model"} and given.get("tokenized_requests", True)
        return cls(
            tokenizer,
            window,
            bool(served) and window is None and not isinstance(lm, TemplateLM),
            bool(given.get("think_end_token") or getattr(lm, "think_end_token", None)),
        )

    def tokens(self, text: str, special: bool = False) -> int:
        if self.tokenizer is None:
            return DefaultCounter().text(text)
        return len(self.tokenizer(text, add_special_tokens=special, verbose=False)["input_ids"])

    def require_whole(self, name: str, context: Any, room: int) -> None:
        """Refuse a context that the harness would cut. A chat API's is no `str`, and is not cut."""
        window = API_WINDOW - 1 if self.may_be_api else self.window
        if not window or not isinstance(context, str):
            return
        if (tokens := self.tokens(context, special=True)) + room > window:
            raise ValueError(
                f"the harness would cut the start of {name}: its {tokens:,} tokens and {room:,} "
                f"for the reply pass the model's window of {window:,}. If the model has more room, "
                "state it in --model_args as max_length (vllm: max_model_len, sglang: "
                "context_length); else, in --metadata, lower max_seq_lengths or raise reply_tokens"
            )
