"""Draws expressions and questions from NumPy's `default_rng` streams, reproduced in Numba.

Tokens are indices into `SYMBOLS` here. Nothing in this file depends on a row's filler.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint32 as u32
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.cogito_probe_arith.tokens import SYMBOLS
from synthsets.jit import inline, kernel

PLUS, MINUS, TIMES, OPENER, DOT, Q, A, END, EVAL_WORD, SUB_WORD, MATCH_WORD = (
    SYMBOLS.index(symbol) for symbol in ("+", "-", "*", "(", ".", "Q", "A", "END", *SYMBOLS[-3:])
)
TASKS = ("eval", "match", "subexpr")
EVAL, MATCH, SUBEXPR = range(3)
DEPTH, STRICT_DEPTH = 3, 6
MIN_STRICT_OPERATORS, MAX_STRICT_OPERATORS = 16, 32
MAX_OPERATORS = 2**STRICT_DEPTH - 1
MAX_QUESTIONS = 4
MAX_TAIL = 40
ANY_SPLIT = -1
ASCII_WITH_ROUND_BRACKETS = np.frombuffer(b"0123456789+-*()()()", np.uint8)

FACTS = np.dtype(
    [
        (name, np.int32)
        for name in ("task", "operators", "root", "head", "query", "answer", "questions")
    ]
    + [("asked", np.int32, MAX_QUESTIONS), ("answers", np.int32, MAX_QUESTIONS)]
)


class Problems(NamedTuple):
    heads: Array  # each row's expressions
    tails: Array  # each row's query, A, answer and END
    facts: Array  # of FACTS; head, query and answer count tokens


# The stream: PCG64's state and increment, high word first, then a spare half of an output.
HIGH, LOW, STEP_HIGH, STEP_LOW, HAS_SPARE, SPARE = range(6)
FACTOR_HIGH, FACTOR_LOW = u64(0x2360ED051FC65DA4), u64(0x4385DF649FCCF645)
HALF, LOW_HALF = u64(32), u64(0xFFFFFFFF)


@inline
def _next64(stream: Array) -> Any:
    low = stream[LOW]
    a, b, c, d = low >> HALF, low & LOW_HALF, FACTOR_LOW >> HALF, FACTOR_LOW & LOW_HALF
    middle = a * d + (b * d >> HALF)
    carried = a * c + (middle >> HALF) + ((b * c + (middle & LOW_HALF)) >> HALF)
    high = carried + low * FACTOR_HIGH + stream[HIGH] * FACTOR_LOW + stream[STEP_HIGH]
    low = low * FACTOR_LOW + stream[STEP_LOW]
    high += u64(low < stream[STEP_LOW])
    stream[HIGH], stream[LOW] = high, low
    folded, turn = high ^ low, high >> u64(58)
    return (folded >> turn) | (folded << ((u64(64) - turn) & u64(63)))


@inline
def _random(stream: Array) -> Any:
    return (_next64(stream) >> u64(11)) * 2.0**-53


@inline
def _below(stream: Array, bound: int) -> int:
    """`integers(0, bound)`: Lemire's method, on the halves of an output in turn."""
    while bound > 1:
        word = stream[SPARE] if stream[HAS_SPARE] else _next64(stream)
        stream[HAS_SPARE], stream[SPARE] = u64(1) - stream[HAS_SPARE], word >> HALF
        scaled = (word & LOW_HALF) * u64(bound)
        if scaled & LOW_HALF >= u64(bound) or scaled & LOW_HALF >= u64(2**32 % bound):
            return int(np.int64(scaled >> HALF))
    return 0


@inline
def _scramble(value: Any, constant: Any, factor: int) -> tuple[Any, Any]:
    following = u32(constant * u32(factor))
    value = u32(u32(value ^ constant) * following)
    return u32(value ^ (value >> u32(16))), following


