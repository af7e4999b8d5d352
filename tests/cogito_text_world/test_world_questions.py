"""Several questions about one world, checked by a reader that sees only the prompt's text."""

import re
from itertools import groupby

import pytest
from text_world_helpers import CORPUS

import synthsets
from synthsets.cogito_text_world import language as lang

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")


def pattern_of(relation, template):
    subject, object_ = lang.PLACEHOLDERS[relation]
    words = r"\w+ \w+ \w+ \w+" if relation == "motto" else r"\w+"
    groups = {subject: r"(?P<subject>\w+)", object_: f"(?P<object>{words})"}
    return re.compile(lang.fill_template(template.removesuffix("."), groups))


PATTERNS = [
    (relation, pattern_of(relation, template))
    for relation, templates in lang.TEMPLATES.items()
    for template in templates
]


def read_facts(document):
    """Return each fact's relation, subject, object and depth."""
    facts = []
    for sentence in re.finditer(r"(\w[^.]*)\.", document):
        for relation, pattern in PATTERNS:
            if match := pattern.fullmatch(sentence[1]):
                depth = sentence.start() / len(document)
                facts.append((relation, match["subject"], match["object"], depth))
                break
    return facts


def solve(question, facts):
    """Return the answer, and the depth of the earliest fact that it needs."""
    subjects = {subject for _, subject, _, _ in facts}
    (word,) = subjects.intersection(re.findall(r"\w+", question))
    if spot := re.search(r"trips .* to the (\w+)", question):
        trips = [fact for fact in facts if fact[1] == word]
        return str([fact[2] for fact in trips].count(spot[1])), trips[0][3]
    tutors_left = question.count("tutor of")
    depths = []
    while word in subjects:
        is_tutor = tutors_left > 0
        about = [fact for fact in facts if fact[1] == word and (fact[0] == "tutor") == is_tutor]
        _, _, word, depth = about[-1]
        depths.append(depth)
        tutors_left -= 1
    return word, min(depths)


def worlds_of(config, split="test", **settings):
    rows = synthsets.prompts(CORPUS, config, split, **settings)
    return [list(group) for _, group in groupby(rows, lambda row: row["context"])]


@pytest.mark.parametrize(
    ("config", "split", "counts"),
    [
        ("id-seq4096", "test", [12, 12, 16, 5, 12, 8, 12]),
        ("paraphrase-seq4096", "test", [12, 12, 16, 5, 12, 8, 12]),
        ("harder-seq4096", "test", [24, 16, 64, 8, 16, 16, 12]),
        ("train-seq4096", "validation", [4, 4, 4, 3, 4, 6, 4]),
    ],
)
def test_each_task_asks_all_that_it_can_and_the_text_gives_each_answer(config, split, counts):
    worlds = worlds_of(config, split, questions=100, rows=2)
    assert [(rows[0]["task"], len(rows)) for rows in worlds] == [
        *zip(lang.TASKS, counts, strict=True)
    ] * 2
    for rows in worlds:
        facts = read_facts(rows[0]["prompt"].split("\n\n")[1])
        questions = [row["prompt"].rpartition("Question:")[2] for row in rows]
        assert len(set(questions)) == len(rows)
        for row, question in zip(rows, questions, strict=True):
            answer, depth = solve(question, facts)
            assert row["answer"] == answer
            assert row["depth"] == pytest.approx(depth, abs=0.07)
            assert answer in row["choices"]


def test_a_few_questions_are_spread_through_the_text():
    for task in ("quote", "lookup", "keyed"):
        for rows in worlds_of(f"id-seq1024-{task}", questions=4, rows=3):
            assert sorted(int(4 * row["depth"]) for row in rows) == [0, 1, 2, 3]


def test_a_control_and_another_length_ask_the_same_questions():
    def table(config, **options):
        return synthsets.prompts(CORPUS, config, "test", questions=4, rows=1, **options).to_table()

    same = ["prefix", "answer", "choices", "depth", "floor"]
    control = table("id-seq2048", evidence="removed")
    assert control.select(same) == table("id-seq4096").select(same)
    for prompt in control["prompt"].to_pylist()[::4]:
        assert read_facts(prompt.split("\n\n")[1]) == []


def test_asking_about_another_person_is_refused():
    with pytest.raises(ValueError, match='leave out ask="other"'):
        synthsets.prompts(CORPUS, None, "test", questions=4, ask="other")
