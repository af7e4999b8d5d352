"""What a release made public keeps its path, and every call that worked still does."""

import json
from importlib import import_module
from operator import attrgetter

import pytest
from surface import ROOT, entry_points, parameters


def released(version):
    return json.loads((ROOT / "tests" / "reference" / f"names_{version}.json").read_text())


def still_serves(old, new):
    """Old parameters keep their names, places and defaults, and a new one has a default."""
    new = [name if (name := each.partition("=")[0]) in old else each for each in new]
    by_place = [each for each in old if not each.startswith("*")]
    added = [each for each in new if each not in old]
    optional = all("=" in each or (each[0] == "*" and each[1] != ":") for each in added)
    return optional and new[: len(by_place)] == by_place and set(old) <= set(new)


@pytest.mark.parametrize(
    ("new", "serves"),
    [
        ("a b=1 c=2 *:k=0 *:j=1 **options", True),
        ("a=None b=1 *:k=0", True),
        ("a c=2 b=1 *:k=0", False),
        ("a b=2 *:k=0", False),
        ("a b=1", False),
        ("a b=1 *:k=0 *:j", False),
    ],
)
def test_what_counts_as_a_break(new, serves):
    assert still_serves(["a", "b=1", "*:k=0"], new.split()) == serves


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_released_names_keep_their_paths_and_signatures(version):
    surface = released(version)
    assert set(surface.pop("entry points")) <= set(entry_points())
    broken = []
    for module, names in surface.items():
        for name, old in names.items():
            new = parameters(attrgetter(name)(import_module(module)))
            if old is not None and not still_serves(old, new):
                broken.append((module, name, old, new))
    assert broken == []


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0", "0.3.0"])
def test_released_names_are_exported(version):
    surface = {module: names for module, names in released(version).items() if " " not in module}
    missing = [
        (module, name)
        for module, names in surface.items()
        for name in names
        if name.partition(".")[0] not in import_module(module).__all__
    ]
    assert missing == []
