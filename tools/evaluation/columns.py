"""The columns of `Report.rows`, which has one result for each row that a model was scored on."""

# `tags` come from the user, `settings` from a harness's log, and `options` from the rows.
JSON_COLUMNS = ["tags", "settings", "options"]
# Two results can share a line only if they agree in all of these, apart from the tag `seed`.
DESCRIPTION = ["model", *JSON_COLUMNS, "corpus", "config", "task", "length"]
MODEL_METRICS = ["token_accuracy", "loss"]
# `status` stays last, so that a saved file which was cut short lacks it.
COLUMNS = [
    *DESCRIPTION,
    "evidence",
    "id",
    "context",  # Questions about one context share it. It is empty where each row has its own.
    "attempt",  # This numbers one run's replies to a row, as Inspect's epochs do.
    "depth",
    "floor",
    *MODEL_METRICS,
    "read",  # This is the answer that the model chose or wrote, where that is known.
    "reward",
    "status",
]

# The statuses of a result that holds no answer.
FAULTS = ["unreadable", "cut_off", "failed", "tied"]
STATUSES = ["answered", *FAULTS]

# The columns of `Report.table` that follow a line's description.
FIGURES = [
    "rows",
    "runs",
    "score",
    "low",
    "high",
    "floor",
    "control",
    *MODEL_METRICS,
    *FAULTS,
    "measured",
    "cause",
    "control_rows",
]
# The report computes with these too, but does not show them.
INTERNAL = ["sweep", "error", "effective_rows"]
RESERVED_NAMES = frozenset([*COLUMNS, *FIGURES, *INTERNAL])
