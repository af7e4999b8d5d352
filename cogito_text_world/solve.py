"""For the validator: checks that facts make a whole world, and answers for each person.

A fact is (kind, subject, what is said of it), and its number is its place in the text.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from synthsets.cogito_text_world.language import NUMBERS
from synthsets.validation import need

Fact = tuple[str, str, str]


class Solved(NamedTuple):
    answers: dict[str, str]  # by person
    evidence: dict[str, list[int]]
    candidates: list[str]


class Told:
    def __init__(self, facts: list[Fact], steps: int, spot: str | None) -> None:
        self.facts, self.steps, self.spot = facts, steps, spot
        self.about: dict[str, list[int]] = defaultdict(list)
        for number, (_, subject, _) in enumerate(facts):
            self.about[subject].append(number)
        self.people = [subject for subject in self.about if subject[0].isupper()]

    def said(self, subject: str, kinds: list[str], in_order: bool = True) -> dict[int, str]:
        """By number, once the subject's facts are known to be of just these kinds."""
        numbers = self.about.get(subject, [])
        numbers = numbers if in_order else sorted(numbers, key=self.facts.__getitem__)
        found = [self.facts[number][0] for number in numbers]
        need(found == kinds, f"the facts about {subject} must be {kinds}, not {found}")
        return {number: self.facts[number][2] for number in numbers}

    def values(self, *kinds: str) -> list[str]:
        return sorted({said for kind, _, said in self.facts if kind in kinds})


def _last_said(told: Told, kinds: list[str]) -> Solved:
    solved = Solved({}, {}, told.values(*kinds))
    for person in told.people:
        said = told.said(person, kinds)
        need(len(set(said.values())) == len(said), "no one may live in a place twice")
        solved.answers[person], solved.evidence[person] = said[max(said)], [max(said)]
    count = max(len(told.people), len(kinds))
    need(len(solved.candidates) == count, f"the facts must hold {count} different values")
    return solved


def _composed(told: Told) -> Solved:
    facts = {name: [*told.said(name, ["home", "tutor"], False).items()] for name in told.people}
    ring = [told.people[0]]
    while (tutor := facts[ring[-1]][1][1]) in facts and tutor not in ring:
        ring.append(tutor)
    need(len(ring) == len(facts) and tutor == ring[0], "the tutors must form one ring")
    solved = Solved({}, {}, told.values("home"))
    for at, person in enumerate(ring):
        *links, last = (ring * 2)[at : at + told.steps + 1]
        number, solved.answers[person] = facts[last][0]
        solved.evidence[person] = [number, *(facts[link][1][0] for link in links)]
    return solved


def _counted(told: Told) -> Solved:
    spots, solved = {*told.values("trip"), told.spot}, Solved({}, {}, sorted(NUMBERS))
    need(len(spots) == 2, "the trips and the question must share two spots")
    for person in told.people:
        trips = told.said(person, ["trip"] * 10)
        solved.answers[person] = NUMBERS[[*trips.values()].count(told.spot or "")]
        solved.evidence[person] = list(trips)
    return solved


def _deduced(told: Told) -> Solved:
    solved, met = Solved({}, {}, told.values("trait")), []
    for person in told.people:
        subject, solved.evidence[person] = person, []
        for kind in ("member", *["within"] * (told.steps - 1), "trait"):
            met.append(subject.lower())
            ((number, subject),) = told.said(subject, [kind]).items()
            solved.evidence[person].append(number)
        solved.answers[person] = subject
    need(len(set(met)) == len(met) == len(told.facts), "each person must have a private chain")
    return solved


SOLVERS: dict[str, Callable[[Told], Solved]] = {
    "quote": lambda told: _last_said(told, ["motto"]),
    **dict.fromkeys(
        ("lookup", "keyed", "latest"),
        lambda told: _last_said(told, ["home", *["move"] * told.steps]),
    ),
    "compose": _composed,
    "count": _counted,
    "deduce": _deduced,
}


def _originals(names: list[str]) -> int:
    """How many families there are, where a name's kin differ from it in one syllable."""
    families: list[set[str]] = []
    for name in names:
        blanked = {f"{name[:at]}--{name[at + 2 :]}" for at in (0, 2, 4)}
        kin = [family for family in families if family & blanked]
        families = [*(family for family in families if family not in kin), blanked.union(*kin)]
    return len(families)


def solve(task: str, facts: list[Fact], cast: int, steps: int, spot: str | None) -> Solved:
    told = Told(facts, steps, spot)
    need(len(told.people) == cast, f"the facts must be about {cast} people")
    need(task == "deduce" or len(told.about) == cast, "every fact must be about a person")
    solved = SOLVERS[task](told)
    need(len(set(solved.answers.values())) == cast, "no two people may have the same answer")
    if task in ("keyed", "count"):
        need(_originals(told.people) <= cast * 3 // 4, "a quarter of the cast must be look-alikes")
    return solved
