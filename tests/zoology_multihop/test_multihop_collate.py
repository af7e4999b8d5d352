"""The parsers, the collators, and picking a model's answers out of a batch."""

from itertools import zip_longest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from multihop_helpers import (
    RECORDS,
    first_rows,
    generate_rows,
    mixture_of_configs,
    pad_lists,
    small_row,
)
from reference_impl import zoology as reference

import synthsets
from synthsets import zoology_multihop as multihop

both_collators = pytest.mark.parametrize(
    "collator", [multihop.Collator(), multihop.DecoderCollator()]
)


def as_lists(batch):
    return {name: array.tolist() for name, array in batch.items()}


def test_the_parsers_read_rows_and_batches():
    row = small_row()
    assert multihop.parse_records(row["context_input_ids"]).tolist() == list(map(list, RECORDS))
    keys = multihop.parse_query_keys([row["query_input_ids"]] * 2)
    assert keys.tolist() == [[10, 11, 20, 21]] * 2
    with pytest.raises(ValueError, match=r"5N \+ 4 tokens, not 23"):
        multihop.parse_records(row["context_input_ids"][1:])


def test_the_parsers_read_mixed_n_and_refuse_swapped_axes():
    batch = synthsets.concatenate([first_rows("N2-H1", 1), first_rows("N4-H2", 1)])[[0, 1]]
    records_by_row = multihop.parse_records(batch["context_input_ids"])
    assert [records.shape for records in records_by_row] == [(2, 2), (4, 2)]
    with pytest.raises(ValueError, match="axes swapped"):
        multihop.parse_records(first_rows("N4-H2", 64)["context_input_ids"].T)


def test_the_collator_puts_targets_only_in_the_labels():
    batch = multihop.Collator()([small_row()])
    gap = [-100, -100]
    assert batch["labels"].tolist() == [[*gap, *gap, 12, *gap, 12, *gap, 22, *gap, 22]]
    assert not np.isin(batch["query_input_ids"], [12, 22]).any()
    assert multihop.answer_positions(batch["labels"]) == [3, 6, 9, 12]


@pytest.mark.parametrize("records_per_segment", [None, 3])
def test_the_collator_gives_tensors_for_pt(records_per_segment):
    torch = pytest.importorskip("torch")
    rows = generate_rows("N8-H2-V4096", range(3))
    arrays = multihop.Collator("np", records_per_segment)(rows)
    tensors = multihop.Collator("pt", records_per_segment)(rows)
    assert tensors.keys() == arrays.keys()
    pairs = []
    if records_per_segment:
        pairs += zip(tensors.pop("context_input_ids"), arrays["context_input_ids"], strict=True)
    pairs += [(tensor, arrays[name]) for name, tensor in tensors.items()]
    for tensor, array in pairs:
        assert isinstance(tensor, torch.Tensor)
        assert tensor.dtype == torch.int64
        assert tensor.tolist() == array.tolist()


def test_the_decoder_collator_joins_context_and_queries():
    row = small_row()
    batch = multihop.DecoderCollator()([row])
    assert batch["input_ids"].tolist() == [row["context_input_ids"] + row["query_input_ids"]]
    positions = np.array(multihop.answer_positions(batch["labels"]))
    assert batch["input_ids"][0, positions].tolist() == [multihop.tokens.QUERY_END] * 4
    assert batch["labels"][0, positions + 1].tolist() == row["targets"]


@pytest.mark.parametrize(
    ("records_per_segment", "widths"), [(3, [17, 15, 12]), (4, [22, 22]), (8, [44]), (99, [44])]
)
def test_segments_never_split_a_record(records_per_segment, widths):
    rows = generate_rows("N8-H2-V4096", range(3))
    segments = multihop.Collator(records_per_segment=records_per_segment)(rows)["context_input_ids"]
    assert [segment.shape[1] for segment in segments] == widths
    assert np.hstack(segments).tolist() == [row["context_input_ids"] for row in rows]


def test_rows_of_different_n_are_padded():
    rows = [small_row(), *generate_rows("N8-H2-V4096", [0])]
    batch = multihop.Collator(records_per_segment=4)(rows)
    _, second_segment = batch["context_input_ids"]
    assert second_segment[0].tolist() == [0] * 22
    assert (batch["labels"] != -100).sum(axis=1).tolist() == [4, 8]


