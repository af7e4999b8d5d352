import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_impl import text_world as plain
from support import rows_digest

import synthsets
from synthsets.cogito_text_world import CogitoTextWorld, vocabulary
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.filler_words import GRAMMAR

CORPUS = "cogito_text_world"
NAME = r"[A-Z][aeiou](?:[a-z][aeiou]){2}\b"


def rows_of(config, count=28, **options):
    split = "train" if config.startswith("train") else "test"
    return synthsets.generate(CORPUS, config, split, range(count), **options).to_pylist()


def least_length(name, task="", **options):
    try:
        CogitoTextWorld.recipe(f"{name}-seq64{task and '-'}{task}", **options)
    except ValueError as refusal:
        return int(re.search(r"least length that serves is (\d+)", str(refusal))[1])
    return 64


@st.composite
def dialled(draw):
    task, options = draw(st.sampled_from(lang.TASKS)), {}
    if draw(st.booleans()):
        most = {"quote": 32, "count": 11, "deduce": 16}.get(task, 64)
        cast = options["cast"] = draw(st.sampled_from([2, 3, 7, most]))
        if task in ("latest", "compose", "deduce"):
            options["steps"] = min(
                draw(st.sampled_from([1, 3, 16])), 16 if task != "compose" else cast - 1
            )
    return draw(st.sampled_from(["train", "id", "harder", "paraphrase"])), task, options


TWINS = st.sampled_from([{}, {}, {"ask": "other"}, {"evidence": "removed"}])


@given(dialled(), st.sampled_from([0, 0, 1, 9, 300]), TWINS, st.integers(0, 10**15 - 4))
def test_rows_equal_the_plain_twin_and_are_valid(named, spare, twin, first):
    (name, task, options), numbers = named, range(first, first + 3)
    length, split = (
        least_length(name, task, **options) + spare,
        "train" if name == "train" else "test",
    )
    builder = CogitoTextWorld.recipe(f"{name}-seq{length}-{task}", rows=10**15, **options, **twin)
    builder.validate(table := builder.table(split, numbers))
    expected = [plain.row(name, length, task, split, at, **options, **twin) for at in numbers]
    assert table.select(list(expected[0])).to_pylist() == expected


@pytest.mark.parametrize(
    ("config", "split", "digest"),
    [
        ("train-seq1024", "train", "fe251e837cad2990"),
        ("train-seq1024", "validation", "ecc9b6ce635dda08"),
        ("harder-seq4096", "test", "202b2c7f6950219b"),
        ("paraphrase-seq4096", "test", "ceae8a7f59f44f48"),
    ],
)
def test_every_set_is_pinned(config, split, digest):
    assert rows_digest(synthsets.generate(CORPUS, config, split, range(70))) == digest


