"""Where everything goes: one layout, with room for every frame of the timeline."""

import re
import textwrap
from collections import defaultdict
from functools import cached_property, lru_cache
from itertools import pairwise

import graphviz

from micrograd.viz import graphviz_process
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.player.shapes import CHARACTER, MARGIN, PADDING, ROW, Point, Rectangle, card_size
from micrograd.viz.steps.timeline import Timeline
from micrograd.viz.text import aligned, columns

ARROW_ROOM = 15  # between a box and the callout beside it
HEADING = {"LR": (1, 0), "RL": (-1, 0), "TB": (0, 1), "BT": (0, -1)}
ON_EDGES = ("backward", "tangent")  # in the other phases, a callout sits above its box
WIDEST_MAP = 1660  # pixels that can still be read on a screen 1280 wide
NOTE_LENGTHS = (22, 16, 10, 40)  # tried in turn until a map is that narrow; the last gives up

WIDEST_NUMBER = "-1.234e-56"
NUMBER = re.compile(r"(?<![\w.\[])\(?-?(\d[\d.]*(e-?\d+)?|inf|nan)\)?(?!\w)")


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def arrange(
    dot: graphviz.Digraph, selection: Selection, labels: dict[tuple[int, int], str] | None = None
) -> None:
    """Add the edges between the nodes n0, n1, …, and keep each layer's neurons in order."""
    dot.graph_attr.update(rankdir=selection.rankdir)
    if len(selection.diagram.edges) > 300:  # with so much to place, trade tidiness for speed
        dot.graph_attr.update(nslimit="2", mclimit="0.3")
    for a, b in selection.diagram.edges:
        dot.edge(f"n{a}", f"n{b}", (labels or {}).get((a, b)))
    for column in selection.diagram.columns:
        with dot.subgraph(graph_attr={"rank": "same"}) as layer:
            for a, b in pairwise(column):
                layer.edge(f"n{a}", f"n{b}", style="invis")


@lru_cache(maxsize=8)
def _laid_out(source: str) -> str:
    return graphviz_process.run_graphviz(source, "plain").decode()


