"""Choosing what to show of a graph: all of it, a part, or its neurons or layers."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from micrograd.inspection import Graph, Node
from micrograd.viz.anatomy import parameters_of
from micrograd.viz.diagram import Diagram, neighbourhood, unfolded
from micrograd.viz.naming import Names

MOST_BOXES, MOST_EDGES = 1000, 2500  # Graphviz needs minutes for much more
DIRECTIONS = ("LR", "RL", "TB", "BT")


class View:
    """A graph and the options that `draw_dot` and `backprop` share."""

    def __init__(
        self,
        graph: Graph,
        rankdir: str = "LR",
        names: Mapping[str, Any] | None = None,
        model: Any = None,
        fold: str | bool | None = None,
        near: Node = None,
        depth: int = 2,
    ) -> None:
        if rankdir not in DIRECTIONS:
            raise ValueError(f"Expected rankdir to be one of {DIRECTIONS}, got {rankdir!r}.")
        self.graph, self.rankdir, self.fold, self.depth = graph, rankdir, fold, depth
        self.near = None if near is None else graph.find(near)
        self.parameters = {} if model is None else parameters_of(model)
        self.names = Names(graph, names, self.parameters)

    @cached_property
    def diagram(self) -> Diagram:
        shown = (
            range(len(self.graph))
            if self.near is None
            else neighbourhood(self.graph, self.near, self.depth)
        )
        if len(shown) > MOST_BOXES:
            raise ValueError(
                f"This graph has {len(shown):,} nodes, and a drawing holds {MOST_BOXES:,}. Draw a part with near=some_value."
            )
        return unfolded(self.graph, self.names, self.parameters, shown)

    @property
    def effort(self) -> dict[str, str]:
        """Graphviz settings that trade a tidy layout for a quick one when there is much to place."""
        return {"nslimit": "2", "mclimit": "0.3"} if len(self.diagram.edges) > 300 else {}
