"""The time to make a padded prompt, and to grade a long reply."""

from collections.abc import Iterator
from typing import Any

import synthsets
from benchmarks.measure import Line, best_times_interleaved, seconds, slowdown
from synthsets.tokenizers.loading import load_tokenizer


def prompts_of_length(length: int, tokenizer: Any) -> synthsets.View:
    config = f"strict-seq{length}-fixed"
    return synthsets.prompts("cogito_probe_bind", config, "test", tokenizer=tokenizer)


def time_one_prompt(length: int, tokenizer: Any) -> Line:
    view = prompts_of_length(length, tokenizer)
    prompt = view[0]["prompt"]
    making, encoding = best_times_interleaved(
        lambda: seconds(lambda: view[0], repeats=1),
        lambda: seconds(lambda: tokenizer(prompt, verbose=False), repeats=1),
        repeats=7,
    )
    return slowdown(f"one prompt of {length:,} tokens", making, "encoding it once", encoding)


def run() -> Iterator[Line]:
    tokenizer = load_tokenizer("HuggingFaceTB/SmolLM2-360M-Instruct")
    yield time_one_prompt(4096, tokenizer)
    yield time_one_prompt(131_072, tokenizer)

    row = prompts_of_length(131_072, tokenizer)[0]
    small = seconds(lambda: synthsets.reward("red, " * 20_000, row))
    large = seconds(lambda: synthsets.reward("red, " * 200_000, row))
    yield slowdown("`reward` of a 1 MB reply", large, "a tenth of it", small)
