"""A release's public names, each with its signature: `python tests/surface.py > FILE.json`."""

import inspect
import json
from enum import Enum
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path

import synthsets
from synthsets.builder import CorpusBuilder
from synthsets.config import CorpusConfig

ROOT = Path(__file__).parents[1]


def source_files():
    return [
        path
        for folder in ("common", *synthsets.corpora())
        for path in sorted((ROOT / folder).rglob("*.py"))
    ]


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(("synthsets", *(p for p in parts if p not in ("common", "__init__"))))


def public_modules():
    """Found without importing the rest, some of which need an extra."""
    texts = {path: path.read_text(encoding="utf-8") for path in source_files()}
    return sorted(module_name(path) for path, text in texts.items() if "\n__all__ = " in text)


def entry_points():
    return sorted(f"{e.group} {e.name} {e.value}" for e in distribution("synthsets").entry_points)


def _default(value):
    plain = value is None or type(value) in (bool, int, float, str, tuple)
    return repr(value) if plain and len(repr(value)) < 60 else "..."


def parameters(value):
    """Each as a call's definition spells it, with a * before those that only a keyword gives."""
    try:
        found = inspect.signature(getattr(value, "py_func", value)).parameters.values()
    except (TypeError, ValueError):
        return None
    marks = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": "*:"}
    return [
        marks.get(each.kind.name, "")
        + each.name
        + ("" if each.default is each.empty else f"={_default(each.default)}")
        for each in found
    ]


def surface_of(module, names):
    """{name: parameters, or None for what cannot be called}, with a class's documented methods."""
    found = {}
    for name in sorted(names):
        value = getattr(module, name)
        bases = value.__mro__ if inspect.isclass(value) else ()
        found[name] = None if Enum in bases else parameters(value)
        if {CorpusBuilder, CorpusConfig} & {*bases[1:]}:
            continue  # what is public of a corpus's own classes stands under their bases
        for base in (base for base in bases if base.__module__.startswith("synthsets.")):
            for key, member in vars(base).items():
                member = getattr(member, "__func__", member)
                is_code = inspect.isfunction(member) or isinstance(member, property)
                if is_code and member.__doc__ and not key.startswith(("_", "test_")):
                    found[f"{name}.{key}"] = parameters(getattr(value, key))
    return found


def as_json(surface):
    def lines(names):
        return ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in names.items())

    sections = (f' "{module}": {{\n{lines(names)}\n }}' for module, names in surface.items())
    return "{\n" + ",\n".join(sections) + "\n}"


if __name__ == "__main__":
    public = map(import_module, public_modules())
    surface = {module.__name__: surface_of(module, module.__all__) for module in public}
    print(as_json(surface | {"entry points": dict.fromkeys(entry_points())}))
