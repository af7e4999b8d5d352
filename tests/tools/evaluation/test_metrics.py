"""`metrics` on each corpus's own scores."""

import math

import numpy as np
import pytest

import synthsets
from synthsets import extremal, probes, zoology_multihop
from synthsets import metaothello as othello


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
