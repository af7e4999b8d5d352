"""The package as users install it: away from the checkout, offline, and beside similar names."""

import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from stand_in_hub import REPO_ID, serving
from support import ROOT, code_blocks, run
from surface import FOLDERS

CLASHING_PACKAGES = ("common", "metaothello", "extremal")
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation", "--quiet"]
USE_EVERY_CORPUS = """
import sys, datasets, xarray, synthsets, common, extremal, metaothello
assert synthsets.__file__.startswith(sys.prefix)
assert common.THEIRS and extremal.THEIRS and metaothello.THEIRS
for corpus in set(synthsets.corpora()) - {"extremal", "sums", "twice"}:
    loaded = datasets.load_dataset(synthsets.path(corpus), streaming=True)
    assert next(iter(loaded["test"])) == synthsets.load(corpus, split="test[:1]")[0]
assert synthsets.load("extremal", split="train", max_n=9)["optimal_size"][-1] == 5
assert xarray.open_zarr("synthsets://metaothello/val_iago_1k.zarr", chunks=None).seqs.min() == 1
assert len(synthsets.prompts("cogito_probe_bits", "seq1024", "test")[0]["prompt"]) > 2000
"""
MANUAL = ROOT / "docs" / "adding-a-corpus.md"
SECOND_CORPUS = """
class Twice(Sums):
    NAME = "twice"

    def make_columns(self, split, indices):
        return super().make_columns(split, 2 * indices)
"""
USE_BOTH_CARDS = """
import datasets, synthsets
from synthsets.cli.main import card
card("sums"), card("twice")
for corpus in ("sums", "twice"):
    loaded = datasets.load_dataset(synthsets.path(corpus), split="test", streaming=True)
    print(list(loaded) == list(synthsets.load(corpus, split="test")))
"""
PUBLISHED = 'import synthsets; dataset = synthsets.load("twice", split="test", rows=9, seed=4)'
SHOW_ROWS = "import sys; assert synthsets.__file__.startswith(sys.prefix); print(dataset.to_list())"


class Environment:
    """A new virtual environment that borrows this one's dependencies, but not its synthsets."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.folder = folder
        self.packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
        (self.packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        for name in CLASHING_PACKAGES:
            (self.packages / name).mkdir()
            (self.packages / name / "__init__.py").write_text("THEIRS = True")

    def run(self, program, *arguments, offline=1, **env):
        env |= {"HF_HUB_OFFLINE": offline, "HF_DATASETS_CACHE": self.folder / "cache"}
        self.last = run(self.folder / "bin" / program, *arguments, cwd=self.folder, env=env)
        return self.last.stdout

    def install(self, *sources):
        flags = ["--ignore-installed", "--no-compile", *OFFLINE]
        self.run("python", "-m", "pip", "install", *flags, *sources)

    def assert_holds_all_of(self, source):
        for package, folder in FOLDERS.items():
            installed, copied = (
                self.packages / package.replace(".", "/"),
                source / folder.relative_to(ROOT),
            )
            for path in copied.rglob("*.*"):
                assert (installed / path.relative_to(copied)).read_bytes() == path.read_bytes()


@pytest.fixture
def source(tmp_path):
    leftovers = shutil.ignore_patterns(".*", "build", "dist", "venv", "*.egg-info", "__pycache__")
    return shutil.copytree(ROOT, tmp_path / "source", ignore=leftovers)


def their_package(folder, more_code="", more_corpora=""):
    """Write the package that the manual's page on adding a corpus shows."""
    (folder / "tiny_sums").mkdir(parents=True)
    (settings,) = code_blocks(MANUAL, "toml")
    (folder / "pyproject.toml").write_text(settings.replace("sums = ", more_corpora + "sums = ", 1))
    (folder / "tiny_sums" / "__init__.py").write_text(code_blocks(MANUAL, "python")[0] + more_code)
    return folder


@pytest.mark.slow
def test_the_wheel_publishes_a_recipe_whose_card_is_all_that_a_stranger_needs(source, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", tmp_path, source)
    publisher, reader = Environment(tmp_path / "publisher"), Environment(tmp_path / "reader")
    package = their_package(tmp_path / "theirs", SECOND_CORPUS, 'twice = "tiny_sums:Twice"\n')
    publisher.install(*tmp_path.glob("synthsets-*.whl"), package)
    publisher.assert_holds_all_of(source)
    (publisher.packages / "tiny_sums" / "private.json").write_text("{}")
    assert publisher.run("python", "-c", USE_BOTH_CARDS).split()[-2:] == ["True", "True"]

    with serving(tmp_path / "home") as hub:
        flags = ["--recipe-only", "--split", "test", "--rows", 9, "--seed", 4]
        publisher.run("synthsets", "push", "twice", REPO_ID, *flags, offline=0, **hub.env)
        assert "\n  tiny_sums/__init__.py\n" in publisher.last.stderr
        assert [name for name in hub.files if "builder/" in name] == ["builder/__init__.py"]
        rows = publisher.run("python", "-c", f"{PUBLISHED}\n{SHOW_ROWS}")
        (tmp_path / "card.md").write_bytes(hub.files["README.md"])
        install, load = (code_blocks(tmp_path / "card.md", kind)[0] for kind in ("sh", "python"))
        # Dependencies are borrowed, which spares downloading them.
        quick = dict.fromkeys(("PIP_NO_DEPS", "PIP_NO_INDEX", "PIP_IGNORE_INSTALLED"), 1)
        reader.run("python", "-m", *install.split(), **quick)
        anonymous = hub.env | {"HF_TOKEN": "", "HF_HOME": reader.folder / "home"}
        assert reader.run("python", "-c", load + SHOW_ROWS, offline=0, **anonymous) == rows
    assert not (reader.packages / "tiny_sums" / "private.json").exists()
    reader.assert_holds_all_of(source)
    shutil.rmtree(source)
    shutil.rmtree(publisher.folder)
    reader.run("python", "-c", USE_EVERY_CORPUS)


@pytest.mark.slow
def test_a_git_install_takes_a_corpus_from_another_package(source, tmp_path):
    for command in (
        "init -q",
        "add .",
        "-c user.name=test -c user.email=test@example.com commit -qm all",
    ):
        run("git", *command.split(), cwd=source)
    environment = Environment(tmp_path / "env")
    environment.install(f"git+{source.as_uri()}")
    environment.assert_holds_all_of(source)

    *more, tests, kernel = code_blocks(MANUAL, "py")
    environment.install(their_package(tmp_path / "theirs", "".join(more)))
    assert "Tiny sums" in environment.run("synthsets", "list")
    environment.run("synthsets", "card", "sums")
    (environment.folder / "test_sums.py").write_text(tests)
    # Offline, `datasets` refuses a cached load of any URL, even of ours.
    environment.run(
        "python", "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_sums.py", offline=0
    )
    assert (
        Path(environment.run("synthsets", "lm-eval-path").strip()) / "synthsets_sums.yaml"
    ).exists()
    code = """
import datasets, synthsets
loaded = list(datasets.load_dataset(synthsets.path("sums"), streaming=True)["test"])
synthsets.build("sums", out="sums")
print(len(loaded), loaded == list(synthsets.load("sums")["test"]), synthsets.verify("sums").ok)
"""
    assert environment.run("python", "-c", code).split() == ["100", "True", "True"]
    script = environment.folder / "kernel.py"
    script.write_text(f"import numpy as np\n{kernel}print(terms.shape, terms.max() < 10**6)")
    assert environment.run("python", script).strip() == "(64, 2) True"
