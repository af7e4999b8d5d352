"""Scripts that answer from the look of an expression, and what the best of them earns.

An expression is a row of ASCII codes, padded with zeros.
"""

from functools import cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from synthsets.arrays import Array
from synthsets.cogito_probe_arith.config import FEWEST_EXPRESSIONS, TASKS
from synthsets.cogito_probe_arith.guessing import Query, floor
from synthsets.cogito_probe_arith.problems import ANY_SPLIT, MAX_STRICT_OPERATORS, draw_problems
from synthsets.cogito_probe_arith.tokens import SYMBOLS

WIDTH = 4 * MAX_STRICT_OPERATORS + 1
SAMPLES, QUERIES = 40_000, 64
NO_GUESS = 999
# For each ASCII code: 1, 2 or 3 for an opening bracket of that shape, and minus that for a closing.
SHAPES = np.zeros(128, np.int8)
SHAPES[list(b"([{)]}")] = 1, 2, 3, -1, -2, -3


def as_codes(expressions: list[str]) -> Array:
    padded = "".join(expression.ljust(WIDTH, "\0") for expression in expressions)
    return np.frombuffer(padded.encode(), np.uint8).reshape(-1, WIDTH)


def _nth(mask: Array, numbers: Array) -> Array:
    """Where each row's marks of those numbers stand: (rows, n), or NO_GUESS."""
    counts = mask.sum(axis=1, keepdims=True)
    places = np.append(np.nonzero(mask)[1], NO_GUESS)
    held = (numbers >= 0) & (numbers < counts)
    return np.asarray(places[np.where(held, counts.cumsum()[:, None] - counts + numbers, -1)])


def _closers(codes: Array, asked: Array) -> list[Array]:
    shapes, ends = SHAPES[codes], (codes > 0).sum(axis=1, keepdims=True) - 1
    openers, rows = _nth(shapes > 0, asked), np.arange(len(codes))[:, None]
    own = shapes[rows, openers]

    def following(mask: Array, steps: int) -> list[Array]:
        passed = mask.cumsum(axis=1, dtype=np.int8)[rows, openers]
        return [_nth(mask, passed + step) for step in range(steps)]

    alike = [following(shapes == -shape, 4) for shape in (1, 2, 3)]
    last_alike = [_nth(mask := shapes == -shape, mask.sum(1)[:, None] - 1) for shape in (1, 2, 3)]
    # A bracket closes a multiple of four characters after it opens.
    steps = openers[..., None] + np.arange(4, codes.shape[1], 4)
    in_step = shapes[rows[..., None], np.minimum(steps, ends[..., None])] == -own[..., None]
    in_step = (in_step & (steps <= ends[..., None])).cumsum(axis=-1, dtype=np.int8)
    return [
        *((own - 1).choose(each) for each in (*zip(*alike, strict=True), last_alike)),
        *(openers + 4 + 4 * (in_step == count).argmax(axis=-1) for count in (1, 2)),
        *following(shapes < 0, 4),
        *(openers + 4 * operators for operators in range(1, 7)),
        *(ends - back + 0 * asked for back in range(3)),
    ]


def _values(codes: Array, asked: Array) -> list[Array]:
    digits, rows = codes.astype(np.int16) - ord("0"), np.arange(len(codes))[:, None]
    is_digit = (digits >= 0) & (digits <= 9)
    left, operator, right = digits[:, :-2], codes[:, 1:-1], digits[:, 2:]
    innermost = is_digit[:, :-2] & is_digit[:, 2:]
    values = np.where(
        operator == ord("*"), left * right, left + right * (ord(",") - operator.astype(np.int16))
    )
    closers = _nth(SHAPES[codes] < 0, asked)

    def value(table: Array, mask: Array, numbers: Array) -> Array:
        places = _nth(mask, numbers)
        return np.where(places == NO_GUESS, NO_GUESS, table[rows, places % table.shape[1]])

    passed = innermost.cumsum(axis=1, dtype=np.int8)[rows, closers - 3]
    nearest = value(values, innermost, passed - 1)
    return [
        nearest,
        np.where(innermost[rows, closers - 3], nearest, 0),
        value(values, innermost, passed - 2),
        value(values, innermost, asked),
        value(digits, is_digit, is_digit.cumsum(axis=1, dtype=np.int8)[rows, closers] - 1),
    ]


def hits(task: str, codes: Array, asked: Array, answers: Array) -> Array:
    """Which scripts give each of the (rows, queries) answers: bool (rows, queries, scripts)."""
    guesses = (_closers if task == "match" else _values)(codes, asked)
    return np.asarray(np.stack(guesses, axis=-1) == answers[..., None])


def hardest(right: Array, counts: Array) -> Array:
    """Of each row's `counts` queries, the first that the fewest scripts get.

    The first script is by far the best of its task, so it outweighs all the others.
    """
    cost = right.sum(axis=-1) + right.shape[-1] * right[..., 0]
    return np.asarray(
        np.where(np.arange(right.shape[1]) < counts[:, None], cost, NO_GUESS).argmin(1)
    )


class Floors(NamedTuple):
    """What is earned on simulated rows of one task, by guesses that other such rows chose."""

    one: dict[int, float]  # by the number that a prompt asks: the best script or constant
    constant: dict[int, float]  # the same, with the expression removed
    whole: dict[int, float]  # by the number of queries: the best script's exact match of them all


@cache
def _simulated(strict: bool, most_asked: int) -> tuple[Array, Array]:
    entropies = np.zeros((SAMPLES, 6), np.int64)  # no row's stream has the code 0
    entropies[:, 5] = np.arange(SAMPLES)
    expressions = np.full(SAMPLES, FEWEST_EXPRESSIONS * (1 if strict or most_asked == 2 else 4))
    heads, _, facts = draw_problems(entropies, expressions, strict, ANY_SPLIT)
    codes = np.array([ord(symbol[0]) for symbol in SYMBOLS], np.uint8)[heads[:, :WIDTH]]
    codes[np.arange(codes.shape[1]) >= facts["evidence"][:, None]] = 0
    return codes, facts


def _held_out(right: Array) -> float:
    """Half of the rows choose a column, and the other half score it."""
    return float(right[1::2, right[::2].sum(axis=0).argmax()].mean()) if len(right) > 1 else 0.0


@cache
def floors(strict: bool, task: str, most_asked: int) -> Floors:
    codes, facts = _simulated(strict, most_asked)
    own = facts["task"] == TASKS.index(task)
    asked, answers, counts = (facts[name][own] for name in ("asked", "answers", "questions"))
    right = hits(task, codes[own], asked, answers)
    chosen = np.arange(len(right)), hardest(right, counts)
    numbers = asked[chosen] * (task != "eval")  # whose query names none
    constants = answers[chosen][:, None] == np.unique(answers)
    either = np.hstack([right[chosen], constants])
    return Floors(
        {number: _held_out(either[numbers == number]) for number in range(MAX_STRICT_OPERATORS)},
        {number: _held_out(constants[numbers == number]) for number in range(MAX_STRICT_OPERATORS)},
        {count: _held_out(right[counts == count, :count].min(axis=1)) for count in range(1, 5)},
    )


@cache
def guessed(strict: bool, task: str, most_asked: int, questions: int) -> float:
    """The exact match of the best guess, on average over the first simulated queries of a size."""
    _, facts = _simulated(strict, most_asked)
    alike = facts[(facts["task"] == TASKS.index(task)) & (facts["questions"] == questions)]
    named = alike["asked"][:QUERIES, : questions * (task != "eval")].tolist()
    return fmean(floor(Query(strict, task, tuple(asked), most_asked)) for asked in named)