@kernel
def _seed(entropy: Array, stream: Array) -> None:
    """`PCG64(SeedSequence(entropy))`, for six integers of which only the last may pass 32 bits."""
    words = np.append(entropy, entropy[5] >> 32).astype(u32)
    pool, constant = np.empty(4, u32), u32(0x43B0D7E5)
    for at in range(4):
        pool[at], constant = _scramble(words[at], constant, 0x931E8875)
    for source in range(7 if words[6] else 6):
        for target in range(4):
            if source != target:
                word = pool[source] if source < 4 else words[source]
                word, constant = _scramble(word, constant, 0x931E8875)
                mixed = u32(u32(0xCA01F9DD) * pool[target] - u32(0x4973F715) * word)
                pool[target] = mixed ^ (mixed >> u32(16))
    halves, constant = np.empty(8, u32), u32(0x8B51F9DD)
    for at in range(8):
        halves[at], constant = _scramble(pool[at % 4], constant, 0x58F38DED)
    key = halves.view(u64)
    stream[STEP_HIGH] = (key[2] << u64(1)) | (key[3] >> u64(63))
    stream[STEP_LOW] = (key[3] << u64(1)) | u64(1)
    stream[LOW] = stream[STEP_LOW] + key[1]
    stream[HIGH] = stream[STEP_HIGH] + key[0] + u64(stream[LOW] < key[1])
    stream[HAS_SPARE] = 0
    _next64(stream)


# Rows of a tree's scratch table: by post-order, by opener's ordinal, then the stack by depth.
VALUES, CLOSERS, ORDINAL, BRACKET, OPERATOR, ON_RIGHT, LEFT_VALUE = range(7)


@kernel
def _draw_tree(stream: Array, max_depth: int, out: Array, start: int, tree: Array) -> int:
    """Write one expression from `out[start]`. Returns its operators, or 0 if a value overflows."""
    at, depth, opened, closed, in_range = start, 0, 0, 0, True
    while True:
        if depth < max_depth and (depth == 0 or _random(stream) >= 0.3):
            out[at] = tree[BRACKET, depth] = OPENER + 2 * _below(stream, 3)
            if _random(stream) < 0.2:
                tree[OPERATOR, depth] = TIMES
            else:
                tree[OPERATOR, depth] = PLUS if _random(stream) < 0.5 else MINUS
            tree[ORDINAL, depth], tree[ON_RIGHT, depth] = opened, 0
            at, depth, opened = at + 1, depth + 1, opened + 1
            continue
        value = out[at] = _below(stream, 10)
        at += 1
        while tree[ON_RIGHT, depth - 1]:
            depth -= 1
            left, operator = tree[LEFT_VALUE, depth], tree[OPERATOR, depth]
            if operator == TIMES:
                value *= left
            else:
                value = left + value if operator == PLUS else left - value
            in_range &= -99 <= value <= 99
            out[at], tree[CLOSERS, tree[ORDINAL, depth]] = tree[BRACKET, depth] + 1, at - start
            tree[VALUES, closed], at, closed = value, at + 1, closed + 1
            if depth == 0:
                return closed if in_range else 0
        out[at] = tree[OPERATOR, depth - 1]
        tree[ON_RIGHT, depth - 1], tree[LEFT_VALUE, depth - 1], at = 1, value, at + 1


@inline
def _home_split(expression: Array) -> Any:
    """The CRC-32 of the expression, written with round brackets, modulo 3."""
    check = LOW_HALF
    for token in expression:
        check ^= u64(ASCII_WITH_ROUND_BRACKETS[token])
        for _ in range(8):
            check = (check >> u64(1)) ^ (u64(0xEDB88320) * (check & u64(1)))
    return np.int64((check ^ LOW_HALF) % u64(3))


@kernel
def _draw_first(stream: Array, strict: bool, split: int, out: Array, tree: Array) -> int:
    while True:
        operators = _draw_tree(stream, STRICT_DEPTH if strict else DEPTH, out, 0, tree)
        if not strict:
            if operators:
                return operators
        elif MIN_STRICT_OPERATORS <= operators <= MAX_STRICT_OPERATORS and (
            split == ANY_SPLIT or split == _home_split(out[: 4 * operators + 1])
        ):
            return operators


@inline
def _choose(stream: Array, population: int, count: int, chosen: Array) -> None:
    """`choice(population, size=count, replace=False)`: Floyd's sample, then a shuffle."""
    for at in range(count):
        top = population - count + at
        chosen[at] = _below(stream, top + 1)
        for earlier in range(at):
            if chosen[earlier] == chosen[at]:
                chosen[at] = top
    for at in range(count - 1, 0, -1):
        other = _below(stream, at + 1)
        chosen[at], chosen[other] = chosen[other], chosen[at]


