"""Which layer and neuron made each node.

Layers leave no mark on the graph, so this works it out from the parameters. A node that applies
a weight belongs to the weight's neuron, and what follows stays there until the next weight.
"""

from collections import Counter
from typing import NamedTuple

from micrograd._support.arguments import ACTIVATIONS
from micrograd.graph.readers.reading import Graph
from micrograd.viz.diagram.parameters import Parameter


class Place(NamedTuple):
    layer: str
    neuron: str = ""  # empty where a layer mixes its neurons, as pooling and gates do


BEFORE, AFTER = Place("", "before"), Place("", "after")  # for the inputs, and for the loss


def places_of(graph: Graph, parameters: dict[int, Parameter]) -> list[Place]:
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
