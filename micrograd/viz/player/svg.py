"""Painting a frame of the timeline as SVG."""

import math
import os
import textwrap
from html import escape
from importlib.resources import files
from pathlib import Path

from micrograd.viz.player import geometry as sizes
from micrograd.viz.player.geometry import Geometry, Point, Rectangle
from micrograd.viz.steps.timeline import Frame, Timeline
from micrograd.viz.text import aligned, columns


def asset(name: str) -> str:
    return files("micrograd.viz.player").joinpath(name).read_text(encoding="utf-8")


class Picture(str):
    """SVG text that shows itself in a notebook."""

    def save(self, path: str | os.PathLike[str]) -> Path:
        return write(path, self, (".svg",))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"image/svg+xml": str(self)}

    def __repr__(self) -> str:
        return "<SVG picture>"


def write(path: str | os.PathLike[str], text: str, suffixes: tuple[str, ...]) -> Path:
    target = Path(path)
    if target.suffix.lower() not in suffixes:
        raise ValueError(f"Expected a file name that ends in {suffixes[0]}, got {target.name!r}.")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(text, encoding="utf-8")
    return target


def picture(
    timeline: Timeline, geometry: Geometry, at: int, captioned: bool, dark: bool = False
) -> Picture:
    """The graph as it stands at frame `at`, with that frame's highlights and text if captioned."""
    state = {
        s: (text, how) for frame in timeline.frames[: at + 1] for s, text, how in frame.changes
    }
    parts = [_edge(curve, "edge") for curves in geometry.curves.values() for _, curve in curves]
    parts += [_box(timeline, geometry, b, state) for b in range(len(timeline.diagram.boxes))]
    frame, width, height = timeline.frames[at], geometry.width, geometry.height
    parts.append(f'<g class="overlay">{overlay(geometry, frame) if captioned else ""}</g>')
    for style, line in _caption(timeline, frame, width) if captioned else ():
        parts.append(_text(sizes.MARGIN, height + 4, line, style))
        width = max(width, sizes.CHARACTER * columns(line) + 2 * sizes.MARGIN)
        height += sizes.ROW
    width, height = math.ceil(width), math.ceil(height)
    return Picture(
        f'<svg xmlns="http://www.w3.org/2000/svg" class="micrograd{" dark" * dark}" '
        f'width="{width}" height="{height}" viewBox="0 0 {width} {height}">'
        f"<style>{asset('graph.css')}</style>"
        f'<rect class="paper" width="{width}" height="{height}"/>{"".join(parts)}</svg>'
    )


def overlay(geometry: Geometry, frame: Frame) -> str:
    """The ring round the active box, its edges, and the arithmetic beside them."""
    if frame.box is None and not frame.callouts:
        return ""
    marks, callouts = [], []
    curves = [] if frame.box is None else geometry.curves[frame.box]
    if frame.box is not None:
        x, y, w, h = geometry.boxes[frame.box]
        marks.append(_rectangle(Rectangle(x - 3, y - 3, w + 6, h + 6), "ring", 6))
    if frame.phase == "forward":
        marks += [_edge(curve, "flow") for _, curve in curves]
    else:
        marks += [_edge(curve[::-1], "flow") for a, curve in curves if a in frame.callouts]
    for b, lines in frame.callouts.items():
        if not lines:
            continue
        box, (w, h), (dx, dy) = geometry.boxes[b], sizes.callout_size(lines), geometry.heading
        if frame.phase == "forward":  # above the box
            x, y = box.x + box.width / 2, box.y - h / 2 - 4
        else:  # on the edge, where it reaches the input
            x = box.x + box.width / 2 + dx * ((box.width + w) / 2 + sizes.ARROW_ROOM)
            y = box.y + box.height / 2 + dy * ((box.height + h) / 2 + sizes.ARROW_ROOM)
            if on_edge := [curve for a, curve in curves if a == b]:
                near = [_crossing(curve, x if dx else y, 0 if dx else 1) for curve in on_edge]
                across = sum(point[1 if dx else 0] for point in near) / len(near)
                if dx:  # but level with the input, so that neighbours never overlap
                    y = min(max(across, box.y + h / 2 - 12), box.y + box.height - h / 2 + 12)
        left = min(max(x - w / 2, 1), max(geometry.width - w - 1, 1))
        callouts.append(_rectangle(Rectangle(left, y - h / 2, w, h), "", 5))
        for k, line in enumerate(lines):
            callouts.append(_text(left + w / 2, y - h / 2 + 14 + k * sizes.SMALL_ROW, line, ""))
    return (
        f'<g class="{frame.phase}">{"".join(marks)}<g class="callout">{"".join(callouts)}</g></g>'
    )


