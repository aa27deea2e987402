"""A node's gradient as a sum over the nodes that use it."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass

from micrograd.graph.readers.reading import Graph
from micrograd.graph.readers.sweep import gradients
from micrograd.viz.diagram.boxes import Box
from micrograd.viz.steps.flows import Flow, Step
from micrograd.viz.steps.passes import BackwardPass
from micrograd.viz.text import Numerals, TextResult, columns

MOST_TERMS = 8  # a longer sum ends in "… (3 more)"


@dataclass(repr=False)
class ChainRule(TextResult):
    """`total` is the sum of the contributions in `flows`, which come from `users` in turn."""

    users: list[Step]
    flows: list[Flow]
    total: float
    lines: list[str]

    def __str__(self) -> str:
        return "\n".join(self.lines)


def chain_rules(right: BackwardPass, wanted: Container[int]) -> dict[int, ChainRule]:
    """The sum for each of the `wanted` nodes."""
    terms: dict[int, list[tuple[Step, Flow]]] = defaultdict(list)
    for step in right.steps:
        if any(j in wanted for j in step.inputs):
            for flow in step.flows:
                terms[flow.position].append((step, flow))
    return {i: _sum(right, i, terms[i]) for i in range(len(right.graph)) if i in wanted}


def _sum(right: BackwardPass, i: int, terms: list[tuple[Step, Flow]]) -> ChainRule:
    names, root, total = right.names, len(right.graph) - 1, right.grads[i]
    left = names.derivative(root, i)
    if not right.takes[i]:
        lines = [f"{names[i]} is a constant here: it takes no gradient."]
    elif i == root:
        lines = [f"{left} = 1, because {names[i]} changes exactly as fast as itself."]
    else:
        symbols = [
            f"{names.derivative(root, step.position)} · {names.derivative(step.position, i)}"
            for step, _ in terms
        ]
        lines = summed(names.numeral, left, symbols, [flow for _, flow in terms], total)
    return ChainRule([step for step, _ in terms], [flow for _, flow in terms], total, lines)


def slopes_through(graph: Graph, box: Box) -> dict[int, float]:
    """∂output/∂node for the nodes in a box with one output, and for those that feed it."""
    return gradients(graph, of=box.outputs[0], order=reversed(box.nodes))


def summed(
    numeral: Numerals, left: str, symbols: list[str], flows: list[Flow], total: float
) -> list[str]:
    products = [f"{numeral.factor(f.upstream)} × {numeral.factor(f.local)}" for f in flows]
    return equation(left, [symbols, products, [numeral(total)]])


def equation(left: str, sums: list[list[str]]) -> list[str]:
    """left = each sum in turn, with the equals signs lined up."""
    lines: list[str] = []
    for terms in filter(None, sums):
        if len(terms) > MOST_TERMS:
            terms = [*terms[:MOST_TERMS], f"… ({len(terms) - MOST_TERMS:,} more)"]
        lines.append(f"{' ' * columns(left) if lines else left} = {' + '.join(terms)}")
    return lines
