import numpy as np
import pandas as pd

from synthsets import kit, zoology_multihop
from synthsets.kit.padding import pad
from synthsets.kit.scores import means_by, pooled


def test_padding_goes_on_the_right_as_int64():
    padded = pad([np.array([1, 2], np.int8), np.array([3], np.int8)], -100)
    assert (padded.tolist(), padded.dtype) == ([[1, 2], [3, -100]], np.int64)


def test_a_pooled_floor_is_weighted_as_its_score_is():
    rows = pd.DataFrame({"task": list("aaab"), "hit": [1, 1, 1, 0], "floor": [0.5, 0.5, 0.5, 0.1]})
    lines = means_by(rows, ["task"])
    assert lines.to_numpy().tolist() == [["a", 3, 1, 0.5], ["b", 1, 0, 0.1]]
    assert str(pooled(lines, "hit", "floor", lines["rows"])) == "0.750 (floor 0.4)"
    assert zoology_multihop.Score is kit.Score
