"""The builder of multi-hop associative recall: follow a chain of key-value records to its end."""

import math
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
from synthsets.config import CorpusConfig, SplitDefaults, parse_config_name
from synthsets.containers import as_integers
from synthsets.kit import OffersSequences, Sequences
from synthsets.kit.padding import IGNORED_LABEL
from synthsets.prompting import EvalConfig, Item, OffersPrompts
from synthsets.zoology_multihop import prompts, scores, validate
from synthsets.zoology_multihop.collate import FIRST_LABEL, DecoderCollator
from synthsets.zoology_multihop.generate import generate_rows
from synthsets.zoology_multihop.tokens import (
    EOS,
    FIRST_ENTITY,
    QUERY_WIDTH,
    parse_query_keys,
    parse_records,
)

N_VALUES = (8, 16, 32, 64, 128)
H_VALUES = (1, 2, 4, 8)
MAX_VOCABULARY = 2**20
MAX_HOPS = 2**15 - 1  # hop_distances is int16
EVAL_CONFIG = "N64-H4-V4096"
SHOT_CONFIG = "N6-H3-V4096"

MAX_ITEMS_SHOWN = 32
MAX_NODES_SHOWN = 9
NODES_SHOWN_AT_EACH_END = 3  # of a longer chain
LINE_WIDTH = 88


class Shape(NamedTuple):
    """N, H and V: the number of records, the records in each chain, and the vocabulary size."""

    edges: int
    hops: int
    vocabulary: int


@lru_cache(1024)
def _parse_name(name: str) -> Shape:
    form = "N<edges>-H<hops>-V<vocabulary>"
    edges, hops, vocabulary = parse_config_name(name, form, example="N32-H4-V4096")
    check_integer("N", edges, 1)
    check_integer("H", hops, 1, MAX_HOPS)
    check_integer("V", vocabulary, FIRST_ENTITY + 2, MAX_VOCABULARY)
    if edges % hops:
        raise ValueError(f"H must divide N, and {hops} does not divide {edges}")
    nodes = edges + edges // hops
    entities = vocabulary - FIRST_ENTITY
    if nodes > entities:
        raise ValueError(f"{name} needs N + N/H = {nodes:,} nodes, but V has {entities:,} entities")
    return Shape(edges, hops, vocabulary)


def _log_possible_contexts(shape: Shape) -> float:
    """Return the logarithm of the number of different contexts, which are all equally likely."""
    chains = shape.edges // shape.hops
    entities = shape.vocabulary - FIRST_ENTITY
    node_lists = math.lgamma(entities + 1) - math.lgamma(entities - shape.edges - chains + 1)
    # The records come in any order, and swapping two whole chains gives the same records.
    return node_lists + math.lgamma(shape.edges + 1) - math.lgamma(chains + 1)


def _chain_text(key: int, successors: Mapping[int, int], max_hops: int) -> str:
    """Write out the chain from a key. `max_hops` ends it if an invalid row has a cycle."""
    path = [key]
    while path[-1] in successors and len(path) <= max_hops:
        path.append(successors[path[-1]])
    nodes = list(map(str, path))
    if len(nodes) > MAX_NODES_SHOWN:
        nodes[NODES_SHOWN_AT_EACH_END:-NODES_SHOWN_AT_EACH_END] = ["…"]
    return " → ".join(nodes)


@dataclass
class ZoologyMultihopConfig(CorpusConfig):
    """A config named `N<edges>-H<hops>-V<vocabulary>`, with the options `rows` and `seed`.

    Attributes:
        hops: For `synthsets.prompts` only: the hop distance to ask for, or a list of them, each
            from 1 to H. By default a prompt may ask for any.
    """

    hops: Any = None

    @property
    def shape(self) -> Shape:
        return _parse_name(self.name)

    def split_defaults(self) -> dict[str, SplitDefaults]:
        return {
            "train": SplitDefaults(rows=1_000_000, seed=42),
            "validation": SplitDefaults(rows=5_000, seed=43),
            "test": SplitDefaults(rows=10_000, seed=44),
        }

    def options_of(self, split: str) -> dict[str, Any]:
        options = super().options_of(split)
        # Stored rows have fingerprints without this option, so it counts only where it is set.
        if self.hops is None:
            del options["hops"]
        else:
            options["hops"] = ",".join(map(str, self.hops))
        return options

    def __post_init__(self) -> None:
        _parse_name(self.name)  # refuses an invalid name
        self.hops = prompts.check_distances(self.hops, self.shape.hops)
        super().__post_init__()
        log_count = _log_possible_contexts(self.shape)
        self.warn_if_splits_overlap("contexts", log_count, remedy="raise V or N")


