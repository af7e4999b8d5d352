"""Three ways to get a language model's predictions after many endings of one context.

An ending is some tokens that follow the context: a question, and perhaps the start of a choice.
Each way yields every ending with the logits of the token after it. `whole_pass` is right for
every model. The other two are much faster, but are silently wrong for some models, so the caller
must compare them with a whole pass.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import pairwise
from typing import Any

import torch

from synthsets.evaluation.choice_tokens import Tokens

# A model takes its cache back under the name with which it returned it, which is one of these.
CACHE_NAMES = ("cache", "past_key_values", "cache_params", "state")
# This limits the memory for a pack's attention mask and for its logits.
MAX_PACKED_TOKENS = 768

Predictions = Iterator[tuple[Tokens, torch.Tensor]]
Method = Callable[["Runner", Tokens, Sequence[Tokens]], Predictions]


class Runner:
    """Runs a `transformers` causal model on one sequence at a time."""

    def __init__(self, model: Any) -> None:
        self.model = model
        # The relative rounding error. Under autocast it is larger than the weights' dtype implies.
        self.epsilon: float = torch.finfo(model.dtype).eps
        # Accelerate moves the inputs itself for weights that it has offloaded.
        self.device = "cpu" if model.device.type == "meta" else model.device

    def _note_rounding(self, head: Any, inputs: Any, logits: torch.Tensor) -> None:
        self.epsilon = max(self.epsilon, torch.finfo(logits.dtype).eps)

    def run(self, tokens: Tokens, positions: list[int], **inputs: Any) -> tuple[torch.Tensor, Any]:
        """Return the logits at some positions, which must ascend, and the model's whole output."""
        with ExitStack() as hooks:
            # Logits for every position would take the length times the vocabulary in memory. Not
            # every model takes `logits_to_keep`, so we select the positions before its last layer.
            head = self.model.get_output_embeddings()
            hooks.enter_context(head.register_forward_pre_hook(lambda _, x: x[0][:, positions]))
            hooks.enter_context(head.register_forward_hook(self._note_rounding))
            input_ids = torch.tensor([tokens], device=self.device)
            output = self.model(input_ids=input_ids, return_dict=True, **inputs)
        logits = output.logits[0]
        if len(logits) != len(positions):  # The model uses that layer's weights without calling it.
            logits = logits[positions]
        return logits.float(), output

    def run_from_start(
        self, tokens: Tokens, positions: list[int], use_cache: bool = False
    ) -> tuple[torch.Tensor, Any]:
        # Dynamic RoPE scaling keeps the scale of the longest sequence so far, until it sees a short
        # one. Without this pass, a result would depend on which prompts came before it.
        self.run(tokens[:1], [0], use_cache=False)
        return self.run(tokens, positions, use_cache=use_cache)

    def cache_after(self, context: Tokens) -> dict[str, Any]:
        """Read a context, and return the keyword arguments with which the model continues it."""
        _, output = self.run_from_start(context, [len(context) - 1], use_cache=True)
        cache = {name: value for name, value in output.items() if name in CACHE_NAMES}
        return cache | {"use_cache": True}


def _starts_of(ending: Tokens) -> list[Tokens]:
    return [ending[:length] for length in range(1, len(ending) + 1)]


def _group_by_pass(endings: Sequence[Tokens]) -> Iterator[list[Tokens]]:
    """Group sorted endings, so that one pass over the last of a group serves the whole group."""
    group = []
    for ending, following in pairwise([*endings, ()]):
        group.append(ending)
        if following[: len(ending)] != ending:
            yield group
            group = []


def whole_pass(runner: Runner, context: Tokens, endings: Sequence[Tokens]) -> Predictions:
    """Read the context and the last ending together. The other endings must be starts of it."""
    positions = [len(context) + len(ending) - 1 for ending in endings]
    logits, _ = runner.run_from_start(context + endings[-1], positions)
    yield from zip(endings, logits, strict=True)


def cached_passes(runner: Runner, context: Tokens, endings: Sequence[Tokens]) -> Predictions:
    """Read the context once, and then each ending after its own copy of the cache."""
    cache = runner.cache_after(context)
    for group in _group_by_pass(endings):
        positions = [len(ending) - 1 for ending in group]
        logits, _ = runner.run(group[-1], positions, **copy.deepcopy(cache))
        yield from zip(group, logits, strict=True)


def _packs(endings: Sequence[Tokens]) -> list[dict[Tokens, int]]:
    """Lay out the endings in packs. A pack maps each start of an ending to its last token's slot.

    Endings that start alike share those slots, so a question is read once for all its choices.
    """
    packs: list[dict[Tokens, int]] = [{}]
    for ending in endings:
        if len(packs[-1]) >= MAX_PACKED_TOKENS:
            packs.append({})
        for start in _starts_of(ending):
            packs[-1].setdefault(start, len(packs[-1]))
    return packs


def _attention_mask(runner: Runner, context_length: int, pack: dict[Tokens, int]) -> torch.Tensor:
    """Let each token of a pack see the context, and its own ending up to itself."""
    is_hidden = torch.ones(len(pack), len(pack), dtype=torch.bool)
    for start, slot in pack.items():
        if len(start) > 1:
            is_hidden[slot] = is_hidden[pack[start[:-1]]]
        is_hidden[slot, slot] = False
    dtype = runner.model.dtype
    mask = torch.zeros(len(pack), context_length + len(pack), dtype=dtype, device=runner.device)
    mask[:, context_length:].masked_fill_(is_hidden.to(runner.device), torch.finfo(dtype).min)
    return mask[None, None]


def packed_passes(runner: Runner, context: Tokens, endings: Sequence[Tokens]) -> Predictions:
    """Read the context once, and then many endings in one pass, each hidden from the others."""
    cache = runner.cache_after(context)
    remaining = set(endings)
    packs = _packs(endings)
    for pack in packs:
        served = [start for start in pack if start in remaining]
        remaining.difference_update(served)
        position_ids = [len(context) + len(start) - 1 for start in pack]
        logits, _ = runner.run(
            tuple(start[-1] for start in pack),
            [pack[ending] for ending in served],
            attention_mask=_attention_mask(runner, len(context), pack),
            position_ids=torch.tensor([position_ids], device=runner.device),
            **(cache if pack is packs[-1] else copy.deepcopy(cache)),
        )
        yield from zip(served, logits, strict=True)
