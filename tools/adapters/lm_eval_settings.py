"""Checks the keys of lm-eval's `--metadata`, and makes the prompts that they ask for."""

import difflib
from collections.abc import Mapping
from typing import Any

import datasets

from synthsets._core.registry import builder_class, corpora
from synthsets.adapters.eval_datasets import eval_dataset
from synthsets.adapters.lm_eval_model import ModelUnderTest
from synthsets.checks import check_choice
from synthsets.loading.prompt_layout import LAYOUT_VERSION
from synthsets.prompting.protocol import prompting_class
from synthsets.prompting.window import PromptsUnavailable

PROMPT_KEYS = ("shots", "questions")  # These go to `prompts` as they are.
TASK_KEYS = ("max_seq_lengths", "configs", "reply_tokens", "prompt_version", "style", *PROMPT_KEYS)
# The harness mixes the model's arguments into the metadata. These ones resemble our keys, but are
# neither misspellings nor a corpus's options.
MODEL_KEYS = ("seed", "tokenizer", "max_length", "max_seq_len", "seq_length", "config", "revision")
# Likely mistakes that are spelt too differently for `difflib` to find.
KNOWN_MISTAKES = {"length": "max_seq_lengths", "lengths": "max_seq_lengths"}
MIN_SIMILARITY = 0.8
MIN_DISTINCTIVE_LENGTH = 7


def _corpus_options(corpus: str) -> set[str]:
    return set(builder_class(corpus).BUILDER_CONFIG_CLASS.option_names()).difference(MODEL_KEYS)


def _is_distinctive(key: str) -> bool:
    """Return whether a word that is close to this key of ours is probably a misspelling of it.

    A corpus's short options are not distinctive. `ask` is close to `task`, which a user may set.
    """
    return key in (*TASK_KEYS, "rows") or len(key) >= MIN_DISTINCTIVE_LENGTH or "_" in key


def _intended_key(key: str, our_keys: set[str]) -> str | None:
    if key in KNOWN_MISTAKES:
        return KNOWN_MISTAKES[key]
    candidates = filter(_is_distinctive, our_keys)
    matches = difflib.get_close_matches(key, candidates, n=1, cutoff=MIN_SIMILARITY)
    return matches[0] if matches else None


def check_metadata(metadata: Mapping[str, Any]) -> None:
    """Refuse a misspelt key or corpus, which would otherwise be silently ignored."""
    our_keys = set(TASK_KEYS).union(*map(_corpus_options, corpora()))
    for key in sorted(metadata.keys() - our_keys - set(MODEL_KEYS)):
        intended = _intended_key(key, our_keys)
        if intended:
            raise ValueError(f"unknown key {key!r} in --metadata; did you mean {intended!r}?")
    configs = metadata.get("configs", {})
    if not isinstance(configs, Mapping):
        raise ValueError(f"configs must map a corpus to its configs, not be {configs!r}")
    for corpus in configs:
        check_choice("corpus", corpus, corpora())


def with_shots(metadata: Mapping[str, Any], num_fewshot: int | None) -> Mapping[str, Any]:
    """Take the harness's `num_fewshot` as `shots`. Its own examples would each be full length."""
    if num_fewshot is None:
        return metadata
    if metadata.get("shots", num_fewshot) != num_fewshot:
        raise ValueError(
            f"num_fewshot is {num_fewshot}, but shots in --metadata is {metadata['shots']}; they "
            "mean the same, so give only one"
        )
    return {**metadata, "shots": num_fewshot}


def prompt_style(metadata: Mapping[str, Any], ranks_choices: bool) -> str:
    return "completion" if ranks_choices else str(metadata.get("style", "chat"))


def _default_lengths(corpus: str, window: int | None) -> list[int]:
    """Return the corpus's lengths that fit the model's window, or else the window itself."""
    lengths = list(prompting_class(corpus).LENGTHS)
    if not window:
        return lengths
    # An API's window is one less than its `max_length`. A prompt's margin covers that one token.
    return [length for length in lengths if length <= window + 1] or [window]


def make_docs(
    corpus: str,
    metadata: Mapping[str, Any],
    model: ModelUnderTest,
    reply_tokens: int | None,
    *,
    ranks_choices: bool,
    in_group: bool,
) -> datasets.Dataset:
    """Return a task's prompts, which the harness calls its docs."""
    keys = (*PROMPT_KEYS, *_corpus_options(corpus))
    options = {key: metadata[key] for key in keys if key in metadata}
    if metadata.get("evidence") == "removed" and "evidence" not in options:
        raise PromptsUnavailable(
            f'{corpus} has no control, so it cannot take "evidence": "removed"'
        )
    configs = metadata.get("configs", {}).get(corpus)
    return eval_dataset(
        corpus,
        metadata.get("max_seq_lengths", _default_lengths(corpus, model.window)),
        configs,
        low_floors_only=in_group and configs is None,
        # A length that cannot fit is an error only if the user named both it and the task.
        lenient=in_group or "max_seq_lengths" not in metadata,
        tokenizer=model.tokenizer_for_lengths,
        reply_tokens=reply_tokens,
        version=metadata.get("prompt_version", LAYOUT_VERSION),
        style=prompt_style(metadata, ranks_choices),
        **options,
    )
