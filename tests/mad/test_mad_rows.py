"""The rows against the reference implementation, and the configs and their options."""

import warnings
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mad_helpers import configs_with_options
from reference_impl import mad as reference
from support import cli, rows_digest

import synthsets
from synthsets.mad import SWEEP, Mad
from synthsets.mad.tasks import BASE_CONFIGS

DIGESTS = {
    "recall-L128-V16": "647937775b465f28",
    "noisy-L128-V32-P20": "2b61dee372b7db51",
    "fuzzy-L128-V16": "00477a9df4560b72",
    "copy-L256-V16-C16": "3c648b700377ac83",
    "compress-L32-V16": "03d6171ffda4548a",
    "memorize-L32-V256": "0550b5180ca6c0a7",
}


@pytest.mark.filterwarnings("ignore:.*so few lists")
@pytest.mark.parametrize("task", BASE_CONFIGS)
@settings(max_examples=25)
@given(
    data=st.data(),
    split=st.sampled_from(["train", "test"]),
    seed=st.integers(0, 2**63 - 1),
    start=st.integers(0, 10**15 - 9),
)
def test_rows_equal_the_reference_implementation_and_are_valid(task, data, split, seed, start):
    config, options = data.draw(configs_with_options(task))
    indices = range(start, start + 8)
    table = synthsets.generate("mad", config, split, indices, seed=seed, rows=10**15, **options)
    rows = [(row["input_ids"], row["targets"]) for row in table.to_pylist()]
    assert rows == [reference.row(config, split, index, seed, **options) for index in indices]
    synthsets.validate("mad", config, table, **options)


def test_fuzzy_keys_too_long_for_one_word_equal_the_reference_implementation():
    options = {"key_tokens": 40, "value_tokens": 64}
    for row in synthsets.generate(
        "mad", "fuzzy-L3000-V129", "train", [0, 1], **options
    ).to_pylist():
        expected = reference.row("fuzzy-L3000-V129", "train", row["sample_id"], **options)
        assert (row["input_ids"], row["targets"]) == expected


@pytest.mark.parametrize("config", DIGESTS)
def test_each_tasks_rows_are_pinned(config):
    tables = [synthsets.generate("mad", config, split, range(40)) for split in ("train", "test")]
    assert rows_digest(pa.concat_tables(tables)) == DIGESTS[config]


@pytest.mark.slow
@pytest.mark.parametrize("task", BASE_CONFIGS)
def test_the_largest_sizes_work(task):
    ending = {"noisy": "-P20", "copy": "-C524287"}.get(task, "")
    config = f"{task}-L1048576-V1048576{ending}"
    rows = synthsets.generate("mad", config, "test", [0])
    synthsets.validate("mad", config, rows)
    if task != "compress":
        assert synthsets.sequences("mad", config, "test")[0]["floor"] < 0.001


def test_the_sweep_has_the_benchmarks_settings():
    tasks = Counter(config.partition("-")[0] for config, _ in set(SWEEP))
    assert [tasks[task] for task in BASE_CONFIGS] == [11, 14, 11, 13, 11, 6]
    assert len(SWEEP) == 66
    assert {("noisy-L128-V144-P20", 12_800), ("copy-L256-V16-C16", 800)} <= set(SWEEP)
    assert ("memorize-L32-V8192", 256) in SWEEP
    listed = [config.name for config in Mad.BUILDER_CONFIGS]
    assert len(listed) == 46
    assert set(listed) == {config for config, _ in SWEEP}


def test_train_labels_changes_only_the_targets_of_train():
    for config in ("recall-L128-V16", "noisy-L128-V32-P20", "fuzzy-L128-V16"):
        for split in ("train", "validation"):
            default = synthsets.view("mad", config, split)[range(20)]
            answers = synthsets.view("mad", config, split, train_labels="answers")[range(20)]
            assert (default["input_ids"] == answers["input_ids"]).all()
            assert (default["targets"] == answers["targets"]).all() == (split == "validation")


def memorized(split, **options):
    rows = synthsets.view("mad", "memorize-L32-V256", split, **options)[range(256)]
    keys, values = rows["input_ids"][:, ::2].ravel(), rows["targets"][:, 1::2].ravel()
    return set(zip(keys.tolist(), values.tolist(), strict=True))


def test_only_map_seed_changes_the_facts_of_memorize():
    facts = memorized("train")
    assert len(facts) == 127
    assert memorized("test", seed=5) == memorized("validation") == facts
    assert len(memorized("train", map_seed=1) & facts) < 10


