"""A worker that is forked while another thread is busy must not wait for that thread's locks."""

import multiprocessing
import os
import threading
import time

import pytest
from numba.core.compiler_lock import global_compiler_lock

import synthsets
from synthsets.cogito_text_world import rows as text_world_rows
from synthsets.validation import check_each_row
from synthsets.zoology_multihop import ZoologyMultihop

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork"),
    pytest.mark.filterwarnings("ignore:.*use of fork"),
]
PATIENCE_SECONDS = 60


def finishes_in_a_fork(work, blocking_work):
    """Run `work` in a process that is forked while a thread is inside `blocking_work(pause)`."""
    parent = os.getpid()
    is_inside = threading.Event()

    def pause(*arguments):
        if os.getpid() == parent and not is_inside.is_set():
            is_inside.set()
            time.sleep(0.3)

    thread = threading.Thread(target=blocking_work, args=[pause])
    thread.start()
    assert is_inside.wait(PATIENCE_SECONDS)
    worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    worker.start()
    worker.join(PATIENCE_SECONDS)
    worker.kill()
    thread.join()
    return worker.exitcode == 0


def pausing_before(owner, name, work, monkeypatch):
    """Return a `blocking_work` that does `work`, and pauses when that calls `owner.name`."""
    function = getattr(owner, name)

    def blocking_work(pause):
        def paused(*arguments):
            pause()
            return function(*arguments)

        monkeypatch.setattr(owner, name, paused)
        work()

    work()  # load the kernels now, so that the fork does not wait for the compiler
    return blocking_work


def test_while_a_thread_makes_rows_of_the_text_world(monkeypatch):
    def make_rows():
        synthsets.view("cogito_text_world", "id-seq256-lookup", "test")[:2].to_table()

    make_rows_slowly = pausing_before(text_world_rows, "write_rows", make_rows, monkeypatch)
    assert finishes_in_a_fork(make_rows, make_rows_slowly)


def test_while_a_thread_opens_a_corpus(monkeypatch):
    def open_corpus():
        synthsets.view("zoology_multihop", "N8-H2-V4096", "test")

    open_corpus_slowly = pausing_before(ZoologyMultihop, "make_schema", open_corpus, monkeypatch)
    assert finishes_in_a_fork(open_corpus, open_corpus_slowly)


def test_while_a_thread_validates_rows():
    def validate(check=print):
        check_each_row([{}], check)

    assert finishes_in_a_fork(validate, validate)


def test_while_a_thread_compiles_a_kernel():
    def hold_the_compiler(action=print):
        with global_compiler_lock:
            action()

    assert finishes_in_a_fork(hold_the_compiler, hold_the_compiler)
