import json

import numpy as np
import pytest
from reference_impl import salem_spencer as twin
from support import short_digest

from synthsets.extremal import Extremal
from synthsets.extremal.config import EXCLUSIONS, REPAIRS, ROOTS, RULES, WITNESSES

grade = Extremal.grade


def questions(config, max_n):
    builder = Extremal.recipe(config, max_n=max_n)
    return builder.make_questions("train", np.arange(builder.num_rows("train")))


@pytest.mark.parametrize(
    ("config", "digest"), [(WITNESSES, "a9ad42406534fc25"), (ROOTS, "4c76bd9dcd9f8d6e")]
)
def test_prompts_are_pinned(config, digest):
    asked = questions(config, 20) + Extremal.recipe(config).make_examples("train", 99)
    texts = [(q.id, q.task, q.instructions, q.evidence, q.request, q.answer) for q in asked]
    assert (Extremal.PROMPT_VERSION, short_digest(json.dumps(texts).encode())) == (1, digest)


@pytest.mark.parametrize("config", [WITNESSES, ROOTS])
def test_every_largest_set_earns_1_and_lazy_replies_at_most_the_floor(config):
    solved = twin.optimal_sets_up_to(16)
    for question in questions(config, 16):
        meta = json.loads(json.dumps(question.meta))
        n, root = meta["n"], meta["root"] or []
        assert json.loads(question.answer) in solved[n - 1]
        assert {grade(str(best[::-1]), meta) for best in solved[n - 1]} == {1}
        for lazy in (root, [n + 1 - x for x in root], list(range(1, n + 1)), [1, n], [1, 2, 4]):
            assert grade(str(lazy), meta) <= question.floor
        for garbage in ("", "asdf", "asdf 42", "[]", "[1, 1, 2, 4, 5]", "[0, 1, 3, 4]"):
            assert grade(garbage, meta) == 0
        assert not any(map(str.isdigit, question.instructions + question.request))


def greedy(n):
    chosen = []
    for number in range(1, n + 1):
        chosen += [number] * twin.is_free([*chosen, number])
    return chosen


def test_the_floor_is_what_the_guess_on_the_card_earns():
    for question in questions(WITNESSES, 60):
        assert question.floor == grade(str(greedy(question.meta["n"])), question.meta)
    floors = set()
    for question in questions(ROOTS, 14):
        n, root = question.meta["n"], question.meta["root"]
        guesses = [[*root, number] for number in range(1, n + 1) if number not in root]
        guesses = [greedy(n)] if len(greedy(n)) > len(root) else guesses
        earned = np.mean([grade(str(guess), question.meta) for guess in guesses])
        assert question.floor == pytest.approx(earned)
        floors.add(question.floor)
    assert {0, 0.2, 1} <= floors


def test_a_smaller_set_earns_under_half_and_more_as_it_grows():
    question = questions(WITNESSES, 14)[-1]
    best = json.loads(question.answer)
    earned = [grade(str(best[:size]), question.meta) for size in range(1, 9)]
    assert earned == pytest.approx([0, 0, 1 / 12, 2 / 12, 3 / 12, 4 / 12, 5 / 12, 1])


@pytest.mark.parametrize(
    "reply",
    [
        "1 2 4 8 9",
        "For n = 9, 1, 2, 4, 8 and 9.",
        "**{1, 2, 4, 8, 9}** (5 elements)",
        "[1,2,4,8,9] (5 numbers)",
        "{1, 2, 4, 8, 9} is a subset of {1, 2, ..., 9}.",
        r"$\boxed{\{1, 2, 4, 8, 9\}}$, as 1, 2, 3 is out",
        "```python\n[1, 2, 4, 8, 9]\n```\nCheck 1, 2, 4: fine.",
        "[1, 2, 4, 8, 9] is larger than [1, 2, 4, 5].",
        "[1, 2, 4, 5] -> [1, 2, 4, 8, 9]",
        "Try [1, 2, 3, 8, 9]? No. Answer: [1, 2, 4, 8, 9]",
        "- 1\n- 2\n- 4\n- 8\n- 9",
    ],
)
def test_sets_as_models_write_them(reply):
    meta = {"n": 9, "optimal_size": 5, "root": [1, 2, 4, 5]}
    assert (grade(reply, meta), grade(reply.replace("8", "7"), meta)) == (1, 0)


@pytest.mark.parametrize("between", [", ", " or ", "\n", "\n- ", "\n2. ", "**\n**"])
def test_sets_side_by_side_are_a_hedge(between):
    meta, right = {"n": 9, "optimal_size": 5, "root": None}, "[1, 2, 4, 8, 9]"
    for sets in (["[1, 2, 4, 7, 9]", right], [right, "[1, 2, 4, 7, 9]"]):
        assert grade(between.join(sets), meta) == grade(f"Answer: {between.join(sets)}", meta) == 0
        assert grade(f"{between.join(sets)}? It is {right}", meta) == 1
    assert grade(between.join([right, right]), meta) == 1


@pytest.mark.parametrize(("config", "max_n"), [(WITNESSES, 60), (ROOTS, 14)])
def test_no_example_answers_another_question(config, max_n):
    examples = Extremal.recipe(config, max_n=5).make_examples("train", 9)
    assert [grade(example.answer, example.meta) for example in examples] == [1] * 9
    for question in questions(config, max_n):
        others = [example for example in examples if example.evidence != question.evidence]
        assert all(grade(example.answer, question.meta) < 1 for example in others)


def test_the_answer_to_a_root_keeps_as_much_of_it_as_can_be():
    builder = Extremal.recipe(ROOTS, max_n=14)
    removals = builder.table("train", range(builder.num_rows("train")))["required_removals"]
    dropped = [{*q.meta["root"]} - {*json.loads(q.answer)} for q in questions(ROOTS, 14)]
    assert list(map(len, dropped)) == removals.to_pylist()


@pytest.mark.parametrize("config", [RULES, EXCLUSIONS, REPAIRS])
def test_other_configs_are_refused_by_name(config):
    with pytest.raises(ValueError, match=f"{config} has no prompts; choose {WITNESSES} or {ROOTS}"):
        Extremal.recipe(config).make_questions("train", np.arange(1))
