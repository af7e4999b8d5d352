"""Every kit gives the same result from every container, and refuses the rest by name."""

import dataclasses
import itertools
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
    """Refuses NumPy as a tensor on an accelerator does."""

    def __array__(self, *arguments, **keywords):
        raise TypeError("can't convert a tensor on this device to NumPy")

    def numpy(self, force=False):
        return self.as_subclass(torch.Tensor).numpy(force=True) if force else self.__array__()

    def cpu(self):
        return self.as_subclass(torch.Tensor)


def frame(array):
    return pd.DataFrame(array) if array.ndim == 2 else pd.Series(list(array))


NUMBERS = {
    "lists": np.ndarray.tolist,
    "arrays in a tuple": tuple,
    "tensor": torch.tensor,
    "tensors in a list": lambda array: list(torch.tensor(array)),
    "with grad": lambda array: torch.tensor(array, dtype=torch.float64, requires_grad=True),
    "bfloat16": lambda array: torch.tensor(array, dtype=torch.bfloat16, requires_grad=True),
    "off the CPU": lambda array: torch.tensor(array).as_subclass(OffTheCpu),
    "Arrow": lambda array: pa.array(array.tolist()),
    "chunked Arrow": lambda array: pa.chunked_array([array.tolist()[:1], array.tolist()[1:]]),
    "pandas": frame,
    "Polars": lambda array: polars.Series(array.tolist()),
    "a subset": lambda array: torch.utils.data.Subset(torch.tensor(array), range(len(array))),
    "float16": lambda array: array.astype(np.float16),
    "JAX's bfloat16": lambda array: array.astype(ml_dtypes.bfloat16),
    "a dataset's column": lambda array: datasets.Dataset.from_dict({"x": array.tolist()})["x"],
}


def stored(view, form=None):
    return datasets.Dataset(view.to_table()).with_format(form)


def loaded(dataset):
    return next(iter(torch.utils.data.DataLoader(dataset, len(dataset))))


ROWS = {
    "view": lambda view: view,
    "rows": list,
    "columns": lambda view: view[range(len(view))],
    "table": lambda view: view.to_table(),
    "record batch": lambda view: view.to_table().to_batches()[0],
    "DataFrame": lambda view: stored(view).to_pandas(),
    "Polars": lambda view: polars.from_arrow(view.to_table()),
    "Arrow stream": lambda view: view.to_table().to_reader(2),
    "subset": lambda view: torch.utils.data.Subset(view, range(len(view))),
    "subset of a dataset": lambda view: torch.utils.data.Subset(stored(view), range(len(view))),
    "dataset": stored,
    "dataset of tensors": partial(stored, form="torch"),
    "NumPy rows": lambda view: list(stored(view, "numpy")),
    "tensor rows": lambda view: list(stored(view, "torch")),
    "tensor columns": lambda view: stored(view, "torch")[:],
    "ready batch": lambda view: next(iter(torch.utils.data.DataLoader(view.batch(99), None))),
    "collated view": loaded,
    "collated dataset": lambda view: loaded(stored(view)),
}
RAGGED = {"extremal"}  # PyTorch itself cannot collate these


def plain(result):
    if isinstance(result, pd.DataFrame) or dataclasses.is_dataclass(result):
        return synthsets.metrics(result)
    if isinstance(result, dict):
        return {key: plain(value) for key, value in result.items()}
    if isinstance(result, list | tuple):
        return list(map(plain, result))
    return result.tolist() if hasattr(result, "tolist") else result


def listed_once(generator):
    return cache(lambda: list(generator()))


def recall():
    return synthsets.view("zoology_multihop", "N4-H2-V64", "test")[:5]


def probe(corpus="cogito_probe_arith"):
    return synthsets.view(corpus, "seq256-fixed", "test")[:3]


def answers(view):
    return [row["labels"][row["labels"] >= 0] for row in view]


def sets(config="salem_spencer"):
    return synthsets.view("extremal", config, "train", max_n=12)[-4:]


def played(members, move):
    game = extremal.Game({"n": 120, "state": members, "optimal_size": 30})
    return game.step(extremal.Action("ADD", move)).error, game.state


