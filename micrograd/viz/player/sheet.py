"""A worksheet: the graph with some numbers left blank, made to print on one A4 page."""

import math
import warnings
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace

from micrograd.viz.diagram.boxes import Box
from micrograd.viz.player import legend, shapes
from micrograd.viz.player.geometry import Geometry
from micrograd.viz.player.shapes import CHARACTER, MARGIN, ROW, Rectangle
from micrograd.viz.player.svg import Picture, canvas, picture
from micrograd.viz.steps.timeline import Change, Frame, Timeline
from micrograd.viz.text import aligned, columns

PAGES = {"landscape": (287, 200), "portrait": (200, 287)}  # millimetres of A4 within its margins
EIGHT_POINTS = 8 / 72 * 25.4 / 13  # millimetres for each pixel, when 13 px type prints at 8 pt
SPARE = 1  # millimetre under a sheet, or rounding could start a second page
TABLE_ROW = ROW + 6  # room for handwriting
NARROWEST = 760  # pixels, for the sake of the words under a small graph


def blanks(blank: str | Collection[str]) -> set[str]:
    chosen = {blank} if isinstance(blank, str) else set(blank)
    if not chosen <= {"data", "grad", "formula"}:
        raise ValueError(f"Expected blank to hold only 'data', 'grad' or 'formula', got {blank!r}.")
    return chosen


def hides_numbers(box: Box) -> bool:
    return len(box.outputs) > 1 or box.kind == "more" or bool(box.parameters and not box.weights)


def on_paper(svg: str, width: int, height: int, scale: float, page: str) -> Picture:
    """A picture that prints on A4, with `scale` millimetres for each pixel."""
    printing = (
        f"@page {{ size: A4 {page}; margin: 5mm }} @media print {{ svg.sheet "
        f"{{ width: {width * scale:.1f}mm; height: {height * scale:.1f}mm }} }}"
    )
    return canvas(svg, width, height, " sheet", printing)


class Sheet:
    """`table` goes under the graph, with a cell to fill in for each empty text."""

    def __init__(
        self, timeline: Timeline, blank: set[str], table: Sequence[Sequence[str]] = ()
    ) -> None:
        self._table, self._room = table, "0" * (timeline.numeral.digits + 5)
        still = self._still(timeline, blank)
        self._graph = picture(still, geometry := Geometry(still), 0, captioned=False)
        self._is_solvable = not any(map(hides_numbers, timeline.diagram.boxes))
        widest = max(geometry.width, NARROWEST)
        self._notes = legend.wrapped(self._words(timeline, blank), widest)
        self._top = geometry.height + ROW * len(self._notes)
        longest = (max(map(columns, (*column, self._room))) for column in zip(*table))
        self._widths = [CHARACTER * (length + 2) for length in longest]
        abreast = max(1, int((widest - MARGIN) // (sum(self._widths) + MARGIN)))
        self._depth = math.ceil(len(table[1:]) / abreast)  # rows in each part of the table
        self.width = math.ceil(max(widest, sum(self._widths) + 2 * MARGIN))
        self.height = math.ceil(self._top + (TABLE_ROW * (self._depth + 1) if table else 0))
        scales = [min(w / self.width, (h - SPARE) / self.height) for w, h in PAGES.values()]
        self.scale, self.page = max(zip(scales, PAGES))

    def _words(self, timeline: Timeline, blank: set[str]) -> list[str]:
        lines = list(legend.definitions(timeline))
        if "formula" in blank or not blank:
            lines.append(legend.local_derivatives(timeline, are_blank=bool(blank)))
        used = [text for box in timeline.diagram.boxes for text in (box.title, *box.notes)]
        used += [*lines, *(slot.key for slot in timeline.slots), *aligned(self._table[:1])]
        return [*lines, " ".join(legend.notation("\n".join(used)))]

    def _still(self, timeline: Timeline, blank: set[str]) -> Timeline:
        """A copy whose first frame is the sheet, and whose second makes room for the answers."""
        end = next(k for k, frame in enumerate(timeline.frames) if frame.phase == "done")
        given = list(timeline.frames[0].changes)
        for frame in timeline.frames[1 : end + 1]:
            if ("data" if frame.phase == "forward" else "grad") not in blank:
                given += frame.changes
        filled = {change.slot for change in given}
        room = [Change(s, self._room, "") for s in range(len(timeline.slots)) if s not in filled]
        still = copy(timeline)
        answers = Frame("done", "", "", changes=room)
        still.frames = [replace(timeline.frames[end], changes=given), answers]
        if "data" in blank and not timeline.diagram.folded:  # a `dot` lists its inputs' numbers
            boxes = [
                replace(box, notes=[note.rsplit("  ", 1)[0].rstrip() for note in box.notes])
                for box in timeline.diagram.boxes
            ]
            still.diagram = replace(timeline.diagram, boxes=boxes)
        return still

    def picture(self) -> Picture:
        parts = [shapes.lines(MARGIN, self._top - ROW * len(self._notes), self._notes, "note")]
        for k, row in enumerate(self._table[1:]):
            part, line = divmod(k, self._depth)
            left = MARGIN + part * (sum(self._widths) + MARGIN)
            parts += [] if line else self._row(self._table[0], left, 0, "title")
            parts += self._row(row, left, line + 1, "")
        if not self._is_solvable:
            warnings.warn(
                "This sheet leaves numbers out, so it cannot be solved. Use all of a small graph, "
                "one example through a small network, or small arrays with fold='matrices'.",
                stacklevel=3,
            )
        elif self.scale < EIGHT_POINTS:
            points = math.floor(80 * self.scale / EIGHT_POINTS) / 10
            warnings.warn(
                f"On one A4 page, this sheet's type is only {points} pt. For 8 pt, use a smaller "
                "graph or fewer digits=, or fold it with model= or fold='matrices'.",
                stacklevel=3,
            )
        scale = min(self.scale, 1.5 * EIGHT_POINTS)
        result = on_paper(self._graph + "".join(parts), self.width, self.height, scale, self.page)
        result.description = self._graph.description
        result.words = "\n".join([self._graph.words, *self._notes, *aligned(self._table)])
        return result

    def _row(self, cells: Sequence[str], left: float, line: int, style: str) -> list[str]:
        y, parts = self._top + 8 + line * TABLE_ROW, []
        for cell, width in zip(cells, self._widths):
            space = shapes.rectangle(Rectangle(left, y - 15, width - 12, 21), "", 4)
            empty = f'<g class="slot" data-state="blank">{space}</g>'
            parts.append(shapes.text(left, y, cell, style) if cell else empty)
            left += width
        return parts
