"""A config's name, which lists its variants, and the options that add variants of one's own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from synthsets.checks import check_choice
from synthsets.config import CorpusConfig, SplitDefaults
from synthsets.metaothello.generate import require_playable
from synthsets.metaothello.variants import (
    BUILT_IN,
    VARIANT_NAME,
    VARIANTS,
    Variant,
    checked_variant,
)


class Lineup(list[str]):
    """The names of a config's variants, in their turns, with the `rules` of each."""

    def __init__(self, rules: Mapping[str, Variant]) -> None:
        super().__init__(rules)
        self.rules = dict(rules)


def known_variants(option: Any) -> dict[str, Variant]:
    """The built-in variants, any that a program added to `VARIANTS`, and the option's."""
    given = option.rules if isinstance(option, Lineup) else {} if option is None else option
    if not isinstance(given, Mapping):
        raise ValueError(
            'variants must map names to variants, as in {"mine": {"effect": "flip_ends"}}, '
            f"not {option!r:.80}"
        )
    added = {name: rules for name, rules in VARIANTS.items() if rules is not BUILT_IN.get(name)}
    return BUILT_IN | {name: checked_variant(name, it) for name, it in {**added, **given}.items()}


@dataclass
class MetaOthelloConfig(CorpusConfig):
    """A variant's name, or several joined by `_`, and then `-boards` for the boards.

    `variants` maps further names to a `Variant` or its plain form; read back, it lists this
    config's variants. `zarr_boards` is a store's type of boards: "float64", "int8" or "none".
    """

    zarr_boards: str = "float64"
    variants: Any = None

    SPLIT_ALIASES = {"val": "validation"}

    def __post_init__(self) -> None:
        check_choice("zarr_boards", self.zarr_boards, ("float64", "int8", "none"))
        self.variants = self._lineup(known_variants(self.variants))
        super().__post_init__()
        for name, variant in self._own_variants().items():
            require_playable(name, variant)

    def _lineup(self, known: dict[str, Variant]) -> Lineup:
        joined = self.name.removesuffix("-boards")
        names = re.findall(VARIANT_NAME, joined)
        if "_".join(names) != joined or not 0 < len(names) == len(known.keys() & names):
            raise ValueError(
                f"unknown config {self.name!r}; write a variant ({', '.join(known)}, or one from "
                "the option variants) or different ones joined by _, and then -boards if you like"
            )
        if len({known[name].vocabulary for name in names}) > 1:
            raise ValueError(
                f"{self.name} would mix variants that differ in their number of tokens"
            )
        return Lineup({name: known[name] for name in names})

    def _own_variants(self) -> dict[str, Variant]:
        return {name: rules for name, rules in self.variants.rules.items() if name not in BUILT_IN}

    @property
    def has_boards(self) -> bool:
        return bool(self.name.endswith("-boards"))

    def split_defaults(self) -> dict[str, SplitDefaults]:
        mixed = len(self.variants)
        train, held_out = (1_000_000, 10_000) if self.has_boards else (20_000_000, 100_000)
        return {
            "train": SplitDefaults(train * mixed, 0),
            "validation": SplitDefaults(held_out * mixed, 0),
            "test": SplitDefaults(held_out * mixed, 0),
            "board_train": SplitDefaults(1_000_000 * mixed, 0, listed=False),
        }

    def options_of(self, split: str) -> dict[str, Any]:
        """With the plain form of the user's variants that this config plays, if it plays any."""
        options = super().options_of(split)
        del options["variants"]
        own = {name: variant.to_dict() for name, variant in self._own_variants().items()}
        return options | {"variants": own} if own else options
