import json
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import python, rows_of
from transformers import AutoTokenizer
from twins import salem_spencer as twin

import synthsets
from synthsets import extremal
from synthsets.extremal import Action, Game

WITNESSES, ROOTS, RULES, EXCLUSIONS, REPAIRS = (c.name for c in extremal.Extremal.BUILDER_CONFIGS)


def load(config, split=None, **options):
    return synthsets.load(
        "extremal",
        config,
        split=split or ("reference" if config == EXCLUSIONS else "train"),
        **options,
    )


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
    assert rows_of(load(ROOTS, max_n=22)) == list(twin.roots(twin.optimal_sets_up_to(22)))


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


def test_listing_the_files_solves_nothing(tmp_path):
    code = "import fsspec; print(len(fsspec.filesystem('synthsets').glob('extremal/*/v1/*.arrow')))"
    assert python(code, env={"HF_DATASETS_CACHE": tmp_path}).strip() == "6"
    assert not list(tmp_path.iterdir())


def saved(tmp_path, rows, schema=None):
    pq.write_table(pa.Table.from_pylist(rows, schema), tmp_path / "supplied.parquet")
    return tmp_path / "supplied.parquet"


def test_supplied_witnesses_in_any_width_and_order_give_the_same_rows(tmp_path):
    rows = [
        row | {"note": "extra", "solutions": [sets[::-1] for sets in row["solutions"][::-1]]}
        for row in rows_of(load(WITNESSES))[::-1]
    ]
    types = {"note": pa.string(), "solutions": pa.large_list(pa.list_(pa.uint8())), "n": pa.int16()}
    path = saved(
        tmp_path,
        rows,
        pa.schema(types | dict.fromkeys(("optimal_size", "solution_count"), pa.int64())),
    )
    assert load(ROOTS, witnesses=path).data.table.equals(load(ROOTS).data.table)


def test_supplied_files_replace_ours_and_never_meet_a_stale_cache(tmp_path):
    rows = rows_of(load(WITNESSES, max_n=12))
    for last in (
        rows[11],
        rows[11] | {"solutions": rows[11]["solutions"][:2], "solution_count": 2},
    ):
        path = saved(tmp_path, [*rows[:11], last])
        assert load(WITNESSES, witnesses=path, max_n=12)[11] == last

    chosen = load(
        REPAIRS,
        max_n=40,
        exclusions=saved(tmp_path, [], extremal.Extremal.recipe(EXCLUSIONS).schema),
    )[-1]
    excluded = {
        "n": 40,
        "state": chosen["initial"],
        "root_index": chosen["root_index"],
        "cohort": "n_balanced",
    }
    path = saved(tmp_path, [excluded])
    assert rows_of(load(EXCLUSIONS, exclusions=path)) == [excluded]
    left = [row["initial"] for row in load(REPAIRS, max_n=40, exclusions=path) if row["n"] == 40]
    assert len(left) == 16
    assert extremal.canonical(chosen["initial"]) not in map(extremal.canonical, left)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: [{"n": row["n"]} for row in rows], "the column 'optimal_size' is missing"),
        (lambda rows: rows[:4] + rows[5:], "row 4: n is 6, but n = 5 is missing"),
        (lambda rows: rows[:-1], "n = 9 is missing after the last row"),
        (lambda rows: [*rows, rows[2]], "row 9: n is 3, but its n is repeated"),
        (
            lambda rows: [*rows[:4], rows[4] | {"solutions": [[1, 2, 3, 5]]}],
            r"row 4: .* progression \(1, 2, 3\)",
        ),
        (
            lambda rows: [*rows[:4], rows[4] | {"solutions": [[1, 2, 4, 6]]}],
            "row 4: .* from 1 to 5, not 6",
        ),
        (lambda rows: [*rows[:4], rows[4] | {"n": None}], "row 4: n must hold no nulls"),
        (
            lambda rows: [row | {"solutions": "[[1]]"} for row in rows],
            "the column 'solutions' must hold",
        ),
    ],
)
def test_a_faulty_witness_file_is_refused_by_row_and_fault(spoil, message, tmp_path):
    path = saved(tmp_path, spoil(rows_of(load(WITNESSES, max_n=9))))
    with pytest.raises(ValueError, match=f"supplied.parquet: {message}"):
        load(ROOTS, witnesses=path, max_n=9, cache_dir=tmp_path / "cache")
    assert not (tmp_path / "cache").exists()


def test_other_faulty_files_are_refused(tmp_path):
    path = saved(tmp_path, [{"n": 9, "state": [1, 5, 9], "root_index": 0, "cohort": "n_balanced"}])
    with pytest.raises(ValueError, match=r"row 0: .* progression \(1, 5, 9\)"):
        load(REPAIRS, exclusions=path)
    path.write_text("n,state\n")
    with pytest.raises(ValueError, match=r"supplied\.parquet: .*not a parquet file"):
        load(REPAIRS, exclusions=path)
    with pytest.raises(ValueError, match="is no file"):
        load(ROOTS, witnesses=tmp_path / "absent.parquet")


