"""Helpers that the tests of `push` share."""

import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from stand_in_hub import REPO_ID
from support import rows_digest, snapshot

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
