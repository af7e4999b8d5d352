"""The text world's baselines.

Those in `BASELINES` read a prompt without doing its task, so none may beat the floor. The two
proximity baselines do part of a task: they find the asked name, and take a candidate near it.
"""

import re
from collections import defaultdict
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import synthsets
from synthsets.cogito_text_world import language as lang
from synthsets.cogito_text_world import vocabulary
from synthsets.cogito_text_world.filler_words import ACTIONS

NAME = r"\b[A-Z][aeiou](?:[a-z][aeiou]){2}\b"


class ParsedPrompt:
    """What a baseline can see in a prompt. A value is a mention of one of the choices."""

    def __init__(self, prompt, choices):
        document, _, question = prompt.rpartition("Question:")
        self.asked_name = re.search(NAME, question)[0]
        spot = re.search(r"to the (\w+)\?", question)
        self.asked_spot = spot[1] if spot else None
        self.counts_in_digits = "0" in choices  # as in prompts; the dataset's rows have words

        self.sentences = re.split(r"\.\s*", document)
        self.trips = [text for text in self.sentences if set(text.split()) & set(lang.SPOTS)]
        self.value_pattern = re.compile(rf"\b(?:{'|'.join(choices)})\b")
        self.values = self.value_pattern.findall(document) or [""]
        self.value_sentences = [text for text in self.sentences if self.value_pattern.search(text)]
        # Each person is put back at the end, so they are in the order of their last values.
        self.values_of_person = {}
        for sentence in self.value_sentences:
            for name in re.findall(NAME, sentence):
                earlier = self.values_of_person.pop(name, [])
                self.values_of_person[name] = earlier + self.value_pattern.findall(sentence)
        self.histories = list(self.values_of_person.values()) or [[""], [""]]

    def history_of(self, name):
        return self.values_of_person.get(name, [""])

    def first_value_in(self, sentences):
        match = self.value_pattern.search(" ".join(sentences))
        return match[0] if match else ""

    def count_trips(self, word, people=1):
        """Write the number of trips that mention the word, divided among that many people."""
        if not self.trips:
            return ""
        count = sum(word in trip for trip in self.trips) if word else 0
        number = min(lang.TRIPS_PER_PERSON, round(count / people))
        return str(number) if self.counts_in_digits else lang.NUMBERS[number]


# Every baseline is run on one row before the next row, so a small cache is enough.
_parse_cached = lru_cache(maxsize=2)(ParsedPrompt)


def parse(row):
    return _parse_cached(row["prompt"], tuple(row["choices"]))


