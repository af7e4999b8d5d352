"""How `synthsets.grade` reads the answer from a reply."""

import json

import pytest

import synthsets

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")
# The marks with which gpt-oss starts its thinking, and its answer.
ANALYSIS = "<|channel|>analysis<|message|>"
FINAL = "<|end|><|start|>assistant<|channel|>final<|message|>"
# Made by synthsets 0.3.0, in which the reply "15" earns 1.
VERSION_1_ROW = {
    "corpus": "zoology_multihop",
    "config": "N2-H1-V16",
    "id": "test-0",
    "task": "hop1",
    "prompt": (
        'You are given a list of links between numbers, in no particular order. The link "A -> B" '
        "leads from A to B, and never back. To follow a chain, take the link that leads from the "
        "starting number, then the link that leads from the number you reached, and so on. The "
        "chain ends at the first number from which no link leads.\n\nLinks:\n10 -> 12\n13 -> 15\n\n"
        "Follow the chain that starts at 13. At which number does it end? Reply with that number "
        "alone."
    ),
    "answer": "15",
    "floor": 0.5,
    "meta": (
        '{"version": "1.1", "window": null, "reply_tokens": 96, "grading": {"key": 13, "end": 15}}'
    ),
}


@pytest.fixture(scope="module")
def chain_row():
    row = synthsets.prompts("zoology_multihop", "N8-H2-V4096", "test")[0]
    assert row["answer"] == "2653"
    return row


@pytest.fixture(scope="module")
def arithmetic_row():
    row = synthsets.prompts("cogito_probe_arith", "strict-seq1024-fixed", "test")[2]
    assert row["answer"] == "40"
    return row


@pytest.fixture(scope="module")
def colour_row():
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
def test_the_answer_is_found_in_each_form_of_reply(reply, chain_row):
    assert synthsets.grade(reply, chain_row)[:2] == (1, "answered")
    assert synthsets.grade(reply.replace("653", "654"), chain_row)[:2] == (0, "answered")


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ("900, or perhaps 2653", "unreadable"),
        ("I pass **2653** on the way and stop at 900.", "unreadable"),
        ("900\n\nNext puzzle: start at 2653", "unreadable"),
        ("It could well end at 2653", "unreadable"),
        ("", "unreadable"),
        ("Either \\boxed{900} or \\boxed{2653}", "unreadable"),
        ("\\boxed{900}, \\boxed{2653}", "unreadable"),
        ("<answer>900 or 2653</answer>", "unreadable"),
        ("<answer>900</answer> or <answer>2653</answer>", "unreadable"),
        ("<answer>2653, 900</answer>", "unreadable"),
        ("<answer>not 2653</answer>", "unreadable"),
        ("900\n2653", "unreadable"),
        ("<answer>The end of the chain from 2395 is 2653.</answer>", "unreadable"),
        ("\\boxed{2653} <answer>900</answer>", "answered"),
        ("Answer: 2653.5", "answered"),
        ("Answer: -2653", "answered"),
        ("Answer: 12,653", "answered"),
        ("Maybe the answer is 2653. Wait, let me check the", "cut_off"),
        ("<seed:think>Perhaps <answer>2653</answer>. Let me", "cut_off"),
        (f"{ANALYSIS}Could end at 2653", "cut_off"),
        ("<think><answer>2653</answer>", "cut_off"),
        ("[THINK]Answer: 2653", "cut_off"),
        ("<|channel>thought\nAnswer: 2653", "cut_off"),
    ],
)
def test_replies_that_earn_nothing(reply, status, chain_row):
    assert synthsets.grade(reply, chain_row)[:2] == (0, status)


