"""Painting a frame of the timeline as SVG: the graph, and the highlights that lie over it."""

import math
from importlib.resources import files
from itertools import pairwise

from micrograd.viz.player import shapes
from micrograd.viz.player.geometry import (
    ARROW_ROOM,
    CHARACTER,
    MARGIN,
    ON_EDGES,
    PADDING,
    ROW,
    SMALL_ROW,
    Geometry,
    Point,
    Rectangle,
    callout_size,
)
from micrograd.viz.player.shapes import BoardFrame, flowed
from micrograd.viz.player.still import Picture
from micrograd.viz.steps.timeline import Frame, Timeline
from micrograd.viz.text import aligned, count

BOARD_WIDTH = 1200  # pixels of a slide, past which a board goes on to another line
MOST_LISTED = 20  # boxes


def asset(name: str) -> str:
    return files("micrograd.viz.player").joinpath(name).read_text(encoding="utf-8")


def picture(
    timeline: Timeline, geometry: Geometry, at: int, captioned: bool, dark: bool = False
) -> Picture:
    """The graph as it stands at frame `at`, with that frame's highlights and text if captioned."""
    frames = timeline.frames
    state = {s: (text, how) for frame in frames[: at + 1] for s, text, how in frame.changes}
    caption = geometry.caption(at) if captioned else []
    parts = [shapes.arrow(c, "edge") for curves in geometry.curves.values() for _, c in curves]
    parts += [_box(timeline, geometry, b, state) for b in range(len(timeline.diagram.boxes))]
    parts.append(f'<g class="overlay">{overlay(geometry, frames[at]) if captioned else ""}</g>')
    for k, (style, line) in enumerate(caption):
        parts.append(shapes.text(MARGIN, geometry.height + 4 + k * ROW, line, style))
    size = geometry.slide_size if captioned else (geometry.width, geometry.height)
    looks = " dark" if dark else ""
    if any(frame.phase == "tangent" for frame in frames):
        looks += " slopes"
    width, height = size
    if captioned and isinstance(frames[at], BoardFrame):  # with room for the largest board
        room = max(width - 2 * MARGIN, BOARD_WIDTH)
        boards = [flowed(frame.pieces, room) for frame in frames if isinstance(frame, BoardFrame)]
        parts.append(f'<g transform="translate({MARGIN} {height:.0f})">{boards[at].svg}</g>')
        width = max(width, *(board.width + 2 * MARGIN for board in boards))
        height += max(board.height for board in boards) + ROW
    result = canvas("".join(parts), width, height, looks)
    result.description = f"The computation graph of {timeline.names[timeline.root]}"
    ending = [line for _, line in caption] or [timeline.title]
    result.words = "\n".join([*_listing(timeline, state), "", *ending]).strip()
    return result


def canvas(body: str, width: float, height: float, looks: str = "") -> Picture:
    width, height = math.ceil(width), math.ceil(height)
    return Picture(
        f'<svg xmlns="http://www.w3.org/2000/svg" class="micrograd{looks}" '
        f'width="{width}" height="{height}" viewBox="0 0 {width} {height}">'
        f"<style>{asset('graph.css')}</style>"
        f'<rect class="paper" width="{width}" height="{height}"/>{body}</svg>'
    )


def _box(timeline: Timeline, geometry: Geometry, b: int, state: dict[int, tuple[str, str]]) -> str:
    box, place = timeline.diagram.boxes[b], geometry.boxes[b]
    left, right, y = place.x + PADDING, place.x + place.width - PADDING, place.y + 18
    parts = [shapes.rectangle(place, "outline", 2 if box.kind in ("computed", "group") else 11)]
    parts.append(shapes.text(left, y, box.title, "title"))
    for note in geometry.notes[b]:
        y += ROW
        parts.append(shapes.text(left, y, note, "note"))
    keys = max((len(timeline.slots[s].key) for s in geometry.slots_of[b]), default=0)
    start = left + CHARACTER * keys + 5
    for s in geometry.slots_of[b]:
        y += ROW
        parts += _row(timeline, s, state, (left, start, right), y)
    for s in geometry.weights_of[b]:
        x, y, width, _ = geometry.weights[s]
        start = x + CHARACTER * len(timeline.slots[s].key) + 5
        parts += _row(timeline, s, state, (x, start, x + width), y)
    return f'<g class="box {box.kind}" data-box="{b}">{"".join(parts)}</g>'


def _row(
    timeline: Timeline, s: int, state: dict[int, tuple[str, str]], xs: tuple[float, ...], y: float
) -> list[str]:
    """A slot after its key. `xs` are where the key starts, and where the slot starts and ends."""
    slot, (text, how), (left, start, right) = timeline.slots[s], state.get(s, ("", "blank")), xs
    return [
        shapes.text(left, y, slot.key, "note"),
        f'<g class="slot {slot.role}" data-slot="{s}" data-state="{how}">',
        shapes.rectangle(Rectangle(start, y - 13, right + 2 - start, 17), "", 4),
        shapes.text(right - 2, y, text, ""),
        "</g>",
    ]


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
        box, (w, h) = geometry.boxes[b], callout_size(lines)
        x, y = box.x + box.width / 2, box.y - h / 2 - 4
        if frame.phase in ON_EDGES:
            x, y = _on_edge(box, (w, h), geometry.heading, [c for a, c in curves if a == b])
        left = min(max(x - w / 2, 1), max(geometry.width - w - 1, 1))
        callouts.append(_card(lines, left, y - h / 2, centred=True))
    return (
        f'<g class="{frame.phase}">{"".join(marks)}<g class="callout">{"".join(callouts)}</g></g>'
    )


def gathered(timeline: Timeline, frame: Frame) -> str:
    """The callouts of the edges on one card, for the player to set beside the active box when
    its inputs are off the screen."""
    boxes = timeline.diagram.boxes
    rows = [[boxes[b].name, " ".join(lines)] for b, lines in frame.callouts.items() if lines]
    if frame.phase not in ON_EDGES or frame.box is None or not rows:
        return ""
    card = _card(aligned(rows), 0, 0, centred=False)
    return f'<g class="{frame.phase}"><g class="gathered">{card}</g></g>'


def _card(lines: list[str], left: float, top: float, centred: bool) -> str:
    width, height = callout_size(lines)
    x = left + (width / 2 if centred else 5)
    texts = [shapes.text(x, top + 14 + k * SMALL_ROW, line, "") for k, line in enumerate(lines)]
    return shapes.rectangle(Rectangle(left, top, width, height), "", 5) + "".join(texts)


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
