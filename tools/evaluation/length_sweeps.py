"""A length sweep is one problem at several lengths. This finds where a model's score drops."""

import re
from typing import Any, NamedTuple

import pandas as pd
from scipy import special

KEPT_SHARE = 0.85  # of the margin over the floor, as in the NoLiMa benchmark
FALSE_DROP_RATE = 0.05  # over all the lengths of a sweep
# The chance of a result three standard errors above its mean.
MAX_CHANCE_OF_GUESSING = float(special.ndtr(-3))
LEAK = "leak"


class EffectiveLength(NamedTuple):
    length: int | None
    at_least: bool = False  # No drop was found, so longer lengths may work too.
    reason: str = ""  # why there is no length

    def __str__(self) -> str:
        if self.length is None:
            return f"none ({self.reason})"
        return f"at least {self.length}" if self.at_least else str(self.length)


def sweep_of(config: str, length: Any) -> str:
    """Return a config's name without its length, which the configs of one sweep share."""
    # The name may hold a range of lengths, as in parity-L3-40, or the length twice, as in A5-L5.
    for pattern in (r"(?<=\bL)\d+-\d+\b", rf"(?<=\bL){length}(?!\d)", rf"(?<!\d){length}(?!\d)"):
        if re.search(pattern, config):
            return re.sub(pattern, "", config, count=1)
    return config


def _is_above_floor(line: dict[str, Any]) -> bool:
    """Run an exact binomial test, which stays valid for few rows and for a floor near 0."""
    right = line["score"] * line["effective_rows"]
    wrong = line["effective_rows"] - right
    if line["score"] <= line["floor"]:
        return False
    return bool(special.betainc(right, wrong + 1, line["floor"]) < MAX_CHANCE_OF_GUESSING)


def effective_length(sweep: pd.DataFrame) -> EffectiveLength:
    """Return the last length before the first drop that noise does not explain."""
    lines = sweep.dropna(subset=["length", "score"]).sort_values("length").to_dict("records")
    if (sweep["cause"] == LEAK).any():
        return EffectiveLength(None, reason="the answer leaks")
    if not lines or not lines[0]["measured"]:
        return EffectiveLength(None, reason="the shortest length is not measured")
    first, *longer = lines
    # If the seeds differ so much that the interval reaches the floor, no drop could ever be shown.
    if not _is_above_floor(first) or first["low"] <= first["floor"]:
        return EffectiveLength(None, reason="the shortest length is not clearly above its floor")

    needed_margin = KEPT_SHARE * (first["score"] - first["floor"])
    # Each longer length is one more chance of a false drop, so they share the rate.
    errors_allowed = -special.ndtri(FALSE_DROP_RATE / max(1, len(longer)))
    longest = int(first["length"])
    for line in longer:
        if not line["measured"]:
            break
        shortfall = needed_margin - (line["score"] - line["floor"])
        error = (line["error"] ** 2 + (KEPT_SHARE * first["error"]) ** 2) ** 0.5
        if shortfall > errors_allowed * error:
            return EffectiveLength(longest)
        longest = int(line["length"])
    return EffectiveLength(longest, at_least=True)
