"""The model that Inspect is running, with the user's settings, and the prompts that suit it."""

import json
from typing import Any, NamedTuple

from inspect_ai.model import ModelName, get_model

# Not public, but nothing else holds both the task's config and `eval`'s keywords.
from inspect_ai.model._generate_config import active_generate_config

from synthsets.adapters.eval_datasets import eval_dataset, stops_of
from synthsets.arrays import Row
from synthsets.checks import listed
from synthsets.prompting.protocol import prompting_class
from synthsets.prompting.thinking import opens_thinking, skips_closing_mark


class Model(NamedTuple):
    model: Any
    config: Any

    @property
    def is_local(self) -> bool:
        return bool(ModelName(self.model).api == "hf")

    @property
    def default_room(self) -> Any:
        return self.model.api.max_tokens()

    @property
    def tokenizer(self) -> Any:
        if self.is_local:
            return self.model.api.tokenizer
        name, given = ModelName(self.model), self.model.model_args
        sources = (given.get(key) for key in ("tokenizer", "tokenizer_path", "model_path"))
        return next(filter(None, sources), name.name) if name.api == "vllm" else None

    def settings(self, room: int | None, style: str) -> dict[str, Any]:
        """Only what the user left unset, since a solver's settings beat all others."""
        config = self.config
        settings = {"max_tokens": room, "stop_seqs": config.stop_seqs or stops_of(style)}
        chosen = (config.temperature, config.top_p, config.top_k)
        greedy = chosen == (None,) * 3 and not self.model.model_args.get("do_sample")
        settings = {key: value for key, value in settings.items() if value}
        if not self.is_local:
            return settings | ({"temperature": 0.0} if greedy else {})
        # `hf/` samples whatever the temperature, and raises at 0.
        samples = self.model.api.do_sample and (greedy or config.temperature == 0)
        return settings | ({"top_k": 1, "temperature": 1.0} if samples else {})

    def is_thinking(self, messages: list[Any], output: Any, at_limit: bool) -> bool:
        """Whether the reply starts inside a block that the chat template opened.

        A server moves thinking out of the reply, and so only a local model's can.
        """
        if not self.is_local or not opens_thinking(self.model.api.hf_chat(messages, [])):
            return False
        parts = output.message.content
        moved = not isinstance(parts, str) and any(part.type == "reasoning" for part in parts)
        return not moved and (at_limit or not skips_closing_mark(self.tokenizer))


def under_test() -> Model:
    model = get_model()
    return Model(model, model.config.merge(active_generate_config()))


class InspectExam:
    """A task's rows, by config and id, for each tokenizer and room that they are fitted to."""

    def __init__(
        self, corpus: str, length: Any, config: Any, tokenizer: Any, settings: dict[str, Any]
    ) -> None:
        # `-T length=1024,4096` arrives as a list of strings.
        given = listed(prompting_class(corpus).LENGTHS if length is None else length)
        self.lengths = [int(each) if str(each).isdecimal() else each for each in given]
        self.corpus, self.config, self.tokenizer = corpus, config, tokenizer
        self.settings = {key.removeprefix("prompt_"): value for key, value in settings.items()}
        self.fitted: dict[tuple[Any, Any], dict[tuple[str, str], Row]] = {}
        try:
            model = under_test()
        except ValueError:  # none is chosen yet
            model = None
        self.first_rows = self._rows(model, lenient=length is None)

    def _rows(self, model: Model | None, lenient: bool) -> dict[tuple[str, str], Row]:
        tokenizer = self.tokenizer or (model and model.tokenizer)
        room = (model and model.config.max_tokens) or self.settings.get("reply_tokens")
        if (tokenizer, room) not in self.fitted:
            settings: dict[str, Any] = self.settings | {
                "tokenizer": tokenizer,
                "reply_tokens": room,
            }
            rows = eval_dataset(self.corpus, self.lengths, self.config, lenient=lenient, **settings)
            self.fitted[tokenizer, room] = {(row["config"], row["id"]): row for row in rows}
        return self.fitted[tokenizer, room]

    def row(self, sample: Row, model: Model) -> Row | None:
        """The sample's row for this model, if it has a window to fit."""
        if not json.loads(sample["meta"])["window"]:
            return None
        return self._rows(model, lenient=False)[sample["config"], sample["id"]]
