"""Public functions give the same result from every container, and refuse bad input by name."""

import dataclasses
from functools import cache, partial

import datasets
import ml_dtypes
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest

import synthsets
from synthsets import extremal, probes
from synthsets import metaothello as othello
from synthsets import zoology_mqar as mqar
from synthsets import zoology_multihop as zoology
from synthsets.containers import as_integers, as_table
from synthsets.kit import Collator

torch = pytest.importorskip("torch")


class OffTheCpu(torch.Tensor):
    """A tensor that refuses conversion to NumPy, as one on a GPU does."""

    def __array__(self, *arguments, **keywords):
        raise TypeError("can't convert a tensor on this device to NumPy")

    def numpy(self, force=False):
        return self.as_subclass(torch.Tensor).numpy(force=True) if force else self.__array__()

    def cpu(self):
        return self.as_subclass(torch.Tensor)


def as_pandas(array):
    return pd.DataFrame(array) if array.ndim == 2 else pd.Series(list(array))


# Each converts a NumPy array to another container.
NUMBER_CONTAINERS = {
    "lists": np.ndarray.tolist,
    "arrays in a tuple": tuple,
    "tensor": torch.tensor,
    "tensors in a list": lambda array: list(torch.tensor(array)),
    "with grad": lambda array: torch.tensor(array, dtype=torch.float64, requires_grad=True),
    "bfloat16": lambda array: torch.tensor(array, dtype=torch.bfloat16, requires_grad=True),
    "off the CPU": lambda array: torch.tensor(array).as_subclass(OffTheCpu),
    "Arrow": lambda array: pa.array(array.tolist()),
    "chunked Arrow": lambda array: pa.chunked_array([array.tolist()[:1], array.tolist()[1:]]),
    "pandas": as_pandas,
    "Polars": lambda array: polars.Series(array.tolist()),
    "a subset": lambda array: torch.utils.data.Subset(torch.tensor(array), range(len(array))),
    "float16": lambda array: array.astype(np.float16),
    "JAX's bfloat16": lambda array: array.astype(ml_dtypes.bfloat16),
    "a dataset's column": lambda array: datasets.Dataset.from_dict({"x": array.tolist()})["x"],
}


def as_dataset(view, format_type=None):
    return datasets.Dataset(view.to_table()).with_format(format_type)


def default_collate(dataset):
    return next(iter(torch.utils.data.DataLoader(dataset, len(dataset))))


# Each converts a view to another container.
ROW_CONTAINERS = {
    "view": lambda view: view,
    "rows": list,
    "columns": lambda view: view[range(len(view))],
    "table": lambda view: view.to_table(),
    "record batch": lambda view: view.to_table().to_batches()[0],
    "DataFrame": lambda view: as_dataset(view).to_pandas(),
    "Polars": lambda view: polars.from_arrow(view.to_table()),
    "Arrow stream": lambda view: view.to_table().to_reader(2),
    "subset": lambda view: torch.utils.data.Subset(view, range(len(view))),
    "subset of a dataset": lambda view: torch.utils.data.Subset(as_dataset(view), range(len(view))),
    "dataset": as_dataset,
    "dataset of tensors": partial(as_dataset, format_type="torch"),
    "NumPy rows": lambda view: list(as_dataset(view, "numpy")),
    "tensor rows": lambda view: list(as_dataset(view, "torch")),
    "tensor columns": lambda view: as_dataset(view, "torch")[:],
    "batch of a view": lambda view: next(iter(torch.utils.data.DataLoader(view.batch(99), None))),
    "collated view": default_collate,
    "collated dataset": lambda view: default_collate(as_dataset(view)),
}
RAGGED_CORPORA = {"extremal"}  # PyTorch cannot collate rows of different lengths


def comparable(result):
    """Convert any result to Python values that `==` can compare."""
    if isinstance(result, pd.DataFrame) or dataclasses.is_dataclass(result):
        return synthsets.metrics(result)
    if isinstance(result, dict):
        return {key: comparable(value) for key, value in result.items()}
    if isinstance(result, list | tuple):
        return list(map(comparable, result))
    return result.tolist() if hasattr(result, "tolist") else result


def cached_list(generator):
    return cache(lambda: list(generator()))


def multihop_rows():
    return synthsets.view("zoology_multihop", "N4-H2-V64", "test")[:5]


def probe_rows(corpus="cogito_probe_arith"):
    return synthsets.view(corpus, "seq256-fixed", "test")[:3]


def answer_tokens(view):
    return [row["labels"][row["labels"] >= 0] for row in view]


def extremal_rows(config="salem_spencer"):
    return synthsets.view("extremal", config, "train", max_n=12)[-4:]


def play_move(members, move):
    """Add a number in the extremal game, and return the error and the new state."""
    game = extremal.Game({"n": 120, "state": members, "optimal_size": 30})
    return game.step(extremal.Action("ADD", move)).error, game.state


