"""What the tests of `push` share."""

import yaml
from stand_in_hub import REPO_ID
from support import rows_digest, snapshot

import synthsets

CORPUS, CONFIG, OTHER = "zoology_multihop", "N8-H2-V4096", "N32-H4-V4096"


def push(hub, *arguments, corpus=CORPUS, status=0):
    exit_code, said = hub.call("command", "push", corpus, REPO_ID, *arguments)
    assert exit_code == status, said
    return said


def header_of(files):
    return yaml.safe_load(files["README.md"].split(b"---\n")[1])


def staged(tmp_path):
    return snapshot(tmp_path / "cache")


def digests(configs, count, splits=("train", "validation", "test"), corpus=CORPUS, **options):
    return {
        f"{config}/{split}": rows_digest(
            synthsets.generate(corpus, config, split, range(count), **options)
        )
        for config in configs
        for split in splits
    }


def downloaded(files, folder):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder
