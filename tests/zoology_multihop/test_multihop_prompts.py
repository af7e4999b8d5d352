"""The prompts, and the rewards of replies to them."""

import re

import numpy as np
import pytest

import synthsets
from synthsets.zoology_multihop import ZoologyMultihop


@pytest.fixture(scope="module")
def rows():
    (eval_config,) = ZoologyMultihop.eval_configs([4096])
    return list(synthsets.prompts("zoology_multihop", eval_config.config, eval_config.split)[:40])


def read_links(row):
    return dict(re.findall(r"(\d+) -> (\d+)", row["prompt"]))


def follow_chain(row):
    """Return the nodes of the chain that the question asks about, using only the prompt."""
    links = read_links(row)
    chain = re.findall(r"starts at (\d+)", row["prompt"])
    while chain[-1] in links:
        chain.append(links[chain[-1]])
    return chain


def test_the_task_names_the_length_of_the_chain(rows):
    for row in rows:
        assert row["task"] == f"hop{len(follow_chain(row)) - 1}"
    assert {row["task"] for row in rows} == {"hop1", "hop2", "hop3", "hop4"}


def test_only_the_end_of_the_chain_earns_1(rows):
    for row in rows:
        chain = follow_chain(row)
        start = chain[0]
        end = chain[-1]
        assert synthsets.reward(f"{' -> '.join(chain)}\n{end}", row) == 1
        assert synthsets.reward(f"The chain that starts at {start} ends at {end}.", row) == 1
        assert synthsets.reward(" -> ".join(chain[:-1]), row) == 0
        assert synthsets.reward(f"{end} or 4000", row) == 0


def test_guessing_among_the_terminals_earns_the_floor(rows):
    for row in rows:
        links = read_links(row)
        terminals = set(links.values()) - set(links)
        assert terminals == set(row["choices"])
        rewards = [synthsets.reward(terminal, row) for terminal in terminals]
        assert np.mean(rewards) == row["floor"] == 1 / 16
