"""Writing the column `meta`, which is JSON with sorted keys. Some keys belong to one task only.

Calling `json.dumps` for each row would be slow. Instead, a row's JSON is a list of codes for
ready-made pieces of text, and one kernel joins those for the whole batch.
"""

import numpy as np
import pyarrow as pa

from synthsets._core.templates import BLANK, Texts, fill
from synthsets.arrays import Array
from synthsets.cogito_probe_arith.config import TASKS
from synthsets.cogito_probe_arith.problems import (
    EVAL,
    MAX_DEPTH,
    MAX_QUESTIONS,
    MAX_VALUE,
    STRICT_MAX_DEPTH,
    SUBEXPR,
)
from synthsets.cogito_probe_arith.tokens import SYMBOLS

PIECES = {
    "start": '{"glued": "',
    "start_with_closer": '{"closer_pos": #, "glued": "',
    "depth": '", "max_depth": #',
    "operators": ', "n_internal": #',
    "expressions": ', "n_items": #',
    "opener": ', "opener_pos": 0',
    "first_index": ', "nodes": [{"index": #',
    "index": ', {"index": #',
    "value": ', "value": #}',
    "first_closer": ', "pairs": [{"closer_pos": #',
    "closer": ', {"closer_pos": #',
    "ordinal": ', "ordinal": #}',
    "end_of_eval": ', "root_value": #, "shortcut": true}',
    "end": ', "root_value": #, "shortcut": false}',
    "end_after_list": '], "root_value": #, "shortcut": false}',
    "nothing": "",
}
# Each piece has a text for each of these numbers. The largest is the longest row's `n_items`.
NUMBERS = range(-MAX_VALUE, 256 + 1)
# The symbols come first, so that an expression's codes are valid here too.
TEXTS = Texts.of(
    [*SYMBOLS, *(text.replace("#", str(number)) for text in PIECES.values() for number in NUMBERS)]
)
# The code of each piece with 0 for its #. Adding a number to that code puts the number in. A piece
# that has no # stays the same.
PIECE_CODES = {
    name: len(SYMBOLS) + index * len(NUMBERS) + NUMBERS.index(0)
    for index, name in enumerate(PIECES)
}
# The columns of a row's pieces. The expression goes after START, and each question has two columns
# from FIRST_PAIR on.
START, DEPTH, OPERATORS, EXPRESSIONS, FIRST_PAIR = range(5)
END = -1


def _piece_codes(task: int, questions: int, strict: bool) -> list[int]:
    """Return the pieces of one kind of row. Every kind has equally many."""
    start = "start"
    end = "end_after_list"
    if task == EVAL:
        pairs = []
        end = "end_of_eval"
    elif task == SUBEXPR:
        pairs = ["first_index", "value"] + ["index", "value"] * (questions - 1)
    elif strict:
        pairs = ["first_closer", "ordinal"] + ["closer", "ordinal"] * (questions - 1)
    else:
        start = "start_with_closer"
        pairs = ["opener"]
        end = "end"
    pairs += ["nothing"] * (2 * MAX_QUESTIONS - len(pairs))
    return [PIECE_CODES[name] for name in (start, "depth", "operators", "expressions", *pairs, end)]


def _piece_table(strict: bool) -> Array:
    """Return the pieces for each task and count of questions."""
    counts = range(MAX_QUESTIONS + 1)
    return np.array(
        [[_piece_codes(task, count, strict) for count in counts] for task in range(len(TASKS))]
    )


PUBLISHED_PIECES = _piece_table(strict=False)
STRICT_PIECES = _piece_table(strict=True)


def make_meta(
    records: Array, first_expressions: Array, expression_counts: Array, strict: bool
) -> pa.Array:
    """Return each row's JSON. A row of `first_expressions` may run on past its expression."""
    table = STRICT_PIECES if strict else PUBLISHED_PIECES
    pieces = table[records["task"], records["questions"]]
    asked = records["asked"]
    answers = records["answers"]
    # With sorted keys, a node's index precedes its value, but a closer precedes its ordinal.
    is_subexpr = records["task"][:, None] == SUBEXPR
    pieces[:, START] += answers[:, 0]
    pieces[:, DEPTH] += STRICT_MAX_DEPTH if strict else MAX_DEPTH
    pieces[:, OPERATORS] += records["operators"]
    pieces[:, EXPRESSIONS] += expression_counts
    pieces[:, FIRST_PAIR:END:2] += np.where(is_subexpr, asked, answers)
    pieces[:, FIRST_PAIR + 1 : END : 2] += np.where(is_subexpr, answers, asked)
    pieces[:, END] += records["root_value"]

    in_expression = np.arange(first_expressions.shape[1]) < records["evidence_tokens"][:, None]
    expression = np.where(in_expression, first_expressions, PIECE_CODES["nothing"])
    codes = np.concatenate([pieces[:, :DEPTH], expression, pieces[:, DEPTH:]], axis=1)
    return fill(BLANK * codes.shape[1], TEXTS, codes)