@listed_once
def calls_on_numbers():
    """Each is a function of one array, all of whose values bfloat16 holds exactly."""
    rows, seqs = recall(), synthsets.view("metaothello", "classic", "test")[:3]["seqs"][:, :9]
    batch, board = zoology.DecoderCollator()(rows), othello.boards(seqs, "classic")[0, -1]
    truth, chances = othello.next_move_distribution(seqs, "classic"), np.zeros((3, 9, 66))
    chances[..., 1:65] = 1 / 64
    one, small = probe()[:1], np.array([1, 2, 4, 5])
    gold = answers(one)[0]
    yield "zoology.score", partial(zoology.score, rows), rows["targets"]
    yield "parse_records", zoology.parse_records, rows["context_input_ids"]
    yield "parse_query_keys", zoology.parse_query_keys, rows["query_input_ids"]
    yield "answer_positions", zoology.answer_positions, batch["labels"]
    yield "pick_answers", partial(zoology.pick_answers, labels=batch["labels"]), batch["input_ids"]
    for name in ("boards", "legal_moves", "legal_moves_after", "changed_discs", "disc_ages"):
        yield name, partial(getattr(othello, name), variant="classic"), seqs
    for name in ("to_squares", "to_square_numbers"):
        yield name, partial(getattr(othello, name), variant="classic"), seqs
    for name in ("posterior", "next_move_distribution"):
        yield name, partial(getattr(othello, name), variants=["classic", "nomidflip"]), seqs
    yield (
        "prior",
        lambda prior: othello.posterior(seqs, ["classic", "nomidflip"], prior=prior),
        np.array([0.25, 0.75]),
    )
    yield (
        "mine_theirs",
        partial(othello.mine_theirs, variant="classic", perspective="to_move"),
        seqs,
    )
    yield "players", partial(othello.players, variant="classic", perspective="to_move"), seqs
    yield "classic_to_iago", othello.classic_to_iago, seqs
    yield "iago_to_classic", othello.iago_to_classic, seqs
    yield "from_square_numbers", partial(othello.from_square_numbers, variant="classic"), seqs - 1
    yield "legal_moves_on", partial(othello.legal_moves_on, player=1, variant="classic"), board
    yield "draw_board", othello.draw_board, board
    yield "shading", partial(othello.draw_board, board), board
    yield "to_board", partial(othello.to_board, variant="iago"), np.arange(66.0)
    yield "othello.score", lambda model: othello.score(truth=truth, model=model), chances
    twice, logs = [one[0]] * 2, np.full((2, len(gold)), -0.5)
    yield "predicted_ids", lambda ids: probes.score(twice, predicted_ids=ids), np.stack([gold] * 2)
    yield "log_probs", lambda logs: probes.score(twice, log_probs=logs), logs
    yield "extremal.score", partial(extremal.score, sets()[:2]), np.array([[1, 2, 4, 8, 9]] * 2)
    yield "find_progression", extremal.find_progression, np.array([1, 2, 4, 7])
    yield "check_set", partial(extremal.check_set, n=9), small
    yield "canonical", extremal.canonical, small
    yield "orbit", partial(extremal.orbit, n=7), small
    yield "Game", lambda numbers: played(numbers[:2], list(numbers)[2]), np.array([80, 90, 100])
    yield "weights", lambda weights: synthsets.mix([rows] * 2, weights)["source"], np.array([1, 4])


@listed_once
def calls_on_rows():
    rows, roots = recall(), sets("gemma4_ssset_roots")
    yield "zoology", partial(zoology.score, predictions=rows["targets"]), rows
    yield "zoology", zoology.Collator(records_per_segment=2), rows
    yield "zoology", zoology.DecoderCollator(), rows
    pairs = synthsets.view("zoology_mqar", "L16-N4-V64", "test")[:5]
    yield "MQAR", partial(mqar.score, predictions=pairs["targets"]), pairs
    yield "MQAR", mqar.ZoologyCollator(), pairs
    tokens = synthsets.sequences("zoology_mqar", "L16-N4-V64", "test")[:5]
    yield "sequences", Collator(), tokens
    yield "sequences", lambda rows: synthsets.evaluate(abs, rows).rows["id"], tokens
    yield "probes", probes.Collator(), probe()
    for corpus in ("cogito_probe_arith", "cogito_probe_bind"):
        yield "probes", partial(probes.score, predicted_ids=answers(probe(corpus))), probe(corpus)
    games = synthsets.view("metaothello", "iago-boards", "test")[:3]
    yield "othello", partial(othello.boards, variant="iago"), games
    yield (
        "extremal",
        partial(extremal.score, sets=[each[0] for each in sets()["solutions"]]),
        sets(),
    )
    yield "extremal", partial(extremal.sample_witnesses, count=3), sets()
    yield "extremal", partial(extremal.sample_roots, count=3), roots
    yield "extremal", partial(extremal.sample_moves, count=3), sets("gemma4_ssset_repairs")
    for view in (rows, probe(), games, sets(), roots, sets("gemma4_ssset_repairs")):
        builder = view.builder
        yield builder.NAME, partial(synthsets.validate, builder.NAME, builder.config.name), view


@pytest.mark.parametrize("container", NUMBERS)
def test_numbers(container):
    for name, call, array in calls_on_numbers():
        assert repr(plain(call(NUMBERS[container](array)))) == repr(plain(call(array))), name


