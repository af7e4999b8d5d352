"""Pushes recipe repos to the stand-in Hub, and loads them back.

`test_packaging.py` also installs a recipe's wheels in an empty environment.
"""

import json
from functools import partial

import datasets
import pyarrow as pa
import pytest
from packaging.version import Version
from pushing import (
    CONFIG,
    CORPUS,
    DEFAULT_CONFIG,
    card_blocks,
    card_yaml,
    empty_wheel,
    expected_digests,
    push,
)
from stand_in_hub import REPO_ID, intercept_nothing
from support import ROOT, rows_digest

import synthsets

pytestmark = [pytest.mark.slow, pytest.mark.floors]
WHEEL = "synthsets-9.0-py3-none-any.whl"


@pytest.fixture
def wheel(tmp_path):
    return empty_wheel(tmp_path, "synthsets")


@pytest.fixture
def push_recipe(hub, wheel):
    return partial(push, hub, "--recipe-only", "--wheel", wheel)


def load_digests(hub, config=None, **keywords):
    splits = hub.call("load_recipe", config, **keywords)
    return list(splits.values())


def digest_list(config, count, splits, **keywords):
    return list(expected_digests(config, count, splits, **keywords).values())


def row_digest(row):
    return rows_digest(pa.Table.from_pylist([row]))


def test_each_split_keeps_its_options_and_only_the_manifest_is_fetched(hub, push_recipe):
    flags = ["--rows", 7, "--seed", 3, "--split", "test"]
    assert f"all of wheels/{WHEEL}:\n  notes/private.py" in push_recipe("N4-H2-V64", *flags)
    push_recipe("N4-H2-V64", DEFAULT_CONFIG, "--rows", 5, "--split", "train")
    assert "'seed': 3" in push_recipe("N4-H2-V64", "--split", "test", status=2)
    assert "as recipe, not" in push(hub, CONFIG, status=2)

    fetched = set()
    hub.intercept = lambda method, path: fetched.add(path.rpartition("/")[2])
    # The default config is the first that was pushed.
    expected = digest_list("N4-H2-V64", 7, ["test"], seed=3)
    expected += digest_list("N4-H2-V64", 5, ["train"])
    assert load_digests(hub) == expected
    assert fetched == {"synthsets.json"}
    assert load_digests(hub, DEFAULT_CONFIG) == digest_list(DEFAULT_CONFIG, 5, ["train"])
    hub.intercept = lambda method, path: 500
    assert load_digests(hub, offline=True) == expected

    card = hub.files["README.md"].decode()
    assert f"\npip install {hub.url}/datasets/{REPO_ID}/resolve/main/wheels/{WHEEL}\n" in card
    assert "| `N4-H2-V64` | test | 7 | `seed=3` |" in card
    assert card.count("pip install http") == 1
    assert card.count("| train |") == 2
    # These configs are not listed, because a URL carries no options and would give other rows.
    assert [config["config_name"] for config in card_yaml(hub.files)["configs"]] == ["preview"]
    assert "snapshot_download" not in card
    assert "`BuilderConfig … not found`" in card
    hub.intercept = intercept_nothing
    with pytest.raises(ValueError, match="BuilderConfig 'N4-H2-V64' not found"):
        hub.call("load", "N4-H2-V64")


def test_an_option_is_no_file_just_because_a_folder_has_its_name(hub, wheel, tmp_path):
    (tmp_path / "shuffled").mkdir()
    flags = ["--recipe-only", "--wheel", wheel, "--rows", 3, "--set", "order=shuffled"]
    status, output = hub.call(
        "call_in", tmp_path, "command", "push", "zoology_mqar", REPO_ID, *flags
    )
    assert status == 0, output
    assert list(hub.call("call_in", tmp_path, "load_recipe")) == ["train", "validation", "test"]


def test_load_dataset_gets_a_preview_from_the_hub_and_all_rows_from_a_download(hub, push_recipe):
    push_recipe(CONFIG, "--split", "test", "--split", "train")
    assert hub.call("load") == {"preview": digest_list(CONFIG, 100, ["test"])[0]}
    with pytest.raises(ValueError, match='Unknown split "train"'):
        hub.call("load", split="train")
    if Version(datasets.__version__) >= Version("5.1"):
        with pytest.raises(ValueError) as refusal:
            hub.call("load", CONFIG)
        assert f"`{str(refusal.value).partition('. ')[0]}`" in hub.files["README.md"].decode()
    # The card gives two routes that do work.
    with_synthsets, with_download = card_blocks(hub.files, "python")[:2]
    assert "snapshot_download" in with_download
    first_rows = synthsets.load(CORPUS, CONFIG, split="test[:2]").to_list()
    for code in (with_synthsets, with_download):
        assert hub.call("load_with_code", code, 2) == first_rows


