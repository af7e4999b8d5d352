"""The prompts that a harness runs for one corpus, each with the name that it is reported under."""

import json
from collections.abc import Sequence
from typing import Any

import datasets
import numpy as np

from synthsets._core.registry import builder_class
from synthsets.checks import check_integer, listed
from synthsets.delivery.prompts import prompts
from synthsets.prompting.protocol import Exam, prompting_class

DEFAULT_LENGTHS = (1024, 4096)
DEFAULT_ROWS = 64


def exam_dataset(
    corpus: str,
    lengths: int | Sequence[int],
    configs: str | Sequence[str] | None = None,
    rows: int = DEFAULT_ROWS,
    **settings: Any,
) -> datasets.Dataset:
    """Up to `rows` prompts of each config, taken in turn so that a harness's limit meets them all.

    The further column `group` holds the row's length, or else its task. `settings` go to `prompts`.
    """
    rows = check_integer("rows", rows, 1)
    if configs is None:
        windows = dict.fromkeys(check_integer("a length", each, 1) for each in listed(lengths))
        exams = prompting_class(corpus).exams(list(windows))
    else:
        builders = map(builder_class(corpus).recipe, listed(configs))
        exams = [Exam(each.config.name, each.config.listed_splits[-1]) for each in builders]
    if not exams:
        raise ValueError("name at least one length or config")
    parts, groups = [], []
    for exam in exams:
        view = prompts(corpus, exam.config, exam.split, **{**exam.options, **settings})
        windows_held = {json.loads(meta)["window"] for meta in view[:: len(view) // 8 or 1]["meta"]}
        # The first rows of one length pose the same problems at every length.
        ladder = len(windows_held) == 1 and None not in windows_held
        part = (view if ladder else view.shuffle(0))[:rows].to_dataset()
        parts.append(part)
        windows_and_tasks = zip(map(json.loads, part["meta"]), part["task"], strict=True)
        groups.append([str(meta["window"] or task) for meta, task in windows_and_tasks])
    if len(set().union(*groups)) < sum(len(set(names)) for names in groups):  # never pool configs
        groups = [
            [f"{exam.config}_{name}" for name in names]
            for exam, names in zip(exams, groups, strict=True)
        ]
    whole = datasets.concatenate_datasets(parts)
    turns = np.concatenate([np.arange(len(part)) for part in parts])
    labelled = whole.add_column("group", [name for names in groups for name in names])
    return labelled.select(np.argsort(turns, kind="stable"), keep_in_memory=True)
