"""The frames of the player: what each one says, highlights, changes and asks.

Everything the player shows is decided by a Timeline. The script in the browser and the static
pictures only apply its frames, so they cannot disagree. The quiz counts as right any answer that
follows from the rounded numbers on screen.
"""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple

from micrograd import ops
from micrograd._support import ieee
from micrograd.graph.readers.comparing import close
from micrograd.graph.readers.sweep import gradients
from micrograd.viz.diagram.boxes import Box, Row, data_rows
from micrograd.viz.diagram.naming import Names
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.steps.flows import BaseStep, Flow
from micrograd.viz.text import Numerals, count

LEEWAY = 0.01  # for a reader who writes down three digits
ROUNDING = 1e-3  # the relative error of a term whose factors are shown to four digits
NEGLIGIBLE = 1e-12  # an answer this small may be given as 0
MOST_QUESTIONS = 3  # in one frame
MOST_LINES = 6  # in one callout
MOST_ROWS = 12  # in one table
LONGEST_CALLOUT = 40  # characters
MOST_IN_A_SENTENCE = 3  # operations

Numbers = Callable[[int], Mapping[int, float]]  # from a node to its number and its inputs' numbers


class Question(NamedTuple):
    """Any number from `low` to `high` counts as right, unless the answer is a shape."""

    text: str
    answer: float | str
    low: float
    high: float


def ask(text: str, answer: float, workings: Iterable[Sequence[float]]) -> list[Question]:
    """The question, unless its answer cannot be typed. Each working is the terms of a sum.

    >>> (question,) = ask("1000 + 5?", 1005, [[1000, 5]])
    >>> question.low, question.high  # within 1%, but leaving a term out is never right
    (1002.5, 1007.5)
    """
    if not math.isfinite(answer):
        return []
    ends = [answer, 0.0] if abs(answer) < NEGLIGIBLE else [answer]
    for terms in workings:
        if math.isfinite(total := sum(terms)):
            sizes = [abs(term) for term in terms if term]
            leeway = min(LEEWAY * abs(total), min(sizes, default=0) / 2)
            slack = max(leeway, ROUNDING * sum(sizes))
            if close(total, answer) and all(map(_is_short, (total, *terms))):
                slack = 1e-9 * sum(sizes)
            ends += [total - slack, total + slack]
    return [Question(text, answer, min(ends), max(ends))]


def _is_short(x: float) -> bool:
    """True if three digits hold all of it, so that no reader has a reason to round."""
    return close(x, float(f"{x:.3g}"))


def slopes_from_screen(names: Names, i: int) -> list[Sequence[float]]:
    """The local derivatives of node `i`, by each route that a reader may rightly take.

    Near a cancellation they differ widely: 1 − 0.9998² is a fifth less than 1 − tanh(4.5)².
    """
    record, rounded = names.graph.records[i], names.numeral.rounded
    routes = [record.slopes, [rounded(slope) for slope in record.slopes]]
    if op := record.op:
        out, *inputs = map(rounded, record.numbers)
        with suppress(*ieee.FLOATS_FALL_SHORT):
            routes.append(op.derivatives(out, *inputs))
            routes.append(op.derivatives(op.forward(*inputs), *inputs))
    return routes


class Slot(NamedTuple):
    """A place for a number: a row in a box."""

    box: int
    role: str  # "data", "grad" (a gradient, or forward mode's slope) or "right"
    key: str  # the word beside it
    source: int | None = None  # a weight sits on the edge from this box


class Change(NamedTuple):
    slot: int
    text: str
    state: str  # "partial", "complete", "wrong" or "changed"; until then a slot is "blank"


@dataclass
class Frame:
    phase: str  # "forward", "backward", "update", "tangent" or "done"
    heading: str
    text: str
    box: int | None = None  # the active one
    changes: list[Change] = field(default_factory=list)
    callouts: dict[int, list[str]] = field(default_factory=dict)  # the arithmetic beside a box
    table: list[list[str]] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    secret: list[int] = field(default_factory=list)  # the columns that a question hides
    alert: str = ""
    node: int | None = None  # the one it is about, by its number in the graph


