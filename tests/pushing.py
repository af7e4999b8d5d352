"""Helpers that the tests of `push` share."""

import json
import re
import shlex
import zipfile
from contextlib import chdir

import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from stand_in_hub import REPO_ID
from support import cli, rows_digest, snapshot

import synthsets

CORPUS = "zoology_multihop"
CONFIG = "N8-H2-V4096"
DEFAULT_CONFIG = "N32-H4-V4096"
# Someone else's data, for a repo to hold before a push.
THEIR_TABLE = pa.table({"x": [1]})


def push(hub, *arguments, corpus=CORPUS, status=0):
    """Run `synthsets push` against the stand-in, check its exit status, and return its output."""
    exit_code, output = hub.call("command", "push", corpus, REPO_ID, *arguments)
    assert exit_code == status, output
    return output


def load_everything(hub, **keywords):
    return hub.call("load_everything", **keywords)


def expected_digests(
    config, count, splits=("train", "validation", "test"), corpus=CORPUS, **options
):
    """Return what `load_everything` should give for the first `count` rows of these splits."""
    digests = {}
    for split in splits:
        table = synthsets.generate(corpus, config, split, range(count), **options)
        digests[f"{config}/{split}"] = rows_digest(table)
    return digests


def card_yaml(files):
    return yaml.safe_load(files["README.md"].split(b"---\n")[1])


def card_blocks(files, language):
    """Return the code of each block in that language on the repo's card."""
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", files["README.md"].decode())


def run_build_command(files, folder, *more_flags):
    """Run the card's `synthsets build` in this folder, and return the manifest that it writes."""
    lines = "".join(card_blocks(files, "sh")).splitlines()
    (words,) = [shlex.split(line) for line in lines if line.startswith("synthsets build ")]
    with chdir(folder):
        result = cli(*words[1:], *more_flags)
    assert result.exit_code == 0, result.output
    return json.loads((folder / words[words.index("--out") + 1] / "synthsets.json").read_bytes())


def empty_wheel(folder, package):
    """Write a wheel with no code. Passing it to `push` saves the seconds that a build takes."""
    path = folder / f"{package}-9.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("notes/private.py", "")
    return path


def their_card(*configs, **keys):
    """Return a card that someone else wrote, with these configs and other YAML keys."""
    header = yaml.safe_dump(keys | {"configs": list(configs)})
    return f"---\n{header}---\nTheir words.\n".encode()


def parquet_bytes(table):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return sink.getvalue().to_pybytes()


def parquet_names(files):
    return sorted(name for name in files if name.endswith(".parquet"))


def staged_files(tmp_path):
    """Return the modification time of each file that is waiting in the cache to be uploaded."""
    return snapshot(tmp_path / "cache")


def write_files(files, folder):
    """Write a repo's files to a folder, as a download would, and return the folder."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder
