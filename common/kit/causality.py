"""Checks that a model cannot read an answer from its own input."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from synthsets.arrays import Array
from synthsets.containers import as_array
from synthsets.kit.models import Model
from synthsets.kit.padding import IGNORED_LABEL

# How far a logit may move, as a share of the largest at its position, and in what share of the
# rows it may move further. The second pair allows for half precision and for a GPU's rounding,
# which can send a token to another expert.
FLOAT32_CPU_LIMITS = 1e-4, 0.0
OTHER_LIMITS = 0.02, 0.1


def _has_moved(before: Array, after: Array, tolerance: float) -> Array:
    """Compare ids exactly, and logits within the tolerance."""
    if before.ndim == 1:
        return np.asarray(before != after)
    scale = np.where(np.isfinite(before), abs(before), 0).max(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):  # Infinite logits give NaN, which counts as no move.
        return np.asarray((abs(after.astype(float) - before) > tolerance * scale).any(axis=1))


def require_causal(model: Model, batch: Mapping[str, Array], outputs: Any) -> bool:
    """Change each row from an answer token on, and refuse a model whose earlier output moves.

    Returns False if there was nothing to check, because no answer stands in the input.
    """
    ids, labels = batch["input_ids"], batch["labels"]
    is_label = labels != IGNORED_LABEL
    is_visible = labels == ids
    # A few labels may equal the token under them by chance, as in MQAR's random filler.
    rows = np.flatnonzero(2 * is_visible.sum(axis=1) > is_label.sum(axis=1))
    if not len(rows):
        return False

    vocabulary = np.unique(ids)
    changed_ids, is_compared = ids.copy(), np.zeros_like(is_label)
    for turn, row in enumerate(rows):
        # Rows are cut at different answer tokens, since a model may look ahead only within a chunk.
        answer_positions = np.flatnonzero(is_visible[row])
        cut = answer_positions[turn % len(answer_positions)]
        tail = slice(cut, batch["attention_mask"][row].sum())
        next_ids = vocabulary.searchsorted(ids[row, tail]) + 1
        changed_ids[row, tail] = vocabulary.take(next_ids, mode="wrap")
        is_compared[row, cut] = True
    compared = np.flatnonzero(is_compared[is_label])
    before = as_array("outputs", outputs[compared])
    tolerance, allowed_share = FLOAT32_CPU_LIMITS if model.has_little_rounding else OTHER_LIMITS

    def moves_on(inputs: Array) -> bool:
        after = as_array("outputs", model.outputs_at(inputs, is_compared))
        return bool(_has_moved(before, after, tolerance).mean() > allowed_share)

    if not moves_on(changed_ids):
        return True
    if moves_on(ids):
        raise ValueError(
            "predict gives different outputs for the same input, so it cannot be checked for "
            "reading the answers. Turn off dropout and sampling; for a baseline that guesses at "
            "random, pass check_causal=False"
        )
    raise ValueError(
        "the model is not causal, so it sees the answer: its prediction for an answer token "
        "changed when that token and the later ones were changed in its input. Make the output at "
        "each position depend only on the tokens up to that position"
    )