class Geometry:
    """`steady` leaves room for any number, so that new values neither move a box nor need
    another layout."""

    def __init__(self, timeline: Timeline, steady: bool = False) -> None:
        self._timeline, self._steady = timeline, steady
        self.heading = HEADING[timeline.selection.rankdir]
        self.slots_of: list[list[int]] = [[] for _ in timeline.diagram.boxes]
        self.weights_of: list[list[int]] = [[] for _ in timeline.diagram.boxes]  # on its edges
        self.weights: dict[int, Rectangle] = {}  # by slot
        for s, slot in enumerate(timeline.slots):
            (self.slots_of if slot.source is None else self.weights_of)[slot.box].append(s)
        self.notes = whole = [box.notes for box in timeline.diagram.boxes]
        self._is_map = timeline.selection.fold == "matrices"  # over a board, which needs the room
        self._lay_out()
        for longest in NOTE_LENGTHS:  # a click on the box still shows its note whole
            if self._is_map and self.width > WIDEST_MAP:
                self.notes = [[_cut(note, longest) for note in notes] for notes in whole]
                self._lay_out()

    def _lay_out(self) -> None:
        timeline, is_map = self._timeline, self._is_map
        ranksep, nodesep = ("0.35", "0.1") if is_map else (f"{self._gap() / 72:.2f}", "0.38")
        dot = graphviz.Digraph(
            graph_attr={"ranksep": ranksep, "nodesep": nodesep},
            node_attr={"shape": "box", "fixedsize": "true", "label": ""},
            edge_attr={"arrowhead": "none"},
        )
        sizes = self._sizes()
        for b, (width, height) in enumerate(sizes):
            dot.node(f"n{b}", width=f"{width / 72:.3f}", height=f"{height / 72:.3f}")
            if is_map and timeline.diagram.boxes[b].kind == "computed":
                dot.node(f"n{b}", group="in one line")
        arrange(dot, timeline.selection)
        self._read(_laid_out(dot.source), sizes)
        for b, slots in enumerate(self.weights_of):
            if slots:
                self._lead_in(b, slots)

    @cached_property
    def slide_size(self) -> Point:
        """Room for the graph and the largest caption, so that all slides are of one size."""
        captions = [self.caption(at) for at in range(len(self._timeline.frames))]
        widest = max(columns(line) for lines in captions for _, line in lines)
        width = max(self.width, CHARACTER * widest + 2 * MARGIN)
        return width, self.height + ROW * max(map(len, captions))

    def caption(self, at: int) -> list[tuple[str, str]]:
        """The style and the text of each line under a slide."""
        frame, room = self._timeline.frames[at], max(72, int((self.width - 2 * MARGIN) / CHARACTER))
        parts = [("title", self._timeline.title), ("title", frame.heading), ("alert", frame.alert)]
        parts.append(("", frame.text))
        lines = [(style, line) for style, text in parts for line in textwrap.wrap(text, room)]
        return lines + [("" if k else "note", line) for k, line in enumerate(aligned(frame.table))]

    def _callouts(self, on_edges: bool) -> list[Point]:
        frames = [f for f in self._timeline.frames if (f.phase in ON_EDGES) == on_edges]
        return [card_size(lines) for f in frames for lines in f.callouts.values() if lines]

    def _gap(self) -> float:
        """Between one rank of boxes and the next."""
        needed = [card_size([f"× ({WIDEST_NUMBER})"] * 3)]
        if not self._steady:
            needed = self._callouts(on_edges=True) or [(44 if any(self.weights_of) else 20, 20)]
        ahead = any(frame.phase == "tangent" for frame in self._timeline.frames)  # an arrowhead
        room = ARROW_ROOM + (ARROW_ROOM + 4 if ahead else 8)
        return max(size[0 if self.heading[0] else 1] for size in needed) + room

    def _sizes(self) -> list[Point]:
        timeline = self._timeline
        widest = [4] * len(timeline.slots)
        if self._steady:
            updates = any(frame.phase == "update" for frame in timeline.frames)
            rest = {"data": f" → {WIDEST_NUMBER}" if updates else "", "grad": " + …"}
            widest = [len(WIDEST_NUMBER + rest.get(slot.role, "")) for slot in timeline.slots]
        for frame in timeline.frames:
            for slot, text, _ in frame.changes:
                widest[slot] = max(widest[slot], columns(text))
        sizes = []
        for box, notes, slots in zip(timeline.diagram.boxes, self.notes, self.slots_of):
            keys = max((len(timeline.slots[s].key) for s in slots), default=0)
            notes = [NUMBER.sub(f"({WIDEST_NUMBER})", n) if self._steady else n for n in notes]
            lines = [columns(text) for text in (box.title, *notes)]
            lines += [keys + 2 + widest[s] for s in slots]
            sizes.append((round(CHARACTER * max(lines)) + 2.0 * PADDING, ROW * len(lines) + 8.0))
        on_edges = [s for slots in self.weights_of for s in slots]
        longest = max((columns(timeline.slots[s].key) + 2 + widest[s] for s in on_edges), default=0)
        self._lead = round(CHARACTER * longest) + 2 * PADDING
        for b, slots in enumerate(self.weights_of):
            if slots:
                sizes[b] = sizes[b][0] + self._lead, max(sizes[b][1], (ROW + 6.0) * len(slots))
        for column in timeline.diagram.columns:
            width = max(sizes[b][0] for b in column)
            for b in column:
                sizes[b] = width, sizes[b][1]
        return sizes

    def _lead_in(self, b: int, slots: list[int]) -> None:
        """End each edge of a neuron in a level stretch, which carries its weight."""
        x, y, width, height = self.boxes[b]
        self.boxes[b] = Rectangle(x + self._lead, y, width - self._lead, height)
        sources = {s: self._timeline.slots[s].source or 0 for s in slots}
        self.curves[b] = []
        for k, s in enumerate(sorted(slots, key=lambda s: self.boxes[sources[s]].y)):
            source, level = self.boxes[sources[s]], y + height * (k + 0.75) / len(slots)
            start = source.x + source.width, source.y + source.height / 2
            bend, end = (x, level), (x + self._lead, level)
            self.curves[b].append((sources[s], [start, start, bend, bend, bend, bend, end]))
            self.weights[s] = Rectangle(x + 4, level - 5, self._lead - 2 * PADDING, ROW)

    def _read(self, plain: str, sizes: list[Point]) -> None:
        """Graphviz's plain format counts in inches, from the bottom left."""
        (_, _, width, height), *rows = map(str.split, plain.replace("\\\n", "").splitlines())
        above = [card_size(["…"] * 3)] if self._steady else self._callouts(on_edges=False)
        self.width = max([72 * float(width) + 2 * MARGIN, *(w + 2 for w, _ in above)])
        self.height = 72 * float(height) + MARGIN + max([MARGIN, *(h + 8 for _, h in above)])

        def point(x: str, y: str) -> Point:
            return MARGIN + 72 * float(x), self.height - MARGIN - 72 * float(y)

        self.boxes: dict[int, Rectangle] = {}
        self.curves: dict[int, list[tuple[int, list[Point]]]] = defaultdict(list)  # by their head
        for kind, *fields in rows:
            if kind == "node":
                b = int(fields[0][1:])
                (x, y), (w, h) = point(*fields[1:3]), sizes[b]
                self.boxes[b] = Rectangle(round(x - w / 2), round(y - h / 2), w, h)
            elif kind == "edge" and "invis" not in fields:
                numbers = fields[3 : 3 + 2 * int(fields[2])]
                curve = list(map(point, numbers[::2], numbers[1::2]))
                self.curves[int(fields[1][1:])].append((int(fields[0][1:]), curve))
