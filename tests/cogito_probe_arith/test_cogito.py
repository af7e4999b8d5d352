import json
import math
import re
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_impl import cogito as twin
from support import python, reference, rows_of, short_digest
from transformers import AutoTokenizer

import synthsets
from synthsets import cogito_probe_arith as cogito
from synthsets.arrays import flatten
from synthsets.cogito_probe_arith import (
    guessing,
)
from synthsets.cogito_probe_arith.tokens import SYMBOLS, vocabulary_of
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER

CORPUS = "cogito_probe_arith"
GPT2 = "openai-community/gpt2"
SMALL_COLUMNS = [
    "id",
    "task",
    "query",
    "answer",
    "gap",
    "answer_start",
    "answer_end",
    "evidence_end",
    "meta",
    "prize_bits",
]


def rows(config, indices, split="train", **options):
    return synthsets.generate(CORPUS, config, split, indices, **options).to_pylist()


def summaries(config, split, **options):
    builder = cogito.CogitoProbeArith.recipe(config, **options)
    batches = builder.batches(split, range(builder.num_rows(split)))
    names = [*SMALL_COLUMNS, "seq_len", "variant"]
    return [row for table in batches for row in table.select(names).to_pylist()]


def test_the_first_rows_equal_the_published_ones():
    published = reference("cogito_rows.jsonl")
    for expected, row in zip(published, rows("default", range(12)), strict=True):
        words = " ".join(word for word in row["text"].split() if word in SYMBOLS)
        expected["prize_bits"] = float(np.float32(expected["prize_bits"]))
        assert {name: row.get(name, words) for name in expected} == expected


@pytest.mark.network
def test_every_cell_matches_its_reference_digests():
    symbols = list(vocabulary_of(DEFAULT_TOKENIZER).symbols.values())
    starts = Counter()
    for cell in reference("cogito_digests.jsonl"):
        start = starts[cell["split"]]
        starts[cell["split"]] += cell["rows"]
        table = synthsets.generate(
            CORPUS, "default", cell["split"], range(start, start + cell["rows"])
        )
        lines = (
            "|".join(f"{v:.3f}" if isinstance(v, float) else str(v) for v in row.values()) + "\n"
            for row in table.select(SMALL_COLUMNS).to_pylist()
        )
        assert short_digest("".join(lines).encode()) == cell["fields_sha256"], cell
        ids = flatten(table["input_ids"])[0].to_numpy()
        assert short_digest(ids[np.isin(ids, symbols)].tobytes()) == cell["ids_sha256"], cell


def test_the_published_totals_and_the_cards_shortcuts():
    by_split = {split: summaries("default", split) for split in ("train", "validation", "test")}
    assert list(map(len, by_split.values())) == [8448, 896, 896]
    everything = [row for split in by_split.values() for row in split]
    assert Counter(row["task"] for row in everything) == {
        "subexpr": 5175,
        "match": 3028,
        "eval": 2037,
    }
    assert np.mean([row["gap"] for row in everything]) == 6582.4294921875
    assert np.mean([row["prize_bits"] for row in everything]) == pytest.approx(12.914, abs=5e-4)
    assert len({row["answer"] for row in everything}) == 2612

    matches = Counter(row["answer"] for row in everything if row["task"] == "match")
    assert (len(matches), round(matches["1 6"] / matches.total(), 2)) == (7, 0.25)
    train, test = (
        [json.loads(row["meta"])["glued"] for row in by_split[s]] for s in ("train", "test")
    )
    assert round(np.isin(test, train).mean(), 3) == 0.058
    train, test = ([row["answer"] for row in by_split[s]] for s in ("train", "test"))
    assert round(np.isin(test, train).mean(), 2) == 0.8
    assert not any("fingerprint" in row["meta"] for row in everything)


