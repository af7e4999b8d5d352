import pyarrow as pa
import pytest

import synthsets


@pytest.mark.parametrize("cell", [None, [None] * 8])
def test_a_null_is_named_in_a_table_that_has_the_right_schema(cell):
    table = synthsets.generate("zoology_multihop", "N8-H2-V4096", "test", range(3))
    rows = table.to_pylist()
    rows[1]["targets"] = cell
    with pytest.raises(synthsets.InvalidRow, match="row 1: targets must hold no nulls"):
        synthsets.validate(
            "zoology_multihop", "N8-H2-V4096", pa.Table.from_pylist(rows, table.schema)
        )
