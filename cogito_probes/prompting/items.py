"""A row of facts in words as one question, over plain sentences and real words.

Rows are defined only up to a renaming of their words. Each is renamed afresh, so that no word's
meaning, and no other row, helps to guess an answer.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from synthsets.arrays import Row
from synthsets.probes.prompting.words import Kind
from synthsets.prompting import Item
from synthsets.seeds import derive, order_of

INSTRUCTIONS = "Read the text, and then answer the question about it."
OTHER_FACTS_IN_A_SHOT = 2
GOLDEN = 0.6180339887498949  # its multiples fill 0 to 1 evenly, however many are taken

Fact = tuple[str, dict[str, str]]  # a form, and the word in each of its slots


class Asking(NamedTuple):
    """How a task is put. The texts have {} for the asked word."""

    question: str
    prefix: str
    # From the asked word to the answer, a pair of slots for each fact on the way, as in "NF NP".
    path: str
    # Other wordings of the facts, where the usual one does not end with the answer.
    sentences: Mapping[str, str] = {}


def spread(count: int, evidence: Sequence[int], row: Row, key: int) -> list[int]:
    """A shuffled order of the facts. Over the rows, the last of `evidence` takes every place alike.

    It is the same at every length, since it depends on the row's number but not on its cell.
    """
    order = [fact for fact in order_of(count, "facts", key) if fact != evidence[-1]]
    number = int(row["id"].rpartition("/")[2])
    order.insert(int((number + 0.5) * GOLDEN % 1 * count), evidence[-1])
    return order


def _parsed(text: str, forms: Sequence[str], slots: Mapping[str, Kind]) -> list[Fact]:
    # A form's first symbol and its place tell it from the others.
    shapes = [
        (form, next((at, part) for at, part in enumerate(parts) if part not in slots), parts)
        for form in forms
        for parts in [form.split()]
    ]
    return [
        (form, {part: word for part, word in zip(parts, words, strict=True) if part in slots})
        for words in map(str.split, text.split(" .")[:-1])
        for form, (at, symbol), parts in shapes
        if words[at] == symbol
    ]


def _follow(facts: Sequence[Fact], word: str, path: str) -> list[int]:
    places = []
    for known, wanted in map(tuple, path.split()):
        places.append(
            next(at for at, (_, f) in enumerate(facts) if f.get(known) == word and wanted in f)
        )
        word = facts[places[-1]][1][wanted]
    return places


def _least_guessable(answers: Sequence[str], counts: Counter[str], key: int) -> tuple[int, int]:
    """Which answer to ask for, and among how many words a reader of the counts must then guess.

    It is none of the commonest words, and each of the rest is about as likely as another.
    """
    most = max(counts.values())
    rarer = {word for word, count in counts.items() if count < most} or set(counts)
    eligible = list(dict.fromkeys(word for word in answers if word in rarer) or answers)
    return answers.index(eligible[derive("asked", key) % len(eligible)]), len(rarer)


def item_of(
    row: Row,
    keys: Sequence[str],
    asking: Asking,
    sentences: Mapping[str, str],
    slots: Mapping[str, Kind],
    shot: int | None,
) -> Item:
    """`keys` are the words that the row's query names. A `shot` keeps only a few of its facts."""
    facts, key = _parsed(row["facts"], list(sentences), slots), derive(row["facts"], row["query"])
    first, last = asking.path[0], asking.path[-1]
    counts = Counter(words[last] for _, words in facts if {asking.path[-2], last} <= words.keys())
    asked, candidates = _least_guessable(row["answer"].split(), counts, key)
    evidence = _follow(facts, keys[asked], asking.path)
    order = spread(len(facts), evidence, row, key)
    if shot is not None:
        others = [fact for fact in order if fact not in evidence][:OTHER_FACTS_IN_A_SHOT]
        order = [fact for fact in order if fact in (*evidence, *others)]

    renamed: dict[Kind, dict[str, str]] = {kind: {} for kind in slots.values()}
    for fact in order:
        for slot, word in facts[fact][1].items():
            renamed[slots[slot]][word] = ""
    for kind, words in renamed.items():
        new = kind.first(len(words)) if shot is None else kind.for_shot(len(words), shot)
        shuffled = (new[at] for at in order_of(len(new), kind.ending, key))
        renamed[kind] = dict(zip(words, shuffled, strict=True))
    names = {slot: renamed[kind] for slot, kind in slots.items()}

    wording = {**sentences, **asking.sentences}
    told = [
        wording[form].format_map({slot: names[slot][word] for slot, word in words.items()})
        for form, words in map(facts.__getitem__, order)
    ]
    subject, answer = names[first][keys[asked]], names[last][facts[evidence[-1]][1][last]]
    return Item(
        row["id"],
        row["task"],
        INSTRUCTIONS,
        told,
        asking.question.format(subject),
        answer,
        1 / candidates,
        {"answer": answer},
        prefix=asking.prefix.format(subject),
        choices=list(names[last].values()),
        evidence=[order.index(fact) for fact in evidence],
        window=row["seq_len"],
        asked=asked,
    )
