"""The model that Inspect is running, and a task's prompts as they are padded for that model."""

from functools import cache
from typing import Any, NamedTuple

from inspect_ai.model import ModelName, get_model

# This is private, but nothing else holds both the task's config and the keywords of `eval`.
from inspect_ai.model._generate_config import active_generate_config

from synthsets.adapters.counters import with_system_message
from synthsets.adapters.eval_datasets import eval_dataset, stop_sequences
from synthsets.arrays import Row
from synthsets.checks import as_unique_list
from synthsets.prompting.protocol import prompting_class
from synthsets.prompting.thinking import opens_thinking, skips_closing_mark, template_opens_thinking
from synthsets.tokenizers.loading import load_tokenizer

RowsByConfigAndId = dict[tuple[str, str], Row]


def server_reached_limit(output: Any) -> bool | None:
    """Return whether a server's reply used all its tokens, or None if the server does not say."""
    # A server that moves thinking out of a reply leaves nothing of one that was cut off there.
    if not output.completion or output.stop_reason in ("max_tokens", "model_length"):
        return True
    return False if output.stop_reason == "stop" else None


@cache
def _server_opens_thinking(tokenizer: str) -> bool:
    return template_opens_thinking(load_tokenizer(tokenizer), {})


class ModelUnderTest(NamedTuple):
    """Inspect's model, with the user's settings for generation."""

    model: Any
    config: Any

    @property
    def is_local(self) -> bool:
        return bool(ModelName(self.model).api == "hf")

    @property
    def tokenizer(self) -> Any:
        """The tokenizer of an `hf/` model, the name of a `vllm/` model's, and otherwise None."""
        if self.is_local:
            return self.model.api.tokenizer
        name = ModelName(self.model)
        if name.api != "vllm":
            return None
        for key in ("tokenizer", "tokenizer_path", "model_path"):
            if self.model.model_args.get(key):
                return self.model.model_args[key]
        return self.model.api.base_model  # the name may also hold an adapter, as "base:adapter"

    def generation_settings(self, max_tokens: int | None, style: str) -> dict[str, Any]:
        """Return the keywords for `generate`. Decoding is greedy unless the user chose otherwise.

        A solver's keywords override all others, so these must not contradict the user's.
        """
        config = self.config
        settings: dict[str, Any] = {}
        if max_tokens:
            settings["max_tokens"] = max_tokens
        stops = stop_sequences(style)
        if ModelName(self.model).api == "anthropic":  # it rejects a stop that is only white space
            stops = [stop for stop in stops if stop.strip()]
        stops = config.stop_seqs or stops
        if stops:
            settings["stop_seqs"] = stops

        sampling = (config.temperature, config.top_p, config.top_k)
        is_unset = all(value is None for value in sampling)
        greedy_by_default = is_unset and not self.model.model_args.get("do_sample")
        if not self.is_local:
            if greedy_by_default:
                settings["temperature"] = 0.0
        elif self.model.api.do_sample and (greedy_by_default or config.temperature == 0):
            # An `hf/` model always samples, and raises at a temperature of 0. Sampling from the top
            # token alone is greedy.
            settings |= {"top_k": 1, "temperature": 1.0}
        return settings

    def reached_limit(self, output: Any, max_tokens: int | None) -> bool | None:
        """Return whether a reply used all its tokens, or None if the provider does not say."""
        if self.is_local and output.usage:
            limit = max_tokens or self.model.api.max_tokens()
            return bool(limit and output.usage.output_tokens >= limit)
        return server_reached_limit(output)

    def starts_in_thinking(self, messages: list[Any], output: Any, at_limit: bool) -> bool:
        """Return whether the reply starts inside a thinking block whose opening we cannot see."""
        content = "" if output.empty else output.message.content
        if not isinstance(content, str) and any(part.type == "reasoning" for part in content):
            return False  # Inspect or the server has moved the thinking out of the text
        if not self.is_local:
            return at_limit and bool(self.tokenizer) and _server_opens_thinking(self.tokenizer)
        if skips_closing_mark(self.tokenizer):
            # Decoding hides the marks. Assume that a reply at its limit is still thinking, and that
            # any other has finished.
            return at_limit
        return opens_thinking(self.model.api.hf_chat(messages, []))


def current_model() -> ModelUnderTest:
    """Return the model of the running evaluation, or raise `ValueError` if none is chosen."""
    model = get_model()
    return ModelUnderTest(model, model.config.merge(active_generate_config()))


class TaskPrompts:
    """A task's rows. They are made once for each tokenizer, reply budget and system message."""

    def __init__(
        self, corpus: str, length: Any, config: Any, tokenizer: Any, settings: dict[str, Any]
    ) -> None:
        self.corpus = corpus
        self.config = config
        self.tokenizer = tokenizer
        lengths = as_unique_list(prompting_class(corpus).LENGTHS if length is None else length)
        # `-T length=1024,4096` arrives as a list of strings.
        self.lengths = [int(value) if str(value).isdecimal() else value for value in lengths]
        # The task's parameter `prompt_version` is the keyword `version` of `prompts`.
        self.settings = {key.removeprefix("prompt_"): value for key, value in settings.items()}
        self._cache: dict[tuple[Any, ...], RowsByConfigAndId] = {}
        try:
            model = current_model()
        except ValueError:  # the task is being made before any model is chosen
            model = None
        self.initial_rows = list(self._rows(model, lenient=length is None).values())

    def _rows(self, model: ModelUnderTest | None, lenient: bool) -> RowsByConfigAndId:
        tokenizer = self.tokenizer or None
        reply_tokens = self.settings.get("reply_tokens")
        system_message = None
        if model is not None:
            system_message = model.config.system_message
            tokenizer = tokenizer or model.tokenizer
            reply_tokens = model.config.max_tokens or reply_tokens
        key = (tokenizer, reply_tokens, system_message)
        if key not in self._cache:
            tokenizer = with_system_message(tokenizer, system_message)
            settings = {**self.settings, "tokenizer": tokenizer, "reply_tokens": reply_tokens}
            rows = eval_dataset(self.corpus, self.lengths, self.config, lenient=lenient, **settings)
            self._cache[key] = {(row["config"], row["id"]): row for row in rows}
        return self._cache[key]

    def row_for(self, model: ModelUnderTest, config: str, row_id: str) -> Row:
        """Return one row, padded to fit this model's tokenizer and reply budget."""
        return self._rows(model, lenient=False)[config, row_id]
