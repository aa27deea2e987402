"""A model's arrays: each layer's parameters, and a dense layer's input, sum and activation."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from micrograd._support.arguments import ACTIVATIONS
from micrograd.graph.readers.reading import Graph
from micrograd.viz.diagram.naming import parameters_of
from micrograd.viz.matrices.variables import Named, is_used

LETTERS = {"w": "W", "weight": "W", "weights": "W", "bias": "b"}


def arrays_of(model: Any, graph: Graph) -> list[Named]:
    """W1, b1, Z1, H1, W2, …, with a row for each example. A weight has a row for each neuron."""
    found: list[Named] = []
    layers = [own for own in _parameters(model) if any(is_used(x, graph) for x in own.values())]
    for n, own in enumerate(layers, 1):
        found += [(f"{letter}{n}", nodes) for letter, nodes in own.items()]
        if "W" in own and own["W"].ndim == 2:
            for letter, rows in _dense(graph, own).items():
                nodes = np.array([[graph.nodes[i] for i in row] for row in rows], object)
                name = "X" if (letter, n) == ("X", 1) else f"{letter}{n}"
                found.append((name.lower(), nodes[0]) if len(rows) == 1 else (name, nodes))
    return found


def course_name(definition: str) -> str | None:
    """Z2 for `W2 A1 + b2`, and A2 for an activation of Z2."""
    if layer := re.fullmatch(r"(?:W(\d+) \w+|\w+ W(\d+))(?: \+ \w+)?", definition):
        return f"Z{layer[1] or layer[2]}"
    curve = re.fullmatch(r"(?:ReLU|tanh|sigmoid|softmax)\(Z(\d+)(?:, axis=0)?\)", definition)
    return f"A{curve[1]}" if curve else None


def _parameters(model: Any) -> list[dict[str, NDArray[Any]]]:
    """For each layer, its arrays: `neurons.1.w.2` is the cell [1][2] of W."""
    layers: dict[str, dict[str, dict[tuple[int, ...], Any]]] = defaultdict(dict)
    for parameter in parameters_of(model).values():
        path = parameter.name.removeprefix(f"{parameter.layer}.").split(".")
        word = next((key for key in reversed(path) if not key.isdecimal()), "w")
        cells = layers[parameter.layer].setdefault(LETTERS.get(word, word), {})
        cells[tuple(int(key) for key in path if key.isdecimal())] = parameter.node
    return [
        {letter: nodes for letter, cells in own.items() if (nodes := _filled(cells)) is not None}
        for own in layers.values()
    ]


def _filled(cells: dict[tuple[int, ...], Any]) -> NDArray[Any] | None:
    shape = tuple(k + 1 for k in max(cells))
    if sorted(cells) != list(np.ndindex(shape)):
        return None
    return np.array([cells[index] for index in sorted(cells)], object).reshape(shape)


def _dense(graph: Graph, own: dict[str, NDArray[Any]]) -> dict[str, list[list[int]]]:
    """The rows of X, Z and H, as far as the layer has them."""
    biases = {graph.index.get(id(x)) for x in own["b"].flat} if "b" in own else set()
    sums: dict[tuple[int, ...], list[int]] = defaultdict(list)  # by their input
    for row in own["W"]:
        weights = [graph.index.get(id(x), -1) for x in row]
        for first in graph.users[weights[0]] if min(weights) >= 0 else []:
            total, inputs = _weighted_sum(graph, first, weights, biases)
            if len(inputs) == len(weights):
                sums[inputs].append(total)
    if not sums or any(len(row) != len(own["W"]) for row in sums.values()):
        return {}
    found = {"X": [list(inputs) for inputs in sums], "Z": list(sums.values())}
    users = [[graph.users[i] for i in row] for row in found["Z"]]
    if all(len(u) == 1 and graph.ops[u[0]].lower() in ACTIVATIONS for row in users for u in row):
        found["H"] = [[u[0] for u in row] for row in users]
    return found


def _weighted_sum(
    graph: Graph, i: int, weights: list[int], biases: set[int | None]
) -> tuple[int, tuple[int, ...]]:
    """From the first weight's user, the neuron's sum and its inputs: one `dot`, or a chain of +."""
    n = len(weights)
    if graph.ops[i] == "dot":
        is_ours = list(graph.inputs[i][:n]) == weights
        return i, graph.inputs[i][n : 2 * n] if is_ours else ()
    products, own = [i], set(weights)
    while len(graph.users[i]) == 1 and graph.ops[user := graph.users[i][0]] == "+":
        other = next((j for j in graph.inputs[user] if j != i), i)
        if not own.isdisjoint(graph.inputs[other]):
            products.append(other)
        elif other not in biases and len(products) == n:
            break
        i = user
    factors = (j for k in products if graph.ops[k] == "*" for j in graph.inputs[k])
    return i, tuple(j for j in factors if j not in own)