@given(st.lists(st.integers(1, 9), min_size=1, max_size=5), st.integers(1, 5))
def test_collators_equal_the_reference_on_rows_and_on_columns(chain_counts, records_per_segment):
    view = synthsets.concatenate([first_rows(f"N{2 * count}-H2", 2) for count in chain_counts])
    table = view.to_table()
    rows = table.to_pylist()
    segments_by_row = [
        reference.split_into_segments(row["context_input_ids"], records_per_segment) for row in rows
    ]
    expected_segments = list(map(pad_lists, zip_longest(*segments_by_row, fillvalue=())))
    without_contexts = [row | {"context_input_ids": []} for row in rows]
    expected_others = {
        "query_input_ids": pad_lists(table["query_input_ids"].to_pylist()),
        "hop_distances": pad_lists(table["hop_distances"].to_pylist()),
        "labels": reference.decoder_batch(without_contexts)["labels"],
    }

    for container in (rows, list(view), view.batch(99)[0], table, table.to_pandas()):
        decoder_batch = multihop.DecoderCollator()(container)
        assert as_lists(decoder_batch) == reference.decoder_batch(rows)

        batch = multihop.Collator(records_per_segment=records_per_segment)(container)
        segments = batch.pop("context_input_ids")
        assert [segment.tolist() for segment in segments] == expected_segments
        assert as_lists(batch) == expected_others

        for array in (*decoder_batch.values(), *batch.values(), *segments):
            assert array.dtype == np.int64
            assert array.flags.writeable
            assert array.flags.c_contiguous


def test_tokens_that_a_user_replaced_with_padding_are_masked():
    row = small_row()
    row["context_input_ids"][3] = multihop.tokens.PAD
    mask = multihop.DecoderCollator()([row])["attention_mask"]
    assert np.flatnonzero(mask == 0).tolist() == [3]


@both_collators
def test_collators_refuse_a_malformed_batch(collator):
    with pytest.raises(ValueError, match="row 1 has 3 targets"):
        collator([small_row(), small_row() | {"targets": [12, 12, 22]}])
    with pytest.raises(ValueError, match="one or more rows"):
        collator([])
    with pytest.raises(ValueError, match="same number of rows"):
        collator(small_row())


@both_collators
def test_answers_are_picked_from_a_batch_of_mixed_n(collator):
    rows = mixture_of_configs()[:9]
    labels = collator(rows)["labels"]
    perfect_ids = np.roll(labels, -1, axis=1).clip(0)
    perfect_logits = perfect_ids[..., None] == np.arange(4096)
    for outputs in (perfect_ids, perfect_ids.tolist(), perfect_logits):
        assert multihop.pick_answers(outputs, labels).tolist() == pad_lists(rows["targets"], -100)
    with pytest.raises(ValueError, match="use pick_answers"):
        multihop.answer_positions(labels)
    with pytest.raises(ValueError, match="labels' shape"):
        multihop.pick_answers(perfect_ids[:, 1:], labels)


def test_trainer_scores_a_mixture_as_the_model_answers_each_row_alone(tmp_path):
    pytest.importorskip("accelerate")
    import transformers

    transformers.set_seed(0)
    model_config = transformers.LlamaConfig(
        vocab_size=40,
        hidden_size=16,
        intermediate_size=16,
        num_attention_heads=2,
        num_hidden_layers=1,
        initializer_range=0.5,
    )
    model = transformers.LlamaForCausalLM(model_config)
    collator = multihop.DecoderCollator("pt")
    configs = ("N4-H2-V40", "N8-H4-V40")
    rows = synthsets.concatenate(
        [synthsets.view("zoology_multihop", config, "test")[:7] for config in configs]
    )
    arguments = transformers.TrainingArguments(
        tmp_path,
        per_device_eval_batch_size=4,
        remove_unused_columns=False,
        report_to="none",
        use_cpu=True,
    )
    trainer = transformers.Trainer(
        model,
        arguments,
        data_collator=collator,
        preprocess_logits_for_metrics=multihop.pick_answers,
        compute_metrics=lambda output: synthsets.metrics(multihop.score(rows, output.predictions)),
    )
    result = trainer.predict(rows)

    expected = []
    for batch in rows.batch(1, collator):
        logits = model(batch["input_ids"]).logits[0, multihop.answer_positions(batch["labels"])]
        expected.append(logits.argmax(-1).tolist())
    assert result.predictions.tolist() == pad_lists(expected, -100)
    assert result.metrics["test_accuracy"] == multihop.score(rows, expected).accuracy.value
    assert result.metrics["test_table/N_8/H_4/hop_1/one_hop"] == 1
