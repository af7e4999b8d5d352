"""The base class of every corpus. A row is a pure function of config, options, split and index."""

import copy
import inspect
import json
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from datasets import DatasetBuilder, DatasetInfo, Features, GeneratorBasedBuilder, SplitGenerator

from synthsets._core import sizes
from synthsets._core.datasets_internals import ExplainErrorsMixin, NoFilePatchingMixin
from synthsets._core.lazy_rows import LazyRows
from synthsets._core.properties import cached_property
from synthsets._core.source import ColumnConverter, Source
from synthsets.arrays import Array, Row, Rows, is_stacked, number_dtype, to_arrow_columns
from synthsets.checks import check_choice, check_indices
from synthsets.config import CorpusConfig
from synthsets.containers import as_table
from synthsets.seeds import derive
from synthsets.stores import NoZarr
from synthsets.validation import InvalidRow, conform

__all__ = ["CorpusBuilder", "all_columns"]


def all_columns(
    make_selected: Callable[[Any, str, Array, Sequence[str]], Mapping[str, Any]],
) -> Callable[..., dict[str, Any]]:
    """Derive a builder's `make_columns` from its `make_selected`.

    In the class body, write `make_columns = all_columns(make_selected)`.

    Args:
        make_selected: The builder's method.

    Returns:
        A method that calls that function and not `self.make_selected`, so that a subclass can
            override `make_columns` and call `super()` without causing an endless loop.
    """

    def make_columns(self: "CorpusBuilder", split: str, indices: Array) -> dict[str, Any]:
        return to_arrow_columns(make_selected(self, split, indices, self.schema.names), self.schema)

    return make_columns


