"""Errors that Xet raises, which the stand-in cannot cause: it speaks only LFS."""

import pytest
from huggingface_hub.errors import OfflineModeIsEnabled

from synthsets.hub import retries


def xet(cause):
    return ConnectionError(f"Network error: Request error: {cause}, domain: s3::put")


@pytest.mark.parametrize(
    ("error", "tries"),
    [
        (xet("HTTP status server error (503 Service Unavailable)"), retries.MAX_TRIES),
        (xet("HTTP status client error (429 Too Many Requests)"), retries.MAX_TRIES),
        (xet("error sending request"), retries.MAX_TRIES),
        (xet("HTTP status client error (403 Forbidden)"), 1),
        (OfflineModeIsEnabled("offline"), 1),
        (PermissionError("a local file"), 1),
    ],
)
def test_only_what_may_pass_is_tried_again(error, tries, monkeypatch):
    def fail():
        raise error

    monkeypatch.setattr(retries, "sleep", (waits := []).append)
    with pytest.raises(OSError, match=error.args[0][:7]):
        retries.retry(fail)
    assert len(waits) == tries - 1
