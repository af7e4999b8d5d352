"""The symbols of a row, and their ids in a tokenizer."""

from functools import cache
from importlib.resources import files

from synthsets.vocabulary import Vocabulary, read_vocabulary

DEFAULT_TOKENIZER = "HuggingFaceTB/SmolLM3-3B"
SYMBOLS = (*"0123456789+-*()[]{}.", "Q", "A", "END", "eval", "sub", "match")
FILLER_WORDS = 64


@cache
def _shipped() -> Vocabulary:
    table = files("synthsets.cogito_probe_arith").joinpath("smollm3.json")
    return Vocabulary.from_json(table.read_text(encoding="utf-8"))


def vocabulary_of(tokenizer: str) -> Vocabulary:
    if tokenizer == DEFAULT_TOKENIZER:
        return _shipped()
    return read_vocabulary(tokenizer, SYMBOLS, FILLER_WORDS)
