"""Looks each asked key up in the row's own facts."""

from synthsets.probes.validating.frame import Solution
from synthsets.probes.validating.lookup import Reading, at


def look_up_values(rows: Reading) -> Solution:
    count, questions, _ = rows.shape
    if rows.removed:
        items = rows.items_in_meta("content_fingerprint", "K V")
    else:
        items = rows.items("key K val V .")
    keys, values = items["K"], items["V"]
    rows.check_kinds({"keys": keys, "values": values}, distinct=["keys"])
    asked = rows.asked(keys)
    rows.check_answer(at(values, asked))
    return rows.solution(
        rows.claimed_evidence(5, questions, count) if rows.removed else 5 * asked.max(axis=1) + 5,
        rows.strict_bits(32) if rows.strict else 5 * questions,
        content_fingerprint=rows.sorted_list(rows.spell(keys), "=", rows.spell(values)),
        n_values=32,
        query_keys=rows.word_list(rows.query),
        query_values=rows.word_list(rows.answer),
        redundancy=1,
    )
