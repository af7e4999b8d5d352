"""No baseline beats the text world's floors, and the card's figures are current."""

import pandas as pd
import pytest
from support import ROOT
from text_world_baselines import BASELINES, parse, proximity_table_lines
from text_world_helpers import CORPUS

import synthsets
from synthsets.testing.baselines import CHOICE_BASELINES

pytestmark = pytest.mark.slow
ROWS_PER_TASK = 200


def dataset_rows(config, seed):
    """Give the dataset's rows the two columns of prompts that the baselines read."""
    for row in synthsets.view(CORPUS, config, "test", rows=ROWS_PER_TASK, seed=seed):
        yield row | {"prompt": row["text"].partition("\nAnswer")[0], "choices": row["candidates"]}


def prompt_rows(config, seed):
    return synthsets.prompts(CORPUS, config, "test", rows=ROWS_PER_TASK, seed=seed)


def find_scores_over_the_floor(rows, baselines):
    """Return the pairs of a task and a baseline that beat the floor by three standard errors."""
    results = []
    for row in rows:
        result = {"task": row["task"], "floor": row["floor"]}
        for name, baseline in baselines.items():
            result[name] = baseline(row) == row["answer"]
        results.append(result)
    means = pd.DataFrame(results).groupby("task").mean()
    floors = means["floor"]
    limits = floors + 3 * (floors * (1 - floors) / ROWS_PER_TASK) ** 0.5
    return {(task, name) for name in baselines for task in means.index[means[name] > limits]}


def last_value_of_the_person(row):
    """Solve the four tasks that need only one fact, to show that the check can find a winner."""
    prompt = parse(row)
    return prompt.history_of(prompt.asked_name)[-1]


@pytest.mark.filterwarnings("ignore:no tokenizer was given")
@pytest.mark.parametrize(
    ("make_rows", "config"),
    [
        (dataset_rows, "id-seq695"),
        (dataset_rows, "paraphrase-seq800"),
        (dataset_rows, "harder-seq1667"),
        (prompt_rows, "id-seq1280"),
    ],
)
def test_no_baseline_beats_the_floor_on_two_seeds_in_a_row(make_rows, config):
    baselines = BASELINES | CHOICE_BASELINES
    winners = find_scores_over_the_floor(
        make_rows(config, 1), baselines | {"solver": last_value_of_the_person}
    )
    solved_tasks = {task for task, name in winners if name == "solver"}
    assert solved_tasks == {"quote", "lookup", "keyed", "latest"}
    # Among so many pairs one can win by chance, but it will not win again on another seed.
    suspects = {name: baselines[name] for _, name in winners if name != "solver"}
    if suspects:
        assert not winners & find_scores_over_the_floor(make_rows(config, 2), suspects)


def test_the_card_tabulates_the_proximity_baselines():
    card = (ROOT / CORPUS / "README.md").read_text("utf-8")
    assert "\n".join(proximity_table_lines()) in card
