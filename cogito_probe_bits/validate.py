"""Validating a row by looking each asked key up in the row's own facts."""

from synthsets.probes.validating.columns import Solution
from synthsets.probes.validating.word_facts import ParsedRows, gather

# The validator has its own constants, so that a mistake in the generator's cannot hide.
FACT = "key K val V ."
FACT_TOKENS = 5
VALUES = 32
BITS_PER_VALUE = 5


def look_up_values(rows: ParsedRows) -> Solution:
    shape = rows.shape
    slots = rows.items_in_meta("content_fingerprint", "K V") if rows.removed else rows.items(FACT)
    keys = slots["K"]
    values = slots["V"]
    rows.check_kinds({"keys": keys, "values": values}, distinct=["keys"])
    asked = rows.asked(keys)
    rows.check_answer(gather(values, asked))

    if rows.removed:  # `meta` lists the pairs sorted, and not in the order of the facts
        evidence = rows.claimed_evidence(FACT_TOKENS, min_facts=shape.asked, max_facts=shape.items)
    else:
        evidence = FACT_TOKENS * (asked.max(axis=1) + 1)
    decode = rows.layout.decode
    return rows.solution(
        evidence=evidence,
        prize_bits=rows.strict_bits(VALUES) if rows.strict else BITS_PER_VALUE * shape.asked,
        content_fingerprint=rows.sorted_list(decode(keys), "=", decode(values)),
        n_values=VALUES,
        query_keys=rows.word_list(rows.query),
        query_values=rows.word_list(rows.answer),
        redundancy=1,
    )
