"""`audit`: the scores of baselines, which answer a prompt without doing its task."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from synthsets.arrays import Row
from synthsets.evaluation.grading import reward
from synthsets.loading.prompts import prompts
from synthsets.testing.cases import Baseline, Features, PromptCase
from synthsets.testing.mentions import (
    CHOICE_BASELINES,
    WORD,
    choice_features,
    question_without_names,
)
from synthsets.testing.ranker import Candidates, Ranker

# A baseline sees only these columns, so that it cannot read the answer.
VISIBLE_COLUMNS = ("task", "prompt", "prefix", "choices")
MAX_ROWS = 600
# The best constant is the one of this many common answers that earns most.
COMMON_ANSWERS = 8
MAX_SCORE_ABOVE_FLOOR = 0.1
LUCKY_ROWS = 2  # A floor near 0 has almost no standard error, and yet a guess can be right.


def _visible(row: Row) -> Row:
    return {name: row[name] for name in VISIBLE_COLUMNS}


def _reward(answer: str, row: Row) -> float:
    return reward(f"<answer>{answer}</answer>", row)


def _sample_rows(case: PromptCase, split: str) -> list[Row]:
    view = prompts(case.corpus, case.config, split, **case.settings)
    return list(view.shuffle(0)[:MAX_ROWS].to_table().to_pylist())


def _folds(case: PromptCase) -> list[tuple[list[Row], list[Row]]]:
    """Return pairs of the rows to fit on and the rows to score. A pair shares no context."""
    rows = _sample_rows(case, case.split)
    other_splits = [split for split in case.splits if split != case.split]
    if other_splits:
        return [(_sample_rows(case, other_splits[0]), rows)]
    contexts = list(dict.fromkeys(row["context"] for row in rows))
    first_half = set(contexts[::2])
    first = [row for row in rows if row["context"] in first_half]
    second = [row for row in rows if row["context"] not in first_half]
    return [(first, second), (second, first)]


def _majority_baseline(training_rows: Sequence[Row], key: Callable[[Row], str]) -> Baseline:
    """Return a baseline that gives the most common answer of the training rows with its key."""
    answer_counts = defaultdict[str, Counter[str]](Counter)
    for row in training_rows:
        answer_counts[key(row)][row["answer"]] += 1
    most_common = {name: counts.most_common(1)[0][0] for name, counts in answer_counts.items()}
    return lambda row: most_common.get(key(row), "")


def _best_constant(rows: Sequence[Row], answers: Sequence[str]) -> str:
    """Return the answer that earns most. It need not be the commonest, if several can be right."""
    if all(row["choices"] for row in rows):  # only one is right, so take the commonest
        return answers[0] if answers else ""
    return max(answers, key=lambda answer: sum(_reward(answer, row) for row in rows))


def _default_features(common_answers: Sequence[str], row: Row) -> Candidates:
    """Describe the row's choices. If it has none, offer the common answers in their place."""
    if row["choices"]:
        return choice_features(row)
    words = re.findall(WORD, question_without_names(row))
    return {answer: [answer, *((answer, word) for word in words)] for answer in common_answers}


def _learned_baseline(training_rows: Sequence[Row], features: Features) -> Baseline:
    ranker = Ranker([(features(_visible(row)), row["answer"]) for row in training_rows])
    return lambda row: ranker.pick(features(row))


def _fitted_baselines(case: PromptCase, training_rows: Sequence[Row]) -> dict[str, Baseline]:
    """Return the baselines that learn from the training rows of one task."""
    counts = Counter(row["answer"] for row in training_rows)
    common_answers = [answer for answer, _ in counts.most_common(COMMON_ANSWERS)]
    constant = _best_constant(training_rows, common_answers)
    features = case.features or partial(_default_features, common_answers)
    return {
        "the best constant answer": lambda row: constant,
        "the most common answer in training": _majority_baseline(training_rows, lambda row: ""),
        "the most common training answer to the same question": _majority_baseline(
            training_rows, question_without_names
        ),
        "a logistic regression on surface features": _learned_baseline(training_rows, features),
    }


def _scores(baselines: Mapping[str, Baseline], row: Row) -> dict[str, float]:
    answers = {name: baseline(_visible(row)) for name, baseline in baselines.items()}
    # Baselines often agree, and grading is most of an audit's work.
    rewards = {answer: _reward(answer, row) for answer in set(answers.values())}
    return {name: rewards[answer] for name, answer in answers.items()}


def scores_by_task(scores: pd.DataFrame) -> pd.DataFrame:
    """Turn each row's `task`, `floor` and baselines' scores into the table that an audit gives."""
    by_task = scores.groupby("task")
    return pd.concat([by_task.size().rename("rows"), by_task.mean()], axis=1).T


def assert_floors_hold(table: pd.DataFrame, margin: float = MAX_SCORE_ABOVE_FLOOR) -> None:
    """Fail if a baseline in an audit's table scores clearly above its task's floor."""
    floor = table.loc["floor"]
    # On a task with few rows, a baseline can be further above the floor by luck.
    standard_error = np.sqrt(floor * (1 - floor) / table.loc["rows"])
    luck = np.maximum(3 * standard_error, LUCKY_ROWS / table.loc["rows"])
    limit = floor + np.maximum(margin, luck)
    too_high = table.drop(["rows", "floor"]) > limit
    assert not too_high.any(axis=None), f"a baseline beats the floor:\n{table.round(3).to_string()}"


def audit(case: PromptCase, others: Mapping[str, Baseline] | None = None) -> pd.DataFrame:
    """Score baselines on up to 600 of a case's prompts, to compare them with the stated floor.

    Beside the case's own `scripts`, four baselines are fitted for each task: the constant answer
    that earns most, the most common answer, the most common for each question, and a logistic
    regression over the case's `features`. They learn from another split. If there is none, each
    half of the contexts is scored after learning from the other. If the prompts have choices, five
    more baselines pick one by its mentions.

    Args:
        case: The prompts to score, with the corpus's own baselines.
        others: More baselines, by name, in the same form as the case's `scripts`.

    Returns:
        A table with a column for each task. Its first row, "rows", is the number of prompts, and
            its second is the mean "floor". Each other row is one baseline's mean score.
    """
    records = []
    for training_rows, rows in _folds(case):
        unfitted = {**case.scripts, **(others or {})}
        if all(row["choices"] for row in rows):
            unfitted = CHOICE_BASELINES | unfitted
        fitted = {
            task: _fitted_baselines(case, [row for row in training_rows if row["task"] == task])
            for task in {row["task"] for row in rows}
        }
        for row in rows:
            scores = _scores(fitted[row["task"]] | unfitted, row)
            records.append({"task": row["task"], "floor": row["floor"]} | scores)
    return scores_by_task(pd.DataFrame(records))
