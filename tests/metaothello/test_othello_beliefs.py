"""The posterior over variants, the next move's distribution, and ambiguous prefixes."""

import numpy as np
import pytest
from othello_helpers import CLASSIC_PASS, games

from synthsets import metaothello as othello

PAIR = ["classic", "delflank"]


def test_the_posterior_and_next_move_of_a_worked_opening():
    # d3 is one of Classic's 4 openings and one of DelFlank's 16. Then c5 is one of 3 replies, or
    # one of 16. Only DelFlank can open with b2.
    seqs = othello.to_tokens([["d3", "c5"], ["b2", "pad"]], "classic")
    weights = othello.posterior(seqs, PAIR)
    assert weights[0, 0] == pytest.approx([0.8, 0.2])
    assert weights[0, 1] == pytest.approx(np.array([1 / 12, 1 / 256]) / (1 / 12 + 1 / 256))
    assert weights[1].tolist() == [[0, 1], [0, 1]]
    truth = othello.next_move_distribution(seqs, PAIR)
    assert truth[0, 0, othello.to_tokens("c5", "classic")] == pytest.approx(0.8 / 3 + 0.2 / 16)
    assert truth.sum(axis=2) == pytest.approx(np.array([[1, 1], [1, 0]]))


def test_a_prior():
    # d3 is one of Classic's 4 openings and one of DelFlank's 16.
    seqs = othello.to_tokens([["d3"]], "classic")
    assert othello.posterior(seqs, PAIR, prior=[1, 12])[0, 0] == pytest.approx([0.25, 0.75])
    truth = othello.next_move_distribution(seqs, PAIR, prior=[1, 12])
    assert truth[0, 0, othello.to_tokens("c5", "classic")] == pytest.approx(0.25 / 3 + 0.75 / 16)
    with pytest.raises(othello.IllegalMove, match=r"none of classic$"):
        othello.posterior(othello.to_tokens([["b2"]], "classic"), PAIR, prior=[1, 0])
    for prior in ([1], [0, 0], [-1, 2], [1, np.nan], [1, np.inf]):
        with pytest.raises(ValueError, match="prior must be 2 finite weights"):
            othello.posterior(seqs, PAIR, prior=prior)


def test_the_truth_at_a_position_is_about_the_next_slot():
    seqs = np.asfortranarray(games("iago", range(30)), np.uint8)
    truth = othello.next_move_distribution(seqs[:, :-1], "iago")
    assert np.array_equal(truth > 0, othello.legal_moves(seqs, "iago")[:, 1:])


@pytest.mark.parametrize(("other", "length"), [("nomidflip", 25), ("delflank", 4)])
def test_ambiguous_prefixes(other, length):
    def sample(count, seed):
        variants = ["classic", other]
        return othello.ambiguous_prefixes(variants, length, count, seed=seed, diverging=True)

    prefixes = sample(200, seed=3)
    assert prefixes.shape == (200, length)
    assert prefixes.max() < CLASSIC_PASS
    in_classic = othello.next_move_distribution(prefixes, "classic")[:, -1] > 0
    in_other = othello.next_move_distribution(prefixes, other)[:, -1] > 0
    assert (in_classic & ~in_other).any(axis=1).all()
    assert (in_other & ~in_classic).any(axis=1).all()
    assert np.array_equal(sample(50, seed=3), prefixes[:50])
    assert not np.array_equal(sample(50, seed=4), prefixes[:50])


def test_prefixes_with_a_shared_next_move():
    diverging = othello.ambiguous_prefixes(PAIR, 5, 1000, diverging=True)
    shared = othello.ambiguous_prefixes(PAIR, 5, 1000, diverging=True, shared_next=True)
    assert len(np.unique(diverging, axis=0)) == 20
    assert len(np.unique(shared, axis=0)) == 8
    in_classic = othello.legal_moves_after(shared, "classic")[:, -1]
    in_delflank = othello.legal_moves_after(shared, "delflank")[:, -1]
    assert (in_classic & in_delflank).any(axis=1).all()


def test_a_built_in_variant_gives_the_same_prefixes_as_its_name():
    variants = [othello.VARIANTS[name] for name in PAIR]
    by_name = othello.ambiguous_prefixes(PAIR, 5, 9, diverging=True)
    assert np.array_equal(othello.ambiguous_prefixes(variants, 5, 9, diverging=True), by_name)


def test_impossible_prefixes_are_refused():
    message = "no prefix of 3 moves that is legal in both classic and iago"
    with pytest.raises(ValueError, match=message):
        othello.ambiguous_prefixes(["classic", "iago"], 3, 1)
