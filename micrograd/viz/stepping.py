"""`backprop`: the backward pass as a list of steps, which prints as a table and plays."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from micrograd._support import messages
from micrograd.graph.reading import Graph, Node, check_node, takes_gradient
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.playing import Playable
from micrograd.viz.steps.chain_rule import ChainRule, chain_rules
from micrograd.viz.steps.folded_timeline import FoldedTimeline
from micrograd.viz.steps.mistakes import MISTAKES
from micrograd.viz.steps.node_timeline import NodeTimeline
from micrograd.viz.steps.own_pass import Passes, backward_passes
from micrograd.viz.steps.recording import HEADINGS, Recording, Step, unchecked
from micrograd.viz.steps.timeline import Timeline
from micrograd.viz.steps.update import Update
from micrograd.viz.steps.update_frames import add_update
from micrograd.viz.text import aligned, left_out, numeral


def backprop(
    root: Node,
    mistake: str | None = None,
    *,
    lr: float | None = None,
    rankdir: str = "LR",
    names: Mapping[str, Any] | None = None,
    model: Any = None,
    fold: str | bool | None = None,
    near: Node = None,
    depth: int = 2,
) -> "Steps":
    """Record the backward pass from `root`, without changing any `.grad`.

    For a class of your own, that is what its `backward()` really does, faults included.

    `mistake` replays it wrongly: "overwrite", "unsorted" or "stale". With `lr`, one step of
    gradient descent follows, and changes no `.data`. The other options are those of `draw_dot`.

    >>> from micrograd import Value
    >>> x = Value(3.0, label="x")
    >>> steps = backprop(x * x)
    >>> steps.grad(x), [flow.formula for flow in steps[0].flows]
    (6.0, ['∂v1/∂x = x', '∂v1/∂x = x'])
    >>> backprop(x * x, lr=0.25).update.data(x)
    1.5
    """
    check_node(root, "backprop")
    if mistake not in (None, *MISTAKES):
        raise ValueError(f"Expected mistake to be one of {tuple(MISTAKES)}, got {mistake!r}.")
    if not (lr is None or (isinstance(lr, Real) and 0 <= float(lr) < math.inf)):
        raise ValueError(f"Expected lr to be a finite number from 0 up, got {lr!r}.")
    if not takes_gradient(root):
        raise messages.no_gradient(root)
    return Steps(Selection(Graph(root), rankdir, names, model, fold, near, depth), mistake, lr)


class Steps(Playable[Step]):
    """A recorded backward pass. At the end of a notebook cell, it is the player."""

    def __init__(self, selection: Selection, mistake: str | None, lr: float | None) -> None:
        self.mistake, self._selection = mistake, selection
        if mistake:
            replay = MISTAKES[mistake](Recording(selection.names))
            self._passes = Passes(replay.wrong, replay.right, replay)
        else:
            self._passes = backward_passes(selection.names)
        self._recording, self._right, self._replay = self._passes
        self._steps = self._recording.steps
        self.update = None
        if lr is not None:
            self.update = Update(selection, self._recording.grads, float(lr))

    def grad(self, node: Node) -> float:
        """The node's gradient when these steps end."""
        return self._recording.grads[self._selection.graph.find(node)]

    def right_grad(self, node: Node) -> float:
        """The node's gradient without the mistake, or the faults of your class."""
        return self._right.grads[self._with_right_grad(node)]

    def explain(self, node: Node) -> ChainRule:
        """The node's right gradient, as a sum over the nodes that use it."""
        i = self._with_right_grad(node)
        return chain_rules(self._right, {i})[i]

    def _with_right_grad(self, node: Node) -> int:
        if self._replay and self._replay.unknowable:
            raise ValueError(self._replay.unknowable)
        return self._selection.graph.find(node)

    @property
    def first_wrong(self) -> int | None:
        """The index of the first step that goes wrong, if there is one."""
        return self._replay.first_wrong if self._replay else None

    @property
    def capped(self) -> bool:
        """True if the pass stopped before its end: it went on too long, or your code raised."""
        return bool(self._replay and self._replay.cut_short)

    def _tell(self) -> Timeline:
        kind = FoldedTimeline if self._selection.diagram.folded else NodeTimeline
        timeline = kind(self._selection, self._passes)
        if self.update:
            add_update(timeline, self.update)
        return timeline

    def _table(self, limit: int | None) -> str:
        replay = self._replay
        compares = replay is not None and not replay.unknowable
        headings = replay.headings if replay else HEADINGS
        rows = [["step", "node", *headings, "should end at" * compares]]
        for k, step in enumerate(self[:limit]):
            lead = [f"{k}{' ✗' * (k == self.first_wrong)}", step.names.definition(step.position)]
            for flow in step.flows:
                right = numeral(self._right.grads[flow.position]) * compares
                rows.append([*lead, *flow.cells(), right])
                lead = ["", ""]
        lines = aligned(rows) + left_out(len(self), limit, "steps")
        if replay:
            called = self._selection.names.__getitem__
            lines.insert(0, replay.title)
            if self.first_wrong is not None:
                reason = replay.first_fault(called)
                when = "too" if replay.forward_fault else "first"
                lines.append(f"✗ Step {self.first_wrong} goes wrong {when}. {reason}")
            lines.append(replay.verdict(called))
        if (compares or not replay) and (doubt := unchecked(self._selection.names)):
            lines.append(doubt)
        if self.update:
            lines += ["", self.update.table(limit)]
        return "\n".join(lines)
