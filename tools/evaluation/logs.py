"""The graded rows in the logs of lm-evaluation-harness and Inspect, and the run that made them."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from synthsets._core.extras import requires_extra
from synthsets._core.registry import builder_class, corpora
from synthsets.arrays import Row
from synthsets.evaluation.ranking import is_tied
from synthsets.evaluation.settings import (
    FINGERPRINT,
    SEED,
    encode,
    model_name,
    shareable,
    short_digest,
)

TIME = r"\d{4}-\d\d-\d\dT[\d.-]+"
SAMPLES_NAME = re.compile(rf"samples_(?P<task>synthsets_.+)_(?P<time>{TIME})\.jsonl")
RESULTS_NAME = re.compile(rf".*_(?P<time>{TIME})\.json")
PROMPT_COLUMNS = {"corpus", "config", "id", "task", "floor", "meta"}

# Everything in a log identifies its run, except for these names.
IGNORED = frozenset(
    [
        # These choose the rows, and each row states them itself.
        *("rows", "limit", "max_seq_lengths", "length", "config", "configs", "evidence"),
        *("shots", "style", "version", "prompt_version"),
        # These say where and how fast the work ran.
        *("device", "device_map", "batch_size", "batch_sizes", "max_batch_size"),
        *("num_concurrent", "max_connections", "max_retries", "timeout", "bootstrap_iters"),
        *("cache_dir", "use_cache", "config_source"),
    ]
)
LM_EVAL_SEEDS = ("random_seed", "numpy_seed", "torch_seed", "fewshot_seed")
LM_EVAL_DETAILS = (
    *("chat_template_sha", "max_length", "eot_token_id", "fewshot_as_multiturn"),
    *("lm_eval_version", "transformers_version"),
)


def _is_ours(row: Any) -> bool:
    return isinstance(row, Mapping) and row.keys() >= PROMPT_COLUMNS


def _without(mapping: Mapping[str, Any], names: Any) -> dict[str, Any]:
    return {name: value for name, value in mapping.items() if name not in names}


def _has_control(corpus: str) -> bool:
    if corpus not in corpora():
        return True
    return "evidence" in builder_class(corpus).BUILDER_CONFIG_CLASS.option_names()


def _run_columns(
    model: str, settings: Mapping[str, Any], details: Any, seeds: list[Any], first_row: Row
) -> dict[str, Any]:
    """Return the columns that all the rows of one log share."""
    meta = json.loads(first_row["meta"])
    # Only logs of 0.2.0 need this, because later rows state their evidence in `meta`.
    is_control = settings.get("evidence") == "removed" and _has_control(first_row["corpus"])
    # The rows record a corpus's options better than the log does: a file counts by its content.
    settings = _without(settings, {*IGNORED, *meta.get("options", ())})
    settings = {name: value for name, value in settings.items() if value != model}
    return {
        "model": model_name(model),
        "tags": encode({SEED: ",".join(map(str, seeds))}),
        "settings": encode(shareable(settings) | {FINGERPRINT: short_digest([model, details])}),
        "evidence": "removed" if is_control else "present",
    }


def _model_arguments(arguments: Any) -> dict[str, Any]:
    """lm-eval logs them as it got them: as a dict, or as text such as "a=1,b=2"."""
    if isinstance(arguments, Mapping):
        return dict(arguments)
    pairs = (part.partition("=") for part in re.split(r",\s*(?=\w+=)", arguments or ""))
    return {name.strip(): value for name, equals, value in pairs if equals}


def _lm_eval_run(samples: Path, first_row: Row, method: str) -> dict[str, Any]:
    """Describe the run from the results file that lm-eval wrote beside the samples."""
    name = SAMPLES_NAME.fullmatch(samples.name)
    results_files = sorted(samples.parent.glob(f"*_{name['time']}.json")) if name else []
    # lm-eval names the folder after the model, with "__" in place of each slash.
    folder_name = samples.absolute().parent.name.replace("__", "/")
    if not name or not results_files:
        # Nothing says how these samples were made, so they join no other run.
        return _run_columns(folder_name, {"method": method}, samples.name, [], first_row)

    results = json.loads(results_files[0].read_text(encoding="utf-8-sig"))
    config, task = results["config"], results["configs"][name["task"]]
    arguments = _model_arguments(config.get("model_args"))
    settings = arguments | task.get("metadata", {}) | task.get("generation_kwargs", {})
    settings |= {
        "method": method,
        "backend": config.get("model"),
        "chat_template": bool(results.get("chat_template")),
        "system_instruction": results.get("system_instruction"),
    }
    seeds = [*(config.get(key) for key in LM_EVAL_SEEDS), settings.pop(SEED, None)]
    details = [
        shareable(_without(arguments, {*IGNORED, SEED})),
        _without(config, {*IGNORED, *LM_EVAL_SEEDS, "model_args", "gen_kwargs"}),
        _without(task, {"metadata", "generation_kwargs", "task_alias"}),
        [results.get(key) for key in LM_EVAL_DETAILS],
    ]
    model = results.get("model_name") or folder_name
    return _run_columns(model, settings, details, seeds, first_row)


def _lm_eval_status(sample: Row, is_ranked: bool) -> str:
    if is_ranked:
        log_likelihoods = [float(response[0]) for response in sample["filtered_resps"]]
        return "tied" if is_tied(log_likelihoods) else "answered"
    return next((status for status in ("unreadable", "cut_off") if sample.get(status)), "answered")


def lm_eval_rows(path: Path) -> Iterator[Row]:
    """Yield the results in a file of lm-eval's samples, or none if it is another package's."""
    run: dict[str, Any] = {}
    with path.open(encoding="utf-8-sig") as lines:
        for sample in map(json.loads, filter(str.strip, lines)):
            row = sample.get("doc")
            if not _is_ours(row):
                return
            is_ranked = isinstance(sample["filtered_resps"][0], list)
            run = run or _lm_eval_run(path, row, "ranked" if is_ranked else "generated")
            # Release 0.2.0 logged the reward under the name of the row's group.
            reward = sample["score" if "score" in sample else row["group"]]
            yield row | run | {"reward": reward, "status": _lm_eval_status(sample, is_ranked)}


def _inspect_run(log: Any, first_row: Row) -> dict[str, Any]:
    spec, plan = (part.model_dump(mode="json", exclude_none=True) for part in (log.eval, log.plan))
    model = spec["model"]
    if model.endswith("/local"):  # This name says nothing about the model.
        model = spec["model_args"].get("model_path", model)
    generation = spec["model_generate_config"] | plan["config"]
    seeds = [generation.pop(SEED, None)]
    limits = {name: value for name, value in spec["config"].items() if name.endswith("_limit")}
    # The task's `seed` chooses the rows, so it is part of their ids.
    settings = spec["model_args"] | _without(spec["task_args"], {SEED}) | generation | limits
    settings |= {
        "method": "generated",
        "base_url": spec.get("model_base_url"),
        "solver": spec.get("solver"),
    }
    details = [shareable(_without(spec["model_args"], IGNORED)), plan["steps"], spec["packages"]]
    return _run_columns(model, settings, details, seeds, first_row)


def inspect_rows(path: Path) -> Iterator[Row]:
    """Yield the results in a log of Inspect, or none if it is another package's."""
    with requires_extra("inspect"):
        from inspect_ai.log import read_eval_log

    log = read_eval_log(str(path))
    run: dict[str, Any] = {}
    for sample in log.samples or []:
        if not _is_ours(sample.metadata):
            continue
        run = run or _inspect_run(log, sample.metadata)
        if sample.error:
            result = {"reward": 0.0, "status": "failed"}
        elif score := (sample.scores or {}).get("reward"):
            status = (score.metadata or {}).get("status")
            # Release 0.3.0 logged a sample that one of Inspect's limits stopped as unreadable.
            if sample.limit and status == "unreadable":
                status = "cut_off"
            result = {"reward": score.as_float(), "status": status}
        else:
            continue
        row = {"prompt": sample.input, "answer": sample.target, "attempt": sample.epoch}
        yield sample.metadata | row | run | result


def log_files(path: Path) -> list[Path]:
    """Return a folder's logs, the samples beside lm-eval's results file, or else the path."""
    if path.is_dir():
        # Inspect starts a log's name with its time.
        patterns = ("samples_synthsets_*.jsonl", "*.eval", "????-??-??T*.json")
        return sorted(file for pattern in patterns for file in path.rglob(pattern))
    if name := RESULTS_NAME.fullmatch(path.name):
        return sorted(path.parent.glob(f"samples_synthsets_*_{name['time']}.jsonl"))
    return [path]
