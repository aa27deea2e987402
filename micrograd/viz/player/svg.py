"""Painting a frame of the timeline as a picture: the graph, and the highlights that lie over it."""

import base64
import math
import os
from html import escape
from importlib.resources import files
from itertools import pairwise
from pathlib import Path

from micrograd._shared.writing import write_whole
from micrograd.viz.player import shapes
from micrograd.viz.player.geometry import ARROW_ROOM, ON_EDGES, Geometry
from micrograd.viz.player.shapes import CHARACTER, MARGIN, PADDING, ROW, Point, Rectangle
from micrograd.viz.steps.timeline import Frame, Timeline
from micrograd.viz.text import aligned, count

REMOVED = 'To keep the picture here, export with "Sanitize HTML output" unticked.'
BOARD_WIDTH = 1200  # pixels of a slide, past which a board goes on to another line
MOST_LISTED = 20  # boxes


class Picture(str):
    """SVG text that shows itself in a notebook."""

    description = "A computation graph"
    words = ""  # what it shows, for where no picture can

    def save(self, path: str | os.PathLike[str]) -> Path:
        return write(path, self.encode(), ".svg")

    def html(self, extra: str = "") -> str:
        """An <img>, because an untrusted notebook hides SVG output.

        nbconvert's sanitiser prints an <img> or a <script> as source, and drops `style` but not
        `class`. So that very change swaps the two parts: a class of JupyterLab's then hides the
        source, and the words appear.
        """
        return (
            '<div class="jp-LastModified-hidden" style="display:block">'
            f'<img alt="{escape(self.description)}" style="max-width:100%" '
            f'src="data:image/svg+xml;base64,{base64.b64encode(self.encode()).decode()}">'
            f'{extra}</div><div style="display:none">'
            f"<pre><code>{escape(self.words)}</code></pre>{REMOVED}</div>"
        )

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/html": self.html(), "image/svg+xml": str(self)}

    def __repr__(self) -> str:
        return "<SVG picture>"


def write(path: str | os.PathLike[str], contents: bytes, *suffixes: str) -> Path:
    target = Path(path)
    if suffixes and target.suffix.lower() not in suffixes:
        raise ValueError(f"Expected a file name that ends in {suffixes[0]}, got {target.name!r}.")
    target.parent.mkdir(parents=True, exist_ok=True)
    write_whole(target, contents)
    return target


def asset(name: str) -> str:
    return files("micrograd.viz.player").joinpath(name).read_text(encoding="utf-8")


def picture(
    timeline: Timeline, geometry: Geometry, at: int, captioned: bool, dark: bool = False
) -> Picture:
    """The graph as it stands at frame `at`, with that frame's highlights and text if captioned."""
    frames, at = timeline.frames, at % len(timeline.frames)
    state = {s: (text, how) for frame in frames[: at + 1] for s, text, how in frame.changes}
    caption = geometry.caption(at) if captioned else []
    parts = [shapes.arrow(c, "edge") for curves in geometry.curves.values() for _, c in curves]
    parts += [_box(timeline, geometry, b, state) for b in range(len(timeline.diagram.boxes))]
    parts.append(f'<g class="overlay">{overlay(geometry, frames[at]) if captioned else ""}</g>')
    for k, (style, line) in enumerate(caption):
        parts.append(shapes.text(MARGIN, geometry.height + 4 + k * ROW, line, style))
    width, height = geometry.slide_size if captioned else (geometry.width, geometry.height)
    looks = " dark" if dark else ""
    if any(frame.phase == "tangent" for frame in frames):
        looks += " slopes"
    if captioned and isinstance(frames[at], shapes.BoardFrame):  # with room for the largest board
        room = max(width - 2 * MARGIN, BOARD_WIDTH)
        boards = [shapes.flowed(x.pieces, room) for x in frames if isinstance(x, shapes.BoardFrame)]
        parts.append(f'<g transform="translate({MARGIN} {height:.0f})">{boards[at].svg}</g>')
        width = max(width, *(board.width + 2 * MARGIN for board in boards))
        height += max(board.height for board in boards) + ROW
    result = canvas("".join(parts), width, height, looks)
    result.description = f"The computation graph of {timeline.names[timeline.root]}"
    ending = [line for _, line in caption] or [timeline.title]
    result.words = "\n".join([*_listing(timeline, state), "", *ending]).strip()
    return result


def canvas(body: str, width: float, height: float, looks: str = "", css: str = "") -> Picture:
    width, height = math.ceil(width), math.ceil(height)
    return Picture(
        f'<svg xmlns="http://www.w3.org/2000/svg" class="micrograd{looks}" '
        f'width="{width}" height="{height}" viewBox="0 0 {width} {height}">'
        f"<style>{css or asset('graph.css')}</style>"
        f'<rect class="paper" width="{width}" height="{height}"/>{body}</svg>'
    )


