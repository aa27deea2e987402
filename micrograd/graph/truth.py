"""The true derivatives of a learner's graph, from its numbers and not from its rules."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from micrograd import ops
from micrograd.graph.op_names import UNARY, plain_name, recorded_name
from micrograd.graph.operations import close, identify
from micrograd.graph.reading import Graph, inputs_of, local_derivatives, takes_gradient
from micrograd.graph.rules import claimed_slopes, step_of, try_backward
from micrograd.graph.structure import Node, captured


@dataclass
class Truth:
    """Where an operation is in `unknown`, its class's own derivatives had to be taken on trust."""

    locals: list[tuple[Sequence[int], Sequence[float]]]  # as from local_derivatives, for each node
    grads: list[float]
    unknown: set[int]  # the nodes whose local derivatives cannot be known
    unsure: set[int]  # the nodes whose gradients depend on those


def true_gradients(graph: Graph) -> Truth:
    truth = Truth([], [0.0] * (len(graph) - 1) + [1.0], set(), set())
    for i, node in enumerate(graph.nodes):
        if graph.rules[i] or not graph.inputs[i]:
            truth.locals.append(local_derivatives(graph, i))
            continue
        distinct = tuple(dict.fromkeys(graph.inputs[i]))
        inputs = [graph.nodes[j] for j in graph.inputs[i]]
        slopes = _true_slopes(node, inputs)
        if slopes is None:
            truth.unknown.add(i)
            slopes = [math.nan] * len(distinct)
            with suppress(Exception):  # their rule may raise anything
                slopes = local_derivatives(graph, i)[1]
        truth.locals.append((distinct, slopes))
        if unlisted_inputs(node, inputs):  # the graph lacks a path, and it might lead anywhere
            truth.unknown.add(i)
            truth.unsure.update(range(len(graph) - 1))
    for i in reversed(range(len(graph))):
        for j, slope in zip(*truth.locals[i]):
            if takes_gradient(graph.nodes[j]):
                truth.grads[j] += ops.chain.forward(truth.grads[i], slope)
            if i in truth.unknown or i in truth.unsure:
                truth.unsure.add(j)
    return truth


def unlisted_inputs(node: Node, inputs: Sequence[Node]) -> list[Node]:
    """The nodes that this one's rule passes a gradient to, though they are not among its inputs."""
    listed = {id(x) for x in (node, *inputs)}
    others = [x for x in captured(node) if id(x) not in listed]
    if others and step_of(node):
        with suppress(Exception):
            grads = try_backward(node, others, 1.0, [0.0] * len(others))
            return [x for x, grad in zip(others, grads) if grad]
    return []


def _true_slopes(node: Node, inputs: Sequence[Node]) -> Sequence[float] | None:
    if candidates := identify(node, inputs):
        first = candidates[0].slopes
        return first if all(all(map(close, first, c.slopes)) for c in candidates) else None
    is_new = len(inputs) == 1 and plain_name(node) not in UNARY  # and not a tanh that is wrong
    return _measured_slope(node, float(inputs[0].data)) if is_new else None


def _measured_slope(node: Node, x: float) -> list[float] | None:
    """For a function that we do not know: run the method of that name again, on either side."""
    name, h = recorded_name(node), 1e-5 * max(abs(x), 1.0)
    with suppress(Exception):
        method = getattr(type(node), name.lower())
        low, at, high = (float(method(type(node)(x + step)).data) for step in (-h, 0.0, h))
        if at == node.data and math.isclose(at - low, high - at, rel_tol=1e-3):
            slope, claimed = (high - low) / (2 * h), claimed_slopes(node, inputs_of(node))[0]
            return [claimed if math.isclose(slope, claimed, rel_tol=1e-3) else slope]
    return None
