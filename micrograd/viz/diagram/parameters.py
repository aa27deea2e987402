"""Which layer and neuron each parameter belongs to, read off a model's attributes.

Nothing here looks at a class, so it serves our layers and yours alike.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from micrograd.graph.readers.reading import Graph
from micrograd.graph.readers.structure import Node, is_leaf, is_node
from micrograd.nn.parts import Parts, Path, dotted, is_module, members, walk
from micrograd.viz.text import printable


@dataclass(frozen=True, slots=True)
class Parameter:
    node: Node
    name: str  # layers.0.neurons.1.w.2
    short: str  # w.2
    layer: str  # layers.0
    kind: str  # the layer's class: Layer
    neuron: str  # layers.0.neurons.1


def parameters_in(graph: Graph, model: Any) -> dict[int, Parameter]:
    """The model's parameters that the graph uses, by their number in the graph."""
    used = {graph.index[key]: p for key, p in parameters_of(model).items() if key in graph.index}
    if not used:
        raise ValueError(
            "None of this model's parameters is in the graph. Was the result computed by another "
            "model, or inside no_grad()?"
        )
    return used


def parameters_of(model: Any) -> dict[int, Parameter]:
    """The model's parameters, by id()."""
    if not is_module(model):
        raise TypeError(f"Expected a model with a parameters() method, got {model!r:.60}.")
    parts = walk(model, _parts_of)
    modules = {path: part for path, part in parts if is_module(part)}

    def holder(path: Path) -> Path:
        """The innermost module on the way to `path`."""
        return next(path[:n] for n in reversed(range(len(path))) if path[:n] in modules)

    owned: dict[Path, list[tuple[Path, Node]]] = defaultdict(list)
    for path, part in parts:
        if is_node(part) and is_leaf(part):
            owner = holder(path)
            owned[owner].append((path[len(owner) :], part))
    visited = {id(part) for _, part in parts}
    for k, p in enumerate(model.parameters()):  # add any that the walk did not find
        if id(p) not in visited:
            owned[()].append((("parameters", k), p))

    found = {}
    for owner, items in owned.items():
        is_neuron = _is_neuron([path for path, _ in items])
        layer = owner
        if is_neuron and owner and isinstance(owner[-1], int):
            layer = holder(owner)
        kind = type(modules[layer]).__name__
        layer_name = _shown(layer) or kind
        for path, node in items:
            row = next((key for key in path if isinstance(key, int)), None)
            whole = is_neuron or row is None  # or else weight[i][j] and bias[i] make neuron i
            neuron = (_shown(owner) or kind) if whole else f"{layer_name}[{row}]"
            name = _shown(owner + path)
            found[id(node)] = Parameter(node, name, _shown(path), layer_name, kind, neuron)
    return found


def _parts_of(thing: Any) -> Parts:
    return () if is_node(thing) else members(thing)  # a learner's node may be a dataclass


def _is_neuron(paths: list[Path]) -> bool:
    """True for one flat list of weights, and perhaps a bias."""
    lists = {path[0] for path in paths if len(path) > 1}
    return len(lists) == 1 and all(len(path) <= 2 for path in paths)


def _shown(path: Path) -> str:
    return printable(dotted(path))
