import random
from itertools import zip_longest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_impl import zoology as twin
from reference_impl.zoology import GOOD, written

import synthsets
from synthsets import zoology_multihop as zoology


def view(shape, count):
    return synthsets.view("zoology_multihop", f"{shape}-V4096", "test")[:count]


def rows(config, indices):
    return synthsets.generate("zoology_multihop", config, "train", indices).to_pylist()


def padded(cells, value=0):
    width = max(map(len, cells))
    return [[*cell, *[value] * (width - len(cell))] for cell in cells]


@pytest.fixture(scope="module")
def grid():
    return synthsets.mix([view("N8-H2", 1500), view("N16-H4", 1500), view("N8-H1", 1500)])


def test_the_parsers_read_rows_and_batches():
    row = written(GOOD)
    assert zoology.parse_records(row["context_input_ids"]).tolist() == list(map(list, GOOD))
    assert zoology.parse_query_keys([row["query_input_ids"]] * 2).tolist() == [[10, 11, 20, 21]] * 2
    with pytest.raises(ValueError, match=r"5N \+ 4 tokens, not 23"):
        zoology.parse_records(row["context_input_ids"][1:])


def test_the_collator_puts_targets_in_labels_alone():
    batch = zoology.Collator()([written(GOOD)])
    skip = [-100, -100]
    assert batch["labels"].tolist() == [[*skip, *skip, 12, *skip, 12, *skip, 22, *skip, 22]]
    assert not np.isin(batch["query_input_ids"], [12, 22]).any()
    assert zoology.answer_positions(batch["labels"]) == [3, 6, 9, 12]


def test_the_decoder_collator_joins_context_and_queries():
    row = written(GOOD)
    batch = zoology.DecoderCollator()([row])
    assert batch["input_ids"].tolist() == [row["context_input_ids"] + row["query_input_ids"]]
    positions = np.array(zoology.answer_positions(batch["labels"]))
    assert batch["input_ids"][0, positions].tolist() == [zoology.tokens.QUERY_END] * 4
    assert batch["labels"][0, positions + 1].tolist() == row["targets"]


@pytest.mark.parametrize(
    ("size", "widths"), [(3, [17, 15, 12]), (4, [22, 22]), (8, [44]), (99, [44])]
)
def test_segments_never_split_a_record(size, widths):
    made = rows("N8-H2-V4096", range(3))
    segments = zoology.Collator(records_per_segment=size)(made)["context_input_ids"]
    assert [segment.shape[1] for segment in segments] == widths
    assert np.hstack(segments).tolist() == [row["context_input_ids"] for row in made]


def test_rows_of_different_n_are_padded():
    batch = zoology.Collator(records_per_segment=4)([written(GOOD), *rows("N8-H2-V4096", [0])])
    assert batch["context_input_ids"][1][0].tolist() == [0] * 22
    assert (batch["labels"] != -100).sum(axis=1).tolist() == [4, 8]


def test_scores_by_hop():
    scores = zoology.score([written(GOOD)] * 2, [[12, 12, 22, 22], [99, 12, 22, 22]])
    assert scores.accuracy == (7 / 8, 0.5)
    assert scores.exact_match == pytest.approx((0.5, 1 / 6))
    assert scores.by_hop == {1: (1, 0.5), 2: (0.75, 0.5)}
    with pytest.raises(ValueError, match=r"shape \(1, 4\), not \(4,\)"):
        zoology.score([written(GOOD)], [12, 12, 22, 22])


def test_blind_guessing_meets_the_floors():
    view = synthsets.view("zoology_multihop", "N8-H4-V4096", "test")
    guesses = np.sort([row["targets"] for row in view], axis=1)
    scores = zoology.ZoologyMultihop.score(view, guesses)
    assert scores.accuracy.value == pytest.approx(scores.accuracy.floor, abs=0.01)
    assert scores.exact_match.value == pytest.approx(scores.exact_match.floor, abs=0.004)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=5), st.integers(1, 5))
