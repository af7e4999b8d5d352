"""Rows of bits, bind and props, for the tests of each and of their frame."""

import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import synthsets
from synthsets._core.registry import builder_class
from synthsets.probes import answer_positions, score

GPT2 = "openai-community/gpt2"
FAMILIES = ("bits", "bind", "props")


def recipe(family, config=None, **options):
    return builder_class(f"cogito_probe_{family}").recipe(config, **options)


def columns(family, config, split, names, **options):
    view = synthsets.view(f"cogito_probe_{family}", config, split, **options)
    return view.select_columns(names).to_table()


def facts_of(row):
    return [fact.split() for fact in row["context"].split(".")[:-1]]


def assert_published_totals(family, tasks, gaps, prize_bits, asked):
    names = ["task", "gap", "prize_bits", "answer", "meta"]
    splits = [columns(family, None, split, names) for split in ("train", "validation", "test")]
    assert list(map(len, splits)) == [8448, 896, 896]
    rows = pa.concat_tables(splits).to_pandas()
    assert Counter(rows.task) == tasks
    assert (rows.gap.mean(), rows.gap.min(), rows.gap.max()) == pytest.approx(gaps, abs=1e-9)
    assert rows.prize_bits.astype(float).mean() == pytest.approx(prize_bits)
    metas = list(map(json.loads, rows.meta))
    assert np.mean([meta["n_query"] for meta in metas]) == pytest.approx(asked)
    assert (
        len({str(meta["content_fingerprint"]) for meta in metas}) == rows.answer.nunique() == 10_240
    )


def floors(family, config):
    rows = synthsets.view(f"cogito_probe_{family}", config, "train", rows=600)
    gold = [row["input_ids"][1:][answer_positions(row)] for row in rows]
    return score(rows, predicted_ids=gold).set_index("task")
