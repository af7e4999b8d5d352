"""From the keys of `--metadata` to one task's prompts."""

import difflib
from collections.abc import Mapping
from typing import Any

import datasets

from synthsets._core.registry import builder_class, corpora
from synthsets.adapters.eval_datasets import eval_dataset
from synthsets.adapters.lm_eval_model import Model
from synthsets.checks import check_choice
from synthsets.prompting.protocol import prompting_class

KEYS = ("max_seq_lengths", "configs", "shots", "reply_tokens", "prompt_version", "style")
# A task sees its model's arguments among its own keys, and these are like ours but real.
MODELS_OWN = ("seed", "tokenizer", "max_length", "max_seq_len", "seq_length", "config", "revision")
MEANT = dict.fromkeys(("length", "lengths"), "max_seq_lengths")


def _options_of(corpus: str) -> set[str]:
    return set(builder_class(corpus).BUILDER_CONFIG_CLASS.option_names()).difference(MODELS_OWN)


def check_keys(given: Mapping[str, Any]) -> None:
    """Refuse a key that is all but one of ours, since it would be ignored in silence."""
    ours = {*KEYS}.union(*map(_options_of, corpora()))
    # A corpus's short option is like too many a user's own key, as `ask` is like `task`.
    telling = [key for key in ours if key in (*KEYS, "rows") or len(key) > 6 or "_" in key]
    for key in sorted(given.keys() - ours - {*MODELS_OWN}):
        if (
            like := [MEANT[key]]
            if key in MEANT
            else difflib.get_close_matches(key, telling, 1, 0.8)
        ):
            raise ValueError(f"unknown key {key!r} in --metadata; did you mean {like[0]!r}?")
    configs = given.get("configs", {})
    if not isinstance(configs, Mapping):
        raise ValueError(f"configs must map a corpus to its configs, not be {configs!r}")
    for name in configs:
        check_choice("corpus", name, corpora())


def style_of(given: Mapping[str, Any], ranks: bool) -> str:
    return "completion" if ranks else str(given.get("style", "chat"))


def docs_of(
    corpus: str, given: Mapping[str, Any], model: Model, room: int | None, ranks: bool, group: bool
) -> datasets.Dataset:
    version = given.get("prompt_version", "2")
    # An API's window is one less than its `max_length`, and a prompt's margin covers that.
    within = [
        each for each in prompting_class(corpus).LENGTHS if each - 1 <= (model.window or each)
    ]
    return eval_dataset(
        corpus,
        given.get("max_seq_lengths", within or model.window),
        given.get("configs", {}).get(corpus),
        lenient=group or "max_seq_lengths" not in given,
        tokenizer=model.tokenizer,
        reply_tokens=room,
        version=version,
        style=style_of(given, ranks),
        **{key: given[key] for key in ("shots", *_options_of(corpus)) if key in given},
    )
