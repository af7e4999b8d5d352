"""Helpers for the tests of the four Cogito probes."""

import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import synthsets
from synthsets._core.registry import builder_class
from synthsets.probes import answer_positions, score

GPT2 = "openai-community/gpt2"
DEFAULT_SEED = 20260916
WORD_FAMILIES = ("bits", "bind", "props")  # the probes whose facts are made of words
FAMILIES = ("arith", *WORD_FAMILIES)


def make_builder(family, config=None, **options):
    return builder_class(f"cogito_probe_{family}").recipe(config, **options)


def first_rows(family, config, count, **options):
    """Return the first rows of the test split, as a table."""
    return synthsets.generate(f"cogito_probe_{family}", config, "test", range(count), **options)


def select_columns(family, config, split, names, **options):
    view = synthsets.view(f"cogito_probe_{family}", config, split, **options)
    return view.select_columns(names).to_table()


def facts_of(row):
    """Return each fact as a list of its symbols and words, without the dot."""
    return [fact.split() for fact in row["context"].split(".")[:-1]]


def gold_ids(row):
    """Return what a perfect model would predict: the next token at each answer position."""
    return row["input_ids"][1:][answer_positions(row)]


def score_perfect_model(family, config):
    """Return the scores and floors on 600 training rows of one length bucket, by task."""
    rows = synthsets.view(f"cogito_probe_{family}", config, "train", rows=600)
    return score(rows, predicted_ids=[gold_ids(row) for row in rows]).set_index("task")


def assert_published_totals(family, task_counts, gap_mean_min_max, mean_prize_bits, mean_asked):
    """Compare the whole `default` config with the published dataset's statistics."""
    names = ["task", "gap", "prize_bits", "answer", "meta"]
    splits = [
        select_columns(family, None, split, names) for split in ("train", "validation", "test")
    ]
    assert list(map(len, splits)) == [8448, 896, 896]
    rows = pa.concat_tables(splits).to_pandas()
    assert Counter(rows.task) == task_counts
    gaps = (rows.gap.mean(), rows.gap.min(), rows.gap.max())
    assert gaps == pytest.approx(gap_mean_min_max, abs=1e-9)
    assert rows.prize_bits.astype(float).mean() == pytest.approx(mean_prize_bits)
    metas = list(map(json.loads, rows.meta))
    assert np.mean([meta["n_query"] for meta in metas]) == pytest.approx(mean_asked)
    fingerprints = {str(meta["content_fingerprint"]) for meta in metas}
    assert len(fingerprints) == rows.answer.nunique() == 10_240
