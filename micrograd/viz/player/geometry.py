"""Where everything goes: one layout, with room for every frame of the timeline."""

from collections import defaultdict
from typing import NamedTuple

import graphviz

from micrograd.viz.graphviz_process import run_graphviz
from micrograd.viz.steps.timeline import Timeline
from micrograd.viz.text import columns

CHARACTER, ROW, PADDING, MARGIN = 7.9, 20, 8, 28  # in pixels, for a 13 px monospace font
SMALL_CHARACTER, SMALL_ROW = 7.3, 15  # 12 px
ARROW_ROOM = 15  # between a box and the callout beside it
HEADING = {"LR": (1, 0), "RL": (-1, 0), "TB": (0, 1), "BT": (0, -1)}

Point = tuple[float, float]


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def callout_size(lines: list[str]) -> Point:
    return SMALL_CHARACTER * max(map(columns, lines)) + 10, SMALL_ROW * len(lines) + 5


class Geometry:
    def __init__(self, timeline: Timeline) -> None:
        self.heading = HEADING[timeline.selection.rankdir]
        self.slots_of: list[list[int]] = [[] for _ in timeline.diagram.boxes]
        for s, slot in enumerate(timeline.slots):
            self.slots_of[slot.box].append(s)
        sizes = self._sizes(timeline)

        axis = 0 if self.heading[0] else 1
        backward = timeline.frames[timeline.turning_point :]
        needed = [callout_size(c)[axis] for f in backward for c in f.callouts.values() if c]
        gap = max(needed, default=20) + ARROW_ROOM + 8
        spacing = {"ranksep": f"{gap / 72:.2f}", "nodesep": "0.38"}
        dot = graphviz.Digraph(
            graph_attr={
                "rankdir": timeline.selection.rankdir,
                **spacing,
                **timeline.selection.effort,
            },
            node_attr={"shape": "box", "fixedsize": "true", "label": ""},
            edge_attr={"arrowhead": "none"},
        )
        for b, (width, height) in enumerate(sizes):
            dot.node(str(b), width=f"{width / 72:.3f}", height=f"{height / 72:.3f}")
        dot.edges((str(a), str(b)) for a, b in timeline.diagram.edges)
        self._read(run_graphviz(dot.source, "plain").decode(), sizes)

    def _sizes(self, timeline: Timeline) -> list[Point]:
        widest = [4] * len(timeline.slots)
        for frame in timeline.frames:
            for slot, text, _ in frame.changes:
                widest[slot] = max(widest[slot], columns(text))
        sizes = []
        for box, slots in zip(timeline.diagram.boxes, self.slots_of):
            keys = max((len(timeline.slots[s].key) for s in slots), default=0)
            lines = [columns(text) for text in (box.title, *box.notes)]
            lines += [keys + 2 + widest[s] for s in slots]
            sizes.append((round(CHARACTER * max(lines)) + 2.0 * PADDING, ROW * len(lines) + 8.0))
        return sizes

    def _read(self, plain: str, sizes: list[Point]) -> None:
        """Graphviz's plain format counts in inches, from the bottom left."""
        (_, _, width, height), *rows = map(str.split, plain.replace("\\\n", "").splitlines())
        self.width, self.height = 72 * float(width) + 2 * MARGIN, 72 * float(height) + 2 * MARGIN

        def point(x: str, y: str) -> Point:
            return MARGIN + 72 * float(x), self.height - MARGIN - 72 * float(y)

        self.boxes: dict[int, Rectangle] = {}
        self.curves: dict[int, list[tuple[int, list[Point]]]] = defaultdict(list)  # by their head
        for kind, *fields in rows:
            if kind == "node":
                (x, y), (w, h) = point(*fields[1:3]), sizes[int(fields[0])]
                self.boxes[int(fields[0])] = Rectangle(round(x - w / 2), round(y - h / 2), w, h)
            elif kind == "edge":
                numbers = fields[3 : 3 + 2 * int(fields[2])]
                curve = list(map(point, numbers[::2], numbers[1::2]))
                self.curves[int(fields[1])].append((int(fields[0]), curve))
