"""Calls a user's model for evaluation: a PyTorch module, or any function of a batch of ids."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

from synthsets.arrays import Array
from synthsets.checks import check_choice
from synthsets.kit.answers import outputs_at_labels
from synthsets.kit.padding import to_tensors


def _is_module(value: Any) -> bool:
    # A program that has not imported PyTorch has no modules.
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def _modules_behind(predict: Any) -> list[Any]:
    """Find the modules that `predict` runs, also when it is a wrapper such as a lambda."""
    candidates = [predict, getattr(predict, "__self__", None)]
    if isinstance(predict, partial):
        candidates += [*_modules_behind(predict.func), *predict.args, *predict.keywords.values()]
    elif inspect.isfunction(predict):
        variables = inspect.getclosurevars(predict)
        candidates += [*variables.nonlocals.values(), *variables.globals.values()]
        candidates += predict.__defaults__ or ()
    return list(filter(_is_module, candidates))


@contextmanager
def eval_mode(modules: list[Any]) -> Iterator[None]:
    # Each submodule gets its own mode back, because a user may have frozen some in eval mode.
    modes = {part: part.training for module in modules for part in module.modules()}
    try:
        for module in modules:
            module.eval()
        with sys.modules["torch"].no_grad():
            yield
    finally:
        for part, was_training in modes.items():
            part.training = was_training


class Model:
    """A user's `predict`, with what is known about how to call it."""

    def __init__(self, predict: Callable[[Any], Any], return_tensors: str | None) -> None:
        if not callable(predict):
            raise ValueError(f"predict must be a function of a batch of ids, not {predict!r:.60}")
        self.predict = predict
        self.modules = _modules_behind(predict)
        if return_tensors is None:
            return_tensors = "pt" if _is_module(predict) else "np"
        self.return_tensors = check_choice("return_tensors", return_tensors, ("np", "pt"))
        weights = [w for part in self.modules for w in chain(part.parameters(), part.buffers())]
        # A wrapper moves the ids itself. So does Accelerate for a module that it has offloaded.
        has_device = _is_module(predict) and weights and not weights[0].is_meta
        self.device = weights[0].device if has_device else "cpu"
        self.has_little_rounding = bool(weights) and all(
            weight.is_cpu and (weight.element_size() >= 4 or not weight.is_floating_point())
            for weight in weights
        )

    def outputs_at(self, ids: Array, is_label: Array) -> Any:
        """Return the id or the logits that predict each label, row after row."""
        inputs = to_tensors({"ids": ids.copy()}, self.return_tensors)["ids"]
        if self.return_tensors == "pt":
            inputs = inputs.to(self.device)
        elif not self.modules:
            return outputs_at_labels(self.predict(inputs), is_label)
        with eval_mode(self.modules):
            return outputs_at_labels(self.predict(inputs), is_label)
