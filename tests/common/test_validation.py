"""The checks that every validator shares."""

import numpy as np
import pyarrow as pa
import pytest

import synthsets
from synthsets.validation import require


@pytest.mark.parametrize("value", [None, [None] * 8])
def test_a_null_is_found_even_in_a_table_with_the_right_schema(value):
    table = synthsets.generate("zoology_multihop", "N8-H2-V4096", "test", range(3))
    rows = table.to_pylist()
    rows[1]["targets"] = value
    with_null = pa.Table.from_pylist(rows, table.schema)
    with pytest.raises(synthsets.InvalidRow, match="row 1: targets must hold no nulls"):
        synthsets.validate("zoology_multihop", "N8-H2-V4096", with_null)


def test_a_check_of_every_token_names_the_row():
    holds = np.ones((3, 16), bool)
    holds[2, 1] = False
    with pytest.raises(synthsets.InvalidRow, match="row 2: the rule"):
        require(holds, "the rule")
