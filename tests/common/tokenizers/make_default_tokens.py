"""Prints the table that `common/tokenizers/default_tokens.json` holds."""

import json

from synthsets.probes.prompting import words
from synthsets.prompting.filler import PHRASES
from synthsets.tokenizers.counting import MARGIN, PIECE, ModelCounter, count_by_merging
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER, load_tokenizer

COMMONEST = 25_000


def table():
    tokenizer = load_tokenizer(DEFAULT_TOKENIZER)
    spelled = map(
        tokenizer.convert_tokens_to_string, zip(tokenizer.convert_ids_to_tokens(range(COMMONEST)))
    )
    real, rough = ModelCounter(tokenizer).text, count_by_merging
    kinds = [kind for kind in vars(words).values() if isinstance(kind, words.Kind)]
    texts = [
        *PHRASES,
        *(f" {word}" for kind in kinds for word in f"{kind.listed} {kind.spare}".split()),
    ]
    pieces = sorted({piece for text in texts for piece in PIECE.findall(text)})
    content = {
        "source": f"{DEFAULT_TOKENIZER} (Apache-2.0): its first ASCII tokens, in order of merging",
        "chat_template": ModelCounter(tokenizer).prompt("a") - 1 - MARGIN,
        "tokens": [token for token in spelled if token.isascii()],
        "words": {piece: real(piece) for piece in pieces if real(piece) != rough(piece)},
    }
    return json.dumps(content, separators=(",", ":"))


if __name__ == "__main__":
    print(table())
