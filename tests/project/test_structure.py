"""A file's place says what it may import, and no module leads back to itself."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import version

import pytest
from surface import ROOT, module_name, public_modules, source_files

import synthsets

# A room imports none on a higher level. Every room that is not named here is on level 0.
LEVELS = {"cli": 4, "adapters": 4, "testing": 4, "hub": 3, "export": 2, "delivery": 1}
PROGRAM = "synthsets.zoology_multihop.push_zoology_multihop_dataset"
FILES = {module_name(path): path for path in source_files()}


def imported_modules(source):
    """Ours, wherever the import stands. A top-level name counts as its home."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "import by the full name"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            names = [f"{node.value.id}.{node.attr}"]
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            names = [arg.value for arg in node.args if isinstance(arg, ast.Constant)]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for name in names:
            package, _, rest = name.partition(".")
            name = f"{package}.{synthsets._HOMES.get(rest, rest)}"
            yield from [each for each in (name, name.rpartition(".")[0]) if each in FILES][:1]


def graph(**added):
    """What each module imports, with more code at the end of some."""
    return {
        name: {*imported_modules(path.read_text(encoding="utf-8") + added.get(path.stem, ""))}
        - {"synthsets"}
        for name, path in FILES.items()
        if name != "synthsets"
    }


def crossings(imports):
    corpora = set(synthsets.corpora())
    for name in imports.keys() - {PROGRAM}:
        for other in imports[name]:
            room, other_room = name.split(".")[1], other.split(".")[1]
            upward = LEVELS.get(other_room, 0) > LEVELS.get(room, 0)
            if upward or other_room in corpora - {room}:
                yield name, other


def test_imports_run_one_way_and_in_no_cycle():
    imports = graph()
    assert len(imports) > 100
    assert list(crossings(imports)) == []
    TopologicalSorter(imports).prepare()


@pytest.mark.parametrize(
    "code",
    [
        "def late():\n    from synthsets import containers",
        "if TYPE_CHECKING:\n    from synthsets.containers import as_table",
        "import_module('synthsets.containers')",
    ],
)
def test_a_hidden_cycle_would_be_found(code):
    with pytest.raises(CycleError):
        TopologicalSorter(graph(arrays=code)).prepare()


def test_an_import_from_above_would_be_found():
    found = list(crossings(graph(manifest="synthsets.push")))
    assert found == [("synthsets.delivery.manifest", "synthsets.hub.push")]


def test_only_public_helpers_stand_at_the_door():
    loose = {module_name(path) for path in (ROOT / "common").glob("*.py")}
    assert loose <= set(public_modules())
    assert not [name for name in public_modules() if "._" in name]


def test_the_tests_mirror_the_source():
    rooms = {path.parent.name for path in (ROOT / "common").glob("*/__init__.py")}
    tested = {path.parent.name for path in (ROOT / "tests").glob("*/test_*.py")}
    assert tested == {*rooms, *synthsets.corpora(), "helpers", "project"}


def test_the_shared_code_names_no_corpus():
    texts = {path: path.read_text(encoding="utf-8") for path in (ROOT / "common").rglob("*.py")}
    assert [
        (path, name) for path in texts for name in synthsets.corpora() if name in texts[path]
    ] == []


def test_the_version_is_the_installed_one():
    assert synthsets.__version__ == version("synthsets")
