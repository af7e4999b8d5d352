"""The kernels that draw expressions, such as `([5+6]*{1-4})`, and questions about them.

Tokens are written as codes, which are positions in `SYMBOLS`. A question is always about a row's
first expression. Each operator of an expression is one of its nodes.
"""

from typing import Any

import numpy as np
from numpy import uint64 as u64

from synthsets.arrays import Array
from synthsets.cogito_probe_arith.tokens import SYMBOLS
from synthsets.jit import inline, kernel
from synthsets.probes.generating.render import CODE_DTYPE, RECORD_FIELDS, TAIL_MARKERS
from synthsets.rng.pcg64 import LOW_HALF, ONE, Streams, below, choose, random

PLUS = SYMBOLS.index("+")
MINUS = SYMBOLS.index("-")
TIMES = SYMBOLS.index("*")
FIRST_OPENER = SYMBOLS.index("(")  # each of the three openers is followed by its closer
DOT = SYMBOLS.index(".")
Q = SYMBOLS.index("Q")
A = SYMBOLS.index("A")
END = SYMBOLS.index("END")
EVAL_WORD = SYMBOLS.index("eval")
SUB_WORD = SYMBOLS.index("sub")
MATCH_WORD = SYMBOLS.index("match")

# The tasks, in the order of the config's `TASKS`.
EVAL, MATCH, SUBEXPR = range(3)

MAX_DEPTH = 3
MAX_VALUE = 99  # of any node, in either sign
LEAF_PROBABILITY = 0.3
TIMES_PROBABILITY = 0.2
# An operator brings two brackets and a digit, so n operators take 4n + 1 tokens.
TOKENS_PER_OPERATOR = 4
# Only the first expression of a strict row is this large.
STRICT_MAX_DEPTH = 6
STRICT_MIN_OPERATORS = 16
STRICT_MAX_OPERATORS = 32
MAX_DRAWN_OPERATORS = 2**STRICT_MAX_DEPTH - 1  # before an expression is rejected for its size

MAX_QUESTIONS = 4
# A published row with fewer expressions than this asks at most SMALL_ROW_QUESTIONS.
LARGE_ROW_EXPRESSIONS = 16
SMALL_ROW_QUESTIONS = 2
MAX_TAIL_TOKENS = 40

ANY_SPLIT = -1
CRC32_POLYNOMIAL = 0xEDB88320
ASCII_WITH_ROUND_BRACKETS = np.frombuffer(b"0123456789+-*()()()", np.uint8)  # by code
# These bounds have a NumPy type, because Numba would compile `below` again for each plain integer.
BRACKET_SHAPES = np.int64(3)
DIGITS = np.int64(10)
TASK_TENTHS = np.int64(10)
SIMULATION_BATCH = 4096

RECORD_DTYPE = np.dtype(
    [
        *RECORD_FIELDS,
        ("operators", np.int32),  # of the first expression
        ("root_value", np.int32),
        ("asked", np.int32, MAX_QUESTIONS),  # the numbers of nodes, or of opening brackets
        ("answers", np.int32, MAX_QUESTIONS),
    ]
)

# The rows of `tree`, which is scratch space for one expression. Two rows hold the results.
VALUES = 0  # each node's value, in post-order
CLOSERS = 1  # each closing bracket's position, in the order of the opening brackets
# The other rows are a stack, with an entry for each bracket that is still open.
ORDINAL = 2  # how many brackets opened before it
BRACKET = 3
OPERATOR = 4
HAS_LEFT_VALUE = 5
LEFT_VALUE = 6
TREE_ROWS = 7


