"""The options that a prompt or a sequence states, so that a report can keep unlike rows apart."""

import json
from typing import Any

from synthsets.builder import Split
from synthsets.seeds import derive

# These choose which rows are drawn, or make the control. They leave the task as it is.
NOT_PART_OF_THE_TASK = ("rows", "seed", "evidence")


def _is_short_and_shareable(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= 30 and "/" not in value and "\\" not in value
    return value is None or (isinstance(value, int | float) and abs(value) < 2**63)


def row_options(rows: Split) -> dict[str, Any]:
    """Return the options that define the split's task. A file counts by its content."""
    config = rows.builder.config
    identity = rows.builder.identity(rows.split)
    options = {}
    for name, default in config.option_defaults().items():
        if name in NOT_PART_OF_THE_TASK:
            continue
        value = getattr(config, name)
        if isinstance(value, str | None) and value == default:
            options[name] = value
            continue
        value = identity.get(name, value)
        if not _is_short_and_shareable(value):
            value = f"#{derive(json.dumps(value, sort_keys=True)):032x}"[:9]
        options[name] = value
    return options
