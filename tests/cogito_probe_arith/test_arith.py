"""arith's rows: against the published ones, in other tokenizers, strict, and as controls."""

import json
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from probe_helpers import DEFAULT_SEED, GPT2, make_builder, select_columns
from reference_impl import cogito as reference_impl
from support import python, reference, rows_of, short_digest
from transformers import AutoTokenizer

import synthsets
from synthsets.arrays import flatten
from synthsets.cogito_probe_arith.tokens import SYMBOLS
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER

CORPUS = "cogito_probe_arith"
SPLITS = ("train", "validation", "test")
# The columns that do not depend on the filler, in the order that the reference digests hash them.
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


def generate(config, indices, split="train", **options):
    return synthsets.generate(CORPUS, config, split, indices, **options).to_pylist()


def small_columns(config, split, **options):
    return select_columns("arith", config, split, SMALL_COLUMNS, **options).to_pylist()


def first_expression(row):
    return json.loads(row["meta"])["glued"]


def test_the_first_rows_equal_the_published_ones():
    published = reference("cogito_rows.jsonl")
    for expected, row in zip(published, generate("default", range(12)), strict=True):
        # A published row has one field that is no column: its text without the filler.
        without_filler = " ".join(word for word in row["text"].split() if word in SYMBOLS)
        expected["prize_bits"] = float(np.float32(expected["prize_bits"]))
        assert {name: row.get(name, without_filler) for name in expected} == expected


def digest_line(row):
    fields = [f"{value:.3f}" if isinstance(value, float) else str(value) for value in row.values()]
    return "|".join(fields) + "\n"


@pytest.mark.network
def test_every_length_bucket_matches_its_reference_digests():
    symbol_ids = list(make_builder("arith").vocabulary.symbols.values())
    next_index = Counter()
    for bucket in reference("cogito_digests.jsonl"):
        split = bucket["split"]
        indices = range(next_index[split], next_index[split] + bucket["rows"])
        next_index[split] = indices.stop
        table = synthsets.generate(CORPUS, "default", split, indices)
        text = "".join(map(digest_line, table.select(SMALL_COLUMNS).to_pylist()))
        assert short_digest(text.encode()) == bucket["fields_sha256"], bucket
        ids = flatten(table["input_ids"])[0].to_numpy()
        assert short_digest(ids[np.isin(ids, symbol_ids)].tobytes()) == bucket["ids_sha256"], bucket


def test_the_published_totals_and_the_shortcuts_that_the_card_names():
    train, validation, test = (small_columns("default", split) for split in SPLITS)
    assert (len(train), len(validation), len(test)) == (8448, 896, 896)
    rows = train + validation + test
    assert Counter(row["task"] for row in rows) == {"subexpr": 5175, "match": 3028, "eval": 2037}
    assert np.mean([row["gap"] for row in rows]) == 6582.4294921875
    assert np.mean([row["prize_bits"] for row in rows]) == pytest.approx(12.914, abs=5e-4)
    assert len({row["answer"] for row in rows}) == 2612

    match_answers = Counter(row["answer"] for row in rows if row["task"] == "match")
    assert len(match_answers) == 7
    assert round(match_answers["1 6"] / match_answers.total(), 2) == 0.25

    def share_of_test_in_train(value_of):
        return np.isin(list(map(value_of, test)), list(map(value_of, train))).mean()

    assert round(share_of_test_in_train(first_expression), 3) == 0.058
    assert round(share_of_test_in_train(lambda row: row["answer"]), 2) == 0.8
    assert not any("fingerprint" in row["meta"] for row in rows)


@pytest.mark.network
@given(
    length=st.one_of(st.integers(256, 1500), st.sampled_from([4096, 8192, 20_000])),
    variant=st.sampled_from(["scaled", "fixed"]),
    split=st.sampled_from(SPLITS),
    seed=st.integers(0, 2**31 - 1),
    index=st.integers(0, 10**12),
    tokenizer=st.sampled_from([DEFAULT_TOKENIZER, GPT2]),
)
def test_rows_equal_the_reference_implementation(length, variant, split, seed, index, tokenizer):
    vocabulary = make_builder("arith", tokenizer=tokenizer).vocabulary
    filler = vocabulary.draw_words(64, seed)
    tokens = reference_impl.Tokens(vocabulary.symbols | filler, list(filler), vocabulary.bos)
    expected = reference_impl.row(length, variant, split, seed, index, tokens)
    options = {"seed": seed, "rows": 10**13, "tokenizer": tokenizer}
    (row,) = generate(f"seq{length}-{variant}", [index], split, **options)
    assert list(row.items()) == list(expected.items())


