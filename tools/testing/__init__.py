"""The tests that every corpus must pass, as pytest classes that any package can inherit."""

from synthsets._core.extras import requires_extra

with requires_extra("test"):
    import pytest

# This makes pytest explain their failed assertions. It must come before they are imported.
pytest.register_assert_rewrite(
    "synthsets.testing.contract",
    "synthsets.testing.prompt_contract",
    "synthsets.testing.sequence_contract",
)

from synthsets.testing.baselines import audit  # noqa: E402
from synthsets.testing.cases import Case, PromptCase  # noqa: E402
from synthsets.testing.contract import Contract  # noqa: E402
from synthsets.testing.prompt_contract import PromptContract  # noqa: E402
from synthsets.testing.sequence_baselines import audit_sequences  # noqa: E402

__all__ = ["Case", "Contract", "PromptCase", "PromptContract", "audit", "audit_sequences"]
