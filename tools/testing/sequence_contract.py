"""The checks on a corpus that offers `sequences`. `Contract` runs them."""

import pickle
from typing import Any

import numpy as np

import synthsets
from synthsets.arrays import Array
from synthsets.kit import Collator
from synthsets.kit.padding import IGNORED_LABEL
from synthsets.loading.sequences import SCHEMA
from synthsets.loading.view import View
from synthsets.testing.baselines import assert_floors_hold
from synthsets.testing.cases import Case
from synthsets.testing.sequence_baselines import audit_sequences

SAMPLE_ROWS = 24
# Sequences are cheap, so their audit has more rows than that of prompts, and can be stricter.
MAX_SCORE_ABOVE_FLOOR = 0.01


def _answer_tokens(row: dict[str, Any]) -> list[int]:
    return [label for label in row["labels"] if label != IGNORED_LABEL]


def _mean_reward(predict: Any, view: View) -> float:
    return float(synthsets.evaluate(predict, view, batch_size=SAMPLE_ROWS).rows["reward"].mean())


def check_sequences(case: Case) -> None:
    """Check the rows' form, and that a perfect model scores 1 and no baseline over the floor."""
    whole = synthsets.sequences(case.corpus, case.config, case.split)
    assert len(whole) == case.counts[case.split]
    view = pickle.loads(pickle.dumps(whole.shuffle(0)[:SAMPLE_ROWS]))
    rows = view.to_table().to_pylist()
    assert view.column_names == SCHEMA.names
    for index, row in enumerate(rows):
        assert {name: np.asarray(cell).tolist() for name, cell in view[index].items()} == row
        assert (row["corpus"], row["config"]) == (case.corpus, case.config)
        assert row["task"]
        assert 0 <= row["floor"] <= 1
        assert len(row["labels"]) == len(row["input_ids"])
        # Nothing comes before the first token, so a causal model cannot predict it.
        assert row["labels"][0] == IGNORED_LABEL
        answers = _answer_tokens(row)
        assert answers
        assert all(0 <= token < view.vocab_size for token in row["input_ids"] + answers)

    def predict_the_labels(ids: Array) -> Array:
        labels: Array = Collator()(rows)["labels"]
        return np.roll(labels, -1, axis=1)

    def repeat_the_input(ids: Array) -> Array:
        return ids

    def predict_one_token(ids: Array) -> Array:
        return np.full_like(ids, _answer_tokens(rows[-1])[0])

    assert len({row["id"] for row in rows}) == len(rows)
    assert _mean_reward(predict_the_labels, view) == 1
    floor = np.mean([row["floor"] for row in rows])
    # Allow three standard errors, and two lucky rows for a floor near 0.
    tolerance = 3 * np.sqrt(floor * (1 - floor) / SAMPLE_ROWS) + 2 / SAMPLE_ROWS
    assert _mean_reward(repeat_the_input, view) <= floor + tolerance
    assert _mean_reward(predict_one_token, view) <= floor + tolerance
    scores = audit_sequences(case.corpus, case.config).drop(index=list(case.solvers))
    assert_floors_hold(scores, MAX_SCORE_ABOVE_FLOOR)
