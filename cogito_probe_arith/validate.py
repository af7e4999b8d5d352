"""Validating a row by parsing its tokens, and recomputing its answer, `prize_bits` and `meta`."""

import math
import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets._core.templates import from_bytes
from synthsets.arrays import Array, contiguous, list_offsets
from synthsets.cogito_probe_arith.config import MIN_EXPRESSIONS, STRICT_PRIZE_BITS, TASKS
from synthsets.cogito_probe_arith.parse import MAX_DEPTH, MAX_VALUE, FirstExpressions, parse_rows
from synthsets.probes.config import SPLITS
from synthsets.probes.generating.tokens import FILLER_WORDS
from synthsets.probes.validating.columns import Solution
from synthsets.probes.validating.layout import RowLayout
from synthsets.probes.validating.strings import concat, join, json_list, json_object, quoted, take
from synthsets.validation import InvalidRow, require, require_equal

# The validator has its own constants, so that a mistake in the generator's cannot hide.
QUERY_WORDS = ("eval", "match", "sub")  # in the order of `TASKS`
EVAL, MATCH, SUBEXPR = range(3)
TOKENS_PER_OPERATOR = 4
STRICT_MAX_DEPTH = 6
STRICT_MIN_OPERATORS = 16
STRICT_MAX_OPERATORS = 32
MAX_QUESTIONS = 4
SMALL_ROW_QUESTIONS = 2
LARGE_ROW_EXPRESSIONS = 16

WORD_CHARACTER = "~"  # stands for any token that is not a symbol
INDEX_LIST = re.compile(r"([1-9]?\d\.)+")
INDEX_LIMIT = 100  # every index that INDEX_LIST matches is below it


class Queries(NamedTuple):
    task: Array  # (rows,)
    counts: Array  # (rows,): the number of questions
    asked: Array  # the nodes or brackets that all the rows ask about, end to end


def _span_text(layout: RowLayout, start: Array | int, end: Array) -> pa.Array:
    """Return one span of each row, with one character for each token and no spaces."""
    initials = WORD_CHARACTER + "".join(symbol[0] for symbol in layout.symbols)
    symbol_numbers = layout.symbol_numbers(layout.tokens(start, end))
    characters = np.frombuffer(initials.encode(), np.uint8).take(symbol_numbers)
    return from_bytes(characters, list_offsets(end - start))


def _restore_first_expressions(layout: RowLayout, heads: pa.Array) -> pa.Array:
    """Return the expressions of control rows, with the first one taken from `meta`."""
    meta = contiguous(layout.table["meta"])
    matches = pc.extract_regex(meta, r'"glued"\s*:\s*"(?P<glued>[^".]+)"')
    require(matches.is_valid(), "meta must be a JSON object that holds glued")
    first = matches.field(0)
    others = pc.ascii_ltrim(heads, WORD_CHARACTER)

    replaced_tokens = layout.facts_end - layout.facts_start - pc.binary_length(others).to_numpy()
    positions = np.arange(replaced_tokens.max())
    expected = layout.filler_cycle[:, positions % FILLER_WORDS]
    # An expected id is negative where the row's filler is too short to show the whole cycle.
    is_filler = (layout.ids[:, layout.facts_start + positions] == expected) | (expected < 0)
    is_past_end = positions >= replaced_tokens[:, None]
    has_right_length = replaced_tokens == pc.binary_length(first).to_numpy()
    require(
        has_right_length & (is_filler | is_past_end).all(axis=1),
        "filler must replace the first expression",
    )
    return concat(first, others)


def _check_strict_expressions(layout: RowLayout, first: FirstExpressions) -> None:
    require(
        (first.operators >= STRICT_MIN_OPERATORS) & (first.operators <= STRICT_MAX_OPERATORS),
        f"a strict first expression has {STRICT_MIN_OPERATORS} to {STRICT_MAX_OPERATORS} operators",
    )
    splits = take(pa.array(SPLITS), first.crcs % len(SPLITS))
    wrong_row = pc.index(pc.equal(splits, layout.table["split"]), False).as_py()
    if wrong_row >= 0:
        rule = f"this first expression belongs to the {splits[wrong_row]} split"
        raise InvalidRow(wrong_row, rule)


def _parse_expressions(
    layout: RowLayout, count: int, first_max_depth: int
) -> tuple[pa.Array, FirstExpressions]:
    """Check all the expressions, and return the text and the nodes of each row's first one."""
    heads = _span_text(layout, layout.facts_start, layout.facts_end)
    require(
        pc.count_substring(heads, ".").to_numpy() == count,
        f"the context must hold {count} expressions, each ended by a dot",
    )
    if layout.config.removed:
        heads = _restore_first_expressions(layout, heads)
    first = parse_rows(heads, first_max_depth)
    if layout.config.strict:
        _check_strict_expressions(layout, first)
    return pc.list_element(pc.split_pattern(heads, ".", max_splits=1), 0), first


