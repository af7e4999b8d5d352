"""Parses a config's name, which lists its variants, and checks its options."""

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
    remember_variant,
)


class Lineup(list[str]):
    """The names of a config's variants, in the order in which their rows alternate."""

    def __init__(self, rules: Mapping[str, Variant]) -> None:
        super().__init__(rules)
        self.rules = dict(rules)  # each name's `Variant`


def custom_variants(option: Any) -> dict[str, Variant]:
    """Check the option `variants`, and return those that are not built in."""
    if option is None:
        return {}
    if isinstance(option, Lineup):
        option = option.rules
    if not isinstance(option, Mapping):
        raise ValueError(
            'variants must map names to variants, as in {"mine": {"effect": "flip_ends"}}, '
            f"not {option!r:.80}"
        )
    variants = {name: checked_variant(name, variant) for name, variant in option.items()}
    return {name: variant for name, variant in variants.items() if name not in BUILT_IN}


@lru_cache(maxsize=256)
def _parse_lineup(config_name: str, custom: tuple[tuple[str, Variant], ...]) -> Lineup:
    """Return the variants that a config's name lists, or none if the name is not valid.

    That is not an error here, because `datasets` sets the name before it sets the variants.
    """
    known = BUILT_IN | dict(custom)
    joined_names = config_name.removesuffix("-boards")
    names = re.findall(VARIANT_NAME, joined_names)
    is_well_formed = bool(names) and "_".join(names) == joined_names
    has_repeats = len(set(names)) < len(names)
    if not is_well_formed or has_repeats or any(name not in known for name in names):
        return Lineup({})
    if len({known[name].vocabulary for name in names}) > 1:
        raise ValueError(f"{config_name} would mix variants that differ in their number of tokens")
    for name in names:
        if name not in BUILT_IN:
            require_playable(name, known[name])
    return Lineup({name: known[name] for name in names})


class _VariantsOption:
    """The field `variants`, which is set to the custom variants and read as a `Lineup`.

    The lineup is worked out on each read, because `datasets` makes a config by renaming another.
    """

    def __get__(self, config: Any, _: type) -> Any:
        if config is None:  # `dataclass` reads the field's default from the class.
            return None
        for name, variant in config.custom_variants:
            remember_variant(name, variant)
        return _parse_lineup(config.name, config.custom_variants)

    def __set__(self, config: Any, option: Any) -> None:
        config.custom_variants = tuple(custom_variants(option).items())


@dataclass
class MetaOthelloConfig(CorpusConfig):
    """A config of `metaothello`, with its options.

    Its name is a variant's name, or several joined by `_`. The suffix `-boards` adds the column
    `board_state`, as in `classic_iago-boards`.

    Args:
        zarr_boards: The dtype of the boards in a Zarr store: "float64", "int8", or "none" to leave
            them out.
        variants: Your own variants, as a mapping from each name to a `Variant` or to a mapping of
            its fields. Reading the attribute gives the names of the variants that this config
            plays.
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
        variant_count = len(self.variants)
        if not variant_count:
            known = ", ".join(BUILT_IN | dict(self.custom_variants))
            raise ValueError(
                f"unknown config {self.name!r}; write a variant ({known}, or one from the option "
                "variants) or different ones joined by _, and then -boards if you like"
            )
        train_games = 1_000_000 if self.has_boards else 20_000_000
        held_out_games = 10_000 if self.has_boards else 100_000
        return {
            "train": SplitDefaults(train_games * variant_count, seed=0),
            "validation": SplitDefaults(held_out_games * variant_count, seed=0),
            "test": SplitDefaults(held_out_games * variant_count, seed=0),
            "board_train": SplitDefaults(1_000_000 * variant_count, seed=0, listed=False),
        }

    def options_of(self, split: str) -> dict[str, Any]:
        # Record only the custom variants that this config plays, so that an unused one does not
        # change the fingerprint.
        options = super().options_of(split)
        del options["variants"]
        played = {
            name: variant.to_dict()
            for name, variant in self.variants.rules.items()
            if name not in BUILT_IN
        }
        if played:
            options["variants"] = played
        return options
