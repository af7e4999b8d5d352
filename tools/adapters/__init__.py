"""Adapters for the tools that evaluate and train language models: lm-eval, Inspect and TRL."""

from importlib import import_module
from types import ModuleType


# Each adapter is imported on first use, because the tool that it needs may not be installed.
def __getattr__(name: str) -> ModuleType:
    if name not in ("inspect", "lm_eval", "trl"):
        raise AttributeError(f"module 'synthsets.adapters' has no attribute {name!r}")
    return import_module(f"synthsets.adapters.{name}")
