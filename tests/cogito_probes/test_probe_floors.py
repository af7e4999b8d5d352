"""The floors of the teacher-forced scores, against baselines that are run on the rows."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from baselines import arith_features, closer_features, innermost
from probe_helpers import DEFAULT_SEED, WORD_FAMILIES, facts_of, gold_ids, make_builder
from reference_impl import cogito_words

import synthsets
from synthsets.cogito_probe_arith import CogitoProbeArith
from synthsets.probes import score
from synthsets.testing.ranker import Ranker

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:no tokenizer was given")]
both_designs = pytest.mark.parametrize("config", ["seq1024-fixed", "strict-seq1024-fixed"])
every_word_probe = pytest.mark.parametrize("family", WORD_FAMILIES)


def floors_and_rows(family, config):
    table = synthsets.view(f"cogito_probe_{family}", config, "train")[:600].to_table()
    rows = table.to_pylist()
    scores = score(table, predicted_ids=list(map(gold_ids, rows)), by=[])
    return scores.set_index("task"), rows


def parse_numbers(tokens):
    return [int(number) for number in "".join(tokens).split(".") if number]


def ask(baseline, row):
    """Return the baseline's result for each of the row's questions, with the right answer."""
    expression = row["context"].partition(" .")[0].replace(" ", "")
    openers = [index for index, character in enumerate(expression) if character in "([{"]
    closers = [index for index, character in enumerate(expression) if character in ")]}"]
    asked = parse_numbers(row["query"].split()[2:])
    results = [baseline(expression, number, openers, closers) for number in asked]
    return list(zip(results, map(str, parse_numbers(row["answer"].split())), strict=True))


@both_designs
def test_the_floor_of_subexpr_is_what_the_innermost_operation_earns(config):
    floors, rows = floors_and_rows("arith", config)
    results = [ask(innermost, row) for row in rows if row["task"] == "subexpr"]
    earned = np.mean([all(str(guess) == answer for guess, answer in row) for row in results])
    assert earned == pytest.approx(floors.floor["subexpr"], abs=0.1)


def test_the_floor_of_strict_match_is_1_because_neighbouring_characters_solve_it():
    corpus, config = "cogito_probe_arith", "strict-seq256-fixed"

    def questions(split, count):
        view = synthsets.view(corpus, config, split, rows=count)
        rows = view.select_columns(["task", "context", "query", "answer"]).to_table().to_pylist()
        return [ask(closer_features, row) for row in rows if row["task"] == "match"]

    ranker = Ranker([question for row in questions("train", 6000) for question in row])
    test = questions("test", 1000)
    assert np.mean([all(ranker.pick(c) == answer for c, answer in row) for row in test]) > 0.97
    for make_view in (synthsets.sequences, synthsets.prompts):
        rows = make_view(corpus, "strict-seq1024-fixed", "test", rows=20)
        assert {row["floor"] for row in rows if row["task"] == "match"} == {1}


def test_the_floor_of_a_strict_subexpr_prompt_is_what_a_learned_model_earns():
    # The audit's 600 prompts are too few to tell 0.03 from 0.05.
    builder = CogitoProbeArith.recipe("strict-seq256-fixed", rows=16_000)

    def examples(split, count):
        for item in builder.make_items(split, np.arange(count)):
            if item.task == "subexpr":
                prompt = f"{' '.join(item.facts)} Question: {item.question}"
                yield arith_features({"task": item.task, "prompt": prompt}), item

    pairs = [(candidates, item.answer) for candidates, item in examples("train", 6000)]
    ranker = Ranker(pairs)
    results = [(ranker.pick(c) == item.answer, item.floor) for c, item in examples("test", 16_000)]
    earned, floor = np.mean(results, axis=0)
    assert floor == pytest.approx(earned, abs=3 * math.sqrt(earned / len(results)))


def commonest(counts):
    return counts.most_common(1)[0][0]


@both_designs
@every_word_probe
def test_no_baseline_beats_the_floors_of_the_word_probes(family, config):
    floors, rows = floors_and_rows(family, config)
    answer_words = {task: set() for task in floors.index}
    for row in rows:
        answer_words[row["task"]].update(row["answer"].split())

    results = []
    for row in rows:
        answer = row["answer"].split()
        fact_words = row["context"].rpartition(" .")[0].split()
        bag = [word for word in fact_words if word in answer_words[row["task"]]]
        unused = [Counter(bag) - Counter(answer[:position]) for position in range(len(answer))]
        guesses = {
            "in order": bag,
            "backwards": bag[::-1],
            "the commonest": [commonest(Counter(bag))] * len(answer),
            "the commonest of the rest": [commonest(counts) for counts in unused],
        }
        for baseline, guess in guesses.items():
            correct = np.array(guess[: len(answer)]) == answer
            results.append((row["task"], baseline, correct.mean(), correct.all()))

    table = pd.DataFrame(results, columns=["task", "baseline", "accuracy", "exact_match"])
    best = table.groupby(["task", "baseline"]).mean().groupby("task").max()
    assert (best.accuracy <= floors.bag_accuracy + 0.04).all(), best
    assert (best.exact_match <= floors.floor + 0.02).all(), best


def bag_of(row, slot):
    """Return the words that fill one slot in the row's facts."""
    facts = facts_of(row)
    if row["family"] != "bind":
        (template,) = cogito_words.TEMPLATES[row["family"]]
        return [fact[template.split().index(slot)] for fact in facts]
    wanted_verb = "color" if slot == "C" else "in"
    return [name if slot == "N" else word for name, verb, word in facts if verb == wanted_verb]


