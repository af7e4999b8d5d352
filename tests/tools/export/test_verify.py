"""`verify` vouches for what a reader gets, and `build` mends what it can."""

import hashlib
import json
import shutil

import datasets
import numcodecs
import pyarrow.parquet as pq
import pytest
import xarray
from packaging.version import Version
from support import ROOT, rows_of

import synthsets
from synthsets._core import sizes
from synthsets._core.registry import builder_class
from synthsets.export import zarr_layout

CORPUS, CONFIG, STORE = "metaothello", "iago", "test_iago_30.zarr"
RELEASED = ROOT / "tests" / "reference"
every_format = pytest.mark.parametrize("format", ["parquet", "arrow", "zarr"])


def build(out, format, **keywords):
    defaults = {"splits": "test", "rows": 30, "max_shard_bytes": 2500, "zarr_boards": "int8"}
    return synthsets.build(CORPUS, CONFIG, out=out, format=format, **defaults | keywords)


def edit_manifest(out, edit):
    """`edit` takes the manifest and its first part."""
    manifest = json.loads((out / "synthsets.json").read_text())
    edit(manifest, next(iter(manifest["parts"].values())))
    (out / "synthsets.json").write_text(json.dumps(manifest))


def only_problem(out):
    report = synthsets.verify(out)
    (problem,) = report.problems
    return problem


@pytest.mark.parametrize(
    ("format", "pattern", "copy"),
    [
        ("parquet", "iago/*-00001-of-*", "{stem} (1).parquet"),
        ("arrow", "iago/test/*-00001-of-*", "{stem} copy.arrow"),
        ("arrow", "iago/test/state.json", "../state.json"),
        ("zarr", "*/.zgroup", "zarr.json"),
    ],
)
def test_a_stray_file_is_named_and_left_alone(format, pattern, copy, tmp_path):
    build(tmp_path, format)
    (path,) = tmp_path.glob(pattern)
    for harmless in (f"._{path.name}", "notes.txt", "cache-0123.arrow"):
        shutil.copy(path, path.parent / harmless)
    assert synthsets.verify(tmp_path).ok
    stray = shutil.copy(path, path.parent / copy.format(stem=path.stem)).resolve()
    assert only_problem(tmp_path).startswith(
        f"{stray.relative_to(tmp_path)} is not in the manifest"
    )
    with pytest.raises(ValueError, match="in the way"):
        build(tmp_path, format, overwrite=True)
    assert stray.exists()


@every_format
@pytest.mark.parametrize("lost", [0, -1])
def test_a_manifest_that_lost_a_shard_fails_until_it_is_built_again(format, lost, tmp_path):
    options = {"rows": 20_000, "zarr_boards": "none"} if format == "zarr" else {}

    def drop(manifest, part):
        for name in part["shards"].pop(lost)["files"]:
            (tmp_path / name).unlink()

    (whole,) = build(tmp_path, format, **options)
    edit_manifest(tmp_path, drop)
    assert "does not list all the shards" in only_problem(tmp_path)
    assert build(tmp_path, format, **options) == [whole]
    assert synthsets.verify(tmp_path).ok


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest, _: manifest.update(data_version=2), "holds metaothello v2, and this"),
        (lambda manifest, _: manifest.update(format="recipe"), "unknown format 'recipe'"),
        (lambda manifest, _: manifest.update(corpus="chess"), "unknown corpus 'chess'"),
        (lambda manifest, _: manifest.update(parts={}), "lists no rows"),
        (lambda _, part: part["options"].update(rows=31), "does not list all the shards"),
        (lambda _, part: part["options"].update(colour=1), "unknown option 'colour'"),
        (lambda _, part: part["shards"][0].update(rows="10"), "rows must be an integer"),
        (lambda _, part: part["shards"].reverse(), "does not list all the shards"),
    ],
)
def test_an_edited_manifest_is_named(edit, message, tmp_path):
    build(tmp_path, "parquet")
    edit_manifest(tmp_path, edit)
    problem = only_problem(tmp_path)
    assert message in problem
    assert "synthsets.json" in problem


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_a_split_that_only_readers_know_is_not_vouched_for(format, tmp_path):
    build(tmp_path, format, splits=["train", "test"])
    edit_manifest(tmp_path, lambda manifest, _: manifest["parts"].pop("iago/train"))
    assert synthsets.verify(tmp_path).findings == [
        "iago/test: 30 rows, intact and valid",
        "iago/train: not checked, since the manifest does not list it",
    ]


