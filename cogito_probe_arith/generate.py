"""Drawing a batch of problems, with their `prize_bits`, and removing a control's evidence."""

import math
from functools import partial

import numpy as np

from synthsets.arrays import Array
from synthsets.cogito_probe_arith.config import MIN_EXPRESSIONS, STRICT_PRIZE_BITS, TASKS
from synthsets.cogito_probe_arith.meta import make_meta
from synthsets.cogito_probe_arith.problems import (
    MAX_VALUE,
    TOKENS_PER_OPERATOR,
    draw_problems,
    max_first_operators,
)
from synthsets.cogito_probe_arith.tokens import FIRST_FILLER_CODE
from synthsets.probes.config import SPLITS, ProbeConfig
from synthsets.probes.generating.render import Problems
from synthsets.probes.generating.tokens import FILLER_WORDS


def _prize_bits(records: Array, lengths: Array, strict: bool) -> Array:
    if strict:
        return np.array([STRICT_PRIZE_BITS[task] for task in TASKS]).take(records["task"])
    # The published formulas count a digit for each token, any position, and any value in range.
    eval_bits = records["answer_tokens"] * math.log2(10)
    match_bits = np.log2(lengths, dtype=float)
    subexpr_bits = records["questions"] * math.log2(2 * MAX_VALUE + 1)
    return np.asarray(records["task"].choose([eval_bits, match_bits, subexpr_bits]))


def _replace_evidence_with_filler(heads: Array, evidence_tokens: Array) -> None:
    positions = np.arange(heads.shape[1], dtype=heads.dtype)
    filler = FIRST_FILLER_CODE + positions % FILLER_WORDS
    np.copyto(heads, filler, where=positions < evidence_tokens[:, None])


def draw(
    config: ProbeConfig, split: str, entropies: Array, multipliers: Array, lengths: Array
) -> Problems:
    strict = config.strict
    expression_counts = MIN_EXPRESSIONS * multipliers
    heads, tails, records = draw_problems(entropies, expression_counts, strict, SPLITS.index(split))
    first_expressions = heads[:, : TOKENS_PER_OPERATOR * max_first_operators(strict) + 1]
    if config.removed:
        first_expressions = first_expressions.copy()  # `meta` still holds them
        _replace_evidence_with_filler(heads, records["evidence_tokens"])
    return Problems(
        heads,
        tails,
        records,
        prize_bits=partial(_prize_bits, records, lengths, strict),
        meta=partial(make_meta, records, first_expressions, expression_counts, strict),
    )
