"""The backward pass told one neuron, or one layer, at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from micrograd.graph.readers.comparing import close
from micrograd.viz.diagram.boxes import gradient_rows, mean_size
from micrograd.viz.diagram.naming import bracketed
from micrograd.viz.steps.backward_timeline import BackwardTimeline
from micrograd.viz.steps.chain_rule import MOST_TERMS, equation, slopes_through
from micrograd.viz.steps.flows import Step, flow_to
from micrograd.viz.steps.timeline import Frame
from micrograd.viz.text import aligned, count


class FoldedTimeline(BackwardTimeline):
    def _pass_back(self) -> None:
        box_of, steps, grads = self.diagram.box_of, self.shown.steps, self.shown.starting_grads()
        steps_of = self.steps_by_box(steps)
        awaited = Counter(a for a, b in self.diagram.edges if b in steps_of)
        for b in sorted(steps_of, reverse=True):
            box = self.diagram.boxes[b]
            shares = self._shares(b, (steps[k] for k in steps_of[b]))
            frame = Frame("backward", f"Backward: {box.name}", "", b)
            if self._is_like_a_node(b, shares):
                self._chain_rule(frame, b, shares, grads)
            else:
                self._sizes(frame, b, shares)
            for j, share in shares.items():
                grads[j] += share
            for i in box.nodes:
                grads[i] = self.shown.grads[i]
            frame.changes += self._gradient(b, grads, self.finishes)
            for a in sorted({box_of[j] for j in shares} - {b}):
                awaited[a] -= 1
                complete = self.finishes and not awaited[a]
                frame.changes += self._gradient(a, grads, complete, parameters=a not in steps_of)
            self._add_steps(frame, steps_of[b])

    def _shares(self, b: int, steps: Iterable[Step]) -> dict[int, float]:
        """What these steps of a box add to the nodes outside it, and then to its parameters."""
        box, inputs = self.diagram.boxes[b], self.graph.inputs
        used = set[int]().union(*(inputs[i] for i in box.nodes))
        targets = [*sorted(used.difference(box.nodes)), *filter(used.__contains__, box.parameters)]
        shares = {j: 0.0 for j in targets if self.shown.takes[j]}
        for step in steps:
            for j, gain in step.gains():
                if j in shares:
                    shares[j] += gain
        return shares

    def _is_like_a_node(self, b: int, shares: dict[int, float]) -> bool:
        """True if one gradient comes in, and each that goes out has a place in the picture."""
        return len(self.diagram.boxes[b].outputs) == 1 and all(map(self._is_seen, shares))

    def _chain_rule(
        self, frame: Frame, b: int, shares: dict[int, float], grads: list[float]
    ) -> None:
        box, verb, rounded = self.diagram.boxes[b], self.shown.verb, self.numeral.rounded
        upstream, slopes = self.shown.grads[box.outputs[0]], slopes_through(self.graph, box)
        flows = []
        for j, share in shares.items():
            flow = flow_to(self.names, j, "", upstream, slopes[j], grads[j])
            flows.append(flow._replace(after=grads[j] + share))
            if self.title and not close(share, flow.contribution, rel_tol=1e-4):
                verb = "should gain"  # a fault lies inside the box, so there is no sum to ask for
            else:
                working = [rounded(grads[j]), rounded(upstream) * rounded(flow.local)]
                asked = f"the gradient of {self.called(j)}"
                frame.questions += self._ask(asked, [working], [grads[j], share])
        frame.text = (
            f"Upstream is the gradient that {box.name} has received, {self.numeral(upstream)}. "
            f"Each {'input and parameter' if box.parameters else 'input'} {verb} upstream × local."
        )
        self._show(frame, flows)

    def _sizes(self, frame: Frame, b: int, shares: dict[int, float]) -> None:
        box, grads, numeral = self.diagram.boxes[b], self.shown.grads, self.numeral
        received = f"the gradient {numeral(grads[box.outputs[0]])}"
        if len(box.outputs) > 1:
            size = numeral(mean_size(grads, box.outputs))
            received = f"{len(box.outputs):,} gradients of mean size {size}"
        frame.text = f"{box.name} has received {received}."
        if box.parameters:
            size = numeral(mean_size(grads, box.parameters))
            zeros = sum(grads[i] == 0 for i in box.parameters)
            frame.text += f" The gradients of its {count(len(box.parameters), 'parameter')}"
            frame.text += f" have mean size {size}" + (f"; {zeros:,} are 0." if zeros else ".")
        passed: dict[int, list[float]] = defaultdict(list)
        for j, share in shares.items():
            if self.diagram.box_of[j] != b:
                passed[self.diagram.box_of[j]].append(abs(share))
        if passed:
            frame.text += f" It passes back {count(sum(map(len, passed.values())), 'gradient')}."
            frame.table = [["input", "receives", "→ mean size"]]
        for a, sizes in sorted(passed.items()):
            size = numeral(sum(sizes) / len(sizes))
            frame.table.append([self.diagram.boxes[a].name, count(len(sizes), "gradient"), size])
            frame.callouts[a] = ["mean size", size]

    def _right_sums(self) -> list[list[str]]:
        boxes, grads, numeral = self.diagram.boxes, self.right.grads, self.numeral
        received: dict[int, dict[int, float]] = defaultdict(dict)  # node → box → its share
        for b, steps in self.steps_by_box(self.right.steps).items():
            for j, share in self._shares(b, (self.right.steps[k] for k in steps)).items():
                received[j][b] = share
        found = []
        for b, box in enumerate(boxes):
            if len(box.outputs) == 1 and (own := received.get(box.outputs[0])):
                left = f"∂{bracketed(self.called(self.root))}/∂{bracketed(box.name)}"
                users = [f"[from {boxes[user].name}]" for user in own]
                shares = [numeral.factor(share) for share in own.values() if len(own) > 1]
                lines = equation(left, [users, shares, [numeral(grads[box.outputs[0]])]])
            else:
                rows = [" = ".join(row) for row in gradient_rows(numeral, box, grads, in_full=True)]
                lines = [box.name, *(rows or ["No gradient flows here."])]
            found.append(lines + self._details(b))
        return found

    def _details(self, b: int) -> list[str]:
        box = self.diagram.boxes[b]
        lines = ["", box.details] if box.details else []
        if not box.parameters:
            return lines
        grads, shown, heading = self.shown.grads, box.parameters, "parameter"
        if len(shown) > MOST_TERMS:
            shown = sorted(shown, key=lambda i: -abs(grads[i]))[:MOST_TERMS]
            heading = "largest gradients"
        columns = {"data": self.data, "grad": grads}
        columns |= {"right": self.right.grads} if self.title else {}
        rows = [[self.called(i), *(self.numeral(xs[i]) for xs in columns.values())] for i in shown]
        return [*(lines or [""]), *aligned([[heading, *columns], *rows])]