@cached_list
def calls_on_numbers():
    """Yield a name, a function of one array, and an array whose values bfloat16 holds exactly."""
    yield from zoology_calls()
    yield from othello_calls()
    yield from probe_calls()
    yield from extremal_calls()
    views = [multihop_rows()] * 2
    yield "weights", lambda weights: synthsets.mix(views, weights)["source"], np.array([1, 4])


def zoology_calls():
    rows = multihop_rows()
    batch = zoology.DecoderCollator()(rows)
    yield "zoology.score", partial(zoology.score, rows), rows["targets"]
    yield "parse_records", zoology.parse_records, rows["context_input_ids"]
    yield "parse_query_keys", zoology.parse_query_keys, rows["query_input_ids"]
    yield "answer_positions", zoology.answer_positions, batch["labels"]
    yield "pick_answers", partial(zoology.pick_answers, labels=batch["labels"]), batch["input_ids"]


def othello_calls():
    seqs = synthsets.view("metaothello", "classic", "test")[:3]["seqs"][:, :9]
    board = othello.boards(seqs, "classic")[0, -1]
    truth = othello.next_move_distribution(seqs, "classic")
    uniform = np.zeros((3, 9, 66))
    uniform[..., 1:65] = 1 / 64
    for name in ("boards", "legal_moves", "legal_moves_after", "changed_discs", "disc_ages"):
        yield name, partial(getattr(othello, name), variant="classic"), seqs
    for name in ("to_squares", "to_square_numbers"):
        yield name, partial(getattr(othello, name), variant="classic"), seqs
    for name in ("posterior", "next_move_distribution"):
        yield name, partial(getattr(othello, name), variants=["classic", "nomidflip"]), seqs
    posterior = partial(othello.posterior, seqs, ["classic", "nomidflip"])
    yield "prior", lambda prior: posterior(prior=prior), np.array([0.25, 0.75])
    for name in ("mine_theirs", "players"):
        yield name, partial(getattr(othello, name), variant="classic", perspective="to_move"), seqs
    yield "classic_to_iago", othello.classic_to_iago, seqs
    yield "iago_to_classic", othello.iago_to_classic, seqs
    yield "from_square_numbers", partial(othello.from_square_numbers, variant="classic"), seqs - 1
    yield "legal_moves_on", partial(othello.legal_moves_on, player=1, variant="classic"), board
    yield "draw_board", othello.draw_board, board
    yield "shading", partial(othello.draw_board, board), board
    yield "to_board", partial(othello.to_board, variant="iago"), np.arange(66.0)
    yield "othello.score", lambda model: othello.score(truth=truth, model=model), uniform


def probe_calls():
    rows = [probe_rows()[0]] * 2
    answer_ids = np.stack(answer_tokens(rows))
    log_probs = np.full(answer_ids.shape, -0.5)
    yield "predicted_ids", lambda ids: probes.score(rows, predicted_ids=ids), answer_ids
    yield "log_probs", lambda values: probes.score(rows, log_probs=values), log_probs


def extremal_calls():
    small = np.array([1, 2, 4, 5])
    yield (
        "extremal.score",
        partial(extremal.score, extremal_rows()[:2]),
        np.array([[1, 2, 4, 8, 9]] * 2),
    )
    yield "find_progression", extremal.find_progression, np.array([1, 2, 4, 7])
    yield "check_set", partial(extremal.check_set, n=9), small
    yield "canonical", extremal.canonical, small
    yield "orbit", partial(extremal.orbit, n=7), small
    yield "Game", lambda numbers: play_move(numbers[:2], list(numbers)[2]), np.array([80, 90, 100])


@cached_list
def calls_on_rows():
    """Yield a corpus's name, a function of rows, and a view to call it on."""
    rows = multihop_rows()
    yield "zoology", partial(zoology.score, predictions=rows["targets"]), rows
    yield "zoology", zoology.Collator(records_per_segment=2), rows
    yield "zoology", zoology.DecoderCollator(), rows
    pairs = synthsets.view("zoology_mqar", "L16-N4-V64", "test")[:5]
    yield "MQAR", partial(mqar.score, predictions=pairs["targets"]), pairs
    yield "MQAR", mqar.ZoologyCollator(), pairs
    tokens = synthsets.sequences("zoology_mqar", "L16-N4-V64", "test")[:5]
    yield "sequences", Collator(), tokens
    yield "sequences", lambda rows: synthsets.evaluate(abs, rows).rows["id"], tokens
    yield "probes", probes.Collator(), probe_rows()
    for corpus in ("cogito_probe_arith", "cogito_probe_bind"):
        yield (
            "probes",
            partial(probes.score, predicted_ids=answer_tokens(probe_rows(corpus))),
            probe_rows(corpus),
        )
    games = synthsets.view("metaothello", "iago-boards", "test")[:3]
    yield "othello", partial(othello.boards, variant="iago"), games
    solutions = [optimal[0] for optimal in extremal_rows()["solutions"]]
    roots = extremal_rows("gemma4_ssset_roots")
    repairs = extremal_rows("gemma4_ssset_repairs")
    yield "extremal", partial(extremal.score, sets=solutions), extremal_rows()
    yield "extremal", partial(extremal.sample_witnesses, count=3), extremal_rows()
    yield "extremal", partial(extremal.sample_roots, count=3), roots
    yield "extremal", partial(extremal.sample_moves, count=3), repairs
    for view in (rows, probe_rows(), games, extremal_rows(), roots, repairs):
        builder = view.source.builder
        yield builder.NAME, partial(synthsets.validate, builder.NAME, builder.config.name), view


