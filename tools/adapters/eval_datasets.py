"""Chooses the prompts that a harness runs for one corpus, and the names that they report under."""

import json
import logging
from collections.abc import Sequence
from typing import Any, cast

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthsets._core.registry import builder_class
from synthsets.arrays import Array
from synthsets.checks import as_unique_list, check_integer
from synthsets.loading.order import Shuffle
from synthsets.loading.prompt_index import questions_about
from synthsets.loading.prompts import Prompts, prompts
from synthsets.loading.view import View
from synthsets.prompting.protocol import EvalConfig, prompting_class
from synthsets.prompting.window import EvidenceTooLong, PromptsUnavailable

DEFAULT_ROWS = 64
ROWS_TO_CHECK_FOR_WINDOW = 8
# A task with a higher floor says too little about a model to count towards a mean with other tasks.
MAX_FLOOR_IN_MEAN = 0.5
ROWS_TO_CHECK_FOR_FLOOR = 96
logger = logging.getLogger("synthsets")


class FloorTooHigh(PromptsUnavailable):
    """Every task of a config has a floor that is too high for a group."""


def _eval_configs(
    corpus: str, lengths: int | Sequence[int], configs: str | Sequence[str] | None
) -> list[EvalConfig]:
    """Return the named configs, each with its last split, or else the corpus's defaults."""
    if configs is None:
        windows = [check_integer("a length", length, 1) for length in as_unique_list(lengths)]
        return prompting_class(corpus).eval_configs(list(dict.fromkeys(windows)))
    builder_configs = [
        builder_class(corpus).recipe(name).config for name in as_unique_list(configs)
    ]
    return [EvalConfig(config.name, config.listed_splits[-1]) for config in builder_configs]


