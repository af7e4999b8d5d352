import numpy as np
import pytest
from support import rows_digest

import synthsets

PROBES = [corpus for corpus in synthsets.corpora() if "_probe_" in corpus]
DIGESTS = ["b3dfcae9724385b4", "1aa411dc6fc19af5", "08cf0b2335940de2", "576e0fbb2e73d658"]


def spellings(corpus, config, split, **options):
    view = synthsets.view(corpus, config, split, rows=8, **options)
    view.builder.validate(view)
    return {
        pair for row in view for pair in zip(row["input_ids"], row["text"].split(), strict=True)
    }


@pytest.mark.parametrize("corpus", PROBES)
def test_a_word_has_one_small_id_for_every_seed_config_and_split(corpus):
    runs = [
        ("seq256", "train", 1),
        ("strict-seq1024", "test", 2),
        ("strict-seq32768-scaled", "test", 3),
    ]
    pairs = set().union(
        *(spellings(corpus, *run[:2], seed=run[2], vocabulary="compact") for run in runs)
    )
    ids, words = map(set, zip(*pairs, strict=True))
    assert len(ids) == len(words) == len(pairs)
    sizes = {synthsets.sequences(corpus, *run[:2], vocabulary="compact").vocab_size for run in runs}
    assert len(sizes) == 1 and 0 < min(ids) < max(ids) < sizes.pop() <= 1024


def test_seeds_share_their_answers_and_not_their_rows():
    def answers(seed, **options):
        view = synthsets.sequences("cogito_probe_bits", "seq256", "train", seed=seed, **options)
        return view[:200]["labels"][:, -9:-1]

    assert not set(answers(1).flat) & set(answers(2).flat)
    first, second = (answers(seed, vocabulary="compact") for seed in (1, 2))
    assert set(first.flat) == set(second.flat) and np.mean(first == second) < 0.1


@pytest.mark.parametrize(("corpus", "digest"), [*zip(PROBES, DIGESTS, strict=True)])
def test_compact_rows_are_pinned_and_only_renumber_the_default_ones(corpus, digest):
    full, compact = (
        synthsets.generate(corpus, "strict-seq4096", "test", [0, 200], vocabulary=vocabulary)
        for vocabulary in ("full", "compact")
    )
    assert full.drop_columns(["input_ids", "labels"]) == compact.drop_columns(
        ["input_ids", "labels"]
    )
    assert rows_digest(compact) == digest


@pytest.mark.parametrize("corpus", PROBES[1:])
def test_a_config_that_needs_more_words_is_refused(corpus):
    with pytest.raises(ValueError, match=r"needs 1,\d\d\d different words.* the variant fixed"):
        synthsets.view(corpus, "strict-seq65536", "test", vocabulary="compact")
    assert len(synthsets.view(corpus, "strict-seq65536-fixed", "test", vocabulary="compact"))


def test_a_tokenizer_is_refused():
    with pytest.raises(ValueError, match="takes no tokenizer"):
        synthsets.view(PROBES[0], None, "test", vocabulary="compact", tokenizer="gpt2")


def test_a_built_folder_records_it_and_verifies(tmp_path):
    for vocabulary in ("full", "compact"):
        out = tmp_path / vocabulary
        synthsets.build(PROBES[1], "seq256", out=out, rows=3, seed=5, vocabulary=vocabulary)
        manifest = (out / "synthsets.json").read_text()
        assert (
            ('"vocabulary": "compact"' in manifest)
            == ("vocabulary" in manifest)
            == (vocabulary == "compact")
        )
        assert synthsets.verify(out).problems == []
