"""What a frame lays over the graph: a ring round the active box, its edges, and arithmetic."""

from itertools import pairwise

from micrograd.viz.player import shapes
from micrograd.viz.player.geometry import (
    ARROW_ROOM,
    ON_EDGES,
    SMALL_ROW,
    Geometry,
    Point,
    Rectangle,
    callout_size,
)
from micrograd.viz.steps.timeline import Frame, Timeline
from micrograd.viz.text import aligned


def overlay(geometry: Geometry, frame: Frame) -> str:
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
