"""Random games of Othello and its variants, with labels, scores and pictures for probing models."""

from synthsets.metaothello.beliefs import ambiguous_prefixes, next_move_distribution, posterior
from synthsets.metaothello.builder import MetaOthello
from synthsets.metaothello.config import MetaOthelloConfig
from synthsets.metaothello.pictures import draw_board, plot_board
from synthsets.metaothello.positions import (
    boards,
    changed_discs,
    disc_ages,
    legal_moves,
    legal_moves_after,
    legal_moves_on,
    mine_theirs,
    players,
)
from synthsets.metaothello.scores import Scores, score
from synthsets.metaothello.tokens import (
    classic_to_iago,
    from_square_numbers,
    iago_to_classic,
    to_board,
    to_square_numbers,
    to_squares,
    to_tokens,
)
from synthsets.metaothello.variants import (
    BLACK,
    OTHELLO_GPT,
    SLOTS,
    VARIANTS,
    VOCABULARY,
    WHITE,
    Effect,
    IllegalMove,
    Legality,
    Variant,
)

__all__ = [
    "BLACK",
    "OTHELLO_GPT",
    "SLOTS",
    "VARIANTS",
    "VOCABULARY",
    "WHITE",
    "Effect",
    "IllegalMove",
    "Legality",
    "MetaOthello",
    "MetaOthelloConfig",
    "Scores",
    "Variant",
    "ambiguous_prefixes",
    "boards",
    "changed_discs",
    "classic_to_iago",
    "disc_ages",
    "draw_board",
    "from_square_numbers",
    "iago_to_classic",
    "legal_moves",
    "legal_moves_after",
    "legal_moves_on",
    "mine_theirs",
    "next_move_distribution",
    "players",
    "plot_board",
    "posterior",
    "score",
    "to_board",
    "to_square_numbers",
    "to_squares",
    "to_tokens",
]
