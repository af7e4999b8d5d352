"""Recipe repos. `test_packaging.py` follows one from its publisher to an empty environment."""

import json
import zipfile

import pyarrow as pa
import pytest
from pushing import CONFIG, CORPUS, OTHER, digests, header_of, push
from stand_in_hub import REPO_ID
from support import ROOT, rows_digest

import synthsets

pytestmark = [pytest.mark.slow, pytest.mark.floors]
WHEEL = "synthsets-9.0-py3-none-any.whl"


@pytest.fixture
def wheel(tmp_path):
    with zipfile.ZipFile(tmp_path / WHEEL, "w") as archive:
        archive.writestr("notes/private.py", "")
    return tmp_path / WHEEL


def push_recipe(hub, *arguments, **keywords):
    return push(hub, *arguments, "--recipe-only", **keywords)


def recipe_of(hub, config=None, **keywords):
    splits = hub.call("load_recipe", config, **keywords)
    return list(splits.values())


def wanted(config, count, splits, **keywords):
    return list(digests([config], count, splits, **keywords).values())


def test_each_split_keeps_its_options_and_only_the_manifest_is_fetched(hub, wheel):
    flags = ["--rows", 7, "--seed", 3, "--split", "test", "--wheel", wheel]
    assert f"all of wheels/{WHEEL}:\n  notes/private.py" in push_recipe(hub, "N4-H2-V64", *flags)
    push_recipe(hub, "N4-H2-V64", OTHER, "--rows", 5, "--split", "train")
    assert "'seed': 3" in push_recipe(hub, "N4-H2-V64", "--split", "test", status=2)
    assert "as recipe, not" in push(hub, CONFIG, status=2)

    fetched = set()
    hub.intercept = lambda method, path: fetched.add(path.rpartition("/")[2])
    first = wanted("N4-H2-V64", 7, ["test"], seed=3) + wanted("N4-H2-V64", 5, ["train"])
    assert (recipe_of(hub), fetched) == (first, {"synthsets.json"})
    assert recipe_of(hub, OTHER) == wanted(OTHER, 5, ["train"])
    hub.intercept = lambda method, path: 500
    assert recipe_of(hub, offline=True) == first

    card = hub.files["README.md"].decode()
    assert f"\npip install {hub.url}/datasets/{REPO_ID}/resolve/main/wheels/{WHEEL}\n" in card
    assert "| `N4-H2-V64` | test | 7 | `seed=3` |" in card
    assert (card.count("pip install"), card.count("| train |")) == (1, 2)
    # A URL carries no options, and so would give other rows.
    assert [config["config_name"] for config in header_of(hub.files)["configs"]] == ["preview"]


def test_the_stock_call_gets_a_preview_and_a_download_generates(hub):
    push_recipe(hub, CONFIG)
    assert hub.call("load") == {"preview": wanted(CONFIG, 100, ["train"])[0]}
    with pytest.raises(ValueError, match='Unknown split "train"'):
        hub.call("load", split="train")
    assert (
        hub.call("load_downloaded", CONFIG, "test")
        == synthsets.load(CORPUS, CONFIG, split="test[:1]")[0]
    )
    assert "no wheel of `synthsets`" in hub.files["README.md"].decode()


def test_a_probe_comes_by_every_route_and_from_a_branch(hub):
    corpus, options = "cogito_probe_bits", {"rows": 3, "seed": 5}
    hub.call("push", corpus, recipe_only=True, revision="trial", **options)
    assert hub.files == {}
    files = hub.branches["trial"]
    assert b"revision='trial'" in files["README.md"]
    assert 1 <= pa.ipc.open_stream(files["preview.arrow"]).read_all().num_rows <= 3
    for route in ("view", "sequences", "prompts"):
        theirs = hub.call("first_row", route, "seq1024", "test", revision="trial")
        ours = getattr(synthsets, route)(corpus, "seq1024", "test", **options)[0]
        assert rows_digest(pa.Table.from_pylist([theirs])) == rows_digest(
            pa.Table.from_pylist([ours])
        )


def test_a_config_named_default_leaves_the_preview_the_default(hub):
    push_recipe(hub, "default", "--split", "test", corpus="cogito_probe_arith")
    assert list(hub.call("load")) == ["preview"]
    row = synthsets.view("cogito_probe_arith", "default", "test")[0]
    assert hub.call("first_row", "view", split="test")["answer"] == row["answer"]


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_released_recipe_loads_as_it_did_and_a_push_upgrades_it(hub, wheel, release):
    folder = ROOT / "tests" / "reference" / f"recipe_{release}"
    hub.files = {path.name: path.read_bytes() for path in folder.iterdir()}
    hub.files |= dict.fromkeys(json.loads(hub.files["synthsets.json"])["source"], b"pass")
    hub.files["README.md"] += b"\nTheir words.\n"
    row = synthsets.load(CORPUS, "N16-H4-V4096", split="test[:1]")[0]
    assert hub.call("load_downloaded", "N16-H4-V4096", "test") == row
    with pytest.raises(ValueError, match="pushed before"):
        recipe_of(hub)

    push_recipe(hub, OTHER, "--rows", 4, "--wheel", wheel)
    assert hub.call("load_downloaded", "N16-H4-V4096", "test") == row
    assert (
        hub.call("first_row", "view", "N16-H4-V4096", "test")["targets"].tolist() == row["targets"]
    )
    assert list(hub.call("load")) == ["preview"]
    card = hub.files["README.md"].decode()
    assert (card.count("\n# "), card.count("pip install"), "snapshot_download" in card) == (
        1,
        1,
        False,
    )
    assert card.endswith("hops away.\n\nTheir words.\n")
    assert header_of(hub.files)["viewer"] is True