@kernel
def _write_number(number: int, out: Array, at: int) -> int:
    if number < 0:
        out[at], at, number = MINUS, at + 1, -number
    for place in (100, 10, 1):
        if number >= place or place == 1:
            out[at], at = number // place % 10, at + 1
    return at


@kernel
def _write_tail(fact: Any, listed: bool, tail: Array) -> None:
    tail[0], tail[1], at = Q, (EVAL_WORD, MATCH_WORD, SUB_WORD)[fact["task"]], 2
    for question in range(fact["questions"] if fact["task"] != EVAL else 0):
        at = _write_number(fact["asked"][question], tail, at)
        tail[at], at = DOT, at + listed
    fact["query"], tail[at] = at, A
    for question in range(fact["questions"]):
        at = _write_number(fact["answers"][question], tail, at + 1)
        tail[at] = DOT
    fact["answer"], tail[at] = at - fact["query"] - 1, END


@kernel
def _draw_problems(
    entropies: Array, expressions: Array, strict: bool, split: int, problems: Problems
) -> None:
    stream = np.empty(6, u64)
    first, other = np.empty((7, MAX_OPERATORS), np.int64), np.empty((7, MAX_OPERATORS), np.int64)
    for row in range(len(entropies)):
        head, fact = problems.heads[row], problems.facts[row]
        _seed(entropies[row], stream)
        operators = _draw_first(stream, strict, split, head, first)
        head[4 * operators + 1], at = DOT, 4 * operators + 2
        for _ in range(expressions[row] - 1):
            size = 0
            while not size:
                size = _draw_tree(stream, DEPTH, head, at, other)
            head[at + 4 * size + 1], at = DOT, at + 4 * size + 2
        fact["head"], fact["operators"], fact["root"] = at, operators, first[VALUES, operators - 1]

        draw = _below(stream, 10)
        task = fact["task"] = EVAL if draw < 2 else MATCH if draw < 5 else SUBEXPR
        listed = task == SUBEXPR or (task == MATCH and strict)
        if listed:
            fact["questions"] = min(operators, 4 if strict or expressions[row] >= 16 else 2)
            _choose(stream, operators, fact["questions"], fact["asked"])
        else:
            fact["questions"], fact["asked"][0] = 1, operators - 1 if task == EVAL else 0
        for question in range(fact["questions"]):
            table = CLOSERS if task == MATCH else VALUES
            fact["answers"][question] = first[table, fact["asked"][question]]
        _write_tail(fact, listed, problems.tails[row])


def draw_problems(entropies: Array, expressions: Array, strict: bool, split: int) -> Problems:
    """One problem for each row of `entropies`, which holds what `SeedSequence` would take."""
    count = len(entropies)
    width = 4 * MAX_OPERATORS + 2 + (4 * (2**DEPTH - 1) + 2) * int(expressions.max())
    problems = Problems(
        np.zeros((count, width), np.uint8),
        np.zeros((count, MAX_TAIL), np.uint8),
        np.zeros(count, FACTS),
    )
    _draw_problems(entropies, expressions, strict, split, problems)
    return problems


@kernel
def sample_first_expressions(strict: bool, count: int) -> tuple[Array, Array, Array]:
    """From a stream that no row uses: operator counts, node values, and closers' positions."""
    stream, tree = np.empty(6, u64), np.zeros((7, MAX_OPERATORS), np.int64)
    out, operators = np.empty(4 * MAX_OPERATORS + 1, np.uint8), np.empty(count, np.int64)
    values = np.empty((MAX_STRICT_OPERATORS, count), np.int16)
    closers = np.empty_like(values)
    _seed(np.zeros(6, np.int64), stream)
    for sample in range(count):
        operators[sample] = _draw_first(stream, strict, ANY_SPLIT, out, tree)
        for node in range(operators[sample]):
            values[node, sample], closers[node, sample] = tree[VALUES, node], tree[CLOSERS, node]
    return operators, values, closers
