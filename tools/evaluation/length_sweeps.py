"""A ladder: one problem at several lengths."""

import re
from typing import Any

import numpy as np
import pandas as pd

KEPT, ERRORS = 0.85, 3


def sweep_of(config: str, length: Any) -> str:
    """What the configs of one ladder share: all but the length."""
    return re.sub(rf"(?<!\d){length}(?!\d)", "", config, count=1)


def effective_length_of(ladder: pd.DataFrame) -> int | None:
    lines = ladder.dropna(subset=["length", "score"]).sort_values("length").to_dict("records")
    if not lines:
        return None
    first, longest = lines[0], None
    # A few rows that agree have no spread of their own, but a guesser's would have.
    error = np.nanmax(
        [first["error"], (first["floor"] * (1 - first["floor"]) / first["rows"]) ** 0.5]
    )
    gain = first["score"] - first["floor"]
    for line in lines if gain > ERRORS * error else []:
        if not line["measured"] or line["score"] - line["floor"] < KEPT * gain - 1e-9:
            break
        longest = int(line["length"])
    return longest
