import random
import re

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from reference_impl import zoology as twin
from reference_impl.zoology import GOOD, written
from support import reference, short_digest

import synthsets
from synthsets.rng import mt19937, sha256
from synthsets.rng.lanes import LANES
from synthsets.seeds import derive
from synthsets.zoology_multihop import ZoologyMultihop
from synthsets.zoology_multihop.validate import RULES


def rows(config, indices, split="train", **options):
    return synthsets.generate("zoology_multihop", config, split, indices, **options).to_pylist()


def test_rows_equal_the_original_generators():
    for line in reference("zoology_digests.jsonl"):
        made = rows(
            line["config"], range(line["start"], line["stop"]), line["split"], seed=line["seed"]
        )
        numbers = [number for row in made for column in list(row.values())[1:] for number in column]
        assert short_digest(np.array(numbers, "<i4").tobytes()) == line["sha256"], line


@given(
    chains=st.integers(1, 60),
    hops=st.integers(1, 9),
    spare=st.sampled_from([0, 1, 17, 300, 4000, 70_000]),
    seed=st.integers(0, 2**63 - 1),
    indices=st.lists(st.integers(0, 10**15 - 1), min_size=1, max_size=140),
    split=st.sampled_from(["train", "validation", "test"]),
)
@example(chains=32, hops=1, spare=4032, seed=2**63 - 1, indices=[0, 10**15 - 1], split="validation")
def test_the_kernel_equals_the_plain_recipe(chains, hops, spare, seed, indices, split):
    edges, vocabulary = chains * hops, 10 + chains * (hops + 1) + spare
    made = rows(f"N{edges}-H{hops}-V{vocabulary}", indices, split, seed=seed, rows=10**15)
    assert made == [twin.row(edges, hops, vocabulary, split, seed, index) for index in indices]


def in_lanes(numbers):
    seeds = np.zeros((4, LANES), np.uint32)
    seeds[:, : len(numbers)] = np.array([np.frombuffer(n.to_bytes(16), ">u4") for n in numbers]).T
    return seeds.ravel()


def test_seeds_with_leading_zero_words_seed_as_in_cpython():
    # One row in four billion has such a seed, so no sample of rows would reach this.
    numbers = [0, 5, 2**32, 2**64 + 9, 2**96 - 1, 2**96, 2**128 - 1]
    state = mt19937.workspace()
    mt19937.seed_twisters(state, in_lanes(numbers), len(numbers))
    for lane, number in enumerate(numbers):
        assert tuple(state[lane::LANES][:624]) == random.Random(number).getstate()[1][:624]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("N10-H4-V4096", "4 does not divide 10"),
        ("N2044-H1-V4096", "4,088 nodes, but V has 4,086 entities"),
        ("N8-H0-V4096", "H must be an integer from 1"),
        ("N8-H1-V99999999", "V must be an integer from 12 to 1,048,576"),
    ],
)
def test_impossible_shapes_are_refused(config, message):
    with pytest.raises(ValueError, match=message):
        rows(config, [0])


def edited(column, at, token):
    row = written(GOOD)
    row[column][at] = token
    return row


def relabelled(old, new):
    return {
        name: cells if name == "sample_id" else [new if cell == old else cell for cell in cells]
        for name, cells in written(GOOD).items()
    }


ASKED = [(10, 12, 2), (11, 12, 1), (20, 22, 2), (21, 22, 1)]
# Each row breaks its own rule alone, but that a shared key also leaves a key asked twice.
BROKEN = [
    (written(GOOD) | {"sample_id": -1}, "must not be negative"),
    *((edited("context_input_ids", at, 9), "the context must be") for at in (0, 1, -2, -1)),
    *((edited("context_input_ids", at, 9), "a record must be") for at in (2, 9, -3)),
    *((edited("query_input_ids", at, 7), "the queries must stand") for at in (0, 1, -2, -1)),
    *((relabelled(old, new), "entity tokens") for old in (20, 22) for new in (-7, 9, 4096)),
    (relabelled(20, 10), "share a key"),
    (relabelled(22, 12), "share a value"),
    (written([(10, 11), (11, 12), (20, 21), (21, 20)]), "no cycle"),
    (written([(10, 11), (11, 12), (12, 13), (13, 14)]), "exactly H edges"),
    (written([(10, 11), (11, 12), (20, 21), (30, 31)]), "exactly H edges"),
    (written(GOOD, [*ASKED[:3], ASKED[0]]), "exactly once"),
    (written(GOOD, [*ASKED[:3], (2**31 - 1, 22, 1)]), "exactly once"),
    (edited("targets", 0, 11), "last node"),
    (edited("hop_distances", -1, 2), "hop distance"),
    *(
        (written(GOOD) | {name: [*cells, cells[-1]]}, f"{name} must have the shape")
        for name, cells in list(written(GOOD).items())[1:]
    ),
]


@pytest.mark.parametrize(("row", "rule"), BROKEN)
def test_the_validator_names_the_broken_rule(row, rule):
    with pytest.raises(synthsets.InvalidRow, match=f"row 1: .*{rule}"):
        synthsets.validate("zoology_multihop", "N4-H2-V4096", [written(GOOD), row])


def test_every_rule_has_a_row_that_breaks_it():
    assert all(any(part in rule for _, part in BROKEN) for rule in RULES)


def test_a_fetch_of_any_size_gives_the_same_rows():
    whole = rows("N8-H2-V4096", range(300))
    for count in (1, 2, 31, 32, 33, 97, 128, 129):
        assert rows("N8-H2-V4096", range(300 - count, 300)) == whole[-count:]


def test_the_shared_hash_equals_hashlib_at_every_length():
    numbers = [0, 9, 10**9, 10**18 - 1, 10**36, 2**128 - 1]
    space, suffix = sha256.workspace(), np.frombuffer(b"\0end", np.uint8)
    for length in range(76):
        seeds, prefix = in_lanes(numbers), np.frombuffer(b"p" * length + b"\0", np.uint8)
        sha256.spell(space, prefix, seeds, len(numbers))
        sha256.derive_seeds(space, suffix, seeds, len(numbers))
        expected = in_lanes([derive("p" * length, number, "end") for number in numbers])
        assert seeds.tolist() == expected.tolist()


def test_a_reader_of_the_prompt_alone_earns_1_and_a_guesser_the_floor():
    (exam,) = ZoologyMultihop.eval_configs([4096])
    tasks = set()
    for row in synthsets.prompts("zoology_multihop", exam.config, exam.split)[:40]:
        links = dict(re.findall(r"(\d+) -> (\d+)", row["prompt"]))
        path = re.findall(r"starts at (\d+)", row["prompt"])
        while path[-1] in links:
            path.append(links[path[-1]])
        assert row["task"] == f"hop{len(path) - 1}"
        for reply, expected in (
            (f"{' -> '.join(path)}\n{path[-1]}", 1),
            (f"The chain that starts at {path[0]} ends at {path[-1]}.", 1),
            (" -> ".join(path[:-1]), 0),
            (f"{path[-1]} or 4000", 0),
        ):
            assert synthsets.reward(reply, row) == expected, reply
        guesses = [synthsets.reward(end, row) for end in set(links.values()) - set(links)]
        assert len(guesses) == len(row["choices"])
        assert np.mean(guesses) == row["floor"] == 1 / 16
        tasks.add(row["task"])
    assert tasks == {"hop1", "hop2", "hop3", "hop4"}
