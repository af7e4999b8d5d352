"""The rows of bits, bind and props: against the published ones, and in their strict design."""

import hashlib

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from probe_helpers import DEFAULT_SEED, GPT2, WORD_FAMILIES, facts_of, make_builder, select_columns
from reference_impl import cogito_words
from support import reference, rows_digest

import synthsets
from synthsets._core.registry import builder_class
from synthsets.arrays import numpy_rows
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER

TOKEN_COLUMNS = ["input_ids", "labels", "attention_mask"]
every_word_probe = pytest.mark.parametrize("family", WORD_FAMILIES)


def test_whole_rows_equal_the_originals():
    for expected in reference("cogito_siblings_rows.jsonl"):
        family, length_name, variant, split, index = expected["id"].split("/")
        builder = make_builder(family, f"{length_name}-{variant}")
        (row,) = builder.table(split, [int(index)]).to_pylist()
        head = len(row["context"].rpartition(".")[0].split()) + 1  # with the last dot
        tail = len(f"{row['query']} A {row['answer']} END".split())
        words = row["text"].split()
        row["without_filler"] = " ".join(words[:head] + words[-tail:])
        row["ids_without_filler"] = row["input_ids"][:head] + row["input_ids"][-tail:]
        assert {name: row[name] for name in expected} == expected


@pytest.mark.network
@pytest.mark.slow
@every_word_probe
def test_every_length_bucket_matches_its_reference_digest(family):
    lines = reference("cogito_siblings_digests.jsonl")
    buckets = [bucket for bucket in lines if bucket["family"] == family]
    assert len(buckets) == 26
    for bucket in buckets:
        config = f"seq{bucket['seq_len']}-{bucket['variant']}"
        builder = make_builder(family, config, seed=bucket["seed"], tokenizer=bucket["tokenizer"])
        digest = hashlib.sha256()
        for table in builder.batches(bucket["split"], range(bucket["rows"])):
            for row in numpy_rows(table):
                token_arrays = [row.pop(name) for name in TOKEN_COLUMNS]
                row["prize_bits"] = f"{row['prize_bits']:.3f}"
                digest.update(("\t".join(map(str, row.values())) + "\n").encode())
                digest.update(b"".join(token_arrays))
        assert digest.hexdigest()[:16] == bucket["digest"], bucket


@pytest.mark.network
@every_word_probe
@given(
    length=st.one_of(st.integers(256, 1500), st.sampled_from([4096, 8192, 20_000])),
    variant=st.sampled_from(["scaled", "fixed"]),
    split=st.sampled_from(["train", "validation", "test"]),
    seed=st.sampled_from([0, DEFAULT_SEED, 2**31 - 1]),
    index=st.integers(0, 10**15 - 1),
    tokenizer=st.sampled_from([DEFAULT_TOKENIZER, GPT2]),
    strict=st.booleans(),
    removed=st.booleans(),
)
def test_rows_equal_the_reference_implementation(
    family, length, variant, split, seed, index, tokenizer, strict, removed
):
    prefix = "strict-" if strict else ""
    builder = make_builder(
        family,
        f"{prefix}seq{length}-{variant}",
        seed=seed,
        rows=10**15,
        tokenizer=tokenizer,
        evidence="removed" if removed else "present",
    )
    table = builder.table(split, [index])
    expected = cogito_words.row(
        family, length, variant, split, seed, index, builder.vocabulary, strict, removed
    )
    assert list(table.to_pylist()[0].items()) == list(expected.items())
    builder.validate(table)


@pytest.mark.parametrize(
    ("family", "digest"),
    [("bits", "90267ae3a0ebf57a"), ("bind", "e6a19e17e5427783"), ("props", "4620b552eec0a635")],
)
def test_strict_rows_are_pinned_and_valid_in_any_order(family, digest):
    builder = make_builder(family, "strict", rows=2)
    order = np.random.default_rng(0).permutation(20)
    shuffled = builder.table("test", order)
    builder.validate(shuffled)
    assert shuffled.equals(pa.concat_tables(builder.table("test", [index]) for index in order))

    longest_builder = make_builder(family, "strict-seq131072-scaled")
    longest = longest_builder.table("train", [0])
    longest_builder.validate(longest)
    assert rows_digest(pa.concat_tables([shuffled, longest]).drop_columns(TOKEN_COLUMNS)) == digest


@every_word_probe
def test_a_rows_words_do_not_depend_on_the_pools_of_the_configs_other_lengths(family):
    among_all_lengths = make_builder(family, "strict", rows=2).table("test", [4])
    assert among_all_lengths.equals(make_builder(family, "strict-seq4096").table("test", [0]))


def sorted_fact_words(row):
    return tuple(sorted(word for fact in facts_of(row) for word in fact))


@every_word_probe
@pytest.mark.parametrize("config", ["strict-seq1024-fixed", "strict-seq16384-scaled"])
def test_strict_rows_hold_the_same_words_but_different_answers(family, config):
    rows = select_columns(family, config, "test", ["context", "answer"], rows=12).to_pylist()
    assert len(set(map(sorted_fact_words, rows))) == 1
    assert len({row["answer"] for row in rows}) == 12


@every_word_probe
def test_strict_fixed_rows_are_the_same_problem_at_every_length(family):
    def problems(length):
        names = ["query", "answer", "meta", "evidence_end"]
        return select_columns(family, f"strict-seq{length}-fixed", "test", names, rows=20)

    assert problems(256).equals(problems(2**20))


def test_pools_that_would_share_words_are_refused(monkeypatch):
    config = builder_class("cogito_probe_bits").BUILDER_CONFIG_CLASS
    shape = config.shape(1, False)._replace(pools={"keys": 257, "values": 33})
    monkeypatch.setattr(config, "shape", staticmethod(lambda multiplier, strict: shape))
    with pytest.raises(ValueError, match="the pools values and keys would share words"):
        synthsets.view("cogito_probe_bits", "seq1024-fixed", "test")[0]
