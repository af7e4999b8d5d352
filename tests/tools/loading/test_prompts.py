"""`synthsets.prompts`: every corpus's contract, the window, and the cache key."""

import json
from functools import partial

import audits
import numpy as np
import pytest
from support import CORPORA_WITH_PROMPTS, python
from tiny_models import TOKENIZER
from transformers import AutoTokenizer

import synthsets
from synthsets._core.registry import builder_class
from synthsets.testing import PromptCase, PromptContract
from synthsets.tokenizers.loading import DEFAULT_TOKENIZER

PROBES = [corpus for corpus in synthsets.corpora() if "_probe_" in corpus]
SMALL = {"max_n": 60}
MORE_CASES = [
    PromptCase("cogito_probe_arith", "seq4096", "test", "11bbf0936d2c80d8"),
    PromptCase("cogito_probe_arith", "strict-seq4096", "test", "9e37021cf225f61b"),
    PromptCase("cogito_probe_bind", "strict-seq4096", "test", "19498d0cf53ded2d"),
    PromptCase("cogito_probe_bits", "strict-seq4096", "test", "2c27a9987e2c9ffa"),
    PromptCase("cogito_probe_props", "seq4096", "test", "3415372d4b777f1c"),
    PromptCase("extremal", "gemma4_ssset_roots", "train", "6479d5fd8b847a46", SMALL),
    PromptCase("metaothello", "classic_delflank", "test", "8b12d7a95a1e29c6"),
    PromptCase("metaothello", "othello_gpt", "test", "ca58cb25a2241510"),
]


class TestPrompts(PromptContract):
    CASES = [*audits.CASES, *MORE_CASES]

    test_no_baseline_beats_the_floor = None  # test_audit.py checks this as it makes each table

    def test_every_registered_corpus_has_cases(self):
        assert {case.corpus for case in audits.CASES} == set(CORPORA_WITH_PROMPTS)


pytest.mark.slow(PromptContract.test_a_very_long_reply_is_graded)


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(TOKENIZER)


def prompt_tokens(tokenizer, row):
    text = row["prompt"]
    if tokenizer.chat_template:
        messages = [{"role": "user", "content": text}]
        text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    return len(tokenizer(text, verbose=False)["input_ids"])


@pytest.mark.network
@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [TOKENIZER, "google-bert/bert-base-uncased", "google-t5/t5-small", None]
)
def test_a_prompt_and_its_reply_fill_the_window(name):
    tokenizer = AutoTokenizer.from_pretrained(name or DEFAULT_TOKENIZER)
    for corpus in PROBES:
        for config, shots in (("strict-seq4096", 0), ("seq4096", 2), ("strict-seq16384-scaled", 1)):
            make_view = partial(synthsets.prompts, corpus, config, "test", shots=shots, rows=2)
            if name:
                view = make_view(tokenizer=tokenizer)
            else:
                with pytest.warns(match="counted in HuggingFaceTB"):
                    view = make_view()
            for row in view:
                meta = json.loads(row["meta"])
                total = prompt_tokens(tokenizer, row) + meta["reply_tokens"]
                assert 0.9 * meta["window"] <= total <= meta["window"]
                assert len(tokenizer(row["answer"])["input_ids"]) <= meta["reply_tokens"]


@pytest.mark.network
@pytest.mark.parametrize("corpus", PROBES)
def test_a_shorter_prompt_loses_filler_and_keeps_every_fact(corpus, tokenizer):
    def prompt(length, **settings):
        config = f"strict-seq{length}-fixed"
        view = synthsets.prompts(corpus, config, "test", tokenizer=tokenizer, **settings)
        return view[3]["prompt"]

    short = prompt(1024)
    long = prompt(4096)
    large_reply = prompt(4096, reply_tokens=2000)
    assert len(short) < len(large_reply) < len(long)
    (item,) = builder_class(corpus).recipe("strict-seq1024-fixed").make_items("test", np.array([3]))
    for text in (short, long, large_reply):
        assert [fact for fact in item.facts if fact not in text] == []
    with pytest.raises(ValueError, match=r"evidence of .* cannot fit in 1,024 tokens"):
        prompt(1024, reply_tokens=1000)


