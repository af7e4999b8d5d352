"""`audit_sequences`: the scores of baselines that predict answer tokens without doing the task."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from synthsets.arrays import Array, Row
from synthsets.kit import IGNORED_LABEL, OffersSequences
from synthsets.loading.sequences import sequences
from synthsets.loading.splits import splits_of
from synthsets.loading.view import View
from synthsets.testing.baselines import scores_by_task

MAX_ROWS = 3000
MAX_TOKENS = 2**20
NO_TOKEN = -1
PREVIOUS_TOKENS = ("previous_1", "previous_2", "previous_3")


class Sample(NamedTuple):
    """Some rows of a view."""

    rows: pd.DataFrame  # each row's `task` and `floor`
    input_ids: list[Array]
    labels: pd.DataFrame  # a line for each token of an answer


def _describe_labels(rows: Sequence[Row]) -> pd.DataFrame:
    """Return the table `Sample.labels`. Its answers are numbered through all the rows."""
    ids = np.concatenate([row["input_ids"] for row in rows])
    labels = np.concatenate([row["labels"] for row in rows])
    row_starts = np.cumsum([0, *(len(row["labels"]) for row in rows)])
    offsets = np.flatnonzero(labels != IGNORED_LABEL)
    row_numbers = row_starts.searchsorted(offsets, "right") - 1
    positions = offsets - row_starts[row_numbers]
    table = pd.DataFrame(
        {
            "row": row_numbers,
            "task": np.array([row["task"] for row in rows], object)[row_numbers],
            "token": labels[offsets],
            "position": positions,
            # A row never starts with a label, so no answer runs on from one row to the next.
            "answer": (np.diff(offsets, prepend=-2) > 1).cumsum(),
        }
    )
    table["number"] = table.groupby("row").cumcount()
    table["place_in_answer"] = table.groupby("answer").cumcount()
    for back, name in enumerate(PREVIOUS_TOKENS, start=1):
        table[name] = np.where(positions >= back, ids[np.maximum(0, offsets - back)], NO_TOKEN)
    return table


def _sample(view: View) -> Sample:
    """Take the view's first rows, up to the limits on rows and on tokens."""
    rows = []
    tokens = 0
    for row in view[:MAX_ROWS]:
        rows.append(row)
        tokens += len(row["input_ids"])
        if tokens >= MAX_TOKENS:
            break
    table = pd.DataFrame({name: [row[name] for row in rows] for name in ("task", "floor")})
    return Sample(table, [row["input_ids"] for row in rows], _describe_labels(rows))


def _look_up(training: pd.DataFrame, keys: Sequence[str], value: str, test: pd.DataFrame) -> Array:
    """Return, for each test line, the commonest training value with the same task and keys."""
    keys = ["task", *keys]
    counts = training.groupby([*keys, value]).size().reset_index(name="count")
    table = counts.sort_values("count", kind="stable").drop_duplicates(keys, keep="last")
    found = test[keys].merge(table, how="left", on=keys)[value]
    return np.asarray(found.fillna(NO_TOKEN), np.int64)


def _constant_answer(training: Sample, test: Sample) -> Array:
    """Give each task's commonest whole answer."""
    lines = []
    for task, task_labels in training.labels.groupby("task"):
        tokens = task_labels["token"].tolist()
        bounds = [*np.flatnonzero(task_labels["place_in_answer"] == 0), len(tokens)]
        answers = Counter(tuple(tokens[start:stop]) for start, stop in pairwise(bounds))
        ((commonest, _),) = answers.most_common(1)
        lines += [(task, place, token) for place, token in enumerate(commonest)]
    table = pd.DataFrame(lines, columns=["task", "place_in_answer", "token"])
    return _look_up(table, ["place_in_answer"], "token", test.labels)


def _next_token(training: Sample, test: Sample) -> Array:
    """Give what most often followed the longest run of the last few tokens that training had."""
    predicted = np.full(len(test.labels), NO_TOKEN)
    for count in range(len(PREVIOUS_TOKENS) + 1):
        found = _look_up(training.labels, PREVIOUS_TOKENS[:count], "token", test.labels)
        predicted = np.where(found == NO_TOKEN, predicted, found)
    return predicted


