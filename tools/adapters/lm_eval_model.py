"""What a task can learn about the model under test: its tokenizer, and where prompts are cut.

Throughout, `metadata` holds the user's `--metadata`, and the model's arguments if the harness made
the model. `lm` is the harness's model, or None if no evaluation is running yet.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from lm_eval.api.model import CachingLM, TemplateLM
from lm_eval.models.api_models import TemplateAPI
from lm_eval.models.utils import resolve_max_length
from transformers import AutoConfig, PreTrainedTokenizerBase

from synthsets.adapters.counters import BackEndCounter, with_system_message
from synthsets.adapters.lm_eval_internals import running_model, running_system_instruction
from synthsets.checks import check_integer
from synthsets.prompting.thinking import skips_closing_mark
from synthsets.tokenizers.counting import DefaultCounter
from synthsets.tokenizers.loading import load_tokenizer

# The back ends spell these two settings in different ways.
WINDOW_KEYS = ("max_length", "max_model_len", "context_length")
REPLY_BUDGET_KEYS = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")
# The harness assumes a `max_length` of 2,048 for any model behind an API, and uses one less.
DEFAULT_API_WINDOW = 2047
Encode = Callable[[str], list[int]]


def reply_budget_in(settings: Mapping[str, Any]) -> int | None:
    """Return the number of tokens for a reply, from the first of its spellings that is set."""
    for key in REPLY_BUDGET_KEYS:
        if settings.get(key) is not None:
            return check_integer(key, settings[key], 1)
    return None


def _from_pretrained_keywords(metadata: Mapping[str, Any]) -> dict[str, Any]:
    keys = ("revision", "trust_remote_code", "subfolder")
    return {key: metadata[key] for key in keys if metadata.get(key)}


def _encode_function(lm: Any) -> Encode | None:
    """Return the model's `tok_encode` if it gives token ids. A chat API's returns the text."""
    try:
        encode: Encode = lm.tok_encode
        tokens: list[Any] = encode("a")
    except (AttributeError, NotImplementedError):
        return None
    if len(tokens) == 0 or isinstance(tokens[0], str):
        return None
    return encode


def _own_tokenizer(metadata: Mapping[str, Any], lm: Any, can_encode: bool) -> Any:
    """Return the model's `transformers` tokenizer, from the keys that RULER reads if need be."""
    tokenizer = getattr(lm, "tokenizer", None)
    if isinstance(tokenizer, PreTrainedTokenizerBase):
        return tokenizer
    for key in ("tokenizer", "tokenizer_path", "pretrained"):
        source: Any = metadata.get(key)
        if hasattr(source, "config"):  # a `transformers` model, and not its name
            source = source.name_or_path
        if source:
            return load_tokenizer(source, **_from_pretrained_keywords(metadata))
    if not can_encode:
        # The name of a model behind an API may be that of a tokenizer on the Hub, but need not be.
        with suppress(ValueError):
            return load_tokenizer(metadata.get("model"))
    return None


def _named_or_own_tokenizer(metadata: Mapping[str, Any], own_tokenizer: Any) -> Any:
    """Return the tokenizer that the user named, or else the model's."""
    named = metadata.get("tokenizer")
    if not named or str(named) == own_tokenizer.name_or_path:
        return own_tokenizer
    return load_tokenizer(named)


def _window_of_pretrained(metadata: Mapping[str, Any], tokenizer: Any) -> int:
    pretrained = metadata["pretrained"]
    config = getattr(pretrained, "config", None)
    if not config:
        try:
            config = AutoConfig.from_pretrained(pretrained, **_from_pretrained_keywords(metadata))
        except (OSError, ValueError) as error:
            raise ValueError(
                f"cannot learn the window of {pretrained!r:.80}, past which the harness would cut "
                "a prompt; state it as max_length"
            ) from error
    return int(resolve_max_length(config, tokenizer))


