"""A split as a Zarr store (format 2, consolidated), whether built or virtual."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from synthsets.arrays import Array

__all__ = ["ZarrCorpus"]


class Variable(NamedTuple):
    dims: tuple[str, ...]
    row_shape: tuple[int, ...]
    dtype: str
    chunk_rows: int
    hub_chunk_rows: int | None = None  # a multiple of that, since the Hub limits a folder's files

    @property
    def row_bytes(self) -> int:
        return math.prod(self.row_shape) * np.dtype(self.dtype).itemsize

    def chunk_key(self, chunk: int) -> str:
        return str(chunk) + ".0" * len(self.row_shape)

    def chunks_of(self, rows: range) -> range:
        return range(rows.start // self.chunk_rows, -(-rows.stop // self.chunk_rows))

    def padded(self, values: Array) -> Array:
        """Zarr rejects a short last chunk."""
        missing = self.chunk_rows - len(values)
        return (
            np.pad(values, [(0, missing)] + [(0, 0)] * len(self.row_shape)) if missing else values
        )


class ZarrStore(ABC):
    name: str
    rows: int
    # The first is always present. Each one's chunk_rows divides those that are larger.
    variables: Mapping[str, Variable]

    @property
    def step(self) -> int:
        return min(variable.chunk_rows for variable in self.variables.values())

    @abstractmethod
    def read(self, variable: str, rows: range) -> Array:
        """Generate one variable, in its dtype."""

    @abstractmethod
    def validate(self, arrays: Mapping[str, Array], first_row: int) -> None:
        """Raise `InvalidRow` unless these rows of a store's variables are valid."""

    def array_documents(self, compressor: Mapping[str, Any] | None) -> dict[str, Any]:
        documents: dict[str, Any] = {}
        for name, variable in self.variables.items():
            documents[f"{name}/.zattrs"] = {"_ARRAY_DIMENSIONS": variable.dims}
            documents[f"{name}/.zarray"] = {
                "zarr_format": 2,
                "shape": [self.rows, *variable.row_shape],
                "chunks": [variable.chunk_rows, *variable.row_shape],
                "dtype": np.dtype(variable.dtype).str,
                "compressor": compressor,
                "fill_value": None,  # xarray would read a fill value of 0 as NaN
                "filters": None,
                "order": "C",
            }
        return documents


class ZarrCorpus(Protocol):
    """What a builder adds to get `build --format zarr` and virtual stores."""

    def zarr_store(self, split: str) -> ZarrStore:
        """The split's store, for `build`."""

    @classmethod
    def zarr_store_named(cls, name: str, **options: Any) -> ZarrStore:
        """The store behind `synthsets://CORPUS/<name>`."""


class _NoZarrLayout(AttributeError, ValueError):
    pass


class NoZarr:
    """Stands for a method of `ZarrCorpus` that a corpus lacks: to `hasattr` it is not there."""

    def __get__(self, builder: Any, corpus: Any) -> Any:
        name = getattr(corpus, "NAME", corpus.__name__)
        raise _NoZarrLayout(f"{name} has no Zarr layout; choose parquet or arrow")


def group_documents(documents: Mapping[str, Any]) -> dict[str, Any]:
    """The files at the top of a store that holds these documents."""
    group: dict[str, Any] = {".zgroup": {"zarr_format": 2}}
    return group | {
        ".zmetadata": {"zarr_consolidated_format": 1, "metadata": group | dict(documents)}
    }
