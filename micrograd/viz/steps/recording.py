"""The backward pass as data: the engine's walk, with its gradients kept on the side."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from micrograd import ops
from micrograd.graph.reading import Graph, Node, local_derivatives, takes_gradient, try_backward
from micrograd.viz.diagram.naming import Names
from micrograd.viz.steps.formulas import formulas
from micrograd.viz.text import aligned, numeral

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
        return [self.name, self.formula, *map(numeral, numbers)]


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Step:
    """One node passing its gradient back. Its flows are worked out when asked for."""

    names: Names
    takes: Sequence[bool]  # for every node of the graph: does it take a gradient?
    position: int  # of the node, in topological order
    upstream: float
    inputs: Sequence[int]
    locals: Sequence[float]
    start: Sequence[float]  # their gradients as the step begins
    outcome: Sequence[float] | None  # as it ends, unless they simply gain upstream × local

    @property
    def node(self) -> Node:
        return self.names.graph.nodes[self.position]

    @property
    def name(self) -> str:
        return self.names[self.position]

    def contribution(self, k: int) -> float:
        return float(ops.chain.forward(self.upstream, self.locals[k]))

    def gains(self) -> Iterable[tuple[int, float]]:
        """What the step adds to the gradient of each input."""
        if self.outcome is None:
            return ((j, self.contribution(k)) for k, j in enumerate(self.inputs))
        return {j: b - a for j, a, b in zip(self.inputs, self.start, self.outcome)}.items()

    @property
    def flows(self) -> list[Flow]:
        """One for each input that takes a gradient."""
        names, rules = self.names, formulas(self.names, self.position)
        held, flows = dict(zip(self.inputs, self.start)), []
        for k, (j, local) in enumerate(zip(self.inputs, map(float, self.locals))):
            node, before = names.graph.nodes[j], held[j]
            if self.takes[j]:
                formula = " = ".join([names.derivative(self.position, j), *rules[k : k + 1]])
                share = self.contribution(k)
                held[j] = before + share if self.outcome is None else self.outcome[k]
                flows.append(
                    Flow(node, names[j], formula, self.upstream, local, share, before, held[j], j)
                )
        return flows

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
        inputs, slopes = local_derivatives(self.graph, i)
        upstream, start, outcome = grads[i], tuple(map(grads.__getitem__, inputs)), None
        if overwrite:
            outcome = [ops.chain.forward(upstream, local) for local in slopes]
        elif not self.graph.rules[i]:  # show what your code does, faults and all
            outcome = try_backward(nodes[i], [nodes[j] for j in inputs], upstream, start)
        if outcome is not None:
            for j, grad in zip(inputs, outcome):
                grads[j] = grad if takes[j] else 0.0
        elif upstream:
            for j, local in zip(inputs, slopes):
                if local and takes[j]:
                    grads[j] += upstream * local
        return Step(self.names, takes, i, upstream, inputs, slopes, start, outcome)


def recorded_data(graph: Graph) -> list[float]:
    """Each node's number as the forward pass saw it, even if `.data` has changed since."""
    recorded: dict[int, float] = {}
    for i, node in enumerate(graph.nodes):
        if graph.rules[i]:
            recorded.update(zip((i, *graph.inputs[i]), node._numbers))
    return [float(recorded.get(i, node.data)) for i, node in enumerate(graph.nodes)]
