"""The text world's shortcuts, which read a prompt or a row's text, and its partial readers."""

import re
from collections import defaultdict
from functools import lru_cache

import numpy as np

import synthsets
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world import vocabulary
from synthsets.cogito_text_world.filler_words import GRAMMAR

NAME = r"\b[A-Z][aeiou](?:[a-z][aeiou]){2}\b"


class Read:
    def __init__(self, prompt, choices):
        document, _, question = prompt.rpartition("Question:")
        self.choices, self.name = choices, re.search(NAME, question)[0]
        self.sentences = re.split(r"\.\s*", document)
        self.value = re.compile(rf"\b(?:{'|'.join(choices)})\b")
        self.telling = [each for each in self.sentences if self.value.search(each)]
        self.values = self.value.findall(document) or [""]
        self.said = defaultdict(list)  # by person, in the order in which they finish
        for sentence in self.telling:
            for name in re.findall(NAME, sentence):
                self.said[name] = self.said.pop(name, []) + self.value.findall(sentence)
        self.histories = list(self.said.values()) or [[""]] * 2
        self.spot = re.search(r"to the (\w+)\?|$", question)[1]
        self.trips = [each for each in self.sentences if set(each.split()) & set(lang.SPOTS)]

    def home(self, name):
        return self.said.get(name, [""])[0]

    def backwards(self, steps):
        pupils = {}
        for sentence in self.sentences:
            if len(names := re.findall(NAME, sentence)) == 2:
                pupil, tutor = names[:: -1 if " is the tutor of " in sentence else 1]
                pupils[tutor] = pupil
        name = self.name
        for _ in range(steps):
            name = pupils.get(name)
        return self.home(name) if pupils else ""

    def counted(self, word, people=1):
        count = sum(str(word) in trip for trip in self.trips)
        return lang.NUMBERS[min(10, round(count / people))] if self.trips else ""

    def worded_like(self, prefix):
        like = (
            each
            for each in self.telling
            if re.match(re.sub(NAME, NAME.replace("\\", "\\\\"), prefix), each)
        )
        return (self.value.findall(next(like, "")) or [""])[0]

    def in_filler(self):
        own = [each for each in self.sentences if self.name in each]
        found = [each for each in own if re.search("|".join(GRAMMAR[2]), each)]
        return (self.value.findall(" ".join(found)) or [""])[0]


read_once = lru_cache(maxsize=2)(Read)


def script(answer):
    return lambda row: answer(read_once(row["prompt"], tuple(row["choices"])), row)


def by_initials(read, _):
    return max(read.histories, key=lambda towns: len({town[:1] for town in towns}))[-1]


SHORTCUTS = {
    name: script(answer)
    for name, answer in {
        "the value halfway through": lambda read, _: read.values[len(read.values) // 2],
        "the first candidate": lambda read, _: read.choices[0],
        "the last of whoever has most": lambda read, _: max(read.histories, key=len)[-1],
        "of whoever finishes second to last": lambda read, _: read.histories[-2][-1],
        "of whoever has most initials": by_initials,
        "all trips to the spot, by the cast": lambda read, _: read.counted(
            read.spot, len(read.trips) / 10 or 1
        ),
        "all trips to the spot": lambda read, _: read.counted(read.spot),
        "all of the person's trips": lambda read, _: read.counted(read.name),
        "the person's own home, or first": lambda read, row: (
            read.home(read.name) * (row["task"] in ("latest", "compose"))
        ),
        "the ring walked backwards": lambda read, row: read.backwards(row["prefix"].count("tutor")),
        "the first fact worded like the prefix": lambda read, row: read.worded_like(row["prefix"]),
        "a value beside the name in filler": lambda read, _: read.in_filler(),
    }.items()
}


def partial_readers(length, rows=400):
    """By task, what `random` and `closest` can expect."""
    entries, found = np.array(vocabulary()), defaultdict(list)
    opens_word, numbers = np.char.startswith(entries, " "), dict(map(reversed, enumerate(entries)))
    is_ending = np.isin(entries, lang.ENDINGS)
    view = synthsets.view("cogito_text_world", f"id-seq{length}", "test", rows=rows)
    for row in view.select_columns(
        ["task", "input_ids", "answer_start", "candidates", "candidate_ids", "question"]
    ):
        if row["task"] == "count":
            continue
        answer, name = row["input_ids"][row["answer_start"]], re.search(NAME, row["question"])[0]
        ids = row["input_ids"][: (row["input_ids"] == numbers[lang.QUESTION_MARK]).argmax()]
        words, spans = (
            opens_word[ids].cumsum(),
            np.lib.stride_tricks.sliding_window_view(np.r_[ids, 0, 0, 0], 4),
        )
        mentions = (
            spans[:, :3] == [numbers[each] for each in (f" {name[:2]}", name[2:4], name[4:])]
        ).all(axis=1)
        starts = np.isin(ids, row["candidate_ids"])
        if row["task"] == "quote":
            starts[starts] = [
                "".join(entries[span])[1:] in row["candidates"] for span in spans[starts]
            ]
        elif row["task"] != "deduce":
            starts &= is_ending[spans[:, 2]]
        apart, right = abs(words[mentions][:, None] - words[starts]), ids[starts] == answer
        nearest = apart == apart.min(axis=1, keepdims=True)
        overall = set(ids[starts][(apart == apart.min()).any(axis=0)])
        by_chance = ((nearest & right).sum(axis=1) / nearest.sum(axis=1)).mean()
        found[row["task"]].append((by_chance, (answer in overall) / len(overall)))
    return {task: np.mean(each, axis=0) for task, each in found.items()}


def partial_lines():
    figures = {length: partial_readers(length) for length in (1024, 16384)}
    return [
        f"| `{reader}` at {length:,} | {' | '.join(f'{each[at]:.2f}' for each in tasks.values())} |"
        for at, reader in enumerate(("random", "closest"))
        for length, tasks in figures.items()
    ]
