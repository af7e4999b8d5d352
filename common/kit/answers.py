"""Reading a causal model's outputs where they predict the answers."""

from typing import Any

import numpy as np

from synthsets.arrays import Array
from synthsets.containers import as_array, as_integers, as_sequences
from synthsets.kit.padding import IGNORED_LABEL, lengths_of, pad, pad_joined, padded, to_tensors


def label_mask(labels: Any) -> Array:
    """Return a bool array (rows, tokens) that is True where a token is part of an answer."""
    labelled: Array = as_array("labels", labels) != IGNORED_LABEL
    if labelled.ndim != 2 or not labelled.size or labelled[:, 0].any():
        raise ValueError(
            f"labels must be a collator's: (rows, tokens), starting with {IGNORED_LABEL}; "
            f"these have the shape {labelled.shape}"
        )
    return labelled


def outputs_at_labels(outputs: Any, labelled: Array) -> Any:
    """Return the id or logits that predict each label, row by row. A tensor stays on its device."""
    outputs = getattr(outputs, "logits", outputs)
    if isinstance(outputs, tuple) and outputs and getattr(outputs[0], "ndim", 0) == 3:
        outputs = outputs[0]  # `Trainer` passes the logits along with a model's other outputs
    if not hasattr(outputs, "detach"):
        outputs = as_array("outputs", outputs)
    if outputs.ndim > 3 or tuple(outputs.shape[:2]) != labelled.shape:
        raise ValueError(
            f"outputs must be ids of the labels' shape {labelled.shape}, or logits with one more "
            f"axis, not {tuple(outputs.shape)}"
        )
    # The output at one position predicts the label at the next.
    return outputs[np.nonzero(labelled[:, 1:])]


def top_ids(picked: Any) -> Array:
    """Return the predicted id for each label, from the result of `outputs_at_labels`."""
    return as_integers("outputs", picked.argmax(-1) if picked.ndim == 2 else picked)


def _has_other_ranks() -> bool:
    from torch import distributed

    is_running = distributed.is_available() and distributed.is_initialized()
    return bool(is_running and distributed.get_world_size() > 1)


def pick_answers(outputs: Any, labels: Any) -> Any:
    """Pick a causal model's predictions for the answer tokens, as a corpus's `score` takes them.

    This also works as `Trainer`'s `preprocess_logits_for_metrics`, on any number of ranks.

    Args:
        outputs: The model's outputs for a collator's batch, not shifted. They are logits (rows,
            tokens, vocabulary), their argmax (rows, tokens), or an object that has `logits`.
        labels: That batch's labels, which are -100 outside the answers.

    Returns:
        The predicted ids, as int64, padded on the right with -100 to the most labels in any row.
            A tensor gives a tensor on the same device. On several ranks, a tensor is padded to
            the width of `labels` instead, so that `Trainer` can gather it.

    Examples:
        >>> from synthsets.kit import pick_answers
        >>> labels = [[-100, -100, 7, 8], [-100, 9, -100, -100]]
        >>> pick_answers([[0, 7, 5, 0], [9, 0, 0, 0]], labels).tolist()
        [[7, 5], [9, -100]]
    """
    labelled = label_mask(labels)
    picked = outputs_at_labels(outputs, labelled)
    answers = pad_joined(top_ids(picked), labelled.sum(axis=1), IGNORED_LABEL)
    if not hasattr(picked, "detach"):
        return answers
    if _has_other_ranks():
        # `Trainer` gathers the result from every rank, so it must be equally wide on all of them.
        # It has already padded the labels to one width.
        answers = padded(answers, IGNORED_LABEL, labelled.shape[1])
    return to_tensors({"answers": answers}, "pt")["answers"].to(picked.device)


def stack_predictions(predictions: Any, counts: Array) -> Array:
    """Read the predictions that a user gave to a corpus's `score`, and check how many there are.

    Args:
        predictions: The predicted ids of each row, in any container. They may be padded with -100.
        counts: The number of predictions that each row must have.

    Returns:
        An int64 array (rows, the largest count), padded on the right with -100.
    """
    rows = as_sequences("predictions", predictions)
    shape = len(counts), int(counts.max())
    if len(rows) != len(counts) or rows[0].ndim != 1:
        actual = f"{len(rows)} rows" if isinstance(rows, list) else rows.shape
        raise ValueError(f"predictions must have the shape {shape}, not {actual}")
    stacked = pad(rows, IGNORED_LABEL)
    lengths = lengths_of(rows)
    is_extra = (stacked != IGNORED_LABEL) & (np.arange(stacked.shape[1]) >= counts[:, None])
    wrong_rows = np.flatnonzero((lengths < counts) | is_extra.any(axis=1))
    if wrong_rows.size:
        row = wrong_rows[0]
        if counts.min() == counts.max():
            actual = f"{lengths[row]} predictions" if isinstance(rows, list) else rows.shape
            raise ValueError(f"predictions must have the shape {shape}, not {actual}")
        raise ValueError(
            f"row {row} has {counts[row]} queries, so its predictions must be that many, "
            f"with nothing after them but {IGNORED_LABEL}; are they in the rows' order?"
        )
    return stacked[:, : shape[1]]
