"""The model that Inspect is running, and a task's prompts as they are padded for that model."""

from typing import Any, NamedTuple

from inspect_ai.model import ModelName, get_model

# This is private, but nothing else holds both the task's config and the keywords of `eval`.
from inspect_ai.model._generate_config import active_generate_config

from synthsets.adapters.eval_datasets import eval_dataset, stop_sequences
from synthsets.arrays import Row
from synthsets.checks import as_unique_list
from synthsets.prompting.protocol import prompting_class
from synthsets.prompting.thinking import opens_thinking, skips_closing_mark

RowsByConfigAndId = dict[tuple[str, str], Row]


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
        return name.name

    def generation_settings(self, max_tokens: int | None, style: str) -> dict[str, Any]:
        """Return the keywords for `generate`. Decoding is greedy unless the user chose otherwise.

        A solver's keywords override all others, so these must not contradict the user's.
        """
        config = self.config
        settings: dict[str, Any] = {}
        if max_tokens:
            settings["max_tokens"] = max_tokens
        stops = config.stop_seqs or stop_sequences(style)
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

    def used_all_tokens(self, output: Any, max_tokens: int | None) -> bool:
        """Return whether a local model's reply reached its limit, which it does not report."""
        if not self.is_local or not output.usage:
            return False
        limit = max_tokens or self.model.api.max_tokens()
        return bool(limit and output.usage.output_tokens >= limit)

    def starts_in_thinking(self, messages: list[Any], output: Any, at_limit: bool) -> bool:
        """Return whether the reply starts inside a thinking block that the chat template opened.

        A server moves the thinking out of the reply, so this can be true only of a local model.
        """
        if not self.is_local or not opens_thinking(self.model.api.hf_chat(messages, [])):
            return False
        content = output.message.content
        if not isinstance(content, str) and any(part.type == "reasoning" for part in content):
            return False  # Inspect has moved the thinking out of the text
        # If decoding hides the closing mark, assume that a reply which ended by itself had one.
        return at_limit or not skips_closing_mark(self.tokenizer)


def current_model() -> ModelUnderTest:
    """Return the model of the running evaluation, or raise `ValueError` if none is chosen."""
    model = get_model()
    return ModelUnderTest(model, model.config.merge(active_generate_config()))


class TaskPrompts:
    """A task's rows. They are made once for each tokenizer and reply budget that they must fit."""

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
        self._cache: dict[tuple[Any, Any], RowsByConfigAndId] = {}
        try:
            model = current_model()
        except ValueError:  # the task is being made before any model is chosen
            model = None
        self.initial_rows = list(self._rows(model, lenient=length is None).values())

    def _rows(self, model: ModelUnderTest | None, lenient: bool) -> RowsByConfigAndId:
        tokenizer = self.tokenizer or None
        reply_tokens = self.settings.get("reply_tokens")
        if model is not None:
            tokenizer = tokenizer or model.tokenizer
            reply_tokens = model.config.max_tokens or reply_tokens
        key = (tokenizer, reply_tokens)
        if key not in self._cache:
            settings = {**self.settings, "tokenizer": tokenizer, "reply_tokens": reply_tokens}
            rows = eval_dataset(self.corpus, self.lengths, self.config, lenient=lenient, **settings)
            self._cache[key] = {(row["config"], row["id"]): row for row in rows}
        return self._cache[key]

    def row_for(self, model: ModelUnderTest, config: str, row_id: str) -> Row:
        """Return one row, padded to fit this model's tokenizer and reply budget."""
        return self._rows(model, lenient=False)[config, row_id]
