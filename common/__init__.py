"""Synthetic research corpora, generated on demand from deterministic seeds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from synthsets._core.registry import corpora as corpora
    from synthsets._core.registry import path as path
    from synthsets.adapters.results import report as report
    from synthsets.delivery.evaluate import evaluate as evaluate
    from synthsets.delivery.load import load as load
    from synthsets.delivery.mix import concatenate as concatenate
    from synthsets.delivery.mix import curriculum as curriculum
    from synthsets.delivery.mix import mix as mix
    from synthsets.delivery.prompts import prompts as prompts
    from synthsets.delivery.rows import generate as generate
    from synthsets.delivery.rows import validate as validate
    from synthsets.delivery.sequences import sequences as sequences
    from synthsets.delivery.view import Batches as Batches
    from synthsets.delivery.view import View as View
    from synthsets.delivery.view import view as view
    from synthsets.export.build import build as build
    from synthsets.export.verify import verify as verify
    from synthsets.hub.push import push as push
    from synthsets.kit.flat_scores import metrics as metrics
    from synthsets.prompting.grading import grade as grade
    from synthsets.prompting.grading import reward as reward
    from synthsets.validation import InvalidRow as InvalidRow

__version__ = "0.3.0"

# Imported on first use, so that `import synthsets` and `synthsets --help` are instant.
_HOMES = {
    "Batches": "delivery.view",
    "InvalidRow": "validation",
    "View": "delivery.view",
    "build": "export.build",
    "concatenate": "delivery.mix",
    "corpora": "_core.registry",
    "curriculum": "delivery.mix",
    "evaluate": "delivery.evaluate",
    "generate": "delivery.rows",
    "grade": "prompting.grading",
    "load": "delivery.load",
    "metrics": "kit.flat_scores",
    "mix": "delivery.mix",
    "path": "_core.registry",
    "prompts": "delivery.prompts",
    "push": "hub.push",
    "report": "adapters.results",
    "reward": "prompting.grading",
    "sequences": "delivery.sequences",
    "validate": "delivery.rows",
    "verify": "export.verify",
    "view": "delivery.view",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "adapters":
        return import_module("synthsets.adapters")
    if name not in _HOMES:
        raise AttributeError(f"module 'synthsets' has no attribute {name!r}")
    return getattr(import_module(f"synthsets.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
