"""The backward pass told one neuron, or one layer, at a time."""

from collections import Counter, defaultdict

from micrograd.viz.diagram.box_numbers import gradient_rows, mean_size
from micrograd.viz.diagram.naming import bracketed
from micrograd.viz.steps.chain_rule import MOST_TERMS, equation
from micrograd.viz.steps.questions import ask
from micrograd.viz.steps.recording import HEADINGS
from micrograd.viz.steps.timeline import Frame, Timeline, arithmetic
from micrograd.viz.text import aligned, count, factor, numeral


class FoldedTimeline(Timeline):
    def _backward(self) -> None:
        boxes, box_of = self.diagram.boxes, self.diagram.box_of
        steps_of: dict[int, list[int]] = defaultdict(list)
        for k, step in enumerate(self.recording.steps):
            steps_of[box_of[step.position]].append(k)
        grads = [self.recording.start.get(i, 0.0) for i in range(len(self.data))]
        awaited = Counter(a for a, b in self.diagram.edges if b in steps_of)
        self._terms: dict[int, list[tuple[str, float]]] = defaultdict(list)
        for b in sorted(steps_of, reverse=True):
            box = boxes[b]
            shares: dict[int, dict[int, float]] = defaultdict(dict)
            for j, share in self._passed_back(b, steps_of[b]).items():
                shares[box_of[j]][j] = share
            for i in box.nodes:
                grads[i] = self.recording.grads[i]
            frame = Frame("backward", f"Backward: {box.title}", self._summary(b), b)
            frame.changes += self._gradient(b, grads, complete=True)
            exact = all(len(boxes[c].outputs) == 1 for c in (b, *shares))
            headings = [HEADINGS[0], *HEADINGS[2:]] if exact else ["input", "receives", "mean size"]
            frame.table = [headings] if shares else []
            for a, received in sorted(shares.items()):
                before = grads[boxes[a].outputs[0]]
                for j, share in received.items():
                    grads[j] += share
                if exact and boxes[a].outputs[0] in received:
                    self._exact_row(frame, a, received[boxes[a].outputs[0]], before)
                elif not exact:
                    size = numeral(sum(map(abs, received.values())) / len(received))
                    frame.table.append([boxes[a].name, count(len(received), "gradient"), size])
                    frame.callouts[a] = ["mean size", size]
                if len(boxes[a].outputs) == 1:
                    self._terms[a].append((box.name, received.get(boxes[a].outputs[0], 0.0)))
                awaited[a] -= 1
                changes = self._gradient(a, grads, complete=not awaited[a])
                frame.changes += changes[:1] if a in steps_of else changes  # parameters come later
            self._add_steps(frame, steps_of[b])

    def _passed_back(self, b: int, steps: list[int]) -> dict[int, float]:
        """What the steps of one box add to the nodes outside it."""
        own = [self.recording.steps[k] for k in steps]
        used = set[int]().union(*(step.inputs for step in own))
        outside = used.difference(self.diagram.boxes[b].nodes)
        shares = {j: 0.0 for j in sorted(outside) if self.recording.takes[j]}
        for step in own:
            if step.outcome is not None:
                for flow in step.flows:
                    if flow.position in shares:
                        shares[flow.position] += flow.after - flow.before
            elif step.upstream:
                for j, local in zip(step.inputs, step.locals):
                    if local and j in shares:
                        shares[j] += step.upstream * local
        return shares

    def _summary(self, b: int) -> str:
        box, grads = self.diagram.boxes[b], self.recording.grads
        if len(box.outputs) == 1:
            text = f"{box.name} passes back its gradient, {numeral(grads[box.outputs[0]])}."
        else:
            size = numeral(mean_size(grads, box.outputs))
            text = f"{box.name} passes back {len(box.outputs):,} gradients of mean size {size}."
        if box.parameters:
            size = numeral(mean_size(grads, box.parameters))
            text += f" On the way, its {count(len(box.parameters), 'parameter')} get gradients"
            zeros = sum(grads[i] == 0 for i in box.parameters)
            text += f" of mean size {size}" + (f"; {zeros:,} of them are 0." if zeros else ".")
        return text

    def _exact_row(self, frame: Frame, a: int, share: float, before: float) -> None:
        """Between two boxes with one output each, the chain rule reads as it does for nodes."""
        assert frame.box is not None
        name = self.diagram.boxes[a].name
        upstream = self.recording.grads[self.diagram.boxes[frame.box].outputs[0]]
        local = numeral(share / upstream) if upstream else "anything"
        numbers = map(numeral, (share, before, before + share))
        frame.table.append([name, numeral(upstream), local, *numbers])
        frame.callouts[a] = arithmetic(upstream, share / upstream, share) if upstream else ["0"]
        text = f"What is the gradient of {name} after this step?"
        frame.questions += ask(text, before + share, [[before, share]])
        frame.secret = [3, 5]

    def explanations(self) -> list[list[str]]:
        boxes, grads = self.diagram.boxes, self.recording.grads
        result = boxes[self.diagram.box_of[self.root]].name
        found = []
        for b, box in enumerate(boxes):
            if terms := self._terms.get(b):
                rest = [f"… ({len(terms) - MOST_TERMS:,} more)"] * (len(terms) > MOST_TERMS)
                users = [f"[from {name}]" for name, _ in terms[:MOST_TERMS]]
                shares = [factor(share) for _, share in terms[:MOST_TERMS]]
                sides = [" + ".join(users + rest), " + ".join(shares + rest) * (len(terms) > 1)]
                left = f"∂{bracketed(result)}/∂{bracketed(box.name)}"
                lines = equation(left, sides, grads[box.outputs[0]])
            else:
                rows = [f"{key} = {text}" for key, text in gradient_rows(box, grads)]
                lines = [box.name, *(rows or ["No gradient flows here."])]
            if box.parameters:
                largest = sorted(box.parameters, key=lambda i: -abs(grads[i]))[:MOST_TERMS]
                table = [[self.names[i], numeral(self.data[i]), numeral(grads[i])] for i in largest]
                lines += [
                    "",
                    *aligned([["parameter, largest gradient first", "data", "grad"], *table]),
                ]
            found.append(lines)
        return found
