"""How many tokens a prompt takes: in a model's tokenizer, or offline in the default one."""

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

# A template may print today's date. It is counted at this one, so that prompts never change.
TODAY, FIXED_DAY = re.compile(r"strftime_now\([^)]*\)"), '"30 September 2025"'
MARGIN = 4  # for another day's date, and a BOS that a harness adds
MOST_REMEMBERED = 50_000
# The default tokenizer's own first cut, for ASCII.
PIECE = re.compile(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\nA-Za-z\d]?[A-Za-z]+|\d{1,3}| ?[^\sA-Za-z\d]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+",
    re.ASCII,
)


@cache
def _shipped() -> dict[str, Any]:
    table = json.loads(files("synthsets.tokenizers").joinpath("default_tokens.json").read_bytes())
    return {**table, "ranks": {token: rank for rank, token in enumerate(table["tokens"])}}


@lru_cache(maxsize=65_536)
def count_by_merging(piece: str) -> int:
    ranks = _shipped()["ranks"]
    parts = [piece] if piece in ranks else list(piece.encode().decode("latin-1"))
    while merges := [
        (ranks[left + right], at)
        for at, (left, right) in enumerate(pairwise(parts))
        if left + right in ranks
    ]:
        _, at = min(merges)
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return len(parts)


class Counter(ABC):
    """Counters with one fingerprint count alike, and share what they remember."""

    fingerprint: str

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Counter) and other.fingerprint == self.fingerprint

    @abstractmethod
    def text(self, text: str) -> int: ...

    @abstractmethod
    def prompt(self, text: str) -> int:
        """As a user's turn in the chat template, with the special tokens."""

    def estimate(self, text: str) -> int:
        """The sum over its words, which is far quicker than encoding it, and nearly the same."""
        words = (f" {word}" for word in text.split())
        return sum(map(_memory(self).__getitem__, words)) + text.count("\n")


class _Memory(dict[str, int]):
    def __init__(self, counter: Counter) -> None:
        self.counter = counter

    def __missing__(self, text: str) -> int:
        if len(self) > MOST_REMEMBERED:
            self.clear()
        return self.setdefault(text, self.counter.text(text))


# Kept outside the counters, since reading a view must not change its pickle.
_memory = lru_cache(maxsize=8)(_Memory)


class DefaultCounter(Counter):
    """Counts in the default tokenizer, offline.

    The package ships that tokenizer's commonest tokens, and the true counts of the rarer words in
    our prompts. For any other word, merging stops early, so a count can only be too high.
    """

    fingerprint = "default"

    def text(self, text: str) -> int:
        pieces = collections.Counter(PIECE.findall(text)).items()
        words: dict[str, int] = _shipped()["words"]
        return sum((words.get(piece) or count_by_merging(piece)) * count for piece, count in pieces)

    def prompt(self, text: str) -> int:
        return self.text(text) + int(_shipped()["chat_template"]) + MARGIN


class ModelCounter(Counter):
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.text("")  # resets any truncation and padding, which would be in the fingerprint
        backend = getattr(tokenizer, "backend_tokenizer", None)
        content = backend.to_str() if backend else json.dumps(tokenizer.get_vocab(), sort_keys=True)
        self.template = ""
        if tokenizer.chat_template:
            self.template = TODAY.sub(FIXED_DAY, tokenizer.get_chat_template())
        self.special = int(tokenizer.num_special_tokens_to_add())
        rendered = self._templated("")  # with the special tokens that the template names
        self.fingerprint = f"{derive(content, self.template, rendered, self.special):032x}"

    def _templated(self, text: str) -> str:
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
        return self.text(self._templated(text)) + self.special + MARGIN


_copies: WeakValueDictionary[str, ModelCounter] = WeakValueDictionary()


def counter_of(tokenizer: Any) -> ModelCounter:
    """Of a copy of the tokenizer, so that changing it later changes no prompt."""
    counter = ModelCounter(tokenizer)
    return _copies.get(counter.fingerprint) or _copies.setdefault(
        counter.fingerprint, copy.deepcopy(counter)
    )