def _parse_index_list(text: str) -> list[int]:
    """Return the indices in a text such as "12.3.", or none if it is not such a list."""
    return list(map(int, text.split(".")[:-1])) if INDEX_LIST.fullmatch(text) else []


def _parse_queries(layout: RowLayout, operators: Array, max_questions: int) -> Queries:
    query_words = layout.ids[layout.row_indices, layout.query_start + 1]
    is_task = query_words[:, None] == [layout.symbols[word] for word in QUERY_WORDS]
    require(is_task.any(axis=1), "a query must open with Q eval, Q match or Q sub")
    task = is_task.argmax(axis=1)
    is_eval = task == EVAL
    is_published_match = (task == MATCH) & (not layout.config.strict)
    is_list = ~is_eval & ~is_published_match

    # The arguments are all that follows Q and the task's word.
    texts = _span_text(layout, layout.query_start + 2, layout.answer_start - 1).to_pylist()
    arguments = np.array(texts, object)
    require(~is_eval | (arguments == ""), "an eval query must be 'Q eval'")
    require(~is_published_match | (arguments == "0"), "a match query must be 'Q match 0'")
    index_lists = [_parse_index_list(text) for text in texts]
    counts = np.where(is_list, np.minimum(operators, max_questions), 1)
    require(
        ~is_list | (np.array([len(indices) for indices in index_lists]) == counts),
        f"the query must list {max_questions} indices, or as many as there are nodes",
    )

    # Without a list, `match` asks about the first bracket, and `eval` about the last node.
    implied_indices = np.where(is_published_match, 0, operators - 1).tolist()
    asked = []
    for indices, implied in zip(index_lists, implied_indices, strict=True):
        asked += indices or [implied]
    queries = Queries(task, counts, np.array(asked))

    is_asked = np.zeros((len(task), INDEX_LIMIT), bool)
    is_asked[np.repeat(layout.row_indices, counts), queries.asked] = True
    exists = np.arange(INDEX_LIMIT) < operators[:, None]
    require(
        (is_asked & exists).sum(axis=1) == counts,
        "the query must name different nodes of the first expression",
    )
    return queries


def _check_answers(layout: RowLayout, first: FirstExpressions, queries: Queries) -> pa.Array:
    """Check each row's answer, and return the right answers to all the questions, as text."""
    rows = np.repeat(layout.row_indices, queries.counts)
    closers = first.closers[rows, queries.asked]
    values = first.values[rows, queries.asked]
    gold = concat(np.where(queries.task[rows] == MATCH, closers, values))
    answers = _span_text(layout, layout.answer_start, layout.answer_end)
    require_equal("the answer to the query", answers, join(gold, queries.counts, "."))
    return gold


def _prize_bits(layout: RowLayout, queries: Queries) -> Array:
    bits_by_task: list[Any]
    if layout.config.strict:
        bits_by_task = [STRICT_PRIZE_BITS[name] for name in TASKS]
    else:
        bits_by_task = [
            (layout.answer_end - layout.answer_start) * math.log2(10),
            math.log2(layout.bucket.length),
            queries.counts * math.log2(2 * MAX_VALUE + 1),
        ]
    return np.asarray(np.choose(queries.task, bits_by_task))


def solve(layout: RowLayout) -> Solution:
    strict = layout.config.strict
    expressions = MIN_EXPRESSIONS * layout.bucket.multiplier
    max_depth = STRICT_MAX_DEPTH if strict else MAX_DEPTH
    is_large = strict or expressions >= LARGE_ROW_EXPRESSIONS
    max_questions = MAX_QUESTIONS if is_large else SMALL_ROW_QUESTIONS
    first_texts, first = _parse_expressions(layout, expressions, max_depth)
    queries = _parse_queries(layout, first.operators, max_questions)
    gold = _check_answers(layout, first, queries)

    shared_fields = {
        "glued": quoted(first_texts),
        "max_depth": max_depth,
        "n_internal": concat(first.operators),
        "n_items": expressions,
        "root_value": concat(first.values[layout.row_indices, first.operators - 1]),
        "shortcut": "false",
    }

    def task_fields(task: int) -> dict[str, Any]:
        if task == EVAL:
            return {"shortcut": "true"}
        if task == SUBEXPR:
            nodes = json_object(index=queries.asked, value=gold)
            return {"nodes": json_list(nodes, queries.counts)}
        if strict:
            pairs = json_object(ordinal=queries.asked, closer_pos=gold)
            return {"pairs": json_list(pairs, queries.counts)}
        return {"opener_pos": 0, "closer_pos": first.closers[:, 0]}

    # Write every row's `meta` once for each task in the batch, and then pick the row's own.
    tasks = sorted(set(queries.task.tolist()))
    metas = [concat(json_object(**(shared_fields | task_fields(task)))) for task in tasks]
    meta = metas[0] if len(tasks) == 1 else pc.choose(np.searchsorted(tasks, queries.task), *metas)
    evidence_tokens = TOKENS_PER_OPERATOR * first.operators + 1
    return Solution(queries.task, evidence_tokens, _prize_bits(layout, queries), meta)
