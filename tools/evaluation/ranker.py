"""Ranks the choices of prompts with a `transformers` causal model, reading each context once."""

import warnings
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import torch

from synthsets.arrays import Array
from synthsets.evaluation.choice_tokens import ChoiceEncoder, Question, Tokens
from synthsets.evaluation.model_passes import (
    Method,
    Predictions,
    Runner,
    cached_passes,
    packed_passes,
    whole_pass,
)
from synthsets.kit.models import eval_mode

FLOAT32_EPSILON = torch.finfo(torch.float32).eps


def is_out_of_memory(error: Exception) -> bool:
    """PyTorch has an error class for this only on a GPU. Elsewhere only the message tells."""
    phrases = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, MemoryError) or any(phrase in str(error) for phrase in phrases)


def _sorted_endings(questions: Sequence[Question]) -> list[Tokens]:
    """Return everything after which the model must predict a token of a choice."""
    endings = {question.stem for question in questions}
    for stem, choices in questions:
        for choice in choices:
            endings.update(stem + choice[:length] for length in range(len(choice)))
    return sorted(endings)


def _log_likelihoods(questions: Sequence[Question], predictions: Predictions) -> list[Array]:
    """Add up the log-probabilities of each choice's tokens, for each question."""
    # For each ending, this lists the tokens that may follow, each with its question and choice.
    followers: dict[Tokens, list[tuple[int, int, int]]] = defaultdict(list)
    for question_index, (stem, choices) in enumerate(questions):
        for choice_index, choice in enumerate(choices):
            for length, token in enumerate(choice):
                followers[stem + choice[:length]].append((token, question_index, choice_index))

    totals = [np.zeros(len(question.choices)) for question in questions]
    for ending, logits in predictions:
        tokens = [token for token, _, _ in followers[ending]]
        values = logits.log_softmax(dim=-1)[tokens].tolist()
        for value, (_, question_index, choice_index) in zip(values, followers[ending], strict=True):
            totals[question_index][choice_index] += value
    return totals


def _agree(logits: torch.Tensor, expected: torch.Tensor, epsilon: float) -> bool:
    """Tell whether two predictions differ by no more than rounding to `epsilon` explains."""
    is_used = expected.isfinite()  # Some models rule out tokens with a logit of -inf.
    error = (logits - expected)[is_used].std()
    # Rounding errors add up over the layers, so only half of the dtype's digits are compared.
    return bool(error <= epsilon**0.5 * expected[is_used].std())


class Ranker:
    """Gives each choice the log-likelihood that a whole pass over its prompt would give it."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model = model
        self.runner = Runner(model)
        self.encoder = ChoiceEncoder(tokenizer)
        self.vocabulary_size: int = model.get_input_embeddings().num_embeddings
        # The shortcut that was found right at each length, or None if neither was.
        self.shortcuts: dict[Hashable, Method | None] = {}

    def _trial_inputs(self) -> tuple[Tokens, Tokens, Tokens]:
        """Return three short inputs of one length that share no token."""
        tokens = tuple(self.vocabulary_size * step // 13 for step in range(1, 13))
        return tokens[:4], tokens[4:8], tokens[8:]

    def check_causal(self) -> None:
        """Refuse a model that looks ahead, since it would read a choice while predicting it."""
        start, *endings = self._trial_inputs()
        with eval_mode([self.model]):
            first, second = (
                self.runner.run(start + ending, [len(start) - 1], use_cache=False)[0][0]
                for ending in endings
            )
        if not first.isnan().any() and not _agree(second, first, self.runner.epsilon):
            raise ValueError(
                "the model is not causal: its prediction changes with the tokens that come later, "
                "as a masked language model's does. Only a causal model can rank the choices"
            )

    def _can_pack(self) -> bool:
        """Tell whether a packed ending is hidden from the one before it, as a mask should ensure.

        A convolution or a recurrent layer ignores the mask. The two passes here round alike, so
        this finds a leak that rounding to bfloat16 would hide in a comparison with a whole pass.
        """
        context, *neighbors = self._trial_inputs()
        ending = context[:1]
        try:
            first, second = (
                dict(packed_passes(self.runner, context, [neighbor, ending]))[ending]
                for neighbor in neighbors
            )
        except Exception:  # A model that takes no such mask may raise anything.
            return False
        return _agree(second, first, FLOAT32_EPSILON)

    def _score_by_whole_passes(self, context: Tokens, questions: list[Question]) -> list[Array]:
        """Give each choice a whole pass. Choices that differ only in their last token share one."""
        result = []
        for stem, choices in questions:
            totals = np.zeros(len(choices))
            for start in dict.fromkeys(choice[:-1] for choice in choices):
                indices = [index for index, choice in enumerate(choices) if choice[:-1] == start]
                part = [Question(stem, [choices[index] for index in indices])]
                predictions = whole_pass(self.runner, context, _sorted_endings(part))
                totals[indices] = _log_likelihoods(part, predictions)[0]
            result.append(totals)
        return result

    def _try_shortcut(
        self, shortcut: Method, context: Tokens, questions: list[Question], expected: torch.Tensor
    ) -> list[Array] | None:
        """Return a shortcut's result if it gives the expected logits after the last ending."""
        endings = _sorted_endings(questions)
        last_logits = []

        def predictions() -> Predictions:
            for ending, logits in shortcut(self.runner, context, endings):
                if ending == endings[-1]:
                    last_logits.append(logits)
                yield ending, logits

        try:
            result = _log_likelihoods(questions, predictions())
        except Exception as error:  # A model that lacks what a shortcut needs may raise anything.
            if is_out_of_memory(error):
                raise
            return None
        return result if _agree(last_logits[0], expected, self.runner.epsilon) else None

    def _score_and_choose_shortcut(
        self, context: Tokens, questions: list[Question], length: Hashable
    ) -> list[Array]:
        """Score a context in the fastest way that agrees with a whole pass, and keep that way."""
        # A shortcut reads the last ending after all the others, so any leak from them shows there.
        ((_, expected),) = whole_pass(self.runner, context, _sorted_endings(questions)[-1:])
        if expected.isnan().any():
            return [np.full(len(question.choices), np.nan) for question in questions]
        candidates = [packed_passes, cached_passes] if self._can_pack() else [cached_passes]
        for shortcut in candidates:
            result = self._try_shortcut(shortcut, context, questions, expected)
            if result is not None:
                self.shortcuts[length] = shortcut
                return result
        warnings.warn(
            f"at {len(context):,} tokens, continuing from this model's cache does not give the "
            "same result as a whole pass. So each choice gets a whole pass, which is slower",
            stacklevel=2,
        )
        self.shortcuts[length] = None
        return self._score_by_whole_passes(context, questions)

    def __call__(self, context: Tokens, questions: list[Question], bucket: Hashable) -> list[Array]:
        """Return the log-likelihoods of each question's choices. `bucket` names their length."""
        passes = {stem + choice[:-1] for stem, choices in questions for choice in choices}
        longest = len(context) + max(map(len, passes))
        # A model's behaviour often changes at a power of two, and a bucket may lie across one.
        length = (bucket, (len(context) - 1).bit_length(), (longest - 1).bit_length())
        with eval_mode([self.model]):
            if len(passes) == 1:  # No shortcut could be faster.
                return self._score_by_whole_passes(context, questions)
            if length not in self.shortcuts:
                return self._score_and_choose_shortcut(context, questions, length)
            if shortcut := self.shortcuts[length]:
                predictions = shortcut(self.runner, context, _sorted_endings(questions))
                return _log_likelihoods(questions, predictions)
            return self._score_by_whole_passes(context, questions)
