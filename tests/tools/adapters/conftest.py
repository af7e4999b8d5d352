"""The model that the adapters' tests share."""

import pytest
from tiny_models import save_tiny_model


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """Return the folder of a tiny random model with a window of 1,024 tokens."""
    pytest.importorskip("torch")
    return save_tiny_model(tmp_path_factory.mktemp("model"), window=1024)
