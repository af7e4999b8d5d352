"""Reading stored rows back in bounded memory."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from synthsets._core import sizes
from synthsets.arrays import Array, require_columns
from synthsets.stores import ZarrStore

ZARR_READ_BYTES = 64_000_000


def read_tables(path: Path, row_bytes: int) -> Iterator[pa.Table]:
    """A Parquet file or an Arrow stream, a batch at a time."""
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
    """Those of the store's variables that `path` holds, as `xarray` gives them to users."""
    import xarray

    stored = xarray.open_zarr(path, chunks=None)
    main = next(iter(store.variables))
    require_columns(list(map(str, stored.data_vars)), [main])
    names = [name for name in store.variables if name in stored]
    step = sizes.rows_within(
        ZARR_READ_BYTES, sum(store.variables[name].row_bytes for name in names)
    )
    for piece in sizes.pieces(range(len(stored[main])) if rows is None else rows, step):
        yield piece, {name: stored[name][piece.start : piece.stop].to_numpy() for name in names}
