"""The word lists, the templates and the filler cannot be confused with each other."""

import re
from collections import Counter

from text_world_helpers import NAME, first_rows

from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world.filler_words import GRAMMAR

FILLER_PHRASES = [phrase for slot in GRAMMAR for phrase in slot]


def words_in(texts):
    return set(re.findall(r"[a-z]{2,}", " ".join(texts).lower()))


def test_the_lists_have_their_sizes():
    assert len(set(lang.SYLLABLES)) == 80
    assert len(set(lang.ENDINGS)) == 8
    assert len(set(lang.MOTTO_WORDS)) == 32
    assert len(set(lang.SPOTS)) == 6
    assert len(set(lang.ADJECTIVES)) == 16
    assert len(set(lang.NUMBERS)) == 11
    assert len(words_in(FILLER_PHRASES)) >= 200


def test_the_lists_share_no_word_and_spell_no_invented_one():
    filler_words = words_in(FILLER_PHRASES)
    # The templates use "one", so the first two numbers are compared only with the filler.
    assert not filler_words & {"zero", "one"}
    counts = Counter(words_in(lang.all_templates()) | filler_words)
    for words in (lang.MOTTO_WORDS, lang.SPOTS, lang.ADJECTIVES, lang.NUMBERS[2:]):
        counts.update(words)
    assert max(counts.values()) == 1

    syllable = "|".join(lang.SYLLABLES)
    invented = re.compile(f"(?:{syllable}){{2}}(?:{syllable}|{'|'.join(lang.ENDINGS)})")
    assert [word for word in counts if invented.fullmatch(word)] == []


def test_every_word_of_the_paraphrases_occurs_in_training():
    training = [lang.question_and_prefix(task, 1, 1)[0] for task in lang.TASKS]
    paraphrases = []
    for *usual_templates, paraphrase in lang.TEMPLATES.values():
        training += usual_templates
        paraphrases.append(paraphrase)
    assert words_in(paraphrases) <= words_in(training)


def test_no_filler_phrase_mentions_the_subject_of_a_fact():
    assert lang.SUBJECTS.search("went for a walk")
    assert [phrase for phrase in FILLER_PHRASES if lang.SUBJECTS.search(phrase)] == []


def test_filler_is_varied_names_the_cast_evenly_and_fits_no_template():
    (row,) = first_rows("id-seq220000-lookup", 1, evidence="removed")
    document = row["text"].partition("\n")[0]
    sentences = re.findall(r"[A-Z][^.]*\.", document)[:20_000]
    assert len(sentences) == 20_000
    assert len({re.sub(NAME, "N", sentence) for sentence in sentences}) >= 10_000

    mentions = Counter(re.findall(NAME, " ".join(sentences)))
    assert len(mentions) == 12
    assert max(mentions.values()) < 1.25 * min(mentions.values())
    assert 1 / 3 < mentions.total() / len(sentences) < 2 / 3

    any_words = dict.fromkeys("NMKJPSAW", ".+")
    patterns = [lang.fill_template(re.escape(text), any_words) for text in lang.all_templates()]
    any_fact = re.compile("|".join(patterns))
    assert [sentence for sentence in sentences if any_fact.fullmatch(sentence)] == []
