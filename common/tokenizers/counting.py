"""Counting a prompt's tokens, with a model's tokenizer or offline with the default one."""

import collections
import copy
import json
import re
from abc import ABC, abstractmethod
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import Any
from weakref import WeakValueDictionary

from synthsets.seeds import derive
from synthsets.tokenizers.loading import load_tokenizer

# A chat template may print today's date. We count it at a fixed date, so that prompts never change.
TODAY_CALL = re.compile(r"strftime_now\([^)]*\)")
FIXED_DATE = '"30 September 2025"'
MARGIN = 4  # spare tokens, for a longer date and for a BOS token that a harness adds
MAX_CACHED_WORDS = 50_000
# The default tokenizer's pre-tokenizer, for ASCII. No token spans two of its pieces.
PIECE = re.compile(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\nA-Za-z\d]?[A-Za-z]+|\d{1,3}| ?[^\sA-Za-z\d]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+",
    re.ASCII,
)


@cache
def _default_table() -> dict[str, Any]:
    """Load the part of the default tokenizer that ships with the package."""
    table = json.loads(files("synthsets.tokenizers").joinpath("default_tokens.json").read_bytes())
    return {**table, "ranks": {token: rank for rank, token in enumerate(table["tokens"])}}


@lru_cache(maxsize=65_536)
def count_by_merging(piece: str) -> int:
    """Count a piece's tokens by byte-pair encoding, with only the tokens that the package ships."""
    ranks = _default_table()["ranks"]
    parts = [piece] if piece in ranks else list(piece.encode().decode("latin-1"))
    while True:
        pairs = [left + right for left, right in pairwise(parts)]
        merges = [(ranks[pair], index) for index, pair in enumerate(pairs) if pair in ranks]
        if not merges:
            return len(parts)
        _, index = min(merges)
        parts[index : index + 2] = [pairs[index]]


class TokenCounter(ABC):
    """Counts tokens. Counters with one fingerprint give the same counts, and share a cache."""

    fingerprint: str

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TokenCounter) and other.fingerprint == self.fingerprint

    @abstractmethod
    def text(self, text: str) -> int:
        """Count the tokens of plain text, without special tokens."""

    @abstractmethod
    def prompt(self, text: str) -> int:
        """Count the text as a user's turn in the chat template, plus special tokens and margin."""

    def estimate(self, text: str) -> int:
        """Add up cached counts of the words. This is much faster than `text`, and nearly equal."""
        words = (f" {word}" for word in text.split())
        return sum(map(_word_counts(self).__getitem__, words)) + text.count("\n")


class _WordCounts(dict[str, int]):
    """The number of tokens in each word, counted on first use."""

    def __init__(self, counter: TokenCounter) -> None:
        self.counter = counter

    def __missing__(self, text: str) -> int:
        if len(self) > MAX_CACHED_WORDS:
            self.clear()
        return self.setdefault(text, self.counter.text(text))


# The caches live outside the counters, because reading a view must not change its pickle.
_word_counts = lru_cache(maxsize=8)(_WordCounts)


class DefaultCounter(TokenCounter):
    """Counts in the default tokenizer, offline.

    The package ships that tokenizer's commonest tokens, and the true counts of the rarer words in
    our prompts. For any other word, merging stops early, so a count can only be too high.
    """

    fingerprint = "default"

    def text(self, text: str) -> int:
        pieces = collections.Counter(PIECE.findall(text)).items()
        words: dict[str, int] = _default_table()["words"]
        return sum((words.get(piece) or count_by_merging(piece)) * count for piece, count in pieces)

    def prompt(self, text: str) -> int:
        return self.text(text) + int(_default_table()["chat_template"]) + MARGIN


class ModelCounter(TokenCounter):
    """Counts with a `transformers` tokenizer."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.text("")  # this resets truncation and padding, which would affect the fingerprint
        backend = getattr(tokenizer, "backend_tokenizer", None)
        content = backend.to_str() if backend else json.dumps(tokenizer.get_vocab(), sort_keys=True)
        self.template = ""
        if tokenizer.chat_template:
            self.template = TODAY_CALL.sub(FIXED_DATE, tokenizer.get_chat_template())
        self.special_tokens = int(tokenizer.num_special_tokens_to_add())
        # The rendered template also shows the values of the special tokens that it names.
        rendered = self._apply_template("")
        self.fingerprint = f"{derive(content, self.template, rendered, self.special_tokens):032x}"

    def _apply_template(self, text: str) -> str:
        if not self.template:
            return text
        return str(
            self.tokenizer.apply_chat_template(
                [{"role": "user", "content": text}],
                tokenize=False,
                add_generation_prompt=True,
                chat_template=self.template,
            )
        )

    def text(self, text: str) -> int:
        return len(self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def prompt(self, text: str) -> int:
        return self.text(self._apply_template(text)) + self.special_tokens + MARGIN


_counters: WeakValueDictionary[str, ModelCounter] = WeakValueDictionary()


def counter_of(tokenizer: Any) -> TokenCounter:
    """Return the counter for a tokenizer, its name or its folder, or the default one for None.

    The counter has a copy of the tokenizer, so that later edits to it change no prompt. A counter
    is returned unchanged.
    """
    if tokenizer is None:
        return DefaultCounter()
    if isinstance(tokenizer, TokenCounter):
        return tokenizer
    counter = ModelCounter(load_tokenizer(tokenizer))
    existing = _counters.get(counter.fingerprint)
    if existing is not None:
        return existing
    return _counters.setdefault(counter.fingerprint, copy.deepcopy(counter))