def _crossing(curve: list[Point], level: float, axis: int) -> Point:
    """Roughly where a curve passes `level` on one axis."""
    for a, b in zip(curve, curve[1:]):
        if min(a[axis], b[axis]) <= level < max(a[axis], b[axis]):
            t = (level - a[axis]) / (b[axis] - a[axis])
            return a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1])
    return curve[0]


def _caption(timeline: Timeline, frame: Frame, width: float) -> list[tuple[str, str]]:
    room = max(72, int((width - 2 * sizes.MARGIN) / sizes.CHARACTER))
    lines = [("title", line) for line in (timeline.title, frame.heading) if line]
    lines += [("alert", line) for line in textwrap.wrap(frame.alert, room)]
    lines += [("", line) for line in textwrap.wrap(frame.text, room)]
    return lines + [("" if k else "note", line) for k, line in enumerate(aligned(frame.table))]


def _box(timeline: Timeline, geometry: Geometry, b: int, state: dict[int, tuple[str, str]]) -> str:
    box, place = timeline.diagram.boxes[b], geometry.boxes[b]
    left, right, y = place.x + sizes.PADDING, place.x + place.width - sizes.PADDING, place.y + 18
    parts = [_rectangle(place, "outline", 2 if box.kind in ("computed", "group") else 11)]
    parts.append(_text(left, y, box.title, "title"))
    for note in box.notes:
        y += sizes.ROW
        parts.append(_text(left, y, note, "note"))
    keys = max((len(timeline.slots[s].key) for s in geometry.slots_of[b]), default=0)
    start = left + sizes.CHARACTER * keys + 5
    for s in geometry.slots_of[b]:
        y += sizes.ROW
        slot, (text, how) = timeline.slots[s], state.get(s, ("", "blank"))
        parts += [
            _text(left, y, slot.key, "note"),
            f'<g class="slot {slot.role}" data-slot="{s}" data-state="{how}">',
            _rectangle(Rectangle(start, y - 13, right + 2 - start, 17), "", 4),
            _text(right - 2, y, text, ""),
            "</g>",
        ]
    return f'<g class="box {box.kind}" data-box="{b}">{"".join(parts)}</g>'


def _edge(curve: list[Point], style: str) -> str:
    """A Bézier curve with an arrowhead at its end."""
    (x, y), size = curve[-1], 8 if style == "edge" else 12
    x0, y0 = next((p for p in reversed(curve) if math.dist(p, (x, y)) > 3), curve[0])
    angle = math.atan2(y0 - y, x0 - x)
    wings = [(x + size * math.cos(angle + t), y + size * math.sin(angle + t)) for t in (-0.4, 0.4)]
    head = " ".join(f"{x:.1f},{y:.1f}" for x, y in [(x, y), *wings])
    neck = (x + 0.7 * size * math.cos(angle), y + 0.7 * size * math.sin(angle))
    return (
        f'<g class="{style}"><path d="M{_points(curve[:1])}C{_points([*curve[1:-1], neck])}"/>'
        f'<polygon points="{head}"/></g>'
    )


def _points(points: list[Point]) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in points)


def _rectangle(place: Rectangle, style: str, radius: int) -> str:
    x, y, width, height = place
    return (
        f'<rect{_class(style)} x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" '
        f'rx="{radius}"/>'
    )


def _text(x: float, y: float, text: str, style: str) -> str:
    keep_spaces = ' xml:space="preserve"' * ("  " in text)
    return f'<text{_class(style)} x="{x:.0f}" y="{y:.0f}"{keep_spaces}>{escape(text)}</text>'


def _class(style: str) -> str:
    return style and f' class="{style}"'
