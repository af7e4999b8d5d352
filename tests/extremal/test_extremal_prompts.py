"""The prompts that ask for a whole set, and the rewards of replies to them."""

import json
import re

import numpy as np
import pytest
from reference_impl import salem_spencer as reference
from support import rows_digest

import synthsets
from synthsets.extremal.config import EXCLUSIONS, REPAIRS, ROOTS, RULES, WITNESSES

# The most shots that leave every row enough examples besides its own question.
MAX_SHOTS = {WITNESSES: 12, ROOTS: 11}
SOLVED_EXAMPLE = re.compile(r"Example \d+:\n(.*?)\nQuestion: .*?<answer>(.*?)</answer>", re.DOTALL)


def prompt_rows(config, max_n, **settings):
    view = synthsets.prompts("extremal", config, "train", max_n=max_n, **settings)
    return view.to_table().to_pylist()


def n_and_root(text):
    """Read n and the starting set from a prompt. The set is empty if there is none."""
    n, root = re.search(r"are 1 to (\d+)\.(?:\nThe starting set is (.*)\.)?", text).groups()
    return int(n), json.loads(root or "[]")


def tagged(answer):
    return f"<answer>{answer}</answer>"


def reward_on_the_card(members, n, optimal_size, has_root):
    """Return the reward of a set by the rule that the card states."""
    is_valid = (
        len(set(members)) == len(members)
        and all(1 <= number <= n for number in members)
        and reference.is_free(members)
    )
    if is_valid and len(members) == optimal_size:
        return 1
    if not is_valid or has_root or len(members) <= 2:
        return 0
    return (len(members) - 2) / (optimal_size - 2) / 2


def can_grow_after_sliding(root, n):
    """Return whether some translation or reflection of the root can take another number."""
    for members in (root, [n + 1 - number for number in root]):
        for shift in range(1 - min(members), n - max(members) + 1):
            shifted = [number + shift for number in members]
            absent = [number for number in range(1, n + 1) if number not in shifted]
            if any(reference.is_free([*shifted, number]) for number in absent):
                return True
    return False


@pytest.mark.parametrize(
    ("config", "shots", "digest"),
    [
        (WITNESSES, 0, "4fd78e267994bc94"),
        (WITNESSES, 12, "92b3d5a2213a1ea8"),
        (ROOTS, 0, "b6ed20278c1b88dc"),
        (ROOTS, 11, "290480be71bcce56"),
    ],
)
def test_prompts_are_pinned(config, shots, digest):
    table = synthsets.prompts("extremal", config, "train", max_n=20, shots=shots).to_table()
    assert json.loads(table["meta"][0].as_py())["version"] == "2.1"
    assert rows_digest(table.drop_columns(["meta", "context"])) == digest


@pytest.mark.parametrize("config", [WITNESSES, ROOTS])
def test_every_largest_set_earns_1_in_any_order(config):
    optimal_sets = reference.optimal_sets_up_to(16)
    for row in prompt_rows(config, 16):
        n, _ = n_and_root(row["prompt"])
        assert json.loads(row["answer"]) in optimal_sets[n - 1]
        for members in optimal_sets[n - 1]:
            assert synthsets.reward(tagged(members[::-1]), row) == 1


@pytest.mark.parametrize("config", [WITNESSES, ROOTS])
def test_lazy_replies_earn_what_the_card_says_and_at_most_the_floor(config):
    for row in prompt_rows(config, 16):
        n, root = n_and_root(row["prompt"])
        optimal_size = len(json.loads(row["answer"]))
        mirrored = [n + 1 - number for number in root]
        for members in (root, mirrored, list(range(1, n + 1)), [1, n], [1, 2, 4]):
            reward = synthsets.reward(tagged(members), row)
            # Many floors are 1, so the bound alone would let any reward pass.
            assert reward == reward_on_the_card(members, n, optimal_size, has_root=bool(root))
            assert reward <= row["floor"]


@pytest.mark.parametrize("config", [WITNESSES, ROOTS])
def test_garbage_earns_0(config):
    for row in prompt_rows(config, 16):
        for garbage in ("", "asdf", "asdf 42", "[]", "[1, 1, 2, 4, 5]", "[0, 1, 3, 4]"):
            assert synthsets.reward(garbage, row) == 0
            assert synthsets.reward(tagged(garbage), row) == 0


@pytest.mark.parametrize("shots", [0, 2])
@pytest.mark.parametrize("config", [WITNESSES, ROOTS])
def test_an_echo_of_the_prompt_earns_0_even_where_the_floor_is_1(config, shots):
    rows = prompt_rows(config, 12, shots=shots)
    assert any(row["floor"] == 1 for row in rows)
    for row in rows:
        prompt = row["prompt"]
        beginnings = [prompt[:stop] for stop in np.linspace(60, len(prompt), 9, dtype=int)]
        for reply in (*beginnings, prompt.upper(), " ".join(prompt.split())):
            assert synthsets.reward(reply, row) == 0, reply


@pytest.mark.parametrize("config", [WITNESSES, ROOTS])
def test_the_instructions_and_the_question_hold_no_digits(config):
    for row in prompt_rows(config, 16):
        instructions, _, question = row["prompt"].split("\n\n")
        assert not re.search(r"\d", instructions + question)


