"""The prompts that a harness runs for one corpus, each with the name that it is reported under."""

import json
import logging
from collections.abc import Sequence
from typing import Any

import datasets
import numpy as np
import pyarrow as pa

from synthsets._core.registry import builder_class
from synthsets.checks import check_integer, listed
from synthsets.loading.prompts import prompts
from synthsets.prompting.protocol import EvalConfig, prompting_class
from synthsets.prompting.window import EvidenceTooLong

DEFAULT_ROWS = 64
logger = logging.getLogger("synthsets")


def _first_rows(corpus: str, exam: EvalConfig, rows: int, settings: dict[str, Any]) -> pa.Table:
    options, rows = {**exam.options, **settings}, rows * exam.tasks
    view = prompts(corpus, exam.config, exam.split, **options)
    windows = {json.loads(meta)["window"] for meta in view[:: len(view) // 8 or 1]["meta"]}
    # The first rows of one length pose the same problems at every length.
    ladder = len(windows) == 1 and None not in windows
    if len(view) < rows and ladder:
        options["rows"] = rows // exam.tasks
        view = prompts(corpus, exam.config, exam.split, **options)
    elif len(view) < rows:
        logger.warning("%s has only %d rows of %s, not %d", corpus, len(view), exam.config, rows)
    return (view if ladder else view.shuffle(0))[:rows].to_table()


def _group(row: dict[str, Any], exam: EvalConfig) -> str:
    window = json.loads(row["meta"])["window"]
    return f"{row['task']}_{window}" if window and exam.tasks > 1 else str(window or row["task"])


def eval_dataset(
    corpus: str,
    lengths: int | Sequence[int],
    configs: str | Sequence[str] | None = None,
    rows: int = DEFAULT_ROWS,
    lenient: bool = False,
    **settings: Any,
) -> datasets.Dataset:
    """Up to `rows` prompts of each config, taken in turn so that a harness's limit meets them all.

    The further column `group` holds the row's length, task, or both. `settings` go to `prompts`.
    If `lenient`, a config whose evidence cannot fit is left out, unless none would be left.
    """
    rows = check_integer("rows", rows, 1)
    if configs is None:
        windows = dict.fromkeys(check_integer("a length", each, 1) for each in listed(lengths))
        exams = prompting_class(corpus).eval_configs(list(windows))
    else:
        builders = map(builder_class(corpus).recipe, listed(configs))
        exams = [EvalConfig(each.config.name, each.config.listed_splits[-1]) for each in builders]
    if not exams:
        raise ValueError("name at least one length or config")
    parts, groups, refusals = [], [], []
    for exam in exams:
        try:
            parts.append(part := _first_rows(corpus, exam, rows, settings))
            groups.append([_group(row, exam) for row in part.to_pylist()])
        except EvidenceTooLong as refusal:
            refusals.append((exam.config, refusal))
            if not lenient or len(refusals) == len(exams):
                raise
    for config, reason in refusals:
        logger.warning("%s leaves out %s: %s", corpus, config, reason)
    if len(set().union(*groups)) < sum(len(set(names)) for names in groups):  # never pool configs
        groups = [
            [f"{part['config'][0].as_py()}_{name}" for name in names]
            for part, names in zip(parts, groups, strict=True)
        ]
    turns = np.concatenate([np.arange(len(part)) for part in parts])
    whole = pa.concat_tables(parts).append_column("group", pa.chunked_array(groups, pa.string()))
    return datasets.Dataset(whole.take(np.argsort(turns, kind="stable")))


def stops_of(style: str) -> list[str]:
    """A base model runs on after its answer, to invent further questions."""
    return ["\n", ". "] if style == "completion" else []
