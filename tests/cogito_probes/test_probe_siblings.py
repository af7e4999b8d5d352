"""bits, bind and props: their rows, their strict design and their floors."""

import hashlib
import math
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_impl import cogito_siblings as twin
from sibling_rows import FAMILIES, GPT2, columns, facts_of, recipe
from support import reference, rows_digest

from synthsets.arrays import numpy_rows
from synthsets.probes import score

every_sibling = pytest.mark.parametrize("family", FAMILIES)


def test_whole_rows_equal_the_originals():
    for expected in reference("cogito_siblings_rows.jsonl"):
        family, rung, variant, split, index = expected["id"].split("/")
        (row,) = recipe(family, f"{rung}-{variant}").table(split, [int(index)]).to_pylist()
        head, tail = row["context"].rpartition(".")[0].split(), 2 + len(row["answer"].split())
        tail += len(row["query"].split())
        row["without_filler"] = " ".join([*head, ".", *row["text"].split()[-tail:]])
        row["ids_without_filler"] = row["input_ids"][: len(head) + 1] + row["input_ids"][-tail:]
        assert {name: row[name] for name in expected} == expected


@pytest.mark.network
@pytest.mark.slow
@every_sibling
def test_every_cell_matches_its_reference_digest(family):
    cells = [
        cell for cell in reference("cogito_siblings_digests.jsonl") if cell["family"] == family
    ]
    assert len(cells) == 26
    for cell in cells:
        options = {name: cell[name] for name in ("seed", "tokenizer")}
        builder = recipe(family, f"seq{cell['seq_len']}-{cell['variant']}", **options)
        digest = hashlib.sha256()
        for table in builder.batches(cell["split"], range(cell["rows"])):
            for row in numpy_rows(table):
                lists = [row.pop(name) for name in ("input_ids", "labels", "attention_mask")]
                row["prize_bits"] = f"{row['prize_bits']:.3f}"
                digest.update(("\t".join(map(str, row.values())) + "\n").encode())
                digest.update(b"".join(lists))
        assert digest.hexdigest()[:16] == cell["digest"], cell


@pytest.mark.network
@every_sibling
@given(
    length=st.one_of(st.integers(256, 1500), st.sampled_from([4096, 8192, 20_000])),
    variant=st.sampled_from(["scaled", "fixed"]),
    split=st.sampled_from(["train", "validation", "test"]),
    seed=st.sampled_from([0, 20260916, 2**31 - 1]),
    index=st.integers(0, 10**15 - 1),
    tokenizer=st.sampled_from(["HuggingFaceTB/SmolLM3-3B", GPT2]),
    strict=st.booleans(),
    removed=st.booleans(),
)
def test_the_kernels_equal_the_plain_recipe(
    family, length, variant, split, seed, index, tokenizer, strict, removed
):
    builder = recipe(
        family,
        f"{'strict-' * strict}seq{length}-{variant}",
        seed=seed,
        rows=10**15,
        tokenizer=tokenizer,
        evidence="removed" if removed else "present",
    )
    table = builder.table(split, [index])
    expected = twin.row(
        family, length, variant, split, seed, index, builder.vocabulary, strict, removed
    )
    assert list(table.to_pylist()[0].items()) == list(expected.items())
    builder.validate(table)


@pytest.mark.parametrize(
    ("family", "digest"),
    [("bits", "90267ae3a0ebf57a"), ("bind", "e6a19e17e5427783"), ("props", "4620b552eec0a635")],
)
def test_strict_rows_are_pinned_and_valid_in_any_order(family, digest):
    whole, longest = recipe(family, "strict", rows=2), recipe(family, "strict-seq131072-scaled")
    order = np.random.default_rng(0).permutation(20)
    mixed, top = whole.table("test", order), longest.table("train", [0])
    whole.validate(mixed)
    longest.validate(top)
    assert mixed.equals(pa.concat_tables(whole.table("test", [index]) for index in order))
    short = pa.concat_tables([mixed, top]).drop_columns(["input_ids", "labels", "attention_mask"])
    assert rows_digest(short) == digest
    # A cell's words do not depend on how large the pools of the config's other cells are.
    assert whole.table("test", [4]).equals(recipe(family, "strict-seq4096").table("test", [0]))


@every_sibling
def test_strict_rows_hold_one_bag_and_fixed_ones_one_problem(family):
    for config in ("strict-seq1024-fixed", "strict-seq16384-scaled"):
        rows = columns(family, config, "test", ["context", "answer"], rows=12).to_pylist()
        assert len({str(sorted(sum(facts_of(row), []))) for row in rows}) == 1  # noqa: RUF017
        assert len({row["answer"] for row in rows}) == 12
    names = ["query", "answer", "meta", "evidence_end"]
    short, long = (
        columns(family, f"strict-seq{n}-fixed", "test", names, rows=20) for n in (256, 2**20)
    )
    assert short.equals(long)


def play(row, pools, reader):
    """Each answer token's distribution, for a reader that is shown only what it may know."""
    family, task, answer = row["family"], row["task"], row["answer"].split()
    slot = twin.TASKS[family][task][2]
    asked, form = row["query"].split()[-len(answer) :], " ".join(twin.FORMS[family]).split()
    if family == "bind":
        said = {verb: [f for f in facts_of(row) if f[1] == verb] for verb in ("in", "color")}
        bag = [fact[0 if slot == "N" else 2] for fact in said["color" if slot == "C" else "in"]]
    else:
        bag = [fact[form.index(slot)] for fact in facts_of(row)]
    for j in range(len(answer)):
        if reader == "no_links":
            resident = {place: name for name, _, place in said["in"]}
            befriended = {
                resident[place]: name for name, place in zip(asked, answer[:j], strict=False)
            }
            first = asked[j]
            while first in befriended:
                first = befriended[first]
            free = [place for place, name in resident.items() if name not in befriended]
            weights = Counter([place for place in free if resident[place] != first] or free)
        elif reader == "bag" or "strict" in row["id"]:  # one bag, which the blind know by heart
            weights = Counter(bag) - Counter(answer[:j])
        else:
            weights = Counter(pools[slot][: twin.SIZES[slot]]) - Counter(
                answer[:j] * (family == "bind")
            )
        yield {word: weight / weights.total() for word, weight in weights.items()}


@pytest.mark.slow
@every_sibling
@pytest.mark.parametrize("config", ["seq1024-fixed", "seq8192-scaled", "strict-seq4096-scaled"])
def test_each_floor_is_what_its_reader_scores(family, config):
    builder = recipe(family, config)
    rows, (_, _, pools) = builder.table("test", range(9)), twin.words(builder.vocabulary, 20260916)
    for row in rows.to_pylist():
        gold = row["answer"].split()
        for reader in ["blind", "bag", *["no_links"] * (row["task"] == "hop_friend_place")]:
            turns = list(zip(play(row, pools, reader), gold, strict=True))
            (scored,) = score(
                [row], log_probs=[[math.log(p[word]) for p, word in turns]]
            ).itertuples()
            assert getattr(scored, f"{reader}_bits") == pytest.approx(
                scored.recovered_bits, abs=1e-3
            )
            ties = [([w for w in p if p[w] == max(p.values())], word) for p, word in turns]
            accuracy = np.mean([(word in best) / len(best) for best, word in ties])
            assert getattr(scored, f"{reader}_accuracy") == pytest.approx(accuracy)
            if config.startswith("strict"):
                assert getattr(scored, f"{reader}_bits") == 0
            elif reader == "blind":
                assert scored.floor == pytest.approx(math.prod(p[word] for p, word in turns))