def _sources(sample: Sample) -> pd.DataFrame:
    """Return a line for each label and each earlier position, `source`, that holds its token."""
    tokens = sample.labels["token"].to_numpy()
    lines = []
    sources = []
    for row, row_lines in sample.labels.groupby("row").indices.items():
        matching_lines, positions = np.nonzero(tokens[row_lines, None] == sample.input_ids[row])
        lines.append(row_lines[matching_lines])
        sources.append(positions)
    pairs = sample.labels.iloc[np.concatenate(lines)].assign(source=np.concatenate(sources))
    return pairs[pairs["source"] < pairs["position"]]


def _copy(sources: pd.DataFrame, key: str, test: Sample) -> Array:
    """Copy from the position that most often held the answer, for labels with the same `key`."""
    labels = test.labels
    found = _look_up(sources, [key], "source", labels)
    is_visible = (found != NO_TOKEN) & (found < labels["position"].to_numpy())
    row_starts = np.cumsum([0, *map(len, test.input_ids)])[labels["row"]]
    copied = np.concatenate(test.input_ids)[row_starts + np.where(is_visible, found, 0)]
    return np.where(is_visible, copied, NO_TOKEN)


def _row_scores(predicted: Array, test: Sample) -> pd.Series:
    """Return the share of each row's answers in which every token is right, as `evaluate` does."""
    labels = test.labels
    is_right = (labels["token"] == predicted).groupby([labels["row"], labels["answer"]]).all()
    return is_right.groupby("row").mean()


def _can_be_scored(builder: type[OffersSequences], view: View) -> bool:
    try:
        for row in view.select_columns(["config", "options"])[:1]:
            builder.check_scorable(row["config"], json.loads(row["options"]))
    except ValueError:
        return False
    return True


def audit_sequences(corpus: str, config: str | None = None, **options: Any) -> pd.DataFrame:
    """Score baselines on a config's `sequences`, to compare them with the stated floor.

    The baselines are fitted on the first split and scored on the last, or on two halves if there
    is only one. A split that `synthsets.evaluate` would refuse is left out. Each part has up to
    3,000 rows and about a million tokens. One baseline gives the best constant answer. The others
    are learned tables: one from the last three tokens to the next, and two from where an answer
    stands to a position to copy it from.

    Args:
        corpus: The name of a corpus that offers sequences.
        config: The name of a config, or None for the default one.
        **options: The corpus's options, as for `synthsets.sequences`.

    Returns:
        A table with a column for each task. Its first row, "rows", is the number of sequences, and
            its second is the mean "floor". Each other row is one baseline's mean score.

    Raises:
        ValueError: If there are too few rows to fit on some and score on others.

    Examples:
        >>> from synthsets.testing import audit_sequences
        >>> scores = audit_sequences("zoology_mqar", "L64-N16-V8192")["recall"].round(2)
        >>> scores[["floor", "copying, by the answer's position"]].tolist()
        [0.12, 0.12]
    """
    splits = splits_of(corpus, config, options)
    builder = cast(type[OffersSequences], splits.corpus)
    views = [sequences(corpus, config, split, **options) for split in splits.listed]
    views = [view for view in views if _can_be_scored(builder, view)]
    if not views:
        raise ValueError(f"no split of {corpus} can be scored with these options")
    training_view, test_view = views[0].shuffle(0), views[-1].shuffle(0)
    if len(views) == 1:
        training_view, test_view = training_view[::2], test_view[1::2]
    if not len(training_view) or not len(test_view):
        raise ValueError("an audit needs some rows to fit on, and others to score; raise rows")
    training, test = _sample(training_view), _sample(test_view)
    sources = _sources(training)
    predictions = {
        "the best constant answer": _constant_answer(training, test),
        "what followed the last three tokens": _next_token(training, test),
        "copying, by the answer's position": _copy(sources, "position", test),
        "copying, by the answer's number": _copy(sources, "number", test),
    }
    scores = {name: _row_scores(predicted, test) for name, predicted in predictions.items()}
    return scores_by_task(test.rows.assign(**scores))
