"""The frames of a backward pass, one node at a time. Subclasses reuse its start and its end."""

from collections import Counter
from collections.abc import Sequence

from micrograd.viz.diagram.boxes import Row, gradient_rows
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.steps.chain_rule import chain_rules
from micrograd.viz.steps.flows import Flow, Step
from micrograd.viz.steps.forward_pass import misfits
from micrograd.viz.steps.passes import BackwardPass
from micrograd.viz.steps.questions import Question, ask, slopes_from_screen
from micrograd.viz.steps.timeline import MOST_QUESTIONS, Change, Frame, Timeline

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
        sums = chain_rules(self.right, self.diagram.box_of)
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
            for slopes in slopes_from_screen(self.names, step.position)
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
        first = next(misfits(self.names, only_faults=True))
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
        return self.diagram.boxes[self.diagram.box_of[i]].outputs == [i] or (
            i in self.selection.parameters
        )
