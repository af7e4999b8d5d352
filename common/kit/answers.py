"""Reading a causal model's outputs where they predict the answers."""

from typing import Any

import numpy as np

from synthsets.arrays import Array
from synthsets.containers import as_array, as_integers, as_sequences
from synthsets.kit.padding import IGNORED_LABEL, lengths_of, pad, padded, spread, to_tensors


def label_mask(labels: Any) -> Array:
    labelled: Array = as_array("labels", labels) != IGNORED_LABEL
    if labelled.ndim != 2 or not labelled.size or labelled[:, 0].any():
        raise ValueError(
            f"labels must be a collator's: (rows, tokens), starting with {IGNORED_LABEL}; "
            f"these have the shape {labelled.shape}"
        )
    return labelled


def at_answers(outputs: Any, labelled: Array) -> Any:
    """The id or the logits that predict each label, row after row. A tensor stays on its device."""
    outputs = getattr(outputs, "logits", outputs)
    if isinstance(outputs, tuple) and outputs and getattr(outputs[0], "ndim", 0) == 3:
        outputs = outputs[0]  # `Trainer` passes the logits along with a model's other outputs
    outputs = outputs if hasattr(outputs, "detach") else as_array("outputs", outputs)
    if outputs.ndim > 3 or tuple(outputs.shape[:2]) != labelled.shape:
        raise ValueError(
            f"outputs must be ids of the labels' shape {labelled.shape}, or logits with one more "
            f"axis, not {tuple(outputs.shape)}"
        )
    return outputs[np.nonzero(labelled[:, 1:])]


def top_ids(picked: Any) -> Array:
    return as_integers("outputs", picked.argmax(-1) if picked.ndim == 2 else picked)


def _has_other_ranks() -> bool:
    from torch import distributed

    is_running = distributed.is_available() and distributed.is_initialized()
    return bool(is_running and distributed.get_world_size() > 1)


def pick_answers(outputs: Any, labels: Any) -> Any:
    """Each row's predictions for a corpus's `score`: (rows, most labels), padded with -100.

    `outputs` are a causal model's, unshifted, over a collator's batch: logits (rows, tokens,
    vocabulary) or their argmax (rows, tokens). A tensor gives a tensor on its device, so this
    serves as `Trainer`'s `preprocess_logits_for_metrics`, on any number of ranks.
    """
    labelled = label_mask(labels)
    picked = at_answers(outputs, labelled)
    answers = spread(top_ids(picked), labelled.sum(axis=1), IGNORED_LABEL)
    if not hasattr(picked, "detach"):
        return answers
    if _has_other_ranks():
        # `Trainer` gathers the result from every rank, so it must be equally wide on all of them.
        # It has already padded the labels to one width.
        answers = padded(answers, IGNORED_LABEL, labelled.shape[1])
    return to_tensors({"answers": answers}, "pt")["answers"].to(picked.device)


def aligned(predictions: Any, counts: Array) -> Array:
    """As wide as the widest row, once each row is known to have a prediction for each query."""
    given, shape = as_sequences("predictions", predictions), (len(counts), int(counts.max()))
    if len(given) != len(counts) or given[0].ndim != 1:
        found = f"{len(given)} rows" if isinstance(given, list) else given.shape
        raise ValueError(f"predictions must have the shape {shape}, not {found}")
    stacked, lengths = pad(given, IGNORED_LABEL), lengths_of(given)
    beyond = (stacked != IGNORED_LABEL) & (np.arange(stacked.shape[1]) >= counts[:, None])
    wrong = np.flatnonzero((lengths < counts) | beyond.any(axis=1))
    if wrong.size:
        row = wrong[0]
        found = f"{lengths[row]} predictions" if isinstance(given, list) else given.shape
        raise ValueError(
            f"predictions must have the shape {shape}, not {found}"
            if counts.min() == shape[1]
            else f"row {row} has {counts[row]} queries, so its predictions must be that many, "
            f"with nothing after them but {IGNORED_LABEL}; are they in the rows' order?"
        )
    return stacked[:, : shape[1]]
