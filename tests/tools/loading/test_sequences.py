"""`sequences`, the shared collator and `evaluate`."""

import weakref

import numpy as np
import pytest

import synthsets
from synthsets import probes, zoology_multihop
from synthsets.kit import Collator


def recall(config="L16-N4-V64", rows=30, **options):
    return synthsets.sequences("zoology_mqar", config, "test", rows=rows, **options)


def bits(config="strict-seq256-fixed", **options):
    options = {"rows": 6, "vocabulary": "compact"} | options
    return synthsets.sequences("cogito_probe_bits", config, "test", **options)


def remembering(pairs):
    """A model for MQAR that keeps only its first records."""

    def predict(ids):
        matches = ids[:, :, None] == ids[:, None, : 2 * pairs : 2]
        return np.take_along_axis(ids, 2 * matches.argmax(axis=2) + 1, axis=1)

    return predict


def peeking(ids):
    return np.roll(ids, -1, axis=1)


def written(labels):
    row = {"corpus": "c", "config": "k", "task": "t", "floor": 0.1}
    return row | {"input_ids": list(range(len(labels))), "labels": labels}


def test_multihops_sequences_are_its_decoders_batches():
    own = zoology_multihop.DecoderCollator()(synthsets.view("zoology_multihop", None, "test")[:9])
    view = synthsets.sequences("zoology_multihop", None, "test")[:9]
    assert all(np.array_equal(own[name], made) for name, made in Collator()(view).items())
    assert (view.vocab_size, set(view["floor"])) == (4096, {4 / 32})


