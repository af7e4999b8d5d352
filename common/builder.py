"""The base of every corpus. A row is a pure function of config, options, split and index."""

import copy
import inspect
import json
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from datasets import DatasetBuilder, DatasetInfo, Features, GeneratorBasedBuilder, SplitGenerator

from synthsets._core import sizes
from synthsets._core.datasets_internals import NamesItsFailure, OpensNoFiles
from synthsets._core.source import Reader, Source
from synthsets.arrays import Array, Row, Rows, for_arrow, is_stacked, number_dtype
from synthsets.checks import check_choice, check_indices
from synthsets.config import CorpusConfig
from synthsets.containers import as_table
from synthsets.seeds import derive
from synthsets.stores import NoZarr
from synthsets.validation import InvalidRow, conform

__all__ = ["CorpusBuilder"]


def all_columns(
    make_selected: Callable[[Any, str, Array, Sequence[str]], Mapping[str, Any]],
) -> Callable[..., dict[str, Any]]:
    """Derive a builder's `make_columns` from its `make_selected`.

    In the class body, write `make_columns = all_columns(make_selected)`. The result calls that
    function and not `self.make_selected`, so a subclass can override `make_columns` and call
    `super()` without causing an endless loop.
    """

    def make_columns(self: "CorpusBuilder", split: str, indices: Array) -> dict[str, Any]:
        return for_arrow(make_selected(self, split, indices, self.schema.names), self.schema)

    return make_columns


class CorpusBuilder(NamesItsFailure, OpensNoFiles, GeneratorBasedBuilder):  # type: ignore[misc]
    """A corpus: a `GeneratorBasedBuilder` that makes a batch of rows from their indices."""

    NAME: ClassVar[str]
    CARD_DATA: ClassVar[Mapping[str, Any]]  # the card's YAML: pretty_name, license, tags
    BUILDER_CONFIG_CLASS: ClassVar[type[CorpusConfig]]
    # Only for a small alphabet is dictionary encoding both quicker and smaller than zstd alone.
    PARQUET_DICTIONARY: ClassVar[bool] = False
    config: CorpusConfig

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "make_columns" in vars(cls) and "make_selected" not in vars(cls):
            # Or a parent's short cut would pass over this class's columns.
            cls.make_selected = CorpusBuilder.make_selected  # type: ignore[method-assign]

    # What a corpus must define.

    @abstractmethod
    def make_schema(self) -> pa.Schema:
        """The columns and their Arrow types."""

    @abstractmethod
    def row_bytes(self) -> int:
        """About how many bytes the largest row takes in Arrow."""

    @abstractmethod
    def make_columns(self, split: str, indices: Array) -> Mapping[str, Any]:
        """The rows at `indices` (int64, in range, one batch at most) as Arrow or NumPy columns."""

    @abstractmethod
    def check_rows(self, table: pa.Table) -> None:
        """Raise `InvalidRow` for a wrong row. The table has this schema and holds no nulls."""

    @abstractmethod
    def describe(self, row: Row) -> str:
        """One row, decoded for a person."""

    # What a corpus may override.

    def num_rows(self, split: str) -> int:
        return self.config.rows_of(split) or 0

    def size_runs(self, split: str) -> list[sizes.Run]:
        return [sizes.Run(self.num_rows(split), self.row_bytes())]

    def outline(self, split: str) -> tuple[int | None, int]:
        """The split's rows (None if unknown) and approximate bytes, found with no real work."""
        return self.num_rows(split), self.split_bytes(split)

    def identity(self, split: str) -> dict[str, Any]:
        """The options that decide a split's rows, with any that name a file replaced by content."""
        return self.config.options_of(split)

    def recorded_options(self, split: str) -> dict[str, Any]:
        """The options as a manifest holds them: JSON, with no local path.

        `recipe(config, **these)` must be able to validate the rows, on any machine.
        """
        return self.config.options_of(split)

    def make_selected(self, split: str, indices: Array, names: Sequence[str]) -> Mapping[str, Any]:
        """At least the named columns of `make_columns`. Override it to skip costly others.

        A column of lists of one shape may be a new NumPy array (rows, ...) of the column's dtype,
        which reaches a batch with no copy.
        """
        return self.make_columns(split, indices)

    def published_path(self, split: str) -> str | None:
        """Where `push` keeps a copy of a split that is one Parquet file, for those who open it."""
        return None

    @classmethod
    def compile_kernels(cls) -> None:
        """Run every kernel once, those of the kit too, so that `synthsets compile` caches them."""
        builder = cls.recipe()
        builder.validate(builder.table(builder.config.listed_splits[0], [0]))

    # Absent, with an error that says why, unless a corpus implements `ZarrCorpus`.
    zarr_store: Any = NoZarr()
    zarr_store_named: Any = NoZarr()

    # What every route uses.

    @classmethod
    def recipe(cls, config: str | None = None, /, **options: Any) -> Self:
        """A builder that makes and checks rows, without the cache that `__init__` would create."""
        builder: Self = cls.__new__(cls)
        builder._configure(config, options)
        return builder

    def _configure(self, name: str | None, options: dict[str, Any]) -> None:
        for option in options:
            check_choice("option", option, self.BUILDER_CONFIG_CLASS.option_names())
        name = self.DEFAULT_CONFIG_NAME if name is None else str(name)
        self.config = self.BUILDER_CONFIG_CLASS(name=name, **options)

    @cached_property
    def schema(self) -> pa.Schema:
        return self.make_schema()

    @property
    def data_version(self) -> int:
        return int(self.config.version.major)

    def fingerprint(self, split: str) -> str:
        """Changes whenever the split's rows could."""
        identity = json.dumps(self.identity(split), sort_keys=True)
        return f"{derive(self.NAME, self.data_version, self.config.name, split, identity):032x}"

    def split_bytes(self, split: str) -> int:
        return sizes.total_bytes(self.size_runs(split), range(self.num_rows(split)))

    def table(self, split: str, indices: Any) -> pa.Table:
        """The rows at any indices, in their order."""
        source = Split(self, split)
        checked = check_indices(indices, len(source), f"{self.config.name} {source.split}")
        return source.table(checked, self.schema)

    def batches(self, split: str, rows: range) -> Iterator[pa.Table]:
        return Split(self, split).batches(rows)

    def stream_shards(self, rows: range) -> list[range]:
        return sizes.stream_shards(rows, self.row_bytes())

    def validate(self, rows: Rows, first_row: int = 0) -> None:
        """Raise `InvalidRow`, numbering the rows from `first_row`, unless all of them are valid."""
        is_ours = isinstance(rows, pa.Table) and rows.schema == self.schema
        table = rows if is_ours else as_table(rows, self.schema.names)
        row_bytes = table.nbytes // max(1, len(table)) + 1
        step = sizes.rows_within(2 * sizes.validation_bytes(row_bytes), row_bytes)
        for start in range(0, len(table), step):
            try:
                self.check_rows(conform(table.slice(start, step), self.schema))
            except InvalidRow as fault:
                raise InvalidRow(first_row + start + fault.row, fault.rule) from None

    # The `GeneratorBasedBuilder` interface.

    def __init__(self, cache_dir: str | None = None, **kwargs: Any) -> None:
        name = kwargs.pop("config_name", None)
        known = inspect.signature(DatasetBuilder.__init__).parameters
        options = {key: kwargs.pop(key) for key in list(kwargs) if key not in known}
        self._configure(name, options)
        fingerprints = map(self.fingerprint, self.config.listed_splits)
        defaults = {
            "dataset_name": self.NAME,
            "hash": f"{derive(*fingerprints):032x}",
            "writer_batch_size": sizes.rows_within(sizes.BATCH_BYTES, self.row_bytes()),
        }
        checked = {option: getattr(self.config, option) for option in options}
        # As `config_name`, a name would have to be listed; as a field of the config it need not.
        super().__init__(cache_dir, name=self.config.name, **checked, **defaults | kwargs)
        self.name = self.info.builder_name = self.NAME

    @cached_property
    def info(self) -> DatasetInfo:
        """A recipe's. `__init__` sets that of any other builder."""
        named = {"config_name": self.config.name, "version": self.config.version}
        return replace(self._info(), builder_name=self.NAME, dataset_name=self.NAME, **named)

    def _info(self) -> DatasetInfo:
        return DatasetInfo(
            features=Features.from_arrow_schema(self.schema),
            license=self.CARD_DATA["license"],
            # `download_and_prepare` refuses to start where this does not fit.
            size_in_bytes=sum(self.outline(split)[1] for split in self.config.listed_splits),
        )

    def _split_generators(self, dl_manager: Any) -> list[SplitGenerator]:
        return [
            SplitGenerator(
                split, {"split": split, "shards": self.stream_shards(range(self.num_rows(split)))}
            )
            for split in self.config.listed_splits
        ]

    def _generate_examples(self, split: str, shards: list[range]) -> Iterator[tuple[int, Row]]:
        for shard in shards:
            tables = self.batches(split, shard)
            rows = (row for table in tables for row in table.to_pylist())
            yield from zip(shard, rows, strict=True)


