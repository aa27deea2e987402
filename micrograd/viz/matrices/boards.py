"""An equation with its arrays set out as grids, and the sum that lies behind each of its cells.

`Board.cell` is that sum as a template, which the player fills in for the cell that is chosen:
«2:ki» is the cell [k][i] of grid 2, and ‹k8|…› adds up its body for k from 0 to 7. The letter J
runs over a row of the transposed Jacobian, leaving out its zeros.
"""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from micrograd._shared.array_types import Array
from micrograd.viz.matrices.expressions import ArrayExpr
from micrograd.viz.matrices.notation import NOTATIONS, Shape, Text, shape_text
from micrograd.viz.text import Numerals

MOST_GRIDS, DEEPEST = 6, 8  # in one equation, and the operations within one another
MOST_ROWS, MOST_COLUMNS = 12, 24  # of numbers, with all of a board's grids side by side
CORNER = 48  # the rows and columns that are drawn of a Jacobian
CLOSED = ("array", "list", "T", "each T", "onehot", "ones")  # never taken apart into several grids
LOOK_UPS = ("rows", "picks", "slice", "pad", "joined")
WHOLE = (*LOOK_UPS, "softmax", "log_softmax", "var", "largest", "smallest")


@dataclass
class Grid:
    label: str
    values: Array
    name: str  # what its cells are called: those of Xᵀ are cells of X
    reads: set[str]  # the arrays that it is worked out from
    flipped: bool = False  # its cell [i][j] is called [j][i]
    upright: bool = False  # all its cells stand in one column
    whole: Shape | None = None  # its true shape, if `values` is only a corner

    @property
    def table(self) -> Array:
        """As it is drawn, with two axes."""
        return self.values.reshape(-1, 1 if self.upright else (1, *self.values.shape)[-1])


@dataclass
class Board:
    grids: list[Grid]  # the result comes first
    layout: list[str | int]  # words, and grids by their number
    equation: str = ""
    shapes: str = ""  # (4×3) = (4×8)(8×3)
    cell: str = ""
    indices: dict[str, Shape] = field(default_factory=dict)  # letters that stand for the cell
    jacobian: list[list[tuple[int, float]]] = field(default_factory=list)
    shown: list[ArrayExpr] = field(default_factory=list)  # the expressions in the other grids

    @property
    def has_numbers(self) -> bool:
        """True if its numbers fit on a screen. Otherwise its grids are heat maps."""
        heights, widths = zip(*(grid.table.shape for grid in self.grids), (0, 0))
        return max(heights) <= MOST_ROWS and sum(widths) <= MOST_COLUMNS


def grid_of(expr: ArrayExpr, numeral: Numerals) -> Grid:
    label, flipped = expr.maths(numeral), expr.kind == "T"
    name = f"{(expr.args[0] if flipped else expr).maths(numeral):atom}".removesuffix(" so far")
    return Grid(label.text, expr.value, name, set(expr.names()), flipped)


def gallery(arrays: list[ArrayExpr], numeral: Numerals) -> Board:
    """Some arrays side by side, with no equation."""
    return Board([grid_of(x, numeral) for x in arrays], list(range(len(arrays))))


def equation(result: ArrayExpr, expr: ArrayExpr, numeral: Numerals, sign: str = "=") -> Board:
    """As many grids as fit: a part that gets none of its own is shown by its result."""
    for depth in range(DEEPEST, -1, -1):
        board = Board([grid_of(result, numeral)], [], indices={"abcdef": result.shape})
        letters = "abcdef"[: len(result.shape)]
        placed, cell = _Setter(board, numeral).set(expr, letters, depth)
        if len(board.grids) <= MOST_GRIDS:
            break
    board.cell, board.equation = cell.text, f"{board.grids[0].label} {sign} {expr.maths(numeral)}"
    parts = [part.strip() for part in re.split("[«»]", f"«0» {sign} {placed}")]
    board.layout = [int(part) if k % 2 else part for k, part in enumerate(parts) if part]
    if result.shape or any(grid.values.shape for grid in board.grids):
        board.shapes = _shapes(board)
    if any(x.args[1].value.ndim < x.args[0].value.ndim for x in expr.parts("@")):
        for grid in board.grids:  # a matrix times a vector: vectors are columns
            grid.upright = grid.values.ndim == 1
    return board


def _shapes(board: Board) -> str:
    sizes = [f"({shape_text(grid.whole or grid.values.shape) or 1})" for grid in board.grids]
    line = " ".join(sizes[part] if isinstance(part, int) else part for part in board.layout)
    return re.sub(r"(?<=\d\)) (?=\(\d)|(?<=[(·]) |(?<== −) | (?=[).,²])", "", line)


