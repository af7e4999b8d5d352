"""lm-evaluation-harness: a task `synthsets_<corpus>` for each corpus, and the group `synthsets`."""

import yaml

from synthsets._core.files import cache_folder, write_atomically
from synthsets._core.registry import builder_class, corpora
from synthsets.prompting.protocol import OffersPrompts
from synthsets.seeds import derive

__all__ = ["path"]

TASK_CLASS = "class: !function synthsets.adapters.lm_eval_task.SynthsetsTask\n"


def path() -> str:
    """The folder for the harness's `include_path`. It lists other packages' corpora too."""
    names = [name for name in corpora() if issubclass(builder_class(name), OffersPrompts)]
    tasks = [f"synthsets_{name}" for name in names]
    pages = {task: yaml.safe_dump({"task": task}) + TASK_CLASS for task in tasks}
    pages["synthsets"] = yaml.safe_dump({"group": "synthsets", "task": tasks})
    folder = cache_folder("lm_eval", f"{derive(*pages.values()):032x}").absolute()
    folder.mkdir(parents=True, exist_ok=True)
    for name, page in pages.items():
        write_atomically(folder / f"{name}.yaml", page.encode())
    return str(folder)
