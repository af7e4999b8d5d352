import pickle

import datasets
import numpy as np
import pytest
from datasets.distributed import split_dataset_by_node
from datasets.fingerprint import Hasher
from support import python, rows_of

import synthsets
from synthsets._core.registry import builder_class
from synthsets.builder import Split
from synthsets.loading.view import View
from synthsets.zoology_multihop import ZoologyMultihop

CORPUS, CONFIG = "zoology_multihop", "N8-H2-V4096"


def view(rows, **options):
    return synthsets.view(CORPUS, CONFIG, "train", rows=rows, **options)


def test_columns_are_stacked_where_rows_share_a_shape():
    shuffled = view(100).shuffle(1)
    columns = shuffled[[1, 5, -1, 5]]
    assert list(columns) == shuffled.column_names
    for name, column in columns.items():
        expected = np.stack([shuffled[at][name] for at in (1, 5, 99, 5)])
        assert (column.dtype, column.flags.writeable) == (expected.dtype, True)
        assert np.array_equal(column, expected)
    assert np.array_equal(shuffled["targets"][[1, 5, 99, 5]], columns["targets"])
    boards = synthsets.view("metaothello", "iago-boards", "test")[np.arange(3)]["board_state"]
    assert (boards.shape, boards.dtype) == ((3, 60, 8, 8), np.int8)


@pytest.mark.parametrize(
    "rows",
    [
        lambda: view(203).shuffle(1),
        lambda: synthsets.sequences("cogito_text_world", "train-seq1024", "train")[:203],
        # Stacked in every batch, but not in any two.
        lambda: synthsets.mix([view(104), synthsets.view(CORPUS, None, "test")], block=4),
    ],
)
def test_reading_ahead_changes_no_batch(rows):
    whole = rows().batch(4)
    for batches in (whole, whole.shuffle(3), whole.shard(3, 1)):
        count = len(batches)
        for order in (range(count), range(1, count, 2), [0, 1, 2, 3, 3, 9, 4, 5, 6, 2, -1]):
            for at in order:
                found, alone = batches[at], pickle.loads(pickle.dumps(batches[at:][:1]))[0]
                for name, column in alone.items():
                    assert type(found[name]) is type(column)
                    assert np.array_equal(found[name], column)
                    if isinstance(column, np.ndarray):
                        found[name][:] = 0  # which no later batch may show


def test_only_evenly_spaced_reads_are_made_ahead(monkeypatch):
    batches, sizes, arrays = view(100_000).batch(64), [], View.arrays
    pickled = pickle.dumps(batches)
    monkeypatch.setattr(View, "arrays", lambda *a: sizes.append(len(a[1])) or arrays(*a))
    for at in (0, 700, 31, 900, 8):
        batches[at]
    assert sizes == [64] * 5
    for at in range(10, 10 + 4 * 34, 4):  # as one of four workers reads
        batches[at]
    assert sizes[5:] == [64, 64, 1024, 1024]
    assert pickle.dumps(batches) == pickled


def test_other_columns_are_lists():
    sets = synthsets.view("extremal", "salem_spencer", "train", max_n=5)[range(3, 5)]
    assert [np.array(each).tolist() for each in sets["solutions"]] == [
        [[1, 2, 4], [1, 3, 4]],
        [[1, 2, 4, 5]],
    ]
    variants = synthsets.view("metaothello", "classic_iago", "test")[:3]["variant"]
    assert variants == ["classic", "iago", "classic"]


