"""The probes' prompts, their floors and their grading, through the public functions."""

import json
import re
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import pytest
from probe_helpers import FAMILIES, make_builder
from transformers import AutoTokenizer

import synthsets

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")
every_probe = pytest.mark.parametrize("family", FAMILIES)
both_designs = pytest.mark.parametrize("config", ["seq1024-fixed", "strict-seq1024-fixed"])

# For each question, a pattern that finds its answer in the text. {} is the word asked about.
ANSWER_PATTERNS = {
    r"What is the password for the (\w+)\?": r"The password for the {} is (\w+)\.",
    r"What is (\w+)'s color\?": r"\b{}'s color is (\w+)\.",
    r"Who lives in (\w+)\?": r"The person who lives in {} is (\w+)\.",
    r"What is the (\w+)'s color\?": r"The {}'s color is (\w+)\.",
    r"Who dropped the (\w+)\?": r"The {} was dropped by (\w+)\.",
    r"Where was the (\w+) dropped\?": r"The {} was dropped in (\w+)\.",
}


def prompts(family, config, count, split="test", **options):
    return synthsets.prompts(f"cogito_probe_{family}", config, split, rows=count, **options)


def text_and_question(prompt):
    text, _, ending = prompt.rpartition("Question: ")
    return text, ending.splitlines()[0]


def bracket_spans(expression):
    """Return the positions of each pair of brackets, in the order in which they close."""
    openers = []
    spans = []
    for position, character in enumerate(expression):
        if character in "([{":
            openers.append(position)
        elif character in ")]}":
            spans.append((openers.pop(), position))
    return spans


def solve_arithmetic(text, question):
    """Return the answer, or None if the text lacks the expression."""
    name = re.search(r"(\w+)'s expression", question)[1]
    fact = re.search(rf"\b{name}'s expression is (\S+)\.", text)
    if not fact:
        return None
    expression = fact[1].translate(str.maketrans("[]{}", "()()"))
    spans = bracket_spans(expression)
    if bracket := re.search(r"does bracket (\d+) close", question):
        return str(sorted(spans)[int(bracket[1])][1])
    if operation := re.search(r"value of operation (\d+)", question):
        start, end = spans[int(operation[1])]
        return str(eval(expression[start : end + 1]))
    return str(eval(expression))


def solve_words(text, question):
    """Return the answer, or None if the text lacks a fact that it needs."""

    def look_up(pattern, word):
        answers = re.findall(pattern.format(word), text)
        assert len(answers) <= 1
        return answers[0] if answers else None

    if hop := re.fullmatch(r"Where does (\w+)'s friend live\?", question):
        friend = look_up(r"\b{}'s friend is (\w+)\.", hop[1])
        return look_up(r"\b{} lives in (\w+)\.", friend)
    for question_pattern, answer_pattern in ANSWER_PATTERNS.items():
        if match := re.fullmatch(question_pattern, question):
            return look_up(answer_pattern, match[1])
    raise AssertionError(f"unknown question {question!r}")


def solve(family, prompt):
    solver = solve_arithmetic if family == "arith" else solve_words
    return solver(*text_and_question(prompt))


@every_probe
@both_designs
def test_the_text_alone_gives_the_answer_and_the_control_only_lacks_it(family, config):
    controls = prompts(family, config, 30, evidence="removed")
    for row, control in zip(prompts(family, config, 30), controls, strict=True):
        answer = solve(family, row["prompt"])
        assert answer == row["answer"]
        assert synthsets.grade(answer, row).reward == 1
        assert json.loads(row["meta"])["window"] == 1024

        assert solve(family, control["prompt"]) is None
        assert text_and_question(control["prompt"])[1] == text_and_question(row["prompt"])[1]
        for name in ("id", "task", "answer", "prefix", "choices"):
            assert control[name] == row[name]


@pytest.mark.parametrize(
    ("family", "pattern", "questions", "rows"),
    [("bits", r"password for the \w+ is (\w+)", 8, 3), ("props", r"color is (\w+)", 6, 60)],
)
def test_the_floor_is_the_chance_of_the_likeliest_word_over_all_queries(
    family, pattern, questions, rows
):
    for row in prompts(family, "seq1024-fixed", rows):
        words = re.findall(pattern, text_and_question(row["prompt"])[0])
        counts = Counter(words)
        commonest = {word for word in words if counts[word] == max(counts.values())}
        chances = Counter()
        queries = list(combinations(words, questions))
        for answers in queries:
            eligible = set(answers) - commonest or answers
            for word in eligible:
                chances[word] += 1 / len(eligible) / len(queries)
        assert row["floor"] == pytest.approx(max(chances.values()))


