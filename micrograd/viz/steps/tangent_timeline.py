"""Forward mode, told one box at a time."""

from collections import defaultdict

from micrograd import ops
from micrograd.viz.diagram.box_numbers import Row, number_rows
from micrograd.viz.diagram.naming import bracketed
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.steps.chain_rule import MOST_TERMS, equation, slopes_through, written_sum
from micrograd.viz.steps.questions import as_shown, ask, slopes_from_screen
from micrograd.viz.steps.recording import Flow, unchecked
from micrograd.viz.steps.tangents import HEADINGS, Tangents
from micrograd.viz.steps.timeline import Change, Frame, Timeline, arithmetic, callouts_for
from micrograd.viz.text import factor, numeral


class TangentTimeline(Timeline):
    next_part = "the slopes"

    def __init__(self, selection: Selection, tangents: Tangents) -> None:
        self.tangents, self.slopes = tangents, tangents.slopes
        self.x = selection.called(tangents.x)
        super().__init__(selection, "Values flow forward first, then slopes follow them.")
        self.subject = f"Forward mode from {self.x} to {self.names[self.root]}"
        self._flows: dict[int, list[Flow]] = {}  # for each box with one output
        steps_of: dict[int, list[int]] = defaultdict(list)
        for k, step in enumerate(tangents.steps):
            if step.position in self.diagram.box_of:
                steps_of[self.diagram.box_of[step.position]].append(k)
        self._seed(set(steps_of))
        for b, steps in sorted(steps_of.items()):
            self.add(self._collect(b, steps), steps)
        text = (
            f"{self._derivative(self.root)} = {numeral(self.slopes[self.root])}. One pass gave "
            f"every node's slope with respect to {self.x}. Any other input needs a pass of its own."
        )
        self.add(Frame("done", "Done", f"{text} {unchecked(self.names)}".strip(), node=self.root))

    def _rows(self, b: int) -> dict[str, list[Row]]:
        key = "slope" if len(self.x) > 6 else f"∂/∂{bracketed(self.x)}"
        return {"grad": number_rows(key, self.slopes, self.diagram.boxes[b].outputs)}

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
        box, box_of = self.diagram.boxes[b], self.diagram.box_of
        frame = Frame("tangent", f"Slope of {box.name}", "", b, self._slope(b))
        if len(box.outputs) > 1:
            ((_, size),) = self._rows(b)["grad"]
            frame.text = f"{box.name} works out {len(box.outputs):,} slopes of mean size {size}."
            sources = {j for i in box.nodes for j in self.selection.graph.inputs[i]}
            frame.callouts = {box_of[j]: [] for j in sources & self.tangents.reached}
            frame.callouts.pop(b, None)
            return frame
        (i,) = box.outputs
        if len(box.nodes) == 1:
            frame.heading = f"Slope step {steps[0]}: {self.names.definition(i)}"
            flows = self.tangents.steps[steps[0]].flows
            inputs, routes = slopes_from_screen(self.names.operations, i)
        else:
            flows = self._through(b)
            inputs, routes = [f.position for f in flows], [[as_shown(f.local) for f in flows]]
        self._flows[b] = flows
        frame.text = f"{self._derivative(i)} is the sum, over its inputs, of their slope × local."
        frame.table = [HEADINGS, *(flow.cells() for flow in flows)]
        frame.secret = [3] * all(" = " in flow.formula for flow in flows) + [4, 5, 6]
        frame.callouts = callouts_for(
            (a, arithmetic(flow.upstream, flow.local, flow.contribution))
            for flow in flows
            if (a := box_of.get(flow.position, b)) != b
        )
        workings = [
            [ops.chain.forward(as_shown(self.slopes[j]), local) for j, local in zip(inputs, route)]
            for route in routes
        ]
        if len(flows) <= MOST_TERMS:
            frame.questions = ask(f"What is {self._derivative(i)}?", self.slopes[i], workings)
        return frame

    def _through(self, b: int) -> list[Flow]:
        """The flows into a folded box, as if it were one node."""
        box, total, flows = self.diagram.boxes[b], 0.0, []
        for j, local in sorted(slopes_through(self.names.operations, box).items()):
            is_source = j == self.tangents.x or self.diagram.box_of[j] != b
            if is_source and j in self.tangents.reached:
                node, name, slope = self.selection.graph.nodes[j], self.called(j), self.slopes[j]
                formula = f"∂{bracketed(box.name)}/∂{bracketed(name)}"
                share = ops.chain.forward(slope, local)
                flows.append(
                    Flow(node, name, formula, slope, local, share, total, total + share, j)
                )
                total += share
        return flows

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
        symbols = [f"{self._derivative(f.position)} · ∂{top}/∂{bracketed(f.name)}" for f in flows]
        products = [f"{factor(flow.upstream)} × {factor(flow.local)}" for flow in flows]
        return (
            equation(left, [written_sum(symbols), written_sum(products)], self.slopes[i]) + details
        )