@pytest.mark.network
@given(
    length=st.one_of(st.integers(256, 1500), st.sampled_from([4096, 8192, 20_000])),
    variant=st.sampled_from(["scaled", "fixed"]),
    split=st.sampled_from(["train", "validation", "test"]),
    seed=st.integers(0, 2**31 - 1),
    index=st.integers(0, 10**12),
    tokenizer=st.sampled_from([DEFAULT_TOKENIZER, GPT2]),
)
def test_the_kernels_equal_the_plain_recipe(length, variant, split, seed, index, tokenizer):
    vocabulary = vocabulary_of(tokenizer)
    filler = vocabulary.draw_words(64, seed)
    ids = vocabulary.symbols | filler
    expected = twin.row(length, variant, split, seed, index, ids, list(filler), vocabulary.bos)
    options = {"seed": seed, "rows": 10**13, "tokenizer": tokenizer}
    (row,) = rows(f"seq{length}-{variant}", [index], split, **options)
    assert list(row.items()) == list(expected.items())


@pytest.mark.parametrize(
    ("length", "train", "test", "expressions"),
    [(256, 2048, 128, 4), (5000, 512, 64, 8), (65536, 128, 32, 128), (1_048_576, 64, 32, 256)],
)
def test_any_length_takes_its_neighbours_settings(length, train, test, expressions):
    builder = cogito.CogitoProbeArith.recipe(f"seq{length}-scaled")
    assert (builder.num_rows("train"), builder.num_rows("test")) == (train, test)
    table = builder.table("test", [0])
    builder.validate(table)
    assert json.loads(table["meta"][0].as_py())["n_items"] == expressions


