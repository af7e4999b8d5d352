"""Reads the arguments of `score`. The rows do not name their task, so it is told by the layout."""

from typing import Any, NamedTuple

import numpy as np

from synthsets.arrays import Array, Rows
from synthsets.containers import as_columns, as_sequences, column_names, materialize
from synthsets.kit import IGNORED_LABEL, stack_predictions
from synthsets.mad.tasks import MAX_SIZE

NEXT_TOKEN_REFUSAL = (
    "these training rows label every next token, most of which cannot be guessed, so their "
    'accuracy means nothing. Score the validation or test split, or pass train_labels="answers"'
)


class Batch(NamedTuple):
    """Rows of one config, laid out as `generate_rows` gives them."""

    task: str  # noisy counts as recall, since they have one baseline
    vocab_size: int  # for recall, only a number above every id
    ids: Array
    labels: Array


def _read_column(name: str, column: Any) -> Array:
    rows = as_sequences(name, column)
    if isinstance(rows, list):
        raise ValueError("the rows differ in length; score one config at a time")
    if rows.ndim != 2 or not rows.size:
        raise ValueError(f"{name} must hold a list of tokens for each of one or more rows")
    return rows


def _is_copy(inputs: Array, targets: Array, vocab_size: int) -> bool:
    count = np.count_nonzero(targets[0] != IGNORED_LABEL)
    is_data = inputs < vocab_size - 2
    return bool(
        (is_data.sum(axis=1) == count).all()
        and (inputs[:, -1] == vocab_size - 2).all()
        and np.array_equal(inputs[is_data], targets[:, -count:].ravel())
    )


def _is_memorize(inputs: Array, targets: Array, vocab_size: int) -> bool:
    is_marker = inputs == vocab_size - 1
    is_odd = np.arange(inputs.shape[1]) % 2 == 1
    return bool((is_marker == is_odd).all() and (is_marker == (targets != IGNORED_LABEL)).all())


def _is_fuzzy(ids: Array, is_label: Array, vocab_size: int) -> bool:
    is_pad = ids == vocab_size - 1
    is_key = ids < (vocab_size - 1) // 2
    return bool(
        is_pad[:, :2].all()
        and (is_pad[:, :-1] >= is_pad[:, 1:]).all()
        and is_key.any(axis=1).all()
        and not (is_label & (is_key | is_pad)).any()
    )


def _is_recall(ids: Array, is_label: Array) -> bool:
    if ids.shape[1] % 2 or is_label[:, 0::2].any():
        return False
    # Keys are the ids below the values. Rows with another V would have keys among the values.
    keys, values = ids[:, 0::2], ids[:, 1::2]
    is_pair = keys < ids[:, -1:]
    return bool(is_pair[:, -1].all() and keys[is_pair].max() < values[is_pair].min())


def _find_task(ids: Array, labels: Array, vocab_size: int) -> str | None:
    inputs, targets = ids[:, :-1], labels[:, 1:]
    is_label = labels != IGNORED_LABEL
    if ids.min() < 0 or vocab_size > MAX_SIZE or not is_label[:, -1].all():
        return None
    if (targets == inputs).all() and (inputs[:, -1] == vocab_size - 1).all():
        return "compress"
    if (targets == ids[:, 1:]).all(axis=1).any():
        raise ValueError(NEXT_TOKEN_REFUSAL)
    if _is_copy(inputs, targets, vocab_size):
        return "copy"
    if _is_memorize(inputs, targets, vocab_size):
        return "memorize"
    if (labels[is_label] != ids[is_label]).any():
        return None
    if _is_fuzzy(ids, is_label, vocab_size):
        return "fuzzy"
    return "recall" if _is_recall(ids, is_label) else None


def read_rows(rows: Rows) -> Batch:
    """Read rows with `targets`, or rows of `synthsets.sequences`, which have `labels`."""
    rows = materialize(rows)
    name = "labels" if "labels" in column_names(rows) else "targets"
    columns = as_columns(rows, ("input_ids", name))
    inputs = _read_column("input_ids", columns["input_ids"])
    targets = _read_column(name, columns[name])
    if inputs.shape != targets.shape:
        raise ValueError(f"{name} must have the shape {inputs.shape}, not {targets.shape}")
    if name == "labels":
        inputs, targets = inputs[:, :-1], targets[:, 1:]

    ids = np.empty((len(inputs), inputs.shape[1] + 1), np.int64)
    ids[:, :-1] = inputs
    ids[:, -1] = targets[:, -1]  # this matters only for the recall tasks
    labels = np.full_like(ids, IGNORED_LABEL)
    labels[:, 1:] = targets
    vocab_size = int(ids.max()) + 1
    task = _find_task(ids, labels, vocab_size)
    if task is None:
        raise ValueError("the rows must all come from one config of mad, with no padding")
    return Batch(task, vocab_size, ids.astype(np.int32), labels.astype(np.int32))


def read_predictions(predictions: Any, is_target: Array) -> Array:
    """Return the predicted id for each target, row after row."""
    predictions = getattr(predictions, "logits", predictions)
    if getattr(predictions, "ndim", None) == 3:
        predictions = predictions.argmax(-1)
    outputs = as_sequences("predictions", predictions)
    rows, width = is_target.shape
    # The last position always has a target, so -100 there is the padding of `pick_answers`.
    has_every_position = (
        isinstance(outputs, np.ndarray)
        and outputs.shape in ((rows, width), (rows, width + 1))
        and (outputs[:, width - 1] != IGNORED_LABEL).any()
    )
    if has_every_position:
        predicted = np.asarray(outputs)[:, :width][is_target]
    else:
        counts = is_target.sum(axis=1)
        try:
            answers = stack_predictions(outputs, counts)
        except ValueError as error:
            raise ValueError(
                f"predictions must be the model's outputs in the shape {(rows, width)}, not "
                f"shifted, or else one id for each target (read that way, {error})"
            ) from None
        predicted = answers[np.arange(answers.shape[1]) < counts[:, None]]
    if predicted.min() < 0:
        raise ValueError(
            f"predictions hold {predicted.min()} where there is a target; give the model's "
            "outputs in the rows' order, not shifted"
        )
    return np.asarray(predicted, np.int64)
