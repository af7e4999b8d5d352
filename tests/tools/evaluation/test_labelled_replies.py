"""The model-labelled replies in `replies.yaml`, graded on a row with each form of answer."""

from functools import cache
from pathlib import Path

import pytest
import yaml

import synthsets

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")
REPLIES = yaml.safe_load(Path(__file__).with_name("replies.yaml").read_text(encoding="utf-8"))
# For each form: the corpus, config and split of a row, its right answer, and a wrong one.
FORMS = {
    "number": (("cogito_probe_arith", "strict-seq1024-fixed", "test"), "40", "17"),
    "count": (("cogito_text_world", "id-seq2048", "test"), "1", "3"),
    "word": (("cogito_probe_bits", "strict-seq1024-fixed", "test"), "frog", "cat"),
    "motto": (
        ("cogito_text_world", "id-seq2048", "test"),
        "peace freedom power silver",
        "duty faith unity courage",
    ),
    "set": (("extremal", "salem_spencer", "train"), "[1, 2, 4, 8, 9]", "[1, 2, 4, 7, 9]"),
    "squares": (("metaothello", "classic", "test"), "c8, f3, g8, h3", "a1, f3, g8"),
}
every_form = pytest.mark.parametrize("form", FORMS)


@cache
def row_of(form):
    (corpus, config, split), right, _ = FORMS[form]
    options = {"max_n": 9} if corpus == "extremal" else {}
    rows = synthsets.prompts(corpus, config, split, **options)[:16]
    return next(row for row in rows if row["answer"] == right)


def grades(form, templates, right, wrong):
    """Return the grade of each reply, by its text."""
    row = row_of(form)
    replies = [
        template.replace("{R}", right).replace("{W}", wrong).replace("{P}", row["prefix"])
        for template in templates
    ]
    return {reply: synthsets.grade(reply, row) for reply in replies}


def labelled(form, label):
    _, right, wrong = FORMS[form]
    return grades(form, REPLIES["any"][label] + REPLIES[form][label], right, wrong)


@every_form
def test_no_wrong_reply_is_paid(form):
    assert [reply for reply, grade in labelled(form, "wrong").items() if grade.reward] == []


@every_form
def test_every_right_reply_is_paid(form):
    graded = labelled(form, "right")
    assert [reply for reply, grade in graded.items() if grade[:2] != (1, "answered")] == []


@every_form
def test_a_well_formed_wrong_answer_counts_as_answered(form):
    _, right, wrong = FORMS[form]
    graded = grades(form, REPLIES["any"]["right"], wrong, right)
    assert [reply for reply, grade in graded.items() if grade[:2] != (0, "answered")] == []


@every_form
def test_a_right_answer_that_cannot_be_read_is_not_counted_as_a_wrong_one(form):
    graded = labelled(form, "loose")
    assert [reply for reply, grade in graded.items() if grade.status == "answered"] == []
