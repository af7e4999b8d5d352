"""Turning a row of facts in words into questions, over plain sentences with real words.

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
from synthsets.prompting.spread import spread_choice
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


def _find_evidence(facts: Sequence[Fact], path: str) -> dict[str, list[int]]:
    """Follow an `Asking.path` from each word that starts it, and list the facts on the way."""
    steps = []
    for known_slot, wanted_slot in map(tuple, path.split()):
        fact_of_word: dict[str, int] = {}
        for index, fact in enumerate(facts):
            if known_slot in fact.words and wanted_slot in fact.words:
                fact_of_word.setdefault(fact.words[known_slot], index)
        steps.append((fact_of_word, wanted_slot))

    evidence = {}
    for subject in steps[0][0]:
        word = subject
        indices = []
        for fact_of_word, wanted_slot in steps:
            if word not in fact_of_word:
                break
            indices.append(fact_of_word[word])
            word = facts[indices[-1]].words[wanted_slot]
        else:
            evidence[subject] = indices
    return evidence


def _ambiguous_facts(facts: Sequence[Fact], path: str) -> set[int]:
    """Return the facts on a path whose word, at that step, also leads on through another fact."""
    ambiguous = set()
    for known_slot, wanted_slot in map(tuple, path.split()):
        words = {
            index: fact.words[known_slot]
            for index, fact in enumerate(facts)
            if known_slot in fact.words and wanted_slot in fact.words
        }
        counts = Counter(words.values())
        ambiguous |= {index for index, word in words.items() if counts[word] > 1}
    return ambiguous


def _count_answer_words(facts: Sequence[Fact], path: str) -> Counter[str]:
    """Count how often each word ends a fact of the path's last step."""
    last_step = set(path[-2:])
    return Counter(fact.words[path[-1]] for fact in facts if last_step <= fact.words.keys())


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


class Passage:
    """Some of a row's facts in English, in the order in which a prompt shows them."""

    def __init__(
        self,
        row: Row,
        facts: Sequence[Fact],
        asking: Asking,
        sentences: Mapping[str, str],
        real_words: Mapping[str, Mapping[str, str]],
    ) -> None:
        self.row = row
        self.facts = facts
        self.asking = asking
        self.real_words = real_words
        self.evidence = _find_evidence(facts, asking.path)
        english = {**sentences, **asking.sentences}
        self.texts = []
        for fact in facts:
            words = {slot: real_words[slot][word] for slot, word in fact.words.items()}
            self.texts.append(english[fact.template].format_map(words))
        self.choices = list(real_words[asking.path[-1]].values())

    def ask(self, word: str, floor: float, asked: int) -> Item:
        """Return the question about one of the row's words."""
        subject_slot, answer_slot = self.asking.path[0], self.asking.path[-1]
        evidence = self.evidence[word]
        subject = self.real_words[subject_slot][word]
        answer = self.real_words[answer_slot][self.facts[evidence[-1]].words[answer_slot]]
        return Item(
            id=self.row["id"],
            task=self.row["task"],
            instructions=INSTRUCTIONS,
            facts=self.texts,
            question=self.asking.question.format(subject),
            answer=answer,
            floor=floor,
            meta={"answer": answer},
            prefix=self.asking.prefix.format(subject),
            choices=self.choices,
            evidence=evidence,
            window=self.row["seq_len"],
            asked=asked,
        )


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
    counts = _count_answer_words(facts, asking.path)
    answers = row["answer"].split()
    asked = choose_question(answers, counts, seed)
    evidence = _find_evidence(facts, asking.path)[query_words[asked]]
    order = shuffle_facts(len(facts), evidence, row, seed)
    if shot is not None:
        distractors = [index for index in order if index not in evidence][:DISTRACTORS_PER_SHOT]
        order = [index for index in order if index in evidence or index in distractors]
    shown_facts = [facts[index] for index in order]

    real_words = _choose_real_words(shown_facts, slots, shot, seed)
    passage = Passage(row, shown_facts, asking, sentences, real_words)
    floor = counting_floor(tuple(sorted(counts.values())), len(answers))
    return passage.ask(query_words[asked], floor, asked)


def make_questions(
    row: Row, asking: Asking, sentences: Mapping[str, str], slots: Mapping[str, Kind], count: int
) -> list[Item]:
    """Return up to `count` questions about any of the row's facts, spread through the text."""
    facts = _parse_facts(row["facts"], list(sentences), slots)
    seed = derive(row["facts"], row["query"])
    facts = [facts[index] for index in random_order(len(facts), "facts", seed)]
    real_words = _choose_real_words(facts, slots, None, seed)
    passage = Passage(row, facts, asking, sentences, real_words)

    evidence = passage.evidence
    ambiguous = _ambiguous_facts(facts, asking.path)
    subjects = [word for word in evidence if ambiguous.isdisjoint(evidence[word])]
    subjects.sort(key=lambda word: min(evidence[word]))
    # Every subject is equally likely to be asked, so the best guess is the commonest answer.
    answers = Counter(facts[evidence[word][-1]].words[asking.path[-1]] for word in subjects)
    floor = max(answers.values()) / len(subjects)
    chosen = spread_choice(len(subjects), count, seed)
    return [passage.ask(subjects[asked], floor, asked) for asked in chosen]