def places_possible_without_links(row, position):
    """Return where an asked person's friend could live, given the answer before that position."""
    answer = row["answer"].split()
    asked = row["query"].split()[-len(answer) :]
    resident_of = {place: name for name, verb, place in facts_of(row) if verb == "in"}
    # The answer so far shows who is whose friend.
    chosen_by = {resident_of[answer[index]]: asked[index] for index in range(position)}
    chain_start = asked[position]
    while chain_start in chosen_by:
        chain_start = chosen_by[chain_start]
    free = [place for place, name in resident_of.items() if name not in chosen_by]
    # The start of the chain would close the ring, so it is possible only if nobody else is left.
    return [place for place in free if resident_of[place] != chain_start] or free


def predict(baseline, row, pools, position):
    """Return a baseline's probabilities for one token of the answer, from only what it may know."""
    slot = cogito_words.TASKS[row["family"]][row["task"]].answer_slot
    answer_so_far = Counter(row["answer"].split()[:position])
    if baseline == "no_links":
        weights = Counter(places_possible_without_links(row, position))
    elif baseline == "bag" or "strict" in row["id"]:
        # Every strict row has the same bag, so there the blind baseline knows it too.
        weights = Counter(bag_of(row, slot)) - answer_so_far
    else:
        weights = Counter(pools[slot][: cogito_words.POOL_SIZES[slot]])
        if row["family"] == "bind":  # its answers never repeat
            weights -= answer_so_far
    return {word: weight / weights.total() for word, weight in weights.items()}


def chance_that_argmax_is(word, probabilities):
    highest = max(probabilities.values())
    ties = [other for other, probability in probabilities.items() if probability == highest]
    return 1 / len(ties) if word in ties else 0


@every_word_probe
@pytest.mark.parametrize("config", ["seq1024-fixed", "seq8192-scaled", "strict-seq4096-scaled"])
def test_each_floor_is_what_its_baseline_scores(family, config):
    builder = make_builder(family, config)
    _, pools = cogito_words.tokens_and_pools(builder.vocabulary, DEFAULT_SEED)
    for row in builder.table("test", range(9)).to_pylist():
        baselines = ["blind", "bag"]
        if row["task"] == "hop_friend_place":
            baselines.append("no_links")
        for baseline in baselines:
            gold_probabilities = []
            accuracies = []
            for position, word in enumerate(row["answer"].split()):
                probabilities = predict(baseline, row, pools, position)
                gold_probabilities.append(probabilities[word])
                accuracies.append(chance_that_argmax_is(word, probabilities))

            scores = score([row], log_probs=[np.log(gold_probabilities)]).iloc[0]
            assert scores[f"{baseline}_bits"] == pytest.approx(scores.recovered_bits, abs=1e-3)
            assert scores[f"{baseline}_accuracy"] == pytest.approx(np.mean(accuracies))
            if config.startswith("strict"):
                assert scores[f"{baseline}_bits"] == 0
            elif baseline == "blind":
                assert scores.floor == pytest.approx(math.prod(gold_probabilities))
