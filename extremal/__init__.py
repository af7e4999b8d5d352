"""Every optimal Salem-Spencer set, solved from scratch, and a game about building them."""

from synthsets.extremal.actions import Action, IllegalAction, parse_reply
from synthsets.extremal.builder import Extremal
from synthsets.extremal.config import ExtremalConfig
from synthsets.extremal.environment import GameEnvironment
from synthsets.extremal.game import Game, Step
from synthsets.extremal.sampling import sample_moves, sample_roots, sample_witnesses, split_by_n
from synthsets.extremal.scores import Scores, score
from synthsets.extremal.sets import canonical, check_set, find_progression, orbit
from synthsets.extremal.solver import optimal_sets, r3, solve
from synthsets.extremal.training import repair_dataset, root_dataset

__all__ = [
    "Action",
    "Extremal",
    "ExtremalConfig",
    "Game",
    "GameEnvironment",
    "IllegalAction",
    "Scores",
    "Step",
    "canonical",
    "check_set",
    "find_progression",
    "optimal_sets",
    "orbit",
    "parse_reply",
    "r3",
    "repair_dataset",
    "root_dataset",
    "sample_moves",
    "sample_roots",
    "sample_witnesses",
    "score",
    "solve",
    "split_by_n",
]
