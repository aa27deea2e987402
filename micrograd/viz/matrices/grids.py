"""Painting a board: grids of numbers or heat maps, with the signs of its equation between them."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from micrograd._shared.array_types import Array
from micrograd.viz.matrices.boards import Board, Grid
from micrograd.viz.matrices.notation import shape_label
from micrograd.viz.player import shapes
from micrograd.viz.player.shapes import CHARACTER, ROW, Piece, Rectangle
from micrograd.viz.text import Numerals, columns

LABEL, EDGE = 22, 3  # pixels over a grid, and round it
HEAT_MAP_SIZE, SHADES = 256, 10
SIGN_CHARACTER = 10.9  # for an 18 px font


def pieces(
    board: Board, numeral: Numerals, as_heat: bool, is_blank: Callable[[Grid], bool] | None = None
) -> list[Piece]:
    """`is_blank` is for a sheet, and says which grids have only room for their numbers."""
    longest = max((n for grid in board.grids for n in grid.table.shape), default=1)
    side = max(2, min(ROW, HEAT_MAP_SIZE // longest)) if as_heat else None
    painted = [_grid(x, numeral, side, bool(is_blank and is_blank(x))) for x in board.grids]
    return [_sign(part) if isinstance(part, str) else painted[part] for part in board.layout]


def _sign(text: str) -> Piece:
    width = SIGN_CHARACTER * columns(text)
    return Piece(shapes.text(0, LABEL + 16, text, "sign"), width, LABEL + ROW)


def _grid(grid: Grid, numeral: Numerals, side: int | None, is_blank: bool) -> Piece:
    """`side` is that of a heat map's cell; with None, it shows numbers."""
    table, shape = grid.table, grid.whole or grid.values.shape
    (rows, across), size = table.shape, shape_label(shape)
    if grid.whole and table.shape != shape:
        size += ", its top left corner"
    has_numbers = side is None or table.size == 1
    texts = [[numeral(x) for x in row] for row in table.tolist()] if has_numbers else []
    longest = numeral.digits + 3 if is_blank else max(map(len, sum(texts, [""])))
    w, h = (side, side) if side and not has_numbers else (round(CHARACTER * longest) + 10, ROW)
    width = max(across * w + 2 * EDGE, CHARACTER * (columns(grid.label + size) + 1))
    left, top = round((width - across * w) / 2), LABEL + EDGE
    marks = [] if is_blank else [_shading(table, has_numbers)]
    if is_blank or (not has_numbers and w > 6):
        lines = [f"M{c} 0v{rows}" for c in range(1, across)]
        lines += [f"M0 {r}h{across}" for r in range(1, rows)]
        marks.append(f'<path class="rules" d="{"".join(lines)}"/>')
    numbers = [
        shapes.text(left + (c + 1) * w - 5, top + r * h + 15, text, "zero" if text == "0" else "")
        for r, row in enumerate([] if is_blank else texts)
        for c, text in enumerate(row)
    ]
    start = (width - CHARACTER * columns(f"{grid.label} {size}".strip())) / 2
    is_gradient = grid.name.lstrip("(")[:1] in "d∂"
    svg = (
        shapes.text(start, 15, grid.label, "title gradient" if is_gradient else "title")
        + shapes.text(start + CHARACTER * (columns(grid.label) + 1), 15, size, "note")
        + f'<g class="numbers"><g transform="translate({left} {top}) scale({w} {h})">'
        + f"{''.join(marks)}</g>{''.join(numbers)}</g>"
        + shapes.rectangle(Rectangle(left - 1, top - 1, across * w + 2, rows * h + 2), "frame", 2)
    )
    return Piece(svg, width, top + rows * h + EDGE, Rectangle(left, top, w, h))


def _shading(table: Array, is_faint: bool) -> str:
    """Red is positive and blue negative, darker when larger. Only a true 0 is left bare."""
    finite = np.isfinite(table)
    largest = np.abs(table[finite]).max(initial=0) or 1
    shades = np.round(np.sqrt(np.where(finite, np.abs(table) / largest, 1)) * SHADES)
    paths = defaultdict(list)
    for r, c in np.argwhere(table != 0).tolist():
        sign = "odd" if not finite[r, c] else "plus" if table[r, c] > 0 else "minus"
        paths[sign, max(shades[r, c], 1)].append(f"M{c} {r}.5h1")
    strength = (0.25 if is_faint else 1) / SHADES
    return "".join(
        f'<path class="{sign}" opacity="{shade * strength:.2f}" d="{"".join(cells)}"/>'
        for (sign, shade), cells in paths.items()
    )


def data(board: Board, numeral: Numerals, as_heat: bool = False) -> dict[str, object]:
    """What board.js needs to show the board and to open its cells."""
    shown, as_heat = [], as_heat or not board.has_numbers
    for part, piece in zip(board.layout, pieces(board, numeral, as_heat)):
        entry: dict[str, object] = {"svg": piece.svg.replace('"', "'")}
        entry |= {"width": piece.width, "height": piece.height}
        if isinstance(part, int):
            grid = board.grids[part]
            entry |= {"grid": part, "label": grid.label, "name": grid.name}
            entry |= {"shape": grid.values.shape, "table": grid.table.shape, "cells": piece.cells}
            numbers = " ".join(map(numeral, grid.values.ravel().tolist()))
            entry |= {"numbers": numbers, "flipped": grid.flipped}
        shown.append(entry)
    jacobian = [" ".join(f"{k}:{numeral(x)}" for k, x in column) for column in board.jacobian]
    return {
        "pieces": shown,
        "shapes": board.shapes,
        "cell": board.cell,
        "indices": board.indices,
        "jacobian": jacobian,
        "isHeatMap": as_heat,
        "narrow": data(board, numeral, as_heat=True) if jacobian and not as_heat else None,
    }
