"""A node's gradient as a sum over the nodes that use it."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass

from micrograd import ops
from micrograd.viz.diagram.boxes import Box
from micrograd.viz.diagram.operations import Operations
from micrograd.viz.steps.recording import Flow, Recording, Step
from micrograd.viz.text import Report, columns, factor, numeral

MOST_TERMS = 8  # that are written out


@dataclass(repr=False)
class ChainRule(Report):
    """`total` is the sum of the contributions in `flows`, which come from `users` in turn."""

    users: list[Step]
    flows: list[Flow]
    total: float
    lines: list[str]

    def __str__(self) -> str:
        return "\n".join(self.lines)


def chain_rules(recording: Recording, wanted: Container[int]) -> dict[int, ChainRule]:
    """The sum for each of the `wanted` nodes."""
    terms: dict[int, list[tuple[Step, Flow]]] = defaultdict(list)
    for step in recording.steps:
        if any(j in wanted for j in step.inputs):
            for flow in step.flows:
                terms[flow.position].append((step, flow))
    return {i: _sum(recording, i, terms[i]) for i in range(len(recording.graph)) if i in wanted}


def _sum(recording: Recording, i: int, terms: list[tuple[Step, Flow]]) -> ChainRule:
    names, root, total = recording.names, len(recording.graph) - 1, recording.grads[i]
    left = names.derivative(root, i)
    if not recording.takes[i]:
        lines = [f"{names[i]} is a constant here: it takes no gradient."]
    elif i == root:
        lines = [f"{left} = 1, because {names[i]} changes exactly as fast as itself."]
    else:
        symbols = [
            f"{names.derivative(root, step.position)} · {names.derivative(step.position, i)}"
            for step, _ in terms
        ]
        products = [f"{factor(flow.upstream)} × {factor(flow.local)}" for _, flow in terms]
        lines = equation(left, [written_sum(symbols), written_sum(products)], total)
    return ChainRule([step for step, _ in terms], [flow for _, flow in terms], total, lines)


def slopes_through(operations: Operations, box: Box) -> dict[int, float]:
    """∂output/∂node for the nodes in a box with one output, and for those that feed it."""
    slopes = {box.outputs[0]: 1.0}
    for i in reversed(box.nodes):
        if i in slopes and operations.graph.inputs[i]:
            for j, local in zip(*operations.slopes(i)):
                slopes[j] = slopes.get(j, 0.0) + ops.chain.forward(slopes[i], local)
    return slopes


def written_sum(terms: list[str]) -> str:
    extra = len(terms) - MOST_TERMS
    return " + ".join(terms[:MOST_TERMS] + [f"… ({extra:,} more)"] * (extra > 0))


def equation(left: str, sides: list[str], total: float) -> list[str]:
    """left = each side in turn = total, with the equals signs lined up."""
    first, *others = [*filter(None, sides), numeral(total)]
    return [f"{left} = {first}", *(f"{' ' * columns(left)} = {side}" for side in others)]
