"""`View.batch`: the order of the batches, and making several of them at a time."""

import pickle

import numpy as np
import pytest

import synthsets
from synthsets import probes
from synthsets.kit import Collator
from synthsets.zoology_multihop import DecoderCollator, ZoologyMultihop

CORPUS = "zoology_multihop"
CONFIG = "N8-H2-V4096"


def make_view(rows):
    return synthsets.view(CORPUS, CONFIG, "train", rows=rows)


def sample_ids(columns):
    return columns["sample_id"].tolist()


def test_batches_slice_shard_shuffle_and_pickle():
    view = make_view(23).shuffle(4)
    order = sample_ids(view)
    expected = [order[start : start + 5] for start in range(0, 23, 5)]
    batches = pickle.loads(pickle.dumps(view.batch(5, sample_ids)))
    assert list(batches) == expected
    assert batches[-1] == expected[-1]
    assert list(batches.shard(2, 0)[1:]) == expected[2::2]
    shuffled = list(batches.shuffle(0))
    assert sorted(shuffled) == sorted(expected)
    assert shuffled not in (expected, sorted(expected))
    assert list(view.batch(5, sample_ids, drop_last_batch=True)) == expected[:-1]
    with pytest.raises(IndexError, match="index 5 is out of range"):
        batches[5]
    with pytest.raises(ValueError, match="batch_size must be an integer of at least 1, not 0"):
        view.batch(0)


def check_batch_and_overwrite_it(batches, index):
    """Compare a batch with the same one made alone, and zero it, which no later read may show."""
    batch = batches[index]
    alone = pickle.loads(pickle.dumps(batches[index:][:1]))[0]
    for name, column in alone.items():
        assert type(batch[name]) is type(column)
        assert np.array_equal(batch[name], column)
        if isinstance(column, np.ndarray):
            batch[name][:] = 0


@pytest.mark.parametrize(
    "get_view",
    [
        lambda: make_view(203).shuffle(1),
        lambda: synthsets.sequences("cogito_text_world", "train-seq1024", "train")[:203],
        # The rows of each batch share a shape, but those of different batches do not.
        lambda: synthsets.mix([make_view(104), synthsets.view(CORPUS, None, "test")], block=4),
    ],
)
def test_prefetching_changes_no_batch(get_view):
    in_order = get_view().batch(4)
    for batches in (in_order, in_order.shuffle(3), in_order.shard(3, 1)):
        count = len(batches)
        irregular = [0, 1, 2, 3, 3, 9, 4, 5, 6, 2, -1]
        for index in (*range(count), *range(1, count, 2), *irregular):
            check_batch_and_overwrite_it(batches, index)


@pytest.fixture
def request_sizes(monkeypatch):
    """Return a list that gets the number of rows of each request to the corpus."""
    request_sizes = []
    make_selected = ZoologyMultihop.make_selected

    def recording_make_selected(self, split, indices, names):
        request_sizes.append(len(indices))
        return make_selected(self, split, indices, names)

    monkeypatch.setattr(ZoologyMultihop, "make_selected", recording_make_selected)
    return request_sizes


def test_the_corpus_is_asked_for_rows_ahead_only_on_evenly_spaced_reads(request_sizes):
    batches = make_view(100_000).batch(64)
    pickled = pickle.dumps(batches)
    for index in (0, 700, 31, 900, 8):
        batches[index]
    assert request_sizes == [64] * 5

    request_sizes.clear()
    for step in range(48):  # every fourth batch, as one of four workers reads them
        batches[10 + 4 * step]
    assert request_sizes == [64, 64, 128, 256, 512, 1024, 1024]
    assert pickle.dumps(batches) == pickled


@pytest.mark.parametrize("run_length", [3, 4, 5, 17])
def test_shuffled_runs_make_under_twice_the_rows_that_they_deliver(run_length, request_sizes):
    batches = make_view(100_000).batch(2)
    for start in np.random.default_rng(0).integers(40_000, size=20).tolist():
        for position in range(start, start + run_length):
            batches[position]
    assert sum(request_sizes) < 2 * (20 * run_length * 2)


def test_a_batch_that_cannot_fit_in_memory_is_refused():
    view = make_view(10**13)
    with pytest.raises(ValueError, match=r"352\.0 TB in memory, .* lower batch_size"):
        view.batch(10**12)
    with pytest.raises(ValueError, match="the number of indices must be"):
        view[range(10**12)]
    assert list(view[:3].batch(10**12, sample_ids)) == [[0, 1, 2]]


def probe_rows(config, **options):
    return synthsets.view("cogito_probe_bind", config, "test", rows=30, **options)


def sequences(corpus, config, **options):
    return synthsets.sequences(corpus, config, "test", rows=30, **options)


def long_and_short(block):
    long = sequences("cogito_probe_bits", "seq256-fixed")
    return synthsets.mix([long, sequences("zoology_mqar", "L16-N4-V64")], block=block)


@pytest.mark.parametrize(
    ("get_view", "collate"),
    [
        (lambda: probe_rows("strict-seq256").shuffle(0), probes.Collator()),
        (lambda: probe_rows("seq256", evidence="removed"), probes.Collator()),
        (lambda: probe_rows("default").shuffle(0)[:45], probes.Collator(pad_token_id=7)),
        (lambda: sequences("cogito_probe_bind", "strict-seq256"), Collator(length=300)),
        (lambda: sequences("cogito_text_world", "id-seq1024")[:45], Collator()),
        (lambda: long_and_short(block=1), Collator()),
        (lambda: long_and_short(block=6), Collator()),
        (lambda: make_view(45), DecoderCollator()),
    ],
)
def test_a_collator_gives_the_same_batches_from_a_view_as_from_stored_rows(get_view, collate):
    view = get_view()
    table = view.to_table()
    for number, batch in enumerate(pickle.loads(pickle.dumps(view.batch(2, collate)))):
        expected = collate(table.slice(2 * number, 2))
        assert list(batch) == list(expected)
        for name, tokens in batch.items():
            assert tokens.dtype == np.int64
            assert np.array_equal(tokens, expected[name])
            tokens[:] = 0  # which no other column or batch may show


def test_without_one_of_our_collators_a_batch_has_every_column_in_its_stored_dtype():
    class WithTasks(Collator):
        def __call__(self, rows):
            return super().__call__(rows) | {"task": rows["task"], "stored": rows["labels"]}

    view = sequences("cogito_probe_bind", "strict-seq256")
    for number, batch in enumerate(view.batch(6, WithTasks())):
        assert batch["task"] == view[6 * number : 6 * number + 6]["task"]
        assert (type(batch["stored"]), batch["stored"].dtype) == (np.ndarray, np.int32)


def test_a_collator_names_the_column_that_a_view_lacks():
    with pytest.raises(ValueError, match="the column 'input_ids' is missing"):
        make_view(4).batch(2, Collator())[0]
