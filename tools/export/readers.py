"""Reads stored rows back in bounded memory."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from synthsets._core import sizes
from synthsets.arrays import Array, require_columns
from synthsets.stores import ZarrStore

ZARR_READ_BYTES = 64_000_000


def read_tables(path: Path, row_bytes: int) -> Iterator[pa.Table]:
    """Yield the rows of a Parquet file or an Arrow stream, a batch at a time."""
    if path.suffix == ".parquet":
        batch_rows = sizes.rows_within(sizes.BATCH_BYTES, row_bytes)
        batches = pq.ParquetFile(path, pre_buffer=False).iter_batches(batch_rows, use_threads=False)
    else:
        batches = pa.ipc.open_stream(pa.OSFile(str(path)))
    for batch in batches:
        batch.validate(full=True)
        yield pa.Table.from_batches([batch])


def read_store(
    path: Path, store: ZarrStore, rows: range | None = None
) -> Iterator[tuple[range, dict[str, Array]]]:
    """Yield each batch's rows and arrays, read through `xarray` as users read them.

    `path` must hold the store's first variable. The others are read if they are there.
    """
    import xarray

    stored = xarray.open_zarr(path, chunks=None)
    first_variable = next(iter(store.variables))
    require_columns(list(map(str, stored.data_vars)), [first_variable])
    names = [name for name in store.variables if name in stored]
    row_bytes = sum(store.variables[name].row_bytes for name in names)
    if rows is None:
        rows = range(len(stored[first_variable]))
    for batch in sizes.split_by_rows(rows, sizes.rows_within(ZARR_READ_BYTES, row_bytes)):
        yield batch, {name: stored[name][batch.start : batch.stop].to_numpy() for name in names}
