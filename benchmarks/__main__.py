import argparse
import os
import platform
from importlib import import_module
from tempfile import TemporaryDirectory

from synthsets._core.machine import usable_cores

NAMES = [
    "batches",
    "first_row",
    "prompts",
    "zoology",
    "mqar",
    "othello",
    "cogito",
    "text_world",
    "salem_spencer",
    "export",
]
ON_REQUEST = ["avx2", "release"]

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("names", nargs="*", help=f"by default, {', '.join(NAMES)}; also {ON_REQUEST}")
names = parser.parse_args().names or NAMES
if unknown := set(names) - {*NAMES, *ON_REQUEST}:
    parser.error(f"unknown benchmark {unknown.pop()!r}")

with TemporaryDirectory() as cache:
    os.environ |= {"HF_DATASETS_CACHE": cache, "HF_DATASETS_DISABLE_PROGRESS_BARS": "1"}
    print(f"{usable_cores()} cores, {platform.machine()}, Python {platform.python_version()}")
    for name in names:
        print(f"\n## {name}\n\n| measure | ours | peer | ratio |\n{'| --- ' * 4}|")
        for line in import_module(f"benchmarks.{name}").run():
            print("| " + " | ".join(line) + " |", flush=True)