def part_with(**fields):
    def edit(manifest):
        manifest["parts"][f"{CONFIG}/test"] |= fields

    return edit


def with_fields(**fields):
    return lambda manifest: manifest.update(fields)


INSTALL = f"run this in a fresh environment: pip install [^ ]*/wheels/{WHEEL}$"
FAULTS = [
    (with_fields(corpus="sums"), f"corpus 'sums', which is not installed.*{INSTALL}"),
    (with_fields(data_version=2), f"data version 2 of {CORPUS}, not 1.*{INSTALL}"),
    (part_with(fingerprint="0"), f"going by their fingerprint.*{INSTALL}"),
    (
        lambda it: it["parts"][f"{CONFIG}/test"]["shards"][0].update(sha256="0"),
        f"digest.*{INSTALL}",
    ),
    (part_with(options={"colour": 1}), f"colour.*{INSTALL}"),
    (part_with(options={"rows": 10**40}), "rows"),
    (part_with(options={"cache_dir": "elsewhere"}), "cache_dir"),
    (part_with(options={"seed": "/etc/hostname"}), "seed names a local file"),
    (part_with(options={"seed": [{"test": "../up"}]}), "seed names a local file"),
    (part_with(options=[1]), "is refused"),
    (part_with(config=["a"]), "malformed"),
    (part_with(shards=7), "malformed"),
    (with_fields(parts=None), "malformed"),
    (with_fields(source=[3]), "malformed"),
    (with_fields(format_version=2), "later release"),
    (with_fields(format="parquet"), "opens with datasets.load_dataset"),
    (with_fields(corpus="sums", source=["wheels/a-1; echo.whl"]), "it has no wheels"),
    (b"", "malformed"),
    (b"\xff\xfe\x00", "malformed"),
    (b"[" * 100_000, "malformed"),
    (b" " * 1_000_001, "limit of 1,000,000 bytes"),
]


def test_a_faulty_recipe_is_refused_with_the_cause(hub, wheel, tmp_path):
    push_recipe(hub, CONFIG, "--split", "test", "--rows", 5, "--wheel", wheel)
    sound, downloads = hub.files["synthsets.json"], []
    hub.intercept = lambda method, path: downloads.append(path) if method == "GET" else None
    for fault, message in FAULTS:
        if callable(fault):
            fault(manifest := json.loads(sound))
        hub.files["synthsets.json"] = json.dumps(manifest).encode() if callable(fault) else fault
        downloads.clear()
        with pytest.raises(ValueError, match=message):
            recipe_of(hub)
    assert downloads == []  # of the last, which is too large
    assert not (tmp_path / "loaded").exists()


def test_a_faulty_call_is_refused_with_the_cause(hub):
    push_recipe(hub, CONFIG, "--split", "test", "--rows", 5)
    for keywords, message in [
        ({"config": OTHER}, f"{OTHER}.*{CONFIG}"),
        ({"split": "train"}, "train.*test"),
        ({"rows": 3}, f"takes no rows; for other rows, load the corpus '{CORPUS}'"),
        ({"revision": "absent"}, "has no revision 'absent'"),
        ({"name": "a/b/c"}, "neither a corpus nor a repo's name"),
    ]:
        with pytest.raises(ValueError, match=message):
            recipe_of(hub, **keywords)
    hub.files = {"README.md": b"Rows of someone else's."}
    with pytest.raises(ValueError, match=r"has no synthsets.json.*load_dataset"):
        recipe_of(hub)


def test_what_a_recipe_cannot_carry_is_refused_before_the_repo_is_made(hub, wheel, tmp_path):
    (tmp_path / "roots.csv").write_text("n,state\n9,1 2\n")
    local = ["--set", f"exclusions={tmp_path / 'roots.csv'}"]
    assert "names a local file" in push_recipe(hub, *local, corpus="extremal", status=2)
    with pytest.raises(ValueError, match="cannot carry the options"):
        hub.call(
            "push", "extremal", "gemma4_ssset_repairs", recipe_only=True, max_n=9, exclusions=[]
        )
    assert "is not a wheel" in push_recipe(hub, "--wheel", tmp_path / "roots.csv", status=2)
    assert "no Zarr" in push_recipe(hub, "--format", "zarr", status=2)
    assert "only with a recipe" in push(hub, "--wheel", wheel, status=2)
    assert not hub.exists
