"""A diagram with one box for each neuron, or for each layer.

Layers leave no mark on the graph, so this works them out from the parameters. A node that applies
a weight belongs to the weight's neuron, and what follows stays there until the next weight. A small
network is drawn as in a textbook: with its weights on the edges, and the loss as a formula.
"""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from typing import NamedTuple

from micrograd import ops
from micrograd._support.arguments import ACTIVATIONS
from micrograd.graph.readers.reading import Graph
from micrograd.viz.diagram.boxes import Box, Diagram, Weight, node_box
from micrograd.viz.diagram.formulas import written_out
from micrograd.viz.diagram.naming import Names, Parameter, Parameters
from micrograd.viz.text import count, printable

FEW = 8  # in a diagram of neurons, up to this many inputs get a box each
PLUMBING = ("dot", "take", "where")  # never shown as a layer's activation
MOST_WEIGHTS = 40
WIDEST_LINE, MOST_LINES = 26, 10  # of the loss's formula

Term = tuple[int, int | None]  # a weight and the input that it multiplies; a bias has none


class Place(NamedTuple):
    layer: str
    neuron: str = ""  # empty where a layer mixes its neurons, as pooling and gates do


BEFORE, AFTER = Place("", "before"), Place("", "after")  # for the inputs, and for the loss


def places_of(graph: Graph, parameters: Parameters) -> list[Place]:
    """Which layer and neuron made each node."""
    homes = {i: Place(p.layer, p.neuron) for i, p in parameters.items()}
    weighted = _weighted_nodes(graph, homes)
    inside = set(weighted)  # the weighted nodes, and all that they were made from
    for i in reversed(range(len(graph))):
        if i in inside:
            inside.update(graph.inputs[i])

    places = homes | weighted
    uses = Counter(j for i, inputs in enumerate(graph.inputs) if i not in inside for j in inputs)
    sums = set(weighted)  # weighted sums that may yet gain a term or an activation
    for i, inputs in enumerate(graph.inputs):
        sources = [] if i in places else [j for j in inputs if j in places]
        if not sources:
            continue
        latest = places[max(sources)]
        one_neuron = all(places[j] == latest for j in sources)
        if i in inside:
            places[i] = latest if one_neuron else Place(latest.layer)
            continue
        places[i] = AFTER  # unless it finishes a neuron of the last layer
        if one_neuron and all(j in sums and uses[j] == 1 for j in sources):
            op = graph.ops[i]
            if op == "+" and any(j in weighted and graph.ops[j] == "*" for j in sources):
                places[i] = latest
                sums.add(i)
            elif op.lower() in ACTIVATIONS:
                places[i] = latest

    # A node with no place yet is an input if a weight multiplies it, or else joins its user.
    loose = set(range(len(graph))) - places.keys()
    for i in reversed(range(len(graph))):
        for j in loose.intersection(graph.inputs[i]):
            if i in weighted:
                places[j] = BEFORE
            else:
                places.setdefault(j, places[i])
    return [places[i] for i in range(len(graph))]


