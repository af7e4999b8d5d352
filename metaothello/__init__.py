"""Four Othello variants with MetaOthello's rules and tokens, and a kit for studying models."""

from synthsets.metaothello.beliefs import ambiguous_prefixes, next_move_distribution, posterior
from synthsets.metaothello.builder import MetaOthello, MetaOthelloConfig
from synthsets.metaothello.pictures import draw_board, plot_board
from synthsets.metaothello.positions import boards, legal_moves, legal_moves_on, mine_theirs
from synthsets.metaothello.scores import Scores, score
from synthsets.metaothello.variants import (
    BLACK,
    SLOTS,
    VARIANTS,
    VOCABULARY,
    WHITE,
    IllegalMove,
    classic_to_iago,
    iago_to_classic,
    to_squares,
    to_tokens,
)

__all__ = [
    "BLACK",
    "SLOTS",
    "VARIANTS",
    "VOCABULARY",
    "WHITE",
    "IllegalMove",
    "MetaOthello",
    "MetaOthelloConfig",
    "Scores",
    "ambiguous_prefixes",
    "boards",
    "classic_to_iago",
    "draw_board",
    "iago_to_classic",
    "legal_moves",
    "legal_moves_on",
    "mine_theirs",
    "next_move_distribution",
    "plot_board",
    "posterior",
    "score",
    "to_squares",
    "to_tokens",
]
