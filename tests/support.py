"""Small helpers that tests of several areas share."""

import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

import synthsets
from synthsets.arrays import to_arrow_columns
from synthsets.cli.main import app
from synthsets.testing.cases import rows_digest as rows_digest

ROOT = Path(__file__).parents[1]
# The command `synthsets`, for a subprocess.
COMMAND = [sys.executable, "-P", "-c", "from synthsets.cli.main import app; app()"]
CORPORA_WITH_PROMPTS = [
    name for name in synthsets.corpora() if name not in ("mad", "state_tracking")
]


def reference(name):
    """Return the rows of a JSON Lines file in `tests/reference/`."""
    lines = (ROOT / "tests" / "reference" / name).read_text().splitlines()
    return [json.loads(line) for line in lines]


def short_digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


def rows_of(dataset):
    """Return a `Dataset`'s rows as dicts of plain Python values."""
    return dataset.with_format("arrow")[:].to_pylist()


def cli(*arguments):
    """Run the command `synthsets` in this process."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def run(*command, env=None, cwd=None, status=0):
    """Run a program, with `env` added to the environment, and check its exit status."""
    process = subprocess.run(
        list(map(str, command)),
        env=os.environ | {key: str(value) for key, value in (env or {}).items()},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert process.returncode == status, process.stdout + process.stderr
    return process


def python(code, *arguments, **keywords):
    """Run code in a new Python process, and return what it prints."""
    return run(sys.executable, "-P", "-c", code, *arguments, **keywords).stdout


def snapshot(folder):
    """Return when each file was last written, leaving out those in `.synthsets/`."""
    files = (
        path for path in folder.rglob("*") if path.is_file() and ".synthsets" not in path.parts
    )
    return {str(path.relative_to(folder)): path.stat().st_mtime_ns for path in files}


def code_blocks(page, language):
    """Return the code of each block in that language on a Markdown page."""
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def make_reversed_columns(builder, split, indices):
    """Stand for an edited `ZoologyMultihop.make_columns`: a split's rows, from last to first."""
    reversed_indices = builder.num_rows(split) - 1 - indices
    columns = builder.make_selected(split, reversed_indices, builder.schema.names)
    return to_arrow_columns(columns, builder.schema)
