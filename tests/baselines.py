"""Each corpus's baselines, which check its floors.

A baseline answers from the prompt's text without doing the task, and must not beat the floor. A
partial solver does part of the task, so it may. The cards show the names of both.
"""

import re
from functools import partial

import numpy as np
from reference_impl import othello, salem_spencer
from text_world_baselines import BASELINES

from synthsets.metaothello.variants import SQUARES


def question_of(row):
    return row["prompt"].rpartition("Question:")[2]


# cogito_probe_arith. Each guess takes the expression's text, the number of the bracket or operation
# that is asked about, and the positions of the opening and the closing brackets.

OPENING_BRACKETS = "([{"
CLOSING_BRACKETS = ")]}"


def positions_of(characters, text):
    return [position for position, character in enumerate(text) if character in characters]


def read_arith(row):
    question = question_of(row)
    name = re.search(r"(\w+)'s expression", question)[1]
    text = re.search(rf"{name}'s expression is (\S+)\.", row["prompt"])[1]
    asked = re.search(r"(?:operation|bracket) (\d+)", question)
    number = int(asked[1]) if asked else -1
    return text, number, positions_of(OPENING_BRACKETS, text), positions_of(CLOSING_BRACKETS, text)


def arith_baseline(guess):
    return lambda row: str(guess(*read_arith(row)))


def last_position(text, number, openers, closers):
    return len(text) - 1


def same_shape(text, number, openers, closers, skip=0, step=1):
    """Return the position of the next closer of the opener's shape, after skipping some."""
    start = openers[number]
    closer = CLOSING_BRACKETS[OPENING_BRACKETS.index(text[start])]
    matches = [position for position in range(start, len(text), step) if text[position] == closer]
    return matches[min(skip, len(matches) - 1)]


def four_past_the_opener(text, number, openers, closers):
    return openers[number] + 4


def closer_from_the_end(text, number, openers, closers):
    return closers[-1 - number]


def innermost(text, number, openers, closers):
    """Return the value of the last operation on two digits before the asked bracket closes."""
    operations = re.findall(r"\d[-+*]\d", text[: closers[number]])
    return eval(operations[-1])


def nearest_digit(text, number, openers, closers):
    return re.findall(r"\d", text[: closers[number]])[-1]


ARITH = {
    "the position of the expression's last character": arith_baseline(last_position),
    "the position of the next closing bracket of the same shape": arith_baseline(same_shape),
    "the position of the second closing bracket of the same shape": arith_baseline(
        partial(same_shape, skip=1)
    ),
    "the position of the next closing bracket of the same shape that is a multiple of 4 away": (
        arith_baseline(partial(same_shape, step=4))
    ),
    "the position of the opening bracket, plus 4": arith_baseline(four_past_the_opener),
    "for opening bracket k, the position of closing bracket k from the end": arith_baseline(
        closer_from_the_end
    ),
    "the value of the last operation on two digits before the asked operation ends": arith_baseline(
        innermost
    ),
    "the last digit before the asked operation ends": arith_baseline(nearest_digit),
}

# These keep only a character's kind: an opener, a closer, a digit or an operator.
KINDS = str.maketrans("([{)]}0123456789+-*", "((()))" + "d" * 10 + "ooo")
ROUND_BRACKETS = str.maketrans("[{]}", "(())")
CLOSER_OF = dict(zip(OPENING_BRACKETS, CLOSING_BRACKETS, strict=True))
WINDOW = 5


def closer_features(text, number, openers, closers):
    """Describe each closer of the right shape by the characters around it and around the opener."""
    padded = text.center(len(text) + 2 * WINDOW)
    kinds = padded.translate(KINDS)
    start = openers[number] + WINDOW
    ends = [end for end in range(start, len(padded), 4) if padded[end] == CLOSER_OF[padded[start]]]
    candidates = {}
    for order, end in enumerate(ends):
        features = [("order", order), ("span", end - start), ("rest", len(padded) - end, number)]
        for width in range(1, WINDOW + 1):
            after_opener = kinds[start + 1 : start + 1 + width]
            before_closer = kinds[end - width : end]
            features += [
                ("outside", kinds[start - width : start], kinds[end + 1 : end + 1 + width]),
                ("inside", after_opener, before_closer, min(order, 2)),
                ("after the opener", after_opener, end - start),
                ("before the closer", before_closer, end - start),
            ]
        # Whether nearby brackets have shapes that could pair up.
        for left, right in ((-3, 1), (-1, 3), (3, -1), (1, -3)):
            could_pair = CLOSER_OF.get(padded[start + left]) == padded[end + right]
            features.append((left, kinds[start + left], kinds[end + right], could_pair))
        candidates[str(end - WINDOW)] = features
    return candidates


def value_features(text, number, openers, closers):
    """Describe small numbers, and two baselines' guesses, by how the asked operation ends."""
    ending = text[closers[number] - 3 : closers[number]]
    last_two = ending[1:].translate(ROUND_BRACKETS)
    candidates = {str(value): [value, (value, last_two)] for value in range(-3, 13)}
    for guess in (innermost, nearest_digit):
        features = candidates.setdefault(str(guess(text, number, openers, closers)), [])
        features += [guess.__name__, (guess.__name__, ending.translate(KINDS))]
    return candidates


