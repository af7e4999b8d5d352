"""Each corpus's blind scripts, from the prompt's text alone, and readers that do part of a task."""

import re

import numpy as np
from reference_impl import othello, salem_spencer
from text_world_baselines import SHORTCUTS

from synthsets.metaothello.variants import SQUARES


def question(row):
    return row["prompt"].rpartition("Question:")[2]


def on_expression(script):
    """`script` takes the asked expression, the asked number, and where its brackets stand."""

    def run(row):
        name = re.search(r"(\w+)'s expression", question(row))[1]
        text = re.search(rf"{name}'s expression is (\S+)\.", row["prompt"])[1]
        number = re.search(r"(?:operation|bracket) (\d+)", question(row))
        openers, closers = ([at for at, c in enumerate(text) if c in s] for s in ("([{", ")]}"))
        return str(script(text, int(number[1]) if number else -1, openers, closers))

    return run


def same_shape(text, number, openers, closers, passed=0, step=1):
    start = openers[number]
    closer = ")]}"["([{".index(text[start])]
    alike = [at for at in range(start, len(text), step) if text[at] == closer]
    return alike[min(passed, len(alike) - 1)]


def innermost(text, number, openers, closers):
    return eval(re.findall(r"\d[-+*]\d", text[: closers[number]])[-1])


ARITH = {
    "the length less one": on_expression(lambda text, *_: len(text) - 1),
    "the next closer of the same shape": on_expression(same_shape),
    "the one after that": on_expression(lambda *parts: same_shape(*parts, passed=1)),
    "the next such closer a multiple of 4 away": on_expression(
        lambda *parts: same_shape(*parts, step=4)
    ),
    "four past the opener": on_expression(lambda text, number, openers, _: openers[number] + 4),
    "closers in the reverse order": on_expression(lambda _, number, __, ends: ends[-1 - number]),
    "the nearest innermost operation": on_expression(innermost),
    "the nearest digit": on_expression(
        lambda text, number, _, closers: re.findall(r"\d", text[: closers[number]])[-1]
    ),
}


def nearest_value(row):
    """The choice that stands nearest to the first mention of the asked word."""
    words = re.findall(r"\w+", row["prompt"].rpartition("Question:")[0])
    skipped = set(re.findall(r"\w+", "The the password for color is s person who lives in friend"))
    (key,) = set(re.findall(r"\w+", row["prefix"])) - skipped - {"was", "dropped", "by"}
    start = words.index(key)
    places = [at for at, word in enumerate(words) if word in row["choices"]]
    return words[min(places, key=lambda at: (abs(at - start), -at))]


NEAREST = {"the value nearest to the asked word": nearest_value}


def links(row):
    return dict(re.findall(r"(\d+) -> (\d+)", row["prompt"]))


def start_of(row):
    return re.search(r"\d+", question(row))[0]


ZOOLOGY = {
    "the end nearest in size to the start": lambda row: min(
        row["choices"], key=lambda end: abs(int(end) - int(start_of(row)))
    )
}
ONE_LINK = {"following one link": lambda row: links(row)[start_of(row)]}


def unflipped(row):
    """The board on which no disc ever changes, and who is to move."""
    board = [int(disc) for disc in np.ravel(othello.start(row["task"]))]
    for colour, square in re.findall(r"(Black|White) ([a-h][1-8])", row["prompt"]):
        board[othello.number(square)] = -1 if colour == "Black" else 1
    return board, -1 if row["prefix"].startswith("Black") else 1


def squares(numbers):
    return ", ".join(SQUARES[number] for number in numbers if number < 64)


def empty_beside(row, sides):
    board, player = unflipped(row)
    discs = [divmod(at, 8) for at in range(64) if board[at] * player in sides]
    return squares(
        at
        for at in range(64)
        if not board[at] and any(abs(at // 8 - y) < 2 and abs(at % 8 - x) < 2 for y, x in discs)
    )


OTHELLO = {
    "the rule, on a board that never flips": lambda row: squares(
        othello.legal(
            np.reshape(unflipped(row)[0], (8, 8)).tolist(), unflipped(row)[1], row["task"]
        )
    ),
    "every unplayed square": lambda row: empty_beside(row, (-1, 0, 1)),
    "those beside a disc": lambda row: empty_beside(row, (-1, 1)),
    "those beside the opponent's moves": lambda row: empty_beside(row, (-1,)),
    "those beside one's own": lambda row: empty_beside(row, (1,)),
}


def grown(members, n):
    members = list(members)
    for number in range(1, n + 1):
        if number not in members and salem_spencer.is_free(sorted([*members, number])):
            members.append(number)
    return members


def on_root(script):
    def run(row):
        n, root = re.search(r"are 1 to (\d+)\.(?:\n.* is (.*)\.)?", row["prompt"]).groups()
        return str(script(int(n), eval(root or "[]")))

    return run


EXTREMAL = {
    "the greedy set": on_root(lambda n, root: grown([], n)),
    "the starting set, mirrored": on_root(lambda n, root: [n + 1 - x for x in root]),
    "the starting set, and whatever fits": on_root(lambda n, root: grown(root, n)),
    "the same, slid to 1": on_root(lambda n, root: grown([x + 1 - root[0] for x in root], n)),
    "powers of two": on_root(lambda n, root: [2**k for k in range(n.bit_length())]),
}

SCRIPTS = {
    "cogito_probe_arith": ARITH,
    "zoology_multihop": ZOOLOGY,
    "metaothello": OTHELLO,
    "extremal": EXTREMAL,
    "cogito_text_world": SHORTCUTS,
}
PARTIAL_READERS = {"zoology_multihop": ONE_LINK} | {
    f"cogito_probe_{name}": NEAREST for name in ("bits", "bind", "props")
}