def test_view_sequences_and_prompts_load_a_recipe_from_a_branch(hub, wheel):
    corpus = "cogito_probe_bits"
    # A recipe fixes its vocabulary, but a local `sequences` would default to the compact one.
    options = {"rows": 3, "seed": 5, "vocabulary": "full"}
    hub.call("push", corpus, recipe_only=True, revision="trial", wheels=wheel, **options)
    assert hub.files == {}
    files = hub.branches["trial"]
    assert b"revision='trial'" in files["README.md"]
    assert 1 <= pa.ipc.open_stream(files["preview.arrow"]).read_all().num_rows <= 3
    for function_name in ("view", "sequences", "prompts"):
        remote = hub.call("first_row", function_name, "seq1024", "test", revision="trial")
        local = getattr(synthsets, function_name)(corpus, "seq1024", "test", **options)[0]
        assert row_digest(remote) == row_digest(local)


def test_a_config_named_default_leaves_the_preview_the_default(hub, push_recipe):
    push_recipe("default", "--split", "test", corpus="cogito_probe_arith")
    assert list(hub.call("load")) == ["preview"]
    with pytest.raises(ValueError, match="BuilderConfig 'default' not found"):
        hub.call("load", "default")
    row = synthsets.view("cogito_probe_arith", "default", "test")[0]
    assert hub.call("first_row", "view", split="test")["answer"] == row["answer"]


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_an_earlier_releases_recipe_loads_from_a_download_and_a_push_upgrades_it(
    hub, push_recipe, release
):
    folder = ROOT / "tests" / "reference" / f"recipe_{release}"
    hub.files = {path.name: path.read_bytes() for path in folder.iterdir()}
    hub.files |= dict.fromkeys(json.loads(hub.files["synthsets.json"])["source"], b"pass")
    hub.files["README.md"] += b"\nTheir words.\n"
    row = synthsets.load(CORPUS, "N16-H4-V4096", split="test[:1]")[0]
    assert hub.call("load_downloaded", "N16-H4-V4096", "test") == row
    with pytest.raises(ValueError, match="pushed before"):
        load_digests(hub)

    push_recipe(DEFAULT_CONFIG, "--rows", 4)
    assert hub.call("load_downloaded", "N16-H4-V4096", "test") == row
    viewed_row = hub.call("first_row", "view", "N16-H4-V4096", "test")
    assert viewed_row["targets"].tolist() == row["targets"]
    assert list(hub.call("load")) == ["preview"]
    card = hub.files["README.md"].decode()
    # The old header is gone.
    assert card.count("\n# ") == 1
    assert card.count("pip install http") == 1
    assert "holds a recipe and no rows" not in card
    assert "Install first" not in card
    assert card.endswith("hops away.\n\nTheir words.\n")
    assert card_yaml(hub.files)["viewer"] is True


def edit_manifest(**fields):
    return lambda manifest: manifest.update(fields)


def edit_part(**fields):
    return lambda manifest: manifest["parts"][f"{CONFIG}/test"].update(fields)


def edit_shard(**fields):
    return lambda manifest: manifest["parts"][f"{CONFIG}/test"]["shards"][0].update(fields)


