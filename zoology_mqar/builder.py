"""Multi-query associative recall: records of a key and a value, and then each key amid filler."""

import textwrap
from collections import Counter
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
from synthsets.seeds import derive
from synthsets.zoology_mqar import scores, validate
from synthsets.zoology_mqar.config import LISTED_NAMES, ZoologyMqarConfig
from synthsets.zoology_mqar.generate import generate_rows

LISTS = ("input_ids", "query_positions", "targets", "distances")
ITEMS_SHOWN = 16
EXAMPLE_CONFIG = "L24-N4-V8192"
INSTRUCTIONS = "Below are keys and their values. If a key is given several, the last one counts."
SENTENCE = "The value of the key {} is"


class ZoologyMqar(CorpusBuilder, OffersPrompts, OffersSequences):
    """The builder. A row has L ids, and N query positions, targets and distances."""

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
        return pa.schema({"sample_id": pa.int64(), **dict.fromkeys(LISTS, pa.list_(pa.int32()))})

    def row_bytes(self) -> int:
        return 4 * self.config.shape.length + 12 * self.config.shape.pairs + 24

    def make_selected(self, split: str, indices: Array, names: Sequence[str]) -> dict[str, Any]:
        columns = generate_rows(self.config, split, indices)
        return {"sample_id": indices, **dict(zip(LISTS, columns, strict=True))}

    make_columns = all_columns(make_selected)

    def check_rows(self, table: pa.Table) -> None:
        validate.check_rows(table, self.config.shape, self.config.filler == "zero")

    @property
    def vocab_size(self) -> int:
        return self.config.shape.vocabulary

    def make_sequences(self, split: str, indices: Array) -> Sequences:
        ids, positions, targets, _ = generate_rows(self.config, split, indices)
        labels = filled(IGNORED_LABEL, np.int32, *ids.shape)
        labels.ravel()[positions + np.arange(1, ids.size, ids.shape[1])[:, None]] = targets
        return Sequences("recall", ids, labels, 1 / targets.shape[1])

    def _records(self, ids: Any, offset: int = 0) -> list[tuple[str, str]]:
        shape = self.config.shape
        tokens = as_integers("input_ids", ids)[: shape.first_slot - shape.delay] + offset
        records = tokens.reshape(-1, shape.width).tolist()
        return [("/".join(map(str, key)), str(value)) for *key, value in records]

    def make_items(self, split: str, indices: Array, offset: int = 0) -> list[Item]:
        """An `offset` is added to every number, which keeps shots clear of any row."""
        items = []
        for index, ids in zip(indices, generate_rows(self.config, split, indices)[0], strict=True):
            records = self._records(ids, offset)
            latest = dict(records)
            key = list(latest)[derive(str(records)) % len(latest)]  # the queries' order would leak
            item = Item(
                id=f"{split}-{index}",
                task="recall",
                instructions=INSTRUCTIONS,
                facts=[f"{SENTENCE.format(each)} {value}." for each, value in records],
                question=f"What is the value of the key {key}?",
                answer=latest[key],
                floor=max(Counter(latest.values()).values()) / len(latest),
                meta={"value": latest[key]},
                prefix=SENTENCE.format(key),
                choices=list({value for _, value in records}),
            )
            items.append(item)
        return items

    def make_shots(self, split: str, count: int) -> list[Item]:
        small = self.recipe(EXAMPLE_CONFIG, key_tokens=self.config.key_tokens)
        other = "validation" if split == "train" else "train"
        return small.make_items(other, np.arange(count), self.vocab_size)

    @classmethod
    def grade(cls, reply: str, meta: Mapping[str, Any]) -> float:
        return float(reply == meta["value"])

    def describe(self, row: Row) -> str:
        def listing(items: list[str]) -> str:
            more = [f"… and {len(items) - ITEMS_SHOWN:,} more"] * (len(items) > ITEMS_SHOWN)
            text = "  ".join(items[:ITEMS_SHOWN] + more)
            return textwrap.fill(text, 88, initial_indent="  ", subsequent_indent="  ")

        ids, positions, targets = (as_integers(name, row[name]).tolist() for name in LISTS[:3])
        records, before = self._records(ids), self.config.key_tokens - 1
        queries = [
            f"{at}:{'/'.join(map(str, ids[at - before : at + 1]))}→{target}"
            for at, target in zip(positions, targets, strict=True)
        ]
        return "\n".join(
            [
                f"sample {int(row['sample_id'])}: {len(ids):,} tokens, which open with the records",
                listing(["→".join(record) for record in records]),
                "and then hold these queries amid filler, as position:key→target",
                listing(queries),
            ]
        )
