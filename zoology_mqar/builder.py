"""The builder of multi-query associative recall: key-value records, then each key amid filler."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from synthsets._core.buffers import filled
from synthsets.arrays import Array, Row
from synthsets.builder import CorpusBuilder, all_columns
from synthsets.containers import as_integers
from synthsets.kit import OffersSequences, Sequences
from synthsets.kit.padding import IGNORED_LABEL
from synthsets.prompting import Item, OffersPrompts
from synthsets.zoology_mqar import prompts, scores, validate
from synthsets.zoology_mqar.config import LISTED_NAMES, ZoologyMqarConfig
from synthsets.zoology_mqar.floors import sequence_floors
from synthsets.zoology_mqar.generate import generate_rows

LIST_COLUMNS = ("input_ids", "query_positions", "targets", "distances")
MAX_ITEMS_SHOWN = 16
LINE_WIDTH = 88
SHOT_CONFIG = "L24-N4-V8192"


def _key_text(key_tokens: Sequence[int]) -> str:
    return "/".join(map(str, key_tokens))


def _wrap_items(items: list[str]) -> str:
    """Join the first few items into an indented paragraph."""
    shown = items[:MAX_ITEMS_SHOWN]
    if len(items) > MAX_ITEMS_SHOWN:
        shown.append(f"… and {len(items) - MAX_ITEMS_SHOWN:,} more")
    return textwrap.fill("  ".join(shown), LINE_WIDTH, initial_indent="  ", subsequent_indent="  ")


class ZoologyMqar(CorpusBuilder, OffersPrompts, OffersSequences):
    """The builder of MQAR. A row has L token ids, and N query positions, targets and distances."""

    NAME = "zoology_mqar"
    CARD_DATA = {
        "pretty_name": "Zoology multi-query associative recall (MQAR)",
        "license": "apache-2.0",
        "tags": ["synthetic", "associative-recall", "mqar"],
    }
    BUILDER_CONFIG_CLASS = ZoologyMqarConfig
    BUILDER_CONFIGS = [ZoologyMqarConfig(name=name) for name in LISTED_NAMES]
    DEFAULT_CONFIG_NAME = "L256-N16-V8192"
    HAS_CHOICES = True
    config: ZoologyMqarConfig

    score = staticmethod(scores.score)

    def make_schema(self) -> pa.Schema:
        lists = dict.fromkeys(LIST_COLUMNS, pa.list_(pa.int32()))
        return pa.schema({"sample_id": pa.int64(), **lists})

    def row_bytes(self) -> int:
        # An id takes 4 bytes and a query 12. `sample_id` and the lists' offsets take 24.
        return 4 * self.config.shape.length + 12 * self.config.shape.pairs + 24

    def make_selected(self, split: str, indices: Array, names: Sequence[str]) -> dict[str, Any]:
        columns = generate_rows(self.config, split, indices)
        return {"sample_id": indices, **dict(zip(LIST_COLUMNS, columns, strict=True))}

    make_columns = all_columns(make_selected)

    def check_rows(self, table: pa.Table) -> None:
        validate.check_rows(table, self.config.shape, zero_filler=self.config.filler == "zero")

    @property
    def vocab_size(self) -> int:
        return self.config.shape.vocabulary

    def make_sequences(self, split: str, indices: Array) -> Sequences:
        ids, positions, targets, _ = generate_rows(self.config, split, indices)
        labels = filled(IGNORED_LABEL, np.int32, *ids.shape)
        # Each label stands one place after its query, at these offsets in the flattened array.
        label_offsets = np.arange(1, ids.size, ids.shape[1])[:, None]
        labels.ravel()[positions + label_offsets] = targets
        floor = sequence_floors(self.config, targets)
        return Sequences(task="recall", input_ids=ids, labels=labels, floor=floor)

    def _read_records(self, ids: Any, offset: int = 0) -> list[tuple[str, str]]:
        """Return the key and the value of each record as text, with `offset` added to each id."""
        shape = self.config.shape
        tokens = as_integers("input_ids", ids)[: shape.records_end] + offset
        records = tokens.reshape(-1, shape.width).tolist()
        return [(_key_text(key_tokens), str(value)) for *key_tokens, value in records]

    def _make_contexts(
        self, split: str, indices: Array, count: int, offset: int = 0
    ) -> list[list[Item]]:
        input_ids, *_ = generate_rows(self.config, split, indices)
        return [
            prompts.make_items(f"{split}-{index}", self._read_records(ids, offset), count)
            for index, ids in zip(indices, input_ids, strict=True)
        ]

    def make_items(self, split: str, indices: Array) -> list[Item]:
        return [item for (item,) in self._make_contexts(split, indices, count=1)]

    def make_contexts(self, split: str, indices: Array, count: int) -> list[list[Item]]:
        return self._make_contexts(split, indices, count)

    def make_shots(self, split: str, count: int) -> list[Item]:
        builder = self.recipe(SHOT_CONFIG, key_tokens=self.config.key_tokens)
        other_split = "validation" if split == "train" else "train"
        # The offset gives the shots numbers that no row holds.
        contexts = builder._make_contexts(other_split, np.arange(count), 1, offset=self.vocab_size)
        return [item for (item,) in contexts]

    @classmethod
    def grade(cls, reply: str, meta: Mapping[str, Any]) -> float:
        return float(reply == meta["value"])

    def describe(self, row: Row) -> str:
        ids = as_integers("input_ids", row["input_ids"]).tolist()
        positions = as_integers("query_positions", row["query_positions"]).tolist()
        targets = as_integers("targets", row["targets"]).tolist()
        records = [f"{key}→{value}" for key, value in self._read_records(ids)]
        queries = []
        for position, target in zip(positions, targets, strict=True):
            key = _key_text(ids[position + 1 - self.config.key_tokens : position + 1])
            queries.append(f"{position}:{key}→{target}")
        lines = [
            f"sample {int(row['sample_id'])}: {len(ids):,} tokens, which open with the records",
            _wrap_items(records),
            "and then hold these queries amid filler, as position:key→target",
            _wrap_items(queries),
        ]
        return "\n".join(lines)
