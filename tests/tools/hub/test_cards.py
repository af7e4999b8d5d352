"""A card on the Hub is all that its reader has, so its links and its commands must work there."""

import json
import re

import pytest
from markdown_it import MarkdownIt
from pushing import CONFIG, CORPUS, card_blocks, empty_wheel, push, run_build_command
from stand_in_hub import REPO_ID
from support import ROOT

import synthsets
from synthsets._core.registry import builder_class
from synthsets.hub.card_headers import first_text


def links_of(card):
    """Return the target of every link and image."""
    tokens = [child for block in MarkdownIt().parse(card) for child in block.children or []]
    return [token.attrs[key] for token in tokens for key in ("href", "src") if key in token.attrs]


def assert_stands_alone(card, corpus):
    anchors = {
        "#" + heading.lower().replace(" ", "-") for heading in re.findall(r"(?m)^#+ (.*)", card)
    }
    dead = [link for link in links_of(card) if not link.startswith("https://")]
    assert set(dead) - anchors == set()
    assert "\n## Columns" in card
    (citation,) = card_blocks({"README.md": card.encode()}, "bibtex")
    assert re.match(r"@(misc|article)\{\w+,\n", citation)
    assert citation.count("{") == citation.count("}")
    assert "regenerate" in card
    assert re.search(rf"(?m)^synthsets build {corpus} .* --overwrite$", card)
    assert "changes nothing after `pip install" in card
    assert "`pip install -e .`" in card


@pytest.mark.parametrize("corpus", synthsets.corpora())
def test_every_card_stands_alone(corpus):
    # Every push starts from `first_text`, and replaces only its header.
    assert_stands_alone(first_text(builder_class(corpus)), corpus)
    assert_stands_alone((ROOT / corpus / "README.md").read_text(encoding="utf-8"), corpus)


@pytest.mark.slow
def test_the_commands_on_a_corpus_card_regenerate_a_split_and_push_the_builder(hub, tmp_path):
    card = {"README.md": (ROOT / CORPUS / "README.md").read_bytes()}
    run_build_command(card, tmp_path, "--rows", 3)
    parts = run_build_command(card, tmp_path, "--rows", 3, "--seed", 9)["parts"]
    assert [part["options"]["seed"] for part in parts.values()] == [9]

    lines = "".join(card_blocks(card, "sh")).splitlines()
    (command,) = [line for line in lines if line.startswith("synthsets push ")]
    arguments = command.replace("your-name/your-dataset", REPO_ID).split()[1:]
    status, output = hub.call("command", *arguments, "--wheel", empty_wheel(tmp_path, "synthsets"))
    assert status == 0, output
    assert json.loads(hub.files["synthsets.json"])["format"] == "recipe"


@pytest.mark.slow
@pytest.mark.floors
@pytest.mark.parametrize(
    ("corpus", "arguments"),
    [
        ("cogito_probe_bind", ["seq256", "--split", "test", "--set", "evidence=removed"]),
        ("zoology_mqar", ["--recipe-only", "--set", "power=0.5", "--set", "order=shuffled"]),
        ("metaothello", ["iago", "--split", "val"]),
        (
            "metaothello",
            ["iago", "--split", "val", "--format", "zarr", "--set", "zarr_boards=int8"],
        ),
    ],
    ids=["parquet", "recipe", "an alias of a split", "zarr"],
)
def test_a_pushed_card_loads_and_regenerates_its_own_rows(hub, corpus, arguments, tmp_path):
    if "--recipe-only" in arguments:
        arguments = [*arguments, "--wheel", empty_wheel(tmp_path, "synthsets")]
    for seed in (1, 2):  # the card must follow an overwrite
        push(hub, *arguments, "--rows", 3, "--seed", seed, "--overwrite", corpus=corpus)
    assert_stands_alone(hub.files["README.md"].decode(), corpus)
    location, pushed = next(iter(json.loads(hub.files["synthsets.json"])["parts"].items()))
    regenerated = run_build_command(hub.files, tmp_path)["parts"][location]
    assert regenerated["fingerprint"] == pushed["fingerprint"]
    if "zarr" not in arguments:  # `test_stores.py` runs that card's code
        rows = hub.call("load_with_code", card_blocks(hub.files, "python")[0], 100)
        assert len(rows) == sum(shard["rows"] for shard in pushed["shards"])


@pytest.mark.slow
def test_a_push_writes_the_text_again_once_it_is_deleted(hub):
    push(hub, CONFIG, "--rows", 3)
    card = hub.files["README.md"]
    hub.files["README.md"] = card[: card.index(b"\n---\n")] + b"\n---\n"
    push(hub, CONFIG, "--rows", 3)
    assert hub.files["README.md"] == card
