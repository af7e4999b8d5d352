"""Draws expressions and questions. A token's code is its index in `SYMBOLS`."""

from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.cogito_probe_arith.tokens import SYMBOLS
from synthsets.jit import inline, kernel
from synthsets.probes.generating.render import CODE
from synthsets.rng.pcg64 import LOW_HALF, ONE, Streams, below, choose, random

PLUS, MINUS, TIMES, OPENER, DOT, Q, A, END, EVAL_WORD, SUB_WORD, MATCH_WORD = (
    SYMBOLS.index(symbol) for symbol in ("+", "-", "*", "(", ".", "Q", "A", "END", *SYMBOLS[-3:])
)
EVAL, MATCH, SUBEXPR = range(3)
DEPTH, STRICT_DEPTH = 3, 6
MIN_STRICT_OPERATORS, MAX_STRICT_OPERATORS = 16, 32
MAX_OPERATORS = 2**STRICT_DEPTH - 1
MAX_QUESTIONS = 4
MAX_TAIL = 40
ANY_SPLIT = -1
ASCII_WITH_ROUND_BRACKETS = np.frombuffer(b"0123456789+-*()()()", np.uint8)
THREE, TEN = np.int64(3), np.int64(10)  # Numba would compile `below` anew for each plain constant
SAMPLE_BATCH = 4096

FACTS = np.dtype(
    [
        (name, np.int32)
        for name in (
            "task",
            "operators",
            "root",
            "head",
            "query",
            "answer",
            "evidence",
            "questions",
        )
    ]
    + [("asked", np.int32, MAX_QUESTIONS), ("answers", np.int32, MAX_QUESTIONS)]
)

# Rows of a tree's table: by post-order, by opener's ordinal, then the stack by depth.
VALUES, CLOSERS, ORDINAL, BRACKET, OPERATOR, ON_RIGHT, LEFT_VALUE = range(7)


@inline
def _draw_tree(stream: Array, max_depth: int, out: Array, tree: Array) -> int:
    """Write one expression. Returns its operators, or 0 if a value overflows."""
    at, depth, opened, closed, in_range = 0, 0, 0, 0, True
    while True:
        if depth < max_depth and (depth == 0 or random(stream) >= 0.3):
            out[at] = tree[BRACKET, depth] = OPENER + 2 * below(stream, THREE)
            if random(stream) < 0.2:
                tree[OPERATOR, depth] = TIMES
            else:
                tree[OPERATOR, depth] = PLUS if random(stream) < 0.5 else MINUS
            tree[ORDINAL, depth], tree[ON_RIGHT, depth] = opened, 0
            at, depth, opened = at + 1, depth + 1, opened + 1
            continue
        value = out[at] = below(stream, TEN)
        at += 1
        while tree[ON_RIGHT, depth - 1]:
            depth -= 1
            left, operator = tree[LEFT_VALUE, depth], tree[OPERATOR, depth]
            if operator == TIMES:
                value *= left
            else:
                value = left + value if operator == PLUS else left - value
            in_range &= -99 <= value <= 99
            out[at], tree[CLOSERS, tree[ORDINAL, depth]] = tree[BRACKET, depth] + 1, at
            tree[VALUES, closed], at, closed = value, at + 1, closed + 1
            if depth == 0:
                return closed if in_range else 0
        out[at] = tree[OPERATOR, depth - 1]
        tree[ON_RIGHT, depth - 1], tree[LEFT_VALUE, depth - 1], at = 1, value, at + 1


@inline
def _home_split(expression: Array, operators: int) -> Any:
    """The CRC-32 of the expression, written with round brackets, modulo 3."""
    check = LOW_HALF
    for at in range(4 * operators + 1):
        check ^= u64(ASCII_WITH_ROUND_BRACKETS[expression[at]])
        for _ in range(8):
            check = (check >> ONE) ^ (u64(0xEDB88320) * (check & ONE))
    return np.int64((check ^ LOW_HALF) % u64(3))


