"""The probes' prompts, answered here from their text alone."""

import json
import re
from collections import Counter, defaultdict

import numpy as np
import pytest
from support import short_digest
from transformers import AutoTokenizer

import synthsets
from synthsets._core.registry import builder_class

FAMILIES = ("arith", "bits", "bind", "props")
every_probe = pytest.mark.parametrize("family", FAMILIES)
both_designs = pytest.mark.parametrize("config", ["seq1024-fixed", "strict-seq1024-fixed"])


def recipe(family, config, **options):
    return builder_class(f"cogito_probe_{family}").recipe(config, **options)


def questions(family, config, count, split="test", **options):
    return recipe(family, config, rows=count, **options).make_questions(split, np.arange(count))


def solve_arithmetic(evidence, request):
    first, opened, spans = evidence.splitlines()[0], [], []
    for at, character in enumerate(first):
        if character in "([{":
            opened.append(at)
        elif character in ")]}":
            spans.append((opened.pop(), at))
    plain = first.translate(str.maketrans("[]{}", "()()"))
    listed = re.search(r"(?:operations?|numbered) ([\d, ]+)", request)
    asked = list(map(int, listed[1].split(","))) if listed else [0 if "close?" in request else -1]
    if "close?" in request:
        return [sorted(spans)[number][1] for number in asked]
    return [eval(plain[spans[number][0] : spans[number][1] + 1]) for number in asked]


def solve_words(evidence, request):
    def table(pattern):
        return {
            match["key"]: match["value"]
            for match in re.finditer(
                pattern.replace("K", r"(?P<key>\w+)").replace("V", r"(?P<value>\w+)") + r"\.",
                evidence,
            )
        }

    question, asked = re.match(r"(.*): (.*)\?", request).groups()
    homes, friends = table("K in V"), table("K friend V")
    found = {
        "What is the value of each of these keys": table("key K val V"),
        "What is the color of each of these people": table("K color V"),
        "Who lives in each of these places": table("V in K"),
        "In which place does the friend of each of these people live": {
            name: homes[friend] for name, friend in friends.items()
        },
        "What is the color of each of these objects": table(r"dropped the V K in \w+"),
        "Who dropped each of these objects": table(r"V dropped the \w+ K in \w+"),
        "In which place was each of these objects dropped": homes,
    }[question]
    return [found[word] for word in asked.split(", ")]


@every_probe
@both_designs
def test_the_text_alone_gives_the_answer_and_the_control_only_lacks_it(family, config):
    solve, asked = (
        solve_arithmetic if family == "arith" else solve_words,
        questions(family, config, 30),
    )
    for question in asked:
        assert ", ".join(map(str, solve(question.evidence, question.request))) == question.answer
        assert recipe(family, config).grade(question.answer, question.meta) == 1
        assert (question.padding.window, len(question.padding.words)) == (1024, 64)
    controls = questions(family, config, 30, evidence="removed")
    assert controls == [question._replace(evidence="") for question in asked]


@pytest.mark.parametrize(
    ("family", "digest"),
    [
        ("arith", "17694b0dd5baf51c"),
        ("bits", "37a1a055800e7c9b"),
        ("bind", "9640d8ce3f0f2395"),
        ("props", "31c73680f5f2b572"),
    ],
)
def test_prompts_are_pinned(family, digest):
    asked = [
        q
        for config in ("seq1024-fixed", "strict-seq4096-scaled")
        for q in questions(family, config, 20)
    ]
    text = json.dumps([question._replace(floor=round(question.floor, 6)) for question in asked])
    assert (recipe(family, None).PROMPT_VERSION, short_digest(text.encode())) == (1, digest)


