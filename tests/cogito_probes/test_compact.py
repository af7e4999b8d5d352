"""The option `vocabulary="compact"`."""

import numpy as np
import pytest
from probe_helpers import FAMILIES, WORD_FAMILIES
from support import rows_digest

import synthsets

BIND = "cogito_probe_bind"
DIGESTS = {
    "arith": "b3dfcae9724385b4",
    "bind": "1aa411dc6fc19af5",
    "bits": "08cf0b2335940de2",
    "props": "576e0fbb2e73d658",
}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_word_has_one_small_id_for_every_seed_config_and_split(family):
    corpus = f"cogito_probe_{family}"
    id_word_pairs = set()
    vocab_sizes = set()
    for config, split, seed in [
        ("seq256", "train", 1),
        ("strict-seq1024", "test", 2),
        ("strict-seq32768-scaled", "test", 3),
    ]:
        view = synthsets.view(corpus, config, split, rows=8, seed=seed, vocabulary="compact")
        view.source.builder.validate(view)
        for row in view:
            id_word_pairs.update(zip(row["input_ids"], row["text"].split(), strict=True))
        vocab_sizes.add(synthsets.sequences(corpus, config, split, vocabulary="compact").vocab_size)

    ids = {token for token, _ in id_word_pairs}
    words = {word for _, word in id_word_pairs}
    assert len(ids) == len(words) == len(id_word_pairs)
    (vocab_size,) = vocab_sizes
    assert 0 < min(ids) < max(ids) < vocab_size <= 1024


def test_seeds_share_their_answer_words_and_not_their_rows():
    def answers(seed, **options):
        view = synthsets.sequences("cogito_probe_bits", "seq256", "train", seed=seed, **options)
        return view[:200]["labels"][:, -9:-1]

    assert not set(answers(1, vocabulary="full").flat) & set(answers(2, vocabulary="full").flat)
    first = answers(1)
    second = answers(2)
    assert set(first.flat) == set(second.flat)
    assert np.mean(first == second) < 0.1


@pytest.mark.parametrize("family", FAMILIES)
def test_compact_rows_are_pinned_and_only_renumber_the_default_ones(family):
    def rows(vocabulary):
        corpus = f"cogito_probe_{family}"
        return synthsets.generate(corpus, "strict-seq4096", "test", [0, 200], vocabulary=vocabulary)

    id_columns = ["input_ids", "labels"]
    compact = rows("compact")
    assert compact.drop_columns(id_columns) == rows("full").drop_columns(id_columns)
    assert rows_digest(compact) == DIGESTS[family]


@pytest.mark.parametrize("family", WORD_FAMILIES)
def test_a_config_that_needs_more_words_is_refused(family):
    corpus = f"cogito_probe_{family}"
    with pytest.raises(ValueError, match=r"needs 1,\d\d\d different words.* the variant fixed"):
        synthsets.view(corpus, "strict-seq65536", "test", vocabulary="compact")
    assert len(synthsets.view(corpus, "strict-seq65536-fixed", "test", vocabulary="compact"))


def test_a_tokenizer_is_refused():
    with pytest.raises(ValueError, match="takes no tokenizer"):
        synthsets.view("cogito_probe_arith", None, "test", vocabulary="compact", tokenizer="gpt2")


def test_a_manifest_records_the_option_only_when_it_is_compact(tmp_path):
    def build_and_read_manifest(vocabulary):
        out = tmp_path / vocabulary
        synthsets.build(BIND, "seq256", out=out, rows=3, seed=5, vocabulary=vocabulary)
        assert synthsets.verify(out).problems == []
        return (out / "synthsets.json").read_text()

    assert '"vocabulary": "compact"' in build_and_read_manifest("compact")
    assert "vocabulary" not in build_and_read_manifest("full")


@pytest.mark.parametrize("family", ["arith", "bind", "bits", "props"])
def test_sequences_are_strict_unless_a_config_is_named(family):
    assert synthsets.sequences(f"cogito_probe_{family}", None, "test")[-1]["config"] == "strict"
