"""The collators and the scores."""

import numpy as np
import pytest

import synthsets
from synthsets import zoology_mqar as mqar
from synthsets import zoology_multihop
from synthsets.kit import Collator

CONFIGS = ("L64-N4-V8192", "L64-N16-V8192", "L33-N2-V8192")
SHORT = {"input_ids": [1, 7, 1, 0], "query_positions": [2], "targets": [7], "distances": [1]}
LONG = {
    "input_ids": [1, 7, 2, 8, 2, 0, 0, 0, 1, 0],
    "query_positions": [4, 8],
    "targets": [8, 7],
    "distances": [1, 7],
}


def mixture(make_view=synthsets.view, **options):
    views = [make_view("zoology_mqar", config, "test", rows=20, **options) for config in CONFIGS]
    return synthsets.mix(views)


def test_each_collator_puts_the_labels_where_its_trainer_looks():
    batch = mqar.DecoderCollator()([SHORT, LONG])
    assert batch["attention_mask"].tolist() == [[1] * 4 + [0] * 6, [1] * 10]
    assert np.argwhere(batch["labels"] != -100).tolist() == [[0, 3], [1, 5], [1, 9]]
    inputs, labels, slices = mqar.ZoologyCollator()([SHORT, LONG])
    assert inputs.tolist() == [SHORT["input_ids"] + [0] * 6, LONG["input_ids"]]
    assert np.array_equal(labels[:, :-1], batch["labels"][:, 1:])
    assert slices == [
        {"num_kv_pairs": 1, "input_seq_len": 4},
        {"num_kv_pairs": 2, "input_seq_len": 10},
    ]
    with pytest.raises(ValueError, match="row 1 has a query past"):
        mqar.DecoderCollator()([SHORT, LONG | {"input_ids": LONG["input_ids"][:9]}])


@pytest.mark.parametrize("options", [{}, {"filler": "zero"}])
def test_the_decoder_collator_gives_the_same_batch_as_sequences(options):
    batch = mqar.DecoderCollator()(mixture(**options))
    expected = Collator()(mixture(synthsets.sequences, **options))
    assert all(np.array_equal(batch[name], expected[name]) for name in expected)
    assert mqar.pick_answers is zoology_multihop.pick_answers
    perfect_ids = np.roll(batch["labels"], -1, axis=1)
    answers = mqar.pick_answers(perfect_ids, batch["labels"])
    assert mqar.score(mixture(**options), answers).exact_match.value == 1


def test_scores_of_a_worked_example():
    scores = mqar.score([SHORT, LONG], [[7], [8, 8]])
    assert scores.accuracy == (0.75, 0.75)
    assert scores.exact_match == (0.5, pytest.approx(0.75))
    assert scores.query_accuracy == pytest.approx((2 / 3, 2 / 3))
    assert scores.by_load == {1: (1, 1), 2: (0.5, 0.5)}
    assert scores.by_distance == {1: (1, 1), 4: (0, 0.5)}
    assert scores.in_order == 0.5
    # The columns are N, distance, queries, accuracy, floor, in_order and last_value.
    assert scores.table.to_numpy().tolist() == [
        [1, 1, 1, 1, 1, 1, 1],
        [2, 1, 1, 1, 1, 0, 1],
        [2, 4, 1, 0, 0.5, 0, 0],
    ]
    assert synthsets.metrics(scores)["table/N_2/distance_4/floor"] == 0.5
    assert "N2           0.500 (floor 0.5)" in str(scores)


@pytest.mark.parametrize(
    ("config", "order", "accuracy"),
    [
        ("L64-N4-V8192", "original", 0.29),
        ("L64-N16-V8192", "original", 0.11),
        ("L256-N64-V8192", "original", 0.03),
        ("L64-N16-V8192", "shuffled", 1 / 16),
    ],
)
def test_the_order_leaks_as_the_card_says(config, order, accuracy):
    rows = synthsets.view("zoology_mqar", config, "train", order=order)[range(20_000)]
    pairs = rows["targets"].shape[1]
    values_in_record_order = rows["input_ids"][:, 1 : 2 * pairs : 2]
    scores = mqar.score(rows, values_in_record_order)
    assert scores.in_order == scores.accuracy.value == pytest.approx(accuracy, abs=0.008)
