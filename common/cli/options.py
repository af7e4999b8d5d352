"""The flags that commands share, and how their failures end."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from synthsets.checks import check_choice
from synthsets.registry import builder_class

Corpus = Annotated[str, typer.Argument(help="A name from `synthsets list`.")]
Configs = Annotated[
    list[str] | None,
    typer.Argument(help="The default config, if none is named.", show_default=False),
]
AllConfigs = Annotated[bool, typer.Option("--all", help="Every listed config.")]
Splits = Annotated[
    list[str] | None, typer.Option("--split", help="Only this split. May be repeated.")
]
Rows = Annotated[int | None, typer.Option(help="Rows in each split.")]
Seed = Annotated[int | None, typer.Option(help="The seed of each split.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Another option of the corpus. May be repeated."
    ),
]
Workers = Annotated[int | None, typer.Option(help="Threads to use.", show_default="all cores")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the shards on this Dask cluster.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace splits that were made with other options.")
]
ShardSize = Annotated[str, typer.Option(metavar="SIZE", help="Of a shard, before compression.")]
DEFAULT_SHARD_SIZE = "64MB"


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", text.strip().lower())
    if not match:
        raise ValueError(f"cannot read the size {text!r}; write one like 500MB or 1GiB")
    power = "kmgt".index(match[2]) + 1 if match[2] else 0
    return int(float(match[1]) * (1024 if match[3] else 1000) ** power)


def corpus_options(
    corpus: str | None, rows: int | None, seed: int | None, settings: list[str] | None
) -> dict[str, Any]:
    """A value is an integer, a JSON mapping such as {"test": 100}, or else text."""
    given = {"rows": rows, "seed": seed}
    options: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    for setting in settings or []:
        key, equals, value = setting.partition("=")
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, not {setting!r}")
        if corpus is not None:  # so that no key can pass as an argument of the command's function
            check_choice("option", key, builder_class(corpus).BUILDER_CONFIG_CLASS.option_names())
        try:
            options[key] = json.loads(value) if re.fullmatch(r"-?\d+|\{.*\}", value) else value
        except ValueError as error:
            raise ValueError(f"cannot read {setting!r} as JSON: {error}") from None
    return options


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