def test_collators_equal_their_plain_twins_on_rows_and_on_columns(chains, records):
    mixed = synthsets.concatenate([view(f"N{2 * count}-H2", 2) for count in chains])
    table = mixed.to_table()
    listed, columns = table.to_pylist(), table.to_pydict()
    cut = [twin.segments(context, records) for context in columns["context_input_ids"]]
    for batch in (listed, list(mixed), mixed.batch(99)[0], table, table.to_pandas()):
        joined = zoology.DecoderCollator()(batch)
        assert {name: array.tolist() for name, array in joined.items()} == twin.joined(listed)
        apart = zoology.Collator(records_per_segment=records)(batch)
        segments = apart.pop("context_input_ids")
        assert [segment.tolist() for segment in segments] == [
            padded(segment) for segment in zip_longest(*cut, fillvalue=())
        ]
        assert {name: array.tolist() for name, array in apart.items()} == {
            "query_input_ids": padded(columns["query_input_ids"]),
            "hop_distances": padded(columns["hop_distances"]),
            "labels": twin.joined([row | {"context_input_ids": []} for row in listed])["labels"],
        }
        for array in (*joined.values(), *apart.values(), *segments):
            assert array.dtype == np.int64 and array.flags.writeable and array.flags.c_contiguous


def test_tokens_that_a_user_blanked_are_masked():
    row = written(GOOD)
    row["context_input_ids"][3] = zoology.tokens.PAD
    assert np.flatnonzero(zoology.DecoderCollator()([row])["attention_mask"] == 0).tolist() == [3]


@pytest.mark.parametrize("collator", [zoology.Collator(), zoology.DecoderCollator()])
def test_collators_refuse_what_is_no_batch(collator):
    with pytest.raises(ValueError, match="row 1 has 3 targets"):
        collator([written(GOOD), written(GOOD) | {"targets": [12, 12, 22]}])
    with pytest.raises(ValueError, match="one or more rows"):
        collator([])
    with pytest.raises(ValueError, match="same number of rows"):
        collator(written(GOOD))


def test_the_parsers_read_mixed_n_and_refuse_swapped_axes():
    batch = synthsets.concatenate([view("N2-H1", 1), view("N4-H2", 1)])[[0, 1]]
    records = zoology.parse_records(batch["context_input_ids"])
    assert [each.shape for each in records] == [(2, 2), (4, 2)]
    with pytest.raises(ValueError, match="axes swapped"):
        zoology.parse_records(view("N4-H2", 64)["context_input_ids"].T)


@pytest.mark.parametrize("collator", [zoology.Collator(), zoology.DecoderCollator()])
def test_answers_are_picked_from_a_batch_of_mixed_n(grid, collator):
    labels = collator(grid[:9])["labels"]
    ids = np.roll(labels, -1, axis=1).clip(0)
    for outputs in (ids, ids.tolist(), ids[..., None] == np.arange(4096)):
        picked = zoology.pick_answers(outputs, labels)
        assert picked.tolist() == padded(grid[:9]["targets"], -100)
    with pytest.raises(ValueError, match="use pick_answers"):
        zoology.answer_positions(labels)
    with pytest.raises(ValueError, match="labels' shape"):
        zoology.pick_answers(ids[:, 1:], labels)


def test_trainer_scores_a_mixture_as_the_model_answers_each_row_alone(tmp_path):
    pytest.importorskip("accelerate")
    import transformers

    transformers.set_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=40, num_hidden_layers=1, initializer_range=0.5, **sizes
    )
    model, collate = transformers.LlamaForCausalLM(config), zoology.DecoderCollator("pt")
    parts = [synthsets.view("zoology_multihop", c, "test")[:7] for c in ("N4-H2-V40", "N8-H4-V40")]
    test = synthsets.concatenate(parts)
    settings = {"remove_unused_columns": False, "report_to": "none", "use_cpu": True}
    result = transformers.Trainer(
        model,
        transformers.TrainingArguments(tmp_path, per_device_eval_batch_size=4, **settings),
        data_collator=collate,
        preprocess_logits_for_metrics=zoology.pick_answers,
        compute_metrics=lambda made: synthsets.metrics(zoology.score(test, made.predictions)),
    ).predict(test)
    alone = []
    for batch in test.batch(1, collate):
        logits = model(batch["input_ids"]).logits[0, zoology.answer_positions(batch["labels"])]
        alone.append(logits.argmax(-1).tolist())
    assert result.predictions.tolist() == padded(alone, -100)
    assert result.metrics["test_accuracy"] == zoology.score(test, alone).accuracy.value
    assert result.metrics["test_table/N_8/H_4/hop_1/one_hop"] == 1


