"""Draws a board as text or with matplotlib. Row 1 is on top, as is usual in Othello."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from synthsets._core.extras import requires_extra
from synthsets.arrays import Array
from synthsets.containers import as_array
from synthsets.metaothello.inputs import OneVariant, checked_boards
from synthsets.metaothello.tokens import to_board, to_square_numbers, to_tokens
from synthsets.metaothello.variants import BLACK, PASS, WHITE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Discs are letters, because a filled circle looks white on a dark terminal.
DISCS = {BLACK: "X", 0: "·", WHITE: "O"}
POSITIVE_SHADES = " ░▒▓█"
NEGATIVE_SHADES = " .-=≡"
BOARD_GREEN = "#3c8d5a"
DISC_RADIUS = 0.33


def _absolute_board(board: ArrayLike | None, player: Any) -> Array:
    """Return one board with Black as -1, given one on which the discs of `player` are +1."""
    squares = checked_boards(np.zeros((8, 8)) if board is None else board)
    if squares.ndim != 2:
        raise ValueError(f"draw one board of the shape (8, 8), not {squares.shape}")
    sign = as_array("player", player).ravel().tolist()
    if sign not in ([BLACK], [WHITE]):
        raise ValueError(f"player must be -1 (Black) or +1 (White), not {player!r:.80}")
    return np.asarray(squares * sign[0])


def _shading_by_square(shading: ArrayLike, variant: OneVariant | None) -> Array:
    """Return values (8, 8), with NaN where there is nothing to shade, as for a masked logit."""
    values = as_array("shading", shading).astype(np.float64)
    if variant is not None and values.ndim == 1:
        values = to_board(values, variant, fill=np.nan)
    # 64 flat values may be a slice of a vector over tokens, which is not in the squares' order.
    if values.shape != (8, 8):
        raise ValueError(
            "shading must have the shape (8, 8), or be one whole vector over tokens and come "
            f"with its variant, not {values.shape}"
        )
    return np.where(np.isfinite(values), values, np.nan)


def _row_and_column(last_move: Any, variant: OneVariant | None) -> tuple[int, int] | None:
    """Locate a square's name or a token. Return None for a pass, for padding and for None."""
    if last_move is None:
        return None
    if isinstance(last_move, str):
        variant = "classic"
        last_move = to_tokens(last_move, variant)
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
    """Draw one board as text. Black is X, and White is O.

    Args:
        board: A board of the shape (8, 8), or None to draw only the shading.
        shading: A value for each square, of the shape (8, 8), or for each token of
            `variant`. It is drawn after each square, as ░▒▓█ above zero and .-=≡ below.
        variant: The variant whose tokens `shading` and `last_move` use, as a name or a `Variant`.
        last_move: A square's name, or a token of `variant`. Its disc is drawn in lower case.
        player: The player whose discs are +1. For a board from `mine_theirs`, give that slot's
            entry of `players`.

    Returns:
        Nine lines of text: the columns' letters, and then the rows.

    Examples:
        >>> from synthsets import metaothello as othello
        >>> board = othello.boards(othello.to_tokens([["d3"]], "classic"), "classic")[0, 0]
        >>> print(othello.draw_board(board, last_move="d3"))
          a b c d e f g h
        1 · · · · · · · ·
        2 · · · · · · · ·
        3 · · · x · · · ·
        4 · · · X X · · ·
        5 · · · X O · · ·
        6 · · · · · · · ·
        7 · · · · · · · ·
        8 · · · · · · · ·
    """
    squares = _absolute_board(board, player).tolist()
    marked = _row_and_column(last_move, variant)
    if shading is None:
        values = np.zeros((8, 8))
    else:
        values = np.nan_to_num(_shading_by_square(shading, variant))
    largest = abs(values).max() or 1
    levels = np.ceil(abs(values) / largest * (len(POSITIVE_SHADES) - 1)).astype(int)

    lines = ["  a b c d e f g h "]
    for row in range(8):
        line = f"{row + 1} "
        for column in range(8):
            disc = DISCS[squares[row][column]]
            if (row, column) == marked:
                disc = disc.lower()
            shades = NEGATIVE_SHADES if values[row, column] < 0 else POSITIVE_SHADES
            line += disc + shades[levels[row, column]]
        lines.append(line)
    return "\n".join(lines)


def _plot_shading(ax: "Axes", values: Array, style: dict[str, Any]) -> None:
    crosses_zero = (values < 0).any() and (values >= 0).any()
    defaults: dict[str, Any] = {"cmap": "RdBu_r" if crosses_zero else "YlOrRd"}
    if crosses_zero and not style.keys() & {"vmin", "vmax", "norm"}:
        largest = np.nanmax(abs(values))
        defaults |= {"vmin": -largest, "vmax": largest}
    image = ax.imshow(values, **defaults | style)
    ax.figure.colorbar(image, ax=ax, shrink=0.8)


def _plot_grid(ax: "Axes") -> None:
    ax.set(xlim=(-0.5, 7.5), ylim=(7.5, -0.5), aspect="equal")
    for axis, labels in ((ax.xaxis, "abcdefgh"), (ax.yaxis, "12345678")):
        axis.set_ticks(range(8), list(labels))
        axis.set_ticks(np.arange(-0.5, 8), minor=True)
    ax.grid(which="minor", color="black", linewidth=0.6)
    ax.tick_params(which="both", length=0, labeltop=True, labelbottom=False)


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
    """Draw one board with matplotlib. This needs the extra `plot`.

    Args:
        board: A board of the shape (8, 8), or None to draw only the shading, as a heat map.
        shading: A value for each square, of the shape (8, 8), or for each token of
            `variant`. If the values cross zero, the colours are centred on it.
        ax: The axes to draw on. By default a new figure is made.
        variant: The variant whose tokens `shading` and `last_move` use, as a name or a `Variant`.
        last_move: A square's name, or a token of `variant`. A dot marks its square.
        player: The player whose discs are +1. For a board from `mine_theirs`, give that slot's
            entry of `players`.
        **style: Arguments for `imshow`, such as `cmap`, `vmin` and `vmax`.

    Returns:
        The axes.
    """
    with requires_extra("plot"):
        from matplotlib import pyplot
        from matplotlib.patches import Circle

    squares = _absolute_board(board, player)
    marked = _row_and_column(last_move, variant)
    values = None if shading is None else _shading_by_square(shading, variant)
    if ax is None:
        _, ax = pyplot.subplots(figsize=(4.5, 4), layout="constrained")
    ax.set_facecolor("white" if board is None else BOARD_GREEN)
    if values is not None:
        _plot_shading(ax, values, style)
    for row, column in np.argwhere(squares).tolist():
        colour = "black" if squares[row, column] == BLACK else "white"
        ax.add_patch(Circle((column, row), DISC_RADIUS, facecolor=colour, edgecolor="black"))
    if marked is not None:
        row, column = marked
        ax.plot(column, row, "o", color="deepskyblue", markersize=6)
    _plot_grid(ax)
    return ax