def arith_features(row):
    describe = closer_features if row["task"] == "match" else value_features
    return describe(*read_arith(row))


# cogito_probe_bits, cogito_probe_bind and cogito_probe_props

# Every word of an answer's prefix, except for the one that is asked about.
PREFIX_WORDS = "The the password for color is s person who lives in friend was dropped by"


def nearest_value(row):
    """Return the choice nearest to the first mention of the asked word, or the later of two."""
    words = re.findall(r"\w+", row["prompt"].rpartition("Question:")[0])
    (asked_word,) = set(re.findall(r"\w+", row["prefix"])) - set(PREFIX_WORDS.split())
    start = words.index(asked_word)
    positions = [position for position, word in enumerate(words) if word in row["choices"]]
    return words[min(positions, key=lambda position: (abs(position - start), -position))]


# zoology_multihop


def chain_start(row):
    return re.search(r"\d+", question_of(row))[0]


def end_nearest_in_size(row):
    start = int(chain_start(row))
    return min(row["choices"], key=lambda end: abs(int(end) - start))


def follow_one_link(row):
    links = dict(re.findall(r"(\d+) -> (\d+)", row["prompt"]))
    return links[chain_start(row)]


# metaothello. A row's task is the name of its variant.

BLACK = -1
WHITE = 1
# A disc times the player's colour is one of these.
OPPONENT = -1
EMPTY = 0
OWN = 1


def board_without_flips(row):
    """Return the 64 squares as they would be if no disc ever changed."""
    board = [int(disc) for disc in np.ravel(othello.start(row["task"]))]
    for colour, square in re.findall(r"(Black|White) ([a-h][1-8])", row["prompt"]):
        board[othello.number(square)] = BLACK if colour == "Black" else WHITE
    return board


def player_to_move(row):
    return BLACK if row["prefix"].startswith("Black") else WHITE


def square_names(moves):
    """Return the names of the moves, leaving out a pass, which is move 64."""
    return ", ".join(SQUARES[move] for move in moves if move < 64)


def legal_moves_without_flips(row):
    board = np.reshape(board_without_flips(row), (8, 8)).tolist()
    return square_names(othello.legal(board, player_to_move(row), row["task"]))


def touches(square, other):
    """Return whether two squares are the same or adjacent."""
    return abs(square // 8 - other // 8) <= 1 and abs(square % 8 - other % 8) <= 1


def empty_squares_beside(row, kinds):
    board = board_without_flips(row)
    player = player_to_move(row)
    targets = [square for square in range(64) if board[square] * player in kinds]
    empty_squares = [square for square in range(64) if board[square] == EMPTY]
    return square_names(
        square for square in empty_squares if any(touches(square, target) for target in targets)
    )


OTHELLO = {
    "the moves that would be legal if no disc ever flipped": legal_moves_without_flips,
    "every square that has not been played": partial(
        empty_squares_beside, kinds=(OPPONENT, EMPTY, OWN)
    ),
    "the unplayed squares next to any disc": partial(empty_squares_beside, kinds=(OPPONENT, OWN)),
    "the unplayed squares next to a disc that the opponent placed": partial(
        empty_squares_beside, kinds=(OPPONENT,)
    ),
    "the unplayed squares next to a disc that the player placed": partial(
        empty_squares_beside, kinds=(OWN,)
    ),
}

# extremal. Each guess takes n, and the starting set, which is empty if the prompt gives none.


def extend_greedily(members, n):
    members = list(members)
    for number in range(1, n + 1):
        if number not in members and salem_spencer.is_free(sorted([*members, number])):
            members.append(number)
    return members


def extremal_baseline(guess):
    def baseline(row):
        n, start = re.search(r"are 1 to (\d+)\.(?:\n.* is (.*)\.)?", row["prompt"]).groups()
        return str(guess(int(n), eval(start or "[]")))

    return baseline


EXTREMAL = {
    "the greedy set": extremal_baseline(lambda n, start: extend_greedily([], n)),
    "the starting set, mirrored": extremal_baseline(
        lambda n, start: [n + 1 - member for member in start]
    ),
    "the starting set, plus each number from 1 to n that fits": extremal_baseline(
        lambda n, start: extend_greedily(start, n)
    ),
    "the starting set shifted to begin at 1, plus each number that fits": extremal_baseline(
        lambda n, start: extend_greedily([member + 1 - start[0] for member in start], n)
    ),
    "powers of two": extremal_baseline(
        lambda n, start: [2**exponent for exponent in range(n.bit_length())]
    ),
}

BASELINES = {
    "cogito_probe_arith": ARITH,
    "zoology_multihop": {
        "the terminal whose number is closest to the asked key": end_nearest_in_size
    },
    "metaothello": OTHELLO,
    "extremal": EXTREMAL,
    "cogito_text_world": BASELINES,
}
# What the learned baseline looks at, where the audit's default would not do.
FEATURES = {"cogito_probe_arith": arith_features}
NEAREST_VALUE = {"the value nearest to the asked word": nearest_value}
PARTIAL_SOLVERS = {
    "zoology_multihop": {"following one link": follow_one_link},
    "cogito_probe_bits": NEAREST_VALUE,
    "cogito_probe_bind": NEAREST_VALUE,
    "cogito_probe_props": NEAREST_VALUE,
}