def _weighted_nodes(graph: Graph, homes: dict[int, Place]) -> dict[int, Place]:
    """The nodes that apply a parameter to an input. A penalty such as p * p is not one of them."""
    found: dict[int, Place] = {}
    for i, inputs in enumerate(graph.inputs):
        op = graph.ops[i]
        if op not in ("dot", "*", "+", "take") or homes.keys().isdisjoint(inputs):
            continue
        weight = next(j for j in inputs if j in homes)
        if op == "dot" and len(inputs) % 2 and inputs[-1] in homes:
            weight = inputs[-1]  # go by the bias, as the others may belong to an embedding
        if all(j in homes and homes[j].layer == homes[weight].layer for j in inputs):
            continue
        if inputs[: len(inputs) // 2] == inputs[len(inputs) // 2 :]:  # dot(ps, ps)
            continue
        if op == "*" and inputs[0] in found and weight in graph.inputs[inputs[0]]:  # 0.1 * p * p
            del found[inputs[0]]
            continue
        found[i] = homes[weight]
    return found


def folded(names: Names, parameters: Parameters, places: list[Place], by_neuron: bool) -> Diagram:
    graph = names.graph
    members: dict[Place, list[int]] = defaultdict(list)
    for i, place in enumerate(places):
        members[place if by_neuron or not place.layer else Place(place.layer)].append(i)
    groups: list[tuple[Place | None, list[int]]] = []
    for place, nodes in members.items():
        if place == BEFORE and len(nodes) <= (FEW if by_neuron else 1):
            groups += [(None, [i]) for i in nodes]
        else:
            groups.append((place, nodes))
    groups.sort(key=lambda group: -1 if group[0] == BEFORE else group[1][-1])  # inputs first
    box_of = {i: b for b, (_, nodes) in enumerate(groups) for i in nodes}

    edges, exported = [], {len(graph) - 1}
    for b, (_, nodes) in enumerate(groups):
        used = set[int]().union(*(graph.inputs[i] for i in nodes)).difference(nodes)
        exported |= used
        edges += [(a, b) for a in sorted({box_of[j] for j in used})]

    boxes = []
    for home, nodes in groups:
        if home is None:
            boxes.append(node_box(names, parameters, nodes[0]))
            continue
        outputs = [i for i in nodes if i in exported]
        box = Box("group", home.neuron or home.layer, "", nodes=nodes)
        box.outputs = [i for i in outputs if i not in parameters] or outputs
        box.has_gradient = any(graph.records[i].takes_gradient for i in box.outputs)
        if home == BEFORE:
            box.kind, box.name = "leaf" if box.has_gradient else "constant", "inputs"
            box.notes = [count(len(box.outputs), "number")]
        elif home == AFTER:
            box.kind, box.name = "computed", names.given.get(len(graph) - 1, "result")
            box.notes = [f"{count(len(nodes), 'node')} folded"]
        else:
            _describe(box, graph, [(i, parameters[i]) for i in nodes if i in parameters], by_neuron)
        box.title = box.title or box.name
        boxes.append(box)
    columns = _columns(graph, [places[nodes[0]] for _, nodes in groups], boxes) if by_neuron else []
    diagram = Diagram(boxes, edges, box_of, folded=True, columns=columns)
    _as_in_a_textbook(diagram, names, parameters)
    return diagram


def _columns(graph: Graph, homes: list[Place], boxes: list[Box]) -> list[list[int]]:
    """The inputs in the order of their use, and each layer's neurons in the order of the model."""

    def numbers(b: int) -> list[int]:
        return [int(digits) for digits in re.findall(r"\d+", homes[b].neuron)]

    layers: dict[str, list[int]] = defaultdict(list)
    for b, (home, box) in enumerate(zip(homes, boxes)):
        if box.brief or (home == BEFORE and not graph.inputs[box.nodes[-1]]):
            layers[re.sub(r"\d+\]?$", "", home.neuron)].append(b)
    return [sorted(column, key=numbers) for column in layers.values() if len(column) > 1]


def _short(name: str) -> str:
    """
    >>> _short("layers.0.neurons.12"), _short("head.neurons.1"), _short("body.layers.2[3]")
    ('L0.n12', 'head.n1', 'body.L2[3]')
    """
    return re.sub(r"\bneurons\.(?=\d)", "n", re.sub(r"\blayers\.(?=\d)", "L", name))


def _describe(box: Box, graph: Graph, own: list[tuple[int, Parameter]], by_neuron: bool) -> None:
    box.parameters = [i for i, _ in own if graph.records[i].takes_gradient]
    last_ops = dict.fromkeys(printable(graph.ops[i]) for i in box.outputs)
    ending = ", ".join(op for op in last_ops if op[:1].isalpha() and op not in PLUMBING)
    if not own:
        box.notes = [f"{count(len(box.nodes), 'node')} folded"]
        return
    size = count(len(own), "parameter")
    if frozen := len(own) - len(box.parameters):
        size += f", {frozen:,} frozen"
    what = "neuron" if by_neuron else own[0][1].kind
    box.notes = [f"{what} → {ending}" if ending else what, size]
    if len(box.outputs) > 1:
        box.notes.append(count(len(box.outputs), "output"))
    if by_neuron:
        box.brief, box.details = True, f"{box.name}: {', '.join(box.notes)}"
        box.name, box.notes = _short(box.name), [] if box.parameters else ["frozen"]
        box.title = f"{box.name} {ending}".strip()


def _as_in_a_textbook(diagram: Diagram, names: Names, parameters: Parameters) -> None:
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
        formula = written_out(names, last.nodes, boxes)
        lines = [part for line in formula for part in _wrapped(line)]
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


def _terms(graph: Graph, box: Box, parameters: Parameters) -> list[Term]:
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
