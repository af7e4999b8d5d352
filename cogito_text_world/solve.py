"""The validator's solver. It checks that facts make a whole world, and answers for each person."""

from collections import defaultdict
from typing import NamedTuple

from synthsets.cogito_text_world.language import NUMBERS, TRIPS_PER_PERSON
from synthsets.validation import require_in_row


class Fact(NamedTuple):
    number: int  # its place among the facts of the text
    relation: str
    subject: str
    object: str


class Solution(NamedTuple):
    answers: dict[str, str]  # by person
    evidence: dict[str, list[Fact]]  # by person, the facts that the answer needs
    candidates: list[str]


class World:
    """A document's facts, indexed by their subjects."""

    def __init__(self, facts: list[Fact]) -> None:
        self.facts = facts
        self.by_subject: dict[str, list[Fact]] = defaultdict(list)
        for fact in facts:
            self.by_subject[fact.subject].append(fact)
        # The only other subjects are kinds, which are in lower case.
        self.people = [subject for subject in self.by_subject if subject[0].isupper()]

    def facts_about(
        self, subject: str, relations: list[str], any_order: bool = False
    ) -> list[Fact]:
        """Return the subject's facts, and check that they have exactly these relations.

        With `any_order`, the facts are first sorted by relation.
        """
        facts = self.by_subject.get(subject, [])
        if any_order:
            facts = sorted(facts, key=lambda fact: fact.relation)
        actual = [fact.relation for fact in facts]
        require_in_row(
            actual == relations, f"the facts about {subject} must be {relations}, not {actual}"
        )
        return facts

    def objects_of(self, *relations: str) -> list[str]:
        return sorted({fact.object for fact in self.facts if fact.relation in relations})


def _solve_by_last_fact(world: World, relations: list[str]) -> Solution:
    solution = Solution({}, {}, world.objects_of(*relations))
    for person in world.people:
        facts = world.facts_about(person, relations)
        require_in_row(
            len({fact.object for fact in facts}) == len(facts), "no one may live in a place twice"
        )
        solution.answers[person] = facts[-1].object
        solution.evidence[person] = facts[-1:]
    count = max(len(world.people), len(relations))
    require_in_row(
        len(solution.candidates) == count, f"the facts must hold {count} different values"
    )
    return solution


def _solve_compose(world: World, steps: int) -> Solution:
    home_fact = {}
    tutor_fact = {}
    for person in world.people:
        facts = world.facts_about(person, ["home", "tutor"], any_order=True)
        home_fact[person], tutor_fact[person] = facts

    ring = []
    person = world.people[0]
    while person in tutor_fact and person not in ring:
        ring.append(person)
        person = tutor_fact[person].object
    require_in_row(
        len(ring) == len(world.people) and person == ring[0], "the tutors must form one ring"
    )

    solution = Solution({}, {}, world.objects_of("home"))
    for index, person in enumerate(ring):
        *pupils, last_tutor = (ring + ring)[index : index + steps + 1]
        solution.answers[person] = home_fact[last_tutor].object
        solution.evidence[person] = [home_fact[last_tutor], *(tutor_fact[name] for name in pupils)]
    return solution


def _solve_count(world: World, spot: str | None) -> Solution:
    spots = {*world.objects_of("trip"), spot}
    require_in_row(len(spots) == 2, "the trips and the question must share two spots")
    solution = Solution({}, {}, sorted(NUMBERS))
    for person in world.people:
        trips = world.facts_about(person, ["trip"] * TRIPS_PER_PERSON)
        solution.answers[person] = NUMBERS[sum(trip.object == spot for trip in trips)]
        solution.evidence[person] = trips
    return solution


def _solve_deduce(world: World, steps: int) -> Solution:
    solution = Solution({}, {}, world.objects_of("trait"))
    relations = ["member"] + ["within"] * (steps - 1) + ["trait"]
    visited = []
    for person in world.people:
        chain = []
        subject = person
        for relation in relations:
            visited.append(subject.lower())
            (fact,) = world.facts_about(subject, [relation])
            chain.append(fact)
            subject = fact.object
        solution.answers[person] = chain[-1].object
        solution.evidence[person] = chain
    is_private = len(set(visited)) == len(visited) == len(world.facts)
    require_in_row(is_private, "each person must have a private chain")
    return solution


def _count_name_families(names: list[str]) -> int:
    """Count the groups of names, where two names that differ in one syllable share a group."""
    families: list[set[str]] = []
    for name in names:
        # Two such names have one of these patterns in common.
        family = {f"{name[:start]}--{name[start + 2 :]}" for start in (0, 2, 4)}
        related = [other for other in families if other & family]
        families = [other for other in families if other not in related]
        families.append(family.union(*related))
    return len(families)


def solve(task: str, facts: list[Fact], cast: int, steps: int, spot: str | None) -> Solution:
    """Answer the task's question for every person, or raise `ValueError` for a broken world."""
    world = World(facts)
    require_in_row(len(world.people) == cast, f"the facts must be about {cast} people")
    require_in_row(
        task == "deduce" or len(world.by_subject) == cast, "every fact must be about a person"
    )
    if task == "quote":
        solution = _solve_by_last_fact(world, ["motto"])
    elif task == "compose":
        solution = _solve_compose(world, steps)
    elif task == "count":
        solution = _solve_count(world, spot)
    elif task == "deduce":
        solution = _solve_deduce(world, steps)
    else:
        solution = _solve_by_last_fact(world, ["home"] + ["move"] * steps)
    require_in_row(
        len(set(solution.answers.values())) == cast, "no two people may have the same answer"
    )
    if task in ("keyed", "count"):
        families = _count_name_families(world.people)
        require_in_row(families <= cast * 3 // 4, "a quarter of the cast must be look-alikes")
    return solution
