"""The frames of the player: what each one says, highlights and changes.

Everything the player shows is decided here and in the two kinds of Timeline. The script in the
browser and the static pictures only apply these frames, so they cannot disagree.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from micrograd.viz.diagram.box_numbers import data_rows, gradient_rows
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.steps.mistakes import MISTAKES, Replay
from micrograd.viz.steps.questions import Question
from micrograd.viz.steps.recording import Recording
from micrograd.viz.text import count, differ, factor, numeral

MOST_ROWS, MOST_QUESTIONS = 12, 3  # in one frame


class Slot(NamedTuple):
    """A place for a number: a row in a box."""

    box: int
    role: str  # "data", "grad" or "right"
    key: str  # the word beside it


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


def arithmetic(upstream: float, local: float, contribution: float) -> list[str]:
    """upstream × local = contribution, on as many lines as keep it narrow."""
    a, b, c = numeral(upstream), f"× {factor(local)}", f"= {numeral(contribution)}"
    if len(a + b + c) <= 10:
        return [f"{a} {b} {c}"]
    return [f"{a} {b}", c] if len(a + b) <= 11 else [a, b, c]


class Timeline(ABC):
    """Forward through the boxes, then back."""

    def __init__(
        self,
        selection: Selection,
        data: Sequence[float],
        recording: Recording,
        replay: Replay | None,
    ) -> None:
        self.selection, self.diagram, self.names = selection, selection.diagram, selection.names
        self.data, self.recording, self.replay = data, recording, replay
        self.right = replay.right if replay else recording
        self.root = len(data) - 1
        self.title = MISTAKES[replay.mistake] if replay else ""
        self.slots: list[Slot] = []
        self._slots_of: dict[tuple[int, str], list[int]] = {}
        for b, box in enumerate(self.diagram.boxes):
            grads = [key for key, _ in gradient_rows(box, recording.grads)]
            self._add_slots(b, "data", [key for key, _ in data_rows(box, data)])
            self._add_slots(b, "grad", grads)
            self._add_slots(b, "right", [key.replace("grad", "right") for key in grads if replay])
        self.frames: list[Frame] = []
        self.frame_of_step: dict[int, int] = {}
        self._forward()
        self.turning_point = len(self.frames)
        self._seed()
        self._backward()
        self._finish()

    @property
    def skip_to(self) -> tuple[str, int]:
        """The label of the player's jump button, and the frame it leads to."""
        for at, frame in enumerate(self.frames):
            if frame.alert:
                return "Go to the mistake", at
        return "Skip to backward", self.turning_point

    @abstractmethod
    def _backward(self) -> None:
        """Add the frames of the backward pass."""

    @abstractmethod
    def explanations(self) -> list[list[str]]:
        """For each box, the lines that a click on it shows. The first gives no answer away."""

    def _add_slots(self, b: int, role: str, keys: list[str]) -> None:
        self._slots_of[b, role] = list(range(len(self.slots), len(self.slots) + len(keys)))
        self.slots += [Slot(b, role, key) for key in keys]

    def _fill(self, b: int, role: str, numbers: Sequence[float]) -> list[Change]:
        rows = (data_rows if role == "data" else gradient_rows)(self.diagram.boxes[b], numbers)
        return [Change(s, text, "complete") for s, (_, text) in zip(self._slots_of[b, role], rows)]

    def _gradient(self, b: int, grads: Sequence[float], complete: bool) -> list[Change]:
        """Show a box's gradient: as still growing, as complete, or as complete and wrong."""
        box, changes = self.diagram.boxes[b], self._fill(b, "grad", grads)
        if not complete:
            return [Change(slot, f"{text} + …", "partial") for slot, text, _ in changes]
        wrong = [
            any(differ(grads[i], self.right.grads[i]) for i in nodes)
            for nodes in [box.outputs] * box.has_gradient + [box.parameters]
        ]
        return [
            Change(change.slot, f"✗ {change.text}", "wrong") if self.replay and bad else change
            for change, bad in zip(changes, wrong)
        ]

    def _forward(self) -> None:
        inputs = self.selection.graph.inputs
        text = "Only the inputs are known. Values flow forward first, then gradients flow back."
        start = Frame("forward", "Start", text)
        self.frames.append(start)
        for b, box in enumerate(self.diagram.boxes):
            changes = self._fill(b, "data", self.data)
            if not any(inputs[i] for i in box.nodes):
                start.changes += changes
            elif len(box.nodes) == 1 and not self.diagram.folded:
                (i,) = box.nodes
                sum_ = f"{self.names.expression(i, self.data)} = {numeral(self.data[i])}"
                text = f"{self.names.definition(i)} = {sum_}"
                callouts = {b: [sum_]} if len(sum_) < 40 else {}
                self.frames.append(
                    Frame("forward", f"Forward: {box.name}", text, b, changes, callouts)
                )
            else:
                found = ", ".join(f"{key} = {text}" for key, text in data_rows(box, self.data))
                text = f"{box.name} computes its {count(len(box.nodes), 'node')}: {found}."
                self.frames.append(Frame("forward", f"Forward: {box.name}", text, b, changes))

    def _seed(self) -> None:
        box_of, name = self.diagram.box_of, self.names[self.root]
        if self.root in box_of:
            name = self.diagram.boxes[box_of[self.root]].name
        text = f"The gradient of {name} with respect to itself is 1. All others follow from it."
        frame = Frame("backward", f"Backward: start at {name}", text, box_of.get(self.root))
        start = [self.recording.start.get(i, 0.0) for i in range(len(self.data))]
        for b in sorted({box_of[i] for i in self.recording.start if i in box_of}):
            changes = self._gradient(b, start, complete=b == frame.box)
            frame.changes += changes[:1] if b == frame.box else changes
        if len(self.recording.start) > 1:
            frame.text += " The leaves should start at 0, but still hold the last pass's gradients."
        for b in range(len(self.diagram.boxes)):
            frame.changes += self._fill(b, "right", self.right.grads)
        self.frames.append(frame)

    def _add_steps(self, frame: Frame, steps: Sequence[int]) -> None:
        """Add the frame that shows these steps of the recording."""
        if self.replay and self.replay.first_wrong in steps:
            frame.alert = f"First wrong step. {self.replay.reason}"
        if (extra := len(frame.table) - 1 - MOST_ROWS) > 1:
            frame.table[-extra:] = [[f"… {extra:,} more", *[""] * (len(frame.table[0]) - 1)]]
            frame.callouts = {b: [] for b in frame.callouts}
        del frame.questions[MOST_QUESTIONS:]
        self.frame_of_step |= dict.fromkeys(steps, len(self.frames))
        self.frames.append(frame)

    def _finish(self) -> None:
        text = "Every gradient is complete: each is the sum of what the node's users passed back."
        frame = Frame("done", "Done", self.replay.verdict() if self.replay else text)
        complete = not (self.replay and self.replay.cut_short)
        shown = {change.slot: change for earlier in self.frames for change in earlier.changes}
        for b in range(len(self.diagram.boxes)) if complete else ():
            changes = self._gradient(b, self.recording.grads, complete=True)
            frame.changes += [change for change in changes if change != shown.get(change.slot)]
        self.frames.append(frame)
