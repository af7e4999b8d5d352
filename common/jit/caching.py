"""The disk cache of compiled kernels: one file each, named by a digest of all that it depends on.

Numba's own cache notices edits only to the kernel's own file, and numbers its entries without a
lock. Here a file name always stands for the same code, so concurrent processes need no lock.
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

FORMAT = 1  # raise this when `synthsets.jit` would compile the same function differently
# The cache key holds the versions of these packages, so their code need not be hashed.
_VERSIONED_PACKAGES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}
_NUMBA_SETTINGS = ("OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "BOUNDSCHECK", "DEBUGINFO_DEFAULT")
_CHECKSUM_BYTES = 32

# The name of each kernel that this process compiled but could not save, with the reason.
unsaved: list[str] = []


def _is_versioned(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _VERSIONED_PACKAGES


def _walk_code(code: CodeType) -> Iterator[CodeType]:
    """Yield a code object, and those of all the functions that are nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _walk_code(constant)


def _overloads(function: FunctionType) -> list[Any]:
    """Return what `numba.extending.overload` compiles in place of a plain function."""
    numba_type = cpu_target.typing_context._lookup_global(function)
    templates = getattr(numba_type, "templates", ())
    return [getattr(template, "_overload_func", None) for template in templates]


@cache
def _names_read(code: CodeType) -> tuple[list[str], list[str]]:
    """Return the globals that the code reads, and every name that it might read from a module."""
    global_names: set[str] = set()
    attribute_names: set[str] = set()
    for block in _walk_code(code):
        instructions = dis.get_instructions(block)
        global_names.update(step.argval for step in instructions if step.opname == "LOAD_GLOBAL")
        attribute_names.update(block.co_names)
    return sorted(global_names), sorted(attribute_names)


def _function_parts(function: FunctionType) -> list[Any]:
    """Return a function's code and defaults, and every outside value that it uses."""
    global_names, attribute_names = _names_read(function.__code__)
    used = [function.__globals__.get(name) for name in global_names]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    for value in used:  # the list grows during the loop, to follow `package.module.CONSTANT`
        if isinstance(value, ModuleType) and not _is_versioned(value.__name__):
            members = [vars(value).get(name) for name in attribute_names]
            seen_modules = {id(item) for item in used if isinstance(item, ModuleType)}
            used += [member for member in members if id(member) not in seen_modules]
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__code__, defaults, used, _overloads(function)]


def _parts(value: Any) -> bytes | list[Any]:
    """Return the bytes that identify a simple value, or the values that make up a compound one."""
    if isinstance(value, enum.Enum):
        return [value.name, value.value]
    if value is None or isinstance(value, int | float | complex | str | bytes):
        return repr(value).encode()
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return repr((value.dtype, value.shape, value.strides)).encode() + value.tobytes()
    if type(value) is tuple:
        return list(value)
    if isinstance(value, tuple | list):  # a named tuple's field names count too
        return [getattr(value, "_fields", None), *value]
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
    if hasattr(value, "py_func"):  # a kernel, or any other function that Numba compiles
        return [value.py_func, value.targetoptions, value.locals]
    if hasattr(value, "_defn"):  # a Numba intrinsic
        return [value._defn]
    if isinstance(value, type | FunctionType) and _is_versioned(value.__module__):
        return f"{value.__module__}.{value.__qualname__}".encode()
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, enum.EnumMeta):
        return list(value)
    if isinstance(value, type) and issubclass(value, tuple | BaseException):
        fields = getattr(value, "_fields", 0), getattr(value, "_field_defaults", 0)
        return [value.__qualname__, *fields]
    if isinstance(value, type) or not _is_versioned(type(value).__module__):
        raise TypeError(f"cannot tell when {value!r} changes")
    return pickle.dumps(value)


def digest_of(*values: Any) -> str:
    """Hash the values, along with every function and constant that they use, in any file."""
    digest = hashlib.sha256()
    pending = list(values)
    # A function that comes up again is hashed as its number, so that recursion ends.
    function_numbers: dict[FunctionType, int] = {}
    while pending:
        value = pending.pop()
        if isinstance(value, FunctionType):
            if value in function_numbers:
                value = function_numbers[value]
            else:
                function_numbers[value] = len(function_numbers)
        parts = _parts(value)
        digest.update(f"{type(value).__name__} {len(parts)} ".encode())
        if isinstance(parts, bytes):
            digest.update(parts)
        else:
            pending += parts
    return digest.hexdigest()[:32]


def folders_for(function: Callable[..., Any]) -> list[Path]:
    """Return the cache folders to try, in order. A read-only one, as in an image, is still read."""
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR, "synthsets")]
    source = Path(inspect.getfile(function))
    user_folder = Path(AppDirs("numba", appauthor=False).user_cache_dir, "synthsets")
    if source.is_file():
        return [source.parent / "__pycache__", user_folder]
    return [user_folder]


class KernelCache:
    """A replacement for a Numba dispatcher's cache. If anything here fails, the kernel compiles."""

    cache_path = None  # `Dispatcher.stats` reads this

    def __init__(self, dispatcher: Any) -> None:
        self.dispatcher = dispatcher

    def _paths(self, signature: Any, context: Any) -> list[Path]:
        versions = FORMAT, sys.version, numba.__version__, llvmlite.__version__, np.__version__
        settings = [repr(getattr(config, name)) for name in _NUMBA_SETTINGS]
        cpu = context.codegen().magic_tuple()
        function = self.dispatcher.py_func
        key = digest_of(versions, settings, cpu, signature, function.__module__, self.dispatcher)
        name = f"{function.__name__.strip('<>')}-{key}.kernel"
        return [folder / name for folder in folders_for(function)]

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the compiled code for a signature, or None if it is not in the cache."""
        context.refresh()
        try:
            paths = self._paths(signature, context)
        except Exception:
            return None
        for path in paths:
            try:
                content = path.read_bytes()
                code = content[_CHECKSUM_BYTES:]
                # LLVM aborts the process on damaged code, so it must never see any.
                if content[:_CHECKSUM_BYTES] == _checksum(path, code):
                    return compiler.CompileResult._rebuild(context, *pickle.loads(code))
            except Exception:
                continue
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Save compiled code in the first folder that can be written."""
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
        """Do nothing, since no entry can be stale. `Dispatcher.recompile` calls this."""


def _checksum(path: Path, code: bytes) -> bytes:
    """Hash the file's name with its code, so that another kernel's file is refused too."""
    return hashlib.sha256(path.name.encode() + code).digest()


def _save(path: Path, code: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, _checksum(path, code) + code)