def _typed(column: Any, kind: pa.DataType) -> pa.Array | pa.ChunkedArray:
    if not isinstance(column, (pa.Array, pa.ChunkedArray)):
        return pa.array(column, kind)
    return column if column.type == kind else column.cast(kind)


class Split(Source):
    """One split of a corpus, as the source that every route reads."""

    def __init__(self, builder: CorpusBuilder, split: str) -> None:
        self.builder, self.split = builder, builder.config.split_named(split)
        self.name = f"{builder.NAME}, {builder.config.name}, {self.split}"
        self.schema, self.size_runs = builder.schema, builder.size_runs(self.split)
        self._state_when_new = dict(vars(builder))

    @property
    def fingerprint(self) -> str:
        return self.builder.fingerprint(self.split)

    def make_batch(self, indices: Array, schema: pa.Schema) -> pa.Table:
        if len(schema) == len(self.schema):
            made = self.builder.make_columns(self.split, indices)
        else:
            made = self.builder.make_selected(self.split, indices, schema.names)
        return pa.Table.from_arrays(list(for_arrow(made, schema).values()), schema=schema)

    def arrays(self, indices: Array, schema: pa.Schema, read: Reader) -> dict[str, Any]:
        if not self._is_one_batch(indices):
            return super().arrays(indices, schema, read)
        names = schema.names
        made = self.builder.make_selected(self.split, indices, names)
        columns = {name: made[name] for name in names}
        for name, column in columns.items():
            if is_stacked(column):  # those never go through Arrow, which would copy them
                continue
            kind = schema.field(name).type
            plain = isinstance(column, np.ndarray) and column.dtype is number_dtype(kind)
            columns[name] = column.copy() if plain else read(_typed(column, kind))
        return columns

    def __reduce__(self) -> tuple[Any, ...]:
        # What a builder caches as it makes rows stays out, as `datasets` hashes this pickle.
        builder = copy.copy(self.builder)
        builder.__dict__ = dict(self._state_when_new)
        return _unpickled_split, (builder, self.split, self.fingerprint)


def _unpickled_split(builder: CorpusBuilder, split: str, fingerprint: str) -> Split:
    source = Split(builder, split)
    if source.fingerprint != fingerprint:
        raise ValueError(f"{source.name} has other rows here than where it was pickled")
    return source
