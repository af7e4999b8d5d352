"""Blind scripts, which answer a prompt without doing its task, and what they earn."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import pandas as pd

from synthsets.arrays import Row
from synthsets.evaluation.grading import reward
from synthsets.loading.prompts import prompts
from synthsets.testing.cases import PromptCase

Script = Callable[[Row], str]
SEEN = ("task", "prompt", "prefix", "choices")
ROWS = 600


@lru_cache(maxsize=1)
def _named(text: str, choices: frozenset[str]) -> list[str]:
    if any(" " in choice for choice in choices):
        return re.findall("|".join(map(re.escape, choices)), text) or [""]
    return [item for item in re.findall(r"-?\w+", text) if item in choices] or [""]


def _mentions(row: Row) -> list[str]:
    """The choices, as often and in the order that the prompt names them before its question."""
    return _named(row["prompt"].rpartition("Question:")[0], frozenset(row["choices"]))


def _by_count(row: Row, rank: int) -> str:
    counts = Counter(_mentions(row))
    levels = sorted(set(counts.values()), reverse=True)
    return next(item for item in counts if counts[item] == levels[min(rank, len(levels) - 1)])


OVER_CHOICES: dict[str, Script] = {
    "the commonest choice in the text": lambda row: _by_count(row, 0),
    "the next commonest": lambda row: _by_count(row, 1),
    "the rarest": lambda row: _by_count(row, -1),
    "the first named": lambda row: _mentions(row)[0],
    "the last named": lambda row: _mentions(row)[-1],
}


def _rows(case: PromptCase, split: str) -> list[Row]:
    view = prompts(case.corpus, case.config, split, **case.settings)
    return list(view.shuffle(0)[:ROWS].to_table().to_pylist())


def _learnt(rows: Sequence[Row], key: Callable[[Row], str]) -> Script:
    answers = defaultdict[str, Counter[str]](Counter)
    for row in rows:
        answers[key(row)][row["answer"]] += 1
    best = {name: counts.most_common(1)[0][0] for name, counts in answers.items()}
    return lambda row: best.get(key(row), "")


def _question(row: Row) -> str:
    """Less any names, so that like questions are counted together."""
    return re.sub(r"[A-Z]\w+", "", row["prompt"].rpartition("Question:")[2])


def audit(case: PromptCase, others: Mapping[str, Script] | None = None) -> pd.DataFrame:
    """What each script earns, a line each, on up to 600 prompts, with a column for each task.

    The scripts are the case's, any `others`, those over its choices, and two that learn from
    another split. The lines "rows" and "floor" come first.
    """
    rows, scripts = _rows(case, case.split), dict[str, Script]()
    if training := [split for split in case.splits if split != case.split]:
        seen = _rows(case, training[0])
        scripts["the commonest answer in training"] = _learnt(seen, lambda row: row["task"])
        scripts["the same, for each question"] = _learnt(seen, _question)
    scripts |= OVER_CHOICES if all(row["choices"] for row in rows) else {}
    scripts |= {**case.scripts, **(others or {})}

    def earned(script: Script, row: Row) -> float:
        return reward(f"<answer>{script({name: row[name] for name in SEEN})}</answer>", row)

    lines = pd.DataFrame(
        {"floor": row["floor"]} | {name: earned(script, row) for name, script in scripts.items()}
        for row in rows
    ).groupby(pd.Series([row["task"] for row in rows]))
    return pd.concat([lines.size().rename("rows"), lines.mean()], axis=1).T
