"""`forward_mode`: the chain rule run from one input towards the result."""

from collections.abc import Mapping
from typing import Any

from micrograd.graph.readers.reading import Graph, Node, check_node
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.playing import Playable
from micrograd.viz.steps.flows import step_rows
from micrograd.viz.steps.forward_pass import unchecked
from micrograd.viz.steps.tangents import HEADINGS, Tangents, TangentStep, TangentTimeline
from micrograd.viz.steps.timeline import Timeline
from micrograd.viz.text import aligned, left_out


def forward_mode(
    y: Node,
    x: Node,
    *,
    rankdir: str = "LR",
    names: Mapping[str, Any] | None = None,
    model: Any = None,
    fold: str | bool | None = None,
    near: Node = None,
    depth: int = 2,
    digits: int = 4,
) -> "ForwardSteps":
    """Carry ∂node/∂x forward through the graph that made `y`. No Value changes.

    The options are those of `draw_dot`.

    >>> from micrograd import Value
    >>> x = Value(3.0)
    >>> square = x * x
    >>> y = 5 * square
    >>> steps = forward_mode(y, x)
    >>> steps.slope(square), steps.slope(y)
    (6.0, 30.0)
    """
    check_node(y, "forward_mode(y, x)")
    check_node(x, "The x of forward_mode(y, x)")
    return ForwardSteps(Selection(Graph(y), rankdir, names, model, fold, near, depth, digits), x)


class ForwardSteps(Playable[TangentStep]):
    """A recorded pass of forward mode. At the end of a notebook cell, it is the player."""

    def __init__(self, selection: Selection, x: Node) -> None:
        self._selection = selection
        self._tangents = Tangents(selection.names, selection.graph.find(x))
        self._steps = self._tangents.steps

    def slope(self, node: Node) -> float:
        """∂node/∂x"""
        return self._tangents.slopes[self._selection.graph.find(node)]

    def _tell(self) -> Timeline:
        return TangentTimeline(self._selection, self._tangents)

    def _table(self, limit: int | None) -> str:
        names, slopes = self._selection.names, self._tangents.slopes
        table = aligned([["step", "node", *HEADINGS], *step_rows(self[:limit])])
        slope = (
            f"{names.derivative(len(slopes) - 1, self._tangents.x)} = {names.numeral(slopes[-1])}"
        )
        return "\n".join([*table, *left_out(len(self), limit, "steps"), slope, *unchecked(names)])
