"""Witnesses and exclusions that a user supplies as files, folders or rows."""

import errno
import gzip
import hashlib
import json
import pickle
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from extremal_helpers import load
from support import rows_of

import synthsets
from synthsets import extremal
from synthsets.extremal import Extremal
from synthsets.extremal.config import EXCLUSIONS, REPAIRS, ROOTS, WITNESSES
from synthsets.seeds import derive


def write_parquet(folder, rows, schema=None):
    path = folder / "supplied.parquet"
    pq.write_table(pa.Table.from_pylist(rows, schema), path)
    return path


def test_supplied_witnesses_in_any_width_and_order_give_the_same_rows(tmp_path):
    rows = []
    for row in reversed(rows_of(load(WITNESSES))):
        solutions = [members[::-1] for members in reversed(row["solutions"])]
        rows.append(row | {"note": "extra", "solutions": solutions})
    schema = pa.schema(
        {
            "note": pa.string(),
            "solutions": pa.large_list(pa.list_(pa.uint8())),
            "n": pa.int16(),
            "optimal_size": pa.int64(),
            "solution_count": pa.int64(),
        }
    )
    path = write_parquet(tmp_path, rows, schema)
    assert load(ROOTS, witnesses=path).data.table.equals(load(ROOTS).data.table)


def test_supplied_witnesses_replace_ours_and_an_edited_file_is_read_again(tmp_path):
    rows = rows_of(load(WITNESSES, max_n=12))
    path = write_parquet(tmp_path, rows)
    assert load(WITNESSES, witnesses=path, max_n=12)[11] == rows[11]

    shortened = rows[11] | {"solutions": rows[11]["solutions"][:2], "solution_count": 2}
    write_parquet(tmp_path, [*rows[:11], shortened])
    with pytest.warns(UserWarning, match="fewer than all .*n = 12 has 2 of size 6, against 25"):
        assert load(WITNESSES, witnesses=path, max_n=12)[11] == shortened


def test_supplied_exclusions_replace_ours_and_an_edited_file_is_read_again(tmp_path):
    path = write_parquet(tmp_path, [], Extremal.recipe(EXCLUSIONS).schema)
    repair = load(REPAIRS, max_n=40, exclusions=path)[-1]

    exclusion = {
        "n": 40,
        "state": repair["initial"],
        "root_index": repair["root_index"],
        "cohort": "n_balanced",
    }
    write_parquet(tmp_path, [exclusion])
    assert rows_of(load(EXCLUSIONS, exclusions=path)) == [exclusion]
    starts = [row["initial"] for row in load(REPAIRS, max_n=40, exclusions=path) if row["n"] == 40]
    assert len(starts) == 16
    assert extremal.canonical(repair["initial"]) not in map(extremal.canonical, starts)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda rows: [{"n": row["n"]} for row in rows], "the column 'optimal_size' is missing"),
        (lambda rows: rows[:4] + rows[5:], "row 4: n is 6, but n = 5 is missing"),
        (lambda rows: rows[:-1], "n = 9 is missing after the last row"),
        (lambda rows: [*rows, rows[2]], "row 9: n is 3, but its n is repeated"),
        (
            lambda rows: [*rows[:4], rows[4] | {"solutions": [[1, 2, 3, 5]]}],
            r"row 4: .* progression \(1, 2, 3\)",
        ),
        (
            lambda rows: [*rows[:4], rows[4] | {"solutions": [[1, 2, 4, 6]]}],
            "row 4: .* from 1 to 5, not 6",
        ),
        (lambda rows: [*rows[:4], rows[4] | {"n": None}], "row 4: n must hold no nulls"),
        (
            lambda rows: [row | {"solutions": [["one"]]} for row in rows],
            "the column 'solutions' must hold",
        ),
    ],
)
def test_a_faulty_witness_file_is_refused_by_row_and_fault(corrupt, message, tmp_path):
    path = write_parquet(tmp_path, corrupt(rows_of(load(WITNESSES, max_n=9))))
    with pytest.raises(ValueError, match=f"supplied.parquet: {message}"):
        load(ROOTS, witnesses=path, max_n=9, cache_dir=tmp_path / "cache")
    assert not (tmp_path / "cache").exists()


def test_other_faulty_files_are_refused(tmp_path):
    path = write_parquet(
        tmp_path, [{"n": 9, "state": [1, 5, 9], "root_index": 0, "cohort": "n_balanced"}]
    )
    with pytest.raises(ValueError, match=r"row 0: .* progression \(1, 5, 9\)"):
        load(REPAIRS, exclusions=path)
    path.write_text("n,state\n")
    with pytest.raises(ValueError, match=r"supplied\.parquet: .*not a parquet file"):
        load(REPAIRS, exclusions=path)
    with pytest.raises(ValueError, match="is no file"):
        load(ROOTS, witnesses=tmp_path / "absent.parquet")