def test_the_caller_can_say_that_thinking_was_opened_or_the_limit_reached(chain_row):
    def graded(reply, **hints):
        return synthsets.grade(reply, chain_row, **hints)

    assert graded("Hmm, it may end at 2653, but", opened_thinking=True) == (0, "cut_off", None)
    assert graded("Answer: 2653", opened_thinking=True) == (0, "cut_off", None)
    assert graded("Hmm.</think>Answer: 2653", opened_thinking=True) == (1, "answered", "2653")
    assert graded("First, the link from", at_limit=True) == (0, "cut_off", None)
    assert graded("<answer>26", at_limit=True)[:2] == (0, "cut_off")
    assert graded("<answer>900</answer>", at_limit=True) == (0, "answered", "900")
    assert graded("<answer>2653</answer>", at_limit=True) == (1, "answered", "2653")
    assert graded("<answer>2653</answer> That is it.", at_limit=True) == (0, "cut_off", "2653")
    assert graded("<answer>2653</answer> That is it") == (0, "cut_off", "2653")
    assert graded("<answer>2653</answer> That is it", at_limit=False) == (1, "answered", "2653")


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        ("3/4", ["3/4", "**3/4**.", "The result is 3/4."], ["3 4", "1/4", "\\boxed{3/4 or 1}"]),
        ("a*(b+c)", ["Answer: A*(B+C)"], ["a (b+c)", "Answer: a*b+c"]),
        ("0011", ["0011", "<answer>0011</answer>"], ["11", "Answer: 011"]),
        ("St. Louis", ["The answer is St. Louis. It is a city."], ["Answer: St. Paul"]),
        ("Rome, Oslo", ["rome and oslo", "ROME, OSLO."], ["Oslo, Rome", "Rome or Oslo"]),
        ("[]", ["[]", "<answer>[]</answer>"], ["[1]", "<answer></answer>"]),
    ],
)
def test_another_corpus_may_have_answers_of_any_form(answer, right, wrong):
    # The probes' `grade` compares the reply with the answer, as a user's own is likely to.
    meta = {"prefix": "The result is", "grading": {"answer": answer}}
    row = {"corpus": "cogito_probe_bits", "prompt": "", "answer": answer, "meta": meta}
    assert [synthsets.reward(reply, row) for reply in right] == [1] * len(right)
    assert [synthsets.reward(reply, row) for reply in wrong] == [0] * len(wrong)


@pytest.mark.parametrize(
    ("reply", "reward"),
    [("Answer: 40", 1), ("Answer: +40.", 1), ("40, so \\boxed{3.5}", 0), ("Answer: 0.40", 0)]
    + [(f"Answer: {dash}40", 0) for dash in "-\u2010\u2013\u2014\u2212"],
)
def test_a_number_is_read_whole(reply, reward, arithmetic_row):
    assert synthsets.reward(reply, arithmetic_row) == reward


def test_a_reply_may_quote_the_evidence_but_not_hedge_or_echo(colour_row):
    prompt = colour_row["prompt"]
    prefix = colour_row["prefix"]
    right = colour_row["answer"]
    wrong = next(choice for choice in colour_row["choices"] if choice != right)
    evidence = f"{prefix} {right}."
    for reply, reward in (
        (evidence, 1),
        (f"The text says: {evidence}\n<answer>{right.title()}</answer>", 1),
        (f"<answer>{evidence}</answer>", 1),
        (f"{prefix} {wrong}.", 0),
        (f"{prefix} {right} or {wrong}.", 0),
        (f"<answer>{wrong}/{right}</answer>", 0),
        (prompt, 0),
        (prompt.partition(evidence)[0] + evidence, 0),
    ):
        assert synthsets.reward(reply, colour_row) == reward, reply


def test_a_base_model_is_graded_on_our_question_and_not_on_one_that_it_invents():
    row = synthsets.prompts("zoology_multihop", "N8-H2-V4096", "test", style="completion")[0]
    reply = " {}.\n\nQuestion: Where does the next chain end?\nAnswer: {}"
    assert synthsets.reward(reply.format(2653, 900), row) == 1
    assert synthsets.reward(reply.format(900, 2653), row) == 0
    assert synthsets.reward(f"{row['prompt']} 2653", row) == 1


def test_a_row_may_be_json_text_or_its_meta_alone(chain_row):
    assert synthsets.grade("2653", json.dumps(chain_row)) == (1, "answered", "2653")
    assert synthsets.reward("2653", chain_row["meta"]) == 1
    assert synthsets.reward("900", chain_row["meta"]) == 0


@pytest.mark.parametrize("text", ["2653", "{", "[]"])
def test_text_that_is_not_a_json_object_is_refused_as_a_row(text):
    with pytest.raises(ValueError, match="must be one JSON object"):
        synthsets.reward("2653", text)


@pytest.mark.parametrize(
    "row",
    [VERSION_1_ROW, json.dumps(VERSION_1_ROW), VERSION_1_ROW["meta"]],
    ids=["dict", "json", "meta"],
)
def test_a_row_of_version_1_is_refused_with_the_upgrade_step(row):
    message = (
        r"version 1\.1 of the prompts was removed.*use version 2, or install synthsets 0\.3\.0"
    )
    with pytest.raises(ValueError, match=message):
        synthsets.grade("15", row)
