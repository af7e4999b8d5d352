"""The package as users install it: away from the checkout, offline, and beside its namesakes."""

import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from support import ROOT, code_blocks, run

import synthsets

NAMESAKES = ("common", "metaothello", "extremal")
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation", "--quiet"]
USE_EVERY_CORPUS = """
import sys, datasets, xarray, synthsets, common, extremal, metaothello
assert synthsets.__file__.startswith(sys.prefix)
assert common.THEIRS and extremal.THEIRS and metaothello.THEIRS
for corpus in set(synthsets.corpora()) - {"extremal"}:
    stock = datasets.load_dataset(synthsets.path(corpus), streaming=True)
    assert next(iter(stock["test"])) == synthsets.load(corpus, split="test[:1]")[0]
assert synthsets.load("extremal", split="train", max_n=9)["optimal_size"][-1] == 5
assert xarray.open_zarr("synthsets://metaothello/val_iago_1k.zarr", chunks=None).seqs.min() == 1
assert len(synthsets.prompts("cogito_probe_bits", "seq1024", "test")[0]["prompt"]) > 2000
"""


class Environment:
    """A new virtual environment that borrows this one's dependencies, but not its synthsets."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.folder = folder
        self.packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
        (self.packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        for name in NAMESAKES:
            (self.packages / name).mkdir()
            (self.packages / name / "__init__.py").write_text("THEIRS = True")

    def run(self, program, *arguments, offline=1):
        env = {"HF_HUB_OFFLINE": offline, "HF_DATASETS_CACHE": self.folder / "cache"}
        return run(self.folder / "bin" / program, *arguments, cwd=self.folder, env=env).stdout

    def install(self, source):
        self.run(
            "python", "-m", "pip", "install", "--ignore-installed", "--no-compile", *OFFLINE, source
        )

    def assert_holds_all_of(self, source):
        for folder in ("common", *synthsets.corpora()):
            installed = self.packages / "synthsets" / folder.removeprefix("common")
            for path in (source / folder).rglob("*.*"):
                assert (
                    installed / path.relative_to(source / folder)
                ).read_bytes() == path.read_bytes()


@pytest.fixture
def source(tmp_path):
    leftovers = shutil.ignore_patterns(".*", "build", "dist", "venv", "*.egg-info", "__pycache__")
    return shutil.copytree(ROOT, tmp_path / "source", ignore=leftovers)


@pytest.mark.slow
def test_the_wheel_works_on_its_own(source, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", tmp_path, source)
    environment = Environment(tmp_path / "env")
    environment.install(*tmp_path.glob("synthsets-*.whl"))
    environment.assert_holds_all_of(source)
    shutil.rmtree(source)
    environment.run("python", "-c", USE_EVERY_CORPUS)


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

    page, package = ROOT / "docs" / "adding-a-corpus.md", tmp_path / "theirs"
    (package / "tiny_sums").mkdir(parents=True)
    (package / "pyproject.toml").write_text(*code_blocks(page, "toml"))
    *more, tests = code_blocks(page, "py")
    code = "".join([code_blocks(page, "python")[0], *more])
    (package / "tiny_sums" / "__init__.py").write_text(code)
    environment.install(package)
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
stock = list(datasets.load_dataset(synthsets.path("sums"), streaming=True)["test"])
synthsets.build("sums", out="sums")
print(len(stock), stock == list(synthsets.load("sums")["test"]), synthsets.verify("sums").ok)
"""
    assert environment.run("python", "-c", code).split() == ["100", "True", "True"]

    prompts, tests = code_blocks(ROOT / "tests" / "reference" / "corpus_0.2.0.md", "py")
    installed = environment.packages / "tiny_sums" / "__init__.py"
    installed.write_text(code_blocks(page, "python")[0] + prompts)
    (environment.folder / "test_released.py").write_text(f"""{tests}
def test_the_new_closing_line():
    import synthsets
    assert synthsets.prompts("sums", "pairs", "test")[0]["prompt"].endswith("</answer> tags.")
""")
    environment.run(
        "python", "-m", "pytest", "-q", "test_released.py", "-k", "Prompts or closing", offline=0
    )
