"""Regenerate the reference: `python docs/make_reference.py > docs/reference.md`."""

import inspect
from enum import Enum
from importlib import import_module
from pathlib import Path

from fsspec import AbstractFileSystem
from typer import Typer

import synthsets
from synthsets.builder import CorpusBuilder
from synthsets.config import CorpusConfig

ROOT = Path(__file__).parents[1]
missing = []


def heading(name, value):
    """The call, without the types, which the docstring puts in words."""
    made_for_users = (
        CorpusBuilder,
        CorpusConfig,
        synthsets.View,
        synthsets.Batches,
        Exception,
        Enum,
        AbstractFileSystem,
    )
    if not callable(value) or (inspect.isclass(value) and issubclass(value, made_for_users)):
        return name
    if (
        inspect.isclass(value)
        and value.__init__ is object.__init__
        and not issubclass(value, tuple)
    ):
        return name
    signature = inspect.signature(value)
    parameters = [
        each.replace(annotation=each.empty, default=shown(each.default))
        for each in signature.parameters.values()
        if each.name not in ("self", "cls")
    ]
    return name + str(signature.replace(parameters=parameters, return_annotation=signature.empty))


def shown(default):
    return ... if len(repr(default)) > 40 and default is not inspect.Parameter.empty else default


def own_docstring(name, value):
    text = inspect.cleandoc(value.__doc__ or "")
    # A dataclass or a named tuple with no docstring is given its signature as one.
    if not text or text.startswith(f"{name}("):
        missing.append(name)
    return text


def methods(kind):
    bases = [base for base in kind.__mro__ if base.__module__.startswith("synthsets.")]
    if issubclass(kind, CorpusBuilder | CorpusConfig):
        bases = bases[:1] if kind in (CorpusBuilder, CorpusConfig) else []
    members = {name: value for base in reversed(bases) for name, value in vars(base).items()}
    for name, member in members.items():
        value = getattr(member, "__func__", member)
        public = not name.startswith(("_", "test_", "pytest_"))
        if public and (inspect.isfunction(value) or isinstance(value, property)) and value.__doc__:
            yield f"- `{heading(name, value)}`: {' '.join(value.__doc__.split())}"


def entry(name, value):
    if inspect.ismodule(value):
        numbers = [f"`{key}` {item}" for key, item in vars(value).items() if type(item) is int]
        return f"### `{name}`\n\n{own_docstring(name, value)} {', '.join(numbers)}."
    if isinstance(value, Typer):
        return f"### `{name}`\n\nThe `synthsets` command."
    if not callable(value):
        shown_as = f"a dict with the keys {', '.join(value)}" if isinstance(value, dict) else None
        return f"### `{name}`\n\n{shown_as.capitalize() if shown_as else f'`{value!r}`'}"
    listed = "\n".join(methods(value)) if inspect.isclass(value) else ""
    return f"### `{heading(name, value)}`\n\n{own_docstring(name, value)}\n\n{listed}".strip()


def public_modules():
    """Those with an `__all__`: the package, then the corpora, then the rest."""
    names = []
    for folder in ("common", *synthsets.corpora()):
        for path in (ROOT / folder).rglob("*.py"):
            if "\n__all__ = " in path.read_text(encoding="utf-8"):
                parts = path.relative_to(ROOT).with_suffix("").parts
                names.append([part for part in parts if part not in ("common", "__init__")])
    first = [[], ["kit"], ["probes"], *([corpus] for corpus in synthsets.corpora())]
    names = [*first, *sorted(name for name in names if name not in first)]
    return [import_module(".".join(["synthsets", *name])) for name in names]


def page():
    parts = [
        "# Reference",
        "The names in each `__all__`, from their docstrings. Made by `make_reference.py`.",
    ]
    seen = {}
    for module in public_modules():
        parts.append(f"## `{module.__name__}`\n\n{module.__doc__.splitlines()[0]}")
        shared = {}
        for name in sorted(module.__all__, key=str.lower):
            value = getattr(module, name)
            if callable(value) and seen.setdefault(id(value), module) is not module:
                shared.setdefault(seen[id(value)].__name__, []).append(f"`{name}`")
            else:
                parts.append(entry(name, getattr(value, "py_func", value)))
        parts += [
            f"Also here, from `{home}`: {', '.join(names)}." for home, names in shared.items()
        ]
    if missing:
        raise SystemExit(f"these have no docstring: {', '.join(missing)}")
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(page())
