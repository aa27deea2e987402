"""Finding where an inf or a nan first appears."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from micrograd.graph.readers.reading import Graph, Node, check_node
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.steps.forward_pass import equality
from micrograd.viz.steps.own_pass import backward_pass
from micrograd.viz.text import TextResult, factor, numeral


@dataclass(repr=False)
class NonFinite(TextResult):
    node: Node  # the one whose value, or whose backward step, is the first not to be finite
    phase: str  # "forward" or "backward"
    message: str

    def __str__(self) -> str:
        return self.message


def first_non_finite(
    root: Node, *, names: Mapping[str, Any] | None = None, model: Any = None
) -> NonFinite | None:
    """The first inf or nan among the values, or else among the gradients. None if all is finite.

    >>> from micrograd import Value
    >>> first_non_finite(Value(1e200, label="x") * 1e200 - 1)
    Forward: v1 = x * 1e200 = 1e200 * 1e200 = inf, from finite inputs.
    """
    check_node(root, "first_non_finite")
    selection = Selection(Graph(root), names=names, model=model)
    graph, called, data = selection.graph, selection.names, selection.graph.data
    for i, x in enumerate(data):
        if math.isfinite(x):
            continue
        if graph.inputs[i]:
            message = f"{equality(called, i, graph.recorded(i))}, from finite inputs."
        else:
            what = "a constant" if called.is_number(i) else called.definition(i)
            used = (
                f" It is an input of {called.definition(graph.users[i][0])}."
                if i < len(data) - 1
                else ""
            )
            message = f"{what} is {numeral(x)} from the start.{used}"
        return NonFinite(graph.nodes[i], "forward", f"Forward: {message}")
    recording = backward_pass(called)
    spoiled = {i for i, grad in enumerate(recording.grads) if not math.isfinite(grad)}
    for step in recording.steps:
        if spoiled.isdisjoint(step.inputs):
            continue
        for flow in step.flows:
            if not math.isfinite(flow.after):
                message = (
                    f"Backward: {called.definition(step.position)} makes {flow.name}.grad "
                    f"{numeral(flow.after)}. At {flow.name} = {numeral(data[flow.position])}, "
                    f"{flow.formula} is {numeral(flow.local)}, so it passes back "
                    f"{numeral(flow.upstream)} × {factor(flow.local)}."
                )
                return NonFinite(step.node, "backward", message)
    return None
