"""What the commands share: flags, the parsing of their values, and error reporting."""

import codecs
import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any

import typer

from synthsets._core.registry import builder_class
from synthsets.checks import check_choice


def argument(name: str) -> Any:
    """Declare a positional argument, which its command's docstring must explain.

    It is hidden from Typer's list of arguments, which would show its Python type.
    """
    return typer.Argument(metavar=name, hidden=True)


Corpus = Annotated[str, argument("CORPUS")]
Configs = Annotated[list[str] | None, argument("CONFIG")]
AllConfigs = Annotated[bool, typer.Option("--all", help="Every listed config.")]
Splits = Annotated[
    list[str] | None,
    typer.Option("--split", metavar="NAME", help="Only this split. May be repeated."),
]
Rows = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="Rows in each split; in a probe, rows of each variant at each length."
    ),
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The seed of each split.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Another option of the corpus, as JSON or plain text. May be repeated.",
    ),
]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Threads to use.", show_default="all cores")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the shards on this Dask cluster.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace splits that were made with other options.")
]
ShardSize = Annotated[
    str, typer.Option(metavar="SIZE", help="The size of a shard before compression, with a unit.")
]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Draw a .png, .svg or .pdf here.")]
DEFAULT_SHARD_SIZE = "64MB"
# A size with no unit counts bytes. Up to this one it is refused, as the user may have meant MB.
MAX_AMBIGUOUS_SIZE = 1024
SIZE = re.compile(r"(?P<number>\d+(?:\.\d+)?) ?(?:(?P<prefix>[kmgt])(?P<binary>i?))?b?")
PREFIX_POWERS = {None: 0, "k": 1, "m": 2, "g": 3, "t": 4}
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
JSON_OBJECT_LIST_OR_STRING = re.compile(r'\{.*\}|\[.*\]|".*"', re.DOTALL)
ASCII_FALLBACKS = str.maketrans({"→": "->", "…": "...", "·": "."})
EXIT_FAILED = 1
EXIT_BAD_USAGE = 2
EXIT_INTERRUPTED = 130


def parse_size(text: str) -> int:
    """Return the number of bytes in a size such as "500MB" or "1GiB"."""
    match = SIZE.fullmatch(text.strip().lower())
    if not match:
        raise ValueError(f"cannot read the size {text!r}; write one like 500MB or 1GiB")
    number = float(match["number"])
    has_unit = not text.strip()[-1].isdigit()
    if not has_unit and number <= MAX_AMBIGUOUS_SIZE:
        raise ValueError(f"the size {text} needs a unit: write {text}MB, or {text}B for bytes")
    base = 1024 if match["binary"] else 1000
    return int(number * base ** PREFIX_POWERS[match["prefix"]])


def parse_lengths(text: str) -> list[int]:
    """Return the lengths in a list such as "512,2048", in ascending order."""
    parts = text.replace(",", " ").split()
    if not parts or not all(part.isdecimal() and not part.startswith("0") for part in parts):
        raise ValueError(f"cannot read the lengths {text!r}; write them like 512,2048,8192")
    return sorted({int(part) for part in parts})


def _dict_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return dict(pairs)


def _option_field(corpus: str, key: str) -> Field[Any]:
    """Return the dataclass field that declares a corpus's option, or refuse an unknown one.

    This also stops a key such as `out` from being passed on as an argument of `build` or `push`.
    """
    config_class = builder_class(corpus).BUILDER_CONFIG_CLASS
    check_choice("option", key, config_class.option_names())
    return next(field for field in fields(config_class) if field.name == key)


def _parse_value(key: str, text: str, field: Field[Any] | None) -> Any:
    """Parse the text as a boolean, null, a number or JSON, unless the option's type is `str`."""
    if field and field.type in (str, "str"):
        return text
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if text in ("null", "None"):
        return None
    if NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    if JSON_OBJECT_LIST_OR_STRING.fullmatch(text):
        try:
            return json.loads(text, object_pairs_hook=_dict_without_repeats)
        except ValueError as error:
            assignment = f"{key}={text}"
            raise ValueError(f"cannot read {assignment!r} as JSON: {error}") from None
    # Do not pass text to a flag or a number: the string "no" would count as true.
    if field and isinstance(field.default, int | float):
        expected = "true or false" if isinstance(field.default, bool) else "a number"
        raise ValueError(f"{key} must be {expected}, not {text!r}")
    return text


def corpus_options(
    corpus: str | None, rows: int | None, seed: int | None, assignments: list[str] | None
) -> dict[str, Any]:
    """Return the corpus's options from `--rows`, `--seed` and each `--set KEY=VALUE`."""
    per_split_flags = {"rows": rows, "seed": seed}
    options = {key: value for key, value in per_split_flags.items() if value is not None}
    for assignment in assignments or []:
        key, equals_sign, text = assignment.partition("=")
        if not equals_sign:
            raise ValueError(f"--set takes KEY=VALUE, not {assignment!r}")
        field = None if corpus is None else _option_field(corpus, key)
        value = _parse_value(key, text, field)
        if options.setdefault(key, value) != value:
            message = f"{key} is given twice, as {json.dumps(options[key])} and as {text}"
            remedy = "give it once"
            if key in per_split_flags:
                remedy += f'; for splits that differ, --set \'{key}={{"train": 5, "test": 7}}\''
            raise ValueError(f"{message}; {remedy}")
    return options


def _replace_with_ascii(error: Any) -> tuple[str, int]:
    """Handle an encoding error: return the replacement, and the position at which to continue."""
    text = error.object[error.start : error.end].translate(ASCII_FALLBACKS)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def print_in_any_encoding() -> None:
    """Print ASCII for characters that stdout cannot encode, as when it is redirected on Windows."""
    codecs.register_error("synthsets", _replace_with_ascii)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="synthsets")


def _exit_status(error: Exception) -> int:
    from synthsets.validation import InvalidRow  # a late import keeps `--help` quick

    # These come first, because `InvalidRow` and some `OSError`s are also `ValueError`s.
    if isinstance(error, InvalidRow | OSError):
        return EXIT_FAILED
    if isinstance(error, ValueError | IndexError):
        return EXIT_BAD_USAGE
    return EXIT_FAILED


@contextmanager
def exit_on_error(resumes: bool = False) -> Iterator[None]:
    """Report an error as one message with no traceback. Exit 2 for bad usage, and 1 otherwise.

    `resumes` says whether the command keeps its finished work when it is interrupted.
    """
    try:
        yield
    except KeyboardInterrupt:
        advice = " The same command continues from here." if resumes else ""
        print(f"Interrupted.{advice}", file=sys.stderr)
        sys.exit(EXIT_INTERRUPTED)
    except Exception as error:
        print(f"Error: {str(error) or type(error).__name__}", file=sys.stderr)
        sys.exit(_exit_status(error))
