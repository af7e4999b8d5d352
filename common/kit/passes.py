"""One teacher-forced pass of a model over a batch, and what the model got right."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from synthsets._core.source import Source
from synthsets.arrays import Array, Rows, numpy_column
from synthsets.checks import check_integer
from synthsets.containers import as_array, as_table
from synthsets.kit.answers import label_mask, top_ids
from synthsets.kit.causality import require_causal
from synthsets.kit.collate import Collator
from synthsets.kit.models import Model


def batches_of(rows: Rows, schema: pa.Schema, batch_size: int) -> Iterator[dict[str, Any]]:
    """Yield the schema's columns as NumPy. A view's rows are generated one batch at a time."""
    batch_size = check_integer("batch_size", batch_size, 1)
    if not isinstance(rows, Source):
        rows = as_table(rows, schema.names)
    if not len(rows):
        raise ValueError("there are no rows, so there is nothing to measure")
    for start in range(0, len(rows), batch_size):
        stop = min(start + batch_size, len(rows))
        if isinstance(rows, Source):
            yield rows.arrays(np.arange(start, stop), schema, numpy_column)
        else:
            yield {name: numpy_column(rows[name][start:stop]) for name in schema.names}


class Outcome(NamedTuple):
    """What a model did on one batch."""

    length: Array  # of each row
    status: Array  # of each row: "answered", or "failed" if a logit is NaN
    # A line for each answer: its `row`, `is_right`, `tokens`, `right_tokens` and summed `loss`.
    answers: pd.DataFrame
    outputs: Any  # the model's id or logits for each label, row after row


def _cross_entropy(logits: Any, targets: Array) -> Array:
    """Return each target's loss in nats. A tensor stays on its device until it is reduced."""
    positions = np.arange(len(targets))
    if hasattr(logits, "logsumexp"):
        logits = logits.float()
        return as_array("outputs", logits.logsumexp(-1) - logits[positions, targets])
    from scipy.special import logsumexp

    logits = logits.astype(np.promote_types(logits.dtype, np.float32), copy=False)
    with np.errstate(invalid="ignore"):
        return np.asarray(logsumexp(logits, axis=-1) - logits[positions, targets])


class ForwardPass:
    """Runs a model on batches of columns. It keeps only the outputs that predict a label."""

    def __init__(
        self, predict: Callable[[Any], Any], return_tensors: str | None, check_causal: bool
    ) -> None:
        self.model = Model(predict, return_tensors)
        self.check_causal = check_causal
        self._checked_sizes: set[int] = set()

    def __call__(self, columns: Mapping[str, Any]) -> Outcome:
        batch = Collator()(columns)
        ids, labels = batch["input_ids"], batch["labels"]
        is_label = label_mask(labels)
        if not is_label.any(axis=1).all():
            raise ValueError("a row has no labels, so there is nothing in it to score")
        outputs = self.model.outputs_at(ids, is_label)
        targets = labels[is_label]
        if outputs.ndim == 2 and outputs.shape[1] <= targets.max():
            raise ValueError(
                f"predict gives {outputs.shape[1]:,} logits for a position, but an answer holds "
                f"the id {targets.max():,}; give the model the view's vocab_size"
            )
        # Some models change their algorithm with the length, so check again at each doubling.
        size = ids.shape[1].bit_length()
        needs_check = self.check_causal and size not in self._checked_sizes
        if needs_check and require_causal(self.model, batch, outputs):
            self._checked_sizes.add(size)

        rows, positions = np.nonzero(is_label)
        has_failed = np.zeros(len(ids), bool)
        losses = np.full(len(targets), np.nan)
        if outputs.ndim == 2:
            has_failed[rows[as_array("outputs", (outputs != outputs).any(-1))]] = True
            losses = _cross_entropy(outputs, targets).astype(float).clip(min=0)
        is_right = (top_ids(outputs) == targets) & ~has_failed[rows]

        # An answer is an unbroken run of labels.
        starts = np.flatnonzero(~is_label[rows, positions - 1])
        answers = {
            "row": rows[starts],
            "is_right": np.logical_and.reduceat(is_right, starts),
            "tokens": np.diff(starts, append=len(targets)),
            "right_tokens": np.add.reduceat(is_right.astype(int), starts),
            "loss": np.add.reduceat(losses, starts),
        }
        lengths = batch["attention_mask"].sum(axis=1)
        status = np.where(has_failed, "failed", "answered")
        return Outcome(lengths, status, pd.DataFrame(answers), outputs)
