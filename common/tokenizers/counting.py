"""How many tokens a prompt takes: in a model's tokenizer, or offline in the default one."""

import json
import re
from collections import Counter
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import Any

from synthsets.seeds import derive

# A template may print today's date. It is counted at this one, so that prompts never change.
TODAY, FIXED_DAY = re.compile(r"strftime_now\([^)]*\)"), '"30 September 2025"'
MARGIN = 4  # for another day's date, and a BOS that a harness adds
# The default tokenizer's own first cut, for ASCII.
PIECE = re.compile(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\nA-Za-z\d]?[A-Za-z]+|\d{1,3}| ?[^\sA-Za-z\d]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+",
    re.ASCII,
)


@cache
def _shipped() -> tuple[dict[str, int], int]:
    table = json.loads(files("synthsets.tokenizers").joinpath("default_tokens.json").read_bytes())
    return {token: rank for rank, token in enumerate(table["tokens"])}, table["chat_template"]


@lru_cache(maxsize=65_536)
def _piece_tokens(piece: str) -> int:
    ranks, _ = _shipped()
    parts = [piece] if piece in ranks else list(piece.encode().decode("latin-1"))
    while merges := [
        (ranks[left + right], at)
        for at, (left, right) in enumerate(pairwise(parts))
        if left + right in ranks
    ]:
        _, at = min(merges)
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return len(parts)


class DefaultCounter:
    """Only the commonest tokens ship. Merging then stops early, so a count can only err high."""

    fingerprint = "default"

    def text(self, text: str) -> int:
        pieces = Counter(PIECE.findall(text))
        return sum(_piece_tokens(piece) * count for piece, count in pieces.items())

    def prompt(self, text: str) -> int:
        return self.text(text) + _shipped()[1] + MARGIN


class ModelCounter:
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.text("")  # resets any truncation and padding, which would be in the fingerprint
        backend = getattr(tokenizer, "backend_tokenizer", None)
        content = backend.to_str() if backend else json.dumps(tokenizer.get_vocab(), sort_keys=True)
        self.fingerprint = f"{derive(content, self._templated('')):032x}"

    def _templated(self, text: str) -> str:
        if not self.tokenizer.chat_template:
            return text
        return str(
            self.tokenizer.apply_chat_template(
                [{"role": "user", "content": text}],
                tokenize=False,
                add_generation_prompt=True,
                chat_template=TODAY.sub(FIXED_DAY, self.tokenizer.get_chat_template()),
            )
        )

    def text(self, text: str) -> int:
        return len(self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def prompt(self, text: str) -> int:
        """As a user's turn in the chat template, with the special tokens."""
        special = int(self.tokenizer.num_special_tokens_to_add())
        return self.text(self._templated(text)) + special + MARGIN
