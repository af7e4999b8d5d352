"""Compiled kernels on disk, one file each, named by a digest of all that went into the code.

Numba's own cache looks only at the kernel's own file, and numbers its entries without a lock.
Here a name can only ever hold one thing, so processes that race need no lock either.
"""

import dis
import enum
import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import compiler, config, serialize
from numba.core.registry import cpu_target
from numba.misc.appdirs import AppDirs

from synthsets._core.files import write_atomically

FORMAT = 1  # raise it when `jit` would make different code of the same function
_VERSIONED = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}
_SETTINGS = ("OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "BOUNDSCHECK", "DEBUGINFO_DEFAULT")

# Why each kernel that this process compiled and could not keep was not kept.
unsaved: list[str] = []


def _is_versioned(module: str | None) -> bool:
    """Whether the versions in the key already stand for everything in this module."""
    return (module or "").partition(".")[0] in _VERSIONED


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _overloads(function: FunctionType) -> list[Any]:
    """What `numba.extending.overload` compiles in a plain function's place."""
    known = cpu_target.typing_context._lookup_global(function)
    return [getattr(each, "_overload_func", None) for each in getattr(known, "templates", ())]


@cache
def _names(code: CodeType) -> tuple[list[str], list[str]]:
    """The globals that the code reads, and all that it might read from a module."""
    steps = (step for each in _nested(code) for step in dis.get_instructions(each))
    read = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    return sorted(read), sorted({name for each in _nested(code) for name in each.co_names})


def _function_parts(function: FunctionType) -> list[Any]:
    names, attributes = _names(function.__code__)
    used = [function.__globals__.get(name) for name in names]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    for value in used:  # grows, to follow `package.module.CONSTANT`
        if isinstance(value, ModuleType) and not _is_versioned(value.__name__):
            members = [vars(value).get(name) for name in attributes]
            modules = [each for each in used if isinstance(each, ModuleType)]
            used += [each for each in members if all(each is not known for known in modules)]
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__code__, defaults, used, _overloads(function)]


def _parts(value: Any) -> bytes | list[Any]:
    """A value's own bytes, or else the values that it is made of."""
    if isinstance(value, enum.Enum):
        return [value.name, value.value]
    if value is None or isinstance(value, int | float | complex | str | bytes):
        return repr(value).encode()
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return repr((value.dtype, value.shape, value.strides)).encode() + value.tobytes()
    if isinstance(value, tuple | list):
        return [getattr(value, "_fields", None), *value] if type(value) is not tuple else [*value]
    if isinstance(value, dict):
        return [*value.keys(), *value.values()]
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, ModuleType):
        return value.__name__.encode()
    if isinstance(value, CodeType):
        names = value.co_names, value.co_varnames, value.co_freevars
        return [value.co_code, value.co_exceptiontable, value.co_consts, value.co_argcount, names]
    if isinstance(value, numba.types.Dispatcher):
        raise TypeError("it takes a function as an argument")
    if isinstance(value, numba.types.Type):
        return [value.name, value.key]
    if hasattr(value, "py_func"):
        return [value.py_func, value.targetoptions, value.locals]
    if hasattr(value, "_defn"):  # an intrinsic
        return [value._defn]
    if isinstance(value, type | FunctionType) and _is_versioned(value.__module__):
        return f"{value.__module__}.{value.__qualname__}".encode()
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, enum.EnumMeta):
        return list(value)
    if isinstance(value, type) and issubclass(value, tuple | BaseException):
        return [value.__qualname__, *(getattr(value, n, 0) for n in ("_fields", "_field_defaults"))]
    if isinstance(value, type) or not _is_versioned(type(value).__module__):
        raise TypeError(f"cannot tell when {value!r} changes")
    return pickle.dumps(value)


def digest_of(*values: Any) -> str:
    """Changes with the values, and with every callee and constant that they use, in any file."""
    digest, pending = hashlib.sha256(), list(values)
    followed: dict[FunctionType, int] = {}
    while pending:
        value = pending.pop()
        if isinstance(value, FunctionType):
            if value in followed:
                value = followed[value]
            else:
                followed[value] = len(followed)
        parts = _parts(value)
        digest.update(f"{type(value).__name__} {len(parts)} ".encode())
        if isinstance(parts, bytes):
            digest.update(parts)
        else:
            pending += parts
    return digest.hexdigest()[:32]


def folders_for(function: Callable[..., Any]) -> list[Path]:
    """Where to look, and to save, in order. Reading needs no right to write, as in an image."""
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR, "synthsets")]
    source = Path(inspect.getfile(function))
    beside = [source.parent / "__pycache__"] if source.is_file() else []
    return [*beside, Path(AppDirs("numba", appauthor=False).user_cache_dir, "synthsets")]


class KernelCache:
    """Takes the place of a dispatcher's cache. Whatever goes wrong here, the kernel compiles."""

    cache_path = None  # read by `Dispatcher.stats`

    def __init__(self, dispatcher: Any) -> None:
        self.dispatcher = dispatcher

    def _paths(self, signature: Any, context: Any) -> list[Path]:
        versions = FORMAT, sys.version, numba.__version__, llvmlite.__version__, np.__version__
        settings = [repr(getattr(config, name)) for name in _SETTINGS]
        cpu, function = context.codegen().magic_tuple(), self.dispatcher.py_func
        key = digest_of(versions, settings, cpu, signature, function.__module__, self.dispatcher)
        name = f"{function.__name__.strip('<>')}-{key}.kernel"
        return [folder / name for folder in folders_for(function)]

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            paths = self._paths(signature, context)
        except Exception:
            return None
        for path in paths:
            try:
                content = path.read_bytes()
                # LLVM aborts the process on damaged code, so it must never see any.
                if content[:32] == hashlib.sha256(path.name.encode() + content[32:]).digest():
                    return compiler.CompileResult._rebuild(context, *pickle.loads(content[32:]))
            except Exception:
                continue
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            if compiled.library.has_dynamic_globals:
                raise ValueError("it holds an address, such as that of a global array over 1 MB")
            code = serialize.dumps(compiled._reduce())
            *preferred, last = self._paths(signature, compiled.target_context)
            for path in preferred:
                try:
                    return _save(path, code)
                except OSError:
                    continue
            _save(last, code)
        except Exception as error:
            unsaved.append(f"{self.dispatcher.py_func.__name__}: {error}")

    def flush(self) -> None:
        """Called by `Dispatcher.recompile`. No entry can be stale, so none is dropped."""


def _save(path: Path, code: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, hashlib.sha256(path.name.encode() + code).digest() + code)
