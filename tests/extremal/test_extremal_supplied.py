import errno
import gzip
import hashlib
import json
import pickle
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import rows_of
from test_extremal import EXCLUSIONS, REPAIRS, ROOTS, WITNESSES, load

import synthsets
from synthsets import extremal
from synthsets.extremal import Extremal
from synthsets.seeds import derive


def saved(tmp_path, rows, schema=None):
    pq.write_table(pa.Table.from_pylist(rows, schema), tmp_path / "supplied.parquet")
    return tmp_path / "supplied.parquet"


def test_supplied_witnesses_in_any_width_and_order_give_the_same_rows(tmp_path):
    rows = [
        row | {"note": "extra", "solutions": [sets[::-1] for sets in row["solutions"][::-1]]}
        for row in rows_of(load(WITNESSES))[::-1]
    ]
    types = {"note": pa.string(), "solutions": pa.large_list(pa.list_(pa.uint8())), "n": pa.int16()}
    path = saved(
        tmp_path,
        rows,
        pa.schema(types | dict.fromkeys(("optimal_size", "solution_count"), pa.int64())),
    )
    assert load(ROOTS, witnesses=path).data.table.equals(load(ROOTS).data.table)


def test_supplied_files_replace_ours_and_never_meet_a_stale_cache(tmp_path):
    rows = rows_of(load(WITNESSES, max_n=12))
    assert load(WITNESSES, witnesses=saved(tmp_path, rows), max_n=12)[11] == rows[11]
    last = rows[11] | {"solutions": rows[11]["solutions"][:2], "solution_count": 2}
    path = saved(tmp_path, [*rows[:11], last])
    with pytest.warns(UserWarning, match="fewer than all .*n = 12 has 2 of size 6, against 25"):
        assert load(WITNESSES, witnesses=path, max_n=12)[11] == last

    chosen = load(
        REPAIRS,
        max_n=40,
        exclusions=saved(tmp_path, [], extremal.Extremal.recipe(EXCLUSIONS).schema),
    )[-1]
    excluded = {
        "n": 40,
        "state": chosen["initial"],
        "root_index": chosen["root_index"],
        "cohort": "n_balanced",
    }
    path = saved(tmp_path, [excluded])
    assert rows_of(load(EXCLUSIONS, exclusions=path)) == [excluded]
    left = [row["initial"] for row in load(REPAIRS, max_n=40, exclusions=path) if row["n"] == 40]
    assert len(left) == 16
    assert extremal.canonical(chosen["initial"]) not in map(extremal.canonical, left)


@pytest.mark.parametrize(
    ("spoil", "message"),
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
def test_a_faulty_witness_file_is_refused_by_row_and_fault(spoil, message, tmp_path):
    path = saved(tmp_path, spoil(rows_of(load(WITNESSES, max_n=9))))
    with pytest.raises(ValueError, match=f"supplied.parquet: {message}"):
        load(ROOTS, witnesses=path, max_n=9, cache_dir=tmp_path / "cache")
    assert not (tmp_path / "cache").exists()


def test_other_faulty_files_are_refused(tmp_path):
    path = saved(tmp_path, [{"n": 9, "state": [1, 5, 9], "root_index": 0, "cohort": "n_balanced"}])
    with pytest.raises(ValueError, match=r"row 0: .* progression \(1, 5, 9\)"):
        load(REPAIRS, exclusions=path)
    path.write_text("n,state\n")
    with pytest.raises(ValueError, match=r"supplied\.parquet: .*not a parquet file"):
        load(REPAIRS, exclusions=path)
    with pytest.raises(ValueError, match="is no file"):
        load(ROOTS, witnesses=tmp_path / "absent.parquet")


def written(method, name):
    def write(dataset, folder):
        getattr(dataset, method)(str(folder / name))
        return folder / name

    return write


def gzipped(path):
    path.with_suffix(".csv.gz").write_bytes(gzip.compress(path.read_bytes()))
    return path.with_suffix(".csv.gz")


def built(format):
    def write(dataset, folder):
        configs = [WITNESSES, EXCLUSIONS]
        synthsets.build(
            "extremal", configs, out=folder / "built", format=format, max_n=14, workers=1
        )
        return folder / "built"

    return write


FORMS = {
    "parquet": written("to_parquet", "rows"),
    "json lines": written("to_json", "rows [1].jsonl"),
    "csv": written("to_csv", "rows.csv"),
    "csv.gz": lambda dataset, folder: gzipped(written("to_csv", "rows.csv")(dataset, folder)),
    "folder of csv": lambda dataset, folder: written("to_csv", "rows.csv")(dataset, folder).parent,
    "save_to_disk": written("save_to_disk", "saved"),
    "our parquet": built("parquet"),
    "our arrow": built("arrow"),
    "dataset": lambda dataset, folder: dataset.with_format("numpy"),
    "splits": lambda dataset, folder: extremal.split_by_n(dataset, 99),
    "frame": lambda dataset, folder: dataset.to_pandas(),
}


@pytest.mark.filterwarnings("error:.*fewer than all")
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("option", "config"), [("witnesses", WITNESSES), ("exclusions", EXCLUSIONS)]
)
def test_every_form_gives_the_rows_that_were_saved(form, option, config, tmp_path):
    ours = load(config, max_n=14)
    options = {option: FORMS[form](ours, tmp_path), "max_n": 14}
    # Another seed would draw other exclusions, were the supplied ones not read.
    assert rows_of(load(config, seed=1, **options)) == rows_of(ours)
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
    sources = Extremal.recipe(REPAIRS, exclusions=path).sources.read()[1]
    assert [(row["n"], row["state"]) for row in sources] == [(9, [1, 2, 6, 7]), (10, [2, 3, 5, 6])]


