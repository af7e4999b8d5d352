from collections.abc import Iterator

import synthsets
from benchmarks.measure import Line, in_turn, seconds, slowdown
from synthsets.tokenizers.loading import load_tokenizer


def run() -> Iterator[Line]:
    tokenizer = load_tokenizer("HuggingFaceTB/SmolLM2-360M-Instruct")
    for length in (4096, 131_072):
        config = f"strict-seq{length}-fixed"
        view = synthsets.prompts("cogito_probe_bind", config, "test", tokenizer=tokenizer)
        row = view[0]
        ours, once = in_turn(
            lambda view=view: seconds(lambda: view[0], 1),
            lambda row=row: seconds(lambda: tokenizer(row["prompt"], verbose=False), 1),
            repeats=7,
        )
        yield slowdown(f"one prompt of {length:,} tokens", ours, "encoding it once", once)
    small, large = (
        seconds(lambda n=n: synthsets.reward("red, " * n, row)) for n in (20_000, 200_000)
    )
    yield slowdown("`reward` of a 1 MB reply", large, "a tenth of it", small)
