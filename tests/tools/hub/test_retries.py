"""Retries after errors that the stand-in cannot cause, such as Xet's: it supports only LFS."""

import re

import pytest
from huggingface_hub.errors import OfflineModeIsEnabled

from synthsets.hub import retries


def xet_error(cause):
    return ConnectionError(f"Network error: Request error: {cause}, domain: s3::put")


@pytest.mark.parametrize(
    ("error", "tries"),
    [
        (xet_error("HTTP status server error (503 Service Unavailable)"), retries.MAX_TRIES),
        (xet_error("HTTP status client error (429 Too Many Requests)"), retries.MAX_TRIES),
        (xet_error("error sending request"), retries.MAX_TRIES),
        (xet_error("HTTP status client error (403 Forbidden)"), 1),
        (OfflineModeIsEnabled("offline"), 1),
        (PermissionError("a local file"), 1),
    ],
)
def test_only_transient_errors_are_retried(error, tries, monkeypatch):
    def fail():
        raise error

    waits = []
    monkeypatch.setattr(retries, "sleep", waits.append)
    with pytest.raises(OSError, match=re.escape(str(error))):
        retries.retry(fail)
    assert len(waits) == tries - 1
