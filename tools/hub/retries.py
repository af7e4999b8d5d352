"""Which of the Hub's failures pass, and how long to wait for that."""

import random
import re
import sys
from collections.abc import Callable
from json import JSONDecodeError
from time import sleep
from typing import TypeVar

from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

TRIES, FIRST_WAIT, LONGEST_WAIT = 8, 1.0, 30.0
# 409 and 412 mean that someone else is committing, or has since the repo was read.
PASSING_STATUSES = (408, 409, 412, 429, 500, 502, 503, 504)
# The base error of `requests` or of `httpx`, whichever this `huggingface_hub` stands on.
NETWORK_ERROR = [kind for kind in HfHubHTTPError.__mro__ if kind.__module__ != "builtins"][-1]
SECONDS = {"second": 1, "minute": 60, "hour": 3600}
Result = TypeVar("Result")


def _passing_cause(error: BaseException | None) -> BaseException | None:
    # The client wraps some errors, and parses a gateway's error page as JSON.
    while error and not isinstance(error, NETWORK_ERROR | JSONDecodeError | ConnectionError):
        error = error.__cause__
    if isinstance(error, OfflineModeIsEnabled):
        return None
    if (response := getattr(error, "response", None)) is not None:
        statuses = [response.status_code]
    else:  # Xet gives a status only in its text, as in "(503 Service Unavailable)"
        statuses = [int(status) for status in re.findall(r"\(([45]\d\d) [A-Z]", str(error))]
    return error if set(statuses) <= set(PASSING_STATUSES) else None


def _asked_wait(error: BaseException) -> int | None:
    """The longest that a header or the text asks for."""
    response = getattr(error, "response", None)
    headers, text = getattr(response, "headers", {}), f"{error} {getattr(response, 'text', '')}"
    waits = [int(after)] if (after := headers.get("Retry-After", "")).isdecimal() else []
    for policy in headers.get("RateLimit", "").split(","):
        left = dict(re.findall(r";\s*([rt])=(\d+)", policy))  # requests, and seconds to the reset
        if left.get("r") == "0" and "t" in left:
            waits.append(int(left["t"]) + 1)
    spoken = re.findall(rf"retry this action in (?:about )?(\d+) ({'|'.join(SECONDS)})", text)
    return max([*waits, *(int(count) * SECONDS[unit] for count, unit in spoken)], default=None)


def persist(step: Callable[[], Result], progress: Callable[[], int] = lambda: 0) -> Result:
    """Try until the Hub lets it through. A step must read the repo anew, as a try may land.

    Tries are counted from the last time that `progress` changed.
    """
    tries = 0
    while True:
        before = progress()
        try:
            return step()
        except Exception as error:
            if not (cause := _passing_cause(error)):
                raise
            tries = tries + 1 if progress() == before else 1
            if tries == TRIES:
                raise OSError(f"the Hub failed {TRIES} times; push again later: {cause}") from error
        backoff = min(LONGEST_WAIT, FIRST_WAIT * 2 ** (tries - 1)) * random.uniform(0.5, 1)
        wait = backoff if (asked := _asked_wait(cause)) is None else asked
        said = str(cause).strip().partition("\n")[0]
        if wait < 120:
            print(f"Trying the Hub again in {wait:.0f} s, after: {said}", file=sys.stderr)
        else:
            print(
                f"The Hub's rate limit asks us to wait {wait / 60:.0f} minutes. You may stop, and "
                f"run the same command later. It said: {said}",
                file=sys.stderr,
            )
        sleep(wait)