def _box(timeline: Timeline, geometry: Geometry, b: int, state: dict[int, tuple[str, str]]) -> str:
    box, place = timeline.diagram.boxes[b], geometry.boxes[b]
    left, right, y = place.x + PADDING, place.x + place.width - PADDING, place.y + 18
    parts = [shapes.rectangle(place, "outline", 2 if box.kind in ("computed", "group") else 11)]
    parts.append(shapes.text(left, y, box.title, "title"))
    parts.append(shapes.lines(left, y + ROW, geometry.notes[b], "note"))
    y += ROW * len(geometry.notes[b])

    def row(s: int, left: float, start: float, right: float, y: float) -> str:
        """Slot `s` from `start` to `right`, after its key."""
        slot, (text, how) = timeline.slots[s], state.get(s, ("", "blank"))
        key, number = shapes.text(left, y, slot.key, "note"), shapes.text(right - 2, y, text, "")
        space = shapes.rectangle(Rectangle(start, y - 13, right + 2 - start, 17), "", 4)
        marks = f'class="slot {slot.role}" data-slot="{s}" data-state="{how}"'
        return f"{key}<g {marks}>{space}{number}</g>"

    keys = max((len(timeline.slots[s].key) for s in geometry.slots_of[b]), default=0)
    start = left + CHARACTER * keys + 5
    for s in geometry.slots_of[b]:
        y += ROW
        parts.append(row(s, left, start, right, y))
    for s in geometry.weights_of[b]:
        x, y, width, _ = geometry.weights[s]
        start = x + CHARACTER * len(timeline.slots[s].key) + 5
        parts.append(row(s, x, start, x + width, y))
    return f'<g class="box {box.kind}" data-box="{b}">{"".join(parts)}</g>'


def overlay(geometry: Geometry, frame: Frame) -> str:
    """A ring round the active box, its edges, and their arithmetic."""
    if frame.box is None and not frame.callouts:
        return ""
    marks = []
    curves = [] if frame.box is None else geometry.curves[frame.box]
    if frame.box is not None:
        x, y, w, h = geometry.boxes[frame.box]
        marks.append(shapes.rectangle(Rectangle(x - 3, y - 3, w + 6, h + 6), "ring", 6))
    for a, curve in curves:
        if frame.phase == "forward" or (frame.phase in ON_EDGES and a in frame.callouts):
            marks.append(shapes.arrow(curve[::-1] if frame.phase == "backward" else curve, "flow"))
    callouts = []
    for b, lines in frame.callouts.items():
        if not lines:
            continue
        box, (w, h) = geometry.boxes[b], shapes.card_size(lines)
        x, y = box.x + box.width / 2, box.y - h / 2 - 4
        if frame.phase in ON_EDGES:
            x, y = _on_edge(box, (w, h), geometry.heading, [c for a, c in curves if a == b])
        left = min(max(x - w / 2, 1), max(geometry.width - w - 1, 1))
        callouts.append(shapes.card(lines, left, y - h / 2, centred=True))
    marks.append(f'<g class="callout">{"".join(callouts)}</g>')
    return f'<g class="{frame.phase}">{"".join(marks)}</g>'


def gathered(timeline: Timeline, frame: Frame) -> str:
    """The callouts of the edges on one card, for the player to set beside the active box when
    its inputs are off the screen."""
    boxes = timeline.diagram.boxes
    rows = [[boxes[b].name, " ".join(lines)] for b, lines in frame.callouts.items() if lines]
    if frame.phase not in ON_EDGES or frame.box is None or not rows:
        return ""
    card = shapes.card(aligned(rows), 0, 0, centred=False)
    return f'<g class="{frame.phase}"><g class="gathered">{card}</g></g>'


def _on_edge(box: Rectangle, size: Point, heading: Point, curves: list[list[Point]]) -> Point:
    """The centre of a callout where these curves leave an input's box."""
    (w, h), (dx, dy) = size, heading
    x = box.x + box.width / 2 + dx * ((box.width + w) / 2 + ARROW_ROOM)
    y = box.y + box.height / 2 + dy * ((box.height + h) / 2 + ARROW_ROOM)
    if dx and curves:  # but level with the input, so that neighbours never overlap
        across = sum(_height_at(curve, x) for curve in curves) / len(curves)
        y = min(max(across, box.y + h / 2 - 12), box.y + box.height - h / 2 + 12)
    return x, y


def _height_at(curve: list[Point], x: float) -> float:
    """Roughly."""
    for (x0, y0), (x1, y1) in pairwise(curve):
        if min(x0, x1) <= x < max(x0, x1):
            return y0 + (x - x0) / (x1 - x0) * (y1 - y0)
    return curve[0][1]


def _listing(timeline: Timeline, state: dict[int, tuple[str, str]]) -> list[str]:
    """A line for each box that holds numbers, for where the picture cannot be shown."""
    rows: dict[int, list[str]] = {}
    for s, slot in enumerate(timeline.slots):
        row = rows.setdefault(slot.box, [timeline.diagram.boxes[slot.box].title])
        row.append(f"{slot.key} {state[s][0] if s in state else '____'}")
    shown = list(rows.values())[-MOST_LISTED:]
    longest = max(map(len, shown), default=0)
    lines = aligned([row + [""] * (longest - len(row)) for row in shown])
    earlier = len(rows) - len(shown)
    return [f"… {count(earlier, 'earlier node')}", *lines] if earlier else lines