# Each of these saves a dataset under a folder, and returns what to give as the option.


def save_with(method, name, dataset, folder):
    getattr(dataset, method)(str(folder / name))
    return folder / name


def save_gzipped_csv(dataset, folder):
    csv = save_with("to_csv", "rows.csv", dataset, folder)
    path = folder / "rows.csv.gz"
    path.write_bytes(gzip.compress(csv.read_bytes()))
    return path


def save_folder_of_csv(dataset, folder):
    save_with("to_csv", "rows.csv", dataset, folder)
    return folder


def build_folder(format, dataset, folder):
    out = folder / "built"
    synthsets.build(
        "extremal", [WITNESSES, EXCLUSIONS], out=out, format=format, max_n=14, workers=1
    )
    return out


SOURCES = {
    "parquet": partial(save_with, "to_parquet", "rows"),
    "json lines": partial(save_with, "to_json", "rows [1].jsonl"),
    "csv": partial(save_with, "to_csv", "rows.csv"),
    "csv.gz": save_gzipped_csv,
    "folder of csv": save_folder_of_csv,
    "save_to_disk": partial(save_with, "save_to_disk", "saved"),
    "our parquet": partial(build_folder, "parquet"),
    "our arrow": partial(build_folder, "arrow"),
    "dataset": lambda dataset, folder: dataset.with_format("numpy"),
    "splits": lambda dataset, folder: extremal.split_by_n(dataset, 99),
    "frame": lambda dataset, folder: dataset.to_pandas(),
}


@pytest.mark.filterwarnings("error:.*fewer than all")
@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("option", "config"), [("witnesses", WITNESSES), ("exclusions", EXCLUSIONS)]
)
def test_every_kind_of_source_gives_the_rows_that_were_saved(source, option, config, tmp_path):
    dataset = load(config, max_n=14)
    options = {option: SOURCES[source](dataset, tmp_path), "max_n": 14}
    # If the supplied exclusions were ignored, this seed would draw different ones.
    assert rows_of(load(config, seed=1, **options)) == rows_of(dataset)
    view = pickle.loads(pickle.dumps(synthsets.view("extremal", REPAIRS, "train", **options)))
    assert view[-1]["initial"].tolist() == load(REPAIRS, max_n=14)[-1]["initial"]


@pytest.mark.parametrize(
    "text",
    [
        'n,state\n9,"[1, 2, 6, 7]"\n10,"[2, 3, 5, 6]"\n',
        "\ufeffN ;State;note\r\n9;1,2,6,7;a\r\n;;\r\n10;{2, 3, 5, 6};b\r\n",
        'n, state, Root Index, cohort\n9, "1, 2, 6, 7", 0, n_balanced \n10, 2 3 5 6, 0, supplied\n',
        "n,state,\n9,1 2 6 7,\n10,2 3 5 6,\n",
        ",n,state\n0,9,1 2 6 7\n1,10,2 3 5 6\n",
        "state\tn\n7 6 2 1\t9.0\n(2; 3; 5; 6)\t10\n\n",
    ],
)
def test_exclusions_need_only_n_and_state_however_they_are_typed(text, tmp_path):
    path = tmp_path / "typed.csv"
    path.write_bytes(text.encode())
    rows = load(EXCLUSIONS, exclusions=path, max_n=10)
    assert [(row["n"], row["state"]) for row in rows] == [(9, [1, 2, 6, 7]), (10, [2, 3, 5, 6])]


