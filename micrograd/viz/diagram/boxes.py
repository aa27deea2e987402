"""What a picture shows: boxes of numbers, and arrows. `drawing` and the player each paint one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from micrograd import ops
from micrograd.graph.readers.comparing import close
from micrograd.graph.readers.reading import Graph
from micrograd.viz.diagram.naming import MOST_PRODUCTS, Names, Parameters
from micrograd.viz.text import Numerals, count

Row = tuple[str, str]


class Weight(NamedTuple):
    position: int
    name: str
    source: int | None  # the box whose edge carries it; None for a bias


@dataclass
class Box:
    """One node, or several folded together."""

    kind: str  # "leaf", "parameter", "constant", "computed", "group" or "more"
    name: str
    title: str
    notes: list[str] = field(default_factory=list)
    nodes: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)  # the nodes whose data and grad it shows
    parameters: list[int] = field(default_factory=list)  # the parameters folded into it
    has_gradient: bool = False
    brief: bool = False  # True for a neuron, whose parameters show only when it is clicked
    details: str = ""  # the full description of a brief box
    weights: list[Weight] = field(default_factory=list)  # shown one by one, in a small network


@dataclass
class Diagram:
    boxes: list[Box]
    edges: list[tuple[int, int]]  # from an input's box to its user's; a + a has two
    box_of: dict[int, int]  # for each node shown, its box
    folded: bool = False
    columns: list[list[int]] = field(default_factory=list)  # boxes that line up, in this order


def node_box(names: Names, parameters: Parameters, i: int) -> Box:
    graph, record = names.graph, names.graph.records[i]
    box = Box("leaf", names[i], names[i], [], [i], [i], [], record.takes_gradient)
    if graph.inputs[i]:
        box.kind = "computed"
    elif i in parameters:
        box.kind, box.notes = "parameter", ["parameter" if box.has_gradient else "frozen parameter"]
    elif not box.has_gradient:
        box.kind = "constant"
    if names.is_number(i):
        box.outputs = []  # its title is its number, so it needs no rows
    elif record.op is ops.dot and graph.inputs[i]:
        box.title, box.notes = f"{box.name} = dot", _products(graph, names, i)
    else:
        box.title = names.definition(i)
    if record.misfit:
        box.notes = [f"its inputs give {names.numeral(record.misfit.result)}"]
    return box


def _products(graph: Graph, names: Names, i: int) -> list[str]:
    inputs, numbers, numeral = graph.inputs[i], graph.recorded(i), names.numeral
    n, has_bias = divmod(len(inputs), 2)
    if not 0 < n <= MOST_PRODUCTS:
        return [count(n, "product") + (" + bias" if has_bias else "")]
    terms = [
        (
            f"{names.operand(inputs[k])} * {names.operand(inputs[n + k])}",
            f"{numeral(numbers[inputs[k]])} × {numeral.factor(numbers[inputs[n + k]])}",
        )
        for k in range(n)
    ]
    terms += [(names.operand(bias), numeral(numbers[bias])) for bias in inputs[2 * n :]]
    width = max(len(left) for left, _ in terms)
    return [
        f"{'+' if k else ' '} {left:<{width}}  {right}" for k, (left, right) in enumerate(terms)
    ]


def unfolded(names: Names, parameters: Parameters, shown: Iterable[int]) -> Diagram:
    """A box for each node in `shown`, and a stub wherever the graph carries on out of sight."""
    graph, box_of = names.graph, {i: b for b, i in enumerate(sorted(shown))}
    boxes = [node_box(names, parameters, i) for i in box_of]
    edges = [(box_of[j], b) for i, b in box_of.items() for j in graph.inputs[i] if j in box_of]
    if len(box_of) < len(graph):
        for i, b in box_of.items():
            for noun, others in (("input", set(graph.inputs[i])), ("user", graph.users[i])):
                if hidden := sum(j not in box_of for j in others):
                    edges.append((len(boxes), b) if noun == "input" else (b, len(boxes)))
                    boxes.append(Box("more", "", f"… {count(hidden, noun)}"))
    return Diagram(boxes, edges, box_of)


def neighbourhood(graph: Graph, centre: int, depth: int) -> set[int]:
    """The node's inputs and its users to `depth` steps, with the other inputs of its own users."""
    shown = {centre}
    for neighbours in (graph.inputs, graph.users):
        ring = {centre}
        for _ in range(min(depth, len(graph))):
            ring = {j for i in ring for j in neighbours[i]} - shown
            shown |= ring
    for user in graph.users[centre] if depth else ():
        if len(graph.inputs[user]) <= 3:  # not the hundreds of a wide `dot`
            shown.update(graph.inputs[user])
    return shown


def mean_size(numbers: Sequence[float], indices: Sequence[int]) -> float:
    return sum(abs(numbers[i]) / len(indices) for i in indices)


def data_rows(
    numeral: Numerals, box: Box, data: Sequence[float], now: Sequence[float] | None = None
) -> list[Row]:
    """The numbers of the forward pass, then whatever `now` says has changed since."""
    rows = number_rows(numeral, "data", data, box.outputs)
    if now is not None:
        moved = {i for i in box.nodes if not close(data[i], now[i], rel_tol=0)}
        if moved.intersection(box.outputs):
            ((_, text),) = number_rows(numeral, "data", now, box.outputs)
            rows.append(("changed to", text))
        elif moved:
            rows.append(("changed since", count(len(moved), "number")))
    return rows


def gradient_rows(
    numeral: Numerals, box: Box, grads: Sequence[float], in_full: bool = False
) -> list[Row]:
    rows = number_rows(numeral, "grad", grads, box.outputs) if box.has_gradient else []
    if box.parameters and (in_full or not box.brief):
        rows.append(("mean |param grad|", numeral(mean_size(grads, box.parameters))))
    return rows


def number_rows(
    numeral: Numerals, key: str, numbers: Sequence[float], indices: Sequence[int]
) -> list[Row]:
    """Where a box stands for many numbers, it shows their mean size."""
    if len(indices) > 1:
        return [(f"mean |{key}|", numeral(mean_size(numbers, indices)))]
    return [(key, numeral(numbers[i])) for i in indices]
