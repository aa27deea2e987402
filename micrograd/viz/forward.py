"""`forward_mode`: ∂node/∂x for one x, carried from x towards the result, and told box by box."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from micrograd import ops
from micrograd.graph.readers.reading import Graph, Node, check_node
from micrograd.viz.diagram.boxes import Row, number_rows
from micrograd.viz.diagram.formulas import formulas
from micrograd.viz.diagram.naming import Names, bracketed
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.playing import Playable
from micrograd.viz.steps.flows import MOST_TERMS, BaseStep, Flow, flow_to, step_rows, summed
from micrograd.viz.steps.timeline import Change, Frame, Timeline, ask, slopes_from_screen
from micrograd.viz.text import aligned, left_out

HEADINGS = ["input", "rule", "its slope", "× local", "= contribution", "sum before", "→ after"]


def forward_mode(
    y: Node,
    x: Node,
    *,
    rankdir: str = "LR",
    names: Mapping[str, Any] | None = None,
    model: Any = None,
    fold: str | bool | None = None,
    near: Node = None,
    depth: int = 2,
    digits: int = 4,
) -> "ForwardSteps":
    """Carry ∂node/∂x forward through the graph that made `y`. No Value changes.

    The options are those of `draw_dot`.

    >>> from micrograd import Value
    >>> x = Value(3.0)
    >>> square = x * x
    >>> y = 5 * square
    >>> steps = forward_mode(y, x)
    >>> steps.slope(square), steps.slope(y)
    (6.0, 30.0)
    """
    check_node(y, "forward_mode(y, x)")
    check_node(x, "The x of forward_mode(y, x)")
    return ForwardSteps(Selection(Graph(y), rankdir, names, model, fold, near, depth, digits), x)


@dataclass(slots=True, repr=False, eq=False)
class TangentStep(BaseStep):
    """One node collecting its slope from its inputs."""

    tangents: "Tangents"
    headings = HEADINGS

    @property
    def slope(self) -> float:
        return self.tangents.slopes[self.position]

    @property
    def flows(self) -> list[Flow]:
        """One for each input that depends on x. Here `upstream` is the input's own slope."""
        inputs, slopes = self.names.graph.slopes(self.position)
        return self.tangents.flows(zip(inputs, formulas(self.names, self.position), slopes))


class ForwardSteps(Playable[TangentStep]):
    """A recorded pass of forward mode. At the end of a notebook cell, it is the player."""

    def __init__(self, selection: Selection, x: Node) -> None:
        self._selection = selection
        self._tangents = Tangents(selection.names, selection.graph.find(x))
        self._steps = self._tangents.steps

    def slope(self, node: Node) -> float:
        """∂node/∂x"""
        return self._tangents.slopes[self._selection.graph.find(node)]

    @cached_property
    def _timeline(self) -> Timeline:
        return TangentTimeline(self._selection, self._tangents)

    def _table(self, limit: int | None) -> str:
        names, slopes = self._selection.names, self._tangents.slopes
        table = aligned([["step", "node", *HEADINGS], *step_rows(self[:limit])])
        left = names.derivative(len(slopes) - 1, self._tangents.x)
        slope = f"{left} = {names.numeral(slopes[-1])}"
        return "\n".join([*table, *left_out(len(self), limit, "steps"), slope, *names.unchecked()])


class Tangents:
    """The slope of every node with respect to node `x`, by the rules of the backward pass."""

    def __init__(self, names: Names, x: int) -> None:
        self.names, self.x, records = names, x, names.graph.records
        self.slopes = [float(i == x) for i in range(len(records))]
        self.reached = {x}  # the nodes that depend on x
        self.steps: list[TangentStep] = []
        for i in range(x + 1, len(records)):
            is_cut = records[x].takes_gradient and not records[i].takes_gradient
            if is_cut or self.reached.isdisjoint(records[i].operands):
                continue
            for j, local in zip(records[i].operands, records[i].slopes):
                self.slopes[i] += ops.chain.forward(self.slopes[j], local)
            self.reached.add(i)
            self.steps.append(TangentStep(names, i, self))

    def flows(self, edges: Iterable[tuple[int, str, float]]) -> list[Flow]:
        """Add up what comes along these edges: each is an input, a formula and a local slope."""
        flows: list[Flow] = []
        for j, formula, local in edges:
            if j in self.reached:
                total = flows[-1].after if flows else 0.0
                flows.append(flow_to(self.names, j, formula, self.slopes[j], local, total))
        return flows


