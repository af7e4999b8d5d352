"""Prints the table that `common/tokenizers/default_tokens.json` holds."""

import json

from synthsets.probes.prompting import words
from synthsets.prompting.filler import PHRASES
from synthsets.tokenizers.counting import MARGIN, PIECE, ModelCounter, count_by_merging
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER, load_tokenizer

# The lowest ids are the earliest merges, and so the most common tokens.
SHIPPED_IDS = 25_000


def common_tokens(tokenizer):
    tokens = tokenizer.convert_ids_to_tokens(range(SHIPPED_IDS))
    texts = [tokenizer.convert_tokens_to_string([token]) for token in tokens]
    return [text for text in texts if text.isascii()]


def pieces_of_our_prompts():
    """Return the pre-tokenized pieces of the filler and of the probes' word lists."""
    texts = list(PHRASES)
    for kind in vars(words).values():
        if isinstance(kind, words.Kind):
            texts += [f" {word}" for word in f"{kind.listed} {kind.spare}".split()]
    return sorted({piece for text in texts for piece in PIECE.findall(text)})


def table():
    tokenizer = load_tokenizer(DEFAULT_TOKENIZER)
    counter = ModelCounter(tokenizer)
    true_counts = {piece: counter.text(piece) for piece in pieces_of_our_prompts()}
    corrections = {
        piece: count for piece, count in true_counts.items() if count != count_by_merging(piece)
    }
    content = {
        "source": f"{DEFAULT_TOKENIZER} (Apache-2.0): its first ASCII tokens, in order of merging",
        "chat_template": counter.prompt("a") - 1 - MARGIN,  # "a" is one token
        "tokens": common_tokens(tokenizer),
        "words": corrections,
    }
    return json.dumps(content, separators=(",", ":"))


if __name__ == "__main__":
    print(table())
