"""The graded rows in the logs of lm-evaluation-harness and of Inspect."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from synthsets._core.extras import requires_extra
from synthsets.arrays import Row
from synthsets.evaluation.grading import STATUSES

SAMPLES = re.compile(r"samples_(synthsets_.+)_(\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")
OF_A_PROMPT = {"corpus", "config", "id", "task", "floor", "meta"}


def _is_ours(row: Any) -> bool:
    return isinstance(row, Mapping) and row.keys() >= OF_A_PROMPT


def _lm_eval_run(samples: Path) -> dict[str, Any]:
    """The model and the evidence, from the results that were written beside the samples."""
    named = SAMPLES.fullmatch(samples.name)
    results = sorted(samples.parent.glob(f"*_{named[2]}.json")) if named else []
    run = json.loads(results[0].read_text(encoding="utf-8-sig")) if results else {}
    given = run.get("configs", {}).get(named and named[1], {}).get("metadata", {})
    model = run.get("model_name") or samples.absolute().parent.name.replace("__", "/")
    # Checkpoints of one model share its name.
    model += "".join(f"/{given[key]}" for key in ("subfolder",) if given.get(key))
    model += "".join(f"@{given[key]}" for key in ("revision",) if given.get(key, "main") != "main")
    return {"model": model, "evidence": given.get("evidence")}


def lm_eval_rows(path: Path) -> Iterator[Row]:
    run = _lm_eval_run(path)
    with path.open(encoding="utf-8-sig") as lines:
        for sample in map(json.loads, filter(str.strip, lines)):
            if not _is_ours(doc := sample.get("doc")):
                return
            ranked = isinstance(sample["filtered_resps"][0], list)
            if "score" in sample:
                status = next((name for name in STATUSES if sample.get(name)), STATUSES[0])
                graded = {"reward": sample["score"], "status": status}
            else:
                graded = {"reward": sample[doc["group"]]}  # 0.2.0 logged it under this name
            yield doc | run | graded | {"method": "ranked" if ranked else "generated"}


def inspect_rows(path: Path) -> Iterator[Row]:
    with requires_extra("inspect"):
        from inspect_ai.log import read_eval_log

    log = read_eval_log(str(path))
    model = log.eval.model
    if model.endswith("/local"):  # a name that means nothing
        model = log.eval.model_args.get("model_path", model)
    run = {"model": model, "evidence": log.eval.task_args.get("evidence"), "method": "generated"}
    for sample in log.samples or []:
        if _is_ours(sample.metadata) and sample.scores:  # one that failed has none
            row = sample.metadata | {"prompt": sample.input, "answer": sample.target}
            score = sample.scores.get("reward")
            status = (score.metadata or {}).get("status")
            yield row | run | {"reward": score.as_float(), "status": status}


def log_files(path: Path) -> list[Path]:
    """A folder's logs, the samples beside lm-eval's results, or else the file itself."""
    if path.is_dir():
        # Inspect starts a log's name with its time.
        patterns = ("samples_synthsets_*.jsonl", "*.eval", "????-??-??T*.json")
        return sorted(found for pattern in patterns for found in path.rglob(pattern))
    if time := re.search(r"_(\d{4}-\d\d-\d\dT[\d.-]+)\.json\Z", path.name):
        return sorted(path.parent.glob(f"samples_synthsets_*_{time[1]}.jsonl"))
    return [path]