@pytest.mark.parametrize(
    ("format", "name", "damage"),
    [
        ("arrow", "iago/dataset_dict.json", lambda text: ""),
        ("arrow", "iago/dataset_dict.json", lambda text: "[]"),
        ("arrow", "iago/dataset_dict.json", lambda text: f"\ufeff{text}"),
        ("zarr", f"{STORE}/.zmetadata", lambda text: text[:50]),
        ("zarr", f"{STORE}/.zmetadata", lambda text: text.replace("[30, 60]", "[20, 60]")),
        ("zarr", f"{STORE}/.zgroup", lambda text: ""),
        ("parquet", "README.md", lambda text: text.replace("\n", "\r")),
        ("parquet", "README.md", lambda text: text.replace("---\n", "--- \n", 2)),
    ],
)
def test_a_damaged_index_is_named_and_mended(format, name, damage, tmp_path):
    build(tmp_path, format, splits=["train", "test"])
    path = tmp_path / name
    whole = path.read_text(encoding="utf-8")
    path.write_text(damage(whole), encoding="utf-8")
    problems = synthsets.verify(tmp_path).problems
    assert problems
    assert all(name in problem for problem in problems)
    assert build(tmp_path, format)[0].shards_written == 0
    assert (path.read_text(encoding="utf-8"), synthsets.verify(tmp_path).problems) == (whole, [])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("configs:", "configs: [", "cannot read the card"),
        ("  data_files:", "  data_dir: elsewhere\n  data_files:", "hides iago/test"),
        ("name: seqs", "name: moves", "hides iago/test"),
    ],
)
def test_a_card_that_would_mislead_readers_is_named(old, new, message, tmp_path):
    build(tmp_path, "parquet")
    card = tmp_path / "README.md"
    card.write_text(card.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    assert message in only_problem(tmp_path)
    card.unlink()
    build(tmp_path, "parquet")
    assert synthsets.verify(tmp_path).ok


def spoil(games, rows):
    """Game 25 plays its first move twice."""
    games = games.copy()
    if 25 in rows:
        games[rows.index(25), 1] = games[rows.index(25), 0]
    return games


@every_format
def test_rows_are_validated_when_written_and_when_verified(format, tmp_path, monkeypatch):
    builder = builder_class(CORPUS).recipe(CONFIG, rows=30)
    if format == "zarr":
        maker = type(builder.zarr_store("test"))
        make, name = maker.read, "read"

        def faulty(self, variable, rows):
            return spoil(make(self, variable, rows), rows)
    else:
        maker = type(builder)
        name = "make_columns"

        def faulty(self, split, indices):
            columns = dict(maker.make_selected(self, split, indices, self.schema.names))
            games = columns["seqs"]
            return columns | {"seqs": spoil(games, indices.tolist())}

    monkeypatch.setattr(maker, name, faulty)
    monkeypatch.setattr(sizes, "BATCH_BYTES", 600)  # so that the row is in no first batch
    with pytest.raises(synthsets.InvalidRow, match="row 25: "):
        build(tmp_path, format, zarr_boards="none")
    with monkeypatch.context() as careless:
        careless.setattr(maker, "validate", lambda *_: None)
        build(tmp_path, format, zarr_boards="none")
    assert ": row 25: " in only_problem(tmp_path)


def test_validate_numbers_rows_across_its_batches(monkeypatch):
    rows = synthsets.generate(CORPUS, CONFIG, "test", range(30)).to_pydict()
    rows["game_id"][25] = -1
    monkeypatch.setattr(sizes, "BATCH_BYTES", 600)
    with pytest.raises(synthsets.InvalidRow, match="row 125: game_id"):
        builder_class(CORPUS).recipe(CONFIG).validate(rows, 100)


@pytest.mark.parametrize("released", [False, True])
def test_witnesses_may_move(released, tmp_path):
    first, second, out = tmp_path / "first.parquet", tmp_path / "second.parquet", tmp_path / "out"
    pq.write_table(synthsets.generate("extremal", None, "train", range(12), max_n=12), first)

    def build_roots(witnesses):
        config = "gemma4_ssset_roots"
        return synthsets.build("extremal", config, out=out, max_n=12, witnesses=witnesses)[0]

    built = build_roots(first)
    if released:
        edit_manifest(out, lambda _, part: part["options"].update(witnesses=str(first)))
    first.rename(second)
    assert synthsets.verify(out).findings == [
        f"{built.location}: {built.rows:,} rows, intact and valid"
    ]
    assert build_roots(second).shards_written == 0
    assert str(tmp_path) not in (out / "synthsets.json").read_text()


def test_a_tokenizer_may_move(tmp_path):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    from synthsets.cogito_probe_arith.tokens import SYMBOLS

    words = [a + b + c + "x" for a in "bcdfghjklmnp" for b in "aeiou" for c in "bcdfghjklmnp"]
    vocabulary = {token: n for n, token in enumerate(["<unk>", "<s>", *SYMBOLS, *words])}
    backend = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", unk_token="<unk>"
    )
    first, second, out = tmp_path / "first", tmp_path / "second", tmp_path / "out"
    tokenizer.save_pretrained(first)

    def build_rows(folder):
        options = {"splits": "test", "rows": 4, "tokenizer": folder}
        return synthsets.build("cogito_probe_arith", "seq1024-fixed", out=out, **options)[0]

    def verdict():
        report = synthsets.verify(out)
        assert report.ok
        return report.findings[0].partition(" rows, ")[2]

    build_rows(first)
    first.rename(second)
    assert verdict() == "intact and valid"
    # Release 0.1.0 recorded the folder's path, and nothing of its content.
    edit_manifest(out, lambda _, part: part["options"].update(tokenizer=str(second)))
    assert verdict() == "intact and valid"
    second.rename(first)
    assert verdict().startswith("intact, but not validated again: the tokenizer")
    assert (build_rows(first).shards_written, verdict()) == (0, "intact and valid")


