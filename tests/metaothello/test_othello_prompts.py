import json
import re

import numpy as np
import pytest
from reference_impl import othello as twin
from support import short_digest

import synthsets
from synthsets.metaothello import MetaOthello
from synthsets.metaothello.variants import SQUARES
from synthsets.prompting import Question

OWN = {
    "mine": {"effect": "flip_ends", "directions": ["n", "e", "s", "w", "ne"], "token_map": [2, 7]},
    # Black has no first move.
    "late": {"black": ["b1", "b2"], "white": ["a1", "a2"], "writes_passes": False},
}
HEADINGS = {"up": "n", "down": "s", "right": "e", "left": "w"}


def questions(config, count):
    return MetaOthello.recipe(config, variants=OWN).make_questions("test", np.arange(count))


def solve(question):
    """The legal squares, from the prompt's text alone."""
    named = re.search(r'rule set (".*")', question.evidence)
    lines = question.instructions.splitlines()
    text = next(line for line in lines if named[1] in line) if named else lines[-1]
    black, white = re.search(r"discs on (.*) and White on (.*?)\.", text).groups()
    rules = {"black": black.split(", "), "white": white.split(", ")}
    rules["legality"] = "touches_own_disc" if "touches" in text else "flanks_a_run"
    effects = {"Every disc of a flanked run flips": "flip_run", "the last disc": "flip_ends"}
    rules["effect"] = next((effects[words] for words in effects if words in text), "remove_run")
    if listed := re.search(r"directions from the new disc: (.*?)\.", text):
        headings = (heading.split("-") for heading in listed[1].split(", "))
        rules["directions"] = ["".join(map(HEADINGS.get, parts)) for parts in headings]
    board, player = twin.start(rules), -1
    for colour, square in re.findall(r"(Black|White) (\w+)", question.evidence):
        move = twin.PASS if square == "passes" else twin.number(square)
        assert colour == ("Black" if player < 0 else "White")
        assert move in twin.legal(board, player, rules)
        board, player = twin.after(board, player, move, rules), -player
    assert question.request.startswith("Black" if player < 0 else "White")
    return [SQUARES[move] for move in twin.legal(board, player, rules)]


@pytest.mark.parametrize(
    ("config", "count"),
    [("iago", 10), ("delflank_nomidflip_mine-boards", 30), ("othello_gpt", 90), ("late", 10)],
)
def test_the_prompt_alone_gives_the_moves_that_earn_1(config, count):
    asked = questions(config, count)
    assert len({question.instructions for question in asked}) == 1
    assert len({question.id for question in asked}) == count
    if config in ("othello_gpt", "late"):
        assert any("passes" in question.evidence for question in asked)
    for question in asked:
        meta, legal = json.loads(json.dumps(question.meta)), solve(question)
        assert [square for square in SQUARES if MetaOthello.grade(square, meta)] == legal
        assert question.answer in legal


@pytest.mark.parametrize("config", ["classic", "delflank"])
def test_the_floor_is_what_a_square_that_starts_empty_earns(config):
    guesses = [SQUARES[square] for square in np.flatnonzero(np.equal(twin.start(config), 0))]
    for question in questions(config, 30):
        earned = [MetaOthello.grade(guess, question.meta) for guess in guesses]
        assert np.mean(earned) == pytest.approx(question.floor)


@pytest.mark.parametrize(
    ("reply", "earned"),
    [
        ("C5.", 1),
        ("After d3, White can play **e3**.", 1),
        ("The answer is _c3_, which flips d4.", 1),
        (r"$\boxed{\text{c5}}$", 1),
        ("c3, e3 or c5", 0),
        (" ".join(SQUARES), 0),
        ("c55", 0),
        ("pass", 0),
        ("", 0),
    ],
)
def test_replies(reply, earned):
    assert MetaOthello.grade(reply, {"legal": ["c3", "e3", "c5"]}) == earned


def test_examples_are_short_and_from_another_split():
    for split, other in (("test", "train"), ("train", "validation")):
        examples = MetaOthello.recipe("classic_iago").make_examples(split, 9)
        assert all(f"-{other}-" in each.id and each.meta["slots"] <= 6 for each in examples)


def test_prompts_are_pinned():
    asked = [questions(config, 20) for config in ("classic", "classic_delflank", "othello_gpt")]
    digest = short_digest(json.dumps(asked).encode())
    assert (MetaOthello.PROMPT_VERSION, digest) == (1, "d9dbbc530fc3e43e")


@pytest.mark.parametrize("config", ["iago", "delflank_nomidflip_mine", "othello_gpt"])
def test_version_2_pays_the_exact_set_alone(config):
    rows = synthsets.prompts("metaothello", config, "test", variants=OWN)[:30]
    items = MetaOthello.recipe(config, variants=OWN).make_items("test", np.arange(30))
    for row, item in zip(rows, items, strict=True):
        legal = solve(Question("", "", item.instructions, *item.facts, item.question, "", 0, {}))
        spare = next(square for square in SQUARES if square not in legal)
        replies = [legal[::-1], legal[1:], [*legal, spare], SQUARES]
        earned = [synthsets.reward(f"<answer>{' '.join(each)}</answer>", row) for each in replies]
        assert earned == [1, 0, 0, 0]
        assert row["floor"] < 0.01 and 10 <= item.meta["slots"] <= 50


def test_where_no_disc_can_change_the_floor_is_1():
    still = {"black": ["a1"], "white": ["h8"], "legality": "touches_own_disc", "directions": ["n"]}
    rows = synthsets.prompts("metaothello", "still", "test", variants={"still": still})[:60]
    assert {round(floor) for floor in rows["floor"]} == {0, 1}