def middle_value(row):
    values = parse(row).values
    return values[len(values) // 2]


def last_of_the_longest_history(row):
    return max(parse(row).histories, key=len)[-1]


def last_of_the_second_last_history(row):
    return parse(row).histories[-2][-1]


def last_of_the_history_with_most_initials(row):
    return max(parse(row).histories, key=lambda towns: len({town[:1] for town in towns}))[-1]


def mean_trips_to_the_spot(row):
    prompt = parse(row)
    cast = len(prompt.trips) / lang.TRIPS_PER_PERSON
    return prompt.count_trips(prompt.asked_spot, people=cast)


def all_trips_to_the_spot(row):
    prompt = parse(row)
    return prompt.count_trips(prompt.asked_spot)


def all_trips_of_the_person(row):
    prompt = parse(row)
    return prompt.count_trips(prompt.asked_name)


def first_home_of_the_person(row):
    if row["task"] not in ("latest", "compose"):  # Elsewhere this would be doing the task.
        return ""
    prompt = parse(row)
    return prompt.history_of(prompt.asked_name)[0]


def home_along_the_reversed_ring(row):
    prompt = parse(row)
    pupil_of = {}
    for sentence in prompt.sentences:
        names = re.findall(NAME, sentence)
        if len(names) == 2:
            pupil, tutor = reversed(names) if " is the tutor of " in sentence else names
            pupil_of[tutor] = pupil
    if not pupil_of:
        return ""
    name = prompt.asked_name
    for _ in range(row["prefix"].count("tutor")):
        name = pupil_of.get(name)
    return prompt.history_of(name)[0]


def first_fact_worded_like_the_prefix(row):
    prompt = parse(row)
    with_any_name = re.sub(NAME, lambda _: NAME, row["prefix"])
    alike = [text for text in prompt.value_sentences if re.match(with_any_name, text)]
    return prompt.first_value_in(alike)


def value_beside_the_name_in_filler(row):
    prompt = parse(row)
    with_name = [text for text in prompt.sentences if prompt.asked_name in text]
    return prompt.first_value_in(text for text in with_name if re.search("|".join(ACTIONS), text))


# The keys are the lines of the table on the card.
BASELINES = {
    "the middle one of all the mentions of a choice": middle_value,
    "the first entry in the list of choices": lambda row: row["choices"][0],
    "the last town of the person with the most facts": last_of_the_longest_history,
    "the last town of the person whose facts end second to last": last_of_the_second_last_history,
    "the last town of the person whose towns have the most different initials": (
        last_of_the_history_with_most_initials
    ),
    "the mean number of trips per person to the asked place": mean_trips_to_the_spot,
    "the number of everyone's trips to the asked place": all_trips_to_the_spot,
    "the number of the asked person's trips to any place": all_trips_of_the_person,
    "the asked person's first town, ignoring moves and tutors": first_home_of_the_person,
    "the town reached by following pupils instead of tutors": home_along_the_reversed_ring,
    "the choice in the first fact that is worded like the `prefix`": (
        first_fact_worded_like_the_prefix
    ),
    "a choice from a filler sentence that has the asked name": value_beside_the_name_in_filler,
}

ENTRIES = np.array(vocabulary())
IDS = {entry: token for token, entry in enumerate(vocabulary())}
STARTS_A_WORD = np.char.startswith(ENTRIES, " ")
IS_TOWN_ENDING = np.isin(ENTRIES, lang.ENDINGS)


def proximity_scores(row):
    """Return what the baselines `random` and `closest` can expect on one row.

    `random` takes the candidate that is fewest words from a random mention of the asked name, and
    `closest` the one that is fewest words from any mention.
    """
    answer = row["input_ids"][row["answer_start"]]
    question_start = (row["input_ids"] == IDS[lang.QUESTION_MARK]).argmax()
    ids = row["input_ids"][:question_start]
    word_numbers = STARTS_A_WORD[ids].cumsum()
    next_four = sliding_window_view(np.pad(ids, (0, 3)), 4)

    name = re.search(NAME, row["question"])[0]
    name_ids = [IDS[f" {name[:2]}"], IDS[name[2:4]], IDS[name[4:]]]
    starts_name = (next_four[:, :3] == name_ids).all(axis=1)
    # A candidate's first token can also start a name, or stand later in another motto.
    starts_candidate = np.isin(ids, row["candidate_ids"])
    if row["task"] == "quote":
        texts = ["".join(ENTRIES[span]).strip() for span in next_four[starts_candidate]]
        starts_candidate[starts_candidate] = [text in row["candidates"] for text in texts]
    elif row["task"] != "deduce":
        starts_candidate &= IS_TOWN_ENDING[next_four[:, 2]]

    candidates = ids[starts_candidate]
    # This has a row for each mention of the name, and a column for each mention of a candidate.
    distances = abs(word_numbers[starts_name][:, None] - word_numbers[starts_candidate])
    is_nearest = distances == distances.min(axis=1, keepdims=True)
    by_mention = (is_nearest & (candidates == answer)).sum(axis=1) / is_nearest.sum(axis=1)
    closest = set(candidates[(distances == distances.min()).any(axis=0)])
    return {"random": by_mention.mean(), "closest": 1 / len(closest) if answer in closest else 0}


def proximity_scores_by_task(length):
    view = synthsets.view("cogito_text_world", f"id-seq{length}", "test", rows=400)
    columns = ["task", "input_ids", "answer_start", "candidates", "candidate_ids", "question"]
    scores = defaultdict(list)
    for row in view.select_columns(columns):
        if row["task"] != "count":  # Its candidates are not in the text.
            scores[row["task"]].append(proximity_scores(row))
    return scores


def proximity_table_lines():
    """Return the lines of the card's table of the proximity baselines."""
    scores_by_length = {length: proximity_scores_by_task(length) for length in (1024, 16384)}
    lines = []
    for baseline in ("random", "closest"):
        for length, scores_by_task in scores_by_length.items():
            cells = [f"`{baseline}` at {length:,}"]
            for scores in scores_by_task.values():
                cells.append(f"{np.mean([score[baseline] for score in scores]):.2f}")
            lines.append(f"| {' | '.join(cells)} |")
    return lines
