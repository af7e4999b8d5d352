"""A corpus's folder in place of its name."""

import shutil
from pathlib import Path

import fsspec
import pytest
from support import ROOT, cli, rows_of

import synthsets

CORPUS = "zoology_multihop"
CONFIG = "N8-H2-V4096"


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """Return a copy of the corpus's card, in `copies/mine` of the working directory."""
    folder = tmp_path / "copies" / "mine"
    folder.mkdir(parents=True)
    shutil.copy(ROOT / CORPUS / "README.md", folder)
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.mark.parametrize("corpus", synthsets.corpora())
def test_every_corpus_is_found_from_its_folder(corpus):
    assert synthsets.path(ROOT / corpus) == synthsets.path(corpus)


def test_every_spelling_of_a_folder_gives_the_corpus(copy, monkeypatch):
    fingerprint = synthsets.view(CORPUS).fingerprint
    monkeypatch.setenv("HOME", str(copy.parent))
    spellings = ["./copies/mine", "copies/mine", "copies/mine/", "~/mine", str(copy), copy]
    assert {synthsets.view(folder).fingerprint for folder in spellings} == {fingerprint}
    monkeypatch.chdir(copy.parent)
    assert synthsets.view("mine").fingerprint == fingerprint
    monkeypatch.chdir(copy)
    assert synthsets.view(".").fingerprint == synthsets.view("../mine").fingerprint == fingerprint
    with pytest.raises(ValueError, match=r"unknown corpus '\.'"):
        fsspec.filesystem("synthsets").ls(f"./{CONFIG}")


def test_an_installed_name_wins_over_a_folder_of_that_name(copy):
    copy.rename("zoology_mqar")
    assert "zoology_mqar" in repr(synthsets.view("zoology_mqar"))
    assert CORPUS in repr(synthsets.view("./zoology_mqar"))


def test_every_function_and_command_takes_a_folder(copy):
    folder = "./copies/mine"
    table = synthsets.generate(folder, CONFIG, "test", range(3))
    assert table == synthsets.generate(CORPUS, CONFIG, "test", range(3))
    synthsets.validate(folder, CONFIG, table)
    assert rows_of(synthsets.load(folder, CONFIG, split="test[:3]")) == table.to_pylist()
    assert synthsets.prompts(folder, CONFIG, "test")[0]["corpus"] == CORPUS

    assert cli("build", folder, CONFIG, "--rows", 3, "--set", "seed=1", "--out", "a").exit_code == 0
    assert synthsets.verify("a", copy, CONFIG, seed=1).equals_ours
    for command in ("list", "show"):
        assert cli(command, folder).stdout == cli(command, CORPUS).stdout


def test_a_folder_gets_the_same_default_options_in_sequences():
    by_name, by_folder = (
        synthsets.sequences(corpus, "seq256", "test")
        for corpus in ("cogito_probe_bits", ROOT / "cogito_probe_bits")
    )
    assert by_folder.fingerprint == by_name.fingerprint


def edit_card(folder, old, new):
    card = folder / "README.md"
    card.write_bytes(card.read_bytes().replace(old, new))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (shutil.rmtree, "there is no folder ./copies/mine; .* choose from cogito_probe_arith"),
        (lambda folder: (folder / "README.md").unlink(), "no README.md that is the card of one"),
        (lambda folder: (folder / "synthsets.json").touch(), "open it with datasets.load_dataset"),
        (lambda folder: edit_card(folder, b"//zoology_multihop", b"//zoo"), "'zoo'; install its"),
        (lambda folder: edit_card(folder, b"/v1/", b"/v2/"), "version 2 .* version 1 is installed"),
    ],
)
def test_a_folder_that_is_no_installed_corpus_is_refused(change, message, copy):
    change(copy)
    with pytest.raises(ValueError, match=message):
        synthsets.load("./copies/mine")


def test_a_folder_whose_code_would_not_run_is_refused(copy):
    code = (ROOT / CORPUS / "builder.py").read_bytes()
    (copy / "builder.py").write_bytes(b"\r\n".join(code.splitlines()))
    (copy / "my_script.py").write_text("print(1)")
    assert synthsets.path(copy) == synthsets.path(CORPUS)
    (copy / "builder.py").write_bytes(code + b"EDITED = True\n")
    with pytest.raises(ValueError, match=r"builder\.py differs from the installed .* install -e"):
        synthsets.load(copy)


def test_card_writes_only_to_the_installed_folder(copy, monkeypatch):
    card = copy / "README.md"
    edit_card(copy, b"license: ", b"licence: ")
    result = cli("card", copy)
    assert result.exit_code == 2
    assert "pip install -e" in result.stderr

    # Make the copy the installed folder. Its card may then also be of an earlier data version.
    builder = "synthsets.zoology_multihop.ZoologyMultihop"
    monkeypatch.setattr(f"{builder}.get_imported_module_dir", lambda: str(copy))
    edit_card(copy, b"/v1/", b"/v0/")
    assert Path(cli("card", copy).stdout.strip()) == card.resolve()
    assert "licence: " not in card.read_text(encoding="utf-8").partition("\n---\n")[0]
