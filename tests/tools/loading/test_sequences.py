"""`sequences` and the shared collator."""

import json

import numpy as np
import pytest

import synthsets
from synthsets import probes, zoology_multihop
from synthsets.arrays import ragged_lists
from synthsets.kit import Collator, Sequences
from synthsets.zoology_mqar import ZoologyMqar


def recall(config="L16-N4-V64", rows=30, **options):
    return synthsets.sequences("zoology_mqar", config, "test", rows=rows, **options)


def bits(config="strict-seq256-fixed", **options):
    return synthsets.sequences("cogito_probe_bits", config, "test", rows=6, **options)


def test_multihops_sequences_are_its_decoders_batches():
    own = zoology_multihop.DecoderCollator()(synthsets.view("zoology_multihop", None, "test")[:9])
    view = synthsets.sequences("zoology_multihop", None, "test")[:9]
    assert all(np.array_equal(own[name], tokens) for name, tokens in Collator()(view).items())
    assert (view.vocab_size, set(view["floor"])) == (4096, {4 / 32})


@pytest.mark.parametrize("config", ["seq4096", "strict-seq4096"])
@pytest.mark.parametrize(
    "probe", ["bits", "bind", "props", pytest.param("arith", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("evidence", ["present", "removed"])
def test_a_probes_sequences_are_its_rows_with_its_scores_floor(probe, config, evidence):
    named = {"corpus": f"cogito_probe_{probe}", "config": config, "split": "test"}
    own = synthsets.view(**named, rows=30, evidence=evidence).to_table()
    tokens = synthsets.sequences(**named, rows=30, evidence=evidence, vocabulary="full")
    shared = ["task", "input_ids", "labels"]
    assert tokens.to_table().select(shared).equals(own.select(shared))
    gold = [row["labels"][row["labels"] >= 0] for row in tokens]
    floors = probes.score(own, predicted_ids=gold, by="id").set_index("id")["floor"]
    near = {"abs": 0.06} if probe == "arith" else {"rel": 1e-9, "abs": 0}  # a mean over queries
    assert tokens["floor"] == pytest.approx(floors[own["id"].to_pylist()].to_numpy(), **near)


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


@pytest.mark.parametrize(
    ("collator", "argument"),
    [
        (Collator, "length"),
        (probes.Collator, "pad_token_id"),
        (zoology_multihop.Collator, "records_per_segment"),
    ],
)
def test_a_collator_refuses_a_huge_number_when_it_is_made(collator, argument):
    with pytest.raises(ValueError, match=f"{argument} must be an integer from"):
        collator(**{argument: 2**63})


def test_a_row_states_its_id_evidence_and_options():
    (row,) = recall(filler="zero", seed=3)[7:8].to_dataset()
    options = json.loads(row["options"])
    assert (row["id"], row["evidence"]) == ("test/3/7", "present")
    assert (options["split"], options["filler"], options["delay"]) == ("test", "zero", 0)
    assert set(bits(evidence="removed")["evidence"]) == {"removed"}


@pytest.mark.parametrize("probe", ["bits", "bind", "props", "arith"])
def test_a_probe_trained_on_another_seed_has_seen_the_answer_tokens_of_the_test(probe):
    def answer_tokens(split, **options):
        view = synthsets.sequences(f"cogito_probe_{probe}", "strict-seq256-fixed", split, **options)
        return view.vocab_size, set(view[:300]["labels"].ravel().tolist())

    size, trained = answer_tokens("train", seed=1)
    assert size <= 1024 and answer_tokens("test", rows=20)[1] <= trained
    assert answer_tokens("test", rows=2, vocabulary="full")[0] == 128_256
    assert answer_tokens("test", rows=2, tokenizer="HuggingFaceTB/SmolLM3-3B")[0] == 128_256


def test_a_corpus_without_sequences_names_those_that_have_them():
    with pytest.raises(ValueError, match=r"extremal offers no sequences; choose from .*_mqar"):
        synthsets.sequences("extremal", None, "train")


def test_the_probes_collator_refuses_labels_of_another_length():
    row = {"input_ids": [1, 2, 3], "attention_mask": [1, 1, 1], "labels": [2, 3]}
    with pytest.raises(ValueError, match="row 0 has 3 input_ids and 2 labels"):
        probes.Collator()([row])


@pytest.mark.parametrize("lengths", [[3, 3], [2, 4]])
def test_tokens_of_another_integer_type_are_read_as_int32(lengths, monkeypatch):
    def make_sequences(self, split, indices):
        tokens = np.arange(6, dtype=np.int64)
        column = tokens.reshape(2, 3) if lengths == [3, 3] else ragged_lists(tokens, lengths)
        return Sequences("count", column, column, floor=0)

    monkeypatch.setattr(ZoologyMqar, "make_sequences", make_sequences)
    view = recall(rows=2)
    assert [(len(row["labels"]), row["labels"].dtype) for row in view] == [
        (length, np.int32) for length in lengths
    ]
    assert view.to_table()["input_ids"][0].as_py() == list(range(lengths[0]))


def test_a_config_without_sequences_is_refused_before_any_row_is_read():
    with pytest.raises(ValueError, match=r"an option of synthsets\.prompts alone"):
        synthsets.sequences("zoology_multihop", None, "test", hops=2)
