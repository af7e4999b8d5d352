"""The prompts, and the rewards of replies to them."""

import json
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


@pytest.mark.parametrize(("hops", "distances"), [(2, {2}), ([4, 3], {3, 4}), (range(1, 2), {1})])
def test_prompts_ask_only_for_the_given_distances(hops, distances):
    rows = list(synthsets.prompts("zoology_multihop", "N32-H4-V4096", "test", rows=40, hops=hops))
    assert {len(follow_chain(row)) - 1 for row in rows} == distances
    for row in rows:
        chain = follow_chain(row)
        assert (row["task"], row["answer"]) == (f"hop{len(chain) - 1}", chain[-1])
        assert row["floor"] == 1 / len(row["choices"]) == 1 / 8


def test_following_one_link_earns_nothing_at_two_hops_and_each_has_its_own_cache():
    def one_link_reward(**options):
        view = synthsets.prompts("zoology_multihop", "N32-H2-V4096", "train", rows=200, **options)
        rows = view.to_dataset()
        return np.mean([synthsets.reward(follow_chain(row)[1], row) for row in rows])

    assert one_link_reward() == pytest.approx(0.5, abs=0.1)
    assert one_link_reward(hops=2) == 0
    assert one_link_reward(hops=1) == 1


def test_a_report_names_the_distances_that_were_asked_for():
    row = synthsets.prompts("zoology_multihop", None, "test", hops=[4, 2])[0]
    assert json.loads(row["meta"])["options"] == {"hops": "2,4", "questions": 1}


@pytest.mark.parametrize("hops", [0, 3, [2, 3], [], "2", 1.5, True, [[1]]])
def test_a_distance_that_no_chain_has_is_refused(hops):
    with pytest.raises(ValueError, match=r"hops must .* from 1 to 2"):
        synthsets.prompts("zoology_multihop", "N32-H2-V4096", "test", hops=hops)


def test_rows_and_sequences_refuse_hops_and_do_not_ignore_it(tmp_path):
    for make_view in (synthsets.view, synthsets.sequences):
        with pytest.raises(ValueError, match=r"an option of synthsets\.prompts alone"):
            make_view("zoology_multihop", None, "test", hops=2)[0]
    with pytest.raises(ValueError, match=r"an option of synthsets\.prompts alone"):
        synthsets.build("zoology_multihop", splits="test", out=tmp_path, rows=5, hops=2)
    assert not list(tmp_path.rglob("*.json"))
