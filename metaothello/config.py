"""A config's name, which lists its variants, and the options that add variants of one's own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from synthsets.checks import check_choice
from synthsets.config import CorpusConfig, SplitDefaults
from synthsets.metaothello.generate import require_playable
from synthsets.metaothello.variants import (
    BUILT_IN,
    VARIANT_NAME,
    Variant,
    checked_variant,
    remember,
)


class Lineup(list[str]):
    """The names of a config's variants, in their turns, with the `rules` of each."""

    def __init__(self, rules: Mapping[str, Variant]) -> None:
        super().__init__(rules)
        self.rules = dict(rules)


def own_variants(option: Any) -> dict[str, Variant]:
    """Check the option `variants`, and return those that are not built in."""
    given = option.rules if isinstance(option, Lineup) else {} if option is None else option
    if not isinstance(given, Mapping):
        raise ValueError(
            'variants must map names to variants, as in {"mine": {"effect": "flip_ends"}}, '
            f"not {option!r:.80}"
        )
    checked = {name: checked_variant(name, rules) for name, rules in given.items()}
    return {name: rules for name, rules in checked.items() if name not in BUILT_IN}


@lru_cache(maxsize=256)
def _lineup(config: str, own: tuple[tuple[str, Variant], ...]) -> Lineup:
    """Empty for an unknown name, which `datasets` sets before it sets the variants."""
    known, joined = BUILT_IN | dict(own), config.removesuffix("-boards")
    names = re.findall(VARIANT_NAME, joined)
    if "_".join(names) != joined or not 0 < len(names) == len(known.keys() & names):
        return Lineup({})
    if len({known[name].vocabulary for name in names}) > 1:
        raise ValueError(f"{config} would mix variants that differ in their number of tokens")
    for name in names:
        if name not in BUILT_IN:
            require_playable(name, known[name])
    return Lineup({name: known[name] for name in names})


class _VariantsOption:
    """Set to the user's variants, and read as the config's `Lineup`.

    That is worked out when it is read, since `datasets` makes a config by renaming another.
    """

    def __get__(self, config: Any, _: type) -> Any:
        for name, variant in config.own if config else ():
            remember(name, variant)
        return config and _lineup(config.name, config.own)

    def __set__(self, config: Any, option: Any) -> None:
        config.own = tuple(own_variants(option).items())


@dataclass
class MetaOthelloConfig(CorpusConfig):
    """A variant's name, or several joined by `_`, and then `-boards` for the boards.

    `variants` maps further names to a `Variant` or its plain form; read back, it lists this
    config's variants. `zarr_boards` is a store's type of boards: "float64", "int8" or "none".
    """

    zarr_boards: str = "float64"
    variants: Any = _VariantsOption()

    SPLIT_ALIASES = {"val": "validation"}

    def __post_init__(self) -> None:
        check_choice("zarr_boards", self.zarr_boards, ("float64", "int8", "none"))
        super().__post_init__()

    @property
    def has_boards(self) -> bool:
        return bool(self.name.endswith("-boards"))

    def split_defaults(self) -> dict[str, SplitDefaults]:
        mixed = len(self.variants)
        if not mixed:
            known = ", ".join(BUILT_IN | dict(self.own))
            raise ValueError(
                f"unknown config {self.name!r}; write a variant ({known}, or one from the option "
                "variants) or different ones joined by _, and then -boards if you like"
            )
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
        played = self.variants.rules.items()
        own = {name: variant.to_dict() for name, variant in played if name not in BUILT_IN}
        return options | {"variants": own} if own else options