class ZoologyMultihop(CorpusBuilder, OffersPrompts, OffersSequences):
    """The builder of multi-hop associative recall.

    A row has a context of 5N + 4 tokens, queries of 3N + 2 tokens, N targets and N hop distances.
    """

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
        # An edge takes nine int32 and one int16. The margins, the id and the offsets take 48 bytes.
        return 38 * self.config.shape.edges + 48

    def _generate(self, split: str, indices: Array) -> tuple[Array, ...]:
        return generate_rows(*self.config.shape, split, self.config.seed_of(split), indices)

    def _refuse_hops(self) -> None:
        if self.config.hops is not None:
            raise ValueError(
                "hops is an option of synthsets.prompts alone, since a row or a sequence always "
                "asks for every key; leave it out, and read the scores by hop"
            )

    def recorded_options(self, split: str) -> dict[str, Any]:
        self._refuse_hops()  # before a build or a push writes anything
        return super().recorded_options(split)

    def make_selected(self, split: str, indices: Array, names: Sequence[str]) -> dict[str, Any]:
        self._refuse_hops()
        columns = (indices, *self._generate(split, indices))
        return dict(zip(self.schema.names, columns, strict=True))

    make_columns = all_columns(make_selected)

    def check_rows(self, table: pa.Table) -> None:
        validate.check_rows(table, *self.config.shape)

    @classmethod
    def compile_kernels(cls) -> None:
        super().compile_kernels()
        table = cls.recipe().table("test", [0])
        # The collator's kernel has two signatures: int32 for a table, and int64 for lists.
        DecoderCollator()(table)
        DecoderCollator()(table.to_pylist())

    @property
    def vocab_size(self) -> int:
        return self.config.shape.vocabulary

    def check_sequences(self) -> None:
        self._refuse_hops()

    def make_sequences(self, split: str, indices: Array) -> Sequences:
        contexts, queries, targets, _ = self._generate(split, indices)
        context_length = contexts.shape[1]
        ids, labels = allocate(np.int32, 2, len(indices), context_length + queries.shape[1])
        ids[:, :context_length] = contexts
        ids[:, context_length:] = queries
        labels[:] = IGNORED_LABEL
        labels[:, context_length + FIRST_LABEL :: QUERY_WIDTH] = targets
        shape = self.config.shape
        floor = shape.hops / shape.edges
        return Sequences(task="follow", input_ids=ids, labels=labels, floor=floor)

    @classmethod
    def answer_tasks(cls, input_ids: Array) -> list[str]:
        # Pooled over the hops, one lookup and a guess would look like skill.
        context_length = input_ids.tolist().index(EOS) + 1
        links = dict(parse_records(input_ids[:context_length]).tolist())
        tasks = []
        for entity in parse_query_keys(input_ids[context_length:]).tolist():
            hops = 0
            while entity in links and hops < len(links):
                entity = links[entity]
                hops += 1
            tasks.append(f"hop{hops}")
        return tasks

    def _make_contexts(
        self, split: str, indices: Array, count: int, offset: int = 0
    ) -> list[list[Item]]:
        item_ids = [f"{split}-{index}" for index in indices.tolist()]
        columns = self._generate(split, indices)
        return prompts.make_contexts(item_ids, columns, offset, self.config.hops, count)

    def make_items(self, split: str, indices: Array) -> list[Item]:
        return [item for (item,) in self._make_contexts(split, indices, count=1)]

    def make_contexts(self, split: str, indices: Array, count: int) -> list[list[Item]]:
        return self._make_contexts(split, indices, count)

    def make_shots(self, split: str, count: int) -> list[Item]:
        builder = self.recipe(SHOT_CONFIG)
        other_split = "validation" if split == "train" else "train"
        # The offset gives the shots numbers that no row holds.
        contexts = builder._make_contexts(other_split, np.arange(count), 1, offset=self.vocab_size)
        return [item for (item,) in contexts]

    @classmethod
    def grade(cls, reply: str, meta: Mapping[str, Any]) -> float:
        return float(reply == str(meta["end"]))

    @classmethod
    def eval_configs(cls, lengths: Sequence[int]) -> list[EvalConfig]:
        return [EvalConfig(EVAL_CONFIG, "test")]

    def describe(self, row: Row, max_items: int | None = MAX_ITEMS_SHOWN) -> str:
        """Decode a row for a person to read. The middle of a long chain is left out.

        Args:
            row: A row of this config.
            max_items: The most records to show, and the most queries. None shows them all.

        Returns:
            The records, and then each query's chain with its target and distance.
        """
        records = parse_records(row["context_input_ids"]).tolist()
        successors = dict(records)
        keys = parse_query_keys(row["query_input_ids"]).tolist()[:max_items]
        targets = as_integers("targets", row["targets"])
        distances = as_integers("hop_distances", row["hop_distances"])
        omitted = []
        if len(keys) < len(records):
            omitted.append(f"  … and {len(records) - len(keys)} more")

        records_text = "  ".join(f"{key}→{value}" for key, value in records[:max_items])
        lines = [
            f"sample {int(row['sample_id'])}: {len(records)} records, in context order",
            textwrap.fill(records_text, LINE_WIDTH, initial_indent="  ", subsequent_indent="  "),
            *omitted,
            "queries, each followed to its target",
        ]
        for key, target, distance in zip(keys, targets, distances, strict=False):
            chain = _chain_text(key, successors, max_hops=len(records))
            lines.append(f"  {chain}   (target {target}, distance {distance})")
        return "\n".join(lines + omitted)
