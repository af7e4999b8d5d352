"""The text world's rows and configs."""

import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_impl import text_world as reference
from support import rows_digest
from text_world_helpers import CORPUS, NAME, first_rows, split_of

import synthsets
from synthsets.cogito_text_world import CogitoTextWorld, vocabulary
from synthsets.cogito_text_world import language as lang


def min_length(set_name, task=None, **options):
    """Return the shortest length that holds the facts, as the error message names it."""
    config = f"{set_name}-seq64-{task}" if task else f"{set_name}-seq64"
    try:
        CogitoTextWorld.recipe(config, **options)
    except ValueError as error:
        return int(re.search(r"shortest length that fits is (\d+)", str(error))[1])
    return 64


@st.composite
def tasks_with_options(draw):
    task = draw(st.sampled_from(lang.TASKS))
    options = {}
    if draw(st.booleans()):
        max_cast = {"quote": 32, "count": 11, "deduce": 16}.get(task, 64)
        options["cast"] = draw(st.sampled_from([2, 3, 7, max_cast]))
        if task in ("latest", "compose", "deduce"):
            options["steps"] = draw(st.sampled_from([1, 3, 16]))
        if task == "compose":
            options["steps"] = min(options["steps"], options["cast"] - 1)
    return task, options


@given(
    task_with_options=tasks_with_options(),
    set_name=st.sampled_from(["train", "id", "harder", "paraphrase"]),
    extra_tokens=st.sampled_from([0, 0, 1, 9, 300]),
    condition=st.sampled_from([{}, {}, {"ask": "other"}, {"evidence": "removed"}]),
    first_index=st.integers(0, 10**15 - 4),
)
def test_rows_equal_the_reference_implementation_and_are_valid(
    task_with_options, set_name, extra_tokens, condition, first_index
):
    task, options = task_with_options
    length = min_length(set_name, task, **options) + extra_tokens
    config = f"{set_name}-seq{length}-{task}"
    split = split_of(config)
    indices = range(first_index, first_index + 3)
    table = synthsets.generate(CORPUS, config, split, indices, rows=10**15, **options, **condition)
    synthsets.validate(CORPUS, config, table, **options, **condition)
    expected = [
        reference.row(set_name, length, task, split, index, **options, **condition)
        for index in indices
    ]
    assert table.select(list(expected[0])).to_pylist() == expected


@pytest.mark.parametrize(
    ("config", "split", "digest"),
    [
        ("train-seq1024", "train", "fe251e837cad2990"),
        ("train-seq1024", "validation", "ecc9b6ce635dda08"),
        ("harder-seq4096", "test", "202b2c7f6950219b"),
        ("paraphrase-seq4096", "test", "ceae8a7f59f44f48"),
    ],
)
def test_every_set_is_pinned(config, split, digest):
    assert rows_digest(synthsets.generate(CORPUS, config, split, range(70))) == digest


def test_tasks_take_turns_and_ids_spell_the_text():
    entries = vocabulary()
    for index, row in enumerate(first_rows("id-seq695", 14)):
        world, turn = divmod(index, 7)
        assert row["task"] == lang.TASKS[turn]
        assert row["world"] == world
        assert row["text"] == reference.row("id", 695, row["task"], "test", world)["text"]
        assert "".join(entries[token] for token in row["input_ids"][1:]) == f" {row['text']}"
    assert len(set(entries)) == len(entries) <= 1024


@pytest.mark.parametrize(
    ("set_name", "length"), [("train", 971), ("id", 695), ("paraphrase", 800), ("harder", 1667)]
)
def test_the_shortest_length_is_named_and_works(set_name, length):
    assert min_length(set_name) == length
    config = f"{set_name}-seq{length}"
    synthsets.validate(CORPUS, config, first_rows(config, 140))
    with pytest.raises(ValueError, match="cannot fit"):
        first_rows(f"{set_name}-seq{length - 1}")


@pytest.mark.slow
def test_the_longest_row_is_valid():
    config = f"harder-seq{2**20}-latest"
    table = synthsets.generate(CORPUS, config, "test", [0], cast=64)
    synthsets.validate(CORPUS, config, table, cast=64)


def changed_columns(config, **options):
    """Return, for each of 28 rows, the columns that differ from those of `id-seq1024`."""
    pairs = zip(first_rows("id-seq1024"), first_rows(config, **options), strict=True)
    return [{name for name in row if row[name] != other[name]} for row, other in pairs]


def test_a_world_is_the_same_in_its_control_at_every_length_and_in_paraphrase():
    text = {"text", "input_ids"}
    assert changed_columns("id-seq1024", evidence="removed") == [text | {"evidence"}] * 28
    by_length = text | {"id", "seq_len", "labels", "answer_start"}
    assert changed_columns("id-seq2000") == [by_length] * 28
    assert set().union(*changed_columns("paraphrase-seq1024")) == text | {"id", "form", "prefix"}


def test_asking_about_another_person_changes_only_the_name_and_the_answer():
    pairs = zip(first_rows("id-seq1024"), first_rows("id-seq1024", ask="other"), strict=True)
    for row, other in pairs:
        document, question, _ = row["text"].split("\n")
        other_document, other_question, _ = other["text"].split("\n")
        assert document == other_document
        assert re.split(NAME, question) == re.split(NAME, other_question)
        assert row["answer"] != other["answer"]


def test_difficulties_templates_and_depths_are_drawn_evenly():
    view = synthsets.view(CORPUS, "train-seq588-deduce", "train")[:5200]
    for name, values in (("cast", range(4, 17)), ("steps", (1, 2)), ("form", range(1, 5))):
        counts = Counter(view[name].tolist())
        assert counts == pytest.approx(dict.fromkeys(values, 5200 / len(values)), rel=0.16)
    depths = synthsets.view(CORPUS, "train-seq256-lookup", "train")[:5000]["depth"]
    assert np.histogram(depths, 5, (0, 1))[0] == pytest.approx([1000] * 5, rel=0.1)


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        ("id-seq63-lookup", {}, "from 64 to 1,048,576"),
        ("id-seq1024-guess", {}, "unknown task 'guess'"),
        ("id-seq1024", {"cast": 4}, "need a config of one task"),
        ("id-seq1024-count", {"cast": 12}, "cast must be an integer from 2 to 11"),
        ("id-seq1024-lookup", {"steps": 2}, "has no steps"),
        ("id-seq1024-compose", {"cast": 2}, "fewer than the cast"),
        ("train-seq1024-compose", {"steps": 4}, "as small as 4"),
        ("id-seq1024", {"ask": "all"}, "unknown ask"),
    ],
)
def test_bad_configs(config, options, message):
    with pytest.raises(ValueError, match=message):
        first_rows(config, **options)
