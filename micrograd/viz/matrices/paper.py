"""The matrix form away from the player: as text, LaTeX, a worksheet, or the boxes of a drawing."""

import math
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from micrograd._shared.array_types import Array
from micrograd.graph.readers.reading import GraphTooLarge
from micrograd.graph.readers.rules import gradient_of
from micrograd.graph.readers.sweep import gradients
from micrograd.viz.diagram.boxes import Diagram, Row
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.matrices import grids
from micrograd.viz.matrices.boards import Board, Grid
from micrograd.viz.matrices.form import MatrixForm
from micrograd.viz.matrices.notation import LONG_LIST
from micrograd.viz.matrices.telling import diagram_of
from micrograd.viz.matrices.timeline import MatrixTimeline
from micrograd.viz.player import legend, shapes
from micrograd.viz.player.shapes import MARGIN, ROW, Piece, flowed
from micrograd.viz.player.sheet import EIGHT_POINTS, PAGES, on_paper
from micrograd.viz.player.svg import Picture, canvas
from micrograd.viz.steps import latex
from micrograd.viz.text import Numerals

SCALE = 1.01 * EIGHT_POINTS  # millimetres for each pixel of a sheet
HEAD = 2 * ROW  # pixels at the top of each page, for its number
MOST_ROWS, MOST_COLUMNS = 8, 6  # that are written out of one array
NO_BREAK = "\u00a0"  # a space that Graphviz keeps
SIGNS = {"⊙": r"\odot", "⊗": r"\otimes", "←": r"\leftarrow", "ᵀ": r"{}^{\top}", " ": r"\,"}

Exercise = tuple[str, list[Piece]]  # a heading, and the grids and signs under it


def _corner(values: Array, numeral: Numerals) -> list[list[str]]:
    """The first rows and columns, with … for any others."""
    table = values.reshape(-1, (1, *values.shape)[-1])
    rows = [[numeral(x) for x in row[:MOST_COLUMNS]] for row in table[:MOST_ROWS].tolist()]
    if table.shape[1] > MOST_COLUMNS:
        rows = [[*row, "…"] for row in rows]
    return [*rows, ["…"] * len(rows[0])] if len(table) > MOST_ROWS else rows


def drawn(selection: Selection) -> tuple[Diagram, list[tuple[list[Row], list[Row]]]]:
    """For `draw_dot`: the boxes, and in each its data and the `.grad` that its Values hold now."""
    numeral, true = selection.names.numeral, gradients(selection.graph)
    form = MatrixForm(selection, [true[i] for i in range(len(selection.graph))])
    diagram, arrays = diagram_of(form, numeral)

    def rows(key: str, values: Array) -> list[Row]:
        corner = _corner(values, numeral)
        width = max(len(text) for row in corner for text in row)
        lines = (NO_BREAK.join(text.rjust(width, NO_BREAK) for text in row) for row in corner)
        return [(NO_BREAK if k else key, line) for k, line in enumerate(lines)]

    numbers = [(rows("data", x.value), list[Row]()) for x in arrays]
    for matrix, (_, grads) in zip(form.matrices, numbers):
        if form.has_gradient(matrix):
            held = [gradient_of(form.graph.nodes[i]) for i in matrix.positions]
            grads += rows("grad", np.reshape(held, matrix.cells.shape))
    return diagram, numbers


def document(timeline: MatrixTimeline) -> str:
    """Each frame of the player as its equation, and the numbers of its result."""
    parts = [latex.PREAMBLE]
    for frame, board in zip(timeline.frames, timeline.boards):
        heading, _, equation = frame.heading.partition(": ")
        body = _maths(equation) or latex.text(frame.text)
        parts.append(rf"\medskip\textbf{{{heading}.}} {body}")
        if frame.phase == "backward":
            parts.append(f"{latex.text(frame.text)} {_maths(board.shapes)}")
        for grid in board.grids[:1] if equation else board.grids:
            corner = _corner(grid.table, timeline.numeral)
            rows = [" & ".join(rf"\text{{{latex.text(x)}}}" for x in row) for row in corner]
            matrix = r"\begin{bmatrix}" + r" \\ ".join(rows) + r"\end{bmatrix}"
            parts.append(f"{_maths(grid.label)} $= {matrix if grid.values.shape else rows[0]}$")
    return "\n\n".join([*parts, "\\end{document}\n"])


