"""`synthsets.sequences`: any corpus's rows as tokens, for a model that is trained from scratch."""

import json
from typing import Any, cast

import numpy as np
import pyarrow as pa

from synthsets._core import sizes
from synthsets._core.lazy_rows import LazyRows
from synthsets._core.registry import NameOrFolder, builder_class, corpora
from synthsets._core.source import ColumnConverter, Source
from synthsets.arrays import Array, is_stacked, to_arrow_columns
from synthsets.builder import Split
from synthsets.kit.protocol import OffersSequences, Sequences
from synthsets.loading.row_options import row_options
from synthsets.loading.splits import is_repo_id, splits_of
from synthsets.loading.view import View
from synthsets.seeds import derive

SCHEMA = pa.schema(
    {
        **dict.fromkeys(("corpus", "config", "task"), pa.string()),
        **dict.fromkeys(("input_ids", "labels"), pa.list_(pa.int32())),
        "floor": pa.float64(),
        **dict.fromkeys(("id", "evidence", "options"), pa.string()),
    }
)


class SequenceRows(Source):
    """The sequences of one split."""

    schema = SCHEMA

    def __init__(self, rows: Split) -> None:
        self.rows = rows
        self._builder.check_sequences()
        self.name = f"sequences of {rows.name}"
        self.vocab_size = self._builder.vocab_size
        self.size_runs = [sizes.SizeRun(run.rows, 2 * run.row_bytes) for run in rows.size_runs]
        config = rows.builder.config
        self.id_prefix = f"{rows.split}/{config.seed_of(rows.split)}/"
        self.constants = {
            "corpus": rows.builder.NAME,
            "config": config.name,
            "evidence": getattr(config, "evidence", "present"),
            "options": json.dumps({"split": rows.split} | row_options(rows)),
        }

    @property
    def _builder(self) -> OffersSequences:
        return cast(OffersSequences, self.rows.builder)

    @property
    def fingerprint(self) -> str:
        floor_version = self.rows.builder.FLOOR_VERSION
        return f"{derive('sequences', self.rows.fingerprint, floor_version):032x}"

    def _columns(self, indices: Array, names: list[str]) -> dict[str, Any]:
        columns: dict[str, Any] = dict(self.constants)
        if "id" in names:
            columns["id"] = [f"{self.id_prefix}{index}" for index in indices.tolist()]
        if not set(names).isdisjoint(Sequences._fields):
            columns |= self._builder.make_sequences(self.rows.split, indices)._asdict()
            columns["floor"] = np.full(len(indices), columns["floor"], float)
        for name in names:
            if isinstance(columns[name], str):
                columns[name] = [columns[name]] * len(indices)
        return {name: columns[name] for name in names}

    def make_batch(self, indices: Array, schema: pa.Schema) -> pa.Table:
        return pa.table(
            to_arrow_columns(self._columns(indices, schema.names), schema), schema=schema
        )

    def arrays(self, indices: Array, schema: pa.Schema, read: ColumnConverter) -> dict[str, Any]:
        if not self.rows.fits_one_batch(indices):
            return super().arrays(indices, schema, read)
        columns = self._columns(indices, schema.names)
        for name, column in columns.items():
            if isinstance(column, LazyRows):
                columns[name] = read(column)
            elif isinstance(column, pa.Array):
                columns[name] = read(column.cast(schema.field(name).type))
            elif is_stacked(column):
                columns[name] = column.astype(np.int32, copy=False)
        return columns


def sequences(corpus: NameOrFolder, config: str | None, split: str, **options: Any) -> View:
    """Get a corpus's rows as token sequences, to train and evaluate a causal model.

    Args:
        corpus: The name or folder of a corpus of tokens, or the name of a recipe repo on the Hub.
        config: The name of a config, or None for the corpus's default for sequences.
        split: The name of a split.
        **options: The corpus's options, such as `rows` and `seed`. The probes use their compact
            vocabulary here, unless you give `tokenizer` or `vocabulary`.

    Returns:
        A view with a `vocab_size`, and the columns `corpus`, `config`, `task`, `input_ids`,
            `labels`, `floor`, `id`, `evidence` and `options`. `labels` is aligned with
            `input_ids`, as a `transformers` causal model takes it, and is -100 outside the answers.

    Examples:
        >>> train = synthsets.sequences("zoology_mqar", "L64-N4-V256", "train")
        >>> train.vocab_size, train[0]["input_ids"].shape, int((train[0]["labels"] != -100).sum())
        (256, (64,), 4)
    """
    # A recipe repo fixes its own options, so only an installed corpus gets defaults.
    if not is_repo_id(corpus) and issubclass(builder := builder_class(corpus), OffersSequences):
        options = builder.sequence_defaults(options) | options
        if config is None:
            config = builder.DEFAULT_SEQUENCE_CONFIG
    splits = splits_of(corpus, config, options)
    if not issubclass(splits.corpus, OffersSequences):
        offered = [name for name in corpora() if issubclass(builder_class(name), OffersSequences)]
        raise ValueError(f"{corpus} offers no sequences; choose from {', '.join(offered)}")
    rows = splits.source(split)
    return View(SequenceRows(rows), rows.split)
