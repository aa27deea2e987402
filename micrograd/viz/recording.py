"""The backward pass as data: the engine's walk, with its gradients kept on the side."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from micrograd import ops
from micrograd.inspection import Node, local_derivatives, rule_of, takes_gradient, try_backward
from micrograd.viz.formulas import formulas
from micrograd.viz.naming import Names
from micrograd.viz.text import aligned, number

HEADINGS = ["input", "rule", "upstream", "× local", "= contribution", "grad before", "→ after"]


@dataclass(frozen=True, slots=True)
class Flow:
    """What one step hands to one input: upstream × local = contribution."""

    input: Node
    name: str
    formula: str  # ∂o/∂n = 1 − o²; only the left side for a hand-written `_backward`
    upstream: float
    local: float
    contribution: float
    before: float  # the input's gradient
    after: float
    position: int  # of the input, in topological order

    def cells(self) -> list[str]:
        numbers = self.upstream, self.local, self.contribution, self.before, self.after
        return [self.name, self.formula, *map(number, numbers)]


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Step:
    """One node passing its gradient back. The sequences hold one entry for each input."""

    names: Names
    position: int  # of the node, in topological order
    upstream: float
    inputs: Sequence[int]
    locals: Sequence[float]
    before: Sequence[float | None]  # None for a constant, which takes no gradient
    after: Sequence[float]

    @property
    def node(self) -> Node:
        return self.names.graph.nodes[self.position]

    @property
    def name(self) -> str:
        return self.names[self.position]

    @property
    def flows(self) -> list[Flow]:
        """One for each input that takes a gradient."""
        names, rules = self.names, formulas(self.names, self.position)
        return [
            Flow(
                input=names.graph.nodes[j],
                name=names[j],
                formula=" = ".join([names.derivative(self.position, j), *rules[k : k + 1]]),
                upstream=self.upstream,
                local=float(self.locals[k]),
                contribution=ops.chain.forward(self.upstream, self.locals[k]),
                before=before,
                after=self.after[k],
                position=j,
            )
            for k, (j, before) in enumerate(zip(self.inputs, self.before))
            if before is not None
        ]

    def __repr__(self) -> str:
        table = aligned([HEADINGS, *(flow.cells() for flow in self.flows)])
        return "\n".join([self.names.definition(self.position), *table])


class Recording:
    """Run the nodes in `order`, from the gradients in `start`. No `.grad` changes."""

    def __init__(
        self,
        names: Names,
        order: Iterable[int] | None = None,
        start: dict[int, float] | None = None,
        overwrite: bool = False,
    ) -> None:
        self.names, self.graph = names, names.graph
        self.start = {**(start or {}), len(self.graph) - 1: 1.0}
        self.takes = [takes_gradient(node) for node in self.graph.nodes]
        self.grads = [self.start.get(i, 0.0) for i in range(len(self.graph))]
        if order is None:
            order = filter(self.passes_back, reversed(range(len(self.graph))))
        self.steps = [self._step(i, overwrite) for i in order]

    def passes_back(self, i: int) -> bool:
        return self.takes[i] and bool(self.graph.inputs[i])

    def _step(self, i: int, overwrite: bool) -> Step:
        grads, takes, nodes = self.grads, self.takes, self.graph.nodes
        upstream = grads[i]
        inputs, slopes = local_derivatives(self.graph, i)
        watched = None
        if not (overwrite or rule_of(nodes[i])):  # show what your code does, faults and all
            start = [grads[j] for j in inputs]
            watched = iter(try_backward(nodes[i], [nodes[j] for j in inputs], upstream, start))
        before, after = [], []
        for j, local in zip(inputs, slopes):
            before.append(grads[j] if takes[j] else None)
            contribution = upstream * local if upstream and local else 0.0
            result = contribution if overwrite else grads[j] + contribution
            if watched:
                result = next(watched)
            if takes[j]:
                grads[j] = result
            after.append(result)
        return Step(self.names, i, upstream, inputs, slopes, before, after)


def recorded_data(names: Names) -> list[float]:
    """Each node's number as the forward pass saw it, even if `.data` has changed since."""
    graph = names.graph
    data = [float(node.data) for node in graph.nodes]
    for i, node in enumerate(graph.nodes):
        if graph.inputs[i] and rule_of(node):
            for j, x in zip((i, *graph.inputs[i]), node._numbers):
                data[j] = x
    return data