@inline
def _draw_expression(stream: Array, max_depth: int, out: Array, tree: Array) -> int:
    """Write one expression. Return its count of operators, or 0 if a value is out of range."""
    position = depth = opened = closed = 0
    in_range = True
    while True:
        # An operand is either a new node or a digit. The root is always a node.
        if depth < max_depth and (depth == 0 or random(stream) >= LEAF_PROBABILITY):
            opener = FIRST_OPENER + 2 * below(stream, BRACKET_SHAPES)
            out[position] = opener
            tree[BRACKET, depth] = opener
            if random(stream) < TIMES_PROBABILITY:
                tree[OPERATOR, depth] = TIMES
            else:
                tree[OPERATOR, depth] = PLUS if random(stream) < 0.5 else MINUS
            tree[ORDINAL, depth] = opened
            tree[HAS_LEFT_VALUE, depth] = 0
            position += 1
            depth += 1
            opened += 1
            continue
        value = below(stream, DIGITS)
        out[position] = value
        position += 1

        # Close each node that this value completes.
        while tree[HAS_LEFT_VALUE, depth - 1]:
            depth -= 1
            left = tree[LEFT_VALUE, depth]
            operator = tree[OPERATOR, depth]
            if operator == TIMES:
                value *= left
            else:
                value = left + value if operator == PLUS else left - value
            in_range &= -MAX_VALUE <= value <= MAX_VALUE
            out[position] = tree[BRACKET, depth] + 1
            tree[CLOSERS, tree[ORDINAL, depth]] = position
            tree[VALUES, closed] = value
            position += 1
            closed += 1
            if depth == 0:
                return closed if in_range else 0

        # The value is the left operand of the innermost open node.
        out[position] = tree[OPERATOR, depth - 1]
        tree[HAS_LEFT_VALUE, depth - 1] = 1
        tree[LEFT_VALUE, depth - 1] = value
        position += 1


@inline
def _split_of(expression: Array, operators: int) -> Any:
    """Return the only split whose strict rows may start with this expression.

    It is the CRC-32 of the expression, written with round brackets, modulo the three splits.
    """
    crc = LOW_HALF
    for position in range(TOKENS_PER_OPERATOR * operators + 1):
        crc ^= u64(ASCII_WITH_ROUND_BRACKETS[expression[position]])
        for _ in range(8):
            # Multiplying by the low bit avoids a branch that cannot be predicted.
            crc = (crc >> ONE) ^ (u64(CRC32_POLYNOMIAL) * (crc & ONE))
    return np.int64((crc ^ LOW_HALF) % u64(3))


@kernel
def _write_heads(
    streams: Array,
    expression_counts: Array,
    strict: bool,
    split: int,
    tree: Array,
    heads: Array,
    first_nodes: Array,
    records: Array,
) -> None:
    """Write each row's expressions, and copy the first one's VALUES and CLOSERS to `first_nodes`.

    There is either a stream for each row, or one stream that all the rows share.
    """
    for row in range(heads.shape[0]):
        stream = streams[row % streams.shape[0]]
        position = 0
        for number in range(expression_counts[row]):
            is_large = strict and number == 0
            max_depth = STRICT_MAX_DEPTH if is_large else MAX_DEPTH
            out = heads[row, position:]
            operators = 0
            while not operators:  # draw again until an expression is acceptable
                operators = _draw_expression(stream, max_depth, out, tree)
                if is_large and (
                    not STRICT_MIN_OPERATORS <= operators <= STRICT_MAX_OPERATORS
                    or (split != ANY_SPLIT and split != _split_of(out, operators))
                ):
                    operators = 0
            tokens = TOKENS_PER_OPERATOR * operators + 1
            out[tokens] = DOT
            position += tokens + 1
            if number == 0:
                records[row]["operators"] = operators
                records[row]["root_value"] = tree[VALUES, operators - 1]
                for node in range(operators):
                    first_nodes[row, VALUES, node] = tree[VALUES, node]
                    first_nodes[row, CLOSERS, node] = tree[CLOSERS, node]
        records[row]["head_tokens"] = position


@inline
def _write_number(number: Any, out: Array, position: Any) -> Any:
    """Write a number of up to three digits, and then a dot. Return the position after the dot."""
    magnitude = -number if number < 0 else number
    # This has no branch: the first digit overwrites the sign unless the number is negative.
    out[position] = MINUS
    position += number < 0
    place_value = 100
    while place_value:
        if magnitude >= place_value or place_value == 1:
            out[position] = magnitude // place_value % 10
            position += 1
        place_value //= 10
    out[position] = DOT
    return position + 1


