"""A report as text for a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from tabulate import tabulate

from synthsets.evaluation.columns import FAULTS, MODEL_METRICS
from synthsets.evaluation.length_sweeps import LEAK

_OVER_A_FIFTH = "over a fifth of the rows gave no answer, most often because"
EXPLANATIONS = {
    "unreadable": f"{_OVER_A_FIFTH} the reply could not be read. Rank the choices, with the group "
    "synthsets_choice, or add shots.",
    "cut_off": f"{_OVER_A_FIFTH} the reply was cut off. Allow a longer reply, with max_gen_toks or "
    "max_tokens, and choose lengths that leave room for it. In Inspect, raise any --token-limit.",
    "failed": f"{_OVER_A_FIFTH} the model failed. In a harness, see the errors in its log. In "
    "evaluate, the logits held NaN: check the training run, or use a wider dtype.",
    "tied": f"{_OVER_A_FIFTH} all choices were equally likely. Check that the tokenizer appends "
    "no end token, and use a wider dtype.",
    LEAK: "the control, which has no evidence, beats the floor. The answer reaches the model in "
    "another way: check that the model is causal, and that it was not trained on these rows.",
}


def printable(value: Any) -> str:
    """Return a value as one line of text, with escapes in place of control characters."""
    if pd.isna(value):
        return "-"
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def describe(line: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    """Name a line by some of its columns, as in ["gpt", "width=64"]."""
    self_explanatory = ("model", "corpus", "config", "sweep", "task")
    return [
        printable(line[name] if name in self_explanatory else f"{name}={printable(line[name])}")
        for name in names
        if not pd.isna(line[name])
    ]


def table_text(lines: pd.DataFrame, keys: Sequence[str]) -> str:
    """Lay out the keys and figures of the lines, without the columns that say nothing."""
    keys = [name for name in keys if not (lines[name].isna() | lines[name].isin([""])).all()]
    counts = ["rows", "runs"] if (lines["runs"] > 1).any() else ["rows"]
    # A control's score means less if it has fewer rows, as after a run that was stopped.
    if ((lines["control_rows"] > 0) & (lines["control_rows"] < lines["rows"])).any():
        counts.append("control_rows")
    figures = ["score", "low", "high", "floor"]
    figures += [name for name in ("control", *MODEL_METRICS) if lines[name].notna().any()]
    figures += [name for name in FAULTS if (lines[name] > 0).any()]

    cells = [
        [
            *(printable(line[name]) for name in [*keys, *counts]),
            *("-" if pd.isna(line[name]) else f"{line[name]:.3f}" for name in figures),
            f"not measured ({line['cause']})" if line["cause"] else "",
        ]
        for line in lines.astype(object).to_dict("records")
    ]
    headers = [*map(printable, [*keys, *counts, *figures]), ""]
    sides = ["right" if name == "length" else "left" for name in keys]
    sides += [*["right"] * len(counts + figures), "left"]
    return tabulate(cells, headers, "plain", disable_numparse=True, colalign=sides)


def explanations(lines: pd.DataFrame) -> list[str]:
    """Give the cause and the remedy for each kind of line that was not measured."""
    causes = set(lines["cause"])
    return [
        f"Not measured ({name}): {text}" for name, text in EXPLANATIONS.items() if name in causes
    ]
