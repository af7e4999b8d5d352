"""What a corpus that offers `sequences` promises of them. `Contract` runs this check."""

import pickle
from typing import Any

import numpy as np

import synthsets
from synthsets.arrays import Array
from synthsets.kit import Collator
from synthsets.testing.cases import Case

SAMPLE = 24


def check_sequences(case: Case) -> None:
    whole = synthsets.sequences(case.corpus, case.config, case.split)
    assert len(whole) == case.counts[case.split]
    view = pickle.loads(pickle.dumps(whole.shuffle(0)[:SAMPLE]))
    rows = view.to_table().to_pylist()
    assert view.column_names == ["corpus", "config", "task", "input_ids", "labels", "floor"]
    for at, row in enumerate(rows):
        assert {name: np.asarray(cell).tolist() for name, cell in view[at].items()} == row
        assert (row["corpus"], row["config"]) == (case.corpus, case.config)
        assert row["task"] and 0 <= row["floor"] <= 1
        answers = [label for label in row["labels"] if label != -100]
        assert answers and row["labels"][0] == -100 and len(row["labels"]) == len(row["input_ids"])
        assert all(0 <= token < view.vocab_size for token in row["input_ids"] + answers)

    def earned(predict: Any) -> float:
        return float(synthsets.evaluate(predict, view, batch_size=SAMPLE).rows["reward"].mean())

    def constant(ids: Array) -> Array:
        return np.full_like(ids, answers[0])

    labels, floor = Collator()(rows)["labels"], np.mean([row["floor"] for row in rows])
    assert earned(lambda ids: np.roll(labels, -1, axis=1)) == 1
    luck = 3 * np.sqrt(floor * (1 - floor) / SAMPLE) + 2 / SAMPLE
    assert max(earned(lambda ids: ids), earned(constant)) <= floor + luck
