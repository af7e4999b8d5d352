"""Generated cards are short, and a rebuild keeps the edits that users made to them."""

import datasets
import pytest
import yaml

import synthsets
from synthsets._core.registry import builder_class
from synthsets.loading.card import Card, corpus_card

CORPUS = "zoology_multihop"
CONFIG = "N8-H2-V4096"
OTHER_CONFIG = "N4-H1-V99"


def build_card(out, config=CONFIG, splits="test", **options):
    synthsets.build(CORPUS, config, out=out, splits=splits, rows=3, **options)
    return (out / "README.md").read_bytes().decode()


def is_subsequence(lines, all_lines):
    remaining = iter(all_lines)
    return all(line in remaining for line in lines)


def test_a_card_of_many_configs_is_short():
    corpus = builder_class("cogito_probe_arith")
    text = corpus_card(corpus).render()
    header, _, body = text.removeprefix("---\n").partition("\n---\n")
    assert header.count("name: input_ids") == 1
    assert header.count("\n") < 8 * len(corpus.BUILDER_CONFIGS)
    assert body.index("<details markdown>") < body.index("| `default` |") < body.index("</details>")
    infos = yaml.safe_load(header)["dataset_info"]
    assert {len(info["features"]) for info in infos} == {len(corpus.recipe().schema)}


def test_a_built_card_names_shared_features_once(tmp_path):
    synthsets.build("metaothello", ["iago", "classic"], out=tmp_path, rows=2)
    assert (tmp_path / "README.md").read_text(encoding="utf-8").count("name: game_id") == 1


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_rebuild_only_adds_lines_to_an_edited_card(newline, tmp_path):
    edits = {
        "---\n": "---\n# My notes\nrelease: 1.10   \nlanguage:\n    - 'no'\nreviewed: yes\n",
        "configs:\n": (
            "configs:  # keep in order\n- config_name: mine  # drawn by hand\n  version: 1.10.0\n"
            f'  description: 1.10\n  data_files: "{CONFIG}/test-*"\n# generated from here on\n'
        ),
        "parquet}\n": "parquet}  # held out\n\n# About the columns\n",
        "  features:\n": "  features:  # as generated\n",
        "\n---\n": "\n# Added last\nnote: ~\n---\n\n\nA hard break:  \nthen\ta tab.\n",
    }
    text = build_card(tmp_path)
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new, 1)
    text = f"{text}\n\nNo newline at the end ".replace("\n", newline)
    (tmp_path / "README.md").write_bytes(text.encode())

    assert build_card(tmp_path) == text
    build_card(tmp_path, splits="train")
    extended = build_card(tmp_path, OTHER_CONFIG)
    assert is_subsequence(text.splitlines(keepends=True), extended.splitlines(keepends=True))
    assert extended.count("\n") == extended.count(newline)
    assert f"# About the columns{newline}dataset_info:" in extended
    assert f"# Added last{newline}note: ~" in extended
    assert datasets.get_dataset_config_names(str(tmp_path)) == ["mine", CONFIG, OTHER_CONFIG]
    assert list(datasets.load_dataset(str(tmp_path), CONFIG)) == ["train", "test"]


def test_a_rebuild_drops_only_a_byte_order_mark_and_spaces_after_the_dashes(tmp_path):
    text = build_card(tmp_path).replace("---\n", "---\nrelease: 1.10\n", 1)
    (tmp_path / "README.md").write_text(text.replace("---\n", "--- \n", 2), encoding="utf-8-sig")
    assert build_card(tmp_path) == text
    assert datasets.get_dataset_config_names(str(tmp_path)) == [CONFIG]


@pytest.mark.parametrize("name", ["no", "1.10", "a: b #c", "null"])
def test_a_config_name_that_looks_like_yaml_stays_a_string(name):
    for header in ("", "configs:  # mine\n  - config_name: first\n"):
        card = Card(yaml.safe_load(header) or {}, "", header)
        card.set_entry("configs", name, {"data_files": name})
        entry = yaml.safe_load(card.render().strip("-\n"))["configs"][-1]
        assert entry == {"config_name": name, "data_files": name}


def test_yaml_that_cannot_be_edited_is_refused_before_any_work(tmp_path):
    build_card(tmp_path)
    (tmp_path / "README.md").write_text("---\n{license: mit}\n---\n")
    with pytest.raises(ValueError, match="put each key on a line of its own"):
        build_card(tmp_path, OTHER_CONFIG)
    assert not (tmp_path / OTHER_CONFIG).exists()
