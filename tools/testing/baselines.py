"""`audit`: the scores of baselines, which answer a prompt without doing its task."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import pandas as pd

from synthsets.arrays import Row
from synthsets.evaluation.grading import reward
from synthsets.loading.prompts import prompts
from synthsets.testing.cases import Baseline, PromptCase

# A baseline sees only these columns, so that it cannot read the answer.
VISIBLE_COLUMNS = ("task", "prompt", "prefix", "choices")
MAX_ROWS = 600


# Several baselines in turn ask about the same row.
@lru_cache(maxsize=1)
def _find_choices(text: str, choices: frozenset[str]) -> list[str]:
    if any(" " in choice for choice in choices):
        return re.findall("|".join(map(re.escape, choices)), text)
    return [word for word in re.findall(r"-?\w+", text) if word in choices]


def _mentions(row: Row) -> list[str]:
    """Return each mention of a choice before the question, in order, or else one empty answer."""
    context = row["prompt"].rpartition("Question:")[0]
    return _find_choices(context, frozenset(row["choices"])) or [""]


def _choice_by_frequency(row: Row, rank: int) -> str:
    """Return the first choice with the highest count (rank 0), the next (1), or the lowest (-1)."""
    counts = Counter(_mentions(row))
    distinct_counts = sorted(set(counts.values()), reverse=True)
    wanted_count = distinct_counts[min(rank, len(distinct_counts) - 1)]
    return next(choice for choice, count in counts.items() if count == wanted_count)


# The baselines for any prompt that has choices. The cards show their names.
CHOICE_BASELINES: dict[str, Baseline] = {
    "the commonest choice in the text": lambda row: _choice_by_frequency(row, 0),
    "the next commonest": lambda row: _choice_by_frequency(row, 1),
    "the rarest": lambda row: _choice_by_frequency(row, -1),
    "the first named": lambda row: _mentions(row)[0],
    "the last named": lambda row: _mentions(row)[-1],
}


def _sample_rows(case: PromptCase, split: str) -> list[Row]:
    view = prompts(case.corpus, case.config, split, **case.settings)
    return list(view.shuffle(0)[:MAX_ROWS].to_table().to_pylist())


def _majority_baseline(training_rows: Sequence[Row], key: Callable[[Row], str]) -> Baseline:
    """Return a baseline that gives the most common answer of the training rows with its key."""
    answer_counts = defaultdict[str, Counter[str]](Counter)
    for row in training_rows:
        answer_counts[key(row)][row["answer"]] += 1
    most_common = {name: counts.most_common(1)[0][0] for name, counts in answer_counts.items()}
    return lambda row: most_common.get(key(row), "")


def _question_without_names(row: Row) -> str:
    """Drop the capitalized words, so that questions that differ only by a name count as one."""
    question = row["prompt"].rpartition("Question:")[2]
    return re.sub(r"[A-Z]\w+", "", question)


def _standard_baselines(case: PromptCase, rows: Sequence[Row]) -> dict[str, Baseline]:
    baselines: dict[str, Baseline] = {}
    other_splits = [split for split in case.splits if split != case.split]
    if other_splits:
        training_rows = _sample_rows(case, other_splits[0])
        by_task = _majority_baseline(training_rows, lambda row: row["task"])
        by_question = _majority_baseline(training_rows, _question_without_names)
        baselines["the commonest answer in training"] = by_task
        baselines["the same, for each question"] = by_question
    if all(row["choices"] for row in rows):
        baselines |= CHOICE_BASELINES
    return baselines


def _score(baseline: Baseline, row: Row) -> float:
    answer = baseline({name: row[name] for name in VISIBLE_COLUMNS})
    return reward(f"<answer>{answer}</answer>", row)


def audit(case: PromptCase, others: Mapping[str, Baseline] | None = None) -> pd.DataFrame:
    """Score baselines on up to 600 of a case's prompts, to compare them with the stated floor.

    Beside the case's own `scripts`, this runs two baselines that learn the most common answers from
    another split. If the prompts have choices, it also runs five that pick one by its mentions.

    Args:
        case: The prompts to score, with the corpus's own baselines.
        others: More baselines, by name, in the same form as the case's `scripts`.

    Returns:
        A table with a column for each task. Its first row, "rows", is the number of prompts, and
            its second is the mean "floor". Each other row is one baseline's mean score.
    """
    rows = _sample_rows(case, case.split)
    baselines = {**_standard_baselines(case, rows), **case.scripts, **(others or {})}
    records = []
    for row in rows:
        scores = {name: _score(baseline, row) for name, baseline in baselines.items()}
        records.append({"floor": row["floor"]} | scores)
    by_task = pd.DataFrame(records).groupby(pd.Series([row["task"] for row in rows]))
    return pd.concat([by_task.size().rename("rows"), by_task.mean()], axis=1).T
