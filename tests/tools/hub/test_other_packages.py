"""Pushes from editable installs, mostly of a corpus in another package."""

import io
import json
import shutil
import zipfile

import pytest
import yaml
from pushing import card_blocks, card_yaml, empty_wheel, run_build_command
from stand_in_hub import REPO_ID
from support import cli, snapshot
from surface import source_files
from their_package import CORPUS, SETTINGS, importable, install_editable

import synthsets
from synthsets._core.registry import builder_class

pytestmark = pytest.mark.slow
THEIR_WHEEL = "wheels/tiny_quotes-1.0-py3-none-any.whl"
USER_DATA_NOTE = "The generator's licence does not cover that data."


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = install_editable(tmp_path_factory.mktemp("theirs"))
    with importable(folder):
        yield folder


@pytest.fixture
def push(hub, installed):
    def run_push(*arguments, status=0):
        exit_code, output = hub.call(
            "call_with_package", installed, "command", "push", CORPUS, REPO_ID, *arguments
        )
        assert exit_code == status, output
        return output

    return run_push


@pytest.fixture
def recipe_flags(tmp_path):
    """Return the flags for a recipe that needs no wheel to be built."""
    wheels = [empty_wheel(tmp_path, package) for package in ("synthsets", "tiny_quotes")]
    return ["--recipe-only", "--wheel", wheels[0], "--wheel", wheels[1]]


def test_a_recipe_gets_a_wheel_of_the_synthsets_that_is_running(hub):
    """This holds for an editable install too, which has no files to repack."""
    arguments = ["zoology_multihop", REPO_ID, "N8-H2-V4096", "--split", "test", "--recipe-only"]
    status, output = hub.call("command", "push", *arguments)
    assert status == 0, output
    # A data file is listed by name, because it could be a user's own that lay in the folder.
    assert "\n  synthsets/tokenizers/default_tokens.json\n" in output
    name = f"wheels/synthsets-{synthsets.__version__}-py3-none-any.whl"
    wheel = zipfile.ZipFile(io.BytesIO(hub.files[name]))
    modules = [wheel.read(file) for file in wheel.namelist() if file.endswith(".py")]
    assert sorted(modules) == sorted(path.read_bytes() for path in source_files().values())
    assert card_blocks(hub.files, "sh")[0].endswith(f"/{name}\n")


def test_an_editable_install_gets_a_wheel_of_its_current_source(hub, push, installed, tmp_path):
    source = installed / "source"
    leftover = source / "build" / "lib" / "tiny_quotes" / "deleted_long_ago.py"
    leftover.parent.mkdir(parents=True)
    leftover.write_text("PRIVATE = 1")

    def source_files():
        return {name: time for name, time in snapshot(source).items() if not name.endswith(".pyc")}

    before = source_files()
    output = push("--recipe-only", "--wheel", empty_wheel(tmp_path, "synthsets"))
    assert "\n  tiny_quotes/words/__init__.py\n" in output
    assert source_files() == before
    wheel = zipfile.ZipFile(io.BytesIO(hub.files[THEIR_WHEEL]))
    modules = {name: wheel.read(name) for name in wheel.namelist() if name.endswith(".py")}
    assert sorted(modules) == ["tiny_quotes/__init__.py", "tiny_quotes/words/__init__.py"]
    assert modules["tiny_quotes/words/__init__.py"] == b'GREETING = "hello"\n'
    assert card_blocks(hub.files, "sh")[0].count(THEIR_WHEEL) == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (SETTINGS.replace(', "tiny_quotes.words"', ""), "lacks tiny_quotes/words/__init__.py"),
        (SETTINGS + "not toml", "pip could not build one"),
    ],
    ids=["a subpackage is left out", "the build fails"],
)
def test_without_a_whole_wheel_nothing_is_uploaded(hub, push, installed, tmp_path, settings, cause):
    path = installed / "source" / "pyproject.toml"
    path.write_text(settings)
    try:
        output = push("--recipe-only", "--wheel", empty_wheel(tmp_path, "synthsets"), status=2)
    finally:
        path.write_text(SETTINGS)
    assert cause in output
    assert "--wheel FILE" in output
    assert not hub.exists


def test_code_that_pip_did_not_install_is_refused(hub, installed, tmp_path):
    shutil.copytree(installed / "source", tmp_path / "copy" / "source")
    arguments = [CORPUS, REPO_ID, "--recipe-only", "--wheel", empty_wheel(tmp_path, "synthsets")]
    status, output = hub.call("call_with_package", tmp_path / "copy", "command", "push", *arguments)
    assert status == 2
    assert "was not installed by pip" in output
    assert not hub.exists


