"""Turning a row of facts in words into one question, over plain sentences with real words.

A row's words are only labels. Each row gets its own random renaming to real words, so that neither
a word's meaning nor any other row helps to guess an answer.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from synthsets.arrays import Row
from synthsets.probes.prompting.questions import choose_question, counting_floor
from synthsets.probes.prompting.words import Kind
from synthsets.prompting import Item
from synthsets.seeds import derive, random_order

INSTRUCTIONS = "Read the text, and then answer the question about it."
DISTRACTORS_PER_SHOT = 2  # the facts that a shot keeps besides its evidence
# The fractional parts of its multiples cover 0 to 1 evenly, however many of them are taken.
GOLDEN_RATIO_FRACTION = 0.6180339887498949


class Asking(NamedTuple):
    """How a prompt asks one task's question in English.

    Attributes:
        question: The question, with {} for the word that it asks about.
        prefix: The start of the answer's sentence, with {} for the same word.
        path: The way from that word to the answer, as a pair of slots for each fact on the way.
            "NP" goes from a name to a place. "NF NP" goes from a name to a friend, and then from
            the friend's name to a place.
        sentences: Replacements for the builder's `SENTENCES` in this task. Give one where the usual
            sentence does not end with the answer.
    """

    question: str
    prefix: str
    path: str
    sentences: Mapping[str, str] = {}


class Fact(NamedTuple):
    template: str  # such as "N in P"
    words: dict[str, str]  # the word in each slot


def shuffle_facts(count: int, evidence: Sequence[int], row: Row, seed: int) -> list[int]:
    """Return the order in which a prompt shows its facts.

    Over a run of rows, the last fact of `evidence` takes every position about equally often. That
    position depends on the row's number but not on its length, so it is the same at every length.
    """
    order = [fact for fact in random_order(count, "facts", seed) if fact != evidence[-1]]
    row_number = int(row["id"].rpartition("/")[2])
    depth = (row_number + 0.5) * GOLDEN_RATIO_FRACTION % 1
    order.insert(int(depth * count), evidence[-1])
    return order


def _parse_facts(text: str, templates: Sequence[str], slots: Mapping[str, Kind]) -> list[Fact]:
    # A template's first symbol, with its position, tells that template from the others.
    patterns = []
    for template in templates:
        parts = template.split()
        first_symbol = next(index for index, part in enumerate(parts) if part not in slots)
        patterns.append((template, parts, first_symbol))

    facts = []
    for sentence in text.split(" .")[:-1]:
        tokens = sentence.split()
        for template, parts, first_symbol in patterns:
            if tokens[first_symbol] == parts[first_symbol]:
                pairs = zip(parts, tokens, strict=True)
                facts.append(Fact(template, {part: word for part, word in pairs if part in slots}))
    return facts


def _find_evidence(facts: Sequence[Fact], word: str, path: str) -> list[int]:
    """Follow an `Asking.path` from a word, and return the index of each fact on the way."""
    evidence = []
    for known_slot, wanted_slot in map(tuple, path.split()):
        index = next(
            index
            for index, fact in enumerate(facts)
            if fact.words.get(known_slot) == word and wanted_slot in fact.words
        )
        evidence.append(index)
        word = facts[index].words[wanted_slot]
    return evidence


def _choose_real_words(
    facts: Sequence[Fact], slots: Mapping[str, Kind], shot: int | None, seed: int
) -> dict[str, dict[str, str]]:
    """Return, for each slot, a map from the row's words to real ones."""
    # Slots of one kind share a map, so that a person has the same name in all of them.
    words_by_kind: dict[Kind, list[str]] = {kind: [] for kind in slots.values()}
    for fact in facts:
        for slot, word in fact.words.items():
            words_by_kind[slots[slot]].append(word)

    renamings = {}
    for kind, words in words_by_kind.items():
        distinct = dict.fromkeys(words)
        count = len(distinct)
        real_words = kind.first(count) if shot is None else kind.for_shot(count, shot)
        shuffled = [real_words[index] for index in random_order(count, kind.ending, seed)]
        renamings[kind] = dict(zip(distinct, shuffled, strict=True))
    return {slot: renamings[kind] for slot, kind in slots.items()}


def make_item(
    row: Row,
    query_words: Sequence[str],
    asking: Asking,
    sentences: Mapping[str, str],
    slots: Mapping[str, Kind],
    shot: int | None,
) -> Item:
    """Return a question about one of the words that the row's query names.

    `shot` is the number of a solved example, which keeps only a few facts, or else None.
    """
    facts = _parse_facts(row["facts"], list(sentences), slots)
    seed = derive(row["facts"], row["query"])
    subject_slot = asking.path[0]
    answer_slot = asking.path[-1]
    last_step = set(asking.path[-2:])

    counts = Counter(fact.words[answer_slot] for fact in facts if last_step <= fact.words.keys())
    answers = row["answer"].split()
    asked = choose_question(answers, counts, seed)
    evidence = _find_evidence(facts, query_words[asked], asking.path)
    order = shuffle_facts(len(facts), evidence, row, seed)
    if shot is not None:
        distractors = [index for index in order if index not in evidence][:DISTRACTORS_PER_SHOT]
        order = [index for index in order if index in evidence or index in distractors]
    shown_facts = [facts[index] for index in order]

    real_words = _choose_real_words(shown_facts, slots, shot, seed)
    english = {**sentences, **asking.sentences}
    fact_texts = []
    for fact in shown_facts:
        words = {slot: real_words[slot][word] for slot, word in fact.words.items()}
        fact_texts.append(english[fact.template].format_map(words))
    subject = real_words[subject_slot][query_words[asked]]
    answer = real_words[answer_slot][facts[evidence[-1]].words[answer_slot]]
    return Item(
        id=row["id"],
        task=row["task"],
        instructions=INSTRUCTIONS,
        facts=fact_texts,
        question=asking.question.format(subject),
        answer=answer,
        floor=counting_floor(tuple(sorted(counts.values())), len(answers)),
        meta={"answer": answer},
        prefix=asking.prefix.format(subject),
        choices=list(real_words[answer_slot].values()),
        evidence=[order.index(index) for index in evidence],
        window=row["seq_len"],
        asked=asked,
    )