@pytest.mark.parametrize(
    ("name", "format", "rows", "written"),
    [
        ("built_v1", "parquet", 5, 0),
        ("built_v1_arrow", "arrow", 5, 0),
        ("built_v1_unfinished", "parquet", 6, 1),
    ],
)
def test_released_tables_verify_resume_and_load(name, format, rows, written, tmp_path):
    corpus, config = "zoology_multihop", "N8-H2-V4096"
    out = shutil.copytree(RELEASED / name, tmp_path / "out")
    assert synthsets.verify(out).ok == (not written)
    (built,) = synthsets.build(corpus, config, out=out, splits="test", rows=rows, format=format)
    assert built.shards_written == written
    assert synthsets.verify(out).findings == [f"{config}/test: {rows} rows, intact and valid"]
    if format == "arrow":
        loaded = datasets.load_from_disk(out / config)
    else:
        loaded = datasets.load_dataset(str(out), config)
    ours = synthsets.generate(corpus, config, "test", range(rows))
    assert rows_of(loaded["test"]) == ours.to_pylist()


@pytest.mark.parametrize("extra", ["", ', "typesize": null'])
def test_a_released_store_verifies_and_resumes_on_any_numcodecs(extra, tmp_path, monkeypatch):
    out = shutil.copytree(RELEASED / "built_v1_zarr", tmp_path / "out")
    documents = {path: path.read_bytes() for path in out.rglob(".z*")}
    # numcodecs 0.16.0 adds the key to what it reports, and the released build wrote that.
    for path, content in documents.items():
        path.write_bytes(content.replace(b'"blocksize": 0', f'"blocksize": 0{extra}'.encode()))

    def sign(_, part):
        for name in part["metadata"]:
            part["metadata"][name] = hashlib.sha256((out / name).read_bytes()).hexdigest()

    edit_manifest(out, sign)
    if extra and Version(numcodecs.__version__) < Version("0.16"):  # which cannot open that store
        assert "typesize" in only_problem(out)
    else:
        assert synthsets.verify(out).findings == ["val_iago_3.zarr: 3 rows, intact and valid"]
    with monkeypatch.context() as patched:
        config = zarr_layout.ZarrLayout.CODEC.get_config() | {"typesize": None}
        patched.setattr(zarr_layout.Blosc, "get_config", lambda _: config)
        assert build(out, "zarr", splits="val", rows=3)[0].shards_written == 0
    assert all(json.loads(path.read_bytes()) == json.loads(old) for path, old in documents.items())
    assert synthsets.verify(out).ok
    games = xarray.open_zarr(out / "val_iago_3.zarr", chunks=None).seqs.to_numpy().tolist()
    assert games == synthsets.generate(CORPUS, CONFIG, "val", range(3))["seqs"].to_pylist()
