"""A map-style dataset with no storage."""

import copy
import math
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import Any, Self, cast, overload

import datasets
import numpy as np
import pyarrow as pa
from rich.filesize import decimal

from synthsets._core import sizes
from synthsets._core.source import Reader, Source, fields_named
from synthsets.arrays import Array, numpy_cells, numpy_column, rows_from
from synthsets.builder import CorpusBuilder, Split
from synthsets.checks import at_most, check_choice
from synthsets.loading.batches import Batches
from synthsets.loading.order import Ordered
from synthsets.loading.slices import Slice, store
from synthsets.loading.splits import splits_of
from synthsets.seeds import derive

SIZE_SAMPLE = 32
MEMORY_LIMIT = 16 * 10**9


class View(Ordered, Source):
    """Rows made when they are read, from `view`, `sequences`, `prompts` or a mixture.

    `view[3]` is a row, as a dict of NumPy values. `view[[1, 5, 7]]` is a dict of columns, and
    `view["name"]` one whole column: an array (rows, ...) where the rows are numbers of one shape,
    and otherwise a list. `view[10:20]` is a further view.
    """

    def __init__(
        self,
        source: Source,
        split: str = "train",
    ) -> None:
        self.source = source
        self.split, self.name, self.schema = split, self.source.name, self.source.schema
        self.order = (range(len(self.source)),)

    @property
    def builder(self) -> CorpusBuilder:
        """The builder behind a view of one split."""
        return cast(Split, self.source).builder

    @property
    def column_names(self) -> list[str]:
        """The columns, in order."""
        return list(self.schema.names)

    @property
    def features(self) -> datasets.Features:
        """The columns' types, as `datasets` names them."""
        return datasets.Features.from_arrow_schema(self.schema)

    @property
    def fingerprint(self) -> str:
        """Changes whenever the rows, their order or the columns could."""
        return f"{derive(self.source.fingerprint, repr(self.order), *self.schema.names):032x}"

    @property
    def vocab_size(self) -> int | None:  # type: ignore[override]
        """Of `sequences`, a number above every id; of a mixture of them, the largest; else None."""
        return self.source.vocab_size

    @property
    def block_size(self) -> int:  # type: ignore[override]
        block_size = self.source.block_size
        for step in self.order if block_size else ():
            block_size = math.gcd(
                block_size, step.start if isinstance(step, range) and step.step == 1 else 1
            )
        return block_size

    @property
    def size_runs(self) -> list[sizes.Run]:  # type: ignore[override]
        return [sizes.Run(len(self), self.source.row_bytes)]

    def bytes_of(self, rows: range) -> int:
        # Measured, since the view may hold few of the columns, or only the short rows.
        sample = rows[:: max(1, len(rows) // SIZE_SAMPLE)]
        table = self.table(np.array(sample, np.int64), self.schema)
        return int(table.nbytes * len(rows) // max(1, len(sample)))

    def table(self, indices: Array, schema: pa.Schema) -> pa.Table:
        return self.source.table(self._origins(indices), schema)

    make_batch = table

    def arrays(self, indices: Array, schema: pa.Schema, read: Reader) -> dict[str, Any]:
        return self.source.arrays(self._origins(indices), schema, read)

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
        if isinstance(index, Integral) or getattr(index, "ndim", None) == 0:
            origin = self._origins(np.array([self._position(index, "the view")]))
            return rows_from(self.source.arrays(origin, self.schema, numpy_cells))[0]
        return self.arrays(self._checked(index, "the view"), self.schema, numpy_column)

    def __getitems__(self, indices: Sequence[int]) -> list[dict[str, Any]]:
        return rows_from(self.arrays(self._checked(indices, "the view"), self.schema, numpy_cells))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        batch_rows = sizes.rows_within(sizes.BATCH_BYTES, self.row_bytes)
        for batch in sizes.pieces(range(len(self)), min(batch_rows, 1024)):
            yield from self.__getitems__(batch)

    def select_columns(self, names: str | Sequence[str]) -> Self:
        """A view of these columns alone. Costly ones that are left out are never made."""
        listed = [names] if isinstance(names, str) else at_most("names", names, 10_000)
        if not listed or len(set(listed)) < len(listed):
            raise ValueError(f"name one or more different columns, not {names!r}")
        chosen = [check_choice("column", name, self.schema.names) for name in listed]
        other = copy.copy(self)
        other.schema = fields_named(self.schema, chosen)
        return other

    def batch(
        self,
        batch_size: int,
        collate: Callable[[dict[str, Any]], Any] | None = None,
        drop_last_batch: bool = False,
    ) -> Batches:
        """Consecutive rows as ready batches, for `DataLoader(batches, batch_size=None)`."""
        batches = Batches(self, batch_size, collate, drop_last_batch)
        if self.block_size % batches.batch_size and len(batches) > 1:
            warnings.warn(
                f"batches of {batches.batch_size:,} cut across this mixture's blocks, so one may "
                "hold rows of several views; make block, and any rows before it, a multiple of the "
                "batch size, and shuffle or shard the batches rather than the rows",
                stacklevel=2,
            )
        return batches

    def to_table(self) -> pa.Table:
        """All the rows, as an Arrow table in memory, of 16 GB at most."""
        if len(self) * self.row_bytes > MEMORY_LIMIT < (size := self.bytes_of(range(len(self)))):
            raise ValueError(
                f"{self!r} would take {decimal(size)} in memory, past the limit of "
                f"{decimal(MEMORY_LIMIT)}; slice it, or use batch or to_dataset"
            )
        return self.table(np.arange(len(self)), self.schema)

    def to_dataset(
        self, cache_dir: str | os.PathLike[str] | None = None, num_proc: int | None = None
    ) -> datasets.Dataset:
        """All the rows as a `Dataset`, cached under the view's fingerprint."""
        return store([Slice(self, self.split, range(len(self)))], cache_dir, num_proc)[0]

    def to_iterable_dataset(self) -> datasets.IterableDataset:
        """All the rows as an `IterableDataset`, with features and shards. Nothing is stored."""
        return Slice(self, self.split, range(len(self))).stream()


def view(corpus: str, config: str | None = None, split: str = "train", **options: Any) -> View:
    """One split as a picklable map-style dataset that stores nothing: see `View`.

    As in `load`, a name with a `/` is a recipe repo on the Hub.
    """
    source = splits_of(corpus, config, options).source(split)
    return View(source, source.split)
