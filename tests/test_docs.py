"""Runs the manual's `python` and `bash` blocks. `sh` blocks install, publish or need a cluster."""

import re
import shlex
import shutil
import sys

import datasets
import pytest
from support import ROOT, cli, code_blocks, run

import synthsets

PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *(ROOT / name / "README.md" for name in synthsets.corpora()),
]
RUNNABLE = [page for page in PAGES if code_blocks(page, "python") or code_blocks(page, "bash")]


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", RUNNABLE, ids=name_of)
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "DOWNLOADED_DATASETS_PATH", tmp_path / "downloads")
    for corpus in synthsets.corpora():
        (tmp_path / corpus).symlink_to(ROOT / corpus)
    for line in "".join(code_blocks(page, "bash")).splitlines():
        program, command, *arguments = shlex.split(line)
        assert program == "synthsets" and command != "push"
        result = cli(command, *arguments)
        assert result.exit_code == 0, result.stderr
    exec("\n".join(code_blocks(page, "python")), {"__name__": "__main__"})
    shutil.rmtree(tmp_path / "downloads", ignore_errors=True)


def test_links_lead_somewhere():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\(([^):#]+)\)", page.read_text())
    ]
    assert links
    assert [
        (name_of(page), link) for page, link in links if not (page.parent / link).exists()
    ] == []


def test_the_gallery_is_fresh():
    made = run(sys.executable, ROOT / "docs" / "make_gallery.py").stdout
    assert made == (ROOT / "docs" / "gallery.md").read_text()
