"""A view of prompts either makes all its rows, or is refused when it is made."""

import json
import re

import pytest
from support import CORPORA_WITH_PROMPTS

import synthsets
from synthsets.cogito_text_world import CogitoTextWorld
from synthsets.prompting.filler import TIMES
from synthsets.tokenizers.counting import DefaultCounter

pytestmark = pytest.mark.filterwarnings("ignore:no tokenizer was given")
WORLD = "cogito_text_world"


def suggested_length(refusal):
    return int(re.search(r"a length of (\d+) would hold", str(refusal.value))[1])


def largest_reply_budget(corpus, config, **settings):
    """Find by bisection the largest `reply_tokens` with which the view is not refused."""
    accepted, refused = 1, 1024
    while refused - accepted > 1:
        middle = (accepted + refused) // 2
        try:
            synthsets.prompts(corpus, config, "test", reply_tokens=middle, **settings)
            accepted = middle
        except ValueError:
            refused = middle
    return accepted


@pytest.mark.parametrize("corpus", sorted(set(CORPORA_WITH_PROMPTS) - {"extremal"}))
def test_the_default_test_prompts_work(corpus):
    view = synthsets.prompts(corpus, None, "test")  # extremal has no such split
    assert all(view[:: len(view) // 8]["prompt"])


@pytest.mark.parametrize("style", ["chat", "completion"])
@pytest.mark.parametrize(
    ("corpus", "config", "rows"),
    [("cogito_probe_arith", "strict-seq1024-fixed", 40), (WORLD, "id-seq1024-count", 40)],
)
def test_a_small_split_is_refused_exactly_when_a_row_cannot_fit(corpus, config, rows, style):
    budget = largest_reply_budget(corpus, config, rows=rows, style=style)
    view = synthsets.prompts(corpus, config, "test", reply_tokens=budget, rows=rows, style=style)
    texts = [row["prompt"] + (f" {row['prefix']}" if style == "completion" else "") for row in view]
    assert max(map(DefaultCounter().prompt, texts)) + budget == 1024
    # The longest row has no filler left, so one more token for the reply would be too many.
    assert any(not re.search("|".join(TIMES), text) for text in texts)


def test_a_huge_split_is_refused_from_a_sample_with_a_length_that_works(monkeypatch):
    counts = []
    make_items = CogitoTextWorld.make_items

    def counting_make_items(self, split, indices):
        counts.append(len(indices))
        return make_items(self, split, indices)

    monkeypatch.setattr(CogitoTextWorld, "make_items", counting_make_items)
    with pytest.raises(ValueError, match=r"latest/train/\d+ cannot fit in 1,024") as refusal:
        synthsets.prompts(WORLD, "train-seq1024", "train", rows=10**9)
    assert sum(counts) < 600

    # These worlds are the largest that the split can hold.
    config = f"train-seq{suggested_length(refusal)}"
    synthsets.prompts(WORLD, config, "train", rows=10**9)
    largest = synthsets.prompts(WORLD, f"{config}-latest", "train", cast=6, steps=12, rows=30)
    assert all(largest["prompt"])


def test_a_split_is_refused_if_rows_outside_the_sample_may_not_fit():
    with pytest.raises(ValueError, match=r"barely fits .* other rows may take more; a length"):
        synthsets.prompts(WORLD, "id-seq545-lookup", "test", rows=10**9)


def test_shots_that_leave_too_little_room_are_refused():
    with pytest.raises(ValueError, match=r"cannot fit in 1,024 tokens.* lower `shots`"):
        synthsets.prompts("cogito_probe_bind", "default", "test", shots=32)


def test_too_many_shots_are_refused_and_the_most_work_for_every_row():
    with pytest.raises(ValueError, match="`shots` must be at most 13, not 14"):
        synthsets.prompts("extremal", None, "train", max_n=45, shots=14)
    # Thirteen of these rows are the examples themselves.
    for row in synthsets.prompts("extremal", None, "train", max_n=45, shots=13):
        examples, _, task = row["prompt"].partition("Your task:\n")
        assert examples.count("\nReply: ") == json.loads(row["meta"])["shots"] == 13
        assert task.partition("\n")[0] not in examples
