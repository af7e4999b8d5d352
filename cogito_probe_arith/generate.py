"""From drawn problems to their prize and their `meta`."""

import math
from functools import partial

import numpy as np
import pyarrow as pa

from synthsets._core.templates import BLANK, Texts, fill
from synthsets.arrays import Array
from synthsets.cogito_probe_arith.config import (
    FEWEST_EXPRESSIONS,
    STRICT_PRIZE_BITS,
    TASKS,
)
from synthsets.cogito_probe_arith.problems import (
    DEPTH,
    EVAL,
    MATCH,
    MAX_QUESTIONS,
    MAX_STRICT_OPERATORS,
    STRICT_DEPTH,
    SUBEXPR,
    draw_problems,
)
from synthsets.cogito_probe_arith.render import FIRST_FILLER
from synthsets.cogito_probe_arith.tokens import SYMBOLS
from synthsets.probes.config import SPLITS, ProbeConfig
from synthsets.probes.generating.render import Problems
from synthsets.probes.generating.tokens import FILLER_WORDS

# `meta` is JSON with sorted keys, some of them one task's alone. It is put together from these
# pieces, each of which is at hand with any number in place of its #.
_PIECES = {
    "opening": '{"glued": "',
    "closer": '{"closer_pos": #, "glued": "',
    "depth": '", "max_depth": #',
    "operators": ', "n_internal": #',
    "items": ', "n_items": #',
    "opener": ', "opener_pos": 0',
    "nodes": ', "nodes": [{"index": #',
    "index": ', {"index": #',
    "value": ', "value": #}',
    "pairs": ', "pairs": [{"closer_pos": #',
    "position": ', {"closer_pos": #',
    "ordinal": ', "ordinal": #}',
    "control": ', "root_value": #, "shortcut": true}',
    "root": ', "root_value": #, "shortcut": false}',
    "list_end": '], "root_value": #, "shortcut": false}',
    "nothing": "",
}
_NUMBERS = range(-99, 257)
# First come the symbols, so that an expression's codes serve here too.
_TEXTS = Texts.of(
    [*SYMBOLS, *(text.replace("#", str(n)) for text in _PIECES.values() for n in _NUMBERS)]
)
_ZERO = {name: len(SYMBOLS) + at * len(_NUMBERS) - _NUMBERS[0] for at, name in enumerate(_PIECES)}


def _form(task: int, questions: int, strict: bool) -> list[int]:
    """The pieces of a `meta`, but for the expression, which follows the first."""
    first, middle, last = "opening", [], "control" if task == EVAL else "list_end"
    if task == SUBEXPR:
        middle = ["nodes", "value", *["index", "value"] * (questions - 1)]
    elif task == MATCH and strict:
        middle = ["pairs", "ordinal", *["position", "ordinal"] * (questions - 1)]
    elif task == MATCH:
        first, middle, last = "closer", ["opener"], "root"
    middle += ["nothing"] * (2 * MAX_QUESTIONS - len(middle))
    return [_ZERO[name] for name in (first, "depth", "operators", "items", *middle, last)]


_FORMS = np.array(
    [
        [[_form(task, count, strict) for count in range(MAX_QUESTIONS + 1)] for task in range(3)]
        for strict in (False, True)
    ]
)


def _metas(facts: Array, firsts: Array, expressions: Array, strict: bool) -> pa.Array:
    pieces = _FORMS[int(strict), facts["task"], facts["questions"]]
    asked, answers, of_nodes = facts["asked"], facts["answers"], facts["task"][:, None] == SUBEXPR
    pieces[:, 0] += answers[:, 0]
    pieces[:, 1] += STRICT_DEPTH if strict else DEPTH
    pieces[:, 2] += facts["operators"]
    pieces[:, 3] += expressions
    pieces[:, 4:-1:2] += np.where(of_nodes, asked, answers)
    pieces[:, 5:-1:2] += np.where(of_nodes, answers, asked)
    pieces[:, -1] += facts["root"]
    glued = np.where(
        np.arange(firsts.shape[1]) <= 4 * facts["operators"][:, None], firsts, _ZERO["nothing"]
    )
    codes = np.concatenate([pieces[:, :1], glued, pieces[:, 1:]], axis=1)
    return fill(BLANK * codes.shape[1], _TEXTS, codes)


def _prize_bits(facts: Array, lengths: Array, strict: bool) -> Array:
    if strict:
        return np.array([STRICT_PRIZE_BITS[task] for task in TASKS]).take(facts["task"])
    root, closer = facts["answer"] * math.log2(10), np.log2(lengths, dtype=float)
    return np.asarray(facts["task"].choose([root, closer, facts["questions"] * math.log2(199)]))


def draw(
    config: ProbeConfig, split: str, entropies: Array, multipliers: Array, lengths: Array
) -> Problems:
    strict, expressions = config.strict, FEWEST_EXPRESSIONS * multipliers
    heads, tails, facts = draw_problems(entropies, expressions, strict, SPLITS.index(split))
    firsts = heads[:, : 4 * (MAX_STRICT_OPERATORS if strict else 2**DEPTH) + 1]
    if config.removed:
        firsts, places = firsts.copy(), np.arange(heads.shape[1], dtype=firsts.dtype)
        filler = FIRST_FILLER + places % FILLER_WORDS
        np.copyto(heads, filler, where=places < facts["evidence"][:, None])
    prize_bits = partial(_prize_bits, facts, lengths, strict)
    return Problems(
        heads, tails, facts, prize_bits, partial(_metas, facts, firsts, expressions, strict)
    )
