"""The frames of a backward pass: one node at a time, or one neuron or layer at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from micrograd.graph.readers.comparing import close
from micrograd.viz.diagram.boxes import Row, gradient_rows, mean_size
from micrograd.viz.diagram.naming import bracketed
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.steps import timeline
from micrograd.viz.steps.flows import MOST_TERMS, Flow, Step, equation, flow_to
from micrograd.viz.steps.passes import BackwardPass
from micrograd.viz.steps.timeline import MOST_QUESTIONS, Change, Frame, Question, Timeline, ask
from micrograd.viz.text import aligned, count

COMPLETE = "Every gradient is complete: each is the sum of what the node's users passed back."


class BackwardTimeline(Timeline):
    next_part = "backward"

    def __init__(self, selection: Selection, shown: BackwardPass) -> None:
        self.shown, self.right, self.title = shown, shown.right, shown.title
        self.finishes, self._alerted = not shown.cut_short, False
        super().__init__(selection, "Values flow forward first, then gradients flow back.")
        self.subject = f"Backpropagation from {self.names[self.root]}"
        if shown.forward_fault:
            self._mark_forward_fault(shown.forward_fault)
        self._seed()
        self._pass_back()
        self._finish()

    def explanations(self) -> list[list[str]]:
        if self.shown.unknowable:
            return [[self.shown.unknowable] for _ in self.diagram.boxes]
        return self._right_sums()

    def _right_sums(self) -> list[list[str]]:
        """For each box, its right gradient as a sum."""
        sums = self.right.chain_rules(self.diagram.box_of)
        return [sums[box.nodes[0]].lines if box.nodes else [] for box in self.diagram.boxes]

    def _pass_back(self) -> None:
        """Add the frames of the backward pass."""
        box_of, steps, grads = self.diagram.box_of, self.shown.steps, self.shown.starting_grads()
        awaited = Counter(j for step in steps for j in step.served)
        for k, step in enumerate(steps):
            if step.position not in box_of and box_of.keys().isdisjoint(step.inputs):
                continue
            flows = [flow for flow in step.flows if flow.position in box_of]
            frame = self._frame(k, step, flows)
            awaited.subtract(step.served)
            for j, flow in {flow.position: flow for flow in flows}.items():
                grads[j] = flow.after
                frame.changes += self._gradient(box_of[j], grads, self.finishes and not awaited[j])
                if len(frame.questions) < MOST_QUESTIONS:
                    frame.questions += self._question(step, j)
            self._add_steps(frame, [k])

    def _frame(self, k: int, step: Step, flows: list[Flow]) -> Frame:
        heading = f"Backward step {k}: {self.names.definition(step.position)}"
        box = self.diagram.box_of.get(step.position)
        frame = Frame("backward", heading, self.shown.upstream(step), box, node=step.position)
        if not flows:
            frame.text += " It flows back to inputs outside this picture."
            return frame
        frame.text += f" Each input {self.shown.verb} upstream × local."
        self._show(frame, flows)
        if len(frame.callouts) < len(flows):
            frame.text += " An input that is used twice receives twice."
        elif any(flow.before for flow in flows) and not self.title:
            frame.text += " It adds to what other users have already passed back."
        return frame

    def _show(self, frame: Frame, flows: list[Flow]) -> None:
        rights = self.right.grads if self.shown.compares else None
        self.show_flows(frame, flows, self.shown.headings, rights)

    def _question(self, step: Step, j: int) -> list[Question]:
        own, rounded = step.uses(j), self.numeral.rounded
        before = step.start[own[0]]
        workings = [
            [rounded(before), *(rounded(step.upstream) * slopes[k] for k in own)]
            for slopes in timeline.slopes_from_screen(self.names, step.position)
        ]
        return self._ask(f"{self.names[j]}.grad", workings, [before, *map(step.contribution, own)])

    def _ask(
        self, gradient: str, workings: list[list[float]], exact: list[float]
    ) -> list[Question]:
        """Ask for a gradient: what it held, plus each contribution, as in `exact`."""
        if self.shown.overwrites:
            exact, workings = exact[-1:], [terms[-1:] for terms in workings]
        return ask(self.shown.question.format(gradient), sum(exact), workings)

    def _gradient_rows(self, b: int, grads: Sequence[float]) -> list[Row]:
        return gradient_rows(self.numeral, self.diagram.boxes[b], grads, in_full=bool(self.title))

    def _rows(self, b: int) -> dict[str, list[Row]]:
        grads = self._gradient_rows(b, self.shown.grads)
        rights = [(key.replace("grad", "right"), text) for key, text in grads]
        return {"grad": grads, "right": rights if self.shown.compares else []}

    def _gradient(
        self, b: int, grads: Sequence[float], complete: bool, parameters: bool = True
    ) -> list[Change]:
        """Show a box's gradient: as still growing, or as complete and perhaps wrong.

        The right gradient appears only once this one is complete, or it would give the quiz away.
        """
        box = self.diagram.boxes[b]
        parts = [box.outputs] if box.has_gradient else []
        parts += [box.parameters] if parameters else []
        shown = self.fill(b, "grad", self._gradient_rows(b, grads))[: len(parts)]
        if not complete:
            return [Change(slot, f"{text} + …", "partial") for slot, text, _ in shown]
        for k, nodes in enumerate(parts[: len(shown)]):
            if any(self.shown.is_wrong(i, grads[i]) for i in nodes):
                shown[k] = Change(shown[k].slot, f"✗ {shown[k].text}", "wrong")
        return shown + self._right_gradient(b)[: len(parts)]

    def _right_gradient(self, b: int) -> list[Change]:
        return self.fill(b, "right", self._gradient_rows(b, self.right.grads))

    def _mark_forward_fault(self, fault: str) -> None:
        first = next(self.names.misfits(only_faults=True))
        for frame in self.frames[1:]:
            if frame.box == self.diagram.box_of.get(first):
                is_told = frame.text == fault
                frame.alert = "First wrong step." if is_told else f"First wrong step. {fault}"
        self._alerted = True

    def _seed(self) -> None:
        box_of, name = self.diagram.box_of, self.called(self.root)
        text = f"The gradient of {name} with respect to itself is 1."
        box, start = box_of.get(self.root), self.shown.starting_grads()
        frame = Frame("backward", f"Backward: start at {name}", text, box, node=self.root)
        for b in sorted({box_of[i] for i in self.shown.start if i in box_of}):
            frame.changes += self._gradient(b, start, b == box, parameters=b != box)
        if start[self.root] == 1:
            frame.text += " All others follow from it."
        else:
            frame.alert = f"Your code starts it at {self.numeral(start[self.root])}."
        if len(self.shown.start) > 1:
            frame.text += " The leaves should start at 0, but still hold the last pass's gradients."
        self.add(frame)

    def _add_steps(self, frame: Frame, steps: Sequence[int]) -> None:
        """Add the frame that shows these steps, with an alert if it is the first to go wrong."""
        reason = next(filter(None, (self.shown.fault(k, self.called) for k in steps)), "")
        if self._alerted:
            frame.alert = "" if self.shown.has_one_cause else reason
        elif reason:
            frame.alert = f"First wrong step. {reason}"
        elif any(change.state == "wrong" for change in frame.changes):
            frame.alert = f"First wrong gradient. {self.shown.first_fault(self.called)}"
        self._alerted |= bool(frame.alert)
        self.add(frame, steps)

    def _finish(self) -> None:
        text = " ".join(self.shown.remarks(self.called, self._is_seen)) or COMPLETE
        frame = Frame("done", "Done", text, node=self.root)
        shown = {change.slot: change for earlier in self.frames for change in earlier.changes}
        for b in range(len(self.diagram.boxes)):
            changes = self._right_gradient(b)
            if self.finishes:
                changes = self._gradient(b, self.shown.grads, complete=True)
            frame.changes += [change for change in changes if change != shown.get(change.slot)]
        self._add_steps(frame, [])

    def _is_seen(self, i: int) -> bool:
        """True if the reader can find the node: in a box of its own, or by a click on one."""
        if i not in self.diagram.box_of:
            return False
        box = self.diagram.boxes[self.diagram.box_of[i]]
        return box.outputs == [i] or i in self.selection.parameters


class FoldedTimeline(BackwardTimeline):
    """The same start and end, with a frame for each neuron or layer between them."""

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
        upstream, slopes = self.shown.grads[box.outputs[0]], self.slopes_through(box)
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
