import re

import pytest
from support import rows_digest

import synthsets
from synthsets.cogito_text_world import stories, vocabulary

CORPUS = "cogito_text_world"
NAME = r"[A-Z][aeiou](?:[a-z][aeiou]){2}\b"
STORY = """One day Tom met Zoë, and I watched {0}. "Look, it's Tom's!" said Zoë. Tom is a
boy. Zoë walked off. Tom was brave. It cost 5 coins. Was the {0} at the beach? Tom smiled; Zoë
didn't. Each person is brave! The end"""
KEPT = (
    "One day A met B, and I watched {0}. Look, it's A's! said B. Was the {0} at the beach? "
    "A smiled; B didn't. Each person is brave! "
)
THINGS = [
    f"{size}{beast}"
    for size in ("big", "wee", "old", "odd", "red")
    for beast in ["cat", "dog", "hen", "fox", "owl", "elk"]
]
TEXT = "\n\n".join(map(STORY.format, THINGS)) + "\n"


@pytest.fixture
def path(tmp_path):
    (file := tmp_path / "stories.txt").write_text(TEXT, encoding="utf-8")
    return file


def table(path, config="id-seq1024", count=14, **options):
    split = "train" if config.startswith("train") else "test"
    return synthsets.generate(CORPUS, config, split, range(count), stories=path, **options)


def test_stories_keep_their_harmless_sentences_with_the_cast_for_their_characters(path):
    for text in table(path, evidence="removed")["text"].to_pylist():
        *whole, last = (f"One day{story}" for story in text.split("One day")[1:])
        assert len(whole) > 10 and "One day" in last
        for story in whole:
            first, second, thing = re.match(
                rf"One day ({NAME}) met ({NAME}).*? watched (\w+)", story
            ).groups()
            assert story.replace(first, "A").replace(second, "B") == KEPT.format(thing)


def test_only_the_filler_changes_and_the_rows_are_valid_and_pinned(path):
    told, usual, entries = table(path), table(None), vocabulary(path)
    assert told.drop_columns(["text", "input_ids"]) == usual.drop_columns(["text", "input_ids"])
    synthsets.validate(CORPUS, None, told, stories=path)
    assert entries[: len(vocabulary())] == vocabulary() and " Tom" not in entries
    assert synthsets.sequences(CORPUS, None, "test", stories=path).vocab_size == len(entries)
    assert rows_digest(told) == "2a5a79cb54798be6"
    with pytest.warns(match="no tokenizer"):
        assert (
            "Look, it's"
            in synthsets.prompts(CORPUS, "id-seq2048", "test", stories=path)[0]["prompt"]
        )


def test_the_exams_have_stories_of_their_own(path):
    trained, examined = (
        set(re.findall(r"watched (\w+)", str(table(path, config, 70)["text"].to_pylist())))
        for config in ("train-seq1024", "id-seq1024")
    )
    assert not trained & examined and trained | examined == set(THINGS) and len(examined) < 8


def test_one_quotation_makes_no_character_of_a_common_word(path):
    path.write_text(TEXT.replace("The end", "The end.") + '\nZoë cried "The end!"', "utf-8")
    assert " The end. " in table(path)["text"][0].as_py()


def test_rare_words_are_dropped_with_their_sentences(path, monkeypatch):
    monkeypatch.setattr(stories, "MOST_WORDS", 25)
    assert " met" in vocabulary(path) and " weeowl" not in vocabulary(path)
    assert "watched wee" not in str(table(path, "train-seq1024")["text"].to_pylist())
    assert len(vocabulary(path)) <= len(vocabulary()) + 25 + 4


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", " \t\r").encode(),
        lambda text: ("\n\n" + text.replace("\n\n", "\n\n\n\n")).replace(" ", "\u00a0").encode(),
        lambda text: (
            text.replace("'", "\u2019").replace('"', "\u201c").replace("ë", "e\u0308").encode()
        ),
    ],
)
def test_a_file_as_users_save_it_gives_the_same_rows(saved, path, tmp_path):
    (other := tmp_path / "other.txt").write_bytes(saved(TEXT))
    assert table(other) == table(path)


def test_the_content_is_in_the_fingerprint_and_no_path_in_a_manifest(path, tmp_path):
    def fingerprint():
        return synthsets.view(CORPUS, None, "test", stories=path).fingerprint

    before, out = fingerprint(), tmp_path / "built"
    synthsets.build(CORPUS, out=out, rows=2, stories=path)
    path.write_text(TEXT.replace("smiled", "winked"), encoding="utf-8")
    assert fingerprint() != before
    path.unlink()
    assert synthsets.verify(out).findings[0].endswith("intact and valid")
    assert path.name not in (out / "synthsets.json").read_text()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (TEXT.encode("cp1252"), "not UTF-8"),
        (TEXT.encode("utf-16"), "not UTF-8"),
        ("A cat sat.".encode("utf-16-le"), "as UTF-16 does"),
        (b"no full stop\n\n12, 13.", "no usable story"),
        (TEXT.replace("\n\n", "\n").encode(), "1 usable stories, and none falls to .* blank line"),
        (None, "there is none at"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_by_its_cause(content, message, tmp_path):
    if content is not None:
        (tmp_path / "bad.txt").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        synthsets.view(CORPUS, None, "test", stories=tmp_path / "bad.txt")


def test_a_file_past_the_limit_is_refused_unread(path):
    with path.open("r+b") as file:
        file.truncate(10**8 + 1)
    with pytest.raises(ValueError, match="past the limit of 100,000,000"):
        vocabulary(path)
