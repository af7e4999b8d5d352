"""`verify` finds what would mislead a reader of a built folder, and `build` repairs it."""

import shutil
from itertools import product

import pyarrow.parquet as pq
import pytest
from building import build_othello, edit_manifest, only_problem
from support import cli

import synthsets
from synthsets._core import sizes
from synthsets._core.registry import builder_class

CORPUS = "metaothello"
CONFIG = "iago"
STORE = "test_iago_30.zarr"
every_format = pytest.mark.parametrize("format", ["parquet", "arrow", "zarr"])


@pytest.mark.parametrize("damage", ["corrupt", "delete"])
@pytest.mark.parametrize(
    ("format", "pattern"),
    [
        ("parquet", "*/*.parquet"),
        ("arrow", "*/*/*.arrow"),
        ("arrow", "*/*/state.json"),
        ("zarr", "*/seqs/0.0"),
    ],
)
def test_verify_names_a_damaged_file_and_build_repairs_it(format, pattern, damage, tmp_path):
    command = ["build", CORPUS, "--split", "test", "--rows", 300, "--format", format]
    assert cli(*command, "--out", tmp_path).exit_code == 0
    (path,) = tmp_path.glob(pattern)
    content = path.read_bytes()
    if damage == "delete":
        path.unlink()
    else:
        path.write_bytes(content[:99] + b"?" + content[100:])
    result = cli("verify", tmp_path)
    assert result.exit_code == 1
    assert str(path.relative_to(tmp_path)) in result.stderr
    assert cli(*command, "--out", tmp_path).exit_code == 0
    assert path.read_bytes() == content
    assert cli("verify", tmp_path).exit_code == 0


@pytest.mark.parametrize(
    ("format", "pattern", "stray_name"),
    [
        ("parquet", "iago/*-00001-of-*", "{stem} (1).parquet"),
        ("arrow", "iago/test/*-00001-of-*", "{stem} copy.arrow"),
        ("arrow", "iago/test/state.json", "../state.json"),
        ("zarr", "*/.zgroup", "zarr.json"),
    ],
)
def test_a_stray_file_is_named_and_left_alone(format, pattern, stray_name, tmp_path):
    build_othello(tmp_path, format)
    (path,) = tmp_path.glob(pattern)
    for harmless in (f"._{path.name}", "notes.txt", "cache-0123.arrow"):
        shutil.copy(path, path.parent / harmless)
    assert synthsets.verify(tmp_path).ok
    stray = shutil.copy(path, path.parent / stray_name.format(stem=path.stem)).resolve()
    assert only_problem(tmp_path).startswith(
        f"{stray.relative_to(tmp_path)} is not in the manifest"
    )
    with pytest.raises(ValueError, match="in the way"):
        build_othello(tmp_path, format, overwrite=True)
    assert stray.exists()


