"""The option `stories`, which takes the filler from a text file."""

import re

import pytest
from support import rows_digest
from text_world_helpers import CORPUS, NAME, split_of

import synthsets
from synthsets.cogito_text_world import stories, vocabulary

# Each story is the same but for its animal.
STORY = """One day Tom met Zoë, and I watched {0}. "Look, it's Tom's!" said Zoë. Tom is a
boy. Zoë walked off. Tom was brave. It cost 5 coins. Was the {0} at the beach? Tom smiled; Zoë
didn't. Each person is brave! The end"""
# The sentences of it that are kept, with A and B for the characters.
KEPT = (
    "One day A met B, and I watched {0}. Look, it's A's! said B. Was the {0} at the beach? "
    "A smiled; B didn't. Each person is brave! "
)
ANIMALS = [
    f"{size}{beast}"
    for size in ("big", "wee", "old", "odd", "red")
    for beast in ["cat", "dog", "hen", "fox", "owl", "elk"]
]
TEXT = "\n\n".join(map(STORY.format, ANIMALS)) + "\n"


@pytest.fixture
def path(tmp_path):
    file = tmp_path / "stories.txt"
    file.write_text(TEXT, encoding="utf-8")
    return file


def table(path, config="id-seq1024", count=14, **options):
    split = split_of(config)
    return synthsets.generate(CORPUS, config, split, range(count), stories=path, **options)


def joined_text(path, config, count=14):
    return " ".join(table(path, config, count)["text"].to_pylist())


def test_stories_keep_their_harmless_sentences_with_the_cast_for_their_characters(path):
    for text in table(path, evidence="removed")["text"].to_pylist():
        # The last story may be cut short.
        whole_stories = [f"One day{rest}" for rest in text.split("One day")[1:-1]]
        assert len(whole_stories) > 10
        for story in whole_stories:
            match = re.match(rf"One day ({NAME}) met ({NAME}).*? watched (\w+)", story)
            first, second, animal = match.groups()
            assert story.replace(first, "A").replace(second, "B") == KEPT.format(animal)


def test_only_the_filler_changes_and_the_rows_are_valid_and_pinned(path):
    with_stories = table(path)
    text_columns = ["text", "input_ids"]
    assert with_stories.drop_columns(text_columns) == table(None).drop_columns(text_columns)
    synthsets.validate(CORPUS, None, with_stories, stories=path)
    assert rows_digest(with_stories) == "2a5a79cb54798be6"


def test_stories_extend_the_vocabulary(path):
    entries = vocabulary(path)
    assert entries[: len(vocabulary())] == vocabulary()
    assert " Tom" not in entries
    assert synthsets.sequences(CORPUS, None, "test", stories=path).vocab_size == len(entries)


def test_prompts_use_the_stories(path):
    with pytest.warns(match="no tokenizer"):
        rows = synthsets.prompts(CORPUS, "id-seq2048", "test", stories=path)
    assert "Look, it's" in rows[0]["prompt"]


def test_the_test_sets_have_stories_of_their_own(path):
    in_training = set(re.findall(r"watched (\w+)", joined_text(path, "train-seq1024", 70)))
    in_testing = set(re.findall(r"watched (\w+)", joined_text(path, "id-seq1024", 70)))
    assert not in_training & in_testing
    assert in_training | in_testing == set(ANIMALS)
    assert len(in_testing) < 8


def test_one_quotation_makes_no_character_of_a_common_word(path):
    path.write_text(TEXT.replace("The end", "The end.") + '\nZoë cried "The end!"', "utf-8")
    assert " The end. " in table(path)["text"][0].as_py()


def test_rare_words_are_dropped_with_their_sentences(path, monkeypatch):
    monkeypatch.setattr(stories, "MAX_WORDS", 25)
    assert " met" in vocabulary(path)
    assert " weeowl" not in vocabulary(path)
    assert "watched wee" not in joined_text(path, "train-seq1024")
    assert len(vocabulary(path)) <= len(vocabulary()) + 25 + len(",;:!")


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", " \t\r").encode(),
        lambda text: ("\n\n" + text.replace("\n\n", "\n\n\n\n")).replace(" ", "\u00a0").encode(),
        lambda text: (
            text.replace("'", "\u2019").replace('"', "\u201c").replace("ë", "e\u0308").encode()
        ),
        lambda text: text.replace("\n\n", "\n<|endoftext|>\n").encode(),
        lambda text: (
            f"\n\n{text}\n\n".replace("\n\n", "\n\n <|endoftext|> \n\n").replace("\n", "\r\n")
        ).encode("utf-8-sig"),
        lambda text: f"{text}<|endoftext|>".encode(),
    ],
    ids=[
        "Windows",
        "old Mac",
        "odd spacing",
        "word processor",
        "marks",
        "spaced marks",
        "end mark",
    ],
)
def test_a_file_as_users_save_it_gives_the_same_rows(encode, path, tmp_path):
    other = tmp_path / "other.txt"
    other.write_bytes(encode(TEXT))
    assert table(other) == table(path)


def test_between_end_of_text_lines_a_blank_line_only_starts_a_paragraph(path, caplog):
    story = "A tale\n\nOne day Tom saw a {0}. It cost 5 coins.\n\nThen Tom fed the {0}."
    path.write_text("\n<|endoftext|>\n".join(map(story.format, ANIMALS)), encoding="utf-8")
    for text in table(path, evidence="removed")["text"].to_pylist():
        whole_stories = text.split("One day")[1:-1]
        assert whole_stories
        for rest in whole_stories:
            assert re.fullmatch(rf" ({NAME}) saw a (\w+)\. Then \1 fed the \2\. ", rest)
    (message,) = [message for message in caplog.messages if "kept" in message]
    assert "kept 60 of the 120 sentences in stories.txt, from 30 of its 30 stories" in message


def test_only_a_file_with_end_of_text_lines_has_another_fingerprint_than_in_0_3_0(path):
    def fingerprint(text):
        path.write_text(text, encoding="utf-8")
        return synthsets.view(CORPUS, None, "test", stories=path).fingerprint

    assert fingerprint(TEXT) == "316c384ac6f8299580c4d6ed6da04f5d"
    assert (
        fingerprint(TEXT.replace("The end", "The end. <|endoftext|>"))
        == "200aabe027dc4c80c50eed77dd4cf68a"
    )
    assert (
        fingerprint(TEXT.replace("\n\n", "\n\n<|endoftext|>\n"))
        != "6cd3d8595316ea741b3e6a5364088635"
    )


def test_end_of_text_lines_leave_the_vocabulary_of_0_3_0(path):
    # Otherwise the ids that were stored from such a file would decode to other words.
    story = "A tale\n\nOnce Tom saw a {0}.\n\nThen Tom fed it.\n<|endoftext|>\n"
    path.write_text("".join(map(story.format, ANIMALS)), encoding="utf-8")
    added = vocabulary(path)[len(vocabulary()) :]
    assert added == [*",;:!", " Once", " Then", " fed", " it", " saw", " tale"] + [
        f" {animal}" for animal in sorted(ANIMALS)
    ]


def test_the_content_is_in_the_fingerprint_and_no_path_in_a_manifest(path, tmp_path):
    def fingerprint():
        return synthsets.view(CORPUS, None, "test", stories=path).fingerprint

    before = fingerprint()
    out = tmp_path / "built"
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
        (
            TEXT.replace("\n\n", "\n").encode(),
            "1 usable stories, and none .* goes to .* blank line",
        ),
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
