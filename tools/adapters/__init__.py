"""The interfaces of the tools that evaluate and train language models, a thin file each."""

from importlib import import_module
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    if name not in ("inspect", "lm_eval", "trl"):
        raise AttributeError(f"module 'synthsets.adapters' has no attribute {name!r}")
    return import_module(f"synthsets.adapters.{name}")
