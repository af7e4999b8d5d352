"""`synthsets.sequences`: any corpus's rows as tokens, for a model that is trained from scratch."""

from typing import Any, cast

import numpy as np
import pyarrow as pa

from synthsets._core import sizes
from synthsets._core.registry import builder_class, corpora
from synthsets._core.source import Reader, Source
from synthsets.arrays import Array, for_arrow
from synthsets.builder import Split
from synthsets.config import CorpusConfig
from synthsets.kit.protocol import OffersSequences
from synthsets.loading.splits import splits_of
from synthsets.loading.view import View
from synthsets.seeds import derive

SCHEMA = pa.schema(
    {
        **dict.fromkeys(("corpus", "config", "task"), pa.string()),
        **dict.fromkeys(("input_ids", "labels"), pa.list_(pa.int32())),
        "floor": pa.float64(),
    }
)


def _changed_options(config: CorpusConfig) -> list[str]:
    """Those that change the task, and not only which of its rows are drawn."""
    named = set(config.option_names()) - {"rows", "seed", "evidence"}
    return [
        f"{name}={f'{derive(str(value)):x}'[:8] if isinstance(value, dict) else value}"
        for name, default in config.option_defaults().items()
        if name in named and (value := getattr(config, name)) != default
    ]


class SequenceRows(Source):
    """Asked by name, it also gives `evidence` and `options`, by which a report keeps rows apart."""

    schema = SCHEMA

    def __init__(self, rows: Split) -> None:
        self.rows, self.name = rows, f"sequences of {rows.name}"
        config = rows.builder.config
        self.vocab_size = self._corpus.vocab_size
        self.size_runs = [sizes.Run(run.rows, 2 * run.row_bytes) for run in rows.size_runs]
        self.constants = {
            "corpus": rows.builder.NAME,
            "config": config.name,
            "evidence": getattr(config, "evidence", "present"),
            "options": " ".join([rows.split, *_changed_options(config)]),
        }

    @property
    def _corpus(self) -> OffersSequences:
        return cast(OffersSequences, self.rows.builder)

    @property
    def fingerprint(self) -> str:
        return f"{derive('sequences', self.rows.fingerprint):032x}"

    def _columns(self, indices: Array, names: list[str]) -> dict[str, Any]:
        made: dict[str, Any] = self.constants
        if not made.keys() >= set(names):
            made = made | self._corpus.make_sequences(self.rows.split, indices)._asdict()
            made["floor"] = np.full(len(indices), made["floor"], float)
        return {
            name: [made[name]] * len(indices) if isinstance(made[name], str) else made[name]
            for name in names
        }

    def make_batch(self, indices: Array, schema: pa.Schema) -> pa.Table:
        return pa.table(for_arrow(self._columns(indices, schema.names), schema), schema=schema)

    def arrays(self, indices: Array, schema: pa.Schema, read: Reader) -> dict[str, Any]:
        if not self.rows._is_one_batch(indices):
            return super().arrays(indices, schema, read)
        return {
            name: read(column) if isinstance(column, pa.Array) else column
            for name, column in self._columns(indices, schema.names).items()
        }


def sequences(corpus: str, config: str | None, split: str, **options: Any) -> View:
    """A view of corpus, config, task, input_ids, labels and floor, for any corpus of tokens.

    `labels` is aligned with `input_ids`, as a `transformers` causal model takes it, and is -100
    outside the answers. An answer is one unbroken run of labels, and `floor` is the share of a
    row's answers that a blind script gets wholly right. The view has a `vocab_size`.
    """
    splits = splits_of(corpus, config, options)
    if not issubclass(splits.corpus, OffersSequences):
        offered = [name for name in corpora() if issubclass(builder_class(name), OffersSequences)]
        raise ValueError(f"{corpus} offers no sequences; choose from {', '.join(offered)}")
    rows = splits.source(split)
    return View(SequenceRows(rows), rows.split)
