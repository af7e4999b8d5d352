"""The floors of the teacher-forced scores, against scripts that answer a whole row."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from baselines import innermost, same_shape

import synthsets
from synthsets.probes import answer_positions, score

pytestmark = pytest.mark.slow
both_designs = pytest.mark.parametrize("config", ["seq1024-fixed", "strict-seq1024-fixed"])


def floors_and_rows(corpus, config):
    table = synthsets.view(corpus, config, "train")[:600].to_table()
    rows = table.to_pylist()
    gold = [row["input_ids"][1:][answer_positions(row)] for row in rows]
    return score(table, predicted_ids=gold, by=[]).set_index("task"), rows


@both_designs
def test_no_script_beats_ariths_floor(config):
    floors, rows = floors_and_rows("cogito_probe_arith", config)
    scripts = {
        "match": [
            lambda text, *_: len(text) - 1,
            same_shape,
            lambda *parts: same_shape(*parts, step=4),
        ],
        "subexpr": [innermost],
    }
    for task, tried in scripts.items():
        earned = []
        for row in (row for row in rows if row["task"] == task):
            text = row["context"].partition(" .")[0].replace(" ", "")
            asked, answers = (
                [int(number) for number in "".join(part).split(".") if number]
                for part in (row["query"].split()[2:], row["answer"].split())
            )
            places = [[at for at, c in enumerate(text) if c in kind] for kind in ("([{", ")]}")]
            earned.append([[each(text, n, *places) for n in asked] == answers for each in tried])
        assert np.mean(earned, axis=0).max() == pytest.approx(floors.floor[task], abs=0.1)


@both_designs
@pytest.mark.parametrize("family", ["bits", "bind", "props"])
def test_no_script_beats_the_floors_of_words(family, config):
    floors, rows = floors_and_rows(f"cogito_probe_{family}", config)
    kinds = {task: set() for task in floors.index}
    for row in rows:
        kinds[row["task"]].update(row["answer"].split())
    earned = []
    for row in rows:
        facts, answer = row["context"].rpartition(" .")[0].split(), row["answer"].split()
        named = [word for word in facts if word in kinds[row["task"]]]
        left = [Counter(named) - Counter(answer[:at]) for at in range(len(answer))]
        for name, guess in {
            "in order": named,
            "backwards": named[::-1],
            "the commonest": [Counter(named).most_common(1)[0][0]] * len(answer),
            "the commonest of the rest": [each.most_common(1)[0][0] for each in left],
        }.items():
            right = np.array(guess[: len(answer)]) == answer
            earned.append((row["task"], name, right.mean(), right.all()))
    best = pd.DataFrame(earned).groupby([0, 1]).mean().groupby(0).max()
    assert (best[2] <= floors.bag_accuracy + 0.04).all(), best
    assert (best[3] <= floors.floor + 0.02).all(), best