def test_exclusions_with_only_n_and_state_keep_roots_out_and_are_given_an_index():
    repair = load(REPAIRS, max_n=40, exclusions=[])[-1]
    options = {"max_n": 40, "exclusions": [{"n": 40, "state": repair["initial"]}]}
    starts = [row["initial"] for row in load(REPAIRS, **options) if row["n"] == 40]
    assert repair["initial"] not in starts
    (row,) = load(EXCLUSIONS, **options)
    roots = [root["state"] for root in rows_of(load(ROOTS, max_n=40)) if root["n"] == 40]
    assert row["root_index"] == roots.index(repair["initial"])
    assert row["cohort"] == "supplied"
    with pytest.raises(ValueError, match=r"\[1\] is no root of n = 5"):
        load(EXCLUSIONS, max_n=9, exclusions=[{"n": 5, "state": [1]}])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"n,state\n9,[1 2 ... 7]\n", "row 0: state: a list was cut short"),
        ("a.csv", b"n,state\n9,1 2\n9,1 2.5\n", "row 1: state: cannot read '1 2.5'"),
        ("a.csv", b"n,state\n9,[1 2] [4]\n", "row 0: state: it holds 2 sets"),
        ("a.csv", b"n,state\n9,[1 2] 4\n", "row 0: state: cannot read"),
        ("a.csv", b"n,state\n9,1 2\n9,\n", "row 1: state must hold no nulls"),
        ("a.csv", b"n,set\n9,1 2\n", "the column 'state' is missing"),
        ("a.csv", "n,state\n9,1 2\n".encode("utf-16"), "it is not UTF-8"),
        ("a.csv", "n,state,note\n9,1 2,café\n".encode("cp1252"), "it is not UTF-8"),
        ("a.jsonl", '{"n": 9, "state": [1]}'.encode("utf-16"), "it is not UTF-8"),
        ("a.csv", b"n,state\n9,1,2,5,4\n", "Expected 2 fields in line 2, saw 5; .* in quotes"),
        ("a.csv", b"n,state\n9,1 2,\n", "Expected 2 fields .* end no line with a separator"),
        ("a.csv", b"n,state,,\n9,1,2,5\n", "column 3 has values and no name"),
        ("a.csv", b"n,state,state\n9,1 2,4\n", "it has two columns named state"),
        ("a.csv", b"n,state,State\n9,1 2,4\n", "it has two columns named state"),
        ("a.csv", b"sep=;\nn;state\n9;1 2\n", "its first line must name the columns.* 'sep=;'"),
        ("a.csv", b"Held out\nn,state\n9,1 2\n", "its first line must name the columns"),
        ("a.jsonl", b'{"n": 9, "state": [1], "State": [2]}\n', "it has two columns named state"),
        ("a.jsonl", b'{"n": 9, "state": [1,\n', "it cannot be read"),
        ("a.jsonl", b"", "it holds no rows"),
    ],
)
def test_a_faulty_text_file_is_refused_with_the_cause(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}: {message}"):
        load(REPAIRS, exclusions=tmp_path / name, max_n=9)


def test_a_header_alone_excludes_nothing(tmp_path):
    (tmp_path / "none.csv").write_text("n,state\n")
    assert len(load(EXCLUSIONS, exclusions=tmp_path / "none.csv", max_n=9)) == 0


def write_to_a_full_disk(*_, **__):
    with Path("/dev/full").open("wb", buffering=0) as full:
        full.write(b"rows")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    ("name", "fake"),
    [
        ("datasets.builder.has_sufficient_disk_space", lambda *_, **__: False),
        ("datasets.arrow_writer.ArrowWriter.finalize", write_to_a_full_disk),
    ],
)
def test_a_full_disk_is_not_blamed_on_the_file(name, fake, tmp_path, monkeypatch):
    (tmp_path / "a.jsonl").write_text('{"n": 9, "state": [1]}')
    monkeypatch.setattr(name, fake)
    with pytest.raises(OSError, match=r"not enough space in .* set TMPDIR") as raised:
        synthsets.view("extremal", REPAIRS, "train", exclusions=tmp_path / "a.jsonl", max_n=9)
    assert raised.value.errno == errno.ENOSPC


def test_a_parquet_file_enters_the_fingerprint_by_the_digest_of_its_bytes(tmp_path):
    path = write_parquet(tmp_path, rows_of(load(WITNESSES, max_n=9)))
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    options = {"exclusions": None, "max_n": 9, "rows": None, "seed": 20260915, "witnesses": digest}
    expected = f"{derive('extremal', 1, ROOTS, 'train', json.dumps(options)):032x}"
    assert Extremal.recipe(ROOTS, witnesses=path, max_n=9).fingerprint("train") == expected


def test_rows_validate_from_recorded_options_and_after_their_file_has_moved(tmp_path):
    path = write_parquet(tmp_path, rows_of(load(WITNESSES, max_n=9)))
    builder = Extremal.recipe(ROOTS, witnesses=path, exclusions=load(EXCLUSIONS, max_n=9), max_n=9)
    rows = builder.table("train", range(9))
    recorded = json.dumps(builder.recorded_options("train"))
    assert path.stem not in recorded
    path.unlink()
    from_record = Extremal.recipe(ROOTS, **json.loads(recorded))
    assert from_record.fingerprint("train") == builder.fingerprint("train")
    from_old_path = Extremal.recipe(ROOTS, witnesses=str(path), max_n=9)
    for later_builder, message in (
        (from_record, "only a digest of the witnesses"),
        (from_old_path, "is no file"),
    ):
        later_builder.validate(rows)
        with pytest.raises(synthsets.InvalidRow):
            later_builder.validate([rows.to_pylist()[0] | {"len": 9}])
        with pytest.raises(ValueError, match=message):
            later_builder.table("train", [0])
