"""The task behind each YAML file of `lm_eval.path()`. Only the harness imports it."""

import json
from collections.abc import Mapping
from statistics import fmean, stdev
from typing import Any

import numpy as np
from lm_eval.api.group import Group
from lm_eval.api.metrics import mean
from lm_eval.api.task import ConfigurableTask

from synthsets.adapters.eval_datasets import logger, stops_of
from synthsets.adapters.lm_eval import GENERATED, RANKED
from synthsets.adapters.lm_eval_model import ROOM_KEYS, Model, room_in, running
from synthsets.adapters.lm_eval_settings import check_keys, docs_of, style_of
from synthsets.arrays import Row
from synthsets.evaluation.grading import grade
from synthsets.prompting.thinking import opens_thinking, skips_closing_mark
from synthsets.prompting.window import PromptsUnavailable

OWN_KEYS = ("class", "corpus", "ranks", "in_group")
AT_LIMIT = 0.97  # of its room: a reply's text may encode to fewer tokens than were generated


def _mean_of_own(values: list[float | None]) -> float:
    return fmean(value for value in values if value is not None)


def _error_of_own(values: list[float | None]) -> float | str:
    own = [value for value in values if value is not None]
    return float(stdev(own) / len(own) ** 0.5) if len(own) > 1 else "N/A"


def _for_the_log(value: Any) -> Any:
    """The harness copies a task's config whole, and would copy a model that stood in it."""
    is_object = hasattr(value, "name_or_path")
    return (value.name_or_path or type(value).__name__) if is_object else value


class SynthsetsTask(ConfigurableTask):  # type: ignore[misc]
    """`config["metadata"]` holds the model's arguments and the user's `--metadata`."""

    corpus: str
    given: Mapping[str, Any]
    ranks: bool
    in_group: bool
    fitted_to: tuple[Model, int | None] | None = None

    def __new__(cls, config: dict[str, Any] | None = None) -> Any:
        task = super().__new__(cls)
        if config is None:  # a copy
            return task
        task.corpus = config.get("corpus", config["task"].removeprefix("synthsets_"))
        task.ranks, task.in_group = config.get("ranks", False), config.get("in_group", False)
        task.given = config["metadata"]
        check_keys(task.given)
        try:
            task.fit(config.get("generation_kwargs", {}) | (running("gen_kwargs") or {}))
        except PromptsUnavailable as reason:
            if not task.in_group:
                raise
            logger.warning("%s is skipped: %s", config["task"], reason)
            # The harness crashes on a task with no documents, but takes a group with no tasks.
            return Group(config["task"], alias=f"{config['task']} (skipped)")
        return task

    def __init__(self, config: dict[str, Any]) -> None:
        style = style_of(self.given, self.ranks)
        own: dict[str, Any] = {
            "test_split": "test",
            "doc_to_text": "prompt",
            "doc_to_target": "answer",
            "gen_prefix": "prefix" if style == "completion" else None,
            "num_fewshot": 0,  # the harness's own would overflow the window; see `shots`
            "metric_list": [],  # they depend on the documents; see `aggregation`
        }
        if self.ranks:
            own |= {"output_type": "multiple_choice", "doc_to_choice": "choices"}
        else:
            own["generation_kwargs"] = {"until": stops_of(style), "do_sample": False}
        metadata = {key: _for_the_log(value) for key, value in self.given.items()}
        metadata["version"] = json.loads(self.docs[0]["meta"])["version"]
        theirs = {key: value for key, value in config.items() if key not in OWN_KEYS}
        super().__init__(config=own | theirs | {"metadata": metadata})
        self.opened: dict[tuple[str, str], bool] = {}

    def fit(self, generation: Mapping[str, Any]) -> None:
        """Make the prompts for the model and the reply's room, as far as they are known by now."""
        room = self.given.get("reply_tokens")
        if not self.ranks:
            room = room_in(generation) or (room_in(self.given) if room is None else room)
        self.model = Model.under_test(self.given, self.ranks)
        if self.fitted_to != (self.model, room):
            self.docs = docs_of(
                self.corpus, self.given, self.model, room, self.ranks, self.in_group
            )
            self.fitted_to, self.groups = (self.model, room), set(self.docs["group"])
            self.download()

    def download(self, *args: Any, **kwargs: Any) -> None:
        self.dataset, self.task_docs = {"test": self.docs}, self.docs

    def build_all_requests(self, **keywords: Any) -> None:
        self.fit(self.config.generation_kwargs or {})
        taken = self.doc_iterator(limit=keywords.get("limit"), samples=keywords.get("samples"))
        self.groups = {doc["group"] for _, doc in taken}  # of every rank
        # The cache's key ignores `--metadata`, so it would serve another length's prompts.
        super().build_all_requests(**keywords | {"cache_requests": False})

    def construct_requests(self, doc: Row, ctx: Any, **kwargs: Any) -> Any:
        requests = super().construct_requests(doc, ctx, **kwargs)
        if self.ranks:
            room = max(self.model.tokens(request.arguments[1]) for request in requests)
        else:
            # Back ends differ in which spellings they read, and all read this one.
            room, settings = json.loads(doc["meta"])["reply_tokens"], requests.arguments[1]
            for key in ROOM_KEYS:
                settings.pop(key, None)
            settings["max_gen_toks"] = room
            self.opened[doc["config"], doc["id"]] = isinstance(ctx, str) and opens_thinking(ctx)
        self.model.require_whole(doc["id"], ctx, room)
        return requests

    def _graded(self, doc: Row, reply: Any) -> dict[str, float]:
        room, model = json.loads(doc["meta"])["reply_tokens"], self.model
        at_limit = isinstance(reply, str) and model.tokens(reply) >= int(AT_LIMIT * room)
        opened = self.opened.get((doc["config"], doc["id"]), False)
        # Where the closing mark is stripped, only its length tells a reply that never closed.
        if model.strips_thinking or (opened and skips_closing_mark(model.tokenizer)):
            opened = at_limit
        earned, status, _ = grade(reply, doc, opened_thinking=opened, at_limit=at_limit)
        return {"score": earned} | {name: float(status == name) for name in GENERATED[2:]}

    def process_results(self, doc: Row, results: list[Any]) -> dict[str, float | None]:
        if self.ranks:
            logs = np.array([log for log, _ in results], float)
            if np.isnan(logs).any():
                raise ValueError(f"the model gave NaN for {doc['id']}; try a wider dtype")
            scores = {"score": float(doc["choices"][logs.argmax()] == doc["answer"])}
        else:
            scores = self._graded(doc, results[0])
        metrics: dict[str, float | None] = {**scores, "score_floor": doc["floor"]}
        # Rank 0 looks up its own keys in every other rank, so each document holds them all.
        for group in sorted(self.groups):
            for name, value in ((group, scores["score"]), (f"{group}_floor", doc["floor"])):
                metrics[name] = metrics[f"{name}_stderr"] = value if group == doc["group"] else None
        return metrics

    def aggregation(self) -> dict[str, Any]:
        found = dict.fromkeys(RANKED if self.ranks else GENERATED, mean)
        for name in (f"{group}{ending}" for group in self.groups for ending in ("", "_floor")):
            found |= {name: _mean_of_own, f"{name}_stderr": _error_of_own}
        return found

    def higher_is_better(self) -> dict[str, bool]:
        names = (name for name in self.aggregation() if not name.endswith("_stderr"))
        return {name: name not in GENERATED[2:] for name in names}
