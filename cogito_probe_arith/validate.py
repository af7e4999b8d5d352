"""Parses a row's own tokens, and recomputes its answer, its prize and its `meta` from them."""

import math
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synthsets._core.templates import from_bytes
from synthsets.arrays import Array, contiguous, list_offsets
from synthsets.cogito_probe_arith.config import FEWEST_EXPRESSIONS, STRICT_PRIZE_BITS, TASKS
from synthsets.cogito_probe_arith.parse import Trees, parse_rows
from synthsets.probes.config import SPLITS
from synthsets.probes.generating.tokens import FILLER_WORDS
from synthsets.probes.validating.frame import Frame, Solution
from synthsets.probes.validating.strings import (
    glue,
    join,
    json_list,
    json_object,
    quoted,
    take,
)
from synthsets.validation import InvalidRow, require, require_equal

TASK_OF_WORD = {"eval": "eval", "match": "match", "sub": "subexpr"}
FILLER = "~"  # stands for any token that is not a symbol
LISTED = re.compile(r"([1-9]?\d\.)+")
EVAL, MATCH, SUBEXPR = map(TASKS.index, TASK_OF_WORD.values())


def _glued(frame: Frame, start: Array | int, end: Array) -> pa.Array:
    """A span of each row, with one character for each token."""
    initials = (FILLER + "".join(symbol[0] for symbol in frame.symbols)).encode()
    letters = np.frombuffer(initials, np.uint8).take(frame.symbol_numbers(frame.tokens(start, end)))
    return from_bytes(letters, list_offsets(end - start))


def _restored(frame: Frame, heads: pa.Array) -> pa.Array:
    """The expressions of twins, with the first taken from `meta`."""
    found = pc.extract_regex(contiguous(frame.table["meta"]), r'"glued"\s*:\s*"(?P<glued>[^".]+)"')
    require(found.is_valid(), "meta must be a JSON object that holds glued")
    others, sizes = pc.ascii_ltrim(heads, FILLER), pc.binary_length(found.field(0)).to_numpy()
    replaced = frame.facts_end - frame.start - pc.binary_length(others).to_numpy()
    places = np.arange(replaced.max())
    cycle = frame.cycle[:, places % FILLER_WORDS]
    # A negative id is one that too short a filler does not reach.
    fits = (frame.ids[:, frame.start + places] == cycle) | (cycle < 0)
    require(
        (replaced == sizes) & (fits | (places >= replaced[:, None])).all(axis=1),
        "filler must replace the first expression",
    )
    return glue(found.field(0), others)


def _read_expressions(frame: Frame, count: int) -> tuple[pa.Array, Trees]:
    """Each first expression's text, and its nodes."""
    heads, strict = _glued(frame, frame.start, frame.facts_end), frame.config.strict
    require(
        pc.count_substring(heads, ".").to_numpy() == count,
        f"the context must hold {count} expressions, each ended by a dot",
    )
    heads = _restored(frame, heads) if frame.config.removed else heads
    trees = parse_rows(heads, 6 if strict else 3)
    if strict:
        sized = (trees.sizes >= 16) & (trees.sizes <= 32)
        require(sized, "a strict first expression has 16 to 32 operators")
        homes = take(pa.array(SPLITS), trees.checks % 3)
        if (row := pc.index(pc.equal(homes, frame.table["split"]), False).as_py()) >= 0:
            raise InvalidRow(row, f"this first expression belongs to the {homes[row]} split")
    return pc.list_element(pc.split_pattern(heads, ".", max_splits=1), 0), trees


def _indices_in(query: str) -> list[int]:
    """Empty, unless each is ended by a dot."""
    return list(map(int, query.split(".")[:-1])) if LISTED.fullmatch(query) else []


def _read_query(frame: Frame, sizes: Array, most: int) -> tuple[Array, Array, Array]:
    """Each row's task and count of questions; and the nodes asked about, end to end."""
    words = frame.ids[frame.rows, frame.query_start + 1]
    is_task = words[:, None] == [frame.symbols[word] for word in TASK_OF_WORD]
    require(is_task.any(axis=1), "a query must open with Q eval, Q match or Q sub")
    task = is_task.argmax(axis=1)
    asked = _glued(frame, frame.query_start + 2, frame.answer_start - 1)
    lone = (task == MATCH) & (not frame.config.strict)
    listed = (task != EVAL) & ~lone
    found = list(map(_indices_in, texts := asked.to_pylist()))
    held = np.array(texts, object)
    require((task != EVAL) | (held == ""), "an eval query must be 'Q eval'")
    require(~lone | (held == "0"), "a match query must be 'Q match 0'")
    counts = np.where(listed, np.minimum(sizes, most), 1)
    require(
        ~listed | (np.array(list(map(len, found))) == counts),
        f"the query must list {most} indices, or as many as there are nodes",
    )
    unlisted = np.where(lone, 0, sizes - 1).tolist()
    picks = np.array(
        [at for each, one in zip(found, unlisted, strict=True) for at in each or [one]]
    )
    picked = np.zeros((len(task), 100), bool)
    picked[np.repeat(frame.rows, counts), picks] = True
    require(
        (picked & (np.arange(100) < sizes[:, None])).sum(axis=1) == counts,
        "the query must name different nodes of the first expression",
    )
    return task, counts, picks


def solve(frame: Frame) -> Solution:
    strict, expressions = frame.config.strict, FEWEST_EXPRESSIONS * frame.cell.multiplier
    glued, trees = _read_expressions(frame, expressions)
    task, counts, picks = _read_query(frame, trees.sizes, 4 if strict or expressions >= 16 else 2)
    rows = np.repeat(frame.rows, counts)
    gold = glue(
        np.where(task[rows] == MATCH, trees.closers[rows, picks], trees.values[rows, picks])
    )
    answer = _glued(frame, frame.answer_start, frame.answer_end)
    require_equal("the answer to the query", answer, join(gold, counts, "."))

    claimed: list[Any] = [
        (frame.answer_end - frame.answer_start) * math.log2(10),
        math.log2(frame.cell.length),
        counts * math.log2(199),
    ]
    bits = np.choose(task, [STRICT_PRIZE_BITS[name] for name in TASKS] if strict else claimed)
    shared = {
        "glued": quoted(glued),
        "max_depth": 6 if strict else 3,
        "n_internal": glue(trees.sizes),
        "n_items": expressions,
        "root_value": glue(trees.values[frame.rows, trees.sizes - 1]),
        "shortcut": "false",
    }

    def own_fields(task: int) -> dict[str, Any]:
        if task == EVAL:
            return {"shortcut": "true"}
        if task == SUBEXPR:
            return {"nodes": json_list(json_object(index=picks, value=gold), counts)}
        if strict:
            return {"pairs": json_list(json_object(ordinal=picks, closer_pos=gold), counts)}
        return {"opener_pos": 0, "closer_pos": trees.closers[:, 0]}

    posed = sorted(set(task.tolist()))
    metas = [glue(json_object(**shared | own_fields(each))) for each in posed]
    meta = pc.choose(np.searchsorted(posed, task), *metas) if posed[1:] else metas[0]
    return Solution(task, 4 * trees.sizes + 1, bits, meta)
