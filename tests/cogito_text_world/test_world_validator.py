"""The validator reads the text, and refuses each kind of broken world."""

import re

import pytest
from text_world_helpers import CORPUS, NAME, first_rows

import synthsets
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world import vocabulary

BOS = 1
SYLLABLE = "|".join(lang.SYLLABLES)
TOWN = r"[A-Z][a-z]{3}(?:bury|field|ford|mouth|port|stead|ton|wick)"


def encode(text):
    entries = vocabulary()
    ids = [BOS]
    for word in re.findall(r"\n\w+:| \w+|[.?]", f" {text}"):
        if word in entries:
            pieces = [word]
        else:
            pieces = re.fullmatch(rf"( (?i:{SYLLABLE}))({SYLLABLE})(\w+)", word).groups()
        ids += [entries.index(piece) for piece in pieces]
    return ids


def with_replacement(row, pattern, replacement):
    """Edit the row's text and its ids alike. The edit must keep the number of tokens."""
    text = re.sub(pattern, replacement, row["text"], count=1)
    assert text != row["text"]
    return row | {"text": text, "input_ids": encode(text)}


@pytest.mark.parametrize(
    ("task", "pattern", "replacement", "message"),
    [
        ("lookup", rf"({NAME}) lives in ({TOWN})", r"\1 moves to \2", r"must be \['home'\]"),
        ("lookup", rf"({NAME}) lives in ({TOWN})", r"\1 lives at \2", "no filler sentence may"),
        ("lookup", rf"(?s)({TOWN})(.*?){TOWN}", r"\1\2\1", "4 different values"),
        ("lookup", rf"(?s)({NAME})( lives.*?){NAME}( lives)", r"\1\2\1\3", "about 4 people"),
        ("lookup", rf"{NAME}( lives)", r"Bababi\1", "no one but its cast"),
        ("quote", r"The banner of (\w+) reads", r"\1 carries a banner reads", "about 4 people"),
        ("latest", r"(?s)lives in(.*?)moves to", r"moves to\1lives in", "the facts about"),
        ("compose", rf"of ({NAME}) is {NAME}", r"of \1 is \1", "one ring"),
        ("count", r"goes to the (?!stable)\w+", "goes to the stable", "two spots"),
        ("deduce", r"Each (\w+) is a \w+", r"Each \1 is a \1", "the facts about"),
        ("deduce", r"Each (\w+) is a (\w+)", r"Any \1 counts as \2", "the facts about"),
        ("deduce", rf"(?s)({NAME}) is a (\w+)", r"\1 counts as \2", "about 4 people"),
    ],
)
def test_the_validator_reads_the_facts(task, pattern, replacement, message):
    config = f"id-seq600-{task}"
    # The patterns assume the first template, and that "stable" would be a third spot.
    rows = first_rows(config, 40, cast=4)
    row = next(row for row in rows if row["form"] == 1 and "stable" not in row["text"])
    with pytest.raises(synthsets.InvalidRow, match=message):
        synthsets.validate(CORPUS, config, [with_replacement(row, pattern, replacement)], cast=4)


def test_another_persons_answer_is_refused():
    pairs = zip(first_rows("id-seq1024", 7), first_rows("id-seq1024", 7, ask="other"), strict=True)
    for row, other in pairs:
        start = row["answer_start"]
        wrong_row = row | {
            "answer": other["answer"],
            "labels": other["labels"],
            "text": row["text"].removesuffix(f"{row['answer']}.") + f"{other['answer']}.",
            "input_ids": row["input_ids"][:start] + other["input_ids"][start:],
        }
        with pytest.raises(synthsets.InvalidRow, match="what the facts say"):
            synthsets.validate(CORPUS, None, [wrong_row])


def test_a_control_row_with_facts_is_refused():
    for row in first_rows("id-seq1024", 7):
        with pytest.raises(synthsets.InvalidRow, match="must hold no fact"):
            synthsets.validate(CORPUS, None, [row | {"evidence": "removed"}], evidence="removed")


@pytest.mark.parametrize(("real_set", "claimed_set"), [("id", "train"), ("train", "id")])
def test_names_from_the_wrong_set_are_refused(real_set, claimed_set):
    claimed_config = f"{claimed_set}-seq256-lookup"
    (row,) = first_rows(f"{real_set}-seq256-lookup", 1, cast=4)
    row["id"] = first_rows(claimed_config, 1)[0]["id"]
    with pytest.raises(synthsets.InvalidRow, match="reserved for the test sets"):
        synthsets.validate(CORPUS, claimed_config, [row], cast=4)


def test_keyed_without_look_alike_names_is_refused():
    (row,) = first_rows("id-seq512-lookup", 1, cast=8)
    row |= {"task": "keyed", "id": row["id"].replace("lookup", "keyed")}
    with pytest.raises(synthsets.InvalidRow, match="look-alikes"):
        synthsets.validate(CORPUS, "id-seq512-keyed", [row], cast=8)
