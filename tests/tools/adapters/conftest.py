import pytest
from tiny_models import save_tiny_model


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """A model with a window of 1,024."""
    pytest.importorskip("torch")
    return save_tiny_model(tmp_path_factory.mktemp("model"), 1024)
