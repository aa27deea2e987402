"""Which layer and neuron each parameter belongs to, read off a model's attributes.

Nothing here looks at a class, so it serves our layers and yours alike.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from micrograd.graph.reading import Graph, Node, is_node
from micrograd.nn.module import members
from micrograd.viz.text import printable

Path = tuple[Any, ...]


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
    if not _is_module(model):
        raise TypeError(f"Expected a model with a parameters() method, got {model!r:.60}.")
    modules: dict[Path, Any] = {}
    owned: dict[Path, list[tuple[Path, Node]]] = defaultdict(list)
    visited = {id(model): model}

    def walk(thing: Any, path: Path, owner: Path) -> None:
        if _is_module(thing):
            modules[path], owner = thing, path
        for key, part in members(thing):
            if id(part) in visited or isinstance(part, int | float | str):
                continue
            visited[id(part)] = part
            if not is_node(part):
                walk(part, (*path, key), owner)
            elif not (part._prev or part._op):
                owned[owner].append(((*path, key)[len(owner) :], part))

    walk(model, (), ())
    for k, p in enumerate(model.parameters()):  # any that it keeps where we cannot see
        if id(p) not in visited:
            owned[()].append((("parameters", k), p))

    found = {}
    for owner, items in owned.items():
        is_neuron = _is_neuron([path for path, _ in items])
        layer = owner
        if is_neuron and owner and isinstance(owner[-1], int):
            layer = next(owner[:n] for n in reversed(range(len(owner))) if owner[:n] in modules)
        kind = type(modules[layer]).__name__
        layer_name = _dotted(layer) or kind
        for path, node in items:
            row = next((key for key in path if isinstance(key, int)), None)
            whole = is_neuron or row is None  # or else weight[i][j] and bias[i] make neuron i
            neuron = (_dotted(owner) or kind) if whole else f"{layer_name}[{row}]"
            name = _dotted(owner + path)
            found[id(node)] = Parameter(node, name, _dotted(path), layer_name, kind, neuron)
    return found


def _is_module(thing: Any) -> bool:
    return callable(getattr(thing, "parameters", None)) and not isinstance(thing, type)


def _is_neuron(paths: list[Path]) -> bool:
    """True for one flat list of weights, and perhaps a bias."""
    lists = {path[0] for path in paths if len(path) > 1}
    return len(lists) == 1 and all(len(path) <= 2 for path in paths)


def _dotted(path: Path) -> str:
    return printable(".".join(map(str, path)))
