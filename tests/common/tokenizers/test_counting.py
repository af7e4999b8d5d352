"""The offline token counter agrees with the default tokenizer."""

import pytest
from make_default_tokens import table
from support import ROOT
from transformers import AutoTokenizer

from synthsets.tokenizers.counting import DefaultCounter
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER


@pytest.mark.network
def test_the_shipped_table_is_up_to_date():
    shipped = (ROOT / "common" / "tokenizers" / "default_tokens.json").read_text().strip()
    assert shipped == table()


@pytest.mark.network
def test_the_offline_count_is_never_too_low_and_not_much_too_high():
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_TOKENIZER)
    texts = [path.read_text(encoding="utf-8") for path in (ROOT / "LICENSE", ROOT / "README.md")]
    for text in (*texts, "naïve café → 12345 ([7-3]*{2+2})"):
        assert 1 <= DefaultCounter().text(text) / len(tokenizer(text)["input_ids"]) < 1.4
