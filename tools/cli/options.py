"""The flags that commands share, and how their failures end."""

import codecs
import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Annotated, Any

import typer

from synthsets._core.registry import builder_class
from synthsets.checks import check_choice

Corpus = Annotated[str, typer.Argument(help="A name from `synthsets list`.")]
Configs = Annotated[
    list[str] | None,
    typer.Argument(help="The default config, if none is named.", show_default=False),
]
AllConfigs = Annotated[bool, typer.Option("--all", help="Every listed config.")]
Splits = Annotated[
    list[str] | None, typer.Option("--split", help="Only this split. May be repeated.")
]
Rows = Annotated[
    int | None,
    typer.Option(help="Rows in each split; in a probe, rows of each cell (variant and length)."),
]
Seed = Annotated[int | None, typer.Option(help="The seed of each split.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Another option of the corpus, as JSON or plain text. May be repeated.",
    ),
]
Workers = Annotated[int | None, typer.Option(help="Threads to use.", show_default="all cores")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the shards on this Dask cluster.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace splits that were made with other options.")
]
ShardSize = Annotated[
    str, typer.Option(metavar="SIZE", help="Of a shard, before compression, with a unit.")
]
DEFAULT_SHARD_SIZE = "64MB"
LARGEST_AMBIGUOUS_SIZE = 1024  # a larger number with no unit counts bytes
STAND_INS = str.maketrans({"→": "->", "…": "...", "·": "."})


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", text.strip().lower())
    if not match:
        raise ValueError(f"cannot read the size {text!r}; write one like 500MB or 1GiB")
    if text.strip()[-1].isdigit() and float(match[1]) <= LARGEST_AMBIGUOUS_SIZE:
        raise ValueError(f"the size {text} needs a unit: write {text}MB, or {text}B for bytes")
    power = "kmgt".index(match[2]) + 1 if match[2] else 0
    return int(float(match[1]) * (1024 if match[3] else 1000) ** power)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return dict(pairs)


def _parsed(key: str, text: str, declared: Any) -> Any:
    """Text where the option is declared as text, and else the JSON value that it spells, if any."""
    if declared and declared.type in (str, "str"):
        return text
    if text.lower() in ("true", "false") or text in ("null", "None"):
        return {"true": True, "false": False}.get(text.lower())
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text):
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    if re.fullmatch(r'\{.*\}|\[.*\]|".*"', text, re.DOTALL):
        try:
            return json.loads(text, object_pairs_hook=_without_repeats)
        except ValueError as error:
            raise ValueError(f"cannot read {f'{key}={text}'!r} as JSON: {error}") from None
    if declared and isinstance(declared.default, int | float):  # as text, "no" would be true
        wanted = "true or false" if isinstance(declared.default, bool) else "a number"
        raise ValueError(f"{key} must be {wanted}, not {text!r}")
    return text


def corpus_options(
    corpus: str | None, rows: int | None, seed: int | None, settings: list[str] | None
) -> dict[str, Any]:
    given = {"rows": rows, "seed": seed}
    options: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    for setting in settings or []:
        key, equals, value = setting.partition("=")
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, not {setting!r}")
        declared = None
        if corpus is not None:  # so that no key can pass as an argument of the command's function
            config = builder_class(corpus).BUILDER_CONFIG_CLASS
            check_choice("option", key, config.option_names())
            declared = next(field for field in fields(config) if field.name == key)
        parsed = _parsed(key, value, declared)
        if options.setdefault(key, parsed) != parsed:
            by_split = f'; for splits that differ, --set \'{key}={{"train": 5, "test": 7}}\''
            raise ValueError(
                f"{key} is given twice, as {json.dumps(options[key])} and as {value}; "
                f"give it once{by_split * (key in given)}"
            )
    return options


def _stand_ins(error: Any) -> tuple[str, int]:
    plain = error.object[error.start : error.end].translate(STAND_INS)
    return plain.encode("ascii", "backslashreplace").decode(), error.end


def print_in_any_encoding() -> None:
    """Where stdout lacks a character, as redirected output does on Windows, print a stand-in."""
    codecs.register_error("synthsets", _stand_ins)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="synthsets")


@contextmanager
def clear_errors() -> Iterator[None]:
    """One message and no traceback: exit 2 for bad usage, and 1 for failed work."""
    try:
        yield
    except KeyboardInterrupt:
        print("Interrupted. The same command continues from here.", file=sys.stderr)
        sys.exit(130)
    except Exception as error:
        from synthsets.validation import InvalidRow

        print(f"Error: {str(error) or type(error).__name__}", file=sys.stderr)
        failed = isinstance(error, InvalidRow | OSError)
        sys.exit(2 if isinstance(error, ValueError | IndexError) and not failed else 1)