@pytest.mark.network
@pytest.mark.parametrize(("length", "questions"), [(131072, 1), (16384, 16)])
def test_a_long_text_is_encoded_once(length, questions, tokenizer, monkeypatch):
    settings = {"tokenizer": tokenizer, "questions": questions}
    view = synthsets.prompts("cogito_probe_bits", f"strict-seq{length}-fixed", "test", **settings)
    encoded_lengths = []
    encode = type(tokenizer).__call__

    def recording_encode(self, text, **keywords):
        encoded_lengths.append(len(text))
        return encode(self, text, **keywords)

    # The class is patched because the view holds a copy of the tokenizer.
    monkeypatch.setattr(type(tokenizer), "__call__", recording_encode)
    prompt = view[:questions]["prompt"][0]
    assert len(prompt) < sum(encoded_lengths) < 1.1 * len(prompt)


@pytest.mark.network
def test_the_fingerprint_tells_tokenizers_and_settings_apart(tokenizer):
    def fingerprint(tokenizer=tokenizer, **settings):
        view = synthsets.prompts(PROBES[0], "seq1024", "test", tokenizer=tokenizer, **settings)
        return view.fingerprint

    with_other_template = AutoTokenizer.from_pretrained(TOKENIZER)
    with_other_template.chat_template = "Think well. " + with_other_template.chat_template
    fingerprints = [
        fingerprint(),
        fingerprint(tokenizer=with_other_template),
        fingerprint(shots=1),
        fingerprint(questions=2),
        fingerprint(questions=3),
        fingerprint(reply_tokens=99),
        fingerprint(seed=1),
        fingerprint(style="completion"),
        fingerprint(evidence="removed"),
    ]
    assert len(set(fingerprints)) == len(fingerprints)
    assert fingerprint(tokenizer=TOKENIZER) == fingerprint()


@pytest.mark.network
def test_changing_the_chat_template_affects_only_later_views():
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)

    def make_view():
        return synthsets.prompts(PROBES[0], "seq2048-fixed", "test", tokenizer=tokenizer, rows=2)

    earlier_view = make_view()
    expected = list(earlier_view)
    # This gives the same text as before for an empty message, and repeats any other three times.
    tokenizer.chat_template = tokenizer.chat_template.replace("['content']", "['content'] * 3")
    assert earlier_view.to_dataset().to_list() == expected
    for row in make_view().to_dataset():
        assert 1800 < prompt_tokens(tokenizer, row) < 2048


@pytest.mark.slow
def test_the_default_needs_no_network_and_no_transformers():
    code = """
import sys, synthsets
row = synthsets.prompts("cogito_probe_bind", "strict-seq4096", "test")[0]
print(synthsets.reward(row["answer"], row), "transformers" in sys.modules)
"""
    assert python(code, env={"HF_HUB_OFFLINE": 1}).split() == ["1.0", "False"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shots": -1}, "shots must be an integer from 0 to 64"),
        ({"questions": 0}, "questions must be an integer from 1 to 1,024, not 0"),
        ({"questions": True}, "questions must be an integer .* not True"),
        ({"questions": 2.5}, "questions must be an integer .* not 2.5"),
        ({"questions": 1025}, "questions must be an integer .* not 1025"),
        ({"version": "3"}, "unknown version '3'"),
        ({"style": "verse"}, "unknown style 'verse'"),
        ({"version": "1.1"}, r"was removed.*install synthsets 0\.3\.0 \(commit f718f7d\)"),
        ({"version": 1}, "version 1 of the prompts was removed"),
        ({"reply_tokens": 0}, "reply_tokens must be an integer of at least 1"),
        ({"tokenizer": 7}, "tokenizer must be a tokenizer, a Hub name or a local folder, not 7"),
        ({"tokenizer": "./no/such"}, "cannot load the tokenizer './no/such'"),
    ],
)
def test_bad_input_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        synthsets.prompts(PROBES[0], "seq1024", "test", **settings)