@kernel
def _draw_heads(
    streams: Array,
    expressions: Array,
    strict: bool,
    split: int,
    tree: Array,
    heads: Array,
    firsts: Array,
    facts: Array,
) -> None:
    """`firsts` takes each first expression's VALUES and CLOSERS. Rows may share one stream."""
    for row in range(heads.shape[0]):
        stream, at = streams[row % streams.shape[0]], 0
        for number in range(expressions[row]):
            deep, out, size = strict and number == 0, heads[row, at:], 0
            while not size:
                size = _draw_tree(stream, STRICT_DEPTH if deep else DEPTH, out, tree)
                if deep and (
                    not MIN_STRICT_OPERATORS <= size <= MAX_STRICT_OPERATORS
                    or (split != ANY_SPLIT and split != _home_split(out, size))
                ):
                    size = 0
            out[4 * size + 1], at = DOT, at + 4 * size + 2
            if number == 0:
                facts[row]["operators"], facts[row]["root"] = size, tree[VALUES, size - 1]
                for node in range(size):
                    firsts[row, VALUES, node] = tree[VALUES, node]
                    firsts[row, CLOSERS, node] = tree[CLOSERS, node]
        facts[row]["head"] = at


@inline
def _write_number(number: Any, out: Array, at: Any) -> Any:
    """Write it and a dot. Returns the place after the dot."""
    size, place = -number if number < 0 else number, 100
    out[at], at = MINUS, at + (number < 0)
    while place:
        if size >= place or place == 1:
            out[at], at = size // place % 10, at + 1
        place //= 10
    out[at] = DOT
    return at + 1


@kernel
def _ask(
    streams: Array, expressions: Array, strict: bool, firsts: Array, tails: Array, facts: Array
) -> None:
    for row in range(tails.shape[0]):
        stream, fact, tail = streams[row], facts[row], tails[row]
        operators, asked, draw = int(np.int64(fact["operators"])), fact["asked"], below(stream, TEN)
        task = EVAL if draw < 2 else MATCH if draw < 5 else SUBEXPR
        listed = task == SUBEXPR or (task == MATCH and strict)
        questions, asked[0] = 1, operators - 1 if task == EVAL else 0
        if listed:
            most = 4 if strict or expressions[row] >= 16 else 2
            questions = most if most < operators else operators
            choose(stream, operators, questions, asked)
        word = EVAL_WORD if task == EVAL else MATCH_WORD if task == MATCH else SUB_WORD
        tail[0], tail[1], at = Q, word, int(np.int64(2))
        for question in range(0 if task == EVAL else questions):
            at = _write_number(asked[question], tail, at) - (not listed)
        fact["task"], fact["questions"], fact["query"], tail[at] = task, questions, at, A
        at += 1
        for question in range(questions):
            answer = firsts[row, CLOSERS if task == MATCH else VALUES, asked[question]]
            fact["answers"][question], at = answer, _write_number(answer, tail, at)
        fact["answer"], tail[at - 1] = at - fact["query"] - 2, END


def _heads(
    streams: Streams, expressions: Array, strict: bool, split: int
) -> tuple[Array, Array, Array]:
    count = len(expressions)
    width = 4 * MAX_OPERATORS * strict + (4 * (2**DEPTH - 1) + 2) * int(expressions.max())
    heads, facts = np.zeros((count, width), CODE), np.zeros(count, FACTS)
    firsts = np.zeros((count, 2, MAX_STRICT_OPERATORS if strict else 2**DEPTH), np.int32)
    tree = np.empty((7, MAX_OPERATORS), np.int64)
    _draw_heads(streams.states, expressions, strict, split, tree, heads, firsts, facts)
    return heads, firsts, facts


def draw_problems(
    entropies: Array, expressions: Array, strict: bool, split: int
) -> tuple[Array, Array, Array]:
    """The heads, tails and facts of `Problems`, a row for each of `entropies`."""
    streams, tails = Streams.seeded(entropies), np.zeros((len(entropies), MAX_TAIL), CODE)
    heads, firsts, facts = _heads(streams, expressions, strict, split)
    _ask(streams.states, expressions, strict, firsts, tails, facts)
    facts["evidence"] = 4 * facts["operators"] + 1
    return heads, tails, facts


def sample_first_expressions(strict: bool, count: int) -> tuple[Array, Array, Array]:
    """From a stream that no row uses: operator counts, node values, and closers' positions."""
    stream, operators = Streams.seeded(np.zeros((1, 6), np.int64)), np.empty(count, np.int64)
    nodes = np.zeros((2, MAX_STRICT_OPERATORS, count), np.int16)
    for start in range(0, count, SAMPLE_BATCH):
        stop = min(count, start + SAMPLE_BATCH)
        _, firsts, facts = _heads(stream, np.ones(stop - start, np.int64), strict, ANY_SPLIT)
        operators[start:stop] = facts["operators"]
        nodes[:, : firsts.shape[2], start:stop] = firsts.transpose(1, 2, 0)
    return operators, nodes[VALUES], nodes[CLOSERS]
