"""A frame in words: under a slide, and in place of a picture that cannot be shown."""

import textwrap

from micrograd.viz.steps.timeline import Timeline
from micrograd.viz.text import aligned, count

MOST_LISTED = 20  # boxes


def caption(timeline: Timeline, at: int, room: int) -> list[tuple[str, str]]:
    """The style and the text of each line, wrapped to `room` characters."""
    frame = timeline.frames[at]
    parts = [("title", timeline.title), ("title", frame.heading), ("alert", frame.alert)]
    parts.append(("", frame.text))
    lines = [(style, line) for style, text in parts for line in textwrap.wrap(text, room)]
    return lines + [("" if k else "note", line) for k, line in enumerate(aligned(frame.table))]


def listing(timeline: Timeline, state: dict[int, tuple[str, str]]) -> list[str]:
    """A line for each box that holds numbers."""
    rows: dict[int, list[str]] = {}
    for s, slot in enumerate(timeline.slots):
        row = rows.setdefault(slot.box, [timeline.diagram.boxes[slot.box].title])
        row.append(f"{slot.key} {state[s][0] if s in state else '____'}")
    shown = list(rows.values())[-MOST_LISTED:]
    longest = max(map(len, shown), default=0)
    lines = aligned([row + [""] * (longest - len(row)) for row in shown])
    earlier = len(rows) - len(shown)
    return [f"… {count(earlier, 'earlier node')}", *lines] if earlier else lines
