"""Encodes every choice of every question about one context, and the long context only once."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from synthsets.arrays import Row
from synthsets.evaluation.ranking import continuations

# The last characters of the context are encoded again with each choice, because a tokenizer may
# merge tokens across the end of the context.
OVERLAP_CHARACTERS = 100

Tokens = tuple[int, ...]


class Question(NamedTuple):
    """The tokens that follow the context, split at the place where the choices first differ."""

    stem: Tokens
    choices: list[Tokens]


def _shared_length(sequences: Sequence[Any]) -> int:
    """Return the length of the start that all the strings, or all the tuples, share."""
    # Whatever the first and the last in sorted order share, all those between them share too.
    first, last = min(sequences), max(sequences)
    differences = (index for index, item in enumerate(first) if item != last[index])
    return next(differences, len(first))


class ChoiceEncoder:
    """Gives the tokens that each whole text would get: a prompt, its prefix and one choice."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        # A start token, such as BOS, is kept. An end token is not, since the text goes on.
        with_special_tokens = tokenizer("a")["input_ids"]
        first_text_token = self.encode(["a"])[0][0]
        self.start_tokens = tuple(
            with_special_tokens[: with_special_tokens.index(first_text_token)]
        )

    def encode(self, texts: list[str]) -> list[Tokens]:
        encoded = self.tokenizer(texts, add_special_tokens=False, verbose=False)
        return [tuple(ids) for ids in encoded["input_ids"]]

    def _encode_after(self, start: str, endings: list[str]) -> tuple[Tokens, list[Tokens]]:
        """Encode `start + ending` for each ending. Return the shared tokens, and what follows."""
        (whole,) = self.encode([start + endings[0]])
        tails = self.encode([start[-OVERLAP_CHARACTERS:] + ending for ending in endings])
        # A tail may begin in the middle of a word, so its first tokens may be wrong. Count how many
        # of its last tokens equal the whole text's. If that is too few, encode every text whole.
        trusted = _shared_length([whole[::-1], tails[0][::-1]])
        shared = _shared_length(tails)
        if len(tails[0]) - trusted >= shared:
            tails = self.encode([start + ending for ending in endings])
            shared = _shared_length(tails)
        context_length = len(whole) - (len(tails[0]) - shared)
        return whole[:context_length], [tail[shared:] for tail in tails]

    def __call__(self, rows: Sequence[Row]) -> tuple[Tokens, list[Question]]:
        """Return the tokens of the rows' common context, and of each row's question."""
        prompts = [f"{row['prompt']} {row['prefix']}".rstrip(" ") for row in rows]
        start = prompts[0][: _shared_length(prompts)]
        endings = [
            f"{prompt[len(start) :]} {choice}"
            for prompt, row in zip(prompts, rows, strict=True)
            for choice in continuations(row["choices"])
        ]
        context, encoded_endings = self._encode_after(start, endings)

        # Every stem starts with the context's last token, whose output predicts what follows.
        remaining = (context[-1:] + ending for ending in encoded_endings)
        questions = []
        for row in rows:
            choices = list(islice(remaining, len(row["choices"])))
            # Tokens that all choices share add the same to each score, so they are not scored.
            stem_length = _shared_length(choices)
            stem = choices[0][:stem_length]
            questions.append(Question(stem, [choice[stem_length:] for choice in choices]))
        return self.start_tokens + context[:-1], questions