def _maths(formula: str) -> str:
    """Names stay text, whatever they hold."""
    tokens = filter(None, re.split(f"([{''.join(SIGNS)}+=])", formula))
    signs = {**SIGNS, "+": "+", "=": "="}
    body = "".join(f"{signs[x]} " if x in signs else rf"\text{{{latex.text(x)}}}" for x in tokens)
    return body and f"${body}$"


def worksheet(timeline: MatrixTimeline, blank: Collection[str]) -> Picture:
    """The notation, the inputs and every equation, with room for whatever is left blank."""
    exercises = list(_exercises(timeline, blank))
    headings = [heading for heading, _ in exercises]
    notes = legend.notation("\n".join(headings + [box.title for box in timeline.diagram.boxes]))
    lists = [x.detail for expr in timeline.form.definitions.values() for x in expr.parts("list")]
    notes += [f"{cut[1]}…] is short for {x}." for x in lists if (cut := LONG_LIST.search(x))]
    result = _pages(timeline.subject, notes, exercises, "portrait")
    result = result or _pages(timeline.subject, notes, exercises, "landscape")
    if not result:
        raise GraphTooLarge(
            "A worksheet needs its numbers written out, and these arrays are too large for that "
            "on A4. Use fewer examples or units, or fewer digits=."
        )
    for sentence in timeline.form.corners:
        warnings.warn(sentence, stacklevel=4)
    result.description = f"A worksheet: {timeline.subject}"
    result.words = "\n".join([*notes, *headings])
    return result


def _exercises(timeline: MatrixTimeline, blank: Collection[str]) -> Iterator[Exercise]:
    # What has no formula cannot be worked out from the sheet, so its results and slopes are given.
    form, arrays = timeline.form, {x.detail for x in timeline.arrays}
    computed = {m.name for m, expr in form.definitions.items() if not expr.has("unknown")}
    given = [link for link in form.links if not link.terms or link.user.name not in computed]
    last = {step.link.source: step for step in timeline.steps.values()}
    updated = [b.grids[0] for f, b in zip(timeline.frames, timeline.boards) if f.phase == "update"]

    def is_blank(grid: Grid) -> bool:
        if grid.whole or grid.label.startswith("(∂"):
            return False
        if any(grid is after for after in updated):
            return bool(blank)
        is_gradient = not grid.reads <= arrays
        is_computed = not computed.isdisjoint(grid.reads)
        return "grad" in blank if is_gradient else "data" in blank and is_computed

    for at, (frame, board) in enumerate(zip(timeline.frames, timeline.boards)):
        heading, step = frame.heading, timeline.steps.get(at)
        if frame.phase == "done" or (frame.phase == "forward" and at >= timeline.turning_point):
            continue
        if step and "formula" in blank and step.link not in given:
            source = step.link.source
            if step is not last[source] and all(link.source is not source for link in given):
                continue  # or the sheet would tell how many terms the gradient has
            heading = f"Backward: {board.grids[0].label} = {legend.ROOM_TO_WRITE * 3}"
            board = Board([replace(board.grids[0], upright=False)], [0])
        yield heading, grids.pieces(board, timeline.numeral, as_heat=False, is_blank=is_blank)


def _pages(title: str, notes: list[str], exercises: list[Exercise], page: str) -> Picture | None:
    """One under another, with none cut by the end of a page. None if one does not fit on a page."""
    width, length = (int(millimetres / SCALE) for millimetres in PAGES[page])
    lines = legend.wrapped(notes, width)
    parts, y = [shapes.lines(MARGIN, HEAD + ROW, lines, "note")], HEAD + ROW * (len(lines) + 0.5)
    for heading, pieces in exercises:
        lines, placed = legend.wrapped([heading], width), flowed(pieces, width - 2 * MARGIN)
        height = ROW * (len(lines) + 1) + placed.height
        if placed.width + MARGIN > width or HEAD + height > length:
            return None
        if not HEAD <= y % length <= length - height:
            y = math.ceil((y - HEAD) / length) * length + HEAD
        parts.append(shapes.lines(MARGIN, y + MARGIN, lines, "title"))
        y += height
        top = y - placed.height - 8
        parts.append(f'<g transform="translate({MARGIN} {top:.0f})">{placed.svg}</g>')
    pages = math.ceil(y / length)
    for k in range(pages):
        head = f"{title}. Page {k + 1} of {pages}"
        parts.append(shapes.text(MARGIN, k * length + MARGIN, head, "title"))
    return on_paper(canvas("".join(parts), width, y), width, math.ceil(y), SCALE, page)
