"""Every public function and class documents its arguments and its result, and its examples run."""

import doctest
import inspect
import re
from enum import Enum
from importlib import import_module

import pytest
from surface import public_modules

import synthsets


def documented_methods(cls):
    """A method is public if it has a docstring and its name has no leading underscore."""
    for base in cls.__mro__:
        if base.__module__.startswith("synthsets."):
            for name, member in vars(base).items():
                function = getattr(member, "__func__", member)
                is_public = not name.startswith(("_", "test_")) and function.__doc__
                if inspect.isfunction(function) and is_public:
                    yield function


def public_objects():
    """Return the public functions, classes and methods, by the path of their definition."""
    found = []
    for module in map(import_module, public_modules()):
        for name in module.__all__:
            value = getattr(module, name)
            value = getattr(value, "py_func", value)  # a kernel's own function
            if inspect.isfunction(value):
                found.append(value)
            elif inspect.isclass(value):
                found += [value, *documented_methods(value)]
    return {f"{value.__module__}.{value.__qualname__}": value for value in found}


PUBLIC = public_objects()
# TRL turns these docstrings into the tools' schemas, so a section more would change the prompts.
TOOLS = [
    f"synthsets.extremal.environment.GameEnvironment.{name}" for name in ("add", "remove", "done")
]


def parameter_names(value):
    """Of a class, only the parameters that it adds to those of its bases."""
    if not inspect.isclass(value):
        return [name for name in inspect.signature(value).parameters if name not in ("self", "cls")]
    if issubclass(value, Enum) or not {"__init__", "_fields"} & vars(value).keys():
        return []
    inherited = {"self", *getattr(value.__base__, "__dataclass_fields__", {})}
    names = getattr(value, "_fields", None) or inspect.signature(value.__init__).parameters
    return [name for name in names if name not in inherited]


def missing_parts(value):
    text = inspect.cleandoc(value.__doc__ or "")
    # A dataclass or a named tuple without a docstring gets its signature as one.
    if not text or text.startswith(f"{value.__name__}("):
        return ["the docstring"]
    sections = re.findall(r"^(?:Args|Attributes):\n((?:    .*\n?)+)", text, re.MULTILINE)
    described = re.findall(r"^    \**(\w+):", "".join(sections), re.MULTILINE)
    missing = [name for name in parameter_names(value) if name not in described]
    has_result = inspect.isfunction(value) and value.__annotations__.get("return") is not None
    if has_result and not re.search(r"^(Returns|Yields):$", text, re.MULTILINE):
        missing.append("Returns")
    return missing


@pytest.mark.parametrize("name", PUBLIC)
def test_arguments_and_results_are_documented(name):
    assert missing_parts(PUBLIC[name]) == (["Returns"] if name in TOOLS else [])


def test_an_undocumented_argument_would_be_found():
    def add(first, second) -> int:
        """Add.

        Args:
            first: A number.
        """

    assert missing_parts(add) == ["second", "Returns"]


@pytest.mark.filterwarnings("ignore:no tokenizer was given")
@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>>" in (PUBLIC[name].__doc__ or "")])
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parser, names = doctest.DocTestParser(), {"synthsets": synthsets}
    example = parser.get_doctest(PUBLIC[name].__doc__, names, name, None, None)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(example).failed == 0
