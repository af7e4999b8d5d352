"""A plain implementation of arith's published rows, and of the columns that all probes share."""

import json
import math
from typing import NamedTuple

import numpy as np

MULTIPLIERS = {1024: 1, 4096: 2, 8192: 4, 16384: 8, 32768: 16, 65536: 32, 131072: 64}
SPLIT_CODES = {"train": 11, "validation": 22, "test": 33}
VARIANT_CODES = {"scaled": 101, "fixed": 202}
ARITH_STREAM_CODE = 3
MAX_DEPTH = 3


class Tokens(NamedTuple):
    ids: dict[str, int]  # of every symbol and word
    filler: list[str]  # the 64 words
    bos: int | None = None


def multiplier_of(length, variant):
    if variant == "fixed":
        return 1
    return max((value for listed, value in MULTIPLIERS.items() if listed <= length), default=1)


def row_rng(seed, stream_code, length, split, variant, index):
    entropy = [seed, stream_code, length, SPLIT_CODES[split], VARIANT_CODES[variant], index]
    return np.random.default_rng(np.random.SeedSequence(entropy))


def draw_operand(rng, depth, values):
    """Return an operand's tokens and value, and append its nodes' values in post-order."""
    if depth == MAX_DEPTH or (depth and rng.random() < 0.3):
        digit = int(rng.integers(0, 10))
        return [str(digit)], digit
    opener, closer = ["()", "[]", "{}"][rng.integers(0, 3)]
    if rng.random() < 0.2:
        operator = "*"
    elif rng.random() < 0.5:
        operator = "+"
    else:
        operator = "-"
    left_tokens, left = draw_operand(rng, depth + 1, values)
    right_tokens, right = draw_operand(rng, depth + 1, values)
    values.append({"*": left * right, "+": left + right, "-": left - right}[operator])
    return [opener, *left_tokens, operator, *right_tokens, closer], values[-1]


def draw_expression(rng):
    """Return an expression's tokens, and its nodes' values."""
    while True:
        values = []
        tokens, _ = draw_operand(rng, 0, values)
        if all(abs(value) <= 99 for value in values):
            return tokens, values


def row(length, variant, split, seed, index, tokens):
    """Return one row of arith."""
    rng = row_rng(seed, ARITH_STREAM_CODE, length, split, variant, index)
    multiplier = multiplier_of(length, variant)
    expressions = [draw_expression(rng) for _ in range(4 * multiplier)]
    first, values = expressions[0]
    meta = {
        "n_items": len(expressions),
        "root_value": values[-1],
        "n_internal": len(values),
        "max_depth": MAX_DEPTH,
        "glued": "".join(first),
    }
    tenth = rng.integers(0, 10)
    if tenth < 2:
        task = "eval"
        query = ["Q", "eval"]
        answer = list(str(values[-1]))
        prize_bits = len(answer) * math.log2(10)
    elif tenth < 5:
        task = "match"
        query = ["Q", "match", "0"]
        answer = list(str(len(first) - 1))
        prize_bits = math.log2(length)
        meta |= {"opener_pos": 0, "closer_pos": len(first) - 1}
    else:
        task = "subexpr"
        count = min(len(values), 4 if multiplier >= 4 else 2)
        nodes = rng.choice(len(values), size=count, replace=False).tolist()
        query = ["Q", "sub", *"".join(f"{node}." for node in nodes)]
        answer = list(".".join(str(values[node]) for node in nodes))
        prize_bits = count * math.log2(199)
        meta["nodes"] = [{"index": node, "value": values[node]} for node in nodes]

    return make_columns(
        row_id=f"arith/seq{length}/{variant}/{split}/{index:05d}",
        task=task,
        seed=seed,
        facts=[token for expression, _ in expressions for token in [*expression, "."]],
        query=query,
        answer=answer,
        evidence_tokens=len(first),
        prize_bits=prize_bits,
        meta=json.dumps(meta | {"shortcut": task == "eval"}, sort_keys=True),
        tokens=tokens,
    )


def make_columns(
    *, row_id, task, seed, facts, query, answer, evidence_tokens, prize_bits, meta, tokens
):
    """Return a row of any probe. `facts`, `query` and `answer` are lists of symbols and words."""
    family, length_name, variant, split, _ = row_id.split("/")
    length = int(length_name.removeprefix("seq"))
    bos = [] if tokens.bos is None else [tokens.bos]
    tail = [*query, "A", *answer, "END"]
    filler_length = length - len(bos) - len(facts) - len(tail)
    context = facts + [tokens.filler[position % 64] for position in range(filler_length)]
    input_ids = bos + [tokens.ids[word] for word in context + tail]
    answer_end = length - 1
    answer_start = answer_end - len(answer)
    evidence_end = len(bos) + evidence_tokens
    labels = [
        token if answer_start <= position < answer_end else -100
        for position, token in enumerate(input_ids)
    ]
    return {
        "id": row_id,
        "family": family.removesuffix("-strict"),
        "task": task,
        "variant": variant,
        "seq_len": length,
        "rung": length_name,
        "split": split,
        "seed": seed,
        "input_ids": input_ids,
        "labels": labels,
        "attention_mask": [1] * length,
        "text": " ".join(context + tail),
        "context": " ".join(context),
        "query": " ".join(query),
        "answer": " ".join(answer),
        "n_tokens": length,
        "prize_bits": float(np.float32(prize_bits)),
        "gap": answer_start - evidence_end,
        "answer_start": answer_start,
        "answer_end": answer_end,
        "evidence_end": evidence_end,
        "meta": meta,
    }
