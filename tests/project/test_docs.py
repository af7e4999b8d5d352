"""Runs the manual's `python` and `bash` blocks. `sh` blocks install, publish or need a cluster."""

import re
import runpy
import shlex
import shutil
import sys
from importlib import import_module

import datasets
import pytest
from support import ROOT, cli, code_blocks, run
from surface import public_modules
from tiny_models import TOKENIZER, save_tiny_model

import synthsets

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    *sorted(ROOT.glob("docs/*.md")),
    *(ROOT / name / "README.md" for name in synthsets.corpora()),
]
RUNNABLE = [page for page in PAGES if code_blocks(page, "python") or code_blocks(page, "bash")]


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.network
@pytest.mark.slow
@pytest.mark.parametrize("page", RUNNABLE, ids=name_of)
def test_code_runs(page, tmp_path, monkeypatch):
    code = "\n".join(code_blocks(page, "python"))
    for tool in {"torch", "trl"}.intersection(re.findall(r"^from (\w+)", code, re.MULTILINE)):
        pytest.importorskip(tool)
    if "from transformers" in code:
        pytest.importorskip("torch")
    if "Trainer(" in code and TOKENIZER in code:  # a random model takes the same steps sooner
        code = code.replace(TOKENIZER, save_tiny_model(tmp_path / "model", 8192, page.read_text()))
    elif "AutoModelForCausalLM" in code:
        code = code.replace(TOKENIZER, save_tiny_model(tmp_path / "model", 8192))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "DOWNLOADED_DATASETS_PATH", tmp_path / "downloads")
    for corpus in synthsets.corpora():
        (tmp_path / corpus).symlink_to(ROOT / corpus)
    for line in "".join(code_blocks(page, "bash")).splitlines():
        program, command, *arguments = shlex.split(line)
        assert program == "synthsets" and command != "push"
        result = cli(command, *arguments)
        assert result.exit_code == 0, result.stderr
    exec(code, {"__name__": "__main__"})
    shutil.rmtree(tmp_path / "downloads", ignore_errors=True)


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\(([^):#]+)[#)]", page.read_text())
    ]
    assert links
    assert [
        (name_of(page), link) for page, link in links if not (page.parent / link).exists()
    ] == []


@pytest.mark.slow
def test_the_gallery_is_fresh(capsys):
    runpy.run_path(str(ROOT / "docs" / "make_gallery.py"), run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "docs" / "gallery.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_site_builds_strictly_and_its_reference_has_every_public_name(tmp_path):
    pytest.importorskip("mkdocs", reason="needs the docs extra")
    run(sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path, cwd=ROOT)
    page = (tmp_path / "docs" / "reference" / "index.html").read_text(encoding="utf-8")
    assets = re.findall(r'(?:href|src)="\.\./\.\./(assets/[^"]+)"', page)
    assert {(tmp_path / name).exists() for name in assets} == {True}
    headings = set(re.findall(r'<h\d id="([^"]+)"', page))
    public = {
        f"{module}.{name}" for module in public_modules() for name in import_module(module).__all__
    }
    assert {*public, "synthsets.View.shuffle"} - headings == set()
    assert "synthsets.View.make_batch" not in headings