class _Setter:
    """Writes an expression twice: with grids for its arrays, and for one cell."""

    def __init__(self, board: Board, numeral: Numerals) -> None:
        self.board, self.numeral = board, numeral

    def set(self, expr: ArrayExpr, letters: str, depth: int) -> tuple[Text, Text]:
        if expr.kind == "number":
            return expr.maths(self.numeral), expr.maths(self.numeral)
        own = letters[len(letters) - len(expr.shape) :]  # it may be broadcast
        own = "".join(letter if n > 1 else "0" for letter, n in zip(own, expr.shape))
        is_whole = expr.shape == self.board.grids[0].values.shape and len(self.board.indices) == 1
        is_stacked = expr.kind == "@" and len(expr.args[1].shape) > 2
        if (expr.kind in WHOLE or is_stacked) and depth == DEEPEST:  # its cells have no sum to show
            args = (Text(x.detail) if x.kind == "list" else self._grid(x, "")[0] for x in expr.args)
            return expr.written(list(args)), Text("")
        is_closed = expr.kind in CLOSED + WHOLE or is_stacked
        if not depth or is_closed or (expr.kind == "reshape" and not is_whole):
            return self._grid(expr, own)
        if expr.kind == "reshape":
            self.board.indices["pqrstu"] = expr.args[0].shape
            placed, cell = self.set(expr.args[0], "pqrstu"[: len(expr.args[0].shape)], depth - 1)
            return expr.written([placed]), cell
        if expr.kind in ("@", "outer", "sum", "mean"):
            return self._sum(expr, own)
        # The slope in dH ⊙ (1 − H²) is one grid, but a product of matrices is worth opening.
        depths = [0 if expr.kind == "*" and x.kind != "@" else depth - 1 for x in expr.args]
        grids, cells = zip(*(self.set(x, own, d) for x, d in zip(expr.args, depths)))
        by_cell = replace(expr, kind="scale") if expr.kind == "*" else expr
        return expr.written(grids), by_cell.written(cells)

    def _grid(self, expr: ArrayExpr, letters: str) -> tuple[Text, Text]:
        self.board.grids.append(grid_of(expr, self.numeral))
        self.board.shown.append(expr)
        k = len(self.board.grids) - 1
        return Text(f"«{k}»"), Text(f"«{k}:{letters}»")

    def _sum(self, expr: ArrayExpr, own: str) -> tuple[Text, Text]:
        a, b = expr.args[0], expr.args[-1]
        if expr.kind == "outer":
            indices, ranges = list(own), ""
        elif expr.kind == "@":
            rows = len(a.shape) - 1
            indices, ranges = [f"{own[:rows]}k", f"k{own[rows:]}"], f"k{b.shape[0]}"
        else:
            over = dict(zip(expr.detail.summed, "klmnoz"))
            kept = iter(x for k, x in enumerate(own) if not (expr.detail.keepdims and k in over))
            indices = ["".join(over.get(axis) or next(kept) for axis in range(len(a.shape)))]
            ranges = ",".join(f"{letter}{a.shape[axis]}" for axis, letter in over.items())
        placed, cells = zip(*map(self._grid, expr.args, indices))
        body = "·".join(cell.text for cell in cells)
        if expr.kind == "outer":
            self.board.grids[-2].upright = True
            return expr.written(placed), Text(body, NOTATIONS["*"].binding)
        if expr.kind == "mean":
            n = a.value.size // expr.value.size
            return expr.written(placed), Text(f"(‹{ranges}|{body}›) / {n}", "product")
        return expr.written(placed), Text(f"‹{ranges}|{body}›", "sum")


def with_jacobian(
    result: ArrayExpr,
    earlier: ArrayExpr | None,
    columns: list[list[tuple[int, float]]],
    user: ArrayExpr,
    upstream: ArrayExpr,
    numeral: Numerals,
) -> Board:
    """result = earlier + Jᵀ upstream, where J is the Jacobian of `user`."""
    rows, width = len(columns), user.value.size
    corner = np.zeros((min(rows, CORNER), min(width, CORNER)))
    for row, column in zip(corner, columns):
        for k, slope in column:
            if k < CORNER:
                row[k] = slope
    slopes = Grid("Jᵀ", corner, user.detail, {result.detail}, whole=(rows, width))
    grids = [grid_of(result, numeral), slopes, grid_of(upstream, numeral)]
    board = Board(grids, [0, "=", 1, 2], cell="‹J|«1:J»·«2:J»›", jacobian=columns)
    board.indices["abcdef"] = result.shape
    if earlier:
        grids.append(grid_of(earlier, numeral))
        board.layout[2:2] = [3, "+"]
        board.cell = f"«3:{'abcdef'[: len(result.shape)]}» + {board.cell}"
    for grid in grids:
        grid.upright = grid is not slopes and max(rows, width) <= CORNER
    before = f"{earlier.detail} + " if earlier else ""
    board.equation = f"{result.detail} = {before}Jᵀ {upstream.detail}"
    board.shapes = f"({rows}) = ({rows}×{width})({width})"
    return board
