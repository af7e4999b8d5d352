import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import datasets
import numba
import numpy as np
import pytest
from reference_impl import salem_spencer as twin
from support import reference

import synthsets
from synthsets import extremal
from synthsets.extremal import roots, search, solver, validate

(OEIS,) = reference("extremal_oeis.json")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path)
    return tmp_path / "synthsets" / "extremal" / "v1"


@pytest.fixture
def solved_ns(monkeypatch):
    ns, solve_next = [], solver.solve_next

    def recording(solved, pool):
        ns.append(len(solved) + 1)
        return solve_next(solved, pool)

    monkeypatch.setattr(solver, "solve_next", recording)
    return ns


def as_lists(solved):
    return [sets.tolist() for sets in solved]


@pytest.mark.parametrize("threads", [1, 3])
def test_small_n_equal_brute_force(cache, threads):
    assert as_lists(extremal.solve(24, threads)) == twin.optimal_sets_up_to(24)


def test_counts_and_sizes_equal_the_oeis():
    solved = extremal.solve(120)
    assert list(map(len, solved)) == OEIS["A262347_counts_from_n_1"][:120]
    sizes = [sets.shape[1] for sets in solved]
    assert [sizes.index(size) + 1 for size in range(1, 31)] == OEIS[
        "A065825_least_n_for_each_size"
    ][:30]


@pytest.mark.slow
def test_sets_longer_than_two_words_come_back_whole():
    # The 32 numbers without a 2 in base 3, spread out: wider than a node's 128 bits of history.
    cantor = [int(f"{number:b}", 3) for number in range(32)]
    wide = [*cantor[:16], *(number + 15 for number in cantor[16:])]
    assert twin.is_free(wide) and wide[-1] == 136
    spans = [0, *OEIS["A065825_least_n_for_each_size"]]
    prefix = np.array([sum(1 << number for number in wide if number < 19)], np.uint64)
    found = search._search(137, search._windows(137, 32, spans), 19, prefix).tolist()
    assert wide in found
    assert all(map(twin.is_free, found))


def test_no_step_of_the_search_can_be_a_word_long():
    # Past the table, the shortest spans that could be, which give the widest windows.
    spans = [0, *OEIS["A065825_least_n_for_each_size"], 138, 139]
    for n in range(3, search.MAX_N + 1):
        size = sum(0 < span < n for span in spans[:34])
        ends = search._windows(n, size, spans)[1:-1, 0, 0]
        assert all(end - max(n // 7, span) < 64 for end, span in zip(ends, spans[1:], strict=False))


def test_compile_kernels_runs_every_signature_even_with_the_answers_cached(monkeypatch):
    extremal.solve(12)
    seen, kernels = (
        set(),
        {
            search: ["_advance"],
            roots: ["_set_bits", "_find_nearest", "_find_room"],
            validate: ["_inspect"],
        },
    )

    def spy(kernel):
        def call(*arguments):
            seen.add((kernel, *map(numba.typeof, arguments)))
            return kernel(*arguments)

        return call

    for module, names in kernels.items():
        for name in names:
            monkeypatch.setattr(module, name, spy(getattr(module, name)))
    extremal.Extremal.compile_kernels()
    compiled = set(seen)
    for config in extremal.Extremal.BUILDER_CONFIGS:
        builder = extremal.Extremal.recipe(config.name, max_n=12)
        builder.validate(builder.table(config.listed_splits[0], [0]))
    synthsets.prompts("extremal", "gemma4_ssset_roots", "train", max_n=12, shots=1)[0]
    assert seen == compiled and len(seen) == 5


def test_an_interrupted_solve_resumes(cache, solved_ns, monkeypatch):
    write = solver._write

    def interrupted(path, sets):
        if path.stem == "21":
            raise KeyboardInterrupt
        write(path, sets)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(solver, "_write", interrupted)
        extremal.solve(30)
    solved_ns.clear()
    assert extremal.r3(30) == 12
    assert solved_ns == list(range(21, 31))


def test_a_damaged_cache_is_solved_again(cache, solved_ns):
    expected = as_lists(extremal.solve(30))
    (cache / "7.sets").write_bytes(b"")
    (cache / "12.sets").write_bytes((cache / "12.sets").read_bytes()[:-1] + b"\x01")
    (cache / "20.sets").write_bytes((cache / "19.sets").read_bytes())
    solved_ns.clear()
    assert as_lists(extremal.solve(30)) == expected
    assert solved_ns == [7, 12, 20]


@pytest.mark.slow
def test_concurrent_processes_share_one_cache(cache, solved_ns, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path))
    code = "from synthsets.extremal import solve; print(sum(map(len, solve(90))))"
    processes = [
        subprocess.Popen([sys.executable, "-P", "-c", code], stdout=subprocess.PIPE)
        for _ in range(3)
    ]
    total = sum(OEIS["A262347_counts_from_n_1"][:90])
    assert [int(process.communicate()[0]) for process in processes] == [total] * 3
    assert (sum(map(len, extremal.solve(90))), solved_ns) == (total, [])


def test_without_a_writable_cache_a_process_solves_each_n_once(solved_ns, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "file" / "cache")
    assert [extremal.r3(n) for n in (20, 9, 20)] == [9, 5, 9]
    assert synthsets.view("extremal", "salem_spencer", "train", max_n=27)[26]["optimal_size"] == 11
    assert solved_ns == list(range(1, 28))


def test_the_solver_takes_only_the_cores_that_it_is_given(cache, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {4, 5, 6}, raising=False)
    sizes = []
    monkeypatch.setattr(
        solver, "ThreadPoolExecutor", lambda size: sizes.append(size) or ThreadPoolExecutor(size)
    )
    extremal.solve(3)
    assert sizes == [3]


def test_past_the_limit_is_refused_with_the_cost(cache):
    with pytest.raises(ValueError, match=r"max_n is 151, past the limit of 150: .* minutes"):
        extremal.solve(151)
    assert not cache.exists()