def _find_window(
    metadata: Mapping[str, Any], lm: Any, tokenizer: Any, ranks_choices: bool
) -> int | None:
    """Return the number of tokens past which the harness cuts a prompt, if that is known."""
    windows = [int(metadata[key]) for key in WINDOW_KEYS if metadata.get(key)]
    if hasattr(lm, "max_length"):
        # A request that goes to an API as text is not cut, whatever the `max_length`.
        sends_tokens = ranks_choices or getattr(lm, "tokenized_requests", True)
        if sends_tokens and lm.max_length:
            windows.append(lm.max_length)
    elif not windows and metadata.get("pretrained"):
        windows.append(_window_of_pretrained(metadata, tokenizer))
    return min(windows, default=None)


class ModelUnderTest(NamedTuple):
    """All that the prompts and their grading depend on in a model."""

    tokenizer: Any  # its own, from `transformers`, or None
    encode: Encode | None  # the back end's function, by which it cuts a prompt
    tokenizer_for_lengths: Any  # the `tokenizer` with which `prompts` fits the filler
    window: int | None  # in tokens, for a prompt and its reply together
    is_api: bool
    may_be_api: bool  # its arguments are like an API's, but its class and window are unknown
    hides_closing_mark: bool  # the harness removes the thinking, or the special token that ends it

    def count_tokens(self, text: str) -> int:
        """Count the tokens of a text, with any special tokens that the back end adds."""
        if not text:
            return 0
        if self.encode is not None:
            return len(self.encode(text))
        if self.tokenizer is not None:
            return len(self.tokenizer(text, verbose=False)["input_ids"])
        return DefaultCounter().text(text)

    def check_prompt_fits(self, row_id: str, context: Any, reply_tokens: int) -> None:
        """Raise `ValueError` if the harness would cut the start off this context."""
        window = DEFAULT_API_WINDOW if self.may_be_api else self.window
        # The context for a chat API is not a string, and is never cut.
        if not window or not isinstance(context, str):
            return
        prompt_tokens = self.count_tokens(context)
        if prompt_tokens + reply_tokens > window:
            raise ValueError(
                f"the harness would cut the start of {row_id}: its {prompt_tokens:,} tokens and "
                f"{reply_tokens:,} for the reply exceed the model's window of {window:,}. If the "
                "real window is larger, state it in --model_args as max_length (vllm: "
                "max_model_len, sglang: context_length, megatron_lm: seq_length); else lower "
                "max_seq_lengths in --metadata, or allow a shorter reply"
            )


def _refuse_appended_end_token(lm: Any, tokenizer: Any) -> None:
    """Refuse to rank if the harness would score an end token in place of a choice's first token."""
    is_causal = getattr(lm, "backend", "causal") == "causal"
    if is_causal and lm.tok_encode("a")[-1] == tokenizer.eos_token_id:
        raise ValueError(
            "the tokenizer appends its end token to every text, so the harness would score that "
            "token and not the choices; add add_bos_token=False to --model_args"
        )


def current_model(metadata: Mapping[str, Any], ranks_choices: bool) -> ModelUnderTest:
    """Describe the model of the running evaluation, as far as it is known yet."""
    lm = running_model()
    if isinstance(lm, CachingLM):
        lm = lm.lm
    encode = _encode_function(lm)
    tokenizer = _own_tokenizer(metadata, lm, can_encode=encode is not None)
    if ranks_choices and encode and tokenizer is not None:
        _refuse_appended_end_token(lm, tokenizer)
    tokenizer_for_lengths = None
    if tokenizer is not None:
        tokenizer_for_lengths = _named_or_own_tokenizer(metadata, tokenizer)
    elif encode is not None:
        tokenizer_for_lengths = BackEndCounter(encode, lm)
    window = _find_window(metadata, lm, tokenizer, ranks_choices)
    has_api_arguments = "base_url" in metadata or "model" in metadata
    sends_tokens = bool(metadata.get("tokenized_requests", True))
    is_unknown = window is None and not isinstance(lm, TemplateLM)
    think_end_token = metadata.get("think_end_token") or getattr(lm, "think_end_token", None)
    return ModelUnderTest(
        tokenizer,
        encode,
        with_system_message(tokenizer_for_lengths, running_system_instruction()),
        window,
        is_api=isinstance(lm, TemplateAPI),
        may_be_api=has_api_arguments and sends_tokens and is_unknown,
        hides_closing_mark=bool(think_end_token) or skips_closing_mark(tokenizer),
    )