class TangentTimeline(Timeline):
    next_part = "the slopes"

    def __init__(self, selection: Selection, tangents: Tangents) -> None:
        self.tangents, self.slopes = tangents, tangents.slopes
        self.x = selection.called(tangents.x)
        super().__init__(selection, "Values flow forward first, then slopes follow them.")
        self.subject = f"Forward mode from {self.x} to {self.names[self.root]}"
        self._flows: dict[int, list[Flow]] = {}  # for each box with one output
        steps_of = self.steps_by_box(tangents.steps)
        self._seed(set(steps_of))
        for b, steps in sorted(steps_of.items()):
            self.add(self._collect(b, steps), steps)
        text = (
            f"{self._derivative(self.root)} = {self.numeral(self.slopes[self.root])}. One pass "
            f"gave every node's slope with respect to {self.x}. Any other input needs a pass of "
            "its own."
        )
        self.add(Frame("done", "Done", " ".join([text, *self.names.unchecked()]), node=self.root))

    def _rows(self, b: int) -> dict[str, list[Row]]:
        key = "slope" if len(self.x) > 6 else f"∂/∂{bracketed(self.x)}"
        return {"grad": number_rows(self.numeral, key, self.slopes, self.diagram.boxes[b].outputs)}

    def _slope(self, b: int) -> list[Change]:
        return self.fill(b, "grad", self._rows(b)["grad"])

    def _derivative(self, i: int) -> str:
        return f"∂{bracketed(self.called(i))}/∂{bracketed(self.x)}"

    def _seed(self, later: set[int]) -> None:
        x = self.tangents.x
        text = (
            f"A node's slope is how fast it changes as {self.x} grows. {self._derivative(x)} = 1, "
            f"and whatever does not depend on {self.x} has slope 0."
        )
        box = self.diagram.box_of.get(x)
        frame = Frame("tangent", f"Slopes: start at {self.x}", text, box, node=x)
        for b in range(len(self.diagram.boxes)):
            frame.changes += [] if b in later else self._slope(b)
        self.add(frame)

    def _collect(self, b: int, steps: list[int]) -> Frame:
        box, box_of, rounded = self.diagram.boxes[b], self.diagram.box_of, self.numeral.rounded
        frame = Frame("tangent", f"Slope of {box.name}", "", b, self._slope(b))
        if len(box.outputs) > 1:
            ((_, size),) = self._rows(b)["grad"]
            frame.text = f"{box.name} works out {len(box.outputs):,} slopes of mean size {size}."
            sources = {j for i in box.nodes for j in self.graph.inputs[i]}
            frame.callouts = {box_of[j]: [] for j in sources & self.tangents.reached}
            frame.callouts.pop(b, None)
            return frame
        (i,) = box.outputs
        if len(box.nodes) == 1:
            frame.heading = f"Slope step {steps[0]}: {self.names.definition(i)}"
            flows = self.tangents.steps[steps[0]].flows
            inputs, routes = self.graph.records[i].operands, slopes_from_screen(self.names, i)
        else:  # a folded box, as if it were one node
            flows = self.tangents.flows(
                (j, f"∂{bracketed(box.name)}/∂{bracketed(self.called(j))}", local)
                for j, local in sorted(self.slopes_through(box).items())
                if j == self.tangents.x or box_of[j] != b
            )
            inputs, routes = [f.position for f in flows], [[rounded(f.local) for f in flows]]
        self._flows[b] = flows
        frame.text = f"{self._derivative(i)} is the sum, over its inputs, of their slope × local."
        self.show_flows(frame, flows, HEADINGS)
        workings = [
            [ops.chain.forward(rounded(self.slopes[j]), local) for j, local in zip(inputs, route)]
            for route in routes
        ]
        if len(flows) <= MOST_TERMS:
            frame.questions = ask(f"What is {self._derivative(i)}?", self.slopes[i], workings)
        return frame

    def explanations(self) -> list[list[str]]:
        return [self._explanation(b) for b in range(len(self.diagram.boxes))]

    def _explanation(self, b: int) -> list[str]:
        box = self.diagram.boxes[b]
        details = ["", box.details] if box.details else []
        if len(box.outputs) != 1:
            rows = [f"{key} = {text}" for key, text in self._rows(b)["grad"]]
            return [box.title, *rows, *details]
        (i,) = box.outputs
        left = self._derivative(i)
        if i == self.tangents.x:
            return [f"{left} = 1, because {self.x} changes exactly as fast as itself."]
        if b not in self._flows:
            return [f"{left} = 0, because {box.name} does not depend on {self.x}.", *details]
        flows, top = self._flows[b], bracketed(box.name)
        inputs = [flow.position for flow in flows]
        symbols = [f"{self._derivative(j)} · ∂{top}/∂{bracketed(self.called(j))}" for j in inputs]
        return summed(self.numeral, left, symbols, flows, self.slopes[i]) + details
