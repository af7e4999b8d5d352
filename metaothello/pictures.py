"""A board drawn for the terminal or with matplotlib. Row 1 is on top, as in Othello."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from synthsets.arrays import Array
from synthsets.metaothello.positions import checked_boards
from synthsets.metaothello.variants import BLACK, WHITE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Letters, since a filled circle looks white on a dark terminal.
DISCS = {BLACK: "X", 0: "·", WHITE: "O"}
SHADES = " ░▒▓█"


def _one_board(board: ArrayLike) -> Array:
    squares = checked_boards(board)
    if squares.ndim != 2:
        raise ValueError(f"draw one board of the shape (8, 8), not {squares.shape}")
    return squares


def _per_square(shading: ArrayLike) -> Array:
    values = np.asarray(shading, np.float64)
    if values.shape not in ((8, 8), (64,)):
        raise ValueError(f"shading must have the shape (8, 8) or (64,), not {values.shape}")
    return values.reshape(8, 8)


def draw_board(board: ArrayLike, shading: ArrayLike | None = None) -> str:
    """Black is X and White is O. Shading, from 0 to its largest value, follows each square."""
    values = np.zeros((8, 8)) if shading is None else np.nan_to_num(_per_square(shading)).clip(0)
    levels = np.ceil(values / (values.max() or 1) * (len(SHADES) - 1)).astype(int)
    lines = ["  a b c d e f g h "]
    for row, discs in enumerate(_one_board(board).tolist()):
        cells = (
            DISCS[disc] + SHADES[level] for disc, level in zip(discs, levels[row], strict=True)
        )
        lines.append(f"{row + 1} {''.join(cells)}")
    return "\n".join(lines)


def plot_board(
    board: ArrayLike, shading: ArrayLike | None = None, ax: "Axes | None" = None, **style: Any
) -> "Axes":
    """Needs the `plot` extra. `style` (`cmap`, `vmin`, `vmax`) goes to the shading's `imshow`."""
    from matplotlib import pyplot
    from matplotlib.patches import Circle

    squares = _one_board(board)
    values = None if shading is None else _per_square(shading)
    if ax is None:
        _, ax = pyplot.subplots(figsize=(4.5, 4), layout="constrained")
    ax.set_facecolor("#3c8d5a")
    if values is not None:
        style.setdefault("cmap", "YlOrRd")
        ax.figure.colorbar(ax.imshow(values, **style), ax=ax, shrink=0.8)
    for row, column in np.argwhere(squares).tolist():
        colour = "black" if squares[row, column] == BLACK else "white"
        ax.add_patch(Circle((column, row), 0.33, facecolor=colour, edgecolor="black"))
    ax.set(xlim=(-0.5, 7.5), ylim=(7.5, -0.5), aspect="equal")
    for axis, labels in ((ax.xaxis, "abcdefgh"), (ax.yaxis, "12345678")):
        axis.set_ticks(range(8), list(labels))
        axis.set_ticks(np.arange(-0.5, 8), minor=True)
    ax.grid(which="minor", color="black", linewidth=0.6)
    ax.tick_params(which="both", length=0, labeltop=True, labelbottom=False)
    return ax