def test_the_floor_of_a_largest_set_is_what_the_greedy_set_earns():
    for row in prompt_rows(WITNESSES, 60):
        n, _ = n_and_root(row["prompt"])
        assert row["floor"] == synthsets.reward(tagged(reference.greedy_set(n)), row)


def best_constant_rewards(rows):
    """Try every distinct answer on every row, and return the rewards of the best."""
    answers = sorted({row["answer"] for row in rows})
    one_row_by_n = {n_and_root(row["prompt"])[0]: row for row in rows}
    ns = [n_and_root(row["prompt"])[0] for row in rows]
    rewards = []
    for answer in answers:
        by_n = {n: synthsets.reward(tagged(answer), row) for n, row in one_row_by_n.items()}
        rewards.append([by_n[n] for n in ns])
    return max(rewards, key=sum)


@pytest.mark.parametrize("options", [{"max_n": 24}, {"max_n": 60, "rows": 2000}])
def test_the_floor_of_the_roots_covers_the_best_constant_answer(options):
    rows = synthsets.prompts("extremal", ROOTS, "train", **options)[::11].to_table().to_pylist()
    assert sum(best_constant_rewards(rows)) <= sum(row["floor"] for row in rows)


@pytest.mark.parametrize("max_n", [5, 12, 26, 40])
def test_no_constant_answer_beats_the_greedy_set_as_a_largest_set(max_n):
    rows = prompt_rows(WITNESSES, max_n)
    assert sum(best_constant_rewards(rows)) <= sum(row["floor"] for row in rows)


def test_the_floor_of_a_larger_set_is_1_if_a_baseline_solves_it_and_else_0():
    cases = set()
    for row in synthsets.prompts("extremal", ROOTS, "train", max_n=24)[::7]:
        n, root = n_and_root(row["prompt"])
        greedy_solves = synthsets.reward(tagged(reference.greedy_set(n)), row) == 1
        sliding_solves = can_grow_after_sliding(root, n)
        constant_solves = synthsets.reward(tagged([1, 2, 6, 7, 9, 14, 15, 18, 20]), row) == 1
        solves = (greedy_solves, sliding_solves, constant_solves)
        assert row["floor"] == float(any(solves))
        cases.add(solves)
    assert {solves.index(True) for solves in cases if sum(solves) == 1} == {0, 1, 2}
    assert (False, False, False) in cases


def test_a_smaller_set_earns_under_half_and_more_as_it_grows():
    row = prompt_rows(WITNESSES, 14)[-1]
    largest = json.loads(row["answer"])
    rewards = [synthsets.reward(tagged(largest[:size]), row) for size in range(1, 9)]
    assert rewards == pytest.approx([0, 0, 1 / 12, 2 / 12, 3 / 12, 4 / 12, 5 / 12, 1])


@pytest.mark.parametrize("separator", [", ", " or ", "\n", "\n- ", "\n2. ", "**\n**"])
def test_sets_side_by_side_are_a_hedge(separator):
    row = prompt_rows(WITNESSES, 9)[-1]
    right = "[1, 2, 4, 8, 9]"
    wrong = "[1, 2, 4, 7, 9]"
    for hedge in (separator.join([wrong, right]), separator.join([right, wrong])):
        for reply in (hedge, f"Answer: {hedge}", tagged(hedge), tagged(f"{hedge}? It is {right}")):
            assert synthsets.reward(reply, row) == 0, reply
        assert synthsets.reward(f"{hedge}? It is {tagged(right)}", row) == 1


@pytest.mark.parametrize(("config", "max_n"), [(WITNESSES, 60), (ROOTS, 14)])
def test_shots_are_right_and_none_answers_the_question(config, max_n):
    rows = prompt_rows(config, max_n, shots=MAX_SHOTS[config])
    optimal_sizes = {
        row["n"]: row["optimal_size"]
        for row in synthsets.view("extremal", WITNESSES, "train", max_n=60)
    }
    for row in rows:
        examples = SOLVED_EXAMPLE.findall(row["prompt"])
        assert len(examples) == MAX_SHOTS[config]
        for facts, answer in examples:
            n, root = n_and_root(facts)
            assert reward_on_the_card(json.loads(answer), n, optimal_sizes[n], bool(root)) == 1
            assert synthsets.reward(tagged(answer), row) < 1


def test_the_answer_to_a_root_keeps_as_much_of_it_as_possible():
    roots = synthsets.view("extremal", ROOTS, "train", max_n=14).to_table().to_pylist()
    for root, row in zip(roots, prompt_rows(ROOTS, 14), strict=True):
        removed = set(root["state"]) - set(json.loads(row["answer"]))
        assert len(removed) == root["required_removals"]


@pytest.mark.parametrize("shots", [0, 2])
@pytest.mark.parametrize(
    ("config", "split"), [(RULES, "train"), (EXCLUSIONS, "reference"), (REPAIRS, "train")]
)
def test_other_configs_are_refused_by_name(config, split, shots):
    with pytest.raises(ValueError, match=f"{config} has no prompts; choose {WITNESSES} or {ROOTS}"):
        synthsets.prompts("extremal", config, split, max_n=12, shots=shots)
