"""From row numbers to columns."""

import json
import math
from typing import Any

import numpy as np

from synthsets.arrays import Array
from synthsets.cogito_probe_arith.config import STRICT_PRIZE_BITS, CogitoProbeArithConfig
from synthsets.cogito_probe_arith.problems import (
    DEPTH,
    STRICT_DEPTH,
    TASKS,
    Problems,
    draw_problems,
)
from synthsets.cogito_probe_arith.render import FIRST_FILLER, Spelling, render
from synthsets.cogito_probe_arith.tokens import FILLER_WORDS, SYMBOLS

FAMILY_CODE, STRICT_FAMILY_CODE = 3, 4
SPLIT_CODES = {"train": 11, "validation": 22, "test": 33}
VARIANT_CODES = {"scaled": 101, "fixed": 202}
GLUE = "".join(symbol[0] for symbol in SYMBOLS).encode().ljust(256)
to_json = json.JSONEncoder(sort_keys=True).encode


def _metas(problems: Problems, expressions: Array, strict: bool) -> list[str]:
    metas = []
    for head, fact, items in zip(
        problems.heads, problems.facts.tolist(), expressions.tolist(), strict=True
    ):
        task, operators, root, _, _, _, questions, asked, answers = fact
        pairs = list(zip(asked.tolist(), answers.tolist(), strict=True))[:questions]
        meta = {
            "n_items": items,
            "root_value": root,
            "n_internal": operators,
            "max_depth": STRICT_DEPTH if strict else DEPTH,
            "glued": head[: 4 * operators + 1].tobytes().translate(GLUE).decode(),
            "shortcut": TASKS[task] == "eval",
        }
        if TASKS[task] == "subexpr":
            meta["nodes"] = [{"index": index, "value": value} for index, value in pairs]
        elif TASKS[task] == "match" and strict:
            meta["pairs"] = [{"ordinal": opener, "closer_pos": closer} for opener, closer in pairs]
        elif TASKS[task] == "match":
            meta["opener_pos"], meta["closer_pos"] = pairs[0]
        metas.append(to_json(meta))
    return metas


def _prize_bits(facts: Array, lengths: Array, strict: bool) -> Array:
    claimed = {
        "eval": facts["answer"] * math.log2(10),
        "match": np.log2(lengths),
        "subexpr": facts["questions"] * math.log2(199),
    }
    bits = [STRICT_PRIZE_BITS[task] if strict else claimed[task] for task in TASKS]
    return np.asarray(np.choose(facts["task"], bits), np.float32)


def generate_columns(
    config: CogitoProbeArithConfig, spelling: Spelling, split: str, indices: Array
) -> dict[str, Any]:
    seed, strict, count = config.seed_of(split), config.strict, len(indices)
    starts = np.cumsum([0, *config.cell_rows(split)])
    cell_numbers = np.searchsorted(starts, indices, side="right") - 1
    numbers = indices - starts[cell_numbers]
    cells = [config.cells[number] for number in cell_numbers.tolist()]
    by_cell = [
        (
            cell.length,
            cell.expressions,
            seed,
            STRICT_FAMILY_CODE if strict else FAMILY_CODE,
            # Leaving the length out of the stream gives a row the same problem at every rung.
            0 if strict and cell.variant == "fixed" else cell.length,
            SPLIT_CODES[split],
            VARIANT_CODES[cell.variant],
        )
        for cell in config.cells
    ]
    by_row = np.array(by_cell)[cell_numbers]
    lengths, expressions = by_row[:, 0].copy(), by_row[:, 1].copy()
    entropies = np.column_stack([by_row[:, 2:], numbers])
    problems = draw_problems(entropies, expressions, strict, list(SPLIT_CODES).index(split))
    facts, metas = problems.facts, _metas(problems, expressions, strict)

    evidence = 4 * facts["operators"] + 1
    if config.evidence == "removed":
        places = np.arange(problems.heads.shape[1])
        filler = (FIRST_FILLER + places % FILLER_WORDS).astype(np.uint8)
        np.copyto(problems.heads, filler, where=places < evidence[:, None])
    evidence_end, answer_start = evidence + len(spelling.bos), lengths - 1 - facts["answer"]
    prefix = "arith-strict" if strict else "arith"
    return render(spelling, problems, lengths) | {
        "id": [
            f"{prefix}/seq{cell.length}/{cell.variant}/{split}/{number:05d}"
            for cell, number in zip(cells, numbers.tolist(), strict=True)
        ],
        "family": ["arith"] * count,
        "task": [TASKS[task] for task in facts["task"].tolist()],
        "variant": [cell.variant for cell in cells],
        "seq_len": lengths,
        "rung": [f"seq{cell.length}" for cell in cells],
        "split": [split] * count,
        "seed": np.full(count, seed),
        "n_tokens": lengths,
        "prize_bits": _prize_bits(facts, lengths, strict),
        "gap": answer_start - evidence_end,
        "answer_start": answer_start,
        "answer_end": lengths - 1,
        "evidence_end": evidence_end,
        "meta": metas,
    }
