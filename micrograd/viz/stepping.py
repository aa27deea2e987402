"""`backprop`: the backward pass as a list of steps, which prints as a table and plays."""

import math
import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from copy import copy
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

from micrograd._shared.collecting import collection_paused
from micrograd._shared.nesting import flatten, nest
from micrograd._support import messages
from micrograd.graph.readers.reading import Graph, GraphTooLarge, Node, only_node, takes_gradient
from micrograd.graph.readers.structure import is_node
from micrograd.viz.diagram.boxes import Box
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.matrices.limits import graph_within_limit
from micrograd.viz.player.sheet import EIGHT_POINTS, Sheet, blanks, hides_numbers
from micrograd.viz.player.svg import Picture
from micrograd.viz.playing import Playable
from micrograd.viz.steps.backward_timeline import BackwardTimeline, FoldedTimeline
from micrograd.viz.steps.flows import ChainRule, Step, step_rows
from micrograd.viz.steps.latex import document
from micrograd.viz.steps.own_pass import backward_pass
from micrograd.viz.steps.passes import MISTAKES, BackwardPass
from micrograd.viz.steps.timeline import Timeline
from micrograd.viz.steps.update import Update, add_update
from micrograd.viz.text import aligned, at_a_corner, hide_noise, left_out

if TYPE_CHECKING:
    from micrograd._shared.array_types import Array
    from micrograd.viz.matrices.checking import Verdict
    from micrograd.viz.matrices.view import MatrixView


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
    digits: int = 4,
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
    root = only_node(root, "backprop")
    if mistake not in (None, *MISTAKES):
        raise ValueError(f"Expected mistake to be one of {tuple(MISTAKES)}, got {mistake!r}.")
    if not (lr is None or (isinstance(lr, Real) and 0 <= float(lr) < math.inf)):
        raise ValueError(f"Expected lr to be a finite number from 0 up, got {lr!r}.")
    if not takes_gradient(root):
        raise messages.no_gradient(root)
    with collection_paused():
        graph = graph_within_limit(root) if fold == "matrices" else Graph(root)
        selection = Selection(graph, rankdir, names, model, fold, near, depth, digits)
        return (MatrixSteps if fold == "matrices" else Steps)(selection, mistake, lr)


