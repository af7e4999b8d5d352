"""Reads a few local variables of lm-evaluation-harness, which it does not pass to a task.

A task needs the model, for its tokenizer and its window. It needs `gen_kwargs`, `num_fewshot` and
the system instruction too, and gets those only after it is made, or never. If the model was made in
Python, the call stack is the only place to learn anything about it.
"""

import inspect
from collections.abc import Collection, Mapping
from typing import Any

# The tests check that `pyproject.toml` allows only this version.
SUPPORTED_VERSION = "0.4.13"
EVALUATOR_MODULE = "lm_eval.evaluator"


def _evaluator_variable(name: str, absent_from: Collection[str] = ()) -> Any:
    """Return a local variable of the evaluation that is calling us, or None if there is none.

    `absent_from` names the evaluator's functions that are known not to have the variable. If any
    other is running and the variable is nowhere, the harness has changed, and this raises.
    """
    functions = set()
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_globals.get("__name__") == EVALUATOR_MODULE:
            if name in frame.f_locals:
                return frame.f_locals[name]
            # A comprehension or an inner function counts as the function around it.
            functions.add(frame.f_code.co_qualname.partition(".")[0])
        frame = frame.f_back
    unexpected = functions.difference(absent_from)
    if unexpected:
        raise RuntimeError(
            f"cannot find the variable {name!r} in {EVALUATOR_MODULE}.{min(unexpected)}, and "
            f"without it prompts could be cut or have the wrong length; synthsets supports lm-eval "
            f"{SUPPORTED_VERSION}, so run `pip install lm_eval=={SUPPORTED_VERSION}`"
        )
    return None


def running_model() -> Any:
    """Return the harness's `LM`, or None if no evaluation is running."""
    return _evaluator_variable("lm")


def running_gen_kwargs() -> Mapping[str, Any]:
    """Return the user's `--gen_kwargs`, which are empty if no evaluation is running."""
    # Only `simple_evaluate` takes them. It calls `evaluate`, but users may call that directly.
    return _evaluator_variable("gen_kwargs", absent_from=["evaluate"]) or {}


def running_num_fewshot() -> int | None:
    """Return the user's `--num_fewshot`, or None if it is not set."""
    num_fewshot: int | None = _evaluator_variable("num_fewshot", absent_from=["evaluate"])
    return num_fewshot


def running_system_instruction() -> str | None:
    """Return the user's `--system_instruction`, or None if it is not set."""
    instruction: str | None = _evaluator_variable("system_instruction")
    return instruction