def test_an_illegal_repair_is_caught_by_replaying_it():
    row = load(REPAIRS, max_n=20)[-1]
    absent = next(value for value in range(1, 21) if value not in row["initial"])
    reply = Action("REMOVE", absent).to_json()
    row["moves"][0] |= {"action": reply, "value": absent}
    row["moves"][0]["messages"][2]["content"] = reply
    with pytest.raises(synthsets.InvalidRow, match=f"illegal: {absent} is not in the set"):
        synthsets.validate("extremal", REPAIRS, [row])


@given(st.integers(1, 30), st.lists(st.integers(0, 10**6), max_size=25))
def test_legal_actions_are_those_that_keep_the_rule(n, picks):
    game = Game({"n": n, "state": []})
    for pick in picks:
        edits = game.legal_actions()[:-1]
        additions = [
            v for v in range(1, n + 1) if v not in game.state and twin.is_free([*game.state, v])
        ]
        assert edits == [("ADD", v) for v in additions] + [("REMOVE", v) for v in game.state]
        assert game.step(edits[pick % len(edits)]) == (0, False, None)


def test_a_game_from_start_to_reward():
    game = Game({"n": 5, "state": [1, 2, 4]}, turns=7)
    errors = [
        game.step(move).error
        for move in (Action("ADD", 3), Action("ADD", 6), Action("ADD", 1), "hmm")
    ]
    assert errors[0] in (f"adding 3 makes the progression {p}" for p in ((1, 2, 3), (2, 3, 4)))
    assert errors[1:] == [
        "6 is outside 1 to 5",
        "1 is already in the set",
        'the reply holds no JSON object with an "action"',
    ]
    assert game.messages()[1]["content"].startswith("n = 5\nSet: [1, 2, 4]\nTurns remaining: 3\n")
    assert game.step('{"action": "ADD", "value": 5}') == (0, False, None)
    assert (game.step(Action("DONE")), game.solved) == ((1, True, None), True)
    with pytest.raises(extremal.IllegalAction, match="over"):
        game.step(Action("DONE"))
    assert Game({"n": 5, "state": [1, 2]}, turns=1).step(Action("REMOVE", 1)) == (0.25, True, None)
    with pytest.raises(ValueError, match=r"progression \(1, 2, 3\)"):
        game.reset({"n": 5, "state": [1, 2, 3]})


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ('```json\n{\n "action": "add",\n "value": 7\n}\n```', ("ADD", 7)),
        ('From {1, 2} I pick {"Action": "Remove", "VALUE": "2"}. Good luck {!', ("REMOVE", 2)),
        ('<think>{"action": "ADD", "value": 1}? No.</think>{"action": "done"}', ("DONE", None)),
        ('{"move": {"action": "ADD", "value": 7.0}, "why": "a } brace"}', ("ADD", 7)),
    ],
)
def test_replies_as_models_write_them(reply, action):
    assert extremal.parse_reply(reply) == action


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"action": "SWAP"}, "ADD, REMOVE or DONE, not 'SWAP'"),
        ({"action": "ADD"}, "whole number"),
        ({"action": "ADD", "value": 2.5}, "not 2.5"),
        ({"action": "ADD", "value": True}, "not True"),
    ],
)
def test_unreadable_replies_say_why(reply, message):
    with pytest.raises(extremal.IllegalAction, match=message):
        extremal.parse_reply(json.dumps(reply))


def test_progressions_and_orbits():
    assert extremal.find_progression([9, 1, 2, 5]) == (1, 5, 9)
    assert extremal.find_progression([1, 2, 4, 5]) is None
    assert extremal.orbit([2, 3, 5], 5) == [(1, 2, 4), (1, 3, 4), (2, 3, 5), (2, 4, 5)]
    assert extremal.orbit([], 3) == [()]


def test_scores():
    rows = load(WITNESSES, max_n=20)
    assert extremal.Extremal.score(rows, [sets[0] for sets in rows["solutions"]]) == (1, 1, 1)
    assert extremal.score(rows.select([4, 4]), [[1, 2, 3, 5], [1, 2]]) == (0.5, 0, 0.25)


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


def test_messages_pass_through_a_real_chat_template():
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    viewed = synthsets.view("extremal", REPAIRS, "train", max_n=20)[9]["moves"][0]
    for messages in (load(RULES)[0]["messages"], viewed["messages"]):
        text = tokenizer.apply_chat_template(messages, tokenize=False)
        assert f"assistant\n{messages[2]['content']}<|im_end|>" in text
        assert extremal.parse_reply(text) == extremal.parse_reply(messages[2]["content"])
