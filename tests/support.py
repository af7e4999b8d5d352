import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

from synthsets.cli.main import app
from synthsets.testing import rows_digest as rows_digest

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-P", "-c", "from synthsets.cli.main import app; app()"]


def reference(name):
    lines = (ROOT / "tests" / "reference" / name).read_text().splitlines()
    return [json.loads(line) for line in lines]


def short_digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


def rows_of(dataset):
    return dataset.with_format("arrow")[:].to_pylist()


def cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def run(*command, env=None, cwd=None, status=0):
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | {key: str(value) for key, value in (env or {}).items()},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def python(code, *arguments, **keywords):
    return run(sys.executable, "-P", "-c", code, *arguments, **keywords).stdout


def snapshot(folder):
    """What would change if a visible file were added, removed or rewritten."""
    files = (
        path for path in folder.rglob("*") if path.is_file() and ".synthsets" not in path.parts
    )
    return {str(path.relative_to(folder)): path.stat().st_mtime_ns for path in files}


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)
