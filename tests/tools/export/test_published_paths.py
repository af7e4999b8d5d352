"""`build` keeps a copy of a one-file split at the path where the original was published."""

import datasets
import pyarrow.parquet as pq
import pytest
from support import cli, snapshot

import synthsets
from synthsets.export.folder import LockedFolder

RULES = "gemma4_ssset_rules"
COPY = "gemma4_ssset/rules/val.parquet"


def build_rules(out, rows=5, splits="validation", **keywords):
    synthsets.build("extremal", RULES, out=out, splits=splits, rows=rows, **keywords)


def test_build_all_writes_every_published_path(tmp_path):
    arguments = ["--all", "--rows", 3, "--set", "max_n=20", "--out", tmp_path]
    assert cli("build", "extremal", *arguments).exit_code == 0
    for copy, split in {
        "salem_spencer.parquet": "salem_spencer/train",
        "gemma4_ssset/rules/train.parquet": f"{RULES}/train",
        COPY: f"{RULES}/validation",
        "gemma4_ssset/roots/train.parquet": "gemma4_ssset_roots/train",
        "gemma4_ssset/repairs/train.parquet": "gemma4_ssset_repairs/train",
        "gemma4_ssset/repair_exclusions.parquet": "gemma4_ssset_repair_exclusions/reference",
    }.items():
        (shard,) = tmp_path.glob(f"{split}-*")
        assert (tmp_path / copy).read_bytes() == shard.read_bytes()
    assert synthsets.verify(tmp_path).problems == []
    assert datasets.load_dataset(str(tmp_path)).num_rows == {"train": 3}


def test_a_copy_is_verified_repaired_replaced_and_removed_with_its_split(tmp_path):
    build_rules(tmp_path)
    written = snapshot(tmp_path)[COPY]
    build_rules(tmp_path)
    assert snapshot(tmp_path)[COPY] == written

    (tmp_path / COPY).write_bytes(b"cut")
    assert synthsets.verify(tmp_path).problems == [f"{COPY} is missing or damaged"]
    build_rules(tmp_path)
    assert len(pq.read_table(tmp_path / COPY)) == 5

    build_rules(tmp_path, rows=7, overwrite=True)
    assert len(pq.read_table(tmp_path / COPY)) == 7
    build_rules(tmp_path, rows=2, overwrite=True, max_shard_bytes=1)
    assert not (tmp_path / COPY).exists()
    assert synthsets.verify(tmp_path).problems == []


def test_someone_elses_file_at_a_published_path_stays(tmp_path):
    build_rules(tmp_path, splits="train")
    (tmp_path / COPY).write_bytes(b"theirs")
    for rows in (5, 6):
        build_rules(tmp_path, rows, overwrite=True)
        assert (tmp_path / COPY).read_bytes() == b"theirs"
    assert synthsets.verify(tmp_path).problems == []


def test_no_copy_is_made_where_someone_elses_config_would_load_it(tmp_path):
    build_rules(tmp_path, splits="train")
    card = tmp_path / "README.md"
    entry = b"configs:\n- {config_name: theirs, data_files: '**/val.parquet'}\n"
    card.write_bytes(card.read_bytes().replace(b"configs:\n", entry, 1))
    build_rules(tmp_path)
    assert not (tmp_path / COPY).exists()


def test_a_copy_is_still_ours_after_a_crash_just_behind_it(tmp_path, monkeypatch):
    save_manifest = LockedFolder.save_manifest

    def crash_once_the_copy_exists(folder):
        if (tmp_path / COPY).exists():
            raise KeyboardInterrupt
        save_manifest(folder)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(LockedFolder, "save_manifest", crash_once_the_copy_exists)
        build_rules(tmp_path)
    build_rules(tmp_path, rows=7, overwrite=True)
    assert len(pq.read_table(tmp_path / COPY)) == 7
