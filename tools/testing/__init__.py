"""The contract of every corpus, as pytest classes that any package's tests can inherit."""

from synthsets._core.extras import requires_extra

with requires_extra("test"):
    import pytest

pytest.register_assert_rewrite(
    *(f"synthsets.testing.{kind}contract" for kind in ("", "prompt_", "sequence_"))
)

from synthsets.testing.baselines import audit  # noqa: E402
from synthsets.testing.cases import Case, PromptCase, rows_digest  # noqa: E402
from synthsets.testing.contract import Contract  # noqa: E402
from synthsets.testing.prompt_contract import PromptContract  # noqa: E402

__all__ = ["Case", "Contract", "PromptCase", "PromptContract", "audit", "rows_digest"]
