"""Painting a frame of the timeline as SVG."""

import math
from importlib.resources import files

from micrograd.viz.player import shapes
from micrograd.viz.player.board import BoardFrame, flowed
from micrograd.viz.player.captions import listing
from micrograd.viz.player.geometry import CHARACTER, MARGIN, PADDING, ROW, Geometry, Rectangle
from micrograd.viz.player.highlights import overlay
from micrograd.viz.player.still import Picture
from micrograd.viz.steps.timeline import Timeline

BOARD_WIDTH = 1200  # pixels of a slide, past which a board goes on to another line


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
    result.words = "\n".join([*listing(timeline, state), "", *ending]).strip()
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
