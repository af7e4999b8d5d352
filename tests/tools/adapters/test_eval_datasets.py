"""Which prompts a harness gets for a corpus, and in what order."""

from collections import Counter

import pytest

from synthsets.adapters.eval_datasets import eval_dataset

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")
PROBE = "cogito_probe_bind"


def test_lengths_alternate_and_pose_the_same_problems():
    sweep = eval_dataset(PROBE, [1024, 2048], rows=2)
    assert list(sweep["group"]) == ["1024", "2048"] * 2
    assert sweep[0]["answer"] == sweep[1]["answer"] != sweep[2]["answer"]


def test_configs_of_the_same_length_are_never_pooled():
    rows = eval_dataset(PROBE, [], ["seq1024", "strict-seq1024"], rows=1)
    assert list(rows["group"]) == ["seq1024_1024", "strict-seq1024_1024"]


def test_a_probe_gives_more_rows_than_its_test_split_has():
    few = list(eval_dataset("cogito_probe_bits", 1024, rows=128)["prompt"])
    many = list(eval_dataset("cogito_probe_bits", 1024, rows=140)["prompt"])
    assert len(set(many)) == 140
    assert many[:128] == few


def test_a_config_with_too_few_rows_warns(caplog):
    assert len(eval_dataset("extremal", [], "salem_spencer", rows=13, max_n=12)) == 12
    assert "extremal has only 12 rows of salem_spencer, not 13" in caplog.text


def test_rows_counts_contexts_and_their_questions_stay_together():
    sweep = eval_dataset(PROBE, [1024, 2048], rows=2, questions=3)
    assert list(sweep["group"]) == (["1024"] * 3 + ["2048"] * 3) * 2
    assert sweep[:3]["prefix"] == sweep[3:6]["prefix"]


@pytest.mark.parametrize(
    ("corpus", "configs", "counts"),
    [
        ("zoology_mqar", None, [6, 6]),
        (PROBE, "seq4096", [6, 6]),
        ("cogito_text_world", None, [6, 6, 6, 5, 6, 6, 6] * 2),
        ("cogito_probe_arith", None, [1, 1]),
    ],
)
def test_several_questions_are_about_the_contexts_that_one_would_be(corpus, configs, counts):
    def contexts(questions):
        settings = {"rows": 2, "questions": questions, "low_floors_only": True}
        return Counter(eval_dataset(corpus, 2048, configs, **settings)["context"])

    assert list(contexts(6).items()) == list(zip(contexts(1), counts, strict=True))


@pytest.mark.parametrize("configs", [None, "seq1024-fixed"])
def test_a_task_that_measures_nothing_is_not_averaged_with_the_others(configs):
    rows = eval_dataset("cogito_probe_arith", 1024, configs, rows=12)
    assert len(rows) == 12
    assert set(rows["task"]) == {"eval", "subexpr"}