def test_batches_are_sized_by_bytes():
    table = synthsets.generate(CORPUS, "seq131072", "test", range(20))
    assert max(batch.nbytes for batch in table.to_batches()) < 12_000_000


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        ("seq255", {}, "length must be an integer from 256 to 1,048,576, not 255"),
        ("strict-seq1048577", {}, "from 256 to 1,048,576, not 1048577"),
        ("default", {"seed": 2**31}, "seed must be an integer from 0 to 2,147,483,647"),
        ("default", {"evidence": "hidden"}, "choose from present, removed"),
        (
            "default",
            {"tokenizer": "./no/such/folder"},
            "cannot load the tokenizer './no/such/folder'",
        ),
        ("default", {"tokenizer": 7}, "tokenizer must be a Hub name or a local folder, not 7"),
        *(
            pytest.param("default", {"tokenizer": name}, message, marks=pytest.mark.network)
            for name, message in (
                ("google-bert/bert-base-uncased", "for the symbol 'eval'"),
                ("google-t5/t5-small", r"for the symbol '\{'"),
            )
        ),
    ],
)
def test_bad_input(config, options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        synthsets.load(CORPUS, config, cache_dir=tmp_path, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_default_needs_no_network_and_no_transformers():
    code = """
import sys, synthsets
rows = synthsets.load("cogito_probe_arith", split="test[:3]")
print(len(rows), "transformers" in sys.modules)
"""
    assert python(code, env={"HF_HUB_OFFLINE": 1}).split() == ["3", "False"]


@pytest.mark.network
@pytest.mark.parametrize("name", [DEFAULT_TOKENIZER, GPT2, "HuggingFaceTB/SmolLM2-135M"])
def test_ids_decode_to_the_text(name):
    tokenizer = AutoTokenizer.from_pretrained(name)
    opening = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token]
    made = rows("strict-seq256", range(200), tokenizer=name)
    synthsets.validate(CORPUS, "strict-seq256", made, tokenizer=name)
    for row in made[:20]:
        decoded = [tokenizer.decode([token]) for token in row["input_ids"]]
        spaced = [word if word in SYMBOLS else f" {word}" for word in row["text"].split()]
        assert decoded == opening + spaced


@pytest.mark.network
@pytest.mark.slow
def test_a_folder_that_changes_never_meets_a_stale_cache(tmp_path):
    for name in (GPT2, DEFAULT_TOKENIZER):
        AutoTokenizer.from_pretrained(name).save_pretrained(tmp_path / "mine")
        loaded = synthsets.load(
            CORPUS, "seq256", split="test[:2]", cache_dir=tmp_path, tokenizer=tmp_path / "mine"
        )
        assert rows_of(loaded) == rows("seq256", range(2), "test", tokenizer=name)


def test_the_validator_takes_other_filler_but_reads_the_tokens():
    row = rows("seq256-fixed", [1])[0]
    ours = vocabulary_of(DEFAULT_TOKENIZER).draw_words(64, 20260916)
    other = {token: 100_000 + token for token in ours.values()}
    respelled = {
        name: " ".join("zz" + w if w in ours else w for w in row[name].split())
        for name in ("text", "context")
    }
    ids = [other.get(token, token) for token in row["input_ids"]]
    synthsets.validate(CORPUS, "seq256", [row | respelled | {"input_ids": ids}])
    for position in range(256):
        ids = list(row["input_ids"])
        ids[position] = 16 if ids[position] == 15 else 15
        with pytest.raises(synthsets.InvalidRow):
            synthsets.validate(CORPUS, "seq256", [row | {"input_ids": ids}])


def test_a_consistent_but_wrong_answer_is_caught():
    row = next(row for row in rows("seq256", range(60)) if row["answer"] == "8")
    for name in ("input_ids", "labels"):
        row[name][-2] += 1
    row |= {"answer": "9", "text": row["text"].replace("8 END", "9 END")}
    with pytest.raises(synthsets.InvalidRow, match="must be '8', not '9'"):
        synthsets.validate(CORPUS, "seq256", [row])


def test_strict_fixed_rows_are_the_same_problem_at_every_rung():
    def problems(length):
        made = rows(f"strict-seq{length}-fixed", range(30))
        return [
            (row["context"].rpartition(".")[0], row["query"], row["answer"], row["meta"])
            for row in made
        ]

    assert problems(256) == problems(1024) == problems(131072)


@pytest.mark.slow
def test_no_strict_first_expression_is_in_two_splits():
    # Chance alone would keep a sample apart, so this checks the rule that keeps them all apart.
    table = synthsets.generate(CORPUS, "strict-seq256", "test", range(250))
    synthsets.validate(CORPUS, "strict-seq256", table)
    for row in table.to_pylist():
        moved = row | {"split": "train", "id": row["id"].replace("test", "train")}
        with pytest.raises(synthsets.InvalidRow, match="belongs to the test split"):
            synthsets.validate(CORPUS, "strict-seq256", [moved])
    shapes = [
        {
            re.sub(r"[\[\]{}()]", "|", json.loads(row["meta"])["glued"])
            for row in summaries("strict-seq256", split, rows=2000)
        }
        for split in ("train", "validation", "test")
    ]
    assert len(set.union(*shapes)) == sum(map(len, shapes))


@pytest.mark.slow
@pytest.mark.parametrize("task", ["match", "subexpr"])
def test_strict_queries_give_little_away(task):
    train, test = (
        [row for row in summaries("strict-seq256", split, rows=count) if row["task"] == task]
        for split, count in (("train", 20_000), ("test", 1000))
    )

    def pairs(row):
        asked, answers = row["query"].split(" ", 2)[2].split(".")[:-1], row["answer"].split(".")
        return [(int(a.replace(" ", "")), b.strip()) for a, b in zip(asked, answers, strict=True)]

    seen = defaultdict(Counter)
    for asked, answer in (pair for row in train for pair in pairs(row)):
        seen[asked][answer] += 1
    assert set(seen) == set(range(32))
    best = {asked: answers.most_common(1)[0][0] for asked, answers in seen.items()}
    assert (
        np.mean([all(best[asked] == answer for asked, answer in pairs(row)) for row in test]) < 0.05
    )
    assert np.mean([guessing.floor(guessing.query_of(row)) for row in test[:200]]) < 0.05


def test_the_floors_weigh_each_expression_by_its_chance_of_drawing_the_query(monkeypatch):
    # A 2-node expression draws a query with chance 1/2, and a 3-node one with chance 1/6.
    operators = np.array([2, 2, 3, 3, 3, 3])
    values = np.array([[1, 1, 5, 5, 5, 5], [2, 2, 6, 6, 6, 6], [0, 0, 7, 7, 7, 7]])
    monkeypatch.setattr(guessing, "_simulated", lambda *_: (operators, values, values))
    query = guessing.Query(False, "subexpr", (0, 1), 2)
    assert guessing.floor(query, 6) == pytest.approx(3 / 5)


def test_strict_prize_bits_do_not_exceed_the_entropy_and_default_ones_do():
    def surplus(config, task):
        made = [row for row in summaries(config, "test", rows=100) if row["task"] == task][:30]
        return np.mean(
            [row["prize_bits"] - guessing.entropy(guessing.query_of(row), 500_000) for row in made]
        )

    assert all(surplus("strict-seq1024", task) < 0 for task in ("eval", "match", "subexpr"))
    assert surplus("seq1024", "match") > 7


@pytest.mark.network
@pytest.mark.parametrize("config", ["seq1024", "strict-seq256"])
def test_twins_differ_only_in_the_first_expression(config):
    twins = rows(config, range(40), evidence="removed", tokenizer=GPT2)
    synthsets.validate(CORPUS, config, twins, evidence="removed", tokenizer=GPT2)
    for row, other in zip(rows(config, range(40), tokenizer=GPT2), twins, strict=True):
        assert {name for name in row if row[name] != other[name]} == {
            "input_ids",
            "text",
            "context",
        }
        changed = np.flatnonzero(np.not_equal(row["input_ids"], other["input_ids"]))
        assert changed.tolist() == list(range(1, row["evidence_end"]))
        assert not set(other["text"].split()[: len(changed)]) & set(SYMBOLS)


def gold(row):
    return np.array(row["input_ids"][1:])[cogito.answer_positions(row)]


def test_scores_from_ids():
    made = rows("seq1024", [*range(30), *range(2048, 2078)])
    scored = cogito.CogitoProbeArith.score(made, predicted_ids=list(map(gold, made)))
    assert scored.rows.sum() == 60
    assert (scored[["token_accuracy", "exact_match"]] == 1).all(axis=None)
    assert scored.control.tolist() == (scored.task == "eval").tolist() == [True] * 2 + [False] * 4
    assert scored[scored.task == "match"].floor.tolist() == [1, 1]  # the length less one
    half = cogito.score(made[:1], predicted_ids=[[gold(made[0])[0], 0]]).iloc[0]
    assert (half.token_accuracy, half.exact_match) == (0.5, 0)
    with pytest.raises(ValueError, match=r"00000: predicted_ids must cover the answer's 2 tokens"):
        cogito.score(made[:1], predicted_ids=[made[0]["input_ids"]])


def test_scores_from_log_probabilities():
    table = synthsets.generate(CORPUS, "default", "train", [3])
    (row,) = table.to_pylist()
    log_probs = np.full((2, 101), math.log(0.005))
    log_probs[[0, 1], gold(row)] = math.log(0.5)
    scored = cogito.score(table, log_probs=[log_probs], by=["id"]).iloc[0]
    assert (scored.exact_match, scored.recovered_bits) == pytest.approx((1, 10 - 2))
    assert cogito.score(table, log_probs=[[-9.0, -9.0]]).recovered_bits[0] == 0
    with pytest.raises(ValueError, match="log-softmax"):
        cogito.score(table, log_probs=[log_probs + 5])


def test_the_collator_pads_mixed_lengths():
    short, long = rows("seq256", [0]) + rows("seq300", [0])
    batch = cogito.Collator(pad_token_id=7)([short, long])
    assert batch["input_ids"].tolist() == [short["input_ids"] + [7] * 44, long["input_ids"]]
    assert batch["labels"][0].tolist() == short["labels"] + [-100] * 44
    assert batch["attention_mask"].sum(axis=1).tolist() == [256, 300]


def test_the_length_plot():
    table = pa.concat_tables(
        synthsets.generate(CORPUS, f"seq{n}-fixed", "test", range(20)) for n in (256, 1024)
    )
    guesses = [gold(row) * (row["seq_len"] == 256) for row in table.to_pylist()]
    figure = cogito.plot_lengths(cogito.score(table, predicted_ids=guesses))
    assert [ax.get_title() for ax in figure.axes] == ["match", "subexpr", "eval (control)"]
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[256, 1], [1024, 0]]