def _has_one_window(view: View) -> bool:
    sample = view[:: max(1, len(view) // ROWS_TO_CHECK_FOR_WINDOW)]
    windows = {json.loads(meta)["window"] for meta in sample["meta"]}
    return len(windows) == 1 and None not in windows


def _task_floors(
    corpus: str, eval_config: EvalConfig, settings: dict[str, Any]
) -> dict[str, float]:
    """Return each task's mean floor, on rows that are the same for a run and for its control."""
    options = {**eval_config.options, **settings}
    options.pop("evidence", None)
    view = prompts(corpus, eval_config.config, eval_config.split, **options)
    sample = view.select_columns(["task", "floor"]).shuffle(0)[:ROWS_TO_CHECK_FOR_FLOOR]
    return dict(sample.to_table().to_pandas().groupby("task")["floor"].mean())


def _source_of(view: View) -> Prompts:
    return cast(Prompts, view.source)


def _choose_rows(
    corpus: str, eval_config: EvalConfig, rows_per_task: int, settings: dict[str, Any]
) -> pa.Table:
    """Choose some of the corpus's rows, and return all the questions about each."""
    config = eval_config.config
    options = {**eval_config.options, **settings}
    num_rows = rows_per_task * eval_config.tasks
    view = prompts(corpus, config, eval_config.split, **options)
    available = len(_source_of(view).rows)
    if _has_one_window(view):
        # This is one length of a sweep. Its first rows pose the same problems at every length, so
        # they are not shuffled, and a split that is too short is made longer.
        if available < num_rows:
            options["rows"] = rows_per_task
            view = prompts(corpus, config, eval_config.split, **options)
        chosen = np.arange(min(num_rows, len(_source_of(view).rows)))
    else:
        if available < num_rows:
            logger.warning("%s has only %d rows of %s, not %d", corpus, available, config, num_rows)
        chosen = Shuffle(available, seed=0, epoch=0)(np.arange(min(num_rows, available)))
    return view.table(questions_about(_source_of(view).runs, chosen), view.schema)


def _context_numbers(table: pa.Table) -> Array:
    """Number each row's context, from 0, in the order in which the contexts first occur."""
    return np.asarray(pd.factorize(table["context"].to_numpy())[0])


def _choose_rows_with_low_floors(
    corpus: str,
    eval_config: EvalConfig,
    rows_per_task: int,
    settings: dict[str, Any],
    low_floors_only: bool,
) -> pa.Table:
    """Choose rows as `_choose_rows` does, but from the tasks whose floor is low, if any is."""
    floors = _task_floors(corpus, eval_config, settings)
    too_easy = [task for task, floor in floors.items() if floor > MAX_FLOOR_IN_MEAN]
    if not too_easy:
        return _choose_rows(corpus, eval_config, rows_per_task, settings)

    listed = " and ".join(f"{task} ({floors[task]:.2f})" for task in too_easy)
    reason = f"the floor of {listed} is above {MAX_FLOOR_IN_MEAN}"
    if len(too_easy) == len(floors):
        if low_floors_only:
            raise FloorTooHigh(f"{reason}; name the corpus's task to run it")
        return _choose_rows(corpus, eval_config, rows_per_task, settings)
    logger.warning("%s leaves out some rows of %s: %s", corpus, eval_config.config, reason)
    if eval_config.tasks == 1:
        # The tasks share the config's rows, so the others make up for those that are left out.
        table = _choose_rows(corpus, eval_config, rows_per_task * len(floors), settings)
        table = table.filter(~pc.field("task").isin(too_easy))
        return table.filter(_context_numbers(table) < rows_per_task)
    table = _choose_rows(corpus, eval_config, rows_per_task, settings)
    return table.filter(~pc.field("task").isin(too_easy))


def _group_name(row: dict[str, Any], eval_config: EvalConfig) -> str:
    """Return the name of the row's metric, such as "hop2", "4096" or "lookup_4096"."""
    window = json.loads(row["meta"])["window"]
    if not window:
        return str(row["task"])
    if eval_config.tasks > 1:
        return f"{row['task']}_{window}"
    return str(window)


def _keep_configs_apart(groups: list[list[str]], tables: list[pa.Table]) -> list[list[str]]:
    """Put its config before every group's name, if two configs would otherwise share a name."""
    if len(set().union(*groups)) == sum(len(set(names)) for names in groups):
        return groups
    return [
        [f"{table['config'][0].as_py()}_{name}" for name in names]
        for table, names in zip(tables, groups, strict=True)
    ]


def eval_dataset(
    corpus: str,
    lengths: int | Sequence[int],
    configs: str | Sequence[str] | None = None,
    rows: int = DEFAULT_ROWS,
    lenient: bool = False,
    low_floors_only: bool = False,
    **settings: Any,
) -> datasets.Dataset:
    """Return the prompts on which a harness evaluates one corpus.

    Args:
        corpus: The name of a corpus.
        lengths: The windows, in tokens, from which the corpus chooses its default configs.
        configs: Configs to use instead of the defaults.
        rows: The greatest number of contexts from each config, or from each of its tasks if those
            are scored separately. Each gives one prompt, unless `questions` asks for more.
        lenient: Whether to leave out a config whose evidence cannot fit, unless none would be left.
        low_floors_only: Whether to refuse a config in which every task's floor is above 0.5. In any
            other config, such tasks are always left out.
        **settings: The keywords for `prompts`.

    Returns:
        The columns of `prompts`, and `group`, which holds each row's length, task, or both. The
            configs alternate, so that a harness that takes only the first rows sees them all. The
            questions about one context stay together, so that a server can cache their text.
    """
    rows = check_integer("rows", rows, 1)
    eval_configs = _eval_configs(corpus, lengths, configs)
    if not eval_configs:
        raise ValueError("name at least one length or config")

    tables = []
    groups = []
    left_out = []
    for eval_config in eval_configs:
        try:
            table = _choose_rows_with_low_floors(
                corpus, eval_config, rows, settings, low_floors_only
            )
        except (EvidenceTooLong, FloorTooHigh) as error:
            left_out.append((eval_config.config, error))
            if not lenient or len(left_out) == len(eval_configs):
                raise
        else:
            tables.append(table)
            groups.append([_group_name(row, eval_config) for row in table.to_pylist()])
    for config, reason in left_out:
        logger.warning("%s leaves out %s: %s", corpus, config, reason)

    group_column = pa.chunked_array(_keep_configs_apart(groups, tables), pa.string())
    joined = pa.concat_tables(tables).append_column("group", group_column)
    index_in_config = np.concatenate([_context_numbers(table) for table in tables])
    return datasets.Dataset(joined.take(np.argsort(index_in_config, kind="stable")))


def stop_sequences(style: str) -> list[str]:
    """Return where to stop generating. A base model would go on to invent further questions."""
    return ["\n", ". "] if style == "completion" else []