class CorpusBuilder(ExplainErrorsMixin, NoFilePatchingMixin, GeneratorBasedBuilder):  # type: ignore[misc]
    """The base class of a corpus: a `GeneratorBasedBuilder` that makes rows from their indices.

    A subclass sets `NAME`, `CARD_DATA` and `BUILDER_CONFIG_CLASS`, and the usual `BUILDER_CONFIGS`
    and `DEFAULT_CONFIG_NAME`. It defines `make_schema`, `row_bytes`, `make_columns`, `check_rows`
    and `describe`. The manual's page "Adding a corpus" has a whole example.

    Args:
        cache_dir: The cache folder of `datasets`. To make rows without one, use `recipe`.
        **kwargs: `config_name`, the corpus's options, and any argument of `DatasetBuilder`.

    Examples:
        >>> from synthsets.zoology_multihop import ZoologyMultihop
        >>> builder = ZoologyMultihop.recipe("N8-H2-V4096", seed=1)
        >>> table = builder.table("test", [5, 0])
        >>> builder.validate(table)
        >>> table.slice(1).equals(builder.table("test", [0]))
        True
    """

    NAME: ClassVar[str]  # the name of the corpus's entry point
    CARD_DATA: ClassVar[Mapping[str, Any]]  # the card's YAML: pretty_name, license, tags
    BUILDER_CONFIG_CLASS: ClassVar[type[CorpusConfig]]
    # Dictionary encoding is faster and smaller than zstd alone only if there are few unique values.
    PARQUET_DICTIONARY: ClassVar[bool] = False
    # Raise it whenever a floor changes, so that cached prompts and sequences are made again.
    FLOOR_VERSION: ClassVar[int] = 1
    config: CorpusConfig

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "make_columns" in vars(cls) and "make_selected" not in vars(cls):
            # Reset make_selected, so that an inherited one cannot bypass this make_columns.
            cls.make_selected = CorpusBuilder.make_selected  # type: ignore[method-assign]

    # What a corpus must define.

    @abstractmethod
    def make_schema(self) -> pa.Schema:
        """Declare the columns.

        Returns:
            Their names and Arrow types.
        """

    @abstractmethod
    def row_bytes(self) -> int:
        """Estimate the size of a row, from which the sizes of batches and shards are chosen.

        Returns:
            About how many bytes a row takes in Arrow. If lengths vary at random, give the mean.
        """

    @abstractmethod
    def make_columns(self, split: str, indices: Array) -> Mapping[str, Any]:
        """Generate a batch of rows. A row must not depend on the others in its batch.

        Args:
            split: The name of a split.
            indices: The rows to make, as int64. They are in range, and few enough for one batch.

        Returns:
            Every column by name, as an Arrow or NumPy array.
        """

    @abstractmethod
    def check_rows(self, table: pa.Table) -> None:
        """Raise `InvalidRow` if a row is wrong, usually through `synthsets.validation.require`.

        Args:
            table: The rows. The table has this corpus's schema, and holds no nulls.
        """

    @abstractmethod
    def describe(self, row: Row) -> str:
        """Decode one row for a person to read.

        Args:
            row: The row, as a dict.

        Returns:
            The text that `synthsets show` prints.
        """

    # What a corpus may override.

    def num_rows(self, split: str) -> int:
        return self.config.rows_of(split) or 0

    def size_runs(self, split: str) -> list[sizes.SizeRun]:
        # Override this if some parts of a split have much longer rows than others.
        return [sizes.SizeRun(self.num_rows(split), self.row_bytes())]

    def outline(self, split: str) -> tuple[int | None, int]:
        """Estimate a split's size. Keep this instant: every `datasets.load_dataset` calls it.

        Args:
            split: The name of a split.

        Returns:
            The number of rows, or None if that is unknown, and their approximate size in bytes.
        """
        return self.num_rows(split), self.split_bytes(split)

    def identity(self, split: str) -> dict[str, Any]:
        """Get the options that decide a split's rows, for its fingerprint and cache key.

        Args:
            split: The name of a split.

        Returns:
            The options, as JSON values. Replace any that names a file by the file's content.
        """
        return self.config.options_of(split)

    def recorded_options(self, split: str) -> dict[str, Any]:
        """Get the options to record in the manifest of a build.

        Args:
            split: The name of a split.

        Returns:
            The options, as JSON values with no local path. On any machine, a builder made with
                `recipe(config, **options)` must be able to validate the rows.
        """
        return self.config.options_of(split)

    def make_selected(self, split: str, indices: Array, names: Sequence[str]) -> Mapping[str, Any]:
        """Generate some of the columns. Override this to skip costly ones that nobody asked for.

        Args:
            split: The name of a split.
            indices: The rows to make, as for `make_columns`.
            names: The columns that are needed.

        Returns:
            At least those columns. A column of lists that all have one shape may be a new NumPy
                array (rows, ...) of the column's dtype, which then reaches a batch with no copy.
        """
        return self.make_columns(split, indices)

    def published_path(self, split: str) -> str | None:
        """Name a second place for a split that is one Parquet file, if people open it by name.

        Args:
            split: The name of a split.

        Returns:
            The path where `build` and `push` keep a copy, or None for no copy.
        """
        return None

    def holds_user_data(self) -> bool:
        """Say whether an option puts the user's own data in the rows, such as text from a file.

        Returns:
            True if the corpus's licence does not cover these rows. The card of a built folder or a
                Hub repo then claims no licence for them.
        """
        return False

    @classmethod
    def compile_kernels(cls) -> None:
        """Run every kernel once, including those for training, so `synthsets compile` caches it."""
        builder = cls.recipe()
        builder.validate(builder.table(builder.config.listed_splits[0], [0]))

    # Unless a corpus implements `ZarrCorpus`, reading these raises an error that says so.
    zarr_store: Any = NoZarr()
    zarr_store_named: Any = NoZarr()

    # What the loaders and exporters call.

    @classmethod
    def recipe(cls, config: str | None = None, /, **options: Any) -> Self:
        """Make a builder without the cache folder that calling the class would create.

        Args:
            config: The name of a config, or None for the default one.
            **options: The corpus's options, such as `rows` and `seed`.

        Returns:
            A builder that can make and validate rows, but cannot `download_and_prepare`.
        """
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
        """Hash everything that decides a split's rows.

        Args:
            split: The name of a split.

        Returns:
            32 hexadecimal digits, which change whenever the rows could.
        """
        identity = json.dumps(self.identity(split), sort_keys=True)
        return f"{derive(self.NAME, self.data_version, self.config.name, split, identity):032x}"

    def split_bytes(self, split: str) -> int:
        return sizes.total_bytes(self.size_runs(split), range(self.num_rows(split)))

    def table(self, split: str, indices: Any) -> pa.Table:
        """Generate any rows of a split.

        Args:
            split: The name of a split.
            indices: The rows' indices, in any order. One out of range raises `IndexError`.

        Returns:
            An Arrow table, with the rows in the order of `indices`.
        """
        source = Split(self, split)
        checked = check_indices(indices, len(source), f"{self.config.name} {source.split}")
        return source.table(checked, self.schema)

    def batches(self, split: str, rows: range) -> Iterator[pa.Table]:
        return Split(self, split).batches(rows)

    def stream_shards(self, rows: range) -> list[range]:
        return sizes.stream_shards(rows, self.row_bytes())

    def validate(self, rows: Rows, first_row: int = 0) -> None:
        """Raise `InvalidRow` unless every row is valid.

        Args:
            rows: A view, a dataset, a table, a DataFrame, a batch of columns or a list of rows.
            first_row: The number that an error gives to the first of these rows.
        """
        has_schema = isinstance(rows, pa.Table) and rows.schema == self.schema
        table = rows if has_schema else as_table(rows, self.schema.names)
        row_bytes = table.nbytes // max(1, len(table)) + 1
        # Allow twice the usual size, so that a batch that was already sized for this stays whole.
        batch_rows = sizes.rows_within(2 * sizes.validation_bytes(row_bytes), row_bytes)
        for start in range(0, len(table), batch_rows):
            try:
                self.check_rows(conform(table.slice(start, batch_rows), self.schema))
            except InvalidRow as error:
                raise InvalidRow(first_row + start + error.row, error.rule) from None

    # The `GeneratorBasedBuilder` interface.

    def __init__(self, cache_dir: str | None = None, **kwargs: Any) -> None:
        name = kwargs.pop("config_name", None)
        base_parameters = inspect.signature(DatasetBuilder.__init__).parameters
        options = {key: kwargs.pop(key) for key in list(kwargs) if key not in base_parameters}
        self._configure(name, options)
        fingerprints = map(self.fingerprint, self.config.listed_splits)
        defaults = {
            "dataset_name": self.NAME,
            "hash": f"{derive(*fingerprints):032x}",
            "writer_batch_size": sizes.rows_within(sizes.BATCH_BYTES, self.row_bytes()),
        }
        checked = {option: getattr(self.config, option) for option in options}
        # Pass the name as a field of the config, since `config_name` accepts only listed configs.
        super().__init__(cache_dir, name=self.config.name, **checked, **(defaults | kwargs))
        self.name = self.info.builder_name = self.NAME

    @cached_property
    def info(self) -> DatasetInfo:
        # Only a builder from `recipe` gets here, because `__init__` assigns this attribute.
        config = {"config_name": self.config.name, "version": self.config.version}
        return replace(self._info(), builder_name=self.NAME, dataset_name=self.NAME, **config)

    def _info(self) -> DatasetInfo:
        return DatasetInfo(
            features=Features.from_arrow_schema(self.schema),
            license="" if self.holds_user_data() else self.CARD_DATA["license"],
            # `download_and_prepare` refuses to start if the disk has less space than this.
            size_in_bytes=sum(self.outline(split)[1] for split in self.config.listed_splits),
        )

    def _split_generators(self, dl_manager: Any) -> list[SplitGenerator]:
        generators = []
        for split in self.config.listed_splits:
            shards = self.stream_shards(range(self.num_rows(split)))
            generators.append(SplitGenerator(split, {"split": split, "shards": shards}))
        return generators

    def _generate_examples(self, split: str, shards: list[range]) -> Iterator[tuple[int, Row]]:
        for shard in shards:
            tables = self.batches(split, shard)
            rows = (row for table in tables for row in table.to_pylist())
            yield from zip(shard, rows, strict=True)


