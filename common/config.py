"""The base class of every corpus's `BuilderConfig`."""

import math
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple

from datasets import BuilderConfig, Version

from synthsets.checks import check_choice, check_integer

__all__ = ["CorpusConfig", "SplitDefaults", "parse_config_name"]

PerSplit = int | Mapping[str, int] | None
MAX_ROWS = 10**15
# A config warns if a larger share of its test rows is expected to repeat a training row.
MAX_OVERLAP = 0.001


def parse_config_name(name: str, form: str, example: str) -> tuple[int, ...]:
    """Read the numbers in a config's name, or raise a `ValueError` that shows how to write it.

    Args:
        name: The name of a config.
        form: The form of a valid name, with a word in angle brackets in place of each number.
        example: A valid name, for the error message.

    Returns:
        The numbers, in order. A leading zero is refused, so that a config has only one name.

    Examples:
        >>> from synthsets.config import parse_config_name
        >>> parse_config_name("L64-V16", "L<length>-V<vocabulary>", example="L128-V32")
        (64, 16)
    """
    pattern = re.sub(r"<\w+>", "(0|[1-9][0-9]*)", re.escape(form))
    match = re.fullmatch(pattern, name)
    if not match:
        raise ValueError(f"unknown config {name!r}; write {form}, as in {example}")
    return tuple(map(int, match.groups()))


class SplitDefaults(NamedTuple):
    """A split's size and seed, where no option sets them.

    Attributes:
        rows: The number of rows, or None if that is known only after making them.
        seed: The seed.
        listed: Whether the split is in the card, and in a load that names no split.
    """

    rows: int | None
    seed: int
    listed: bool = True


@dataclass
class CorpusConfig(BuilderConfig):  # type: ignore[misc]
    """The settings of a corpus: a config's name, and options.

    A subclass defines `split_defaults`, which parses `self.name`. Its further dataclass fields
    become options, and it checks them in `__post_init__`. It lists in `FILE_OPTIONS` those that may
    name a file or a folder.

    Args:
        version: Its major number is the data version, which changes only when rows change.
        rows: The number of rows in every split, or a dict by split. None keeps the defaults.
        seed: The seed of every split, or a dict by split. None keeps the defaults.
    """

    version: Version = Version("1.0.0")  # noqa: RUF009
    rows: PerSplit = None
    seed: PerSplit = None

    MAX_SEED: ClassVar[int] = 2**63 - 1
    SPLIT_ALIASES: ClassVar[Mapping[str, str]] = {}
    # The options that may name a local file or folder, which a recipe repo cannot carry.
    FILE_OPTIONS: ClassVar[tuple[str, ...]] = ()

    def split_defaults(self) -> dict[str, SplitDefaults]:
        """Declare this config's splits, or raise `ValueError` if its name is not valid.

        Returns:
            Each split's defaults, by the split's name.
        """
        raise NotImplementedError

    def __post_init__(self) -> None:
        # A dataclass ignores a subclass's `version = ...` unless it has a type annotation.
        is_default = self.version is CorpusConfig.version
        self.version = Version(str(type(self).version if is_default else self.version))
        self.split_defaults()  # this checks the name
        self.rows = self._check_per_split("rows", self.rows, MAX_ROWS)
        self.seed = self._check_per_split("seed", self.seed, self.MAX_SEED)
        super().__post_init__()

    def _check_per_split(self, option: str, value: PerSplit, high: int) -> PerSplit:
        if isinstance(value, Mapping):
            return {
                self.split_named(split): check_integer(f"{option}[{split!r}]", number, 0, high)
                for split, number in value.items()
            }
        return None if value is None else check_integer(option, value, 0, high)

    def warn_if_splits_overlap(self, contents: str, log_count: float, remedy: str) -> None:
        """Warn if test rows will often repeat training rows, because the splits are independent.

        Args:
            contents: What a row draws at random, in the plural, such as "words".
            log_count: The natural logarithm of how many there are, all equally likely.
            remedy: What the user can change, for the end of the warning.
        """
        train_rows = self.rows_of("train") or 0
        chance_of_a_match = math.exp(-log_count)
        overlap = -math.expm1(-train_rows * chance_of_a_match)
        if overlap > MAX_OVERLAP:
            warnings.warn(
                f"{self.name} has so few {contents} that about {overlap:.1%} of its test rows "
                f"repeat those of one of {train_rows:,} training rows; {remedy}",
                stacklevel=3,
            )

    @classmethod
    def option_defaults(cls) -> dict[str, Any]:
        inherited = {field.name for field in fields(BuilderConfig)}
        return {field.name: field.default for field in fields(cls) if field.name not in inherited}

    @classmethod
    def option_names(cls) -> list[str]:
        return list(cls.option_defaults())

    @property
    def listed_splits(self) -> list[str]:
        return [split for split, defaults in self.split_defaults().items() if defaults.listed]

    def split_named(self, split: Any) -> str:
        # Resolve an alias or a `datasets.Split`, and refuse an unknown split.
        name = str(split)
        return check_choice("split", self.SPLIT_ALIASES.get(name, name), self.split_defaults())

    def rows_of(self, split: str) -> int | None:
        rows = self.rows.get(split) if isinstance(self.rows, Mapping) else self.rows
        return self.split_defaults()[split].rows if rows is None else rows

    def seed_of(self, split: str) -> int:
        """Get the seed from which a split's rows are derived.

        Args:
            split: The name of a split.

        Returns:
            The option `seed` if it is set for this split, and otherwise the split's default.
        """
        seed = self.seed.get(split) if isinstance(self.seed, Mapping) else self.seed
        return self.split_defaults()[split].seed if seed is None else seed

    def options_of(self, split: str) -> dict[str, Any]:
        # Every option as it applies to one split, with the defaults filled in.
        options = {name: getattr(self, name) for name in self.option_names()}
        return options | {"rows": self.rows_of(split), "seed": self.seed_of(split)}