class Steps(Playable[Step]):
    """A recorded backward pass. At the end of a notebook cell, it is the player."""

    def __init__(self, selection: Selection, mistake: str | None, lr: float | None) -> None:
        self.mistake, self._selection, names = mistake, selection, selection.names
        self._pass = backward_pass(names, mistake)
        self._steps = self._pass.steps
        self.update = None if lr is None else Update(selection, self._pass.grads, float(lr))
        moves = [(move.before, move.after) for move in self.update.moves] if self.update else []
        self._corners = hide_noise(selection.graph, self._pass.grads, names.numeral, moves)

    def grad(self, node: Node) -> Any:
        """The node's gradient when these steps end. For a list or an array, one of that shape."""
        return self._picked(self._pass.grads, node)

    def right_grad(self, node: Node) -> Any:
        """The same without the mistake, or the faults of your class."""
        return self._picked(self._right().grads, node)

    def explain(self, node: Node) -> ChainRule:
        """The node's right gradient, as a sum over the nodes that use it."""
        i = self._selection.graph.find(node)
        return self._right().chain_rules({i})[i]

    def formula(self, array: Any) -> str | None:
        """The array's gradient as NumPy code in the names of `arrays`, or None if it has none."""
        return self._matrices.formula(array)

    @property
    def arrays(self) -> "dict[str, Array]":
        """The numbers behind each name that a formula may use, such as "X" and "dZ"."""
        return self._matrices.numbers()

    def jacobian(self, outputs: Any, inputs: Any) -> "Array":
        """The slope of each output for each input, shaped like `outputs` and then `inputs`."""
        return self._matrices.jacobian(outputs, inputs)

    def check(self, array: Any, gradient: Any) -> "Verdict":
        """Judge a gradient that you derived by hand. It names the slip, but not the formula."""
        return self._matrices.check(array, gradient)

    @cached_property
    def _matrices(self) -> "MatrixView":
        from micrograd.viz.matrices.view import MatrixView  # only this part needs NumPy

        return MatrixView(self._selection, self._right().grads)

    def _right(self) -> BackwardPass:
        if self._pass.unknowable:
            raise ValueError(self._pass.unknowable)
        return self._pass.right

    def _picked(self, grads: list[float], nested: Any) -> Any:
        graph = self._selection.graph
        nodes, nesting = ([nested], None) if is_node(nested) else flatten(nested)
        is_used = any(id(x) in graph.index for x in nodes)  # then its unused elements get 0
        unused = {id(x) for x in nodes if is_used and is_node(x) and id(x) not in graph.index}
        return nest((0.0 if id(x) in unused else grads[graph.find(x)] for x in nodes), nesting)

    @property
    def first_wrong(self) -> int | None:
        """The index of the first step that goes wrong, if there is one."""
        return self._pass.first_wrong

    @property
    def capped(self) -> bool:
        """True if the pass stopped before its end: it went on too long, or your code raised."""
        return bool(self._pass.cut_short)

    def latex(self) -> str:
        """The forward pass, these steps and any update, as a whole LaTeX document."""
        return document(self._pass, self.update)

    def worksheet(self, blank: str | Collection[str] = ("grad",)) -> Picture:
        """A sheet for A4, with any of "grad", "data" and "formula" left blank. `()` is the key."""
        selection, hidden = self._selection, blanks(blank)
        if self._prefers_matrices(hides_numbers):
            with suppress(GraphTooLarge):
                return self._matrices.worksheet(hidden, self.update)
        sheet = Sheet(self._scalar_timeline(), hidden, self._parameters(selection, hidden))
        may_fold = selection.parameters and selection.fold is None and selection.near is None
        if sheet.scale < EIGHT_POINTS and may_fold and not selection.diagram.folded:
            selection = copy(selection)
            selection.fold = "neurons"
            del selection.diagram
            if any(box.weights for box in selection.diagram.boxes):
                timeline = FoldedTimeline(selection, self._pass)
                sheet = Sheet(timeline, hidden, self._parameters(selection, hidden))
        for i, j in self._corners.items():
            warnings.warn(at_a_corner(selection.called(j), selection.graph.ops[i]), stacklevel=2)
        return sheet.picture()

    def _parameters(self, selection: Selection, hidden: set[str]) -> list[list[str]]:
        """A sheet's table, for whatever has no box of its own or is moved by the update."""
        numeral, boxes, takes = selection.names.numeral, selection.diagram.boxes, self._pass.takes
        listed = [w for box in boxes for w, _, _ in box.weights if takes[w]]
        answers = {"grad": None if "grad" in hidden else self._pass.grads}
        if (update := self.update) and update.moves:
            answers[f"after lr {numeral(update.lr)}"] = None if hidden else update.new_data
            alone = {box.nodes[0] for box in boxes if len(box.nodes) == 1}
            listed += [move.position for move in update.moves if move.position in alone]
        rows = [
            [selection.called(w), *(numeral(x[w]) if x else "" for x in answers.values())]
            for w in listed
        ]
        return [["parameter", *answers], *rows] if rows else []

    @cached_property
    def _timeline(self) -> Timeline:
        if self._prefers_matrices(lambda box: len(box.outputs) > 1):
            return self._matrices.timeline(self.update, self._steps)
        return self._scalar_timeline()

    def _scalar_timeline(self) -> Timeline:
        kind = FoldedTimeline if self._selection.diagram.folded else BackwardTimeline
        timeline = kind(self._selection, self._pass)
        if self.update:
            add_update(timeline, self.update)
        return timeline

    def _prefers_matrices(self, falls_short: Callable[[Box], bool]) -> bool:
        """True if a box would leave numbers out, where the arrays could be shown."""
        selection = self._selection
        if selection.fold not in (None, True) or self._pass.title or self._pass.unknowable:
            return False
        if selection.near is not None or not any(map(falls_short, selection.diagram.boxes)):
            return False
        try:
            return self._matrices.explains_the_model()
        except ValueError:  # it is too large, or its parameters form no arrays
            return False

    def _rows(self, limit: int | None) -> list[list[str]]:
        shown, numeral = self._pass, self._selection.names.numeral
        rows = [["step", "node", *shown.headings], *step_rows(self[:limit], self.first_wrong)]
        if not shown.compares:
            return rows
        rights = (shown.right.grads[flow.position] for step in self[:limit] for flow in step.flows)
        return [[*row, last] for row, last in zip(rows, ["should end at", *map(numeral, rights)])]

    def _table(self, limit: int | None) -> str:
        shown, called = self._pass, self._selection.names.__getitem__
        lines = [shown.title] if shown.title else []
        lines += aligned(self._rows(limit)) + left_out(len(self), limit, "steps")
        if self.first_wrong is not None:
            when = "too" if shown.forward_fault else "first"
            fault = shown.first_fault(called)
            lines.append(f"✗ Step {self.first_wrong} goes wrong {when}. {fault}")
        lines += shown.remarks(called)
        if self.update:
            lines += ["", self.update.table(limit)]
        return "\n".join(lines)


class MatrixSteps(Steps):
    """With fold="matrices", a step is one array passing its gradient back to another."""

    def __init__(self, selection: Selection, mistake: str | None, lr: float | None) -> None:
        super().__init__(selection, mistake, lr)
        if self._pass.title or self._pass.unknowable:
            raise ValueError(
                "The matrix form shows a right backward pass, and this one is not: "
                f"{self._pass.unknowable or self._pass.title} Leave out fold= to see it."
            )
        self._steps = self._matrices.steps  # type: ignore[assignment]

    def grad(self, node: Node) -> Any:
        own = self._matrices.own_gradient(node)
        return super().grad(node) if own is None else own

    def latex(self) -> str:
        return self._matrices.latex(self.update)

    def worksheet(self, blank: str | Collection[str] = ("grad",)) -> Picture:
        return self._matrices.worksheet(blanks(blank), self.update)

    @cached_property
    def _timeline(self) -> Timeline:
        return self._matrices.timeline(self.update)

    def _table(self, limit: int | None) -> str:
        lines = self._matrices.table(limit) + left_out(len(self), limit, "steps")
        if self.update:
            lines += ["", f"After the update, {self.update.verdict(self._matrices.form.root.name)}"]
        return "\n".join(lines)