def test_a_default_that_is_spelled_out_gives_the_same_fingerprint():
    def fingerprint(**options):
        return synthsets.view("mad", "noisy-L128-V32-P20", **options).fingerprint

    assert fingerprint() == fingerprint(noise_tokens=16, train_labels="next")
    assert fingerprint() != fingerprint(noise_tokens=15)


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        ("copying-L256-V16", {}, "unknown config 'copying-L256-V16'; .* copy-L256-V16-C16"),
        ("noisy-L128-V32", {}, "unknown config 'noisy-L128-V32'; .* as in noisy-L128-V32-P20"),
        ("recall-L0128-V16", {}, "unknown config"),
        ("recall-L127-V16", {}, "L in recall-L127-V16 must be even"),
        ("noisy-L127-V32-P20", {}, "must be even"),
        ("memorize-L31-V256", {}, "must be even"),
        ("recall-L2-V16", {}, "L in recall-L2-V16 must be an integer from 4 to"),
        ("recall-L1048578-V16", {}, "to 1,048,576, not 1048578"),
        ("compress-L32-V1048577", {}, "to 1,048,576, not 1048577"),
        ("compress-L32-V3", {}, "V in compress-L32-V3 must be an integer from 4 to"),
        ("compress-L1-V16", {}, "L in .* from 2 to"),
        ("noisy-L128-V19-P20", {}, "V in noisy-L128-V19-P20 with noise_tokens=16 .* from 20 to"),
        ("noisy-L128-V32-P0", {}, "P in .* from 1 to 99, not 0"),
        ("noisy-L128-V32-P100", {}, "P in .* from 1 to 99, not 100"),
        ("noisy-L128-V32-P20", {"noise_tokens": 0}, "noise_tokens must be an integer from 1"),
        ("fuzzy-L12-V16", {}, "L in .* key_tokens=3 and value_tokens=3 .* from 13 to"),
        ("fuzzy-L128-V16", {"key_tokens": 8}, "V in .* from 17 to"),
        ("fuzzy-L128-V15", {"value_tokens": 8}, "V in .* from 16 to"),
        ("fuzzy-L128-V16", {"key_tokens": True}, "key_tokens must be an integer"),
        ("copy-L33-V16-C16", {}, "L in .* from 34 to"),
        ("copy-L32-V16-C0", {}, "C in .* from 1 to"),
        ("memorize-L32-V256", {"map_seed": [1]}, "map_seed must be an integer"),
        ("recall-L128-V16", {"train_labels": "all"}, "choose from next, answers"),
        ("recall-L128-V16", {"noise_tokens": 16}, "takes no noise_tokens; .* option of noisy"),
        ("recall-L128-V16", {"map_seed": 0}, "takes no map_seed"),
        ("noisy-L128-V32-P20", {"key_tokens": 3}, "takes no key_tokens"),
        ("copy-L256-V16-C16", {"train_labels": "next"}, "option of recall, noisy, fuzzy"),
    ],
)
def test_a_bad_config_is_refused(config, options, message):
    with pytest.raises(ValueError, match=message):
        synthsets.view("mad", config, **options)


@pytest.mark.parametrize(
    "config",
    ["recall-L8-V16", "noisy-L8-V32-P20", "fuzzy-L20-V7", "copy-L10-V20-C4", "compress-L6-V16"],
)
def test_a_small_config_warns_of_about_its_real_overlap(config):
    with pytest.warns(UserWarning, match="test rows repeat") as caught:
        train, test = (synthsets.view("mad", config, split) for split in ("train", "test"))
    column = "targets" if config.startswith("copy") else "input_ids"
    seen = set(map(np.ndarray.tobytes, train[column]))
    overlap = np.mean([row.tobytes() in seen for row in test[column]])
    stated = float(str(caught[0].message).partition("about ")[2].partition("%")[0]) / 100
    assert overlap / 2 < stated < 2 * overlap


def test_no_listed_config_warns_and_nor_does_memorize():
    with warnings.catch_warnings(action="error"):
        for config in [*dict(SWEEP), "memorize-L4-V8"]:
            Mad.recipe(config)


def test_show_marks_the_targets():
    row = synthsets.view("mad", "memorize-L32-V256", "train")[0]
    shown = cli("show", "mad", "memorize-L32-V256").stdout
    assert f"{row['input_ids'][0]} 255→{row['targets'][1]} " in shown
    assert "… 767 more …" in " ".join(cli("show", "mad", "recall-L1024-V16").stdout.split())
