"""Prints the table that `common/tokenizers/default_tokens.json` holds."""

import json

from synthsets.tokenizers.counting import MARGIN, ModelCounter
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER, load_tokenizer

COMMONEST = 25_000


def table():
    tokenizer = load_tokenizer(DEFAULT_TOKENIZER)
    spelled = map(
        tokenizer.convert_tokens_to_string, zip(tokenizer.convert_ids_to_tokens(range(COMMONEST)))
    )
    content = {
        "source": f"{DEFAULT_TOKENIZER} (Apache-2.0): its first ASCII tokens, in order of merging",
        "chat_template": ModelCounter(tokenizer).prompt("a") - 1 - MARGIN,
        "tokens": [token for token in spelled if token.isascii()],
    }
    return json.dumps(content, separators=(",", ":"))


if __name__ == "__main__":
    print(table())