def arithmetic(numeral: Numerals, flow: Flow) -> list[str]:
    """upstream × local = contribution, on as many lines as keep it narrow."""
    first, second = numeral(flow.upstream), f"× {numeral.factor(flow.local)}"
    third = f"= {numeral(flow.contribution)}"
    if len(first + second + third) <= 10:
        return [f"{first} {second} {third}"]
    return [f"{first} {second}", third] if len(first + second) <= 11 else [first, second, third]


class Timeline(ABC):
    """The forward pass, box by box. Each kind of timeline adds what follows it."""

    title = ""  # a banner over every frame
    subject: str  # the name of a page that holds the player
    next_part: str  # what follows the forward pass

    def __init__(self, selection: Selection, preview: str) -> None:
        self.selection, self.diagram, self.names = selection, selection.diagram, selection.names
        self.graph, self.numeral = selection.graph, selection.names.numeral
        self.called = selection.called
        self.data, self.root = self.graph.data, len(self.graph) - 1
        self.slots: list[Slot] = []
        self._slots_of: dict[tuple[int, str], list[int]] = defaultdict(list)
        for b, box in enumerate(self.diagram.boxes):
            for _, name, source in box.weights:
                if source is not None and selection.rankdir != "LR":  # no room on the edge
                    name, source = f"{name} on {self.diagram.boxes[source].name}", None
                self._slots_of[b, "weights"].append(len(self.slots))
                self.slots.append(Slot(b, "data", name, source))
            by_role = {"data": data_rows(self.numeral, box, self.data), **self._rows(b)}
            rows = [(k, role, row) for role in by_role for k, row in enumerate(by_role[role])]
            for _, role, (key, _) in sorted(rows, key=itemgetter(0)):  # pairs "grad" with "right"
                self._slots_of[b, role].append(len(self.slots))
                self.slots.append(Slot(b, role, key))
        self.frames: list[Frame] = []
        self.frame_of_step: dict[int, int] = {}
        self._forward(preview)
        self.turning_point = len(self.frames)

    @property
    def skip_to(self) -> tuple[str, int]:
        """The label of the player's jump button, and the frame it leads to."""
        for at, frame in enumerate(self.frames):
            if self.title and frame.alert:
                return "Go to the mistake", at
        return f"Skip to {self.next_part}", self.turning_point

    @abstractmethod
    def _rows(self, b: int) -> dict[str, list[Row]]:
        """By role, the rows that a box has below its data."""

    @abstractmethod
    def explanations(self) -> list[list[str]]:
        """For each box, the lines that a click on it shows. The first gives no answer away."""

    def fill(self, b: int, role: str, rows: list[Row], state: str = "complete") -> list[Change]:
        return [Change(slot, text, state) for slot, (_, text) in zip(self._slots_of[b, role], rows)]

    def add(self, frame: Frame, steps: Sequence[int] = ()) -> None:
        """Add a frame, cut to what fits on a screen. It shows these steps of the recording."""
        if (extra := len(frame.table) - 1 - MOST_ROWS) > 1:
            frame.table[-extra:] = [[f"… {extra:,} more", *[""] * (len(frame.table[0]) - 1)]]
        if len(frame.callouts) > MOST_ROWS:
            frame.callouts = {b: [] for b in frame.callouts}
        del frame.questions[MOST_QUESTIONS:]
        if frame.node is None and frame.box is not None:
            frame.node = self.diagram.boxes[frame.box].nodes[-1]
        self.frame_of_step |= dict.fromkeys(steps, len(self.frames))
        self.frames.append(frame)

    def show_flows(
        self,
        frame: Frame,
        flows: Sequence[Flow],
        headings: list[str],
        rights: Sequence[float] | None = None,
    ) -> None:
        """Give a frame its table, the columns that a question hides, and its edges' arithmetic."""
        named = [flow._replace(name=self.called(flow.position)) for flow in flows]
        rows = [flow.cells(self.numeral) for flow in named]
        columns = {heading: [row[c] for row in rows] for c, heading in enumerate(headings)}
        _, rule, _, local, contribution, before, after = headings
        hidden = {contribution, after, "should end at"}
        if all(" = " in flow.formula for flow in flows):
            hidden.add(local)
        if frame.phase == "tangent" or len({flow.position for flow in flows}) < len(flows):
            hidden.add(before)  # a later row starts from the answer to an earlier one
        if not any(columns[rule]):
            del columns[rule]
        if rights is not None:
            columns["should end at"] = [self.numeral(rights[flow.position]) for flow in flows]
        frame.table = [list(columns), *map(list, zip(*columns.values()))]
        frame.secret = [c for c, heading in enumerate(columns) if heading in hidden]
        beside: dict[int, list[str]] = defaultdict(list)
        for flow in flows:
            if (b := self.diagram.box_of.get(flow.position)) is not None and b != frame.box:
                beside[b] += arithmetic(self.numeral, flow)
        for b, lines in beside.items():
            frame.callouts[b] = lines if len(lines) <= MOST_LINES else []

    def slopes_through(self, box: Box) -> dict[int, float]:
        """∂output/∂node for the nodes in a box with one output, and for those that feed it."""
        return gradients(self.graph, of=box.outputs[0], order=reversed(box.nodes))

    def steps_by_box(self, steps: Sequence[BaseStep]) -> dict[int, list[int]]:
        found = defaultdict(list)
        for k, step in enumerate(steps):
            if step.position in self.diagram.box_of:
                found[self.diagram.box_of[step.position]].append(k)
        return found

    def computing(self, b: int, heading: str, data: Sequence[float], numbers: Numbers) -> Frame:
        """The frame in which a box works out its value, in summary if it would not fit a screen."""
        box, graph = self.diagram.boxes[b], self.graph
        frame = Frame("forward", f"{heading}: {box.name}", "", b)
        computed = [i for i in box.nodes if graph.inputs[i]] or box.nodes  # ops.shift has no inputs
        if len(box.outputs) > 1 or len(computed) > MOST_ROWS:
            found = ", ".join(f"{key} = {text}" for key, text in data_rows(self.numeral, box, data))
            frame.text = f"{box.name} computes its {count(len(computed), 'node')}: {found}."
            return frame
        sums = [self.names.calculation(i, numbers(i)) for i in computed]
        dots = [i for i in computed if graph.records[i].op is ops.dot]
        frame.table = self._products(dots[0], numbers(dots[0])) if len(dots) == 1 else []
        frame.callouts = {b: sums[-1:]} if len(sums[-1]) < LONGEST_CALLOUT else {}
        if len(box.nodes) == 1:
            frame.text = self.names.equality(computed[0], numbers(computed[0]))
        elif len(computed) <= MOST_IN_A_SENTENCE:
            frame.text = f"{box.name} works out {', then '.join(sums)}."
        else:
            value = self.numeral(data[computed[-1]])
            frame.text = f"{box.name} works out its value, {value}, in these steps."
            frame.table = [["arithmetic"], *([line] for line in sums)]
        return frame

    def _products(self, i: int, data: Mapping[int, float]) -> list[list[str]]:
        """A row for each term of a `dot`. If there are too many, one row sums the rest."""
        inputs, numeral = self.graph.inputs[i], self.numeral
        n = len(inputs) // 2
        terms = [
            ([self.called(w), numeral(data[w]), numeral(data[x])], data[w] * data[x])
            for w, x in zip(inputs[:n], inputs[n:])
        ]
        if n >= MOST_ROWS:
            rest = [product for _, product in terms[MOST_ROWS - 2 :]]
            terms[-len(rest) :] = [([f"… {len(rest):,} more", "", ""], sum(rest))]
        terms += [([self.called(bias), "", ""], data[bias]) for bias in inputs[2 * n :]]
        totals = accumulate(size for _, size in terms)
        rows = [[*cells, numeral(x), numeral(total)] for (cells, x), total in zip(terms, totals)]
        return [["term", "weight", "× input", "= adds", "→ sum so far"], *rows]

    def _forward(self, preview: str) -> None:
        start = Frame("forward", "Start", f"Only the inputs are known. {preview}")
        self.add(start)
        for b, box in enumerate(self.diagram.boxes):
            weights = [(name, self.numeral(self.data[w])) for w, name, _ in box.weights]
            start.changes += self.fill(b, "weights", weights)
            frame = start
            if any(self.graph.inputs[i] for i in box.nodes):
                frame = self.computing(b, "Forward", self.data, self.graph.recorded)
                self.add(frame)
            frame.changes += self.fill(b, "data", data_rows(self.numeral, box, self.data))
