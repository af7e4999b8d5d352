"""Multi-hop associative recall: follow a chain of key-value records to its end."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from synthsets._core.buffers import allocate
from synthsets.arrays import Array, Row
from synthsets.builder import CorpusBuilder, all_columns
from synthsets.checks import check_integer
from synthsets.config import CorpusConfig, SplitDefaults
from synthsets.containers import as_integers
from synthsets.kit import OffersSequences, Sequences
from synthsets.kit.padding import IGNORED_LABEL
from synthsets.prompting import EvalConfig, Item, OffersPrompts
from synthsets.zoology_multihop import prompts, scores, validate
from synthsets.zoology_multihop.collate import FIRST_LABEL, DecoderCollator
from synthsets.zoology_multihop.generate import generate_rows
from synthsets.zoology_multihop.tokens import (
    FIRST_ENTITY,
    QUERY_WIDTH,
    parse_query_keys,
    parse_records,
)

N_VALUES = (8, 16, 32, 64, 128)
H_VALUES = (1, 2, 4, 8)
MAX_VOCABULARY = 2**20
MAX_HOPS = 2**15 - 1  # hop_distances is int16
EXAM_CONFIG, EXAMPLE_CONFIG = "N64-H4-V4096", "N6-H3-V4096"
ITEMS_SHOWN, NODES_SHOWN = 32, 9


class Shape(NamedTuple):
    edges: int
    hops: int
    vocabulary: int


@lru_cache(1024)
def _parse(name: str) -> Shape:
    match = re.fullmatch(r"N(0|[1-9]\d*)-H(0|[1-9]\d*)-V([1-9]\d*)", name, re.ASCII)
    if not match:
        raise ValueError(
            f"unknown config {name!r}; write N<edges>-H<hops>-V<vocabulary>, as in N32-H4-V4096"
        )
    edges = check_integer("N", int(match[1]), 1)
    hops = check_integer("H", int(match[2]), 1, MAX_HOPS)
    vocabulary = check_integer("V", int(match[3]), FIRST_ENTITY + 2, MAX_VOCABULARY)
    if edges % hops:
        raise ValueError(f"H must divide N, and {hops} does not divide {edges}")
    nodes, entities = edges + edges // hops, vocabulary - FIRST_ENTITY
    if nodes > entities:
        raise ValueError(f"{name} needs N + N/H = {nodes:,} nodes, but V has {entities:,} entities")
    return Shape(edges, hops, vocabulary)


@dataclass
class ZoologyMultihopConfig(CorpusConfig):
    """Named `N<edges>-H<hops>-V<vocabulary>`, with the options `rows` and `seed`."""

    @property
    def shape(self) -> Shape:
        return _parse(self.name)

    def split_defaults(self) -> dict[str, SplitDefaults]:
        return {
            "train": SplitDefaults(1_000_000, 42),
            "validation": SplitDefaults(5_000, 43),
            "test": SplitDefaults(10_000, 44),
        }

    def __post_init__(self) -> None:
        _ = self.shape
        super().__post_init__()


class ZoologyMultihop(CorpusBuilder, OffersPrompts, OffersSequences):
    """The builder. A row has a context (5N + 4), queries (3N + 2), targets and distances (N)."""

    NAME = "zoology_multihop"
    CARD_DATA = {
        "pretty_name": "Zoology multi-hop associative recall",
        "license": "apache-2.0",
        "tags": ["synthetic", "associative-recall", "multi-hop"],
    }
    BUILDER_CONFIG_CLASS = ZoologyMultihopConfig
    BUILDER_CONFIGS = [
        ZoologyMultihopConfig(name=f"N{edges}-H{hops}-V4096")
        for edges in N_VALUES
        for hops in H_VALUES
    ]
    DEFAULT_CONFIG_NAME = "N32-H4-V4096"
    HAS_CHOICES = True
    config: ZoologyMultihopConfig

    score = staticmethod(scores.score)

    def make_schema(self) -> pa.Schema:
        return pa.schema(
            {
                "sample_id": pa.int64(),
                "context_input_ids": pa.list_(pa.int32()),
                "query_input_ids": pa.list_(pa.int32()),
                "targets": pa.list_(pa.int32()),
                "hop_distances": pa.list_(pa.int16()),
            }
        )

    def row_bytes(self) -> int:
        return 38 * self.config.shape.edges + 48

    def _generate(self, split: str, indices: Array) -> tuple[Array, ...]:
        return generate_rows(*self.config.shape, split, self.config.seed_of(split), indices)

    def make_selected(self, split: str, indices: Array, names: Sequence[str]) -> dict[str, Any]:
        return dict(zip(self.schema.names, (indices, *self._generate(split, indices)), strict=True))

    make_columns = all_columns(make_selected)

    def check_rows(self, table: pa.Table) -> None:
        validate.check_rows(table, *self.config.shape)

    @classmethod
    def compile_kernels(cls) -> None:
        super().compile_kernels()
        table = cls.recipe().table("test", [0])
        DecoderCollator()(table)
        DecoderCollator()(table.to_pylist())  # int64, where the table holds int32

    @property
    def vocab_size(self) -> int:
        return self.config.shape.vocabulary

    def make_sequences(self, split: str, indices: Array) -> Sequences:
        (contexts, queries, targets, _), shape = self._generate(split, indices), self.config.shape
        middle = contexts.shape[1]
        ids, labels = allocate(np.int32, 2, len(indices), middle + queries.shape[1])
        ids[:, :middle], ids[:, middle:], labels[:] = contexts, queries, IGNORED_LABEL
        labels[:, middle + FIRST_LABEL :: QUERY_WIDTH] = targets
        return Sequences("follow", ids, labels, shape.hops / shape.edges)

    def make_items(self, split: str, indices: Array, offset: int = 0) -> list[Item]:
        ids = [f"{split}-{index}" for index in indices.tolist()]
        return prompts.make_items(ids, self._generate(split, indices), offset)

    def make_shots(self, split: str, count: int) -> list[Item]:
        other, offset = "validation" if split == "train" else "train", self.config.shape.vocabulary
        return self.recipe(EXAMPLE_CONFIG).make_items(other, np.arange(count), offset)

    @classmethod
    def grade(cls, reply: str, meta: Mapping[str, Any]) -> float:
        return float(reply == str(meta["end"]))

    @classmethod
    def eval_configs(cls, lengths: Sequence[int]) -> list[EvalConfig]:
        return [EvalConfig(EXAM_CONFIG, "test")]

    def describe(self, row: Row, max_items: int | None = ITEMS_SHOWN) -> str:
        """One row, with up to `max_items` records and queries. A long chain loses its middle."""
        records = parse_records(row["context_input_ids"]).tolist()
        successor = dict(records)
        queries = []
        for key in parse_query_keys(row["query_input_ids"]).tolist()[:max_items]:
            path = [key]
            while path[-1] in successor and len(path) <= len(records):  # a bad row may cycle
                path.append(successor[path[-1]])
            if len(path) > NODES_SHOWN:
                path[3:-3] = ["…"]
            queries.append(" → ".join(map(str, path)))
        targets, distances = (as_integers(name, row[name]) for name in ("targets", "hop_distances"))
        shown = "  ".join(f"{key}→{value}" for key, value in records[:max_items])
        more = [f"  … and {len(records) - len(queries)} more"] * (len(queries) < len(records))
        return "\n".join(
            [
                f"sample {int(row['sample_id'])}: {len(records)} records, in context order",
                textwrap.fill(shown, 88, initial_indent="  ", subsequent_indent="  "),
                *more,
                "queries, each followed to its target",
                *(
                    f"  {path}   (target {target}, distance {distance})"
                    for path, target, distance in zip(queries, targets, distances, strict=False)
                ),
                *more,
            ]
        )
