"""Scores keep their floors when they are pooled, and when they are flattened for a logger."""

import math

import numpy as np
import pandas as pd
import pytest

import synthsets
from synthsets import extremal, kit, probes, zoology_multihop
from synthsets import metaothello as othello
from synthsets.kit.scores import means_by, pooled


def test_a_pooled_floor_has_the_same_weights_as_its_score():
    rows = pd.DataFrame({"task": list("aaab"), "hit": [1, 1, 1, 0], "floor": [0.5, 0.5, 0.5, 0.1]})
    table = means_by(rows, ["task"])
    assert table.to_numpy().tolist() == [["a", 3, 1, 0.5], ["b", 1, 0, 0.1]]
    assert str(pooled(table, "hit", "floor", table["rows"])) == "0.750 (floor 0.4)"


def test_a_corpus_exports_the_shared_score_class():
    assert zoology_multihop.Score is kit.Score


def test_the_scores_of_each_corpus_flatten_to_floats():
    rows = synthsets.view("zoology_multihop", "N4-H2-V64", "test")[:5]
    metrics = synthsets.metrics(zoology_multihop.score(rows, rows["targets"]), prefix="test/")
    assert metrics["test/accuracy"] == 1
    assert metrics["test/by_hop/2/floor"] == 0.5
    assert metrics["test/table/N_4/H_2/hop_2/one_hop"] == 0.5

    truth = othello.next_move_distribution([[20, 19, 0]], "classic")
    metrics |= synthsets.metrics(othello.score(truth=truth, model=np.full_like(truth, 1 / 66)))
    assert metrics["alpha"] == pytest.approx(0)

    rows = synthsets.view("extremal", "salem_spencer", "train", max_n=12)[-4:]
    metrics |= synthsets.metrics(extremal.score(rows, [[1]] * 4))
    assert metrics["valid"] == pytest.approx(1)

    rows = synthsets.view("cogito_probe_bits", "seq256-fixed", "test")[:3]
    answers = [row["labels"][row["labels"] >= 0] for row in rows]
    metrics |= synthsets.metrics(probes.score(rows, predicted_ids=answers))
    assert metrics["bits/present/recall_packed/seq_len_256/fixed/exact_match"] == 1

    assert all(type(value) is float and not math.isnan(value) for value in metrics.values())
