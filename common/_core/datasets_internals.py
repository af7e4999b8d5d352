"""All that leans on undocumented behaviour of `datasets`. A test holds each, on every release."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from datasets import ReadInstruction
from datasets.exceptions import DatasetGenerationError

# A builder creates its cache folder even to stream, unless that is a URL, which it never opens.
NO_CACHE = "memory://synthsets"


def _feature(kind: pa.DataType) -> dict[str, Any]:
    if isinstance(kind, pa.ExtensionType):
        array = {"shape": list(kind.shape), "dtype": kind.value_type}
        return {"dtype": {f"array{len(kind.shape)}_d": array}}
    if pa.types.is_struct(kind):
        return {"struct": features_yaml(kind)}
    if isinstance(kind, pa.FixedSizeListType):
        return {"sequence": _feature(kind.value_type), "length": kind.list_size}
    if pa.types.is_large_list(kind):
        return {"large_list": _feature(kind.value_type)}
    if pa.types.is_list(kind) and pa.types.is_struct(kind.value_type):
        return {"list": features_yaml(kind.value_type)}  # `sequence` would mean a struct of lists
    if pa.types.is_list(kind):
        return {"sequence": _feature(kind.value_type)}
    return {"dtype": f"float{kind.bit_width}" if pa.types.is_floating(kind) else str(kind)}


def features_yaml(fields: pa.Schema | pa.StructType) -> list[dict[str, Any]]:
    """A card's features as every supported release reads them; the order of the keys matters."""
    return [{"name": field.name, **_feature(field.type)} for field in fields]


def saved_state(file_names: Sequence[str], fingerprint: str, split: str) -> dict[str, Any]:
    """The `state.json` that `save_to_disk` writes beside these Arrow files."""
    return {
        "_data_files": [{"filename": name} for name in file_names],
        "_fingerprint": fingerprint[:16],
        "_format_columns": None,
        "_format_kwargs": {},
        "_format_type": None,
        "_output_all_columns": False,
        "_split": split,
    }


class _RowCounts(dict[str, int]):
    """What `ReadInstruction` needs to know of the splits, found only for those that it names."""

    def __init__(self, count: Callable[[str], int]) -> None:
        self.count = count

    def __contains__(self, split: object) -> bool:
        return True  # `count` raises, naming the splits that there are

    def __missing__(self, split: str) -> int:
        return self.count(split)


def absolute_ranges(
    instruction: ReadInstruction, count: Callable[[str], int]
) -> list[tuple[str, range]]:
    """The split and the rows of each part of an instruction such as `train[10%:]+test`."""
    parts = instruction.to_absolute(_RowCounts(count))
    return [(part.splitname, range(part.from_, max(part.from_, part.to))) for part in parts]


@contextmanager
def interruptible() -> Iterator[None]:
    """With `num_proc`, `datasets` buries Ctrl-C under a timeout, as it waits for its workers."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, KeyboardInterrupt):
            cause = cause.__context__
        if cause is None:
            raise
        raise KeyboardInterrupt from None


class NamesItsFailure:
    """For a builder. `datasets` says only that an error occurred, and a worker loses the cause."""

    def _prepare_split_single(self, *args: Any, **kwargs: Any) -> Iterator[Any]:
        try:
            yield from super()._prepare_split_single(*args, **kwargs)  # type: ignore[misc]
        except DatasetGenerationError as error:
            cause, folder = error.__cause__ or error, self._cache_dir_root  # type: ignore[attr-defined]
            raise DatasetGenerationError(f"cannot store the rows in {folder}: {cause}") from cause


class OpensNoFiles:
    """For a builder that generates its rows, and so needs none of the patching for streaming."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Before 4.0, a builder from any other package puts a lock file beside its source, which
        # fails in a read-only install.
        self.__module__ = "datasets.packaged_modules.arrow.arrow"
        super().__init__(*args, **kwargs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # `DatasetBuilder`'s patches again, reading attributes that a recipe does not have.
        self.__dict__.update(state)
