"""Synthetic research corpora, generated on demand from deterministic seeds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from synthsets._core.registry import corpora as corpora
    from synthsets._core.registry import path as path
    from synthsets.evaluation.evaluate import evaluate as evaluate
    from synthsets.evaluation.grading import Grade as Grade
    from synthsets.evaluation.grading import grade as grade
    from synthsets.evaluation.grading import reward as reward
    from synthsets.evaluation.metrics import metrics as metrics
    from synthsets.evaluation.report import Report as Report
    from synthsets.evaluation.results import report as report
    from synthsets.export.build import build as build
    from synthsets.export.verify import verify as verify
    from synthsets.hub.push import push as push
    from synthsets.loading.batches import Batches as Batches
    from synthsets.loading.load import load as load
    from synthsets.loading.mix import concatenate as concatenate
    from synthsets.loading.mix import curriculum as curriculum
    from synthsets.loading.mix import mix as mix
    from synthsets.loading.prompts import prompts as prompts
    from synthsets.loading.rows import generate as generate
    from synthsets.loading.rows import validate as validate
    from synthsets.loading.sequences import sequences as sequences
    from synthsets.loading.view import View as View
    from synthsets.loading.view import view as view
    from synthsets.validation import InvalidRow as InvalidRow

__version__ = "0.4.0"

# Imported on first use, so that `import synthsets` and `synthsets --help` are instant.
_LAZY_EXPORTS = {
    "Batches": "loading.batches",
    "Grade": "evaluation.grading",
    "InvalidRow": "validation",
    "Report": "evaluation.report",
    "View": "loading.view",
    "build": "export.build",
    "concatenate": "loading.mix",
    "corpora": "_core.registry",
    "curriculum": "loading.mix",
    "evaluate": "evaluation.evaluate",
    "generate": "loading.rows",
    "grade": "evaluation.grading",
    "load": "loading.load",
    "metrics": "evaluation.metrics",
    "mix": "loading.mix",
    "path": "_core.registry",
    "prompts": "loading.prompts",
    "push": "hub.push",
    "report": "evaluation.results",
    "reward": "evaluation.grading",
    "sequences": "loading.sequences",
    "validate": "loading.rows",
    "verify": "export.verify",
    "view": "loading.view",
}
__all__ = list(_LAZY_EXPORTS)


def __getattr__(name: str) -> Any:
    if name == "adapters":
        return import_module("synthsets.adapters")
    if name not in _LAZY_EXPORTS:
        raise AttributeError(f"module 'synthsets' has no attribute {name!r}")
    return getattr(import_module(f"synthsets.{_LAZY_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