INSTALL_HINT = f"run this in a fresh environment: pip install [^ ]*/wheels/{WHEEL}$"
# Each has an edit to a valid manifest, or the bytes to replace it with, and the expected error.
BAD_MANIFESTS = [
    (edit_manifest(corpus="sums"), f"corpus 'sums', which is not installed.*{INSTALL_HINT}"),
    (edit_manifest(data_version=2), f"data version 2 of {CORPUS}, not 1.*{INSTALL_HINT}"),
    (edit_part(fingerprint="0"), f"going by their fingerprint.*{INSTALL_HINT}"),
    (edit_shard(sha256="0"), f"digest.*{INSTALL_HINT}"),
    (edit_part(options={"colour": 1}), f"colour.*{INSTALL_HINT}"),
    (edit_part(options={"rows": 10**40}), "rows"),
    (edit_part(options={"cache_dir": "elsewhere"}), "cache_dir"),
    (edit_part(options={"seed": "/etc/hostname"}), "seed names a local file"),
    (edit_part(options={"seed": [{"test": "../up"}]}), "seed names a local file"),
    (edit_part(options=[1]), "is refused"),
    (edit_part(config=["a"]), "malformed"),
    (edit_part(shards=7), "malformed"),
    (edit_manifest(parts=None), "malformed"),
    (edit_manifest(source=[3]), "malformed"),
    (edit_manifest(format_version=2), "later release"),
    (edit_manifest(format="parquet"), "opens with datasets.load_dataset"),
    (edit_manifest(corpus="sums", source=["wheels/a-1; echo.whl"]), "it has no wheels"),
    (b"", "malformed"),
    (b"\xff\xfe\x00", "malformed"),
    (b"[" * 100_000, "malformed"),
    (b" " * 1_000_001, "limit of 1,000,000 bytes"),
]


def test_a_bad_manifest_is_refused_with_the_cause(hub, push_recipe, tmp_path):
    push_recipe(CONFIG, "--split", "test", "--rows", 5)
    valid_content = hub.files["synthsets.json"]
    downloads = []
    hub.intercept = lambda method, path: downloads.append(path) if method == "GET" else None
    for change, message in BAD_MANIFESTS:
        if isinstance(change, bytes):
            hub.files["synthsets.json"] = change
        else:
            manifest = json.loads(valid_content)
            change(manifest)
            hub.files["synthsets.json"] = json.dumps(manifest).encode()
        downloads.clear()
        with pytest.raises(ValueError, match=message):
            load_digests(hub)
    assert downloads == []  # the last manifest is too large to be downloaded
    assert not (tmp_path / "loaded").exists()


def test_a_bad_call_is_refused_with_the_cause(hub, push_recipe):
    push_recipe(CONFIG, "--split", "test", "--rows", 5)
    for keywords, message in [
        ({"config": DEFAULT_CONFIG}, f"{DEFAULT_CONFIG}.*{CONFIG}"),
        ({"split": "train"}, "train.*test"),
        ({"rows": 3}, f"takes no rows; for other rows, load the corpus '{CORPUS}'"),
        ({"revision": "absent"}, "has no revision 'absent'"),
        ({"name": "a/b/c"}, "neither a corpus nor a repo's name"),
    ]:
        with pytest.raises(ValueError, match=message):
            load_digests(hub, **keywords)
    hub.files = {"README.md": b"Rows of someone else's."}
    with pytest.raises(ValueError, match=r"has no synthsets.json.*load_dataset"):
        load_digests(hub)


def test_what_a_recipe_cannot_carry_is_refused_before_the_repo_is_made(
    hub, push_recipe, wheel, tmp_path
):
    (tmp_path / "roots.csv").write_text("n,state\n9,1 2\n")
    local_file_flags = ["--set", f"exclusions={tmp_path / 'roots.csv'}"]
    assert "names a local file" in push_recipe(*local_file_flags, corpus="extremal", status=2)
    with pytest.raises(ValueError, match="cannot carry the options"):
        hub.call(
            "push", "extremal", "gemma4_ssset_repairs", recipe_only=True, max_n=9, exclusions=[]
        )
    assert "is not a wheel" in push_recipe("--wheel", tmp_path / "roots.csv", status=2)
    assert "no Zarr" in push_recipe("--format", "zarr", status=2)
    assert "only with a recipe" in push(hub, "--wheel", wheel, status=2)
    assert not hub.exists


def test_a_recipe_is_replaced_after_an_edit_to_the_generator_only_with_overwrite(hub, wheel):
    keywords = {"splits": "test", "rows": 6, "recipe_only": True, "wheels": wheel}
    hub.call("call_with_edited_generator", "push", CORPUS, CONFIG, **keywords)
    with pytest.raises(ValueError, match="has changed since"):
        hub.call("push", CORPUS, CONFIG, **keywords)
    hub.call("push", CORPUS, CONFIG, overwrite=True, **keywords)
    assert load_digests(hub) == digest_list(CONFIG, 6, ["test"])
