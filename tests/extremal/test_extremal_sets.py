"""The functions of one set, and the score of proposed sets."""

import pickle

import numpy as np
import pytest
from extremal_helpers import load

from synthsets import extremal
from synthsets.extremal import Extremal, Scores
from synthsets.extremal.config import ROOTS, WITNESSES


def test_find_progression():
    assert extremal.find_progression([9, 1, 2, 5]) == (1, 5, 9)
    assert extremal.find_progression([1, 2, 4, 5]) is None


def test_an_orbit_holds_every_translation_and_reflection():
    assert extremal.orbit([2, 3, 5], 5) == [(1, 2, 4), (1, 3, 4), (2, 3, 5), (2, 4, 5)]
    assert extremal.orbit([], 3) == [()]


def test_scores_of_sets_that_start_empty():
    rows = load(WITNESSES, max_n=20)
    scores = Extremal.score(rows, [sets[0] for sets in rows["solutions"]])
    assert scores == Scores(valid=1, optimal=1, size_ratio=1, size_ratio_floor=0, gain=1)
    scores = extremal.score(rows.select([4, 4]), [[1, 2, 3, 5], [1, 2]])
    assert scores == Scores(valid=0.5, optimal=0, size_ratio=0.25, size_ratio_floor=0, gain=0.25)


def test_scores_of_roots_show_what_doing_nothing_earns():
    roots = load(ROOTS, max_n=20)
    scores = extremal.score(roots, roots["state"])
    assert scores.size_ratio == scores.size_ratio_floor > 0.8
    assert scores.gain == 0


def test_scores_unpack_print_and_pickle_with_all_five_fields():
    root = {"n": 5, "state": [1, 2, 4]}
    scores = extremal.score([root] * 4, [[1, 2, 4, 5], [1], [1, 2.5], [10**30]])
    assert tuple(scores) == (0.5, 0.25, 0.3125, 0.75, 0.25)
    assert repr(pickle.loads(pickle.dumps(scores))) == (
        "Scores(valid=0.5, optimal=0.25, size_ratio=0.3125, size_ratio_floor=0.75, gain=0.25)"
    )


@pytest.mark.parametrize("members", ["1 2", ["1", "2"], np.ones(5, bool), [[1, 2]], None, 3])
def test_something_that_is_not_a_set_is_refused_and_not_scored_as_wrong(members):
    with pytest.raises(ValueError, match="each of sets must"):
        extremal.score([{"n": 5, "optimal_size": 4}], [members])
