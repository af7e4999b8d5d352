"""The adapter for lm-evaluation-harness: it writes the YAML files of our tasks and groups.

In the group `synthsets` a model writes a reply, and in `synthsets_choice` it ranks the choices.
Each group has a task for each corpus.
"""

import yaml

from synthsets._core.files import cache_folder, write_atomically
from synthsets._core.registry import builder_class, corpora
from synthsets.prompting.protocol import OffersPrompts, prompting_class
from synthsets.seeds import derive

__all__ = ["path"]

TASK_CLASS_LINE = "class: !function synthsets.adapters.lm_eval_task.SynthsetsTask\n"
SCORE_METRICS = ("score", "score_floor")


def failure_metrics(ranks_choices: bool) -> tuple[str, ...]:
    """Return the statuses of rows that gave no answer. A task reports the share of each."""
    return ("tied",) if ranks_choices else ("unreadable", "cut_off")


def overall_metrics(ranks_choices: bool) -> tuple[str, ...]:
    """Return the names of the metrics that a task reports over all its rows."""
    return SCORE_METRICS + failure_metrics(ranks_choices)


def _group_files(corpus_names: list[str], ranks_choices: bool) -> dict[str, str]:
    """Return the YAML of one group and of each of its tasks, by name."""
    suffix = "_choice" if ranks_choices else ""
    task_files = {}
    for corpus in corpus_names:
        task = f"synthsets_{corpus}{suffix}"
        config = {"task": task, "corpus": corpus, "ranks": ranks_choices}
        task_files[task] = yaml.safe_dump(config) + TASK_CLASS_LINE
    group = f"synthsets{suffix}"
    group_config = {
        "group": group,
        "task": [{"task": task, "in_group": True} for task in task_files],
        "aggregate_metric_list": [
            {"metric": metric, "aggregation": "mean", "weight_by_size": False}
            for metric in overall_metrics(ranks_choices)
        ],
    }
    return task_files | {group: yaml.safe_dump(group_config)}


def path() -> str:
    """Write the harness's task files for every installed corpus, including other packages'.

    Returns:
        The folder that holds them. Give it to the harness as `include_path`.
    """
    with_prompts = [name for name in corpora() if issubclass(builder_class(name), OffersPrompts)]
    with_choices = [name for name in with_prompts if prompting_class(name).HAS_CHOICES]
    files = _group_files(with_prompts, ranks_choices=False)
    files |= _group_files(with_choices, ranks_choices=True)
    # The folder is named for its content, so it never holds the task of an uninstalled corpus.
    folder = cache_folder("lm_eval", f"{derive(*files.values()):032x}").absolute()
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        write_atomically(folder / f"{name}.yaml", text.encode())
    return str(folder)
