"""The solver's results, its kernels and its cache."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import datasets
import numba
import numpy as np
import pytest
import support
from reference_impl import salem_spencer as reference

import synthsets
from synthsets import extremal
from synthsets.extremal import Extremal, roots, search, solver, validate

(OEIS,) = support.reference("extremal_oeis.json")
SET_COUNTS = OEIS["A262347_counts_from_n_1"]
MIN_N_BY_SIZE = OEIS["A065825_least_n_for_each_size"]
KERNELS = [
    (search, "_advance"),
    (roots, "_set_bits"),
    (roots, "_find_nearest"),
    (roots, "_mark_growable"),
    (validate, "_inspect_sets"),
]


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    """Give the solver an empty cache, and return its folder."""
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path)
    return tmp_path / "synthsets" / "extremal" / "v1"


@pytest.fixture
def solved_ns(monkeypatch):
    """Return a list that records each n that is solved and not read from the cache."""
    ns = []
    solve_next = solver.solve_next

    def record_and_solve(solved, pool):
        ns.append(len(solved) + 1)
        return solve_next(solved, pool)

    monkeypatch.setattr(solver, "solve_next", record_and_solve)
    return ns


def as_lists(solved):
    return [sets.tolist() for sets in solved]


@pytest.mark.parametrize("threads", [1, 3])
def test_small_n_equal_brute_force(cache_folder, threads):
    assert as_lists(extremal.solve(24, threads)) == reference.optimal_sets_up_to(24)


def test_counts_and_sizes_equal_the_oeis():
    solved = extremal.solve(120)
    assert list(map(len, solved)) == SET_COUNTS[:120]
    sizes = [sets.shape[1] for sets in solved]
    assert [sizes.index(size) + 1 for size in range(1, 31)] == MIN_N_BY_SIZE[:30]


@pytest.mark.slow
def test_a_set_wider_than_a_nodes_128_bits_is_found_whole():
    # Take the first 32 numbers with no 2 in base 3, and move the upper half further out.
    cantor = [int(f"{number:b}", 3) for number in range(32)]
    wide_set = [*cantor[:16], *(number + 15 for number in cantor[16:])]
    assert reference.is_free(wide_set)
    assert wide_set[-1] == 136

    # Solving n = 137 takes minutes, so search only from this set's prefix.
    prefix_length = 19
    prefix = sum(1 << number for number in wide_set if number < prefix_length)
    windows = search._windows(137, 32, [0, *MIN_N_BY_SIZE])
    sets = search._search(137, windows, prefix_length, np.array([prefix], np.uint64)).tolist()
    assert wide_set in sets
    assert all(map(reference.is_free, sets))


def test_no_step_of_the_search_can_be_a_word_long():
    # Past the table, assume the shortest possible spans, which give the widest windows.
    spans = [0, *MIN_N_BY_SIZE, 138, 139]
    for n in range(3, search.MAX_N + 1):
        size = sum(0 < span < n for span in spans[:34])
        prefix_length = n // search.PREFIX_DIVISOR
        first_window_ends = search._windows(n, size, spans)[1:-1, 0, 0]
        for end, span in zip(first_window_ends, spans[1:], strict=False):
            assert end - max(prefix_length, span) < 64


def test_compile_kernels_runs_every_signature_even_with_the_answers_cached(monkeypatch):
    extremal.solve(12)
    signatures = set()

    def recording(kernel):
        def call(*arguments):
            signatures.add((kernel, *map(numba.typeof, arguments)))
            return kernel(*arguments)

        return call

    for module, name in KERNELS:
        monkeypatch.setattr(module, name, recording(getattr(module, name)))
    Extremal.compile_kernels()
    compiled = set(signatures)
    assert len(compiled) == len(KERNELS)

    for config in Extremal.BUILDER_CONFIGS:
        builder = Extremal.recipe(config.name, max_n=12)
        builder.validate(builder.table(config.listed_splits[0], [0]))
    synthsets.prompts("extremal", "gemma4_ssset_roots", "train", max_n=12, shots=1)[0]
    assert signatures == compiled


def test_an_interrupted_solve_resumes(cache_folder, solved_ns, monkeypatch):
    write_cache = solver._write_cache

    def interrupt_at_21(path, sets):
        if path.stem == "21":
            raise KeyboardInterrupt
        write_cache(path, sets)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(solver, "_write_cache", interrupt_at_21)
        extremal.solve(30)
    solved_ns.clear()
    assert extremal.r3(30) == 12
    assert solved_ns == list(range(21, 31))


def test_a_damaged_cache_is_solved_again(cache_folder, solved_ns):
    expected = as_lists(extremal.solve(30))
    (cache_folder / "7.sets").write_bytes(b"")
    (cache_folder / "12.sets").write_bytes((cache_folder / "12.sets").read_bytes()[:-1] + b"\x01")
    (cache_folder / "20.sets").write_bytes((cache_folder / "19.sets").read_bytes())
    solved_ns.clear()
    assert as_lists(extremal.solve(30)) == expected
    assert solved_ns == [7, 12, 20]


@pytest.mark.slow
def test_concurrent_processes_share_one_cache(cache_folder, solved_ns, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path))
    code = "from synthsets.extremal import solve; print(sum(map(len, solve(90))))"
    processes = [
        subprocess.Popen([sys.executable, "-P", "-c", code], stdout=subprocess.PIPE)
        for _ in range(3)
    ]
    total = sum(SET_COUNTS[:90])
    assert [int(process.communicate()[0]) for process in processes] == [total] * 3
    assert sum(map(len, extremal.solve(90))) == total
    assert solved_ns == []


def test_without_a_writable_cache_a_process_solves_each_n_once(solved_ns, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "file" / "cache")
    assert [extremal.r3(n) for n in (20, 9, 20)] == [9, 5, 9]
    assert synthsets.view("extremal", "salem_spencer", "train", max_n=27)[26]["optimal_size"] == 11
    assert solved_ns == list(range(1, 28))


def test_the_solver_takes_only_the_cores_that_it_is_given(cache_folder, monkeypatch):
    pool_sizes = []

    def make_pool(threads):
        pool_sizes.append(threads)
        return ThreadPoolExecutor(threads)

    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {4, 5, 6}, raising=False)
    monkeypatch.setattr(solver, "ThreadPoolExecutor", make_pool)
    extremal.solve(3)
    assert pool_sizes == [3]


def test_an_n_past_the_limit_is_refused_with_the_cost(cache_folder):
    with pytest.raises(ValueError, match=r"max_n is 151, past the limit of 150: .* minutes"):
        extremal.solve(151)
    assert not cache_folder.exists()
