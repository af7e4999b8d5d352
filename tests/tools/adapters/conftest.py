"""The model and the tokenizer that the adapters' tests share."""

import pytest
from tiny_models import TOKENIZER, save_tiny_model


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """Return the folder of a tiny random model with a window of 1,024 tokens."""
    pytest.importorskip("torch")
    return save_tiny_model(tmp_path_factory.mktemp("model"), window=1024)


@pytest.fixture(scope="session")
def thinking_tokenizer_folder(tmp_path_factory):
    """Return the folder of a tokenizer whose chat template opens a thinking block."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    tokenizer.chat_template += "<think>"
    folder = tmp_path_factory.mktemp("thinker")
    tokenizer.save_pretrained(folder)
    return str(folder)
