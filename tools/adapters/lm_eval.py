"""lm-evaluation-harness: the groups `synthsets` and `synthsets_choice`, with a task a corpus."""

import yaml

from synthsets._core.files import cache_folder, write_atomically
from synthsets._core.registry import builder_class, corpora
from synthsets.prompting.protocol import OffersPrompts, prompting_class
from synthsets.seeds import derive

__all__ = ["path"]

TASK_CLASS = "class: !function synthsets.adapters.lm_eval_task.SynthsetsTask\n"
RANKED, GENERATED = ("score", "score_floor"), ("score", "score_floor", "unreadable", "cut_off")


def _group(suffix: str, names: list[str]) -> dict[str, str]:
    tasks = {f"synthsets_{name}{suffix}": name for name in names}
    pages = {
        task: yaml.safe_dump({"task": task, "corpus": name, "ranks": bool(suffix)}) + TASK_CLASS
        for task, name in tasks.items()
    }
    group = {
        "group": f"synthsets{suffix}",
        "task": [{"task": task, "in_group": True} for task in tasks],
        "aggregate_metric_list": [
            {"metric": metric, "aggregation": "mean", "weight_by_size": False}
            for metric in (RANKED if suffix else GENERATED)
        ],
    }
    return pages | {f"synthsets{suffix}": yaml.safe_dump(group)}


def path() -> str:
    """The folder for the harness's `include_path`. It lists other packages' corpora too."""
    names = [name for name in corpora() if issubclass(builder_class(name), OffersPrompts)]
    ranked = [name for name in names if prompting_class(name).HAS_CHOICES]
    pages = _group("", names) | _group("_choice", ranked)
    folder = cache_folder("lm_eval", f"{derive(*pages.values()):032x}").absolute()
    folder.mkdir(parents=True, exist_ok=True)
    for name, page in pages.items():
        write_atomically(folder / f"{name}.yaml", page.encode())
    return str(folder)
