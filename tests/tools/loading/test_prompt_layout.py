"""Version 2 of the layout, on the probes, whose prompts have filler."""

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
KINDS = [kind for kind in vars(words).values() if isinstance(kind, words.Kind)]
FILLER = re.compile("".join(f"(?:{'|'.join(map(re.escape, slot))})" for slot in filler.SLOTS))


def rows_of(corpus, config="strict-seq1024-fixed", rows=30, **settings):
    return list(synthsets.prompts(corpus, config, "test", rows=rows, **settings))


def facts_of(row):
    return FILLER.sub("", " " + row["prompt"].split("\n\n")[-2].removeprefix("Your task:\n"))


def solved(row):
    """From the text alone."""
    text, prefix = facts_of(row), row["prefix"]
    if row["task"] == "hop_friend_place":
        friend = re.search(rf"\b{prefix.removesuffix(' lives in')} is (\w+)", text)[1]
        prefix = f"{friend} lives in"
    if "arith" not in row["corpus"]:
        (answer,) = re.findall(rf"\b{prefix} (\w+)\.", text)
        return answer
    name = re.search(r"Question:.* (\w+)'s expression", row["prompt"])[1]
    expression, opened, spans = re.search(rf"\b{name}'s expression is (\S+)\.", text)[1], [], []
    expression = expression.translate(str.maketrans("[]{}", "()()"))
    for at, character in enumerate(expression):
        if character == "(":
            opened.append(at)
        elif character == ")":
            spans.append((opened.pop(), at))
    number = int(found[0]) if (found := re.search(r"\d+", prefix)) else -1
    if row["task"] == "match":
        return str(sorted(spans)[number][1])
    return str(eval(expression[spans[number][0] : spans[number][1] + 1]))


@pytest.mark.parametrize("corpus", PROBES)
@pytest.mark.parametrize(
    "config", ["seq1024-fixed", "strict-seq1024-fixed", "strict-seq8192-scaled"]
)
def test_the_text_alone_gives_the_answer(corpus, config):
    for row in rows_of(corpus, config):
        assert solved(row) == row["answer"]
        assert bool(row["choices"]) == (corpus in WORD_PROBES)


@pytest.mark.parametrize("corpus", PROBES)
def test_only_filler_differs_between_lengths_and_only_facts_in_the_control(corpus):
    short, long = rows_of(corpus), rows_of(corpus, "strict-seq4096-fixed")
    controls = rows_of(corpus, evidence="removed")
    for one, other, control in zip(short, long, controls, strict=True):
        assert facts_of(one) == facts_of(other) != facts_of(control) == ""
        assert len(other["prompt"]) > 3 * len(one["prompt"])
        for name in ("answer", "prefix", "choices", "depth"):
            assert one[name] == other[name] == control[name]
        assert json.loads(one["meta"])["asked"] == json.loads(other["meta"])["asked"]
    assert len({json.loads(row["meta"])["asked"] for row in short}) > 1


def test_depth_is_where_the_evidence_lies_and_is_even():
    rows = rows_of("cogito_probe_bits", "strict-seq4096-fixed", 64)
    for row in rows:
        body = row["prompt"].split("\n\n")[-2]
        assert body.index(row["prefix"]) / len(body) == pytest.approx(row["depth"], abs=0.03)
    counts = np.histogram([row["depth"] for row in rows], 4, (0, 1))[0]
    assert counts.tolist() == pytest.approx([16] * 4, abs=2)
    assert rows_of("zoology_multihop", "N8-H2-V4096", 1)[0]["depth"] is None


@pytest.mark.parametrize("corpus", PROBES)
@pytest.mark.parametrize("room", [None, 900])
def test_a_prompt_leaves_the_room_for_its_reply(corpus, room):
    for row in rows_of(corpus, "strict-seq4096-fixed", 3, reply_tokens=room):
        kept = json.loads(row["meta"])["reply_tokens"]
        assert kept == (room or kept)
        assert 0.97 * 4096 <= DefaultCounter().prompt(row["prompt"]) + kept <= 4096


def test_evidence_that_cannot_fit_names_a_length_that_would():
    with pytest.raises(ValueError, match=r"cannot fit in 1,024 tokens") as refusal:
        rows_of(PROBES[1], reply_tokens=2000)
    length = re.search(r"a length of (\d+)", str(refusal.value))[1]
    assert len(rows_of(PROBES[1], f"strict-seq{length}-fixed", reply_tokens=2000)) == 30


@pytest.mark.parametrize("corpus", [*PROBES, "zoology_multihop"])
def test_shots_name_nothing_that_the_question_does(corpus):
    config = "N8-H2-V4096" if "zoology" in corpus else "strict-seq2048-fixed"
    drawn = {word for kind in KINDS for word in f"{kind.listed} {kind.spare}".split()}
    drawn -= {"chain"}  # of links
    for row in rows_of(corpus, config, shots=4):
        shots, task = (
            {word for word in re.findall(r"\w+", part) if word in drawn or re.match(r"\d{3}", word)}
            for part in row["prompt"].split("Your task:")
        )
        assert shots and task and not shots & task


def test_each_style_closes_its_own_way():
    chat, completion = (
        rows_of(PROBES[0], rows=1, style=each)[0] for each in ("chat", "completion")
    )
    assert chat["prompt"].endswith(" inside <answer></answer> tags.")
    assert completion["prompt"].endswith("?\nAnswer:")
    assert synthsets.reward(f" {completion['answer']}", completion) == 1


def test_no_word_serves_twice():
    drawn = [word.lower() for kind in KINDS for word in (*kind.first(600), *kind.spare.split())]
    assert len(set(drawn)) == len(drawn)
    assert not set(drawn) & set(re.findall(r"\w+", "".join(filler.PHRASES).lower()))


@pytest.mark.network
def test_ranking_takes_one_token_a_choice():
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    listed = [word for kind in KINDS for word in kind.listed.split()]
    assert [word for word in listed if len(tokenizer.tokenize(f" {word}")) > 1] == []
