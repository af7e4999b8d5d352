"""All the code that relies on undocumented behaviour of `datasets`. Each use has a test."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from datasets import ReadInstruction
from datasets.exceptions import DatasetGenerationError

# A builder creates its cache folder even to stream, unless that is a URL, which it never opens.
NO_CACHE = "memory://synthsets"


def _feature_yaml(arrow_type: pa.DataType) -> dict[str, Any]:
    if isinstance(arrow_type, pa.ExtensionType):
        array = {"shape": list(arrow_type.shape), "dtype": arrow_type.value_type}
        return {"dtype": {f"array{len(arrow_type.shape)}_d": array}}
    if pa.types.is_struct(arrow_type):
        return {"struct": features_yaml(arrow_type)}
    if isinstance(arrow_type, pa.FixedSizeListType):
        return {"sequence": _feature_yaml(arrow_type.value_type), "length": arrow_type.list_size}
    if pa.types.is_large_list(arrow_type):
        return {"large_list": _feature_yaml(arrow_type.value_type)}
    if pa.types.is_list(arrow_type) and pa.types.is_struct(arrow_type.value_type):
        # `datasets` would read a `sequence` of structs as a struct of lists.
        return {"list": features_yaml(arrow_type.value_type)}
    if pa.types.is_list(arrow_type):
        return {"sequence": _feature_yaml(arrow_type.value_type)}
    if pa.types.is_floating(arrow_type):
        return {"dtype": f"float{arrow_type.bit_width}"}
    return {"dtype": str(arrow_type)}


def features_yaml(fields: pa.Schema | pa.StructType) -> list[dict[str, Any]]:
    """Return a card's features in a form that every supported release reads. Key order matters."""
    return [{"name": field.name, **_feature_yaml(field.type)} for field in fields]


def saved_state(file_names: Sequence[str], fingerprint: str, split: str) -> dict[str, Any]:
    """Return the `state.json` that `save_to_disk` writes beside these Arrow files."""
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
    """Row counts by split, for `ReadInstruction`. A split is counted only when it is looked up."""

    def __init__(self, count: Callable[[str], int]) -> None:
        self.count = count

    def __contains__(self, split: object) -> bool:
        return True  # for an unknown split, `count` raises an error that lists the known ones

    def __missing__(self, split: str) -> int:
        return self.count(split)


def absolute_ranges(
    instruction: ReadInstruction, count: Callable[[str], int]
) -> list[tuple[str, range]]:
    """Return the split and the rows of each part of an instruction such as `train[10%:]+test`."""
    parts = instruction.to_absolute(_RowCounts(count))
    return [(part.splitname, range(part.from_, max(part.from_, part.to))) for part in parts]


@contextmanager
def interruptible() -> Iterator[None]:
    """Re-raise Ctrl-C, which `datasets` hides behind a timeout while it waits for its workers."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, KeyboardInterrupt):
            cause = cause.__context__
        if cause is None:
            raise
        raise KeyboardInterrupt from None


class ExplainErrorsMixin:
    """A mixin for builders that adds the cause and the cache folder to a failed build's message.

    `datasets` says only that an error occurred, and a worker process loses the chained cause.
    """

    def _prepare_split_single(self, *args: Any, **kwargs: Any) -> Iterator[Any]:
        try:
            yield from super()._prepare_split_single(*args, **kwargs)  # type: ignore[misc]
        except DatasetGenerationError as error:
            cause = error.__cause__ or error
            folder = self._cache_dir_root  # type: ignore[attr-defined]
            raise DatasetGenerationError(f"cannot store the rows in {folder}: {cause}") from cause


class NoFilePatchingMixin:
    """A mixin for builders that turns off the patching of file access that streaming installs.

    A builder that generates its rows opens no data files, so it needs none of that.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Pose as a builder of `datasets` itself. Before 4.0, any other builder puts a lock file
        # beside its source, which fails in a read-only install.
        self.__module__ = "datasets.packaged_modules.arrow.arrow"
        super().__init__(*args, **kwargs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Skip `DatasetBuilder.__setstate__`. It patches again, and reads attributes that a builder
        # made by `recipe()` does not have.
        self.__dict__.update(state)
