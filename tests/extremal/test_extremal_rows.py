"""The rows of the five configs, against the published counts and the dataset card."""

from collections import Counter

import pytest
from extremal_helpers import load
from reference_impl import salem_spencer as reference
from support import python, rows_of
from transformers import AutoTokenizer

import synthsets
from synthsets import extremal
from synthsets.extremal.config import EXCLUSIONS, REPAIRS, ROOTS, RULES, WITNESSES


@pytest.mark.slow
def test_the_published_counts():
    witnesses = load(WITNESSES)
    solution_counts = witnesses["solution_count"]
    assert len(witnesses) == 115
    assert sum(solution_counts) == 32_275

    roots = load(ROOTS)
    frame = roots.remove_columns("state").to_pandas()
    assert frame.cls.value_counts().to_dict() == {"jammed": 175_198, "open": 4010}
    source_ks = frame.source_k.unique().tolist()
    assert len(source_ks) == 27
    assert sum(solution_counts[k - 1] for k in source_ks) == 19_942
    assert len({(row["n"], *row["state"]) for row in rows_of(roots)}) == 135_025
    longest_repair = 2 * frame.required_removals.max() + 1
    assert longest_repair == 47


def test_roots_equal_the_reference_implementation():
    expected = list(reference.root_rows(reference.optimal_sets_up_to(22)))
    assert rows_of(load(ROOTS, max_n=22)) == expected


@pytest.mark.parametrize(
    ("split", "rows_per_kind", "ns"),
    [
        ("train", 512, {n for n in range(5, 121) if n % 8 != 0}),
        ("validation", 64, set(range(8, 121, 8))),
    ],
)
def test_rules_are_balanced_split_by_n_and_ask_for_their_kind(split, rows_per_kind, ns):
    rows = rows_of(load(RULES, split))
    kinds = Counter(row["demonstrated_kind"] for row in rows)
    assert kinds == dict.fromkeys(("ADD", "REMOVE", "DONE"), rows_per_kind)
    assert {row["n"] for row in rows} == ns
    assert all(row["demonstrated_kind"] in row["messages"][1]["content"] for row in rows)


def test_exclusions_are_roots_in_two_cohorts():
    exclusions = rows_of(load(EXCLUSIONS))
    assert Counter(row["cohort"] for row in exclusions) == {"original_probe": 32, "n_balanced": 32}

    roots = load(ROOTS)
    root_ns = roots.data["n"].to_pylist()
    for row in exclusions:
        assert roots[root_ns.index(row["n"]) + row["root_index"]]["state"] == row["state"]

    balanced_ns = [row["n"] for row in exclusions[32:]]
    assert (balanced_ns[0], balanced_ns[-1]) == (5, 120)
    assert len(set(balanced_ns)) == 32


@pytest.mark.slow
def test_repairs_follow_the_method_on_the_card():
    repairs = load(REPAIRS)
    synthsets.validate("extremal", REPAIRS, repairs)
    rows = rows_of(repairs)
    assert sum(len(row["moves"]) for row in rows) == 24_609
    assert max(Counter(row["n"] for row in rows).values()) == 16

    orbits = {(row["n"], extremal.canonical(row["initial"])) for row in rows}
    excluded = {(row["n"], extremal.canonical(row["state"])) for row in load(EXCLUSIONS)}
    assert len(orbits - excluded) == len(rows)

    optimal_sets = extremal.solve(120)
    for row in rows[::15]:
        candidates = optimal_sets[row["n"] - 1].tolist()
        nearest = min(candidates, key=lambda members: len(set(members) ^ set(row["initial"])))
        assert row["target"] == nearest
        # The removals come first, and each kind of action ascends.
        actions = [extremal.parse_reply(move["action"]) for move in row["moves"]]
        assert actions == sorted(actions, key=lambda action: (action.kind == "ADD", action.value))


@pytest.mark.slow
def test_listing_the_files_solves_nothing(tmp_path):
    code = "import fsspec; print(len(fsspec.filesystem('synthsets').glob('extremal/*/v1/*.arrow')))"
    # Two splits have 96 shards. The other four have one, since only solving tells their rows.
    assert python(code, env={"HF_DATASETS_CACHE": tmp_path}).strip() == "196"
    assert not list(tmp_path.iterdir())


@pytest.mark.network
def test_messages_pass_through_a_real_chat_template():
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    move = synthsets.view("extremal", REPAIRS, "train", max_n=20)[9]["moves"][0]
    for messages in (load(RULES)[0]["messages"], move["messages"]):
        reply = messages[2]["content"]
        text = tokenizer.apply_chat_template(messages, tokenize=False)
        assert f"assistant\n{reply}<|im_end|>" in text
        assert extremal.parse_reply(text) == extremal.parse_reply(reply)


def test_a_config_with_no_rows_loads_as_empty():
    empty = load(REPAIRS, max_n=5)
    assert len(empty) == 0
    assert empty.column_names == load(REPAIRS, max_n=9).column_names
    assert len(synthsets.view("extremal", REPAIRS, "train", max_n=5)) == 0
    assert list(load(REPAIRS, max_n=5, streaming=True)) == []


@pytest.mark.slow
def test_repairs_and_exclusions_overlap_as_the_card_says():
    repairs = rows_of(load(REPAIRS))
    exclusions = rows_of(load(EXCLUSIONS))
    repair_that_visits = {
        (row["n"], *move["state"]): number
        for number, row in enumerate(repairs)
        for move in row["moves"]
    }
    visited = []
    for row in exclusions:
        position = (row["n"], *row["state"])
        if position in repair_that_visits:
            visited.append((row["n"], row["root_index"], repair_that_visits[position]))
    assert visited == [(60, 196, 600)]

    repaired_orbits = {extremal.canonical(row["initial"]) for row in repairs}
    excluded_orbits = [extremal.canonical(row["state"]) for row in exclusions]
    assert sum(orbit in repaired_orbits for orbit in excluded_orbits) == 28
    assert len(set(excluded_orbits)) == 62
