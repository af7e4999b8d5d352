import pytest

from synthsets.adapters.eval_datasets import eval_dataset

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")


def test_a_probe_gives_more_rows_than_its_test_split_has():
    few, many = (eval_dataset("cogito_probe_bits", 1024, rows=rows)[:] for rows in (128, 140))
    assert len(set(many["prompt"])) == 140
    assert many["prompt"][:128] == few["prompt"]


def test_a_config_with_too_few_rows_says_so(caplog):
    assert len(eval_dataset("extremal", [], "salem_spencer", rows=13, max_n=12)) == 12
    assert "extremal has only 12 rows of salem_spencer, not 13" in caplog.text
