"""The resources that this process may use."""

import os


def usable_cores() -> int:
    """Count the cores. Unlike `os.cpu_count`, this respects a scheduler's limit on the job."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
