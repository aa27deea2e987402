"""A small network as a textbook draws it: weights on the edges, and the loss as a formula."""

import re
import textwrap
from collections.abc import Container, Iterator

from micrograd import ops
from micrograd.graph.readers.reading import Graph
from micrograd.viz.diagram.boxes import Box, Diagram, Weight
from micrograd.viz.diagram.formulas import written_out
from micrograd.viz.diagram.naming import Names
from micrograd.viz.diagram.parameters import Parameter

MOST_WEIGHTS = 40
WIDEST_LINE, MOST_LINES = 26, 10  # of the loss's formula

Term = tuple[int, int | None]  # a weight and the input that it multiplies; a bias has none


def as_in_a_textbook(diagram: Diagram, names: Names, parameters: dict[int, Parameter]) -> None:
    """Label the weights of a small diagram, if each neuron is activation(Σ weight × x + bias)."""
    graph, boxes = names.graph, diagram.boxes
    neurons = {b: _terms(graph, box, parameters) for b, box in enumerate(boxes) if box.brief}
    sources = [x for terms in neurons.values() for _, x in terms if x is not None]
    if not (all(neurons.values()) and 0 < len(sources) <= MOST_WEIGHTS):
        return
    inputs = [boxes[diagram.box_of[x]] for x in sources if diagram.box_of[x] not in neurons]
    if any(len(box.nodes) > 1 for box in inputs) or _skips_a_layer(diagram, neurons):
        return
    for box in inputs:
        box.notes = box.notes or ["input"]
    for b, terms in neurons.items():
        box = boxes[b]
        name = names.given.get(box.outputs[0], box.name)
        box.name, box.title = name, name + box.title.removeprefix(box.name)
        for w, x in sorted(terms, key=lambda term: term[1] is None):
            given = "" if names[w] == parameters[w].name else names[w]
            if x is None:
                box.weights.append(Weight(w, f"bias {given}".strip(), None))
            else:
                box.weights.append(Weight(w, given or parameters[w].short, diagram.box_of[x]))
    last = boxes[diagram.box_of[len(graph) - 1]]
    if not last.brief and len(last.nodes) <= 10 * MOST_LINES:
        known = {box.outputs[0]: box.name for box in boxes if len(box.outputs) == 1}
        lines = written_out(names, last.nodes, known)
        lines = [part for line in lines for part in _wrapped(line)]
        last.notes = lines if len(lines) <= MOST_LINES else last.notes


def _skips_a_layer(diagram: Diagram, neurons: Container[int]) -> bool:
    """True if an edge skips a layer. Drawn straight, it would run through other boxes."""
    depth = [0] * len(diagram.boxes)
    for a, b in diagram.edges:
        depth[b] = max(depth[b], depth[a] + 1)
    return any(depth[b] > depth[a] + 1 for a, b in diagram.edges if b in neurons)


def _wrapped(line: str) -> list[str]:
    """The formula on short lines. A sum is broken only before a plus sign."""
    line = re.sub(r" (?!\+ )", "\0", line) if "+" in line else line
    parts = textwrap.wrap(line, WIDEST_LINE, break_long_words=False, break_on_hyphens=False)
    return [part.replace("\0", " ") for part in parts]


def _terms(graph: Graph, box: Box, parameters: dict[int, Parameter]) -> list[Term]:
    """The terms of a neuron's weighted sum. There are none if the box computes anything else."""
    if len(box.outputs) != 1 or len(box.nodes) > 10 * MOST_WEIGHTS:
        return []
    own, (top,) = set(box.nodes), box.outputs
    if any(len(graph.users[i]) > 1 for i in own - {top} if graph.inputs[i]):
        return []
    if len(graph.inputs[top]) == 1 and graph.ops[top].isalpha():  # the activation, in its title
        (top,) = graph.inputs[top]

    def pairs(i: int) -> Iterator[Term]:
        op, operands, n = graph.records[i].op, graph.records[i].operands, len(graph.inputs[i]) // 2
        if op is ops.add and i in own and len(set(operands)) == 2:
            for j in operands:
                yield from pairs(j)
        elif op in (ops.mul, ops.dot) and i in own:
            for a, b in zip(operands[:n], operands[n:]):
                yield (a, b) if a in parameters else (b, a)
            for bias in operands[2 * n :]:
                yield from pairs(bias)
        elif i in parameters or not (graph.records[i].is_leaf and graph.data[i] == 0 and i in own):
            yield i, None  # a bias; the 0 that sum() starts from is left out

    terms = list(pairs(top))
    inputs = [x for _, x in terms]
    is_plain = all(w in parameters and w in own and x not in own for w, x in terms)
    return terms if is_plain and len(set(inputs)) == len(inputs) else []
