"""Every question that a world can answer, of which its row asks only one."""

from collections import defaultdict
from typing import Any, NamedTuple

from synthsets.arrays import Array
from synthsets.cogito_text_world.worlds import HOME, SPOTS_PER_WORLD, TUTOR


class Question(NamedTuple):
    """A question about one person. `person`, `spot` and `answer` are indices of entities."""

    first_evidence: int  # the earliest fact that the answer needs
    person: int
    spot: int  # If the question names no spot, this is the person, as in a world's header.
    answer: int


class Fact(NamedTuple):
    position: int
    relation: int
    object: int


def _follow(task: str, steps: int, person: int, facts_about: dict[int, list[Fact]]) -> list[Fact]:
    """Return the facts that lead from a person to the answer, which is the last one's object."""
    if task == "compose":
        relations = [TUTOR] * steps + [HOME]
        path = []
        subject = person
        for relation in relations:
            path.append(next(fact for fact in facts_about[subject] if fact.relation == relation))
            subject = path[-1].object
        return path
    # In `latest` the person's last fact counts. In the other tasks they have only one.
    path = [facts_about[person][-1]]
    if task == "deduce":
        for _ in range(steps):
            path += facts_about[path[-1].object]
    return path


def all_questions(task: str, header: Any, facts: Array) -> list[Question]:
    """List the questions in the order of their evidence. The facts are in the text's order."""
    cast = int(header["cast"])
    facts_about = defaultdict[int, list[Fact]](list)
    for position, (relation, subject, object_) in enumerate(facts.tolist()):
        facts_about[subject].append(Fact(position, relation, object_))

    questions = []
    for person in range(cast):
        if task == "count":
            trips = facts_about[person]
            first_spot = cast + int(header["candidate_count"])
            for spot in range(first_spot, first_spot + SPOTS_PER_WORLD):
                # The candidates follow the people, and here they are the numbers from zero.
                answer = cast + sum(trip.object == spot for trip in trips)
                questions.append(Question(trips[0].position, person, spot, answer))
        else:
            path = _follow(task, int(header["steps"]), person, facts_about)
            first_evidence = min(fact.position for fact in path)
            questions.append(Question(first_evidence, person, person, path[-1].object))
    return sorted(questions)


def drawn_question(questions: list[Question], header: Any) -> Question:
    """Return the one of a world's questions that its row asks."""
    drawn = (header["asked"], header["spot"])
    return next(question for question in questions if (question.person, question.spot) == drawn)
