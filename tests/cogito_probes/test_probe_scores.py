"""The collator, the scores and the plots that the four probes share."""

from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from probe_helpers import FAMILIES, GPT2, first_rows, gold_ids

import synthsets
from synthsets.probes import Collator, answer_positions, plot_lengths, score


def all_gold_ids(table):
    return [gold_ids(row) for row in table.to_pylist()]


def rows_of_every_design(evidence, lengths, count):
    """Return `count` rows of each probe and length, both published and strict."""
    return pa.concat_tables(
        first_rows(family, f"{prefix}seq{length}-fixed", count, evidence=evidence)
        for family, prefix, length in product(FAMILIES, ("", "strict-"), lengths)
    )


def test_the_collator_takes_rows_and_columns():
    table = pa.concat_tables([first_rows("bind", "seq256", 1), first_rows("bind", "seq300", 1)])
    short, long = table.to_pylist()
    for rows in ([short, long], table, table.to_pydict(), table.to_pandas()):
        batch = Collator(pad_token_id=7)(rows)
        assert batch["input_ids"].tolist() == [short["input_ids"] + [7] * 44, long["input_ids"]]
        assert batch["labels"].tolist() == [short["labels"] + [-100] * 44, long["labels"]]
        assert batch["attention_mask"].tolist() == [[1] * 256 + [0] * 44, [1] * 300]


def test_the_collator_takes_the_kind_of_tensor_first():
    torch = pytest.importorskip("torch")
    batch = Collator("pt")(first_rows("bind", "seq256", 2))
    assert {tensor.dtype for tensor in batch.values()} == {torch.int64}


def test_scores_never_pool_unlike_rows():
    present = rows_of_every_design("present", [256], 12)
    removed = rows_of_every_design("removed", [256], 12)
    table = pa.concat_tables([present, removed])
    # The model is right with the evidence, and wrong without it.
    guesses = all_gold_ids(present) + [np.zeros_like(ids) for ids in all_gold_ids(removed)]
    assert score(table, predicted_ids=guesses, by=["id"]).rows.tolist() == [1] * len(table)

    scores = score(table, predicted_ids=guesses, by=[])
    assert scores.exact_match.tolist() == (scores.evidence == "present").tolist()
    assert set(scores.groupby(["family", "strict", "evidence"]).rows.sum()) == {12}
    matches = scores[(scores.task == "match") & (scores.evidence == "present")]
    assert matches.floor.tolist() == [1, 1]
    assert set(scores.task[scores.no_links_bits.notna()]) == {"hop_friend_place"}
    assert set(scores.family[scores.bag_accuracy.isna()]) == {"arith"}
    controls = scores[(scores.evidence == "removed") & (scores.family != "arith")]
    assert controls.bag_accuracy.tolist() == controls.blind_accuracy.tolist()
    assert synthsets.metrics(scores)

    without_ids = score(table.drop_columns("input_ids"), predicted_ids=guesses)
    assert set(without_ids.evidence) == {"unknown"}


@pytest.mark.network
@pytest.mark.parametrize("family", ["arith", "bind"])
@pytest.mark.parametrize("evidence", ["present", "removed"])
def test_a_control_row_is_recognised_after_a_bos(family, evidence):
    table = first_rows(family, "seq256", 40, evidence=evidence, tokenizer=GPT2)
    assert set(score(table, predicted_ids=all_gold_ids(table)).evidence) == {evidence}


def test_scores_take_the_tensors_and_batches_of_a_training_loop():
    torch = pytest.importorskip("torch")
    view = synthsets.view("cogito_probe_bits", "seq256-fixed", "test", rows=3)
    table = view.to_table()
    (batch,) = torch.utils.data.DataLoader(view, batch_size=3)
    ids = torch.tensor(all_gold_ids(table))
    logits = 12 * torch.nn.functional.one_hot(ids, 16_000).float().requires_grad_()
    log_probs = logits.log_softmax(-1).bfloat16()

    expected = score(table, log_probs=log_probs.detach().float().numpy())
    assert 38 < expected.recovered_bits[0] < 40
    for rows in (view, batch, table.to_pandas(), iter(view), view[[0, 1, 2]]):
        assert score(rows, log_probs=log_probs).equals(expected)
    assert score(table, log_probs=list(log_probs), predicted_ids=ids).equals(expected)

    assert answer_positions({name: column[0] for name, column in batch.items()}) == slice(246, 254)
    for rows in (batch, table, table.to_pylist()):
        with pytest.raises(ValueError, match="takes one row"):
            answer_positions(rows)
    with pytest.raises(ValueError, match="predicted_ids must hold numbers"):
        score(table, predicted_ids=table["answer"])
    with pytest.raises(ValueError, match="neither cut nor shifted"):
        score(batch | {"labels": batch["labels"][:, 1:]}, predicted_ids=ids)


def test_one_plot_shows_every_probe():
    table = rows_of_every_design("present", [256, 1024], 8)
    scores = score(table, predicted_ids=all_gold_ids(table))
    figure = plot_lengths(scores, "token_accuracy")
    panels = {ax.get_title(): ax for ax in figure.axes}
    assert {title.partition(":")[0] for title in panels} == set(FAMILIES)
    # The first line is the model's, and the next three are its floors.
    hop = [line.get_ydata()[0] for line in panels["bind: hop_friend_place"].lines[:4]]
    assert hop == pytest.approx([1, 0.035, 0.340, 0.449], abs=5e-4)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [
        "fixed, default",
        "fixed, strict",
        "blind floor",
        "bag floor",
        "no links floor",
    ]
    with pytest.raises(ValueError, match="give `score` the log_probs"):
        plot_lengths(scores, "recovered_bits")


def test_arith_states_the_bits_that_a_model_recovers_without_reading():
    """The model knows only how often each answer to `Q match 0` occurs in training."""

    def match_rows(split):
        view = synthsets.view("cogito_probe_arith", "seq256-fixed", split, rows=600)
        return [row for row in view if row["task"] == "match"]

    answers = [row["answer"] for row in match_rows("train")]
    rows = match_rows("test")
    log_probs = []
    for row in rows:
        tokens = len(gold_ids(row))
        chance = max(1, answers.count(row["answer"])) / len(answers)
        log_probs.append(np.full(tokens, np.log(chance) / tokens))
    scores = score(rows, log_probs=log_probs)
    assert scores["recovered_bits"].item() > 5
    assert scores["blind_bits"].item() == pytest.approx(scores["recovered_bits"].item(), abs=0.2)
