"""How the four probes give out their rows: selected columns, and the text of `synthsets show`."""

import pytest
from probe_helpers import FAMILIES, make_builder

import synthsets

every_probe = pytest.mark.parametrize("family", FAMILIES)
# The functions that write a row's text columns, its labels such as `task`, its `id` and its `meta`.
TEXT_WRITERS = [
    "synthsets.probes.generating.render._write_text",
    "synthsets.probes.generating.rows.fill",
    "synthsets.probes.generating.buckets.fill",
    "synthsets.probes.generating.sampler.fill",
    "synthsets.cogito_probe_arith.meta.fill",
]


@every_probe
def test_only_the_selected_columns_are_made(family, monkeypatch):
    view = synthsets.view(f"cogito_probe_{family}", "default", "test", rows=1)[:6]
    table = view.to_table()
    for name in table.column_names:
        assert view.select_columns([name]).to_table().equals(table.select([name]))

    for writer in TEXT_WRITERS:
        monkeypatch.setattr(writer, None)
    names = ["input_ids", "labels", "attention_mask", "answer_start"]
    assert view.select_columns(names).to_table().equals(table.select(names))


@every_probe
@pytest.mark.parametrize("evidence", ["present", "removed"])
def test_a_rows_description_fits_on_a_screen(family, evidence):
    for config in ("seq256", "strict-seq131072-scaled"):
        builder = make_builder(family, config, evidence=evidence)
        (row,) = builder.table("test", [0]).to_pylist()
        description = builder.describe(row)
        lines = description.splitlines()
        assert len(lines) <= 24
        assert max(map(len, lines)) <= 88
        assert row["query"][:30] in description
