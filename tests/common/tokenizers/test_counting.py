import pytest
from make_default_tokens import table
from support import ROOT
from transformers import AutoTokenizer

from synthsets.tokenizers.counting import DefaultCounter
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER


@pytest.mark.network
def test_the_offline_count_errs_only_high_and_not_by_much():
    assert (ROOT / "common" / "tokenizers" / "default_tokens.json").read_text().strip() == table()
    real = AutoTokenizer.from_pretrained(DEFAULT_TOKENIZER)
    texts = [path.read_text(encoding="utf-8") for path in (ROOT / "LICENSE", ROOT / "README.md")]
    for text in (*texts, "naïve café → 12345 ([7-3]*{2+2})"):
        assert 1 <= DefaultCounter().text(text) / len(real(text)["input_ids"]) < 1.4
