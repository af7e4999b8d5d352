"""The kernels against the reference implementation, worked examples, and what is refused."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_impl import state_tracking as reference

import synthsets
from synthsets.state_tracking import PROTOCOLS, StateTracking

CORPUS = "state_tracking"
INDICES = st.lists(st.integers(0, 10**12 - 1), min_size=1, max_size=4)
SEEDS = st.integers(0, 2**63 - 1)
GROUPS = ["Z2", "Z61", "S2", "S3", "S4", "S5", "A3", "A4", "A5", "A4xZ5", "Z2xS3xA4", "Z1xS3"]


def assert_equals_reference(config, indices, seed, options):
    builder = StateTracking.recipe(config, rows=10**12, seed=seed, **options)
    table = builder.table("train", indices)
    expected = [reference.row_of(config, "train", index, seed, **options) for index in indices]
    assert table.to_pylist() == expected
    builder.validate(table)


@given(st.data(), st.sampled_from(["parity", "arithmetic", "brackets"]), INDICES, SEEDS)
def test_expressions_equal_the_reference(data, task, indices, seed):
    low = data.draw(st.integers(2 if task == "parity" else 3, 60))
    high = low + data.draw(st.integers(0, 200))
    options = {}
    if task != "parity":
        options["modulus"] = data.draw(st.sampled_from([2, 5, 6, 97, 1024]))
    if task == "brackets":
        options["multiply"] = data.draw(st.booleans())
    assert_equals_reference(f"{task}-L{low}-{high}", indices, seed, options)


@given(st.data(), st.sampled_from(GROUPS), st.integers(1, 40), INDICES, SEEDS)
def test_words_equal_the_reference(data, group, length, indices, seed):
    options = {"spacing": data.draw(st.integers(1, length))}
    if group in ("S2", "S3", "S4", "S5"):
        options["moved"] = data.draw(st.none() | st.integers(2, int(group[1])))
    assert_equals_reference(f"{group}-L{length}", indices, seed, options)


@pytest.mark.parametrize(
    ("config", "options"),
    [
        ("parity-L1048576-1048576", {}),
        ("arithmetic-L1048576-1048576", {"modulus": 1024}),
        ("brackets-L4096-4096", {"modulus": 1024}),
        ("S3-L1048576", {}),
        ("Z70xZ72-L100", {}),
    ],
)
def test_rows_at_the_limits_are_valid(config, options):
    builder = StateTracking.recipe(config, **options)
    builder.validate(builder.table("test", [8191]))


def test_the_papers_lengths_count_the_answer():
    def lengths(config):
        rows = synthsets.view(CORPUS, config, "train")[:3000]
        return {len(ids) for ids in rows["input_ids"]}

    assert lengths("parity-L3-40") == set(range(2, 40))
    assert lengths("arithmetic-L3-40") == {2 * digits for digits in range(1, 20)}
    assert lengths("arithmetic-L40-256") == {2 * digits for digits in range(19, 128)}
    assert lengths("brackets-L3-40") == set(range(3, 39))


def test_every_protocol_names_configs_that_exist_and_tests_on_a_listed_one():
    for train, test in PROTOCOLS.values():
        assert test in StateTracking.builder_configs
        configs = [train] if isinstance(train, str) else train
        views = [synthsets.sequences(CORPUS, config, "train") for config in configs]
        assert synthsets.mix(views).vocab_size == StateTracking.recipe(test).vocab_size
    assert PROTOCOLS["xlstm-parity"] == ("parity-L3-40", "parity-L40-256")
    assert PROTOCOLS["merrill-A5"].train[:2] == ("A5-L2", "A5-L3")


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        ("parity", {}, "unknown config 'parity'; write <task>-L<low>-<high>"),
        ("parity-L40", {}, "unknown config"),
        ("S5-L3-40", {}, "unknown config"),
        ("S05-L8", {}, "unknown config"),
        ("Z0-L8", {}, "unknown config"),
        ("parity-L1-40", {}, "lowest length of parity-L1-40 must be an integer from 2 "),
        ("arithmetic-L2-40", {}, "lowest length .* from 3 "),
        ("brackets-L2-40", {}, "lowest length .* from 3 "),
        ("parity-L41-40", {}, "highest length .* from 41 to 1,048,576, not 40"),
        ("arithmetic-L3-1048577", {}, "to 1,048,576"),
        ("brackets-L3-4097", {}, "to 4,096"),
        ("S5-L0", {}, "length of S5-L0 must be an integer from 1 to 1,048,576"),
        ("S5-L1048577", {}, "to 1,048,576"),
        ("A2-L8", {}, "from 2 to 5,040 elements.* A2 has only one"),
        ("Z1xS1-L8", {}, "has only one"),
        ("A8-L8", {}, "A8 has more"),
        ("Z5041-L8", {}, "has more"),
        ("S5xA5-L8", {}, "has more"),
        ("S999999999999-L8", {}, "has more"),
        ("parity-L3-40", {"modulus": 3}, "modulus is an option of arithmetic and brackets"),
        ("S5-L8", {"modulus": 3}, "and not of S5-L8"),
        ("arithmetic-L3-40", {"multiply": False}, "multiply is an option of brackets"),
        ("A5-L8", {"moved": 3}, "moved is an option of the symmetric groups"),
        ("S3xZ2-L8", {"moved": 2}, "moved is an option"),
        ("parity-L3-40", {"spacing": 2}, "spacing is an option of the groups"),
        ("arithmetic-L3-40", {"modulus": 1}, "modulus must be an integer from 2 to 1,024"),
        ("brackets-L3-40", {"multiply": "no"}, "multiply must be True or False, not 'no'"),
        ("S5-L8", {"moved": 1}, "moved must be an integer from 2 to 5"),
        ("S5-L8", {"moved": 6}, "moved must be an integer from 2 to 5"),
        ("S5-L8", {"spacing": 0}, "spacing must be an integer from 1 to 8"),
        ("S5-L8", {"spacing": 9}, "spacing must be an integer from 1 to 8"),
    ],
)
def test_refusals(config, options, message):
    with pytest.raises(ValueError, match=message):
        synthsets.view(CORPUS, config, "train", **options)


@pytest.mark.parametrize(
    ("config", "options"),
    [
        ("parity-L3-40", {}),
        ("arithmetic-L3-40", {}),
        ("brackets-L3-40", {}),
        ("S3-L6", {}),
        ("S5-L8", {"moved": 2, "spacing": 2}),
    ],
)
def test_a_warning_gives_the_share_of_test_rows_that_occur_in_train(config, options):
    def contents(split):
        view = synthsets.view(CORPUS, config, split, rows={"train": 20_000}, **options)
        return [ids.tobytes() for ids in view["input_ids"]]

    train = set(contents("train"))
    with pytest.warns(UserWarning, match="test rows of .* also occur in its train") as caught:
        share = np.mean([row in train for row in contents("test")])
    (warning,) = caught
    stated_percent = float(str(warning.message).split()[1].rstrip("%"))
    assert stated_percent / 100 == pytest.approx(share, abs=0.02)


def test_sequences_warn_too():
    with pytest.warns(UserWarning, match=r"about 43\.1% of the validation rows of parity-L3-40"):
        synthsets.sequences(CORPUS, "parity-L3-40", "validation")[0]


@pytest.mark.filterwarnings("error")
def test_following_a_protocol_gives_no_warning():
    for train, test in PROTOCOLS.values():
        synthsets.view(CORPUS, train if isinstance(train, str) else train[0], "train")[0]
        synthsets.view(CORPUS, test, "test")[0]


@pytest.mark.parametrize(
    ("config", "input_ids", "targets", "text"),
    [
        ("parity-L3-40", [2, 1, 2], [1], "modulo 2 is 0\n  1 0 1"),
        ("arithmetic-L3-40", [6, 2, 7, 3, 9, 4], [8], "modulo 5 is 3\n  1 - 2 * 4 ="),
        ("brackets-L3-40", [8, 6, 2, 7, 4, 9, 10], [2], "modulo 5 is 2\n  ( - 2 * 4 ) ="),
        ("S3-L2", [7, 1, 2], [1, 4], "in S3, as element→state\n  1→1 2→4"),
        ("S3-L2", [7, 2, 1], [2, 3], "2→2 1→3"),
    ],
)
def test_worked_examples_are_valid_and_read_well(config, input_ids, targets, text):
    builder = StateTracking.recipe(config)
    row = {"sample_id": 0, "input_ids": input_ids, "targets": targets}
    builder.validate([row])
    assert builder.describe(row).endswith(text)
