"""The backward pass as data: the engine's walk, with its gradients kept on the side."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from micrograd import ops
from micrograd.graph.reading import Node, takes_gradient
from micrograd.viz.diagram.naming import Names
from micrograd.viz.steps.formulas import formulas
from micrograd.viz.steps.forward_pass import first_misfit
from micrograd.viz.text import aligned, numeral

HEADINGS = ["input", "rule", "upstream", "× local", "= contribution", "grad before", "→ after"]


@dataclass(frozen=True, slots=True)
class Flow:
    """What one step hands to one input: upstream × local = contribution."""

    input: Node
    name: str
    formula: str  # ∂o/∂n = 1 − o²; only the left side if the rule cannot be written down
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
    waiting: frozenset[int] = frozenset()  # places among the inputs that another step serves
    overwrites: bool = False

    @property
    def node(self) -> Node:
        return self.names.graph.nodes[self.position]

    @property
    def name(self) -> str:
        return self.names[self.position]

    @property
    def served(self) -> list[int]:
        """The inputs that it passes a gradient to, each once."""
        now = (j for k, j in enumerate(self.inputs) if k not in self.waiting)
        return [j for j in dict.fromkeys(now) if self.takes[j]]

    def uses(self, j: int) -> list[int]:
        """Where node `j` stands among the inputs; in a + a, twice."""
        return [k for k, at in enumerate(self.inputs) if at == j and k not in self.waiting]

    def contribution(self, k: int) -> float:
        return float(ops.chain.forward(self.upstream, self.locals[k]))

    def expected(self, j: int) -> float:
        """The gradient with which the chain rule leaves input `j`."""
        own = self.uses(j)
        return sum(map(self.contribution, own), self.start[own[0]])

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
        last = {j: k for k, j in enumerate(self.inputs) if k not in self.waiting}
        for k, (j, local) in enumerate(zip(self.inputs, map(float, self.locals))):
            if self.takes[j] and k not in self.waiting:
                node, before, share = names.graph.nodes[j], held[j], self.contribution(k)
                formula = " = ".join([names.derivative(self.position, j), *rules[k : k + 1]])
                held[j] = share if self.overwrites else before + share
                if self.outcome is not None and k == last[j]:
                    held[j] = self.outcome[k]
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
        grads, takes = self.grads, self.takes
        inputs, slopes = self.names.operations.slopes(i)
        upstream, start = grads[i], tuple(map(grads.__getitem__, inputs))
        if overwrite:
            for j, local in zip(inputs, slopes):
                grads[j] = ops.chain.forward(upstream, local) if takes[j] else 0.0
            outcome = [grads[j] for j in inputs]
            return Step(
                self.names, takes, i, upstream, inputs, slopes, start, outcome, overwrites=True
            )
        if upstream:
            for j, local in zip(inputs, slopes):
                if local and takes[j]:
                    grads[j] += upstream * local
        return Step(self.names, takes, i, upstream, inputs, slopes, start, None)


def unchecked(names: Names) -> str:
    """A warning if some operation of a class of your own is unknown, so its rule was trusted."""
    if not (unknown := sorted(names.operations.truth.unknown)):
        return ""
    others = f" and {len(unknown) - 1:,} more" * (len(unknown) > 1)
    cause = first_misfit(names) or "The numbers do not point to one known operation."
    return (
        f"The derivatives of {names.definition(unknown[0])}{others} cannot be checked, so your "
        f"own rule was taken on trust. {cause}"
    )