def test_tasks_take_turns_and_ids_spell_the_text():
    entries = vocabulary()
    for at, row in enumerate(rows_of("id-seq695", 14)):
        assert (row["task"], row["world"]) == (lang.TASKS[at % 7], at // 7)
        assert row["text"] == plain.row("id", 695, row["task"], "test", at // 7)["text"]
        assert "".join(entries[token] for token in row["input_ids"][1:]) == f" {row['text']}"
    assert len(set(entries)) == len(entries) <= 1024


@pytest.mark.parametrize(
    ("name", "least"), [("train", 971), ("id", 695), ("paraphrase", 800), ("harder", 1667)]
)
def test_the_least_length_is_named_and_serves(name, least):
    assert least_length(name) == least
    synthsets.validate(CORPUS, f"{name}-seq{least}", rows_of(f"{name}-seq{least}", 140))
    with pytest.raises(ValueError, match="cannot fit"):
        rows_of(f"{name}-seq{least - 1}")


@pytest.mark.slow
def test_the_longest_row_is_valid():
    builder = CogitoTextWorld.recipe(f"harder-seq{2**20}-latest", cast=64)
    builder.validate(builder.table("test", [0]))


def test_a_world_is_the_same_at_every_length_in_paraphrase_and_in_its_twins():
    def changed(others):
        pairs = zip(rows_of("id-seq1024"), others, strict=True)
        return [{name for name in row if row[name] != other[name]} for row, other in pairs]

    tokens = {"text", "input_ids"}
    assert changed(rows_of("id-seq1024", evidence="removed")) == [tokens | {"evidence"}] * 28
    longer = tokens | {"id", "seq_len", "labels", "answer_start"}
    assert changed(rows_of("id-seq2000")) == [longer] * 28
    assert set().union(*changed(rows_of("paraphrase-seq1024"))) == tokens | {"id", "form", "prefix"}
    for row, other in zip(rows_of("id-seq1024"), rows_of("id-seq1024", ask="other"), strict=True):
        asked, also = (each["text"].partition("\nAnswer")[0] for each in (row, other))
        assert re.split(NAME, asked) == re.split(NAME, also) and row["answer"] != other["answer"]
        assert asked.partition("\n")[0] == also.partition("\n")[0]


def test_dials_forms_and_depths_are_drawn_evenly():
    view = synthsets.view(CORPUS, "train-seq588-deduce", "train")[:5200]
    for name, values in (("cast", range(4, 17)), ("steps", (1, 2)), ("form", range(1, 5))):
        counts = Counter(view[name].tolist())
        assert counts == pytest.approx(dict.fromkeys(values, 5200 / len(values)), rel=0.16)
    depths = synthsets.view(CORPUS, "train-seq256-lookup", "train")[:5000]["depth"]
    assert np.histogram(depths, 5, (0, 1))[0] == pytest.approx([1000] * 5, rel=0.1)


def test_the_lists_share_no_word_and_spell_no_invented_one():
    def words(texts):
        return set(re.findall(r"[a-z]{2,}", " ".join(texts).lower()))

    lists = [lang.MOTTO_WORDS, lang.SPOTS, lang.ADJECTIVES, lang.NUMBERS[2:]]
    assert [len(set(each)) for each in (lang.SYLLABLES, lang.ENDINGS, *lists)] == [
        80,
        8,
        32,
        6,
        16,
        9,
    ]
    forms, filler = words(sum(lang.FORMS.values(), ())), words(sum(GRAMMAR, ()))
    listed = Counter(word for each in (*lists, forms | filler) for word in each)
    assert max(listed.values()) == 1 and len(filler) >= 200 and not filler & {"zero", "one"}
    syllable = "|".join(lang.SYLLABLES)
    invented = re.compile(f"(?:{syllable}){{2}}(?:{syllable}|{'|'.join(lang.ENDINGS)})")
    assert not list(filter(invented.fullmatch, listed))
    paraphrases = words(each[4] for each in lang.FORMS.values())
    asked = (lang.asking(task, 1, 1)[0] for task in lang.TASKS)
    assert paraphrases <= words(
        [*asked, *(form for each in lang.FORMS.values() for form in each[:4])]
    )


def test_filler_is_varied_names_the_cast_evenly_and_fits_no_form():
    (row,) = rows_of("id-seq220000-lookup", 1, evidence="removed")
    sentences = re.findall(r"[A-Z][^.]*\.", row["text"].partition("\n")[0])[:20_000]
    named = Counter(re.findall(NAME, " ".join(sentences)))
    assert len(named) == 12 and max(named.values()) < 1.25 * min(named.values())
    assert len(sentences) == 20_000 and 1 / 3 < named.total() / 20_000 < 2 / 3
    assert len({re.sub(NAME, "N", each) for each in sentences}) >= 10_000
    any_words = dict.fromkeys("NMKJPSAW", ".+")
    forms = [lang.filled(re.escape(f), any_words) for each in lang.FORMS.values() for f in each]
    assert not list(filter(re.compile("|".join(forms)).fullmatch, sentences))


def retold(row, old, new):
    """With other words of as many tokens, in the text and the ids alike."""
    entries, text = vocabulary(), re.sub(old, new, row["text"], count=1)
    assert text != row["text"]
    syllable, ids = "|".join(lang.SYLLABLES), [1]
    for word in re.findall(r"\n\w+:| \w+|[.?]", f" {text}"):
        parts = re.fullmatch(rf"( (?i:{syllable}))({syllable})(\w+)", word)
        ids += map(entries.index, [word] if word in entries else parts.groups())
    return row | {"text": text, "input_ids": ids}


TOWN = r"[A-Z][a-z]{3}(?:bury|field|ford|mouth|port|stead|ton|wick)"


@pytest.mark.parametrize(
    ("task", "old", "new", "message"),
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
def test_the_validator_reads_the_facts(task, old, new, message):
    config, options = f"id-seq600-{task}", {"cast": 4}
    rows = rows_of(config, 40, **options)
    row = next(each for each in rows if each["form"] == 1 and "stable" not in each["text"])
    with pytest.raises(synthsets.InvalidRow, match=message):
        synthsets.validate(CORPUS, config, [retold(row, old, new)], **options)


def test_the_validator_answers_the_question_and_finds_facts_in_a_control():
    pairs = zip(rows_of("id-seq1024", 7), rows_of("id-seq1024", 7, ask="other"), strict=True)
    for row, other in pairs:
        start = row["answer_start"]
        lie = row | {"answer": other["answer"], "labels": other["labels"]}
        lie["text"] = row["text"].rpartition(":")[0] + ":" + other["text"].rpartition(":")[2]
        lie["input_ids"] = row["input_ids"][:start] + other["input_ids"][start:]
        with pytest.raises(synthsets.InvalidRow, match="what the facts say"):
            synthsets.validate(CORPUS, None, [lie])
        with pytest.raises(synthsets.InvalidRow, match="must hold no fact"):
            synthsets.validate(CORPUS, None, [row | {"evidence": "removed"}], evidence="removed")


@pytest.mark.parametrize(("made", "claimed"), [("id", "train"), ("train", "id")])
def test_the_validator_knows_whose_names_are_reserved(made, claimed):
    row = rows_of(f"{made}-seq256-lookup", 1, cast=4)[0]
    row["id"] = rows_of(f"{claimed}-seq256-lookup", 1)[0]["id"]
    with pytest.raises(synthsets.InvalidRow, match="reserved for exams"):
        synthsets.validate(CORPUS, f"{claimed}-seq256-lookup", [row], cast=4)


def test_the_validator_wants_look_alikes():
    row = rows_of("id-seq512-lookup", 1, cast=8)[0]
    row |= {"task": "keyed", "id": row["id"].replace("lookup", "keyed")}
    with pytest.raises(synthsets.InvalidRow, match="look-alikes"):
        synthsets.validate(CORPUS, "id-seq512-keyed", [row], cast=8)


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        ("id-seq63-lookup", {}, "from 64 to 1,048,576"),
        ("id-seq1024-guess", {}, "unknown task 'guess'"),
        ("id-seq1024", {"cast": 4}, "need a config of one task"),
        ("id-seq1024-count", {"cast": 12}, "cast must be an integer from 2 to 11"),
        ("id-seq1024-lookup", {"steps": 2}, "has no steps"),
        ("id-seq1024-compose", {"cast": 2}, "fewer than the cast"),
        ("train-seq1024-compose", {"steps": 4}, "as small as 4"),
        ("id-seq1024", {"ask": "all"}, "unknown ask"),
    ],
)
def test_bad_configs(config, options, message):
    with pytest.raises(ValueError, match=message):
        rows_of(config, **options)
