"""A board drawn for the terminal or with matplotlib. Row 1 is on top, as in Othello."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from synthsets._core.extras import requires_extra
from synthsets.arrays import Array
from synthsets.containers import as_array
from synthsets.metaothello.positions import checked_boards
from synthsets.metaothello.tokens import OneVariant, to_board, to_square_numbers, to_tokens
from synthsets.metaothello.variants import BLACK, PASS, WHITE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Letters, since a filled circle looks white on a dark terminal.
DISCS = {BLACK: "X", 0: "·", WHITE: "O"}
SHADES, NEGATIVE_SHADES = " ░▒▓█", " .-=≡"


def _one_board(board: ArrayLike | None, player: Any) -> Array:
    squares = checked_boards(np.zeros((8, 8)) if board is None else board)
    if squares.ndim != 2:
        raise ValueError(f"draw one board of the shape (8, 8), not {squares.shape}")
    side = as_array("player", player).ravel().tolist()
    if side not in ([BLACK], [WHITE]):
        raise ValueError(f"player must be -1 (Black) or +1 (White), not {player!r:.80}")
    return np.asarray(squares * side[0])


def _per_square(shading: ArrayLike, variant: OneVariant | None) -> Array:
    """NaN where there is nothing to shade, as for a masked logit."""
    values = as_array("shading", shading).astype(np.float64)
    if variant is not None and values.ndim == 1:
        values = to_board(values, variant, fill=np.nan)
    if values.shape not in ((8, 8), (64,)):
        raise ValueError(
            "shading must have the shape (8, 8) or (64,), or be one vector over tokens and come "
            f"with its variant, not {values.shape}"
        )
    return np.where(np.isfinite(values), values, np.nan).reshape(8, 8)


def _marked(last_move: Any, variant: OneVariant | None) -> tuple[int, int] | None:
    """The row and column of a square's name or a token; None for a pass or padding."""
    if last_move is None:
        return None
    if isinstance(last_move, str):
        last_move, variant = to_tokens(last_move), "classic"
    if variant is None:
        raise ValueError(f"last_move is the token {last_move!r}, so give its variant too")
    square = to_square_numbers(last_move, variant)
    if square.ndim:
        raise ValueError(f"last_move must be one token or square, not {last_move!r:.80}")
    return divmod(int(square), 8) if 0 <= square < PASS else None


def draw_board(
    board: ArrayLike | None = None,
    shading: ArrayLike | None = None,
    *,
    variant: OneVariant | None = None,
    last_move: Any = None,
    player: Any = WHITE,
) -> str:
    """One board (8, 8) as text. Black is X and White is O, in lower case for `last_move`.

    `shading` is a value for each square, (8, 8) or (64,), or for each token of `variant`. It
    follows each square, as ░▒▓█ above zero and .-=≡ below. `last_move` is a square's name, or a
    token of `variant`. `player` is the one whose discs are +1: for a board of `mine_theirs`, give
    that slot's entry of `players`. With no `board`, only the shading is drawn.
    """
    squares, marked = _one_board(board, player).tolist(), _marked(last_move, variant)
    values = np.zeros((8, 8)) if shading is None else np.nan_to_num(_per_square(shading, variant))
    levels = np.ceil(abs(values) / (abs(values).max() or 1) * (len(SHADES) - 1)).astype(int)

    def cell(row: int, column: int) -> str:
        disc = DISCS[squares[row][column]]
        shades = NEGATIVE_SHADES if values[row, column] < 0 else SHADES
        return (disc.lower() if (row, column) == marked else disc) + shades[levels[row, column]]

    rows = (f"{row + 1} {''.join(cell(row, column) for column in range(8))}" for row in range(8))
    return "\n".join(["  a b c d e f g h ", *rows])


def plot_board(
    board: ArrayLike | None = None,
    shading: ArrayLike | None = None,
    ax: "Axes | None" = None,
    *,
    variant: OneVariant | None = None,
    last_move: Any = None,
    player: Any = WHITE,
    **style: Any,
) -> "Axes":
    """As `draw_board`, with matplotlib (the `plot` extra). A dot marks `last_move`.

    Shading that crosses zero is centred on it. `style` (`cmap`, `vmin`, `vmax`) goes to `imshow`.
    """
    with requires_extra("plot"):
        from matplotlib import pyplot
        from matplotlib.patches import Circle

    squares, marked = _one_board(board, player), _marked(last_move, variant)
    values = None if shading is None else _per_square(shading, variant)
    if ax is None:
        _, ax = pyplot.subplots(figsize=(4.5, 4), layout="constrained")
    ax.set_facecolor("white" if board is None else "#3c8d5a")
    if values is not None:
        signed = (values < 0).any() and (values >= 0).any()
        style.setdefault("cmap", "RdBu_r" if signed else "YlOrRd")
        if signed and not style.keys() & {"vmin", "vmax", "norm"}:
            reach = np.nanmax(abs(values))
            style |= {"vmin": -reach, "vmax": reach}
        ax.figure.colorbar(ax.imshow(values, **style), ax=ax, shrink=0.8)
    for row, column in np.argwhere(squares).tolist():
        colour = "black" if squares[row, column] == BLACK else "white"
        ax.add_patch(Circle((column, row), 0.33, facecolor=colour, edgecolor="black"))
    if marked is not None:
        ax.plot(marked[1], marked[0], "o", color="deepskyblue", markersize=6)
    ax.set(xlim=(-0.5, 7.5), ylim=(7.5, -0.5), aspect="equal")
    for axis, labels in ((ax.xaxis, "abcdefgh"), (ax.yaxis, "12345678")):
        axis.set_ticks(range(8), list(labels))
        axis.set_ticks(np.arange(-0.5, 8), minor=True)
    ax.grid(which="minor", color="black", linewidth=0.6)
    ax.tick_params(which="both", length=0, labeltop=True, labelbottom=False)
    return ax
