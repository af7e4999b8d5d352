"""`synthsets.view` and `View`: a map-style dataset that makes its rows when they are read."""

import copy
import math
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import Any, Self, overload

import datasets
import numpy as np
import pyarrow as pa
from rich.filesize import decimal

from synthsets._core import sizes
from synthsets._core.registry import NameOrFolder
from synthsets._core.source import ColumnConverter, Source, fields_named
from synthsets.arrays import Array, numpy_cells, numpy_column, rows_from
from synthsets.checks import bounded_list, check_choice
from synthsets.loading.batches import Batches
from synthsets.loading.loader_order import refuse_shuffled_loader
from synthsets.loading.order import Ordered
from synthsets.loading.slices import Slice, load_or_make
from synthsets.loading.splits import splits_of
from synthsets.seeds import derive

ROWS_TO_MEASURE = 32
MAX_TABLE_BYTES = 16 * 10**9
MAX_ITERATION_BATCH = 1024
MAX_COLUMN_NAMES = 10_000


class View(Ordered, Source):
    """A map-style dataset that makes its rows when they are read, and stores nothing.

    Get one from `view`, `sequences`, `prompts`, `mix`, `concatenate` or `curriculum`. It pickles,
    so it works in a `DataLoader`'s workers.

    - `view[3]` is a row, as a dict of NumPy values.
    - `view[[1, 5, 7]]` is a dict of columns, and `view["name"]` is one whole column. A column is an
      array if its rows are numbers of one shape, and otherwise a list.
    - `view[10:20]` is another view.

    Args:
        source: The internal object that makes the rows.
        split: The name of the split that `to_dataset` and `to_iterable_dataset` report.

    Examples:
        >>> rows = synthsets.view("zoology_multihop", "N8-H2-V4096", "test")
        >>> int(rows[3]["sample_id"])
        3
        >>> rows[[1, 5, 7]]["targets"].shape
        (3, 8)
        >>> rows[10:20]
        View(zoology_multihop, N8-H2-V4096, test, 10 rows)
    """

    def __init__(self, source: Source, split: str = "train") -> None:
        self.source = source
        self.split = split
        self.name = source.name
        self.schema = source.schema
        self.order = (range(len(source)),)

    @property
    def column_names(self) -> list[str]:
        """The names of the columns, in order."""
        return list(self.schema.names)

    @property
    def features(self) -> datasets.Features:
        """The types of the columns, as `datasets` describes them."""
        return datasets.Features.from_arrow_schema(self.schema)

    @property
    def fingerprint(self) -> str:
        """A hash that changes whenever the rows, their order or the columns could."""
        return f"{derive(self.source.fingerprint, repr(self.order), *self.schema.names):032x}"

    @property
    def vocab_size(self) -> int | None:  # type: ignore[override]
        """A number above every token id, for `sequences` and mixtures of them. Otherwise None."""
        return self.source.vocab_size

    @property
    def block_size(self) -> int:  # type: ignore[override]
        block_size = self.source.block_size
        if not block_size:
            return 0
        for step in self.order:
            if isinstance(step, range) and step.step == 1:
                # A contiguous slice shifts the boundaries of the blocks by its start.
                block_size = math.gcd(block_size, step.start)
            else:
                # A shuffle or a stride breaks every block up.
                return 1
        return block_size

    @property
    def is_curriculum(self) -> bool:  # type: ignore[override]
        return self.source.is_curriculum and not self._is_shuffled

    @property
    def size_runs(self) -> list[sizes.SizeRun]:  # type: ignore[override]
        return [sizes.SizeRun(len(self), self.source.row_bytes)]

    def bytes_of(self, rows: range) -> int:
        # Measure a sample, because the view may hold few of the columns, or only the short rows.
        sample = rows[:: max(1, len(rows) // ROWS_TO_MEASURE)]
        table = self.table(np.array(sample, np.int64), self.schema)
        return int(table.nbytes * len(rows) // max(1, len(sample)))

    def table(self, indices: Array, schema: pa.Schema) -> pa.Table:
        return self.source.table(self._original_indices(indices), schema)

    make_batch = table

    def arrays(self, indices: Array, schema: pa.Schema, read: ColumnConverter) -> dict[str, Any]:
        return self.source.arrays(self._original_indices(indices), schema, read)

    def __repr__(self) -> str:
        return f"View({self.name}, {len(self):,} rows)"

    @overload
    def __getitem__(self, index: slice) -> Self: ...
    @overload
    def __getitem__(self, index: str) -> Any: ...
    @overload
    def __getitem__(self, index: int | Sequence[int] | Array) -> dict[str, Any]: ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._sliced(index)
        if isinstance(index, str):
            return numpy_column(self.select_columns(index).to_table()[index])
        is_one_row = isinstance(index, Integral) or getattr(index, "ndim", None) == 0
        if is_one_row:
            positions = np.array([self._check_index(index, "the view")])
        else:
            positions = self._check_indices(index, "the view")
        if self.is_curriculum:
            refuse_shuffled_loader(self, positions.tolist())
        if is_one_row:
            return rows_from(self.arrays(positions, self.schema, numpy_cells))[0]
        return self.arrays(positions, self.schema, numpy_column)

    # PyTorch's DataLoader calls this to fetch a whole batch of rows at once.
    def __getitems__(self, indices: Sequence[int]) -> list[dict[str, Any]]:
        positions = self._check_indices(indices, "the view")
        if self.is_curriculum:
            refuse_shuffled_loader(self, positions.tolist())
        return rows_from(self.arrays(positions, self.schema, numpy_cells))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        batch_size = min(sizes.rows_within(sizes.BATCH_BYTES, self.row_bytes), MAX_ITERATION_BATCH)
        for indices in sizes.split_by_rows(range(len(self)), batch_size):
            yield from self.__getitems__(indices)

    def select_columns(self, names: str | Sequence[str]) -> Self:
        """Keep only some of the columns. A costly column that is left out is never made.

        Args:
            names: The name of one column, or a list of different names.

        Returns:
            A view of those columns, in the order given.

        Raises:
            ValueError: If there is no name, or one is unknown or repeated.
        """
        requested = (
            [names] if isinstance(names, str) else bounded_list("names", names, MAX_COLUMN_NAMES)
        )
        if not requested or len(set(requested)) < len(requested):
            raise ValueError(f"name one or more different columns, not {names!r}")
        checked = [check_choice("column", name, self.schema.names) for name in requested]
        selection = copy.copy(self)
        selection.schema = fields_named(self.schema, checked)
        return selection

    def batch(
        self,
        batch_size: int,
        collate: Callable[[dict[str, Any]], Any] | None = None,
        drop_last_batch: bool = False,
    ) -> Batches:
        """Group consecutive rows into batches.

        This warns if the batches would cut across the blocks of a mixture.

        Args:
            batch_size: The number of rows in a batch.
            collate: A function to apply to each batch's dict of columns, such as a `Collator`.
            drop_last_batch: Whether to leave out a last batch that is not full.

        Returns:
            A sequence of batches. Loop over it, or pass it to `DataLoader` with `batch_size=None`.

        Raises:
            ValueError: If one batch would take more than 16 GB.

        Examples:
            >>> rows = synthsets.view("zoology_multihop", "N8-H2-V4096", "test")[:5]
            >>> [batch["sample_id"].tolist() for batch in rows.batch(2)]
            [[0, 1], [2, 3], [4]]
        """
        batches = Batches(self, batch_size, collate, drop_last_batch)
        num_rows = min(batches.batch_size, len(self))
        self._require_memory(num_rows, f"a batch of {num_rows:,} rows", "lower batch_size")
        if self.block_size % batches.batch_size and len(batches) > 1:
            warnings.warn(
                f"batches of {batches.batch_size:,} cut across this mixture's blocks, so one may "
                "hold rows of several views; make block, and any rows before it, a multiple of the "
                "batch size, and shuffle or shard the batches rather than the rows",
                stacklevel=2,
            )
        return batches

    def to_table(self) -> pa.Table:
        """Make all the rows in memory.

        Returns:
            An Arrow table.

        Raises:
            ValueError: If the table would take more than 16 GB.
        """
        self._require_memory(len(self), repr(self), "slice it, or use batch or to_dataset")
        return self.table(np.arange(len(self)), self.schema)

    def _require_memory(self, num_rows: int, what: str, remedy: str) -> None:
        """Raise `ValueError` if the first `num_rows` rows are too large to hold at once."""
        # Measuring makes rows, so do it only if the quick upper bound is over the limit.
        if num_rows * self.row_bytes <= MAX_TABLE_BYTES:
            return
        size = self.bytes_of(range(num_rows))
        if size > MAX_TABLE_BYTES:
            raise ValueError(
                f"{what} would take {decimal(size)} in memory, past the limit of "
                f"{decimal(MAX_TABLE_BYTES)}; {remedy}"
            )

    def to_dataset(
        self, cache_dir: str | os.PathLike[str] | None = None, num_proc: int | None = None
    ) -> datasets.Dataset:
        """Make all the rows, and cache them on disk under the view's fingerprint.

        Args:
            cache_dir: The folder for the stored rows. The default is the cache of `datasets`.
            num_proc: The number of processes that make the rows. The default is one.

        Returns:
            A `Dataset`.

        Raises:
            OSError: If the rows would not fit on the disk.
        """
        return load_or_make([Slice(self, self.split, range(len(self)))], cache_dir, num_proc)[0]

    def to_iterable_dataset(self) -> datasets.IterableDataset:
        """Stream the rows. Nothing is stored.

        Returns:
            An `IterableDataset`, with features and shards.
        """
        return Slice(self, self.split, range(len(self))).stream()


def view(
    corpus: NameOrFolder, config: str | None = None, split: str = "train", **options: Any
) -> View:
    """Get one split as a map-style dataset that makes its rows when they are read.

    Args:
        corpus: The name or folder of a corpus, or the name of a recipe repo on the Hub.
        config: The name of a config, or None for the default one.
        split: The name of a split.
        **options: The corpus's options, such as `rows` and `seed`. A recipe repo takes only
            `revision`.

    Returns:
        A `View` with the corpus's own columns.

    Raises:
        ValueError: If a name or an option is not valid.

    Examples:
        >>> rows = synthsets.view("zoology_multihop", "N8-H2-V4096", "train", rows=10**12)
        >>> int(rows[-1]["sample_id"])
        999999999999
    """
    source = splits_of(corpus, config, options).source(split)
    return View(source, source.split)
