"""The task class behind each YAML file of `lm_eval.path()`. Only the harness imports it."""

import json
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean, stdev
from typing import Any

from lm_eval.api.group import Group
from lm_eval.api.metrics import mean
from lm_eval.api.task import ConfigurableTask

from synthsets import __version__
from synthsets.adapters.eval_datasets import logger, stop_sequences
from synthsets.adapters.lm_eval import failure_metrics, overall_metrics
from synthsets.adapters.lm_eval_internals import running_gen_kwargs, running_num_fewshot
from synthsets.adapters.lm_eval_model import (
    REPLY_BUDGET_KEYS,
    ModelUnderTest,
    current_model,
    reply_budget_in,
)
from synthsets.adapters.lm_eval_settings import check_metadata, make_docs, prompt_style, with_shots
from synthsets.arrays import Row
from synthsets.evaluation.grading import Grade, grade
from synthsets.evaluation.ranking import continuations, grade_ranking
from synthsets.prompting.thinking import opens_thinking, template_opens_thinking
from synthsets.prompting.window import PromptsUnavailable

# The keys of a task's YAML that we read ourselves, and do not pass on to the harness.
CUSTOM_YAML_KEYS = ("class", "corpus", "ranks", "in_group", "num_fewshot")
# A reply is at its limit from this share of its budget, because its text may encode to fewer tokens
# than were generated.
AT_LIMIT_SHARE = 0.97


# A group's metric is None on the rows of every other group.
def _group_mean(values: list[float | None]) -> float:
    return fmean(value for value in values if value is not None)


def _clustered_stderr(values: list[tuple[str, float] | None]) -> float | str:
    """Return the standard error of a mean, given each value with the name of its context.

    Questions about one context are not independent. If each has its own, this is the usual formula.
    """
    pairs = [pair for pair in values if pair is not None]
    average = fmean(value for _, value in pairs)
    residuals = defaultdict[str, float](float)
    for context, value in pairs:
        residuals[context] += value - average
    if len(residuals) < 2:
        return "N/A"
    return float(stdev(residuals.values()) * len(residuals) ** 0.5 / len(pairs))


def _loggable(value: Any) -> Any:
    """Replace a model or a tokenizer with its name, because the harness deep-copies a config."""
    if hasattr(value, "name_or_path"):
        return value.name_or_path or type(value).__name__
    return value


