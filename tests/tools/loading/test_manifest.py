"""An overwrite deletes the files that a manifest lists, so they must all be inside its folder."""

import json

import pytest

import synthsets

OUTSIDE = [
    "/Users/me/x",  # Windows does not call this absolute, nor the next two
    "\\Users\\me\\x",
    "C:x",
    "C:\\Users\\me\\x",
    "\\\\server\\share\\x",
    "../x",
    "a\\..\\..\\x",
    "a/.. /.. /x",
]


@pytest.mark.parametrize("place", ["shard", "location", "source"])
def test_a_path_that_leaves_the_folder_on_any_system_is_refused(place, tmp_path):
    def build(**keywords):
        config = "N8-H2-V4096"
        synthsets.build("zoology_multihop", config, out=tmp_path, splits="test", rows=2, **keywords)

    build()
    path = tmp_path / "synthsets.json"
    valid = path.read_text()
    for name in OUTSIDE:
        manifest = json.loads(valid)
        (part,) = manifest["parts"].values()
        if place == "shard":
            part["shards"][0]["files"] = [name]
        elif place == "location":
            manifest["parts"] = {name: part}
        else:
            manifest["source"] = [name]
        path.write_text(json.dumps(manifest))
        with pytest.raises(OSError, match="outside its folder"):
            build(seed=1, overwrite=True)
