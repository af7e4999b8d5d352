import json

import pytest

import synthsets

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")
ANALYSIS = "<|channel|>analysis<|message|>"
FINAL = "<|end|><|start|>assistant<|channel|>final<|message|>"


@pytest.fixture(scope="module")
def chain():
    row = synthsets.prompts("zoology_multihop", "N8-H2-V4096", "test")[0]
    assert row["answer"] == "2653"
    return row


@pytest.fixture(scope="module")
def arithmetic():
    config = "strict-seq1024-fixed"
    row = synthsets.prompts("cogito_probe_arith", config, "test")[2]
    assert row["answer"] == "40"
    return row


@pytest.fixture(scope="module")
def colour():
    view = synthsets.prompts("cogito_probe_bind", "strict-seq1024-fixed", "test")
    return next(row for row in view if row["task"] == "attr_color")


@pytest.mark.parametrize(
    "reply",
    [
        "<answer>2653</answer>",
        "<answer>900</answer> No: <answer>2653</answer>. It is not \\boxed{900}.",
        "<answer>2653",
        "Answer: 2,653",
        "Answer: 2653.0",
        "\\boxed{2{,}653}",
        "\\boxed{2653} and so \\boxed{2653}",
        "The answer is 900. Wait, the final answer is **2653**, because 900 leads on.",
        "900 leads on.\n\n**2653**",
        "```\n2653\n```",
        "<think>900?</think>2653",
        "[THINK]900?[/THINK]2653",
        "900?</think>\n2653",
        f"{ANALYSIS}Answer: 900{FINAL}2653<|return|>",
        "analysisWe get Answer: 900.assistantfinal2653",
        "<|channel>thought\nAnswer: 900<channel|>2653<turn|>",
    ],
)
def test_right_replies(reply, chain):
    assert synthsets.grade(reply, chain)[:2] == (1, "answered")
    assert synthsets.grade(reply.replace("653", "654"), chain)[:2] == (0, "answered")


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ("900, or perhaps 2653", "unreadable"),
        ("I pass **2653** on the way and stop at 900.", "unreadable"),
        ("900\n\nNext puzzle: start at 2653", "unreadable"),
        ("It could well end at 2653", "unreadable"),
        ("", "unreadable"),
        ("Either \\boxed{900} or \\boxed{2653}", "answered"),
        ("\\boxed{900}, \\boxed{2653}", "answered"),
        ("<answer>900 or 2653</answer>", "answered"),
        ("<answer>900</answer> or <answer>2653</answer>", "answered"),
        ("<answer>2653, 900</answer>", "answered"),
        ("<answer>not 2653</answer>", "answered"),
        ("\\boxed{2653} <answer>900</answer>", "answered"),
        ("Answer: 2653.5", "answered"),
        ("Answer: -2653", "answered"),
        ("Answer: 12,653", "answered"),
        ("900\n2653", "answered"),
        (f"{ANALYSIS}Could end at 2653", "cut_off"),
        ("<think><answer>2653</answer>", "cut_off"),
        ("[THINK]Answer: 2653", "cut_off"),
        ("<|channel>thought\nAnswer: 2653", "cut_off"),
    ],
)
def test_replies_that_earn_nothing(reply, status, chain):
    assert synthsets.grade(reply, chain)[:2] == (0, status)


def test_what_only_an_adapter_knows(chain):
    def graded(reply, **known):
        return synthsets.grade(reply, chain, **known)

    assert graded("Hmm, it may end at 2653, but", opened_thinking=True) == (0, "cut_off", None)
    assert graded("Answer: 2653", opened_thinking=True) == (0, "cut_off", None)
    assert graded("Hmm.</think>Answer: 2653", opened_thinking=True) == (1, "answered", "2653")
    assert graded("First, the link from", at_limit=True) == (0, "cut_off", None)
    assert graded("<answer>26", at_limit=True)[:2] == (0, "cut_off")
    assert graded("<answer>900</answer> since", at_limit=True) == (0, "answered", "900")


@pytest.mark.parametrize(
    ("reply", "earned"),
    [("Answer: 40", 1), ("Answer: +40.", 1), ("40, so \\boxed{3.5}", 0), ("Answer: 0.40", 0)]
    + [(f"Answer: {dash}40", 0) for dash in "-\u2010\u2013\u2014\u2212"],
)
def test_a_number_is_read_whole(reply, earned, arithmetic):
    assert synthsets.reward(reply, arithmetic) == earned


def test_a_reply_may_quote_the_evidence_but_not_hedge_or_echo(colour):
    right, prefix = colour["answer"], colour["prefix"]
    wrong = next(each for each in colour["choices"] if each != right)
    for reply, earned in (
        (f"{prefix} {right}.", 1),
        (f"The text says: {prefix} {right}.\n<answer>{right.title()}</answer>", 1),
        (f"<answer>{prefix} {right}.</answer>", 1),
        (f"{prefix} {wrong}.", 0),
        (f"{prefix} {right} or {wrong}.", 0),
        (f"<answer>{wrong}/{right}</answer>", 0),
        (colour["prompt"], 0),
        (colour["prompt"].partition(f"{prefix} {right}.")[0] + f"{prefix} {right}.", 0),
    ):
        assert synthsets.reward(reply, colour) == earned, reply


def test_a_row_as_one_string(chain):
    assert synthsets.grade("2653", json.dumps(chain)) == (1, "answered", "2653")
    for text in ("2653", "{", "[]"):
        with pytest.raises(ValueError, match="must be one JSON object"):
            synthsets.reward("2653", text)
    if "choices" in chain:
        assert [synthsets.reward(reply, chain["meta"]) for reply in ("2653", "900")] == [1, 0]
    else:
        with pytest.raises(ValueError, match="give the whole row"):
            synthsets.reward("2653", chain["meta"])
