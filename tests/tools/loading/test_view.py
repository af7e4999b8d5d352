"""A view's rows and columns, its shuffles and shards, and its pickle."""

import pickle

import numpy as np
import pytest
from datasets.fingerprint import Hasher
from hypothesis import given
from hypothesis import strategies as st

import synthsets
from synthsets._core.registry import builder_class
from synthsets.builder import Split
from synthsets.zoology_multihop import ZoologyMultihop

CORPUS = "zoology_multihop"
CONFIG = "N8-H2-V4096"


def make_view(rows):
    return synthsets.view(CORPUS, CONFIG, "train", rows=rows)


def sample_ids(rows):
    return [int(row["sample_id"]) for row in rows]


def test_values_are_writable_numpy_of_the_declared_dtypes():
    row = make_view(9)[-1]
    assert {name: str(value.dtype) for name, value in row.items()} == {
        "sample_id": "int64",
        "context_input_ids": "int32",
        "query_input_ids": "int32",
        "targets": "int32",
        "hop_distances": "int16",
    }
    assert row["sample_id"] == 8
    boards = synthsets.view("metaothello", "iago-boards", "test")[np.int64(3)]["board_state"]
    assert (boards.shape, boards.dtype, boards.flags.writeable) == ((60, 8, 8), np.int8, True)


def test_columns_are_stacked_where_rows_share_a_shape():
    shuffled = make_view(100).shuffle(1)
    columns = shuffled[[1, 5, -1, 5]]
    assert list(columns) == shuffled.column_names
    for name, column in columns.items():
        expected = np.stack([shuffled[index][name] for index in (1, 5, 99, 5)])
        assert (column.dtype, column.flags.writeable) == (expected.dtype, True)
        assert np.array_equal(column, expected)
    assert np.array_equal(shuffled["targets"][[1, 5, 99, 5]], columns["targets"])
    boards = synthsets.view("metaothello", "iago-boards", "test")[np.arange(3)]["board_state"]
    assert (boards.shape, boards.dtype) == ((3, 60, 8, 8), np.int8)


def test_other_columns_are_lists():
    columns = synthsets.view("extremal", "salem_spencer", "train", max_n=5)[range(3, 5)]
    assert [np.array(solutions).tolist() for solutions in columns["solutions"]] == [
        [[1, 2, 4], [1, 3, 4]],
        [[1, 2, 4, 5]],
    ]
    variants = synthsets.view("metaothello", "classic_iago", "test")[:3]["variant"]
    assert variants == ["classic", "iago", "classic"]


@pytest.mark.parametrize(
    ("index", "error", "message"),
    [
        (9, IndexError, "index 9 is out of range"),
        (-10, IndexError, "index -10 is out of range"),
        ([0, 9], IndexError, "index 9 is out of range"),
        ([-10], IndexError, "index -10 is out of range"),
        ([True, False], ValueError, "flat sequence of integers"),
        ([[1]], ValueError, "flat sequence of integers"),
        (1.5, ValueError, "integers, not 1.5"),
        ("target", ValueError, "unknown column 'target'; choose from sample_id"),
    ],
)
def test_a_bad_index_is_named(index, error, message):
    with pytest.raises(error, match=message):
        make_view(9)[index]


def test_a_column_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match=r"would take 8\.0 TB in memory"):
        make_view(10**12)["sample_id"]


def test_selected_columns_survive_shuffling_sharding_and_pickling():
    selection = make_view(50).select_columns(["targets", "sample_id"])
    restored = pickle.loads(pickle.dumps(selection.shuffle(0).shard(2, 1)))
    assert list(restored[0]) == list(restored[[0]]) == ["targets", "sample_id"]
    with pytest.raises(ValueError, match="unknown column 'hop_distances'"):
        selection.select_columns("hop_distances")
    with pytest.raises(ValueError, match="one or more different columns"):
        selection.select_columns([])


@given(count=st.integers(0, 1200), seed=st.integers(0, 2**70), ranks=st.integers(1, 5))
def test_shuffled_shards_hold_each_row_once(count, seed, ranks):
    shuffled = make_view(2000)[:count].shuffle(seed)
    ids = []
    for rank in range(ranks):
        ids += sample_ids(shuffled.shard(ranks, rank))
    assert sorted(ids) == list(range(count))


def test_the_shuffle_is_pinned():
    shuffled = make_view(10**12).shuffle(0)
    assert sample_ids(shuffled[:3]) == [329648890739, 274710355578, 543227322556]
    assert sample_ids(pickle.loads(pickle.dumps(shuffled))[1:3]) == sample_ids(shuffled[1:3])


def test_shuffles_are_uncorrelated():
    count = 500
    view = make_view(count)
    orders = [sample_ids(view.shuffle(seed, epoch)) for seed in range(6) for epoch in range(6)]
    orders.append(range(count))
    correlations = np.corrcoef(orders)[np.triu_indices(len(orders), 1)]
    # Independent permutations of n correlate with a mean of 0 and a variance of 1 / (n - 1).
    assert np.mean(correlations**2) * (count - 1) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("corpus", synthsets.corpora())
def test_reading_a_view_does_not_change_its_hash(corpus):
    options = {"max_n": 20} if corpus == "extremal" else {}
    split = "test" if corpus == "cogito_text_world" else "train"
    view = synthsets.view(corpus, None, split, **options).shuffle(0)
    hash_before = Hasher.hash(view)
    view[0]
    view[[1, 2]]
    assert Hasher.hash(view) == hash_before
    assert Hasher.hash(view[1:]) != hash_before


def test_a_pickle_whose_rows_have_changed_is_refused(monkeypatch):
    pickled = pickle.dumps(make_view(5))
    monkeypatch.setattr(ZoologyMultihop, "data_version", 2)
    with pytest.raises(ValueError, match="other rows here than where it was pickled"):
        pickle.loads(pickled)


@pytest.mark.parametrize("corpus", ["zoology_multihop", "metaothello", "cogito_probe_bits"])
def test_a_view_uses_a_subclass_that_overrides_make_columns(corpus):
    class Reversed(builder_class(corpus)):
        def make_columns(self, split, indices):
            return super().make_columns(split, 5 - indices)

    changed = synthsets.View(Split(Reversed.recipe(), "test"))
    original = synthsets.view(corpus, None, "test")
    assert changed[:6].to_table().equals(original[5::-1].to_table())
    assert str(changed[0]) == str(original[5])
