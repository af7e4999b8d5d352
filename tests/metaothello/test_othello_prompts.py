"""Othello's prompts, and how replies to them are graded."""

import json
import re

import pytest
from reference_impl import othello as reference
from support import rows_digest

import synthsets
from synthsets.metaothello import BLACK, WHITE, MetaOthello
from synthsets.metaothello.variants import SQUARES

CUSTOM_VARIANTS = {
    "mine": {"effect": "flip_ends", "directions": ["n", "e", "s", "w", "ne"], "token_map": [2, 7]},
    # Black has no first move.
    "late": {"black": ["b1", "b2"], "white": ["a1", "a2"], "writes_passes": False},
}
PLAYERS = {"Black": BLACK, "White": WHITE}
COMPASS_LETTERS = {"up": "n", "down": "s", "right": "e", "left": "w"}


def prompts(config, count, split="test", **settings):
    view = synthsets.prompts("metaothello", config, split, variants=CUSTOM_VARIANTS, **settings)
    return view[:count]


def parse_rules(instructions, game):
    """Return the rules that the instructions state for this game, as a variant's fields."""
    lines = instructions.splitlines()
    rule_set = re.search(r'rule set (".*")', game)
    text = next(line for line in lines if rule_set[1] in line) if rule_set else lines[-1]

    black, white = re.search(r"discs on (.*) and White on (.*?)\.", text).groups()
    rules = {"black": black.split(", "), "white": white.split(", ")}
    rules["legality"] = "touches_own_disc" if "touches" in text else "flanks_a_run"
    if "Every disc of a flanked run flips" in text:
        rules["effect"] = "flip_run"
    elif "the last disc" in text:
        rules["effect"] = "flip_ends"
    else:
        rules["effect"] = "remove_run"
    directions = re.search(r"directions from the new disc: (.*?)\.", text)
    if directions:
        rules["directions"] = [
            "".join(COMPASS_LETTERS[word] for word in direction.split("-"))
            for direction in directions[1].split(", ")
        ]
    return rules


def parse_moves(game):
    """Return pairs of a player and a square's name or "passes"."""
    return [(PLAYERS[colour], move) for colour, move in re.findall(r"(Black|White) (\w+)", game)]


def legal_squares(prompt):
    """Solve a prompt from its text alone, with the reference implementation."""
    instructions, game, question = prompt.split("\n\n")
    rules = parse_rules(instructions, game)
    board = reference.start(rules)
    to_move = BLACK
    for player, name in parse_moves(game):
        move = reference.PASS if name == "passes" else reference.number(name)
        assert player == to_move
        assert move in reference.legal(board, player, rules)
        board = reference.board_after(board, player, move, rules)
        to_move = -player
    assert PLAYERS[re.match(r"Question: (\w+) is to move", question)[1]] == to_move
    return [SQUARES[move] for move in reference.legal(board, to_move, rules)]


def reward(squares, row):
    return synthsets.reward(f"<answer>{' '.join(squares)}</answer>", row)


@pytest.mark.parametrize(
    ("config", "count"),
    [("iago", 30), ("delflank_nomidflip_mine-boards", 30), ("othello_gpt", 400), ("late", 10)],
)
def test_only_the_exact_set_that_the_prompt_implies_earns_1(config, count):
    rows = list(prompts(config, count))
    assert len({row["prompt"].split("\n\n")[0] for row in rows}) == 1
    assert len({row["id"] for row in rows}) == count
    with_passes = [row for row in rows if "passes," in row["prompt"]]
    if config in ("othello_gpt", "late"):
        assert with_passes
    for row in rows[:30] + with_passes:
        legal = legal_squares(row["prompt"])
        illegal = next(square for square in SQUARES if square not in legal)
        assert row["answer"] == ", ".join(sorted(legal))
        assert reward(legal[::-1], row) == 1
        assert reward(legal[1:], row) == 0
        assert reward([*legal, illegal], row) == 0
        assert reward(SQUARES, row) == 0


