from collections import Counter

import pytest
from reference_impl import salem_spencer as twin
from support import python, rows_of
from transformers import AutoTokenizer

import synthsets
from synthsets import extremal
from synthsets.extremal import Game

WITNESSES, ROOTS, RULES, EXCLUSIONS, REPAIRS = (c.name for c in extremal.Extremal.BUILDER_CONFIGS)


def load(config, split=None, **options):
    return synthsets.load(
        "extremal",
        config,
        split=split or ("reference" if config == EXCLUSIONS else "train"),
        **options,
    )


@pytest.mark.slow
def test_the_published_counts():
    witnesses, roots = load(WITNESSES), load(ROOTS)
    assert (len(witnesses), sum(witnesses["solution_count"])) == (115, 32_275)
    frame = roots.remove_columns("state").to_pandas()
    assert frame.cls.value_counts().to_dict() == {"jammed": 175_198, "open": 4010}
    counts = witnesses["solution_count"]
    assert (
        frame.source_k.nunique(),
        sum(counts[k - 1] for k in frame.source_k.unique().tolist()),
    ) == (27, 19_942)
    assert len({(row["n"], *row["state"]) for row in rows_of(roots)}) == 135_025
    assert 2 * frame.required_removals.max() + 1 == 47


def test_roots_equal_the_plain_recipe():
    assert rows_of(load(ROOTS, max_n=22)) == list(twin.root_rows(twin.optimal_sets_up_to(22)))


def test_rules_are_balanced_split_by_n_and_ask_for_their_kind():
    for split, each in (("train", 512), ("validation", 64)):
        rows = rows_of(load(RULES, split))
        assert Counter(row["demonstrated_kind"] for row in rows) == dict.fromkeys(
            ("ADD", "REMOVE", "DONE"), each
        )
        assert {row["n"] for row in rows} == {
            n for n in range(5, 121) if (n % 8 == 0) == (each == 64)
        }
        assert all(row["demonstrated_kind"] in row["messages"][1]["content"] for row in rows)


def test_exclusions_are_roots_in_two_cohorts():
    rows, roots = rows_of(load(EXCLUSIONS)), load(ROOTS)
    assert Counter(row["cohort"] for row in rows) == {"original_probe": 32, "n_balanced": 32}
    ns = roots.data["n"].to_pylist()
    assert all(
        roots[ns.index(row["n"]) + row["root_index"]]["state"] == row["state"] for row in rows
    )
    spread = [row["n"] for row in rows[32:]]
    assert (spread[0], spread[-1], len(set(spread))) == (5, 120, 32)


@pytest.mark.slow
def test_repairs_follow_the_method():
    repairs = load(REPAIRS)
    synthsets.validate("extremal", REPAIRS, repairs)
    rows, solved = rows_of(repairs), extremal.solve(120)
    assert sum(len(row["moves"]) for row in rows) == 24_609
    assert max(Counter(row["n"] for row in rows).values()) == 16
    orbits = [(row["n"], extremal.canonical(row["initial"])) for row in rows]
    excluded = {(row["n"], extremal.canonical(row["state"])) for row in load(EXCLUSIONS)}
    assert len(set(orbits) - excluded) == len(rows)
    for row in rows[::15]:
        candidates = solved[row["n"] - 1].tolist()
        assert row["target"] == min(candidates, key=lambda best: len({*best} ^ {*row["initial"]}))
        actions = [extremal.parse_reply(move["action"]) for move in row["moves"]]
        assert actions == sorted(actions, key=lambda action: (action.kind == "ADD", action.value))


@pytest.mark.slow
def test_listing_the_files_solves_nothing(tmp_path):
    code = "import fsspec; print(len(fsspec.filesystem('synthsets').glob('extremal/*/v1/*.arrow')))"
    assert python(code, env={"HF_DATASETS_CACHE": tmp_path}).strip() == "6"
    assert not list(tmp_path.iterdir())


def test_progressions_and_orbits():
    assert extremal.find_progression([9, 1, 2, 5]) == (1, 5, 9)
    assert extremal.find_progression([1, 2, 4, 5]) is None
    assert extremal.orbit([2, 3, 5], 5) == [(1, 2, 4), (1, 3, 4), (2, 3, 5), (2, 4, 5)]
    assert extremal.orbit([], 3) == [()]


def test_samplers_give_every_n_the_same_weight():
    witnesses, repairs = load(WITNESSES, "train[48:51]"), load(REPAIRS, max_n=12)
    drawn = extremal.sample_witnesses(witnesses, 3000, seed=1)
    assert list(Counter(row["n"] for row in drawn).values()) == pytest.approx([1000] * 3, abs=90)
    assert all(
        len(extremal.check_set(row["solution"], row["n"])) == extremal.r3(row["n"])
        for row in drawn[:9]
    )
    assert (
        extremal.sample_witnesses(witnesses, 9, seed=1)
        == drawn[:9]
        != extremal.sample_witnesses(witnesses, 9, seed=2)
    )
    counts = Counter(move["n"] for move in extremal.sample_moves(repairs, 2000))
    assert list(counts.values()) == pytest.approx(
        [2000 / len(set(repairs["n"]))] * len(counts), rel=0.2
    )


def test_sampled_roots_start_games():
    roots = extremal.sample_roots(load(ROOTS, max_n=9), 1000)
    assert list(Counter(root["n"] for root in roots).values()) == pytest.approx([200] * 5, abs=45)
    assert all(len(Game(root).state) == root["optimal_size"] - 1 for root in roots)


def test_the_cutoff_split():
    parts = extremal.split_by_n(load(WITNESSES, max_n=9), 6)
    assert {name: list(part["n"]) for name, part in parts.items()} == {
        "train": [1, 2, 3, 4, 5, 6],
        "test": [7, 8, 9],
    }


@pytest.mark.network
def test_messages_pass_through_a_real_chat_template():
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    viewed = synthsets.view("extremal", REPAIRS, "train", max_n=20)[9]["moves"][0]
    for messages in (load(RULES)[0]["messages"], viewed["messages"]):
        text = tokenizer.apply_chat_template(messages, tokenize=False)
        assert f"assistant\n{messages[2]['content']}<|im_end|>" in text
        assert extremal.parse_reply(text) == extremal.parse_reply(messages[2]["content"])


def test_a_config_with_no_rows_loads_as_empty():
    assert (
        len(load(REPAIRS, max_n=5))
        == len(synthsets.view("extremal", REPAIRS, "train", max_n=5))
        == 0
    )
    assert list(load(REPAIRS, max_n=5, streaming=True)) == []
    assert load(REPAIRS, max_n=5).column_names == load(REPAIRS, max_n=9).column_names


@pytest.mark.slow
def test_the_overlaps_that_the_card_admits():
    repairs, exclusions = rows_of(load(REPAIRS)), rows_of(load(EXCLUSIONS))
    met = {
        (row["n"], *move["state"]): number
        for number, row in enumerate(repairs)
        for move in row["moves"]
    }
    assert [
        (row["n"], row["root_index"], met[row["n"], *row["state"]])
        for row in exclusions
        if (row["n"], *row["state"]) in met
    ] == [(60, 196, 600)]
    orbits = {extremal.canonical(row["initial"]) for row in repairs}
    assert sum(extremal.canonical(row["state"]) in orbits for row in exclusions) == 28
    assert len({extremal.canonical(row["state"]) for row in exclusions}) == 62
