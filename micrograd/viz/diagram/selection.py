"""Choosing what to show of a graph: all of it, a part, or its neurons or layers."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from micrograd.graph.readers.reading import Graph, Node
from micrograd.viz.diagram.boxes import Diagram, neighbourhood, unfolded
from micrograd.viz.diagram.folding import folded, places_of
from micrograd.viz.diagram.naming import Names, parameters_in

MOST_BOXES, MOST_EDGES = 1000, 2500  # Graphviz needs minutes for much more
READABLE_NODES, READABLE_NEURONS, READABLE_EDGES = 30, 30, 80  # past these, fold further
DIRECTIONS = ("LR", "RL", "TB", "BT")
FOLD_OR_CROP = (
    "Pass model=your_model to fold it into layers, or near=some_value to show only a part."
)


class Selection:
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
        digits: int = 4,
    ) -> None:
        if rankdir not in DIRECTIONS:
            raise ValueError(f"Expected rankdir to be one of {DIRECTIONS}, got {rankdir!r}.")
        if fold not in (None, False, True, "neurons", "layers", "matrices"):
            raise ValueError(
                f"Expected fold to be 'neurons', 'layers', 'matrices' or False, got {fold!r}."
            )
        if fold and fold != "matrices" and model is None:
            raise ValueError("Folding needs to know the layers: pass model=your_model.")
        if fold and near is not None:
            raise ValueError("near= shows single nodes, so it cannot be combined with fold=.")
        if not isinstance(depth, int) or depth < 0:
            raise ValueError(f"Expected depth to be a whole number from 0 up, got {depth!r}.")
        self.graph, self.rankdir, self.fold, self.depth = graph, rankdir, fold, depth
        self.namespace, self.model = names, model
        self.near = None if near is None else graph.find(near)
        self.parameters = {} if model is None else parameters_in(graph, model)
        self.names = Names(graph, names, self.parameters, digits)

    @cached_property
    def diagram(self) -> Diagram:
        graph = self.graph
        if self.near is not None:
            shown = neighbourhood(graph, self.near, self.depth)
            _check_size(len(shown), 0, "Try a smaller depth.")
            diagram = unfolded(self.names, self.parameters, shown)
            _check_size(len(shown), len(diagram.edges), "Try a smaller depth.")
            return diagram
        crowded = self.fold is None and self.parameters and len(graph) > READABLE_NODES
        if self.fold or crowded:
            diagram = self._folded()
            _check_size(len(diagram.boxes), len(diagram.edges), "Try fold='layers', or near=.")
            return diagram
        _check_size(len(graph), sum(map(len, graph.inputs)), FOLD_OR_CROP)
        return unfolded(self.names, self.parameters, range(len(graph)))

    def _folded(self) -> Diagram:
        places = places_of(self.graph, self.parameters)
        few = len(set(places)) <= READABLE_NEURONS
        if self.fold == "neurons" or (few and self.fold != "layers"):
            diagram = folded(self.names, self.parameters, places, by_neuron=True)
            if self.fold == "neurons" or len(diagram.edges) <= READABLE_EDGES:
                return diagram
        return folded(self.names, self.parameters, places, by_neuron=False)

    def called(self, i: int) -> str:
        """What the reader of the diagram knows node `i` as, since it may be folded into a box."""
        if not self.diagram.folded:
            return self.names[i]
        box = self.diagram.boxes[self.diagram.box_of[i]]
        if box.outputs == [i] or len(box.nodes) == 1:
            return box.name
        if parameter := self.parameters.get(i):
            is_neuron = box.brief and self.names[i] == f"{parameter.neuron}.{parameter.short}"
            return f"{box.name}.{parameter.short}" if is_neuron else self.names[i]
        if i in box.outputs:
            return self.names.given.get(i, f"an output of {box.name}")
        return f"a node inside {box.name}"


def _check_size(boxes: int, edges: int, remedy: str) -> None:
    for size, most, noun in ((boxes, MOST_BOXES, "nodes"), (edges, MOST_EDGES, "edges")):
        if size > most:
            raise ValueError(f"This picture would have more than {most:,} {noun}. {remedy}")
