"""The text of a prompt. These tests use the probes, because their prompts have filler."""

import json
import re

import numpy as np
import pytest
from tiny_models import TOKENIZER
from transformers import AutoTokenizer

import synthsets
from synthsets.probes.prompting import words
from synthsets.prompting import filler
from synthsets.tokenizers.counting import DefaultCounter

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")
WORD_PROBES = [f"cogito_probe_{name}" for name in ("bits", "bind", "props")]
PROBES = [*WORD_PROBES, "cogito_probe_arith"]
WORD_KINDS = [kind for kind in vars(words).values() if isinstance(kind, words.Kind)]
# Any one sentence of filler.
FILLER_SENTENCE = re.compile(
    "".join(f"(?:{'|'.join(map(re.escape, slot))})" for slot in filler.SLOTS)
)


def prompt_rows(corpus, config="strict-seq1024-fixed", rows=30, **settings):
    return list(synthsets.prompts(corpus, config, "test", rows=rows, **settings))


def body_of(row):
    """Return the paragraph before the question, which holds the facts and the filler."""
    return row["prompt"].split("\n\n")[-2].removeprefix("Your task:\n")


def facts_of(row):
    return FILLER_SENTENCE.sub("", " " + body_of(row))


def solve_word_probe(row):
    facts = facts_of(row)
    prefix = row["prefix"]
    if row["task"] == "hop_friend_place":
        friend = re.search(rf"\b{prefix.removesuffix(' lives in')} is (\w+)", facts)[1]
        prefix = f"{friend} lives in"
    (answer,) = re.findall(rf"\b{prefix} (\w+)\.", facts)
    return answer


def bracket_spans(expression):
    """Return the positions of each pair of parentheses, in the order in which they close."""
    unclosed = []
    spans = []
    for position, character in enumerate(expression):
        if character == "(":
            unclosed.append(position)
        elif character == ")":
            spans.append((unclosed.pop(), position))
    return spans


def solve_arithmetic(row):
    name = re.search(r"Question:.* (\w+)'s expression", row["prompt"])[1]
    expression = re.search(rf"\b{name}'s expression is (\S+)\.", facts_of(row))[1]
    expression = expression.translate(str.maketrans("[]{}", "()()"))
    spans = bracket_spans(expression)
    # A question with no number is about the whole expression, whose brackets close last.
    asked = re.search(r"\d+", row["prefix"])
    number = int(asked[0]) if asked else -1
    if row["task"] == "match":
        _, closer = sorted(spans)[number]
        return str(closer)
    opener, closer = spans[number]
    return str(eval(expression[opener : closer + 1]))


def solve_from_text(row):
    return solve_word_probe(row) if row["corpus"] in WORD_PROBES else solve_arithmetic(row)


@pytest.mark.parametrize("corpus", PROBES)
@pytest.mark.parametrize(
    "config", ["seq1024-fixed", "strict-seq1024-fixed", "strict-seq8192-scaled"]
)
def test_the_text_alone_gives_the_answer(corpus, config):
    for row in prompt_rows(corpus, config):
        assert solve_from_text(row) == row["answer"]
        assert bool(row["choices"]) == (corpus in WORD_PROBES)


@pytest.mark.parametrize("corpus", PROBES)
def test_only_filler_differs_between_lengths_and_only_facts_in_the_control(corpus):
    short_rows = prompt_rows(corpus)
    long_rows = prompt_rows(corpus, "strict-seq4096-fixed")
    control_rows = prompt_rows(corpus, evidence="removed")
    for short, long, control in zip(short_rows, long_rows, control_rows, strict=True):
        assert facts_of(short) == facts_of(long) != ""
        assert facts_of(control) == ""
        assert len(long["prompt"]) > 3 * len(short["prompt"])
        for name in ("answer", "prefix", "choices", "depth"):
            assert short[name] == long[name] == control[name]
        assert json.loads(short["meta"])["asked"] == json.loads(long["meta"])["asked"]
    assert len({json.loads(row["meta"])["asked"] for row in short_rows}) > 1


def test_depth_is_the_position_of_the_evidence_and_is_uniform():
    rows = prompt_rows("cogito_probe_bits", "strict-seq4096-fixed", 64)
    for row in rows:
        body = body_of(row)
        assert body.index(row["prefix"]) / len(body) == pytest.approx(row["depth"], abs=0.03)
    counts = np.histogram([row["depth"] for row in rows], 4, (0, 1))[0]
    assert counts.tolist() == pytest.approx([16] * 4, abs=2)
    assert prompt_rows("zoology_multihop", "N8-H2-V4096", 1)[0]["depth"] is None


@pytest.mark.parametrize("corpus", PROBES)
@pytest.mark.parametrize("reply_tokens", [None, 900])
def test_a_prompt_leaves_the_reply_budget_free(corpus, reply_tokens):
    for row in prompt_rows(corpus, "strict-seq4096-fixed", 3, reply_tokens=reply_tokens):
        budget = json.loads(row["meta"])["reply_tokens"]
        if reply_tokens is not None:
            assert budget == reply_tokens
        assert 0.97 * 4096 <= DefaultCounter().prompt(row["prompt"]) + budget <= 4096


def test_evidence_that_cannot_fit_names_a_length_that_would():
    with pytest.raises(ValueError, match=r"cannot fit in 1,024 tokens") as refusal:
        prompt_rows(PROBES[1], reply_tokens=2000)
    length = re.search(r"a length of (\d+)", str(refusal.value))[1]
    assert len(prompt_rows(PROBES[1], f"strict-seq{length}-fixed", reply_tokens=2000)) == 30


@pytest.mark.parametrize("corpus", [*PROBES, "zoology_multihop"])
def test_shots_name_nothing_that_the_question_does(corpus):
    config = "N8-H2-V4096" if "zoology" in corpus else "strict-seq2048-fixed"
    vocabulary = {word for kind in WORD_KINDS for word in f"{kind.listed} {kind.spare}".split()}
    vocabulary.discard("chain")  # zoology's questions all speak of a chain of links

    def entities_in(text):
        tokens = re.findall(r"\w+", text)
        return {token for token in tokens if token in vocabulary or re.match(r"\d{3}", token)}

    for row in prompt_rows(corpus, config, shots=4):
        shots_text, task_text = row["prompt"].split("Your task:")
        in_shots = entities_in(shots_text)
        in_task = entities_in(task_text)
        assert in_shots and in_task
        assert not in_shots & in_task


def test_each_style_has_its_own_closing_line():
    (chat,) = prompt_rows(PROBES[0], rows=1, style="chat")
    (completion,) = prompt_rows(PROBES[0], rows=1, style="completion")
    assert chat["prompt"].endswith(" inside <answer></answer> tags.")
    assert completion["prompt"].endswith("?\nAnswer:")
    assert synthsets.reward(f" {completion['answer']}", completion) == 1


def test_no_word_is_in_two_lists_or_in_the_filler():
    vocabulary = []
    for kind in WORD_KINDS:
        vocabulary += [word.lower() for word in (*kind.first(600), *kind.spare.split())]
    assert len(set(vocabulary)) == len(vocabulary)
    assert not set(vocabulary) & set(re.findall(r"\w+", "".join(filler.PHRASES).lower()))


@pytest.mark.network
def test_each_choice_is_one_token():
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    choices = [word for kind in WORD_KINDS for word in kind.listed.split()]
    assert [word for word in choices if len(tokenizer.tokenize(f" {word}")) > 1] == []