@pytest.mark.parametrize("config", ["seq4096", "strict-seq4096"])
@pytest.mark.parametrize(
    "probe", ["bits", "bind", "props", pytest.param("arith", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("evidence", ["present", "removed"])
def test_a_probes_sequences_are_its_rows_with_its_scores_floor(probe, config, evidence):
    named = {"corpus": f"cogito_probe_{probe}", "config": config, "split": "test"}
    own = synthsets.view(**named, rows=30, evidence=evidence).to_table()
    made, shared = (
        synthsets.sequences(**named, rows=30, evidence=evidence),
        ["task", "input_ids", "labels"],
    )
    assert made.to_table().select(shared).equals(own.select(shared))
    gold = [row["labels"][row["labels"] >= 0] for row in made]
    floors = probes.score(own, predicted_ids=gold, by="id").set_index("id")["floor"]
    near = {"abs": 0.06} if probe == "arith" else {"rel": 1e-9, "abs": 0}  # a mean over queries
    assert made["floor"] == pytest.approx(floors[own["id"].to_pylist()].to_numpy(), **near)


def test_corpora_mix_and_keep_the_largest_vocabulary():
    views = [recall(), bits(), synthsets.sequences("zoology_multihop", "N4-H2-V99", "test")]
    assert [view.shuffle(0)[1:].select_columns("labels").vocab_size for view in views] == [
        64,
        1015,
        99,
    ]
    mixture = synthsets.mix(views)
    assert mixture[2:].vocab_size == synthsets.curriculum(views, [(3, None)]).vocab_size == 1015
    batch = mixture.batch(18, Collator(length=300))[0]
    assert {(value.shape, value.dtype.name) for value in batch.values()} == {((18, 300), "int64")}
    assert sorted(batch["attention_mask"].sum(axis=1)) == [16] * 6 + [38] * 6 + [256] * 6
    assert (batch["labels"][batch["attention_mask"] == 0] == -100).all()
    assert synthsets.view("zoology_mqar", None, "test").vocab_size is None


def test_options_and_only_they_change_the_cache():
    views = [
        recall(),
        recall(filler="zero"),
        synthsets.view("zoology_mqar", "L16-N4-V64", "test", rows=30),
    ]
    assert len({view.source.fingerprint for view in [*views, recall()]}) == 3
    assert recall().to_dataset()["labels"][3] == recall()[3]["labels"].tolist()


def test_the_collator_refuses_what_it_would_have_to_cut():
    with pytest.raises(ValueError, match="row 0 has 16 tokens, past the length of 15"):
        Collator(length=15)(recall())
    with pytest.raises(ValueError, match="row 0 has 3 input_ids and 2 labels"):
        Collator()([{"input_ids": [1, 2, 3], "labels": [2, 3]}])


def test_a_row_scores_the_share_of_its_answers_that_are_wholly_right():
    rows = [written([-100, 5, 6, -100, 7, -100, 8]), written([-100, 5, 0])]
    guesses = np.array([[5, 0, 9, 7, 9, 8, 9]] * 2)
    for outputs in (guesses, np.eye(10)[guesses], guesses.tolist()):
        report = synthsets.evaluate(lambda ids, outputs=outputs: outputs, rows)
        assert report.rows[["length", "reward"]].to_numpy().tolist() == [[7, 2 / 3], [3, 1]]


def test_the_report_moves_with_what_the_model_remembers():
    view = synthsets.mix([recall(f"L64-N{pairs}-V8192") for pairs in (16, 4, 8)])
    report = synthsets.evaluate(remembering(4), view, batch_size=7)
    assert report.table[["config", "rows", "score", "floor"]].to_numpy().tolist() == [
        [f"L64-N{pairs}-V8192", 30, 4 / pairs, 1 / pairs] for pairs in (4, 8, 16)
    ]
    assert "model zoology_mqar L64-N8-V8192 recall 64 30 0.500" in " ".join(str(report).split())
    assert "Effective" not in str(report) and "unreadable" not in str(report)
    (ax,) = report.plot().axes
    assert [1, 0.5, 0.25] in [line.get_ydata().tolist() for line in ax.lines]
    assert ax.get_xticklabels()[2].get_text() == "L64-N16-V8192"


def test_shards_seeds_and_models_join():
    view = recall()

    def run(pairs, rows=view, model="a"):
        return synthsets.evaluate(remembering(pairs), rows, model=model)

    shards = synthsets.report([run(2, view.shard(4, rank)) for rank in range(4)])
    assert str(shards) == str(run(2))
    table = synthsets.report([run(2), run(4), run(1, model="b")]).table
    assert table[["model", "rows", "score"]].to_numpy().tolist() == [
        ["a", 30, 0.75],
        ["b", 30, 0.25],
    ]


def test_rows_of_other_options_are_never_pooled_and_the_control_shows_a_model_that_peeks():
    both = synthsets.concatenate([recall(), recall(filler="zero")])
    report = synthsets.evaluate(remembering(4), both)
    assert report.table["rows"].tolist() == [30, 30] and "test filler=zero" in str(report)
    ladder = [
        bits(f"strict-seq{at}-fixed", evidence=e)
        for at in (256, 512)
        for e in ("present", "removed")
    ]
    report = synthsets.evaluate(peeking, synthsets.concatenate(ladder))
    assert report.table[["length", "rows", "control"]].to_numpy().tolist() == [
        [256, 6, 1],
        [512, 6, 1],
    ]


def test_a_ladder_of_several_tasks_is_drawn_as_a_grid():
    view = synthsets.sequences("cogito_probe_bind", "strict", "test", rows=12)[:48]
    report = synthsets.evaluate(
        lambda ids: peeking(ids) * (ids.shape[1] == 1024), view, batch_size=24
    )
    assert report.effective_length == {"cogito_probe_bind": 1024}
    assert report.plot().axes[1].images[0].get_array().tolist() == [[1, 0]] * 3


def test_no_more_than_one_batch_of_logits_is_held():
    made = []

    def predict(ids):
        assert all(each() is None for each in made) and len(ids) <= 4
        logits = np.zeros((*ids.shape, 64))
        made.append(weakref.ref(logits))
        return logits

    synthsets.evaluate(predict, recall(), batch_size=4)
    assert len(made) == 8


def test_a_model_that_has_diverged_is_not_measured():
    report = synthsets.evaluate(lambda ids: np.full((*ids.shape, 64), np.nan), recall())
    assert not report.table["measured"].any() and "logits held NaN" in str(report)


def test_a_transformers_model_is_scored_as_its_own_loss_aligns():
    torch = pytest.importorskip("torch")
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(0)
    view = recall(rows=2)
    config = GPT2Config(vocab_size=view.vocab_size, n_positions=16, n_embd=32, n_layer=1, n_head=1)
    model, batch = GPT2LMHeadModel(config).eval(), Collator("pt")(view)
    assert synthsets.evaluate(model, view, return_tensors="pt").table["score"].item() < 0.5
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(40):  # it learns these two rows by heart
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    report = synthsets.evaluate(model.bfloat16(), view.to_dataset(), return_tensors="pt")
    assert report.table["score"].item() == 1


@pytest.mark.parametrize(
    ("predict", "view", "message"),
    [
        (lambda ids: ids[:, :-1], recall, r"shape \(30, 16\).* not \(30, 15\)"),
        (lambda ids: np.zeros((*ids.shape, 32)), recall, "32 logits .* vocab_size"),
        (lambda ids: ids + 0.5, recall, "must hold integers"),
        (None, recall, "predict must be a function"),
        (peeking, lambda: recall()[:0], "nothing to measure"),
        (peeking, lambda: [written([-100, -100])], "no labels"),
        (peeking, lambda: synthsets.view("zoology_mqar", None, "test"), "what synthsets.sequences"),
        (peeking, lambda: synthsets.sequences("extremal", None, "train"), "offers no sequences"),
    ],
)
def test_bad_input(predict, view, message):
    with pytest.raises(ValueError, match=message):
        synthsets.evaluate(predict, view())