@every_probe
@both_designs
def test_the_controls_floor_is_what_the_best_guess_from_the_question_earns(family, config):
    """The guess is the commonest training answer for the same task and asked number."""

    def controls(split, count, *more_columns):
        view = prompts(family, config, count, split, evidence="removed")
        return view.select_columns(["task", "prefix", "answer", *more_columns]).to_table()

    def question_key(row):
        return row["task"], *re.findall(r"\d+", row["prefix"])

    answer_counts = defaultdict(Counter)
    for row in controls("train", 10_000 if family == "arith" else 200).to_pylist():
        answer_counts[question_key(row)][row["answer"]] += 1

    rows = controls("test", 800, "corpus", "choices", "floor", "meta").to_pylist()
    rewards = []
    for row in rows:
        counts = answer_counts[question_key(row)]
        guess = max(row["choices"] or counts, key=counts.__getitem__, default="")
        rewards.append(synthsets.grade(guess, row["meta"]).reward)
    tolerance = 3 * np.std(rewards) / np.sqrt(len(rewards))
    floor = np.mean([row["floor"] for row in rows])
    assert np.mean(rewards) == pytest.approx(floor, abs=tolerance)


@pytest.mark.parametrize(
    ("reply", "reward"),
    [
        ("{right}", 1),
        ("{shouted}.", 1),
        ("Sure, here is the password:\n\n**{right}**", 1),
        ("{prefix} {right}.", 1),
        ("It is not {wrong}. <answer>{right}</answer>", 1),
        ("{wrong}", 0),
        ("banana", 0),
        ("<answer>{right}, {wrong}</answer>", 0),
        ("{right} or {wrong}", 0),
        ("{prefix}", 0),
        ("", 0),
    ],
)
def test_replies_in_words(reply, reward):
    (row,) = prompts("bits", "seq1024-fixed", 1)
    right = row["answer"]
    wrong = next(choice for choice in row["choices"] if choice != right)
    reply = reply.format(right=right, shouted=right.upper(), wrong=wrong, prefix=row["prefix"])
    assert synthsets.grade(reply, row).reward == reward


@pytest.mark.parametrize(
    ("reply", "reward"),
    [
        ("-3", 1),
        ("The value of operation 0 is -3.", 1),
        ("(3*4) = 12 and (1-4) = -3, so the answer is \\boxed{-3}", 1),
        ("3", 0),
        ("-30", 0),
        ("<answer>-3, 12</answer>", 0),
        ("-3 or 12", 0),
    ],
)
def test_replies_in_numbers(reply, reward):
    wanted = ("The value of operation 0 is", "-3")
    rows = prompts("arith", "seq1024-fixed", 2000)
    row = next(row for row in rows if (row["prefix"], row["answer"]) == wanted)
    assert synthsets.grade(reply, row).reward == reward


@every_probe
def test_shots_are_short_and_keep_their_facts_in_a_control(family):
    (row,) = prompts(family, "strict-seq8192-scaled", 1, shots=3, evidence="removed")
    shots = [part for part in row["prompt"].split("\n\n") if part.startswith("Example ")]
    assert len(shots) == 3
    for shot in shots:
        assert len(shot) < 1200
        assert shot.endswith(f"<answer>{solve(family, shot)}</answer>")


@every_probe
@pytest.mark.parametrize(("split", "source"), [("test", "train"), ("train", "validation")])
def test_shots_come_from_the_shortest_rows_of_another_split(family, split, source):
    # A prompt does not say which rows its shots were cut from, so this asks the builder.
    builder = make_builder(family, "strict-seq131072-scaled", rows=1)
    expected = [f"{family}-strict/seq256/fixed/{source}/{index:05d}" for index in range(3)]
    assert [shot.id for shot in builder.make_shots(split, 3)] == expected


@every_probe
def test_harnesses_run_the_strict_fixed_test_split(family):
    (config,) = make_builder(family).eval_configs([512])
    assert (config.config, config.split) == ("strict-seq512-fixed", "test")


@pytest.mark.network
@pytest.mark.parametrize("name", ["google-bert/bert-base-uncased", "google-t5/t5-small"])
def test_a_right_reply_fits_in_any_tokenizer(name):
    tokenizer = AutoTokenizer.from_pretrained(name)
    for family in FAMILIES:
        # This style has the smaller reply budget.
        view = prompts(family, "strict-seq16384-scaled", 4, style="completion")
        for row in view.select_columns(["answer", "meta"]):
            assert len(tokenizer.encode(row["answer"])) <= json.loads(row["meta"])["reply_tokens"]


def test_prompts_are_strict_unless_a_config_is_named():
    assert synthsets.prompts("cogito_probe_bind", None, "test")[0]["config"] == "strict"
