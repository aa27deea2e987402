"""The backward pass told one neuron, or one layer, at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from micrograd import ops
from micrograd.viz.diagram.box_numbers import gradient_rows, mean_size
from micrograd.viz.diagram.naming import bracketed
from micrograd.viz.steps.backward_timeline import BackwardTimeline
from micrograd.viz.steps.chain_rule import MOST_TERMS, equation, slopes_through, written_sum
from micrograd.viz.steps.questions import as_shown
from micrograd.viz.steps.recording import Step
from micrograd.viz.steps.timeline import Frame, arithmetic
from micrograd.viz.text import aligned, count, differ, factor, numeral


class FoldedTimeline(BackwardTimeline):
    def _pass_back(self) -> None:
        box_of, steps = self.diagram.box_of, self.recording.steps
        steps_of: dict[int, list[int]] = defaultdict(list)
        for k, step in enumerate(steps):
            steps_of[box_of[step.position]].append(k)
        grads = [self.recording.start.get(i, 0.0) for i in range(len(self.data))]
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
                grads[i] = self.recording.grads[i]
            frame.changes += self._gradient(b, grads, self.finishes)
            for a in sorted({box_of[j] for j in shares} - {b}):
                awaited[a] -= 1
                complete = self.finishes and not awaited[a]
                frame.changes += self._gradient(a, grads, complete, parameters=a not in steps_of)
            self._add_steps(frame, steps_of[b])

    def _shares(self, b: int, steps: Iterable[Step]) -> dict[int, float]:
        """What these steps of a box add to the nodes outside it, and then to its parameters."""
        box, inputs = self.diagram.boxes[b], self.selection.graph.inputs
        used = set[int]().union(*(inputs[i] for i in box.nodes))
        targets = [*sorted(used.difference(box.nodes)), *filter(used.__contains__, box.parameters)]
        shares = {j: 0.0 for j in targets if self.recording.takes[j]}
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
        boxes, box = self.diagram.boxes, self.diagram.boxes[b]
        upstream, slopes = (
            self.recording.grads[box.outputs[0]],
            slopes_through(self.names.operations, box),
        )
        verb = self.replay.verb if self.replay else "gains"
        frame.table, frame.secret = [[self.headings[0], *self.headings[2:]]], [3, 5]
        for j, share in shares.items():
            local, before, name = slopes.get(j, 0.0), grads[j], self.called(j)
            product = ops.chain.forward(upstream, local)
            numbers = upstream, local, product, before, before + share
            frame.table.append([name, *map(numeral, numbers)])
            if boxes[a := self.diagram.box_of[j]].outputs == [j]:
                frame.callouts[a] = arithmetic(upstream, local, product)
            if self.replay and differ(share, product, rel_tol=1e-4):
                verb = "should gain"  # a fault lies inside the box, so there is no sum to ask for
            else:
                working = [as_shown(before), as_shown(upstream) * as_shown(local)]
                frame.questions += self._ask(f"the gradient of {name}", [working], [before, share])
        frame.text = (
            f"Upstream is the gradient that {box.name} has received, {numeral(upstream)}. "
            f"Each input{' and parameter' * bool(box.parameters)} {verb} upstream × local."
        )
        self._beside_the_right_ones(frame, list(shares))

    def _sizes(self, frame: Frame, b: int, shares: dict[int, float]) -> None:
        box, grads = self.diagram.boxes[b], self.recording.grads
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
        boxes, grads, terms = self.diagram.boxes, self.right.grads, self._terms()
        result = bracketed(self.called(self.root))
        found = []
        for b, box in enumerate(boxes):
            if len(box.outputs) == 1 and (own := terms.get(box.outputs[0])):
                users = written_sum([f"[from {name}]" for name, _ in own])
                shares = written_sum([factor(share) for _, share in own]) * (len(own) > 1)
                left = f"∂{result}/∂{bracketed(box.name)}"
                lines = equation(left, [users, shares], grads[box.outputs[0]])
            else:
                rows = [f"{key} = {text}" for key, text in gradient_rows(box, grads, in_full=True)]
                lines = [box.name, *(rows or ["No gradient flows here."])]
            found.append(lines + self._details(b))
        return found

    def _terms(self) -> dict[int, list[tuple[str, float]]]:
        """For each node, what it rightly receives from each box."""
        steps_of: dict[int, list[Step]] = defaultdict(list)
        for step in self.right.steps:
            steps_of[self.diagram.box_of[step.position]].append(step)
        terms: dict[int, list[tuple[str, float]]] = defaultdict(list)
        for b, steps in steps_of.items():
            shares: dict[int, float] = defaultdict(float)
            for step in steps:
                for j, gain in step.gains():
                    shares[j] += gain
            for j, share in shares.items():
                terms[j].append((self.diagram.boxes[b].name, share))
        return terms

    def _details(self, b: int) -> list[str]:
        box = self.diagram.boxes[b]
        lines = ["", box.details] if box.details else []
        if not box.parameters:
            return lines
        grads, shown, heading = self.recording.grads, box.parameters, "parameter"
        if len(shown) > MOST_TERMS:
            shown = sorted(shown, key=lambda i: -abs(grads[i]))[:MOST_TERMS]
            heading = "largest gradients"
        columns = {"data": self.data, "grad": grads}
        columns |= {"right": self.right.grads} if self.replay else {}
        rows = [[self.called(i), *(numeral(xs[i]) for xs in columns.values())] for i in shown]
        return [*(lines or [""]), *aligned([[heading, *columns], *rows])]
