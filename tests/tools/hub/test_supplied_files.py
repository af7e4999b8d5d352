"""Pushes rows that the built-in corpora make from a user's file."""

import pyarrow.parquet as pq
import pytest
from pushing import card_blocks, card_yaml, push
from stand_in_hub import REPO_ID

import synthsets

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("corpus", "option"),
    [
        ("cogito_text_world", "stories"),
        ("cogito_probe_bits", "tokenizer"),
        ("extremal", "witnesses"),
        ("extremal", "exclusions"),
    ],
)
def test_a_recipe_refuses_a_file_in_the_working_directory(hub, corpus, option, tmp_path):
    (tmp_path / "mine").touch()
    arguments = ["push", corpus, REPO_ID, "--recipe-only", "--set", f"{option}=mine"]
    status, output = hub.call("call_in", tmp_path, "command", *arguments)
    assert status == 2
    assert f"{option} names a local file" in output


def test_rows_made_from_stories_claim_no_licence(hub, tmp_path):
    stories = tmp_path / "stories.txt"
    stories.write_text("\n\n".join("The dog ran" + " and ran" * n + "." for n in range(60)))
    flags = ["--rows", 1, "--set", f"stories={stories}"]
    push(hub, "id-seq256-lookup", *flags, corpus="cogito_text_world")
    assert card_yaml(hub.files)["license"] == "unknown"
    assert "--set stories=YOUR_FILE" in card_blocks(hub.files, "sh")[0]


def test_rows_made_from_witnesses_claim_no_licence(hub, tmp_path):
    witnesses = tmp_path / "witnesses.parquet"
    pq.write_table(synthsets.generate("extremal", None, "train", range(9), max_n=9), witnesses)
    push(hub, "--set", "max_n=9", "--set", f"witnesses={witnesses}", corpus="extremal")
    assert card_yaml(hub.files)["license"] == "unknown"
    assert "--set witnesses=YOUR_FILE" in card_blocks(hub.files, "sh")[0]
