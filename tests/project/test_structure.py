"""The import rules of CONTRIBUTING.md, and the shape of the tree."""

import ast
import re
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from importlib.metadata import version

import pytest
from surface import ROOT, SETTINGS, public_modules, source_files

import synthsets

FILES = source_files()
# A tool may import the tools on lower layers, and no other.
TOOL_LAYERS = {
    "loading": 0,
    "export": 1,
    "evaluation": 2,
    "hub": 2,
    "adapters": 3,
    "cli": 3,
    "testing": 3,
}
# The command runs every tool, so it alone may import one on its own layer.
SAME_LAYER_IMPORT = ("cli", "adapters")
PUSH_SCRIPT = "synthsets.zoology_multihop.push_zoology_multihop_dataset"
MAX_COMMON_LINES = 5500


def folder_of(module):
    """Return "common", the name of a tool or of a corpus, or "cogito_probes"."""
    parts = FILES[module].relative_to(ROOT).parts
    return parts[1] if parts[0] == "tools" else parts[0]


def may_import(importer, imported):
    if imported in (importer, "common") or (importer, imported) == SAME_LAYER_IMPORT:
        return True
    if importer in TOOL_LAYERS:
        return imported in TOOL_LAYERS and TOOL_LAYERS[imported] < TOOL_LAYERS[importer]
    return importer.startswith("cogito_probe_") and imported == "cogito_probes"


def dotted_names(node):
    """Return the names that a node of the syntax tree might import."""
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        assert not node.level, "import by the full name"
        return [f"{node.module}.{alias.name}" for alias in node.names]
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        return [f"{node.value.id}.{node.attr}"]
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
        return [argument.value for argument in node.args if isinstance(argument, ast.Constant)]
    return []


def imported_modules(source):
    """Return our modules that the source imports, even inside a function or for a type."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        for name in dotted_names(node):
            # A lazy export, such as `synthsets.load`, counts as the module that defines it.
            package, _, rest = name.partition(".")
            name = f"{package}.{synthsets._LAZY_EXPORTS.get(rest, rest)}"
            found.add(name if name in FILES else name.rpartition(".")[0])
    return (found & FILES.keys()) - {"synthsets"}


IMPORTS = {
    name: imported_modules(path.read_text(encoding="utf-8"))
    for name, path in FILES.items()
    if name != "synthsets"
}


def with_more_code(module, code):
    return IMPORTS | {module: IMPORTS[module] | imported_modules(code)}


def forbidden_imports(imports):
    return [
        (importer, imported)
        for importer in imports.keys() - {PUSH_SCRIPT}
        for imported in imports[importer]
        if not may_import(folder_of(importer), folder_of(imported))
    ]


def test_imports_run_one_way_and_in_no_cycle():
    assert forbidden_imports(IMPORTS) == []
    TopologicalSorter(IMPORTS).prepare()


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
        TopologicalSorter(with_more_code("synthsets.arrays", code)).prepare()


@pytest.mark.parametrize(
    ("module", "code"),
    [
        ("synthsets.builder", "synthsets.view"),
        ("synthsets.kit", "import synthsets.probes"),
        ("synthsets.extremal", "synthsets.Report"),
        ("synthsets.cogito_text_world", "import synthsets.probes"),
        ("synthsets.cogito_probe_bits", "import synthsets.cogito_probe_bind"),
        ("synthsets.probes", "import synthsets.cogito_probe_bind"),
        ("synthsets.loading", "synthsets.build"),
        ("synthsets.hub", "synthsets.report"),
        ("synthsets.evaluation", "import synthsets.adapters"),
        ("synthsets.cli", "import synthsets.extremal"),
    ],
)
def test_a_forbidden_import_would_be_found(module, code):
    assert [importer for importer, _ in forbidden_imports(with_more_code(module, code))] == [module]


def private_imports(corpus, source):
    """Return what the source takes from outside its corpus that no `__all__` lists."""
    imports = [
        node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    private = []
    for name in (name for node in imports for name in dotted_names(node)):
        module, _, attribute = name.rpartition(".")
        if not name.startswith("synthsets.") or name.split(".")[1] == corpus:
            continue
        if attribute not in getattr(import_module(module), "__all__", ()):
            private.append(name)
    return private


@pytest.mark.parametrize("corpus", ["mad", "state_tracking"])
def test_the_corpora_that_show_how_to_write_one_import_only_public_names(corpus):
    paths = list((ROOT / corpus).rglob("*.py"))
    assert paths
    for path in paths:
        assert private_imports(corpus, path.read_text(encoding="utf-8")) == [], path


@pytest.mark.parametrize(
    "code", ["from synthsets.arrays import contiguous", "import synthsets._core.sizes"]
)
def test_a_private_import_would_be_found(code):
    assert len(private_imports("mad", code)) == 1


def test_no_corpus_takes_words_from_the_prompts_filler():
    """Otherwise an edit to the prompts could change a dataset."""
    importers = {name for name, found in IMPORTS.items() if "synthsets.prompting.filler" in found}
    assert set(map(folder_of, importers)) == {"loading"}


def test_no_module_uses_the_cached_property_whose_lock_hangs_a_fork():
    standard_import = re.compile(r"from functools import .*cached_property|functools\.cached_prop")
    assert [name for name, path in FILES.items() if standard_import.search(path.read_text())] == []


def test_every_source_file_is_in_a_listed_package():
    packages = {name for name, path in FILES.items() if path.name == "__init__.py"}
    assert packages == set(SETTINGS["tool"]["setuptools"]["packages"])
    assert {*(ROOT / "tools").rglob("*.py")} <= {*FILES.values()}


def test_no_public_module_has_a_private_path():
    assert [name for name in public_modules() if "._" in name] == []


def test_common_stays_small():
    texts = [path.read_text(encoding="utf-8") for path in (ROOT / "common").rglob("*.py")]
    assert sum(text.count("\n") for text in texts) <= MAX_COMMON_LINES


def test_the_tests_mirror_the_source():
    def folders(root, pattern):
        return {path.parent.relative_to(root).as_posix() for path in root.glob(pattern)}

    source = folders(ROOT, "*/__init__.py") - {"benchmarks"}
    source |= folders(ROOT, "common/*/__init__.py") | folders(ROOT, "tools/*/__init__.py")
    assert folders(ROOT / "tests", "**/test_*.py") == source | {"project"}


def test_the_shared_code_names_no_corpus():
    named = [
        (module, corpus)
        for module, path in FILES.items()
        for corpus in synthsets.corpora()
        if folder_of(module) in ("common", *TOOL_LAYERS)
        and re.search(rf"(?<![a-z]){corpus}(?![a-z])", code_without_docstrings(path))
    ]
    assert named == []


def code_without_docstrings(path):
    """A docstring's example needs a real corpus in order to run."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.unparse(tree)


def test_the_version_is_the_installed_one():
    assert synthsets.__version__ == version("synthsets")
