"""Retries after the Hub's transient failures, and waits out its rate limits."""

import random
import re
import sys
from collections.abc import Callable
from json import JSONDecodeError
from time import sleep
from typing import TypeVar

from huggingface_hub.errors import OfflineModeIsEnabled

from synthsets.loading.recipe_download import NETWORK_ERROR

MAX_TRIES = 8
FIRST_BACKOFF_SECONDS = 1.0
MAX_BACKOFF_SECONDS = 30.0
# For a wait this long, the message says that the user may stop and resume later.
LONG_WAIT_SECONDS = 120
# 409 and 412 mean that someone else is committing, or has done so since the repo was read.
TRANSIENT_STATUSES = frozenset({408, 409, 412, 429, 500, 502, 503, 504})
SECONDS_PER_UNIT = {"second": 1, "minute": 60, "hour": 3600}
WAIT_IN_TEXT = re.compile(rf"retry this action in (?:about )?(\d+) ({'|'.join(SECONDS_PER_UNIT)})")
Result = TypeVar("Result")


def _transient_cause(error: BaseException | None) -> BaseException | None:
    """Return the network error behind `error` if a retry may help, or else None."""
    # The client wraps some errors, and tries to parse a gateway's error page as JSON.
    while error and not isinstance(error, NETWORK_ERROR | JSONDecodeError | ConnectionError):
        error = error.__cause__
    if isinstance(error, OfflineModeIsEnabled):
        return None
    response = getattr(error, "response", None)
    if response is not None:
        statuses = {response.status_code}
    else:
        # Xet gives a status only in its text, as in "(503 Service Unavailable)".
        statuses = {int(status) for status in re.findall(r"\(([45]\d\d) [A-Z]", str(error))}
    # An error with no status, such as a broken connection, counts as transient.
    return error if statuses <= TRANSIENT_STATUSES else None


def _requested_wait(error: BaseException) -> int | None:
    """Return the longest wait, in seconds, that the response's headers or text ask for."""
    response = getattr(error, "response", None)
    headers = getattr(response, "headers", {})
    waits = []
    retry_after = headers.get("Retry-After", "")
    if retry_after.isdecimal():
        waits.append(int(retry_after))
    # In a policy such as `"api";r=0;t=217`, r is the requests left and t the seconds to the reset.
    for policy in headers.get("RateLimit", "").split(","):
        fields = dict(re.findall(r";\s*([rt])=(\d+)", policy))
        if fields.get("r") == "0" and "t" in fields:
            waits.append(int(fields["t"]) + 1)
    text = f"{error} {getattr(response, 'text', '')}"
    for count, unit in WAIT_IN_TEXT.findall(text):
        waits.append(int(count) * SECONDS_PER_UNIT[unit])
    return max(waits, default=None)


def _wait_before_retry(cause: BaseException, failures: int) -> None:
    backoff = min(MAX_BACKOFF_SECONDS, FIRST_BACKOFF_SECONDS * 2 ** (failures - 1))
    backoff *= random.uniform(0.5, 1)
    requested = _requested_wait(cause)
    wait = backoff if requested is None else requested
    first_line = str(cause).strip().partition("\n")[0]
    if wait < LONG_WAIT_SECONDS:
        print(f"Trying the Hub again in {wait:.0f} s, after: {first_line}", file=sys.stderr)
    else:
        print(
            f"The Hub's rate limit asks us to wait {wait / 60:.0f} minutes. You may stop, and "
            f"run the same command later. It said: {first_line}",
            file=sys.stderr,
        )
    sleep(wait)


def retry(step: Callable[[], Result], progress: Callable[[], int] = lambda: 0) -> Result:
    """Call `step` until it succeeds, or until it has failed `MAX_TRIES` times with no progress.

    The count restarts whenever `progress()` changes. The step must read the repo again each time,
    because a commit can go through even though its request fails.
    """
    failures = 0
    while True:
        progress_before = progress()
        try:
            return step()
        except Exception as error:
            cause = _transient_cause(error)
            if cause is None:
                raise
            if progress() != progress_before:
                failures = 0
            failures += 1
            if failures == MAX_TRIES:
                raise OSError(
                    f"the Hub failed {MAX_TRIES} times; push again later: {cause}"
                ) from error
        _wait_before_retry(cause, failures)