def guesses(grid, hops):
    """Follow `hops` records at most, and guess among the terminals unless that reached one."""
    choose, made = random.Random(0).choice, []
    for row in grid:
        successor = dict(zoology.parse_records(row["context_input_ids"]).tolist())
        terminals = sorted(set(successor.values()) - set(successor))
        keys = zoology.parse_query_keys(row["query_input_ids"]).tolist()
        reached = [successor[key] for key in keys] if hops else keys
        made.append([node if node in terminals else choose(terminals) for node in reached])
    return made


@pytest.mark.parametrize(("hops", "figure"), [(0, "floor"), (1, "one_hop")])
def test_guessers_earn_the_figures_shown_for_them(grid, hops, figure):
    scores = zoology.score(grid, guesses(grid, hops))
    assert scores.by_config[["N", "H", "rows", "floor", "one_hop"]].to_numpy().tolist() == [
        [8, 1, 1500, 0.125, 1],
        [8, 2, 1500, 0.25, 0.625],
        [16, 4, 1500, 0.25, 0.4375],
    ]
    assert scores.table["hop"].tolist() == [1, 1, 2, 1, 2, 3, 4]
    for table in (scores.table, scores.by_config):
        assert table["accuracy"].tolist() == pytest.approx(table[figure].tolist(), abs=0.015)
    pooled = scores.one_hop if hops else scores.accuracy.floor
    assert scores.accuracy.value == pytest.approx(pooled, abs=0.005)
    assert scores.by_hop[1].value == pytest.approx(hops or scores.by_hop[1].floor, abs=0.008)


def test_pooled_scores_count_every_query_and_row_once():
    mixed = [written(GOOD), written(GOOD), *rows("N8-H2-V4096", [0])]
    scores = zoology.score(mixed, [[12, 12, 22, 22], [12, 0, 22, 22], [0] * 8])
    assert scores.accuracy == pytest.approx((7 / 16, 0.375))
    assert scores.exact_match == pytest.approx((1 / 3, (2 / 6 + 1 / 2520) / 3))
    assert scores.by_hop == {1: (3 / 8, 0.375), 2: (0.5, 0.375)}
    assert "4  2    1     2     0.750  0.500    1.000" in str(scores)


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([[12] * 8, [12] * 4], "row 0 has 4 queries"),
        ([[12] * 8, [12] * 8], "row 0 has 4 queries"),
        ([[12] * 4, [12] * 4], "row 1 has 8 queries"),
        ([[12] * 4], r"shape \(2, 8\)"),
        ([["12"] * 4, ["12"] * 8], "must hold numbers"),
    ],
)
def test_predictions_that_do_not_line_up_are_refused(predictions, message):
    with pytest.raises(ValueError, match=message):
        zoology.score([written(GOOD), *rows("N8-H2-V4096", [0])], predictions)


def test_the_heat_map_shows_each_line_of_the_table(grid):
    scores = zoology.score(grid[:60], guesses(grid[:60], 1))
    ax = zoology.plot_grid(scores).axes[0]
    shown = ax.images[0].get_array()
    assert shown[:, :-1].compressed().tolist() == scores.table["accuracy"].tolist()
    assert shown[:, -1].tolist() == scores.by_config["accuracy"].tolist()
    assert [label.get_text() for label in ax.get_yticklabels()][2] == "N16-H4\nfloor 0.25"
    assert "(0.44)" in [text.get_text() for text in ax.texts]