def test_its_cards_name_its_own_package_and_no_folder_of_ours(hub, push, installed):
    assert cli("card", CORPUS).exit_code == 0
    own_card = (installed / "source" / "src" / "tiny_quotes" / "README.md").read_text("utf-8")
    push()
    for card in (own_card, hub.files["README.md"].decode()):
        assert "`pip install .` in the source folder of the package `tiny-quotes`" in card
        assert "clone" not in card
        assert f"./{CORPUS}" not in card


def test_only_a_file_option_can_name_a_file(hub, push, installed, recipe_flags, tmp_path):
    (tmp_path / "words").write_text("mine")

    def push_in_that_folder(assignment):
        arguments = ["push", CORPUS, REPO_ID, *recipe_flags, "--set", assignment, "--overwrite"]
        return hub.call("call_in", tmp_path, "call_with_package", installed, "command", *arguments)

    assert "text_file names a local file" in push_in_that_folder("text_file=words")[1]
    assert not hub.exists
    for assignment in ("text=words", "separator=/"):
        assert push_in_that_folder(assignment)[0] == 0

    # A reader refuses a recipe that was edited to name one of the reader's files.
    manifest = json.loads(hub.files["synthsets.json"])
    manifest["parts"]["short/train"]["options"]["text_file"] = "words"
    hub.files["synthsets.json"] = json.dumps(manifest).encode()
    with pytest.raises(ValueError, match="text_file names a local file"):
        hub.call("call_in", tmp_path, "call_with_package", installed, "load_recipe")


def test_no_commit_claims_a_licence_for_a_users_text(hub, push):
    push("--split", "train")
    assert card_yaml(hub.files)["license"] == "mit"
    assert USER_DATA_NOTE not in hub.files["README.md"].decode()

    hub.history.clear()
    many_shards = ["--split", "test", "--set", "text=mine", "--rows", 51, "--max-shard-size", "20B"]
    push(*many_shards)
    assert [card_yaml(files)["license"] for files in hub.history] == ["unknown", "unknown"]
    assert hub.files["README.md"].decode().count(USER_DATA_NOTE) == 1

    # The licence that the publisher then names is kept.
    hub.files["README.md"] = hub.files["README.md"].replace(b": unknown", b": cc-by-4.0")
    push("--split", "test", "--set", "text=more", "--overwrite")
    assert card_yaml(hub.files)["license"] == "cc-by-4.0"
    assert hub.files["README.md"].decode().count(USER_DATA_NOTE) == 1


def test_a_recipe_a_build_and_a_builder_claim_no_licence_for_it(hub, push, recipe_flags, tmp_path):
    push(*recipe_flags, "--set", "text=mine")
    assert card_yaml(hub.files)["license"] == "unknown"

    card = tmp_path / "out" / "README.md"
    with pytest.warns(UserWarning, match="write that data's licence in its README.md"):
        synthsets.build(CORPUS, out=card.parent, text="mine")
    text = card.read_text(encoding="utf-8")
    assert yaml.safe_load(text.split("---\n")[1])["license"] == "unknown"
    # The user may choose the corpus's licence too, and a build that adds nothing leaves it.
    card.write_text(text.replace("license: unknown", "license: mit"), encoding="utf-8")
    synthsets.build(CORPUS, out=card.parent, text="mine")
    assert "license: mit" in card.read_text(encoding="utf-8")

    assert builder_class(CORPUS).recipe(text="mine").info.license == ""
    assert builder_class(CORPUS).recipe().info.license == "mit"


def test_options_stay_text_in_the_command_that_regenerates_a_split(hub, push, tmp_path):
    options = {"text": "007", "separator": " $(echo) '`"}
    push("--split", "test", "--set", 'text="007"', "--set", f"separator={options['separator']}")
    built = run_build_command(hub.files, tmp_path)
    assert built["parts"]["short/test"]["options"].items() >= options.items()

    push("--split", "test", "--overwrite", "--set", "separator=\n```\n<!-- …to here. -->")
    (command,) = card_blocks(hub.files, "sh")
    assert "--set separator=VALUE_IN_SYNTHSETS_JSON --out" in command

    (tmp_path / "words").write_text("mine")
    push("--split", "test", "--overwrite", "--set", f"text_file={tmp_path / 'words'}")
    assert "--set text_file=YOUR_FILE --out" in card_blocks(hub.files, "sh")[0]