@pytest.mark.parametrize("config", ["iago", "delflank_nomidflip_mine", "othello_gpt"])
def test_games_are_cut_in_the_middle_where_the_floor_is_low(config):
    for row in prompts(config, 30):
        assert 10 <= json.loads(row["meta"])["grading"]["slots"] <= 50
        assert row["floor"] < 0.01


@pytest.mark.parametrize("config", ["classic", "delflank"])
def test_the_floor_is_a_guess_among_the_subsets_of_the_squares_beside_a_disc(config):
    for row in prompts(config, 30):
        instructions, game, _ = row["prompt"].split("\n\n")
        rules = parse_rules(instructions, game)
        played = [name for _, name in parse_moves(game) if name != "passes"]
        # On a board with only Black's discs, this rule allows every empty square beside a disc.
        touching = {
            "black": rules["black"] + rules["white"] + played,
            "white": [],
            "legality": "touches_own_disc",
        }
        beside_a_disc = reference.legal(reference.start(touching), BLACK, touching)
        # The answer is never the empty set, and never all of these squares.
        assert row["floor"] == 1 / (2 ** len(beside_a_disc) - 2)


def test_where_no_disc_can_change_the_floor_is_1():
    still = {"black": ["a1"], "white": ["h8"], "legality": "touches_own_disc", "directions": ["n"]}
    rows = synthsets.prompts("metaothello", "still", "test", variants={"still": still})[:60]
    assert {round(floor) for floor in rows["floor"]} == {0, 1}


@pytest.mark.parametrize(
    ("reply", "earned", "status"),
    [
        ("<answer>h3 g8 f3 c8</answer>", 1, "answered"),
        ("C8, F3, G8, H3.", 1, "answered"),
        ("c8, f3, g8 and h3", 1, "answered"),
        ("White's legal moves are c8, f3, g8, h3.", 1, "answered"),
        ("The answer is _c8, f3, g8, h3_, which all flip d4.", 1, "answered"),
        (r"$\boxed{\text{c8, f3, g8, h3}}$", 1, "answered"),
        ("c8", 0, "answered"),
        ("c8, f3, g8 or h3", 0, "unreadable"),
        pytest.param(" ".join(SQUARES), 0, "answered", id="every square"),
        ("c8, f3, g8, h33", 0, "answered"),
        ("<answer>pass</answer>", 0, "unreadable"),
        # Bold type does not mark an answer, so the right squares inside prose earn nothing.
        ("After b8, White can play **c8, f3, g8, h3**.", 0, "unreadable"),
        ("pass", 0, "unreadable"),
        ("", 0, "unreadable"),
    ],
)
def test_replies(reply, earned, status):
    row = synthsets.prompts("metaothello", "classic", "test")[6]
    assert row["answer"] == "c8, f3, g8, h3"
    grade = synthsets.grade(reply, row)
    assert (grade.reward, grade.status) == (earned, status)


@pytest.mark.parametrize(("split", "shot_split"), [("test", "train"), ("train", "validation")])
def test_shots_are_short_and_from_another_split(split, shot_split):
    def move_lists(row):
        return re.findall(r"The moves so far: (.*)\.", row["prompt"])

    *shots, _ = move_lists(prompts("classic_iago", 1, split, shots=9)[0])
    assert len(shots) == 9
    for shot, row in zip(shots, prompts("classic_iago", 9, shot_split), strict=True):
        (whole_game,) = move_lists(row)
        assert whole_game.startswith(shot)
        assert 1 <= len(parse_moves(shot)) <= 6


@pytest.mark.parametrize(
    ("config", "shots", "digest"),
    [
        ("classic", 0, "f0bc028d41f0c3b8"),
        ("classic", 2, "87264fc1443c86e5"),
        ("classic_delflank", 0, "be72819cdf135933"),
        ("classic_delflank", 2, "5fd29987697de887"),
        ("othello_gpt", 0, "5be8ba124d0c0f24"),
        ("othello_gpt", 2, "0e62d289c7d13db9"),
    ],
)
def test_prompts_are_pinned(config, shots, digest):
    assert MetaOthello.PROMPT_VERSION == 1
    assert (
        rows_digest(prompts(config, 20, shots=shots).to_table().drop_columns(["meta", "context"]))
        == digest
    )
