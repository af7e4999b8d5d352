"""What several of the Othello test files share."""

import pytest

import synthsets
from synthsets import metaothello as othello
from synthsets.arrays import dense

CLASSIC_PASS = 65  # the token of a pass
SHORTEST_GAME = ["d3", "c3", "b3", "d2", "e1", "d6", "d7", "e3", "f4"]  # White has no disc left.

every_variant = pytest.mark.parametrize("variant", list(othello.VARIANTS))

# Every public function that takes a variant for each row, as a function of (seqs, variant).
PER_ROW_FUNCTIONS = [
    othello.boards,
    othello.legal_moves,
    othello.legal_moves_after,
    othello.changed_discs,
    othello.disc_ages,
    othello.to_squares,
    othello.to_square_numbers,
    lambda seqs, variant: othello.mine_theirs(seqs, variant, perspective="to_move"),
    lambda seqs, variant: othello.players(seqs, variant, perspective="just_moved"),
    lambda seqs, variant: othello.to_tokens(othello.to_squares(seqs, variant), variant),
    lambda seqs, variant: othello.to_board(othello.legal_moves(seqs, variant), variant),
    lambda seqs, variant: othello.legal_moves_on(othello.boards(seqs, variant), 1, variant),
]


def games(config, indices, split="train", **options):
    """Return the tokens of those rows, of the shape (rows, 60)."""
    table = synthsets.generate("metaothello", config, split, indices, **options)
    return dense(table["seqs"], 60)
