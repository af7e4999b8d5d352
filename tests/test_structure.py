"""Imports run one way: the command and the adapters, then delivery, then the helpers."""

import ast
from importlib.metadata import version

from support import ROOT

import synthsets

OUTER = {"cli", "adapters", "testing"}
PROGRAM = ROOT / "zoology_multihop" / "push_zoology_multihop_dataset.py"


def imported_rooms(path):
    """The first name after `synthsets.` in each import. A top-level name counts as its home."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path}: import by the full name"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            names = [f"{node.value.id}.{node.attr}"]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for package, room, *_ in (name.split(".") for name in names if "." in name):
            if package == "synthsets":
                yield synthsets._HOMES.get(room, room).split(".")[0]


def test_imports_run_one_way():
    corpora, crossings = set(synthsets.corpora()), []
    files = [path for folder in ("common", *corpora) for path in (ROOT / folder).rglob("*.py")]
    for path in set(files) - {PROGRAM, ROOT / "common" / "__init__.py"}:
        folder, room, *_ = path.relative_to(ROOT).parts
        forbidden = corpora - {folder}
        if folder != "common" or room not in OUTER:
            forbidden |= OUTER | ({"delivery"} - {room})
        crossings += [(str(path), name) for name in imported_rooms(path) if name in forbidden]
    assert len(files) > 50
    assert crossings == []


def test_the_shared_code_names_no_corpus():
    texts = {path: path.read_text(encoding="utf-8") for path in (ROOT / "common").rglob("*.py")}
    assert [
        (path, name) for path in texts for name in synthsets.corpora() if name in texts[path]
    ] == []


def test_the_version_is_the_installed_one():
    assert synthsets.__version__ == version("synthsets")
