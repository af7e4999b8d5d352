"""arith's scores, and how much of an answer its query gives away."""

import math
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pytest
from probe_helpers import first_rows, gold_ids, select_columns

import synthsets
from synthsets.cogito_probe_arith import CogitoProbeArith, guessing, plot_lengths, score

CORPUS = "cogito_probe_arith"


def rows_of_task(config, split, task, rows):
    names = ["id", "task", "query", "answer", "seq_len", "variant", "prize_bits"]
    table = select_columns("arith", config, split, names, rows=rows)
    return [row for row in table.to_pylist() if row["task"] == task]


def questions_and_answers(row):
    arguments = row["query"].split(" ", 2)[2]
    numbers = [int(number) for number in arguments.replace(" ", "").split(".")[:-1]]
    return list(zip(numbers, row["answer"].replace(" ", "").split("."), strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("task", ["match", "subexpr"])
def test_strict_queries_give_little_away(task):
    answer_counts = defaultdict(Counter)
    for row in rows_of_task("strict-seq256", "train", task, rows=20_000):
        for number, answer in questions_and_answers(row):
            answer_counts[number][answer] += 1
    assert set(answer_counts) == set(range(32))
    guesses = {number: counts.most_common(1)[0][0] for number, counts in answer_counts.items()}

    test = rows_of_task("strict-seq256", "test", task, rows=1000)
    exact_matches = [
        all(guesses[number] == answer for number, answer in questions_and_answers(row))
        for row in test
    ]
    assert np.mean(exact_matches) < 0.05
    assert np.mean([guessing.floor(guessing.query_of(row)) for row in test[:200]]) < 0.05


def test_the_floor_weighs_each_expression_by_its_chance_of_drawing_the_query(monkeypatch):
    # A 2-node expression draws a query with chance 1/2, and a 3-node one with chance 1/6.
    operators = np.array([2, 2, 3, 3, 3, 3])
    values = np.array([[1, 1, 5, 5, 5, 5], [2, 2, 6, 6, 6, 6], [0, 0, 7, 7, 7, 7]])
    monkeypatch.setattr(guessing, "_simulate", lambda *_: (operators, values, values))
    query = guessing.Query(strict=False, task="subexpr", asked=(0, 1), max_questions=2)
    assert guessing.floor(query, samples=6) == pytest.approx(3 / 5)


def test_strict_prize_bits_do_not_exceed_the_entropy_and_default_ones_do():
    def surplus(config, task):
        rows = rows_of_task(config, "test", task, rows=100)[:30]
        entropies = [guessing.entropy(guessing.query_of(row), 500_000) for row in rows]
        return np.mean([row["prize_bits"] for row in rows]) - np.mean(entropies)

    for task in ("eval", "match", "subexpr"):
        assert surplus("strict-seq1024", task) < 0
    assert surplus("seq1024", "match") > 7


def test_scores_from_ids():
    indices = [*range(30), *range(2048, 2078)]  # scaled rows, and then fixed ones
    rows = synthsets.generate(CORPUS, "seq1024", "train", indices).to_pylist()
    scores = CogitoProbeArith.score(rows, predicted_ids=list(map(gold_ids, rows)))
    assert scores.rows.sum() == 60
    assert (scores[["token_accuracy", "exact_match"]] == 1).all(axis=None)
    assert scores.control.tolist() == (scores.task == "eval").tolist() == [True] * 2 + [False] * 4
    # A published `match` answer is always the expression's length minus one.
    assert scores[scores.task == "match"].floor.tolist() == [1, 1]

    half_right = score(rows[:1], predicted_ids=[[gold_ids(rows[0])[0], 0]]).iloc[0]
    assert (half_right.token_accuracy, half_right.exact_match) == (0.5, 0)
    with pytest.raises(ValueError, match=r"00000: predicted_ids must cover the answer's 2 tokens"):
        score(rows[:1], predicted_ids=[rows[0]["input_ids"]])


def test_scores_from_log_probabilities():
    table = synthsets.generate(CORPUS, "default", "train", [3])
    (row,) = table.to_pylist()
    log_probs = np.full((2, 101), math.log(0.005))
    log_probs[[0, 1], gold_ids(row)] = math.log(0.5)
    scores = score(table, log_probs=[log_probs], by=["id"]).iloc[0]
    # The answer is worth 10 bits, and each of its two tokens costs 1.
    assert (scores.exact_match, scores.recovered_bits) == pytest.approx((1, 10 - 2))
    assert score(table, log_probs=[[-9.0, -9.0]]).recovered_bits[0] == 0
    with pytest.raises(ValueError, match="log-softmax"):
        score(table, log_probs=[log_probs + 5])


def test_the_length_plot():
    short = first_rows("arith", "seq256-fixed", 20)
    long = first_rows("arith", "seq1024-fixed", 20)
    right = [gold_ids(row) for row in short.to_pylist()]
    wrong = [np.zeros_like(gold_ids(row)) for row in long.to_pylist()]
    figure = plot_lengths(score(pa.concat_tables([short, long]), predicted_ids=right + wrong))
    assert [ax.get_title() for ax in figure.axes] == ["match", "subexpr", "eval (control)"]
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[256, 1], [1024, 0]]
