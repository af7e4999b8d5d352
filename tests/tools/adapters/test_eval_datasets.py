"""Which prompts a harness gets for a corpus, and in what order."""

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
