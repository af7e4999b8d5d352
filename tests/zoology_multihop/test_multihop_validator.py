"""For each rule of the validator, rows that break it."""

import pytest
from multihop_helpers import QUERIES, small_row

import synthsets
from synthsets.zoology_multihop.validate import RULES

LIST_COLUMNS = ("context_input_ids", "query_input_ids", "targets", "hop_distances")


def with_token(column, position, token):
    row = small_row()
    row[column][position] = token
    return row


def with_entity_renamed(old, new):
    row = small_row()
    for column in LIST_COLUMNS:
        row[column] = [new if token == old else token for token in row[column]]
    return row


def with_extra_item(column):
    row = small_row()
    row[column].append(row[column][-1])
    return row


# Each row breaks only the rule beside it, except that a shared key is also queried twice.
BROKEN = [
    (small_row() | {"sample_id": -1}, "must not be negative"),
    (with_entity_renamed(20, 10), "share a key"),
    (with_entity_renamed(22, 12), "share a value"),
    (small_row([(10, 11), (11, 12), (20, 21), (21, 20)]), "no cycle"),
    (small_row([(10, 11), (11, 12), (12, 13), (13, 14)]), "exactly H edges"),
    (small_row([(10, 11), (11, 12), (20, 21), (30, 31)]), "exactly H edges"),
    (small_row(queries=[*QUERIES[:3], QUERIES[0]]), "exactly once"),
    (small_row(queries=[*QUERIES[:3], (2**31 - 1, 22, 1)]), "exactly once"),
    (with_token("targets", 0, 11), "last node"),
    (with_token("hop_distances", -1, 2), "hop distance"),
]
for position in (0, 1, -2, -1):
    BROKEN.append((with_token("context_input_ids", position, 9), "the context must be"))
    BROKEN.append((with_token("query_input_ids", position, 7), "the queries must stand"))
for position in (2, 9, -3):
    BROKEN.append((with_token("context_input_ids", position, 9), "a record must be"))
for token in (-7, 9, 4096):
    BROKEN.append((with_entity_renamed(20, token), "entity tokens"))
    BROKEN.append((with_entity_renamed(22, token), "entity tokens"))
for column in LIST_COLUMNS:
    BROKEN.append((with_extra_item(column), f"{column} must have the shape"))


@pytest.mark.parametrize(("row", "message"), BROKEN)
def test_the_validator_names_the_broken_rule(row, message):
    with pytest.raises(synthsets.InvalidRow, match=f"row 1: .*{message}"):
        synthsets.validate("zoology_multihop", "N4-H2-V4096", [small_row(), row])


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_has_a_row_that_breaks_it(rule):
    assert any(message in rule for _, message in BROKEN)