class SynthsetsTask(ConfigurableTask):  # type: ignore[misc]
    """One corpus as a task, in which the model either writes replies or ranks the choices."""

    corpus: str
    metadata: Mapping[str, Any]  # the model's arguments and the user's `--metadata`
    ranks_choices: bool
    in_group: bool  # whether it runs as part of a group of tasks, and was not named by the user
    docs_made_for: tuple[ModelUnderTest, int | None] | None = None  # a model and a reply budget

    # The docs are made here, and not in `__init__`, because only `__new__` can return something
    # else in place of a task that has none.
    def __new__(cls, config: dict[str, Any] | None = None) -> Any:
        task = super().__new__(cls)
        if config is None:  # the task is being copied
            return task
        task.corpus = config.get("corpus", config["task"].removeprefix("synthsets_"))
        task.ranks_choices = config.get("ranks", False)
        task.in_group = config.get("in_group", False)
        num_fewshot = running_num_fewshot()
        if num_fewshot is None:
            num_fewshot = config.get("num_fewshot")
        task.metadata = with_shots(config["metadata"], num_fewshot)
        check_metadata(task.metadata)
        try:
            task._update_docs({**config.get("generation_kwargs", {}), **running_gen_kwargs()})
        except PromptsUnavailable as reason:
            if not task.in_group:
                raise
            logger.warning("%s is skipped: %s", config["task"], reason)
            # The harness crashes on a task with no docs, but accepts a group with no tasks.
            return Group(config["task"], alias=f"{config['task']} (skipped)")
        return task

    def __init__(self, config: dict[str, Any]) -> None:
        style = prompt_style(self.metadata, self.ranks_choices)
        defaults: dict[str, Any] = {
            "test_split": "test",
            "doc_to_text": "prompt",
            "doc_to_target": "answer",
            "gen_prefix": "prefix" if style == "completion" else None,
            "num_fewshot": 0,  # the harness must add no examples, because ours are in the prompt
            "metric_list": [],  # the metrics depend on the docs; see `aggregation`
        }
        if self.ranks_choices:
            defaults |= {"output_type": "multiple_choice", "doc_to_choice": "choices"}
        else:
            defaults["generation_kwargs"] = {"until": stop_sequences(style), "do_sample": False}
        overrides = {key: value for key, value in config.items() if key not in CUSTOM_YAML_KEYS}
        logged_metadata = {key: _loggable(value) for key, value in self.metadata.items()}
        logged_metadata["version"] = json.loads(self.docs[0]["meta"])["version"]
        # Grading may change in a release, so a report must not pool the runs of two releases.
        logged_metadata["synthsets_version"] = __version__
        super().__init__(config=defaults | overrides | {"metadata": logged_metadata})
        # Whether the chat template opened a thinking block, by each doc's config and id.
        self.opened_thinking: dict[tuple[str, str], bool] = {}

    def _reply_budget(self, generation_kwargs: Mapping[str, Any]) -> int | None:
        """Return the number of tokens that the user wants for a reply, or None for the default."""
        reply_tokens: int | None = self.metadata.get("reply_tokens")
        if self.ranks_choices:
            return reply_tokens
        from_generation_kwargs = reply_budget_in(generation_kwargs)
        if from_generation_kwargs is not None:
            return from_generation_kwargs
        if reply_tokens is not None:
            return reply_tokens
        return reply_budget_in(self.metadata)

    def _update_docs(self, generation_kwargs: Mapping[str, Any]) -> None:
        """Make the docs again if what is known of the model or the reply budget has changed."""
        reply_tokens = self._reply_budget(generation_kwargs)
        self.model = current_model(self.metadata, self.ranks_choices)
        if self.docs_made_for == (self.model, reply_tokens):
            return
        self.docs = make_docs(
            self.corpus,
            self.metadata,
            self.model,
            reply_tokens,
            ranks_choices=self.ranks_choices,
            in_group=self.in_group,
        )
        self.docs_made_for = (self.model, reply_tokens)
        self.row_groups = set(self.docs["group"])
        self.download()

    def download(self, *args: Any, **kwargs: Any) -> None:
        self.dataset = {"test": self.docs}
        self.task_docs = self.docs

    def build_all_requests(self, **keywords: Any) -> None:
        self._update_docs(self.config.generation_kwargs or {})
        # Report only the groups that `--limit` or `--samples` leaves, counting every rank's docs.
        docs = self.doc_iterator(limit=keywords.get("limit"), samples=keywords.get("samples"))
        self.row_groups = {doc["group"] for _, doc in docs}
        self.set_config("num_fewshot", 0)  # our shots are already in the prompts
        # The key of the harness's cache ignores `--metadata`, so it could serve another length.
        super().build_all_requests(**keywords | {"cache_requests": False})
        # The requests are built, so this adds no examples. It fills the table's column `n-shot`.
        self.set_config("num_fewshot", self.metadata.get("shots", 0))

    def doc_to_choice(self, doc: Row, doc_to_choice: Any = None) -> list[str]:
        return continuations(doc["choices"])

    def construct_requests(self, doc: Row, ctx: Any, **kwargs: Any) -> Any:
        requests = super().construct_requests(doc, ctx, **kwargs)
        if self.ranks_choices:
            # There is a request for each choice, whose arguments are (context, choice).
            choices = [request.arguments[1] for request in requests]
            reply_tokens = max(map(self.model.count_tokens, choices))
        else:
            # There is one request, whose arguments are (context, generation_kwargs).
            generation_kwargs = requests.arguments[1]
            reply_tokens = json.loads(doc["meta"])["reply_tokens"]
            for key in REPLY_BUDGET_KEYS:
                generation_kwargs.pop(key, None)
            generation_kwargs["max_gen_toks"] = reply_tokens  # every back end reads this spelling
            opened_thinking = isinstance(ctx, str) and opens_thinking(ctx)
            self.opened_thinking[doc["config"], doc["id"]] = opened_thinking
        self.model.check_prompt_fits(doc["id"], ctx, reply_tokens)
        return requests

    def _grade_reply(self, doc: Row, reply: Any) -> Grade:
        model = self.model
        text = reply if isinstance(reply, str) else ""
        limit = int(AT_LIMIT_SHARE * json.loads(doc["meta"])["reply_tokens"])
        # A server that moves thinking out of a reply leaves nothing of one that was cut off there.
        at_limit = model.count_tokens(text) >= limit or (model.is_api and not text)
        opened_thinking = self.opened_thinking.get((doc["config"], doc["id"]), False)
        if model.hides_closing_mark:
            # We never see the closing mark, so only its length shows that a reply did not reach it.
            opened_thinking = at_limit
        elif model.is_api and at_limit and not opened_thinking:
            # A chat server applies the template itself.
            opened_thinking = template_opens_thinking(model.tokenizer, {})
        # The harness gives no finish reason, so a shorter reply may still have been cut off.
        return grade(text, doc, opened_thinking=opened_thinking, at_limit=at_limit or None)

    def process_results(self, doc: Row, results: list[Any]) -> dict[str, Any]:
        if self.ranks_choices:
            result = grade_ranking([log_likelihood for log_likelihood, _ in results], doc)
        else:
            result = self._grade_reply(doc, results[0])
        scores = {"score": result.reward}
        for status in failure_metrics(self.ranks_choices):
            scores[status] = float(result.status == status)
        values: dict[str, float | None] = {**scores, "score_floor": doc["floor"]}
        # Every doc has every group's keys, because rank 0 looks up its own keys in all other ranks.
        for group in sorted(self.row_groups):
            is_own_group = group == doc["group"]
            values[group] = scores["score"] if is_own_group else None
            values[f"{group}_floor"] = doc["floor"] if is_own_group else None
        context = f"{doc['config']}/{doc['context']}"
        metrics: dict[str, Any] = {}
        for name, value in values.items():
            metrics[name] = value
            # This must follow its metric, to replace the standard error that the harness computes.
            metrics[f"{name}_stderr"] = None if value is None else (context, value)
        return metrics

    def aggregation(self) -> dict[str, Any]:
        functions = dict.fromkeys(overall_metrics(self.ranks_choices), mean)
        for group in self.row_groups:
            functions |= dict.fromkeys((group, f"{group}_floor"), _group_mean)
        return functions | {f"{name}_stderr": _clustered_stderr for name in functions}

    def higher_is_better(self) -> dict[str, bool]:
        names = [name for name in self.aggregation() if not name.endswith("_stderr")]
        return {name: name not in failure_metrics(self.ranks_choices) for name in names}
