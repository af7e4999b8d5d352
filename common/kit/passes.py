"""One teacher-forced pass of a model over a batch, and what it got right."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from synthsets._core.extras import requires_extra
from synthsets._core.source import Source
from synthsets.arrays import Array, Rows, numpy_column
from synthsets.checks import check_integer
from synthsets.containers import as_array, as_table
from synthsets.kit.answers import at_answers, label_mask, top_ids
from synthsets.kit.collate import Collator
from synthsets.kit.padding import to_tensors

TEACHER_FORCED = "teacher-forced"  # the method of every result that `Passes` measures


def batches_of(rows: Rows, schema: pa.Schema, batch_size: int) -> Iterator[dict[str, Any]]:
    """Those columns, as NumPy. A view's rows are made a batch at a time."""
    size = check_integer("batch_size", batch_size, 1)
    rows = rows if isinstance(rows, Source) else as_table(rows, schema.names)
    if not len(rows):
        raise ValueError("there are no rows, so there is nothing to measure")
    for start in range(0, len(rows), size):
        if isinstance(rows, Source):
            yield rows.arrays(np.arange(start, min(start + size, len(rows))), schema, numpy_column)
        else:
            yield {name: numpy_column(rows[name][start : start + size]) for name in schema.names}


class Outcome(NamedTuple):
    """Each array has an entry for each row of a batch."""

    reward: Array  # the share of its answers that are wholly right
    status: Array  # "unreadable" where a logit is NaN
    length: Array
    id: list[str]
    picked: Any  # the model's ids or logits for every label, row after row


class Passes:
    """Runs `predict` on batches of columns. Of its outputs, only the answers' outlive a call."""

    def __init__(self, predict: Callable[[Any], Any], return_tensors: str) -> None:
        if not callable(predict):
            raise ValueError(f"predict must be a function of a batch of ids, not {predict!r:.60}")
        self.predict, self.return_tensors = predict, Collator(return_tensors).return_tensors
        self._seen = Counter[str]()

    def _without_gradients(self) -> AbstractContextManager[Any]:
        if self.return_tensors == "np":
            return nullcontext()
        with requires_extra("train"):
            from torch import no_grad

        context: AbstractContextManager[Any] = no_grad()
        return context

    def _id(self, tokens: Array) -> str:
        """By content, so that ranks' results join and a row that is run again counts once."""
        digest = hashlib.blake2b(tokens.data, digest_size=6).hexdigest()
        self._seen[digest] += 1
        return f"{digest}-{self._seen[digest]}"

    def __call__(self, columns: Mapping[str, Any]) -> Outcome:
        batch = Collator()(columns)
        labelled, lengths = label_mask(batch["labels"]), batch["attention_mask"].sum(axis=1)
        if not labelled.any(axis=1).all():
            raise ValueError("a row has no labels, so there is nothing in it to score")
        ids = [self._id(row[:size]) for row, size in zip(batch["input_ids"], lengths, strict=True)]
        inputs = to_tensors({"ids": batch["input_ids"]}, self.return_tensors)["ids"]
        with self._without_gradients():
            picked = at_answers(self.predict(inputs), labelled)
        gold, (rows, places) = batch["labels"][labelled], np.nonzero(labelled)
        broken = np.zeros(len(lengths), bool)
        if picked.ndim == 2:
            if picked.shape[1] <= gold.max():
                raise ValueError(
                    f"predict gives {picked.shape[1]:,} logits for a position, but an answer holds "
                    f"the id {gold.max():,}; give the model the view's vocab_size"
                )
            broken[rows[as_array("outputs", (picked != picked).any(-1))]] = True
        opens = np.flatnonzero(~labelled[rows, places - 1])
        right = np.logical_and.reduceat(top_ids(picked) == gold, opens)
        reward = np.bincount(rows[opens], right) / np.bincount(rows[opens]) * ~broken
        return Outcome(reward, np.where(broken, "unreadable", "answered"), lengths, ids, picked)