@pytest.mark.parametrize("container", NUMBER_CONTAINERS)
def test_numbers_in_any_container_give_the_same_result(container):
    convert = NUMBER_CONTAINERS[container]
    for name, call, array in calls_on_numbers():
        # Comparing the reprs also tells 1 from 1.0.
        assert repr(comparable(call(convert(array)))) == repr(comparable(call(array))), name


@pytest.mark.parametrize("container", ROW_CONTAINERS)
def test_rows_in_any_container_give_the_same_result(container):
    convert = ROW_CONTAINERS[container]
    for corpus, call, view in calls_on_rows():
        if corpus in RAGGED_CORPORA and container.startswith("collated"):
            continue
        expected = comparable(call(view.to_table().to_pylist()))
        assert comparable(call(convert(view))) == expected, (corpus, call)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda array: array.astype(str).tolist(),
        lambda array: np.where(array == array.flat[0], None, array).tolist(),
        lambda array: torch.tensor(array).to("meta"),
    ],
    ids=["text", "None", "meta"],
)
def test_values_that_are_not_numbers_are_refused(corrupt):
    for name, call, array in calls_on_numbers():
        with pytest.raises(ValueError, match=r"must (hold|be)|holds no numbers"):
            call(corrupt(array))
            pytest.fail(f"{name} accepted it")


def test_values_that_are_not_rows_are_refused():
    for _, call, view in calls_on_rows():
        for wrong in ("sample", 7, view[0]):
            with pytest.raises(ValueError, match=r"must (be|hold|have)|in a list"):
                call(wrong)


def test_tensors_give_correct_results():
    """The tests above show only that the containers agree with each other."""
    assert play_move(torch.tensor([80, 90]), torch.tensor(100))[1] == [80, 90]
    optimal = [torch.tensor(solutions[0]) for solutions in extremal_rows()["solutions"]]
    assert extremal.score(extremal_rows(), optimal).optimal == 1
    assert (
        zoology.score(
            default_collate(multihop_rows()), torch.tensor(multihop_rows()["targets"])
        ).accuracy.value
        == 1
    )


@pytest.mark.parametrize(
    ("rounded", "limit"),
    [
        (lambda ids: torch.tensor(ids, dtype=torch.bfloat16), "256"),
        (lambda ids: torch.tensor(ids, dtype=torch.float16), "2,048"),
        (lambda ids: ids.astype(ml_dtypes.bfloat16), "256"),
        (lambda ids: list(ids.astype(ml_dtypes.bfloat16)), "256"),
        (lambda ids: ids.astype(np.float16), "2,048"),
        (lambda ids: [*ids[:1].astype(np.float16), *ids[1:].astype(float)], "2,048"),
        (lambda ids: pd.DataFrame(ids.astype(np.float16)), "2,048"),
        (lambda ids: (ids + 2**24).astype(np.float32), "16,777,216"),
    ],
)
def test_ids_that_a_float_may_have_rounded_are_refused(rounded, limit):
    rows = synthsets.view("zoology_multihop", "N32-H4-V4096", "test")[:3]
    with pytest.raises(ValueError, match=f"float.*, which rounds integers past {limit};"):
        zoology.score(rows, rounded(rows["targets"]))


def test_rounded_labels_are_refused():
    rows = probe_rows("cogito_probe_bits")
    batch = rows[range(3)] | {"labels": torch.tensor(rows["labels"], dtype=torch.bfloat16)}
    with pytest.raises(ValueError, match=r"labels is torch\.bfloat16"):
        probes.score(batch, predicted_ids=answer_tokens(rows))


@pytest.mark.parametrize("true", [True, np.True_, torch.tensor(True)])
def test_a_bool_among_integers_is_not_read_as_1(true):
    with pytest.raises(ValueError, match="indices must be a flat sequence of integers"):
        multihop_rows()[[true, 1]]
    with pytest.raises(ValueError, match="must hold integers, not bool"):
        as_integers("ids", [[2, 3], [true, 1]])


def test_a_fractional_id_is_refused():
    with pytest.raises(ValueError, match=r"ids must hold integers, not float64 such as 1\.5"):
        as_integers("ids", [1.0, 1.5])


def test_a_square_batch_is_refused_unless_another_column_shows_it_is_transposed():
    square = default_collate(
        as_dataset(multihop_rows()[:4].select_columns(["sample_id", "targets"]))
    )
    with pytest.raises(ValueError, match="square list of tensors"):
        as_table(square, ["targets"])
    table = as_table(default_collate(as_dataset(multihop_rows()[:4])), ["targets"])
    assert table["targets"].to_pylist() == multihop_rows()[:4]["targets"].tolist()