@every_format
@pytest.mark.parametrize("lost_index", [0, -1])
def test_a_manifest_that_lost_a_shard_fails_until_it_is_built_again(format, lost_index, tmp_path):
    # A store needs this many rows to have two shards.
    options = {"rows": 20_000, "zarr_boards": "none"} if format == "zarr" else {}

    def drop_shard(manifest, part):
        for name in part["shards"].pop(lost_index)["files"]:
            (tmp_path / name).unlink()

    (first_result,) = build_othello(tmp_path, format, **options)
    edit_manifest(tmp_path, drop_shard)
    assert "does not list all the shards" in only_problem(tmp_path)
    assert build_othello(tmp_path, format, **options) == [first_result]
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
    build_othello(tmp_path, "parquet")
    edit_manifest(tmp_path, edit)
    problem = only_problem(tmp_path)
    assert message in problem
    assert "synthsets.json" in problem


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_a_split_in_the_index_but_not_the_manifest_is_reported_as_unchecked(format, tmp_path):
    build_othello(tmp_path, format, splits=["train", "test"])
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
def test_a_damaged_index_is_named_and_repaired(format, name, damage, tmp_path):
    build_othello(tmp_path, format, splits=["train", "test"])
    path = tmp_path / name
    original = path.read_text(encoding="utf-8")
    path.write_text(damage(original), encoding="utf-8")
    problems = synthsets.verify(tmp_path).problems
    assert problems
    assert all(name in problem for problem in problems)
    assert build_othello(tmp_path, format)[0].shards_written == 0
    assert path.read_text(encoding="utf-8") == original
    assert synthsets.verify(tmp_path).problems == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("configs:", "configs: [", "cannot read the card"),
        ("  data_files:", "  data_dir: elsewhere\n  data_files:", "hides iago/test"),
        ("name: seqs", "name: moves", "hides iago/test"),
    ],
)
def test_a_card_that_would_mislead_readers_is_named(old, new, message, tmp_path):
    build_othello(tmp_path, "parquet")
    card = tmp_path / "README.md"
    card.write_text(card.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    assert message in only_problem(tmp_path)
    card.unlink()
    build_othello(tmp_path, "parquet")
    assert synthsets.verify(tmp_path).ok


def corrupt_game_25(games, rows):
    """Return the games, with game 25 playing its first move twice."""
    games = games.copy()
    if 25 in rows:
        games[rows.index(25), 1] = games[rows.index(25), 0]
    return games


@every_format
def test_rows_are_validated_when_written_and_when_verified(format, tmp_path, monkeypatch):
    builder = builder_class(CORPUS).recipe(CONFIG, rows=30)
    if format == "zarr":
        generator_class = type(builder.zarr_store("test"))
        read = generator_class.read

        def corrupt_read(self, variable, rows):
            return corrupt_game_25(read(self, variable, rows), rows)

        monkeypatch.setattr(generator_class, "read", corrupt_read)
    else:
        generator_class = type(builder)

        def corrupt_columns(self, split, indices):
            columns = dict(generator_class.make_selected(self, split, indices, self.schema.names))
            return columns | {"seqs": corrupt_game_25(columns["seqs"], indices.tolist())}

        monkeypatch.setattr(generator_class, "make_columns", corrupt_columns)

    monkeypatch.setattr(sizes, "BATCH_BYTES", 600)  # so that game 25 is not in a first batch
    with pytest.raises(synthsets.InvalidRow, match="row 25: "):
        build_othello(tmp_path, format, zarr_boards="none")
    with monkeypatch.context() as without_validation:
        without_validation.setattr(generator_class, "validate", lambda *_: None)
        build_othello(tmp_path, format, zarr_boards="none")
    assert ": row 25: " in only_problem(tmp_path)


def test_validate_numbers_rows_across_its_batches(monkeypatch):
    rows = synthsets.generate(CORPUS, CONFIG, "test", range(30)).to_pydict()
    rows["game_id"][25] = -1
    monkeypatch.setattr(sizes, "BATCH_BYTES", 600)
    with pytest.raises(synthsets.InvalidRow, match="row 125: game_id"):
        builder_class(CORPUS).recipe(CONFIG).validate(rows, 100)


@pytest.mark.parametrize("recorded_as_path", [False, True])
def test_the_witnesses_file_may_move(recorded_as_path, tmp_path):
    first = tmp_path / "first.parquet"
    second = tmp_path / "second.parquet"
    out = tmp_path / "out"
    pq.write_table(synthsets.generate("extremal", None, "train", range(12), max_n=12), first)

    def build_roots(witnesses):
        config = "gemma4_ssset_roots"
        return synthsets.build("extremal", config, out=out, max_n=12, witnesses=witnesses)[0]

    built = build_roots(first)
    if recorded_as_path:  # as release 0.1.0 did
        edit_manifest(out, lambda _, part: part["options"].update(witnesses=str(first)))
    first.rename(second)
    assert synthsets.verify(out).findings == [
        f"{built.location}: {built.rows:,} rows, intact and valid"
    ]
    assert build_roots(second).shards_written == 0
    assert str(tmp_path) not in (out / "synthsets.json").read_text()


def make_word_tokenizer():
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    from synthsets.cogito_probe_arith.tokens import SYMBOLS

    consonants = "bcdfghjklmnp"
    words = ["".join(letters) for letters in product(consonants, "aeiou", consonants, "x")]
    vocabulary = {token: index for index, token in enumerate(["<unk>", "<s>", *SYMBOLS, *words])}
    backend = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", unk_token="<unk>")


def test_a_tokenizer_may_move(tmp_path):
    first = tmp_path / "first"
    second = tmp_path / "second"
    out = tmp_path / "out"
    make_word_tokenizer().save_pretrained(first)

    def build_rows(folder):
        options = {"splits": "test", "rows": 4, "tokenizer": folder}
        return synthsets.build("cogito_probe_arith", "seq1024-fixed", out=out, **options)[0]

    def verdict():
        result = synthsets.verify(out)
        assert result.ok
        return result.findings[0].partition(" rows, ")[2]

    build_rows(first)
    first.rename(second)
    assert verdict() == "intact and valid"
    # Release 0.1.0 recorded the folder's path, and nothing of its content.
    edit_manifest(out, lambda _, part: part["options"].update(tokenizer=str(second)))
    assert verdict() == "intact and valid"
    second.rename(first)
    assert verdict().startswith("intact, but not validated again: the tokenizer")
    assert build_rows(first).shards_written == 0
    assert verdict() == "intact and valid"
