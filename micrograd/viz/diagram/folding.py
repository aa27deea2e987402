"""A diagram with one box for each neuron, or for each layer."""

import re
from collections import defaultdict

from micrograd.graph.readers.reading import Graph
from micrograd.viz.diagram.boxes import Box, Diagram, node_box
from micrograd.viz.diagram.grouping import AFTER, BEFORE, Place
from micrograd.viz.diagram.naming import Names
from micrograd.viz.diagram.parameters import Parameter
from micrograd.viz.diagram.textbook import as_in_a_textbook
from micrograd.viz.text import count, printable

FEW = 8  # in a diagram of neurons, up to this many inputs get a box each
PLUMBING = ("dot", "take", "where")  # never shown as a layer's activation


def folded(
    graph: Graph,
    names: Names,
    parameters: dict[int, Parameter],
    places: list[Place],
    by_neuron: bool,
) -> Diagram:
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
            boxes.append(node_box(graph, names, parameters, nodes[0]))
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
    as_in_a_textbook(diagram, names, parameters)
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
