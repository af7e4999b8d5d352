import json
import math

import numpy as np

MULTIPLIERS = {1024: 1, 4096: 2, 8192: 4, 16384: 8, 32768: 16, 65536: 32, 131072: 64}


def node(rng, depth, values):
    if depth == 3 or (depth and rng.random() < 0.3):
        digit = int(rng.integers(0, 10))
        return [str(digit)], digit
    opener, closer = ["()", "[]", "{}"][rng.integers(0, 3)]
    sign = "*" if rng.random() < 0.2 else "+" if rng.random() < 0.5 else "-"
    left, a = node(rng, depth + 1, values)
    right, b = node(rng, depth + 1, values)
    values.append({"*": a * b, "+": a + b, "-": a - b}[sign])
    return [opener, *left, sign, *right, closer], values[-1]


def expression(rng):
    while True:
        values = []
        tokens, _ = node(rng, 0, values)
        if all(abs(value) <= 99 for value in values):
            return tokens, values


def row(length, variant, split, seed, index, ids, filler, bos=None):
    """`ids` maps symbols and words to tokens, and `filler` lists the 64 words."""
    split_code = {"train": 11, "validation": 22, "test": 33}[split]
    entropy = [seed, 3, length, split_code, 101 if variant == "scaled" else 202, index]
    rng = np.random.default_rng(np.random.SeedSequence(entropy))
    scale = max([1, *(m for rung, m in MULTIPLIERS.items() if rung <= length)])
    multiplier = scale if variant == "scaled" else 1
    expressions = [expression(rng) for _ in range(4 * multiplier)]
    first, values = expressions[0]
    meta = {
        "n_items": 4 * multiplier,
        "root_value": values[-1],
        "n_internal": len(values),
        "max_depth": 3,
        "glued": "".join(first),
    }
    draw = rng.integers(0, 10)
    if draw < 2:
        task, query, answer = "eval", ["Q", "eval"], list(str(values[-1]))
        bits = len(answer) * math.log2(10)
    elif draw < 5:
        task, query, answer = "match", ["Q", "match", "0"], list(str(len(first) - 1))
        bits = math.log2(length)
        meta |= {"opener_pos": 0, "closer_pos": len(first) - 1}
    else:
        count = min(len(values), 4 if multiplier >= 4 else 2)
        picks = rng.choice(len(values), size=count, replace=False).tolist()
        task, query = "subexpr", ["Q", "sub", *"".join(f"{pick}." for pick in picks)]
        answer, bits = list(".".join(str(values[pick]) for pick in picks)), count * math.log2(199)
        meta["nodes"] = [{"index": pick, "value": values[pick]} for pick in picks]

    facts = [token for tokens, _ in expressions for token in [*tokens, "."]]
    return frame(
        f"arith/seq{length}/{variant}/{split}/{index:05d}",
        task,
        seed,
        (facts, query, answer),
        len(first),
        bits,
        json.dumps(meta | {"shortcut": task == "eval"}, sort_keys=True),
        (ids, filler, bos),
    )


def frame(name, task, seed, parts, evidence, bits, meta, spelling):
    """Any probe's row, from its facts, query and answer."""
    (facts, query, answer), (ids, filler, bos) = parts, spelling
    family, rung, variant, split, _ = name.split("/")
    length, opening = int(rung[3:]), [] if bos is None else [bos]
    ending = [*query, "A", *answer, "END"]
    context = facts + [filler[at % 64] for at in range(length - len(opening + facts + ending))]
    input_ids = opening + [ids[word] for word in context + ending]
    start, end, evidence_end = length - 1 - len(answer), length - 1, len(opening) + evidence
    return {
        "id": name,
        "family": family.removesuffix("-strict"),
        "task": task,
        "variant": variant,
        "seq_len": length,
        "rung": rung,
        "split": split,
        "seed": seed,
        "input_ids": input_ids,
        "labels": [token if start <= at < end else -100 for at, token in enumerate(input_ids)],
        "attention_mask": [1] * length,
        "text": " ".join(context + ending),
        "context": " ".join(context),
        "query": " ".join(query),
        "answer": " ".join(answer),
        "n_tokens": length,
        "prize_bits": float(np.float32(bits)),
        "gap": start - evidence_end,
        "answer_start": start,
        "answer_end": end,
        "evidence_end": evidence_end,
        "meta": meta,
    }