@every_probe
@both_designs
def test_the_floor_is_what_the_best_guess_from_the_request_earns(family, config):
    """The guess is the commonest answer to each asked word or number, in other rows."""

    def items(row):
        if family != "arith":
            return [(row["task"], word) for word in row["answer"].split()]
        asked = row["query"].replace(" ", "").split(".")
        keys = [(row["task"], key.strip("Qsubmatch"), len(asked)) for key in asked]
        return list(zip(keys, row["answer"].replace(" ", "").split("."), strict=False))

    def rows(split, count):
        view = synthsets.view(f"cogito_probe_{family}", config, split, rows=count)
        return view.select_columns(["task", "query", "answer"]).to_table().to_pylist()

    seen = defaultdict(Counter)
    for key, answer in (
        item for row in rows("train", 20_000 if family == "arith" else 200) for item in items(row)
    ):
        seen[key][answer] += 1
    best, grade = (
        {key: counts.most_common(1)[0][0] for key, counts in seen.items()},
        recipe(family, None).grade,
    )
    asked = questions(family, config, 800)
    earned = [
        grade(", ".join(best[key] for key, _ in items(row)), question.meta)
        for row, question in zip(rows("test", 800), asked, strict=True)
    ]
    error = max(3 * np.std(earned) / np.sqrt(len(earned)), 1e-9)
    assert np.mean(earned) == pytest.approx(np.mean([q.floor for q in asked]), abs=error)


WORDS = {
    "answers": "later below red never",
    "candidates": "later below red never blue and are",
    "labels": "here they wood key",
}


@pytest.mark.parametrize(
    ("reply", "share"),
    [
        ("Later, below, red, NEVER.", 1),
        ("Sure, here are the values below:\n\n**later, below, red and never**\n\nAsk me later!", 1),
        ("The values are later, below, red, and never, respectively.", 1),
        ("1. here: later\n2. they: below\n3. wood: red\n4. key: never", 1),
        ("The key here has the value later. The key they has below. wood is red; key is never.", 1),
        ("later below red never", 1),
        ("later, blue, red, never", 0.75),
        ("later, banana, red, never", 0.75),
        ("banana, below, red, kiwi", 0.5),
        ("later\nbanana\nred\nnever", 0.75),
        ("below, later, never, red", 0),
        ("later, below, red", 0),
        ("later, below, red, never, blue", 0),
        ("later, below, banana, red, never", 0),
        ("later, below, red or blue, never", 0),
        ("here, they, wood, key", 0),
        ("", 0),
    ],
)
def test_replies_in_words(reply, share):
    assert recipe("bits", None).grade(reply, WORDS) == share


@pytest.mark.parametrize(
    ("reply", "share"),
    [
        ("-3, 12", 1),
        ("Operation 2 is -3, and operation 0 is 12.", 1),
        ("(1-4) = -3 and (3*4) = 12, so the answer is \\boxed{-3, 12}", 1),
        ("3, 12", 0.5),
        ("12, -3", 0),
        ("-3", 0),
        ("-3, 12, 5", 0),
    ],
)
def test_replies_in_numbers(reply, share):
    assert recipe("arith", None).grade(reply, {"answers": "-3 12"}) == share


@every_probe
def test_examples_are_short_whole_and_from_another_split(family):
    builder = recipe(family, "strict-seq131072-scaled", evidence="removed", rows=1)
    for split, other in (("test", "train"), ("train", "validation")):
        examples = builder.make_examples(split, 3)
        assert [example.id.split("/")[3] for example in examples] == [other] * 3
        assert all(0 < len(example.evidence) < 1200 and not example.padding for example in examples)
    assert [exam[:2] for exam in builder.eval_configs([512])] == [("strict-seq512-fixed", "test")]


@pytest.mark.network
@pytest.mark.parametrize("name", ["google-bert/bert-base-uncased", "google-t5/t5-small"])
def test_a_right_reply_fits_in_any_tokenizer(name):
    tokenizer = AutoTokenizer.from_pretrained(name)
    for family in FAMILIES:
        for question in questions(family, "strict-seq16384-scaled", 4):
            assert len(tokenizer.encode(question.answer)) <= question.reply_tokens
