"""Scores keep their floors when they are pooled."""

import pandas as pd

from synthsets import kit, zoology_multihop
from synthsets.kit.scores import means_by, pooled


def test_a_pooled_floor_has_the_same_weights_as_its_score():
    rows = pd.DataFrame({"task": list("aaab"), "hit": [1, 1, 1, 0], "floor": [0.5, 0.5, 0.5, 0.1]})
    table = means_by(rows, ["task"])
    assert table.to_numpy().tolist() == [["a", 3, 1, 0.5], ["b", 1, 0, 0.1]]
    assert str(pooled(table, "hit", "floor", table["rows"])) == "0.750 (floor 0.4)"


def test_a_corpus_exports_the_shared_score_class():
    assert zoology_multihop.Score is kit.Score
