"""What this process may use of its machine."""

import os


def usable_cores() -> int:
    """Unlike `os.cpu_count`, this respects the cores that a scheduler has given the job."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