def _to_arrow(column: Any, arrow_type: pa.DataType) -> pa.Array | pa.ChunkedArray:
    if not isinstance(column, (pa.Array, pa.ChunkedArray)):
        return pa.array(column, arrow_type)
    return column if column.type == arrow_type else column.cast(arrow_type)


class Split(Source):
    """One split of a corpus, as the `Source` that every loader and exporter reads."""

    def __init__(self, builder: CorpusBuilder, split: str) -> None:
        self.builder = builder
        self.split = builder.config.split_named(split)
        self.name = f"{builder.NAME}, {builder.config.name}, {self.split}"
        self.schema = builder.schema
        self.size_runs = builder.size_runs(self.split)
        self._state_when_new = dict(vars(builder))

    @property
    def fingerprint(self) -> str:
        return self.builder.fingerprint(self.split)

    def make_batch(self, indices: Array, schema: pa.Schema) -> pa.Table:
        if len(schema) == len(self.schema):
            columns = self.builder.make_columns(self.split, indices)
        else:
            columns = self.builder.make_selected(self.split, indices, schema.names)
        return pa.Table.from_arrays(list(to_arrow_columns(columns, schema).values()), schema=schema)

    def arrays(self, indices: Array, schema: pa.Schema, read: ColumnConverter) -> dict[str, Any]:
        if not self.fits_one_batch(indices):
            return super().arrays(indices, schema, read)
        # A DataLoader waits on this, so NumPy columns skip the round trip through Arrow.
        names = schema.names
        generated = self.builder.make_selected(self.split, indices, names)
        columns = {name: generated[name] for name in names}
        for name, column in columns.items():
            if is_stacked(column):  # it is a new array, so it needs no copy
                continue
            arrow_type = schema.field(name).type
            if isinstance(column, LazyRows):
                columns[name] = read(column)
            elif isinstance(column, np.ndarray) and column.dtype is number_dtype(arrow_type):
                columns[name] = column.copy()
            else:
                columns[name] = read(_to_arrow(column, arrow_type))
        return columns

    def __reduce__(self) -> tuple[Any, ...]:
        # Leave out what the builder has cached since, because `datasets` hashes this pickle.
        builder = copy.copy(self.builder)
        builder.__dict__ = dict(self._state_when_new)
        return _unpickled_split, (builder, self.split, self.fingerprint)


def _unpickled_split(builder: CorpusBuilder, split: str, fingerprint: str) -> Split:
    source = Split(builder, split)
    if source.fingerprint != fingerprint:
        raise ValueError(f"{source.name} has other rows here than where it was pickled")
    return source
