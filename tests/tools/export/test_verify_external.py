"""`verify` validates data that was made elsewhere, and compares it with ours."""

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import xarray
from building import CONFIG, CORPUS
from support import cli, rows_of

import synthsets


def run_verify(path, *flags):
    return cli("verify", path, "--corpus", CORPUS, "--config", CONFIG, *flags)


def test_saved_arrow_files_are_compared(tmp_path):
    synthsets.load(CORPUS, CONFIG, rows=50).save_to_disk(tmp_path)
    assert run_verify(tmp_path).stdout.count("50 valid rows; they equal the first of our") == 3
    assert "they differ from ours in context_input_ids" in run_verify(tmp_path, "--seed", 1).stdout


def test_parquet_files_are_validated_and_compared(tmp_path):
    download = tmp_path / "download"
    (download / CONFIG).mkdir(parents=True)
    first_shard = download / CONFIG / "test-00000-of-00002.parquet"
    second_shard = download / CONFIG / "test-00001-of-00002.parquet"
    rows = rows_of(synthsets.load(CORPUS, CONFIG, split="test", rows=50))
    rows[30]["targets"][0] += 1
    # `from_list` stores every integer as int64, so `verify` has to cast the columns.
    pq.write_table(datasets.Dataset.from_list(rows[:25]).data.table, first_shard)
    pq.write_table(datasets.Dataset.from_list(rows[25:]).data.table, second_shard)
    result = run_verify(download)
    assert result.exit_code == 1
    assert f"{second_shard.name}: row 30: a target must be" in result.stderr

    rows[27]["targets"] = None
    pq.write_table(pa.Table.from_pylist(rows[25:]), second_shard)
    assert "row 27: targets must hold no nulls" in run_verify(download).stderr

    # This name does not say which split the file is.
    single_file = first_shard.rename(tmp_path / "rows.parquet")
    result = run_verify(single_file, "--split", "test", "--rows", 25)
    assert "test: 25 valid rows; they equal ours" in result.stdout

    # A clone without git-lfs has pointers in place of the data.
    single_file.write_text("version https://git-lfs.github.com/spec/v1")
    assert run_verify(single_file).exit_code == 1


def test_a_zarr_store_is_validated_and_compared(tmp_path):
    def save_and_verify(store, name):
        store.drop_encoding().to_zarr(tmp_path / name / "train_iago_1M.zarr", zarr_format=2)
        return synthsets.verify(tmp_path / name, "metaothello", "iago")

    store = xarray.open_zarr("synthsets://metaothello/train_iago_40.zarr", chunks=None).load()
    assert save_and_verify(store, "same").equals_ours
    shifted = save_and_verify(store.isel(game=slice(1, None)), "shifted")
    assert shifted.ok
    assert shifted.equals_ours is False
    store.board_state[7, 3, 0, 0] = 1
    assert "row 7: slot 3" in save_and_verify(store, "wrong").problems[0]
    with_nans = store.where(store != 0)
    assert "row 0: board_state must hold" in save_and_verify(with_nans, "nans").problems[0]
