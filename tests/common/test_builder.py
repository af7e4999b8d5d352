from dataclasses import dataclass

import datasets
import pytest

from synthsets.zoology_multihop import ZoologyMultihop, ZoologyMultihopConfig


def test_a_builder_without_a_cache_has_its_info_and_says_what_it_lacks():
    builder = ZoologyMultihop.recipe("N8-H2-V4096", rows=9)
    assert builder.info.features == datasets.Features.from_arrow_schema(builder.schema)
    assert not hasattr(builder, "zarr_store")
    with pytest.raises(ValueError, match="zoology_multihop has no Zarr layout"):
        builder.zarr_store("train")


@pytest.mark.parametrize("new_version", ["2.0.0", datasets.Version("2.0.0")])
def test_a_new_data_version_counts_however_it_is_written(new_version):
    @dataclass
    class Plain(ZoologyMultihopConfig):
        version = new_version

    @dataclass
    class Annotated(ZoologyMultihopConfig):
        version: str = new_version

    for config_class in (Plain, Annotated):
        assert config_class(name="N8-H2-V4096").version.major == 2
        assert config_class(name="N8-H2-V4096", version="3.0.0").version.major == 3