@pytest.mark.parametrize(
    ("length", "train_rows", "test_rows", "expressions"),
    [(256, 2048, 128, 4), (5000, 512, 64, 8), (65536, 128, 32, 128), (1_048_576, 64, 32, 256)],
)
def test_any_length_takes_its_settings_from_the_listed_lengths_around_it(
    length, train_rows, test_rows, expressions
):
    builder = make_builder("arith", f"seq{length}-scaled")
    assert (builder.num_rows("train"), builder.num_rows("test")) == (train_rows, test_rows)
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
        pytest.param(
            "default",
            {"tokenizer": "google-bert/bert-base-uncased"},
            "for the symbol 'eval'",
            marks=pytest.mark.network,
        ),
        pytest.param(
            "default",
            {"tokenizer": "google-t5/t5-small"},
            r"for the symbol '\{'",
            marks=pytest.mark.network,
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
    bos = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token]
    rows = generate("strict-seq256", range(200), tokenizer=name)
    synthsets.validate(CORPUS, "strict-seq256", rows, tokenizer=name)
    for row in rows[:20]:
        decoded = [tokenizer.decode([token]) for token in row["input_ids"]]
        expected = [word if word in SYMBOLS else f" {word}" for word in row["text"].split()]
        assert decoded == bos + expected


@pytest.mark.network
@pytest.mark.slow
def test_a_changed_tokenizer_folder_is_not_served_from_a_stale_cache(tmp_path):
    for name in (GPT2, DEFAULT_TOKENIZER):
        AutoTokenizer.from_pretrained(name).save_pretrained(tmp_path / "mine")
        loaded = synthsets.load(
            CORPUS, "seq256", split="test[:2]", cache_dir=tmp_path, tokenizer=tmp_path / "mine"
        )
        assert rows_of(loaded) == generate("seq256", range(2), "test", tokenizer=name)


def test_the_validator_accepts_other_filler():
    (row,) = generate("seq256-fixed", [1])
    filler = make_builder("arith").vocabulary.draw_words(64, DEFAULT_SEED)
    new_ids = {token: 100_000 + token for token in filler.values()}
    row["input_ids"] = [new_ids.get(token, token) for token in row["input_ids"]]
    for name in ("text", "context"):
        row[name] = " ".join(f"zz{word}" if word in filler else word for word in row[name].split())
    synthsets.validate(CORPUS, "seq256", [row])


def test_the_validator_reads_every_token():
    (row,) = generate("seq256-fixed", [1])
    symbols = make_builder("arith").vocabulary.symbols
    for position in range(256):
        ids = list(row["input_ids"])
        ids[position] = symbols["1"] if ids[position] == symbols["0"] else symbols["0"]
        with pytest.raises(synthsets.InvalidRow):
            synthsets.validate(CORPUS, "seq256", [row | {"input_ids": ids}])


def test_a_consistent_but_wrong_answer_is_caught():
    row = next(row for row in generate("seq256", range(60)) if row["answer"] == "8")
    for name in ("input_ids", "labels"):
        row[name][-2] += 1
    row |= {"answer": "9", "text": row["text"].replace("8 END", "9 END")}
    with pytest.raises(synthsets.InvalidRow, match="must be '8', not '9'"):
        synthsets.validate(CORPUS, "seq256", [row])


def test_strict_fixed_rows_are_the_same_problem_at_every_length():
    def problems(length):
        return [
            (row["context"].rpartition(".")[0], row["query"], row["answer"], row["meta"])
            for row in generate(f"strict-seq{length}-fixed", range(30))
        ]

    assert problems(256) == problems(1024) == problems(131072)


@pytest.mark.slow
def test_no_strict_first_expression_is_in_two_splits():
    # Samples would rarely overlap even by chance, so first check the rule that keeps them apart.
    table = synthsets.generate(CORPUS, "strict-seq256", "test", range(250))
    synthsets.validate(CORPUS, "strict-seq256", table)
    for row in table.to_pylist():
        moved = row | {"split": "train", "id": row["id"].replace("test", "train")}
        with pytest.raises(synthsets.InvalidRow, match="belongs to the test split"):
            synthsets.validate(CORPUS, "strict-seq256", [moved])

    def expressions_without_bracket_shapes(split):
        rows = small_columns("strict-seq256", split, rows=2000)
        return {re.sub(r"[\[\]{}()]", "|", first_expression(row)) for row in rows}

    by_split = [expressions_without_bracket_shapes(split) for split in SPLITS]
    assert len(set.union(*by_split)) == sum(map(len, by_split))


@pytest.mark.network
@pytest.mark.parametrize("config", ["seq1024", "strict-seq256"])
def test_control_rows_differ_only_in_the_first_expression(config):
    controls = generate(config, range(40), evidence="removed", tokenizer=GPT2)
    synthsets.validate(CORPUS, config, controls, evidence="removed", tokenizer=GPT2)
    for row, control in zip(generate(config, range(40), tokenizer=GPT2), controls, strict=True):
        changed_columns = {name for name in row if row[name] != control[name]}
        assert changed_columns == {"input_ids", "text", "context"}
        changed = np.flatnonzero(np.not_equal(row["input_ids"], control["input_ids"]))
        assert changed.tolist() == list(range(1, row["evidence_end"]))
        assert not set(control["text"].split()[: len(changed)]) & set(SYMBOLS)
