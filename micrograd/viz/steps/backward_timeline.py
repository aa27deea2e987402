"""What every telling of the backward pass shares: its start, its end, and how faults show."""

from abc import abstractmethod
from collections.abc import Sequence

from micrograd.viz.diagram.box_numbers import Row, gradient_rows
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.steps.own_pass import OwnReplay, Passes
from micrograd.viz.steps.questions import Question, ask
from micrograd.viz.steps.recording import HEADINGS, unchecked
from micrograd.viz.steps.timeline import Change, Frame, Timeline
from micrograd.viz.text import numeral


class BackwardTimeline(Timeline):
    next_part = "backward"

    def __init__(self, selection: Selection, passes: Passes) -> None:
        self.recording, self.right, self.replay = passes
        replay = self.replay
        self.compares = bool(replay and not replay.unknowable)
        self.headings = replay.headings if replay else HEADINGS
        self.title = replay.title if replay else ""
        self.finishes = not (replay and replay.cut_short)
        self._alerted = False
        super().__init__(selection, "Values flow forward first, then gradients flow back.")
        self.subject = f"Backpropagation from {self.names[self.root]}"
        if replay and replay.forward_fault:
            self._mark_forward_fault(replay.forward_fault)
        self._seed()
        self._pass_back()
        self._finish()

    def explanations(self) -> list[list[str]]:
        if self.replay and self.replay.unknowable:
            return [[self.replay.unknowable] for _ in self.diagram.boxes]
        return self._right_sums()

    @abstractmethod
    def _right_sums(self) -> list[list[str]]:
        """For each box, its right gradient as a sum."""

    @abstractmethod
    def _pass_back(self) -> None:
        """Add the frames of the backward pass."""

    def _gradient_rows(self, b: int, grads: Sequence[float]) -> list[Row]:
        return gradient_rows(self.diagram.boxes[b], grads, in_full=bool(self.replay))

    def _rows(self, b: int) -> dict[str, list[Row]]:
        grads = self._gradient_rows(b, self.recording.grads)
        rights = [(key.replace("grad", "right"), text) for key, text in grads if self.compares]
        return {"grad": grads, "right": rights}

    def _gradient(
        self, b: int, grads: Sequence[float], complete: bool, parameters: bool = True
    ) -> list[Change]:
        """Show a box's gradient: as still growing, or as complete and perhaps wrong.

        The right one appears only beside a complete one, or it would answer the quiz.
        """
        box = self.diagram.boxes[b]
        parts = [box.outputs] * box.has_gradient + [box.parameters] * parameters
        shown = self.fill(b, "grad", self._gradient_rows(b, grads))[: len(parts)]
        if not complete:
            return [Change(slot, f"{text} + …", "partial") for slot, text, _ in shown]
        for k, nodes in enumerate(parts[: len(shown)]):
            if self.replay and any(self.replay.is_wrong(i, grads[i]) for i in nodes):
                shown[k] = Change(shown[k].slot, f"✗ {shown[k].text}", "wrong")
        return shown + self._right_gradient(b)[: len(parts)]

    def _right_gradient(self, b: int) -> list[Change]:
        return self.fill(b, "right", self._gradient_rows(b, self.right.grads))

    def _mark_forward_fault(self, fault: str) -> None:
        first = next(i for i, x in self.names.operations.misfits.items() if x.is_fault)
        for frame in self.frames[1:]:
            if frame.box == self.diagram.box_of.get(first):
                is_told = frame.text == fault
                frame.alert = "First wrong step." if is_told else f"First wrong step. {fault}"
        self._alerted = True

    def _seed(self) -> None:
        box_of, name = self.diagram.box_of, self.called(self.root)
        text = f"The gradient of {name} with respect to itself is 1. All others follow from it."
        frame = Frame("backward", f"Backward: start at {name}", text, box_of.get(self.root))
        frame.node = self.root
        start = [self.recording.start.get(i, 0.0) for i in range(len(self.data))]
        for b in sorted({box_of[i] for i in self.recording.start if i in box_of}):
            frame.changes += self._gradient(b, start, b == frame.box, parameters=b != frame.box)
        if len(self.recording.start) > 1:
            frame.text += " The leaves should start at 0, but still hold the last pass's gradients."
        if start[self.root] != 1:
            frame.text = f"The gradient of {name} with respect to itself is 1."
            frame.alert = f"Your code starts it at {numeral(start[self.root])}."
        self.add(frame)

    def _add_steps(self, frame: Frame, steps: Sequence[int]) -> None:
        """Add the frame that shows these steps. The first in which anything is wrong says so."""
        if self.replay:
            reason = next(filter(None, (self.replay.fault(k, self.called) for k in steps)), "")
            if self._alerted:  # a classic mistake is the same each time, but your code's may not be
                frame.alert = reason if isinstance(self.replay, OwnReplay) else ""
            elif reason:
                frame.alert = f"First wrong step. {reason}"
            elif any(change.state == "wrong" for change in frame.changes):
                frame.alert = f"First wrong gradient. {self.replay.first_fault(self.called)}"
            self._alerted |= bool(frame.alert)
        self.add(frame, steps)

    def _ask(
        self, gradient: str, workings: list[list[float]], exact: list[float]
    ) -> list[Question]:
        """Ask for a gradient: what it held, plus each contribution, as in `exact`."""
        if not self.replay:
            return ask(f"What is {gradient} after this step?", sum(exact), workings)
        if self.replay.overwrites:
            exact, workings = exact[-1:], [terms[-1:] for terms in workings]
        return ask(self.replay.question.format(gradient), sum(exact), workings)

    def _finish(self) -> None:
        text = "Every gradient is complete: each is the sum of what the node's users passed back."
        frame = Frame("done", "Done", text, node=self.root)
        doubt = "" if self.replay and self.replay.unknowable else unchecked(self.names)
        if self.replay:
            frame.text = f"{self.replay.verdict(self.called, self._is_seen)} {doubt}".strip()
        elif doubt:
            frame.text = doubt
        shown = {change.slot: change for earlier in self.frames for change in earlier.changes}
        for b in range(len(self.diagram.boxes)):
            changes = self._right_gradient(b)
            if self.finishes:
                changes = self._gradient(b, self.recording.grads, complete=True)
            frame.changes += [change for change in changes if change != shown.get(change.slot)]
        self._add_steps(frame, [])

    def _is_seen(self, i: int) -> bool:
        """True if the reader can find the node: in a box of its own, or by a click on one."""
        if i not in self.diagram.box_of:
            return False
        return self.diagram.boxes[self.diagram.box_of[i]].outputs == [i] or (
            i in self.selection.parameters
        )

    def _beside_the_right_ones(self, frame: Frame, targets: Sequence[int]) -> None:
        """On a replay, add a column to the table, whose rows are about `targets`."""
        if self.compares:
            answers = ["should end at", *(numeral(self.right.grads[j]) for j in targets)]
            frame.secret.append(len(frame.table[0]))
            frame.table = [[*row, answer] for row, answer in zip(frame.table, answers)]