@pytest.mark.parametrize(
    ("index", "error", "message"),
    [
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
        view(9)[index]


def test_a_column_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match=r"would take 8\.0 TB in memory"):
        view(10**12)["sample_id"]


def test_selected_columns_survive_every_other_step():
    chosen = view(50).select_columns(["targets", "sample_id"])
    later = pickle.loads(pickle.dumps(chosen.shuffle(0).shard(2, 1)))
    assert list(later[0]) == list(later[[0]]) == ["targets", "sample_id"]
    with pytest.raises(ValueError, match="unknown column 'hop_distances'"):
        chosen.select_columns("hop_distances")
    with pytest.raises(ValueError, match="one or more different columns"):
        chosen.select_columns([])


def ids_of(columns):
    return columns["sample_id"].tolist()


def test_batches_slice_shard_shuffle_and_pickle():
    rows = view(23).shuffle(4)
    order = rows["sample_id"].tolist()
    expected = [order[start : start + 5] for start in range(0, 23, 5)]
    batches = pickle.loads(pickle.dumps(rows.batch(5, ids_of)))
    assert (list(batches), batches[-1]) == (expected, expected[-1])
    assert list(batches.shard(2, 0)[1:]) == expected[2::2]
    assert sorted(batches.shuffle(0)) == sorted(expected) != list(batches.shuffle(0)) != expected
    assert list(rows.batch(5, ids_of, drop_last_batch=True)) == expected[:-1]
    with pytest.raises(IndexError, match="index 5 is out of range"):
        batches[5]
    with pytest.raises(ValueError, match="batch_size must be an integer of at least 1, not 0"):
        rows.batch(0)


@pytest.mark.slow
@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_batches_of_a_mixture_go_through_workers(start_method):
    data = pytest.importorskip("torch.utils.data")
    mixture = synthsets.mix([view(40).shuffle(0), view(40, seed=1)])
    loader = data.DataLoader(
        mixture.batch(16), batch_size=None, num_workers=2, multiprocessing_context=start_method
    )
    assert np.array_equal(np.vstack([batch["targets"] for batch in loader]), mixture["targets"])


def test_a_dataset_is_cached_under_the_views_fingerprint(tmp_path):
    base = view(30)
    views = [base, base[:9], base.shuffle(0), base.shuffle(1), base.select_columns("targets")]
    views += [view(30, seed=1), synthsets.mix([base, base]), synthsets.mix([base, base], seed=1)]
    for each in [*views, base[:0]]:
        dataset = each.to_dataset(tmp_path)
        assert (dataset.features, rows_of(dataset)) == (each.features, each.to_table().to_pylist())
    files = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.arrow")}
    view(30).shuffle(1).to_dataset(tmp_path)
    assert len(files) == len(views)
    assert files == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.arrow")}


def test_an_iterable_dataset_has_features_and_shards():
    rows = synthsets.mix([view(150).shuffle(0), view(150, seed=1)])
    stream = rows.to_iterable_dataset()
    assert (stream.features, stream.num_shards) == (rows.features, 96)
    assert list(stream) == rows.to_table().to_pylist()
    assert [len(list(split_dataset_by_node(stream, rank, 4))) for rank in range(4)] == [75] * 4


@pytest.mark.parametrize("corpus", synthsets.corpora())
def test_reading_a_view_leaves_its_hash_alone(corpus):
    options = {"max_n": 20} if corpus == "extremal" else {}
    split = "test" if corpus == "cogito_text_world" else "train"
    fresh = synthsets.view(corpus, None, split, **options).shuffle(0)
    before = Hasher.hash(fresh)
    fresh[0], fresh[[1, 2]]
    assert before == Hasher.hash(fresh) != Hasher.hash(fresh[1:])


@pytest.mark.slow
def test_from_generator_on_a_view_hits_its_cache_in_another_process(tmp_path):
    code = """
import sys, datasets, synthsets
view = synthsets.view("zoology_multihop", None, "test", rows=5)
def rows(view):
    yield from view
for _ in range(2):
    datasets.Dataset.from_generator(rows, gen_kwargs={"view": view}, cache_dir=sys.argv[1])
"""
    for _ in range(2):
        python(code, tmp_path)
    assert len(list(tmp_path.rglob("*.arrow"))) == 1


def test_a_pickle_whose_rows_have_changed_is_refused(monkeypatch):
    pickled = pickle.dumps(view(5))
    monkeypatch.setattr(ZoologyMultihop, "data_version", 2)
    with pytest.raises(ValueError, match="other rows here than where it was pickled"):
        pickle.loads(pickled)


def test_a_builder_without_a_cache_has_its_info_and_says_what_it_lacks():
    builder = ZoologyMultihop.recipe(CONFIG, rows=9)
    assert builder.info.features == datasets.Features.from_arrow_schema(builder.schema)
    assert not hasattr(builder, "zarr_store")
    with pytest.raises(ValueError, match="zoology_multihop has no Zarr layout"):
        builder.zarr_store("train")


@pytest.mark.parametrize("corpus", ["zoology_multihop", "metaothello", "cogito_probe_bits"])
def test_a_subclass_that_changes_the_columns_is_heeded(corpus):
    class Reversed(builder_class(corpus)):
        def make_columns(self, split, indices):
            return super().make_columns(split, 5 - indices)

    changed, plain = View(Split(Reversed.recipe(), "test")), synthsets.view(corpus, None, "test")
    assert changed[:6].to_table().equals(plain[5::-1].to_table())
    assert str(changed[0]) == str(plain[5])