@kernel
def _write_tails(
    streams: Array,
    expression_counts: Array,
    strict: bool,
    first_nodes: Array,
    tails: Array,
    records: Array,
) -> None:
    """Draw each row's task and questions, and write its query and its answer."""
    for row in range(tails.shape[0]):
        stream = streams[row]
        record = records[row]
        tail = tails[row]
        asked = record["asked"]
        # The casts to int64 keep Numba from compiling the callees for several integer types.
        operators = int(np.int64(record["operators"]))

        # Of ten rows, two are `eval`, three are `match` and five are `subexpr`.
        tenth = below(stream, TASK_TENTHS)
        if tenth < 2:
            task = EVAL
            tail[1] = EVAL_WORD
        elif tenth < 5:
            task = MATCH
            tail[1] = MATCH_WORD
        else:
            task = SUBEXPR
            tail[1] = SUB_WORD
        tail[0] = Q
        position = int(np.int64(2))

        # `eval` asks for the root, which is last in post-order. A published `match` asks for the
        # first bracket. The other queries list several numbers.
        questions = 1
        asked[0] = operators - 1 if task == EVAL else 0
        is_list = task == SUBEXPR or (task == MATCH and strict)
        if is_list:
            is_large = strict or expression_counts[row] >= LARGE_ROW_EXPRESSIONS
            max_questions = MAX_QUESTIONS if is_large else SMALL_ROW_QUESTIONS
            questions = max_questions if max_questions < operators else operators
            choose(stream, operators, questions, asked)
        if task != EVAL:
            for question in range(questions):
                position = _write_number(asked[question], tail, position)
            if not is_list:
                position -= 1  # a lone number has no dot
        record["task"] = task
        record["questions"] = questions
        record["query_tokens"] = position

        tail[position] = A
        position += 1
        for question in range(questions):
            answer = first_nodes[row, CLOSERS if task == MATCH else VALUES, asked[question]]
            record["answers"][question] = answer
            position = _write_number(answer, tail, position)
        tail[position - 1] = END  # replaces the last dot
        record["answer_tokens"] = position - record["query_tokens"] - TAIL_MARKERS


def _draw_heads(
    streams: Streams, expression_counts: Array, strict: bool, split: int
) -> tuple[Array, Array, Array]:
    """Return each row's head, the nodes of its first expression, and its record."""
    rows = len(expression_counts)
    max_tokens_with_dot = TOKENS_PER_OPERATOR * (2**MAX_DEPTH - 1) + 2
    width = max_tokens_with_dot * int(expression_counts.max())
    if strict:
        width += TOKENS_PER_OPERATOR * MAX_DRAWN_OPERATORS
    heads = np.zeros((rows, width), CODE_DTYPE)
    records = np.zeros(rows, RECORD_DTYPE)
    first_nodes = np.zeros((rows, 2, max_first_operators(strict)), np.int32)
    tree = np.empty((TREE_ROWS, MAX_DRAWN_OPERATORS), np.int64)
    _write_heads(
        streams.states, expression_counts, strict, split, tree, heads, first_nodes, records
    )
    return heads, first_nodes, records


def max_first_operators(strict: bool) -> int:
    """Return an upper bound on the operators of a row's first expression."""
    return STRICT_MAX_OPERATORS if strict else int(2**MAX_DEPTH)


def draw_problems(
    entropies: Array, expression_counts: Array, strict: bool, split: int
) -> tuple[Array, Array, Array]:
    """Return the heads, tails and records of `Problems`, with a row for each of `entropies`."""
    streams = Streams.seeded(entropies)
    heads, first_nodes, records = _draw_heads(streams, expression_counts, strict, split)
    tails = np.zeros((len(entropies), MAX_TAIL_TOKENS), CODE_DTYPE)
    _write_tails(streams.states, expression_counts, strict, first_nodes, tails, records)
    records["evidence_tokens"] = TOKENS_PER_OPERATOR * records["operators"] + 1
    return heads, tails, records


def sample_first_expressions(strict: bool, count: int) -> tuple[Array, Array, Array]:
    """Simulate first expressions, from a stream that no row uses.

    Return their counts of operators, and their VALUES and CLOSERS, each as (nodes, count).
    """
    stream = Streams.seeded(np.zeros((1, 6), np.int64))
    operators = np.empty(count, np.int64)
    nodes = np.zeros((2, STRICT_MAX_OPERATORS, count), np.int16)
    for start in range(0, count, SIMULATION_BATCH):
        stop = min(count, start + SIMULATION_BATCH)
        one_each = np.ones(stop - start, np.int64)
        _, first_nodes, records = _draw_heads(stream, one_each, strict, ANY_SPLIT)
        operators[start:stop] = records["operators"]
        nodes[:, : first_nodes.shape[2], start:stop] = first_nodes.transpose(1, 2, 0)
    return operators, nodes[VALUES], nodes[CLOSERS]
