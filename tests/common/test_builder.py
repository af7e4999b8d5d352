import datasets
import pytest

from synthsets.zoology_multihop import ZoologyMultihop


def test_a_builder_without_a_cache_has_its_info_and_says_what_it_lacks():
    builder = ZoologyMultihop.recipe("N8-H2-V4096", rows=9)
    assert builder.info.features == datasets.Features.from_arrow_schema(builder.schema)
    assert not hasattr(builder, "zarr_store")
    with pytest.raises(ValueError, match="zoology_multihop has no Zarr layout"):
        builder.zarr_store("train")
