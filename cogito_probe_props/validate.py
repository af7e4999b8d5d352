"""Looks each asked object up in the row's own facts."""

import numpy as np

from synthsets.probes.validating.frame import Solution
from synthsets.probes.validating.lookup import Reading, at
from synthsets.probes.validating.strings import json_list, json_object, quoted

KINDS = {"N": "names", "C": "colours", "O": "objects", "P": "places"}


def look_up_objects(rows: Reading) -> Solution:
    count, questions, _ = rows.shape
    if rows.removed:
        slots = rows.items_in_meta("propositions", "agent N color C object O place P")
    else:
        slots = rows.items("the N dropped the C O in P .")
    rows.check_kinds({kind: slots[slot] for slot, kind in KINDS.items()}, distinct=["objects"])
    asked = rows.asked(slots["O"])
    rows.check_answer(at(np.choose(rows.task[:, None], [slots[slot] for slot in "CNP"]), asked))
    name, colour, thing, place = (rows.spell(slots[slot]) for slot in KINDS)
    fact = json_object(
        agent=quoted(name), color=quoted(colour), object=quoted(thing), place=quoted(place)
    )
    return rows.solution(
        9 * asked.max(axis=1) + 9,
        rows.strict_bits(16) if rows.strict else 5 * questions,
        content_fingerprint=rows.sorted_list(thing, "=", colour, "@", place),
        propositions=json_list(fact, count),
        query_objects=rows.word_list(rows.query),
    )
