"""The task behind each YAML file of `lm_eval.path()`. Only the harness imports it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from lm_eval.api.task import ConfigurableTask
from lm_eval.models.utils import resolve_max_length
from transformers import AutoConfig

from synthsets._core.registry import builder_class, corpora
from synthsets.adapters.exams import DEFAULT_LENGTHS, exam_dataset
from synthsets.arrays import Row
from synthsets.checks import check_choice
from synthsets.prompting.grading import reward
from synthsets.tokenizers.loading import load_tokenizer


def _loading(given: Mapping[str, Any]) -> dict[str, Any]:
    return {key: given[key] for key in ("revision", "trust_remote_code") if key in given}


def _tokenizer(given: Mapping[str, Any]) -> Any:
    """From the keys that RULER reads. An API's `model` need not be on the Hub."""
    if source := given.get("tokenizer") or given.get("pretrained"):
        return load_tokenizer(getattr(source, "name_or_path", source), **_loading(given))
    with suppress(ValueError):
        return load_tokenizer(given.get("model"))
    return None


def _model_window(given: Mapping[str, Any], tokenizer: Any) -> int | None:
    """Where the harness will cut prompts, if the model's arguments tell."""
    if stated := given.get("max_model_len") or given.get("max_length"):
        return int(stated)
    with suppress(KeyError, OSError, ValueError):
        config = AutoConfig.from_pretrained(given["pretrained"], **_loading(given))
        return int(resolve_max_length(config, tokenizer))
    return None


class SynthsetsTask(ConfigurableTask):  # type: ignore[misc]
    """`config["metadata"]` holds the model's arguments and the user's `--metadata`."""

    def __init__(self, config: dict[str, Any]) -> None:
        corpus, given = config["task"].removeprefix("synthsets_"), config["metadata"]
        self.tokenizer = _tokenizer(given)
        self.window = _model_window(given, self.tokenizer)
        within = [each for each in DEFAULT_LENGTHS if each <= (self.window or each)]
        configs = given.get("configs", {})
        if not isinstance(configs, Mapping):
            raise ValueError(f"configs must map a corpus to its configs, not be {configs!r}")
        for name in configs:
            check_choice("corpus", name, corpora())
        # `seed` and `tokenizer` are also arguments of models.
        options = {*builder_class(corpus).BUILDER_CONFIG_CLASS.option_names()} - {
            "seed",
            "tokenizer",
        }
        docs = exam_dataset(
            corpus,
            given.get("max_seq_lengths", within or self.window),
            configs.get(corpus),
            tokenizer=self.tokenizer,
            **{key: given[key] for key in ("shots", "reply_tokens", *options) if key in given},
        )
        self.docs = docs
        metrics = [name for group in set(docs["group"]) for name in (group, f"{group}_floor")]
        version = json.loads(docs[0]["meta"])["version"]
        super().__init__(
            config={
                "test_split": "test",
                "output_type": "generate_until",
                "doc_to_text": "prompt",
                "doc_to_target": "answer",
                "num_fewshot": 0,  # the harness's own would overflow the window; see `shots`
                "generation_kwargs": {"until": [], "do_sample": False},
                "process_results": self.process_results,
                "metric_list": [
                    {"metric": name, "aggregation": "mean", "higher_is_better": True}
                    for name in sorted(metrics)
                ],
            }
            | {key: value for key, value in config.items() if key != "class"}
            | {"metadata": given | {"version": version}}
        )

    def download(self, *args: Any, **kwargs: Any) -> None:
        self.dataset = {"test": self.docs}

    def construct_requests(self, doc: Row, ctx: Any, **kwargs: Any) -> Any:
        request, meta = super().construct_requests(doc, ctx, **kwargs), json.loads(doc["meta"])
        room = request.arguments[1].setdefault("max_gen_toks", meta["reply_tokens"])
        if self.tokenizer and self.window and isinstance(ctx, str):
            tokens = len(self.tokenizer(ctx, verbose=False)["input_ids"])
            if tokens + room > self.window:
                raise ValueError(
                    f"the harness would cut the start of {doc['id']}: its {tokens:,} tokens and "
                    f"{room:,} for the reply pass the model's window of {self.window:,}; in "
                    "--metadata, lower max_seq_lengths or raise reply_tokens"
                )
        return request

    def process_results(self, doc: Row, results: list[str]) -> dict[str, float]:
        return {doc["group"]: reward(results[0], doc), f"{doc['group']}_floor": doc["floor"]}
