"""Validating a row by looking each asked object up in the row's own facts."""

import numpy as np

from synthsets.probes.validating.columns import Solution
from synthsets.probes.validating.strings import json_list, json_object, quoted
from synthsets.probes.validating.word_facts import ParsedRows, gather

# The validator has its own constants, so that a mistake in the generator's cannot hide.
FACT = "the N dropped the C O in P ."
FACT_TOKENS = 9
KIND_OF_SLOT = {"N": "names", "C": "colours", "O": "objects", "P": "places"}
BITS_PER_COLOUR = 5
STRICT_POOL = 16


def look_up_objects(rows: ParsedRows) -> Solution:
    shape = rows.shape
    if rows.removed:
        slots = rows.items_in_meta("propositions", "agent N color C object O place P")
    else:
        slots = rows.items(FACT)
    kinds = {kind: slots[slot] for slot, kind in KIND_OF_SLOT.items()}
    rows.check_kinds(kinds, distinct=["objects"])
    asked = rows.asked(slots["O"])
    answers_by_task = [slots["C"], slots["N"], slots["P"]]
    rows.check_answer(gather(np.choose(rows.task[:, None], answers_by_task), asked))

    texts = {slot: rows.layout.decode(words) for slot, words in slots.items()}
    proposition = json_object(
        agent=quoted(texts["N"]),
        color=quoted(texts["C"]),
        object=quoted(texts["O"]),
        place=quoted(texts["P"]),
    )
    return rows.solution(
        evidence=FACT_TOKENS * (asked.max(axis=1) + 1),
        prize_bits=rows.strict_bits(STRICT_POOL) if rows.strict else BITS_PER_COLOUR * shape.asked,
        content_fingerprint=rows.sorted_list(texts["O"], "=", texts["C"], "@", texts["P"]),
        propositions=json_list(proposition, shape.items),
        query_objects=rows.word_list(rows.query),
    )
