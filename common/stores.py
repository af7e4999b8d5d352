"""A split as a Zarr store (format 2, consolidated), either built or generated as it is read."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from synthsets.arrays import Array

__all__ = ["Variable", "ZarrCorpus", "ZarrStore"]


class Variable(NamedTuple):
    """One array of a Zarr store. Its first axis is the rows.

    Attributes:
        dims: The name of each axis, for xarray.
        row_shape: The shape of one row.
        dtype: The name of a NumPy dtype.
        chunk_rows: The number of rows in a chunk.
        hub_chunk_rows: A multiple of that for `push`, since the Hub limits the files in a folder.
    """

    dims: tuple[str, ...]
    row_shape: tuple[int, ...]
    dtype: str
    chunk_rows: int
    hub_chunk_rows: int | None = None

    @property
    def row_bytes(self) -> int:
        return math.prod(self.row_shape) * np.dtype(self.dtype).itemsize

    @property
    def fill_value(self) -> str | None:
        # A missing chunk reads as this. Integers have none, and so read as zeros, because xarray
        # would convert them to floats in order to mask the fill value.
        return "NaN" if np.dtype(self.dtype).kind == "f" else None

    def chunk_key(self, chunk: int) -> str:
        return str(chunk) + ".0" * len(self.row_shape)

    def chunks_of(self, rows: range) -> range:
        # The numbers of the chunks that hold these rows. The end is rounded up.
        return range(rows.start // self.chunk_rows, -(-rows.stop // self.chunk_rows))

    def padded(self, values: Array) -> Array:
        # Zarr rejects a short last chunk, so fill it up with zeros.
        missing = self.chunk_rows - len(values)
        if not missing:
            return values
        return np.pad(values, [(0, missing)] + [(0, 0)] * len(self.row_shape))


class ZarrStore(ABC):
    """A split as named arrays. A subclass sets the attributes, and defines `read` and `validate`.

    Attributes:
        name: The name of the store's folder.
        rows: The number of rows.
        variables: The arrays, by name. The first must be in every store, and each `chunk_rows`
            must divide the larger ones.
    """

    name: str
    rows: int
    variables: Mapping[str, Variable]

    @property
    def step(self) -> int:
        return min(variable.chunk_rows for variable in self.variables.values())

    @abstractmethod
    def read(self, variable: str, rows: range) -> Array:
        """Generate part of one array.

        Args:
            variable: The array's name.
            rows: The rows to make.

        Returns:
            The values, in the variable's dtype.
        """

    @abstractmethod
    def validate(self, arrays: Mapping[str, Array], first_row: int) -> None:
        """Raise `InvalidRow` unless some consecutive rows are valid.

        Args:
            arrays: Those rows of each array that the store has, by name.
            first_row: The index of the first of them.
        """

    def array_documents(self, compressor: Mapping[str, Any] | None) -> dict[str, Any]:
        # The JSON metadata of every array, by its path in the store.
        documents: dict[str, Any] = {}
        for name, variable in self.variables.items():
            documents[f"{name}/.zattrs"] = {"_ARRAY_DIMENSIONS": variable.dims}
            documents[f"{name}/.zarray"] = {
                "zarr_format": 2,
                "shape": [self.rows, *variable.row_shape],
                "chunks": [variable.chunk_rows, *variable.row_shape],
                "dtype": np.dtype(variable.dtype).str,
                "compressor": compressor,
                "fill_value": variable.fill_value,
                "filters": None,
                "order": "C",
            }
        return documents


class ZarrCorpus(ABC):
    """The two methods that a builder defines to get `build --format zarr` and virtual stores."""

    @abstractmethod
    def zarr_store(self, split: str) -> ZarrStore:
        """Describe a split as a store.

        Args:
            split: The name of a split.

        Returns:
            The store that `build` writes.
        """

    @classmethod
    @abstractmethod
    def zarr_store_named(cls, name: str, **options: Any) -> ZarrStore:
        """Describe the virtual store at `synthsets://CORPUS/NAME`.

        Args:
            name: The store's name in that URL.
            **options: The corpus's options.

        Returns:
            The store, whose chunks are generated as they are read.
        """


class _NoZarrLayout(AttributeError, ValueError):
    pass


class NoZarr:
    """A placeholder for a `ZarrCorpus` method. Reading it raises, and `hasattr` gives False."""

    def __get__(self, builder: Any, corpus: Any) -> Any:
        name = getattr(corpus, "NAME", corpus.__name__)
        raise _NoZarrLayout(f"{name} has no Zarr layout; choose parquet or arrow")


def group_documents(documents: Mapping[str, Any]) -> dict[str, Any]:
    """Return the top-level JSON files of a store whose arrays have this metadata."""
    group: dict[str, Any] = {".zgroup": {"zarr_format": 2}}
    consolidated = {"zarr_consolidated_format": 1, "metadata": group | dict(documents)}
    return group | {".zmetadata": consolidated}
