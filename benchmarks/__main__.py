"""Runs the named benchmarks, and prints a Markdown table for each."""

import argparse
import os
import platform
from importlib import import_module
from tempfile import TemporaryDirectory

from synthsets._core.machine import usable_cores

DEFAULT_BENCHMARKS = [
    "batches",
    "first_row",
    "prompts",
    "zoology",
    "mqar",
    "mad",
    "state_tracking",
    "othello",
    "cogito",
    "text_world",
    "salem_spencer",
    "export",
    "report",
]
OPTIONAL_BENCHMARKS = ["ranking", "avx2", "release"]
TABLE_HEADER = "| measure | ours | peer | ratio |\n| --- | --- | --- | --- |"

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument(
    "names",
    nargs="*",
    help=f"by default, {', '.join(DEFAULT_BENCHMARKS)}; also {', '.join(OPTIONAL_BENCHMARKS)}",
)
names = parser.parse_args().names or DEFAULT_BENCHMARKS
for name in names:
    if name not in DEFAULT_BENCHMARKS + OPTIONAL_BENCHMARKS:
        parser.error(f"unknown benchmark {name!r}")

with TemporaryDirectory() as cache:
    # `datasets` reads these when it is imported, so the benchmarks are imported afterwards.
    os.environ |= {"HF_DATASETS_CACHE": cache, "HF_DATASETS_DISABLE_PROGRESS_BARS": "1"}
    print(f"{usable_cores()} cores, {platform.machine()}, Python {platform.python_version()}")
    for name in names:
        print(f"\n## {name}\n\n{TABLE_HEADER}")
        for line in import_module(f"benchmarks.{name}").run():
            print("| " + " | ".join(line) + " |", flush=True)