def test_bare_exclusions_keep_roots_out_and_are_given_an_index():
    repair = load(REPAIRS, max_n=40, exclusions=[])[-1]
    options = {"max_n": 40, "exclusions": [{"n": 40, "state": repair["initial"]}]}
    assert repair["initial"] not in [
        row["initial"] for row in load(REPAIRS, **options) if row["n"] == 40
    ]
    (row,) = load(EXCLUSIONS, **options)
    roots = [root["state"] for root in rows_of(load(ROOTS, max_n=40)) if root["n"] == 40]
    assert (row["root_index"], row["cohort"]) == (roots.index(repair["initial"]), "supplied")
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
    assert Extremal.recipe(REPAIRS, exclusions=tmp_path / "none.csv").sources.read()[1] == []


def fill_the_disk(*_, **__):
    with Path("/dev/full").open("wb", buffering=0) as full:
        full.write(b"rows")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    ("name", "stand_in"),
    [
        ("datasets.builder.has_sufficient_disk_space", lambda *_, **__: False),
        ("datasets.arrow_writer.ArrowWriter.finalize", fill_the_disk),
    ],
)
def test_a_full_disk_is_not_blamed_on_the_file(name, stand_in, tmp_path, monkeypatch):
    (tmp_path / "a.jsonl").write_text('{"n": 9, "state": [1]}')
    monkeypatch.setattr(name, stand_in)
    with pytest.raises(OSError, match=r"no room in .* set TMPDIR") as raised:
        Extremal.recipe(REPAIRS, exclusions=tmp_path / "a.jsonl").sources.read()
    assert raised.value.errno == errno.ENOSPC


def test_a_parquet_file_keeps_the_fingerprint_of_its_bytes(tmp_path):
    path = saved(tmp_path, rows_of(load(WITNESSES, max_n=9)))
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    options = {"exclusions": None, "max_n": 9, "rows": None, "seed": 20260915, "witnesses": digest}
    expected = f"{derive('extremal', 1, ROOTS, 'train', json.dumps(options)):032x}"
    assert Extremal.recipe(ROOTS, witnesses=path, max_n=9).fingerprint("train") == expected


def test_rows_validate_from_recorded_options_and_after_their_file_has_moved(tmp_path):
    path = saved(tmp_path, rows_of(load(WITNESSES, max_n=9)))
    builder = Extremal.recipe(ROOTS, witnesses=path, exclusions=load(EXCLUSIONS, max_n=9), max_n=9)
    rows, recorded = builder.table("train", range(9)), json.dumps(builder.recorded_options("train"))
    assert "supplied" not in recorded
    path.unlink()
    from_record = Extremal.recipe(ROOTS, **json.loads(recorded))
    assert from_record.fingerprint("train") == builder.fingerprint("train")
    for later, refusal in (
        (from_record, "only a digest of the witnesses"),
        (Extremal.recipe(ROOTS, witnesses=str(path), max_n=9), "is no file"),
    ):
        later.validate(rows)
        with pytest.raises(synthsets.InvalidRow):
            later.validate([rows.to_pylist()[0] | {"len": 9}])
        with pytest.raises(ValueError, match=refusal):
            later.table("train", [0])