@pytest.mark.parametrize("container", ROWS)
def test_rows(container):
    for kit, call, view in calls_on_rows():
        if kit not in RAGGED or not container.startswith("collated"):
            expected = plain(call(view.to_table().to_pylist()))
            assert plain(call(ROWS[container](view))) == expected, (kit, call)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda array: array.astype(str).tolist(),
        lambda array: np.where(array == array.flat[0], None, array).tolist(),
        lambda array: torch.tensor(array).to("meta"),
    ],
    ids=["text", "None", "meta"],
)
def test_what_is_not_a_number_is_refused(spoil):
    for name, call, array in calls_on_numbers():
        with pytest.raises(ValueError, match=r"must (hold|be)|holds no numbers"):
            call(spoil(array))
            pytest.fail(f"{name} took it")


def test_what_is_not_rows_is_refused():
    for _, call, view in calls_on_rows():
        for wrong in ("sample", 7, view[0]):
            with pytest.raises(ValueError, match=r"must (be|hold|have)|in a list"):
                call(wrong)


def test_the_right_answers_are_not_merely_equal():
    assert played(torch.tensor([80, 90]), torch.tensor(100))[1] == [80, 90]
    optimal = [torch.tensor(each[0]) for each in sets()["solutions"]]
    assert extremal.score(sets(), optimal).optimal == 1
    assert zoology.score(loaded(recall()), torch.tensor(recall()["targets"])).accuracy.value == 1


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
    rows = probe("cogito_probe_bits")
    batch = rows[range(3)] | {"labels": torch.tensor(rows["labels"], dtype=torch.bfloat16)}
    with pytest.raises(ValueError, match=r"labels is torch\.bfloat16"):
        probes.score(batch, predicted_ids=answers(rows))


@pytest.mark.parametrize("true", [True, np.True_, torch.tensor(True)])
def test_a_flag_among_integers_is_not_read_as_1(true):
    with pytest.raises(ValueError, match="indices must be a flat sequence of integers"):
        recall()[[true, 1]]
    with pytest.raises(ValueError, match="must hold integers, not bool"):
        as_integers("ids", [[2, 3], [true, 1]])


@pytest.mark.parametrize(
    "call",
    [
        lambda huge: othello.Variant(black=huge),
        lambda huge: othello.Variant(directions=itertools.count()),
        lambda huge: othello.Variant(token_map=huge),
        lambda huge: othello.boards([[20]], huge),
        lambda huge: extremal.check_set(huge, 9),
        lambda huge: extremal.score(sets(), huge),
        lambda huge: synthsets.mix([recall()], huge),
        lambda huge: synthsets.concatenate(itertools.repeat(recall())),
        lambda huge: recall().select_columns(huge),
        lambda huge: zoology.score(huge, [[1]]),
        lambda huge: synthsets.build("extremal", huge, out="never"),
    ],
)
def test_what_is_endless_is_not_read_to_its_end(call):
    with pytest.raises(ValueError, match="must hold at most"):
        call(range(10**12))


def test_a_fraction_is_no_id():
    with pytest.raises(ValueError, match=r"ids must hold integers, not float64 such as 1\.5"):
        as_integers("ids", [1.0, 1.5])


def test_a_batch_that_reads_two_ways_is_refused():
    square = loaded(stored(recall()[:4].select_columns(["sample_id", "targets"])))
    with pytest.raises(ValueError, match="square list of tensors"):
        as_table(square, ["targets"])
    whole = as_table(loaded(stored(recall()[:4])), ["targets"])
    assert whole["targets"].to_pylist() == recall()[:4]["targets"].tolist()


def test_every_corpus_scores_flatten_to_floats():
    rows, truth = recall(), othello.next_move_distribution([[20, 19, 0]], "classic")
    flat = synthsets.metrics(zoology.score(rows, rows["targets"]), prefix="test/")
    assert (flat["test/accuracy"], flat["test/by_hop/2/floor"]) == (1, 0.5)
    assert flat["test/table/N_4/H_2/hop_2/one_hop"] == 0.5
    flat |= synthsets.metrics(othello.score(truth=truth, model=np.full_like(truth, 1 / 66)))
    flat |= synthsets.metrics(extremal.score(sets(), [[1]] * 4))
    bits = probe("cogito_probe_bits")
    flat |= synthsets.metrics(probes.score(bits, predicted_ids=answers(bits)))
    assert (flat["alpha"], flat["valid"]) == pytest.approx((0, 1))
    assert flat["bits/present/recall_packed/seq_len_256/fixed/exact_match"] == 1
    assert all(type(value) is float and value == value for value in flat.values())
