"""Kernels are cached on disk, and no edit, damage or other process makes them run stale code."""

import errno
import importlib
import itertools
import pickle
import signal
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import bytecode, codegen, config
from support import run

from synthsets.jit import caching, inline, kernel
from synthsets.jit.instructions import leading_zeros, popcount, trailing_zeros

# Each kind of dependency adds 1 to a different digit of `total(0)`, which is 111111.
FILES = {
    "other_package/__init__.py": "from other_package import constants, helpers",
    "other_package/constants.py": """
import enum, numpy as np
OFFSET = 1
TABLE = np.array([10, 20])
class Sign(enum.IntEnum):
    PLUS = 100
""",
    "other_package/helpers.py": """
import numba
from numba.extending import overload
from synthsets.jit import inline
from other_package.constants import TABLE, Sign
@numba.njit
def foreign(): return 1000
def stub(): pass
@overload(stub)
def _stub(): return lambda: 10000
@inline
def look_up(row, extra=100000): return TABLE[row] + Sign.PLUS.value + foreign() + stub() + extra
""",
    "user.py": """
import other_package
from other_package.helpers import look_up
from synthsets.jit import kernel
@kernel
def total(row): return look_up(row) + other_package.constants.OFFSET
""",
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(caching, "unsaved", [])
    return tmp_path / "cache" / "synthsets"


@pytest.fixture
def import_total(tmp_path, monkeypatch, cache):
    """Return a function that edits `FILES`, and imports `total` as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "other_package").mkdir()

    def forget():
        for name in [name for name in sys.modules if name.startswith(("other_package", "user"))]:
            del sys.modules[name]

    def load(old="", new=""):
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new))
        forget()
        importlib.invalidate_caches()
        return importlib.import_module("user").total

    yield load
    forget()


def adder(amount):
    def add(number):
        return number + amount

    return kernel(add)


def was_cached(compiled):
    return bool(compiled.stats.cache_hits) and not compiled.stats.cache_misses


@pytest.mark.floors
@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("OFFSET = 1", "OFFSET = 2", 111112),
        ("[10, 20]", "[30, 20]", 111131),
        ("PLUS = 100", "PLUS = 200", 111211),
        ("return 1000", "return 2000", 112111),
        ("lambda: 10000", "lambda: 20000", 121111),
        ("extra=100000", "extra=200000", 211111),
        ("+ extra", "- extra", -88889),
    ],
)
def test_an_edit_to_any_callee_or_constant_compiles_again(import_total, old, new, expected):
    assert import_total()(0) == 111111
    assert import_total(old, new)(0) == expected
    unedited = import_total()
    assert unedited(0) == 111111
    assert was_cached(unedited)


def test_a_constant_changed_while_running_is_not_cached_with_its_old_value(import_total):
    total = import_total()
    total(0)
    sys.modules["other_package.helpers"].TABLE = np.array([30, 20])
    total(np.int32(0))
    kernel(total.py_func)(0)
    assert import_total("[10, 20]", "[30, 20]")(0) == 111131


def test_each_closure_and_signature_has_its_own_entry(cache):
    for _ in range(2):
        one, two = adder(1), adder(2)
        assert (one(1), two(1), one(0.5)) == (2, 3, 1.5)
    assert was_cached(one) and was_cached(two)
    assert len(list(cache.iterdir())) == 3


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (codegen.CPUCodegen, "magic_tuple", lambda _: ("x86_64", "another", "+avx512f")),
        (numba, "__version__", "0.0.1"),
        (config, "BOUNDSCHECK", 1),
    ],
)
def test_another_cpu_or_compiler_gets_a_separate_entry(cache, owner, name, value):
    adder(1)(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, value)
        elsewhere = adder(1)
        assert elsewhere(1) == 2
    assert not was_cached(elsewhere)
    assert len(list(cache.iterdir())) == 2


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "swapped"])
def test_a_damaged_entry_is_compiled_and_saved_again(cache, damage):
    adder(1)(1)
    (path,) = cache.iterdir()
    adder(2)(1)
    (other,) = set(cache.iterdir()) - {path}
    good = path.read_bytes()
    flipped = good[:900] + bytes([good[900] ^ 1]) + good[901:]
    damaged = {"empty": b"", "cut": good[:900], "flipped": flipped, "swapped": other.read_bytes()}
    path.write_bytes(damaged[damage])
    first, second = adder(1), adder(1)
    assert (first(1), second(1)) == (2, 2)
    assert (was_cached(first), was_cached(second)) == (False, True)


def test_a_kernel_runs_on_a_full_disk_and_leaves_no_partial_file(cache, monkeypatch):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    assert adder(1)(1) == 2
    assert not list(cache.iterdir())
    assert "No space left" in caching.unsaved[0]


def test_a_read_only_folder_is_read_and_new_entries_go_to_the_next(cache, monkeypatch):
    folders = [cache / "install", cache / "home"]
    monkeypatch.setattr(caching, "folders_for", lambda _: folders)
    adder(1)(1)
    write = caching.write_atomically

    def refuse_install(path, content):
        if path.parent == folders[0]:
            raise PermissionError(path)
        write(path, content)

    monkeypatch.setattr(caching, "write_atomically", refuse_install)
    adder(2)(1)
    one, two = adder(1), adder(2)
    assert (one(1), two(1)) == (2, 3)
    assert was_cached(one) and was_cached(two)
    assert [len(list(folder.iterdir())) for folder in folders] == [1, 1]


def test_a_kernel_that_cannot_be_cached_runs(cache):
    large = np.arange(200_000)
    assert kernel(lambda index: large[index])(7) == 7
    assert kernel(lambda function: function(1))(adder(1)) == 2
    assert len(caching.unsaved) == 2
    assert not cache.exists()


def test_ctrl_c_inside_an_llvm_callback_stops_the_compiling(cache, monkeypatch):
    library = codegen.JITCodeLibrary

    def press_ctrl_c(self, compiled):
        # Numba sets `_compiled` inside a ctypes callback, which would swallow the exception.
        if compiled:
            signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            interrupting = property(lambda _: False, press_ctrl_c)
            patch.setattr(library, "_compiled", interrupting, raising=False)
            adder(1)(1)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, previous)
    assert adder(1)(1) == 2


@inline
def _bits(word):
    return popcount(word), leading_zeros(word), trailing_zeros(word)


@kernel
def _factorial(number):
    return 1 if number < 2 else number * _factorial(number - 1)


def test_a_callee_gets_no_wrapper_or_entry_until_python_calls_it(cache):
    caller = kernel(lambda word: (_bits(word), _factorial(word & 7)))
    assert caller(np.uint64(0b1101)) == ((3, 60, 0), 120)
    assert not _bits.signatures
    assert len(list(cache.iterdir())) == 1
    assert (_bits(np.uint64(0)), _factorial(4)) == ((0, 64, 64), 24)


def test_callees_with_the_same_numba_id_are_not_confused(cache, monkeypatch):
    def sum_leaves(value):
        @kernel
        def count(depth):  # recursive, so that it keeps a symbol of its own
            return value if depth == 0 else count(depth - 1) + count(depth // 2)

        # Restart the counter of ids, as a new process would.
        monkeypatch.setattr(bytecode.FunctionIdentity, "_unique_ids", itertools.count(10**6))
        return kernel(lambda depth: count(depth))(4)

    assert (sum_leaves(1), sum_leaves(100)) == (10, 1000)


def test_a_kernel_pickles_for_another_process(cache):
    sent = adder(1)
    pickled = pickle.dumps(sent)
    del sent._memo[sent._uuid]  # otherwise unpickling returns the same object
    received = pickle.loads(pickled)
    assert received is not sent
    assert received(1) == 2


PROGRAM = """
import sys, numpy as np
from synthsets.jit import kernel
def scaled(factor):
    return kernel(lambda word: word * factor + np.zeros(1, np.int64)[0])
print(*(scaled(int(factor))(2**62) for factor in sys.argv[1:]))
"""


@pytest.mark.slow
def test_processes_share_entries_warn_once_and_ignore_disable_jit(tmp_path):
    def outputs_and_warnings(*factors, **env):
        env["NUMBA_CACHE_DIR"] = tmp_path
        process = run(sys.executable, "-P", "-c", PROGRAM, *factors, env=env)
        return list(map(int, process.stdout.split())), process.stderr.count("compiling")

    # 4 * 2**62 wraps around to 0 only in compiled code.
    assert outputs_and_warnings(4, 0, NUMBA_DISABLE_JIT=1) == ([0, 0], 1)
    assert outputs_and_warnings(0, 4) == ([0, 0], 0)


def test_kernels_run_where_no_cache_can_be_written():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # Numba finds no cache folder for this source
    assert kernel(namespace["double"])(21) == 42
