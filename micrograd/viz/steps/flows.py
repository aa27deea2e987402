"""A step is one node's turn in a pass, and a flow is what goes along one of its edges.

The chain rule makes a node's gradient the sum of the flows into it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from micrograd import ops
from micrograd.graph.readers.reading import Node
from micrograd.viz.diagram.formulas import formulas
from micrograd.viz.diagram.naming import Names
from micrograd.viz.text import Numerals, TextResult, aligned, columns

HEADINGS = ["input", "rule", "upstream", "× local", "= contribution", "grad before", "→ after"]
MOST_TERMS = 8  # a longer sum ends in "… (3 more)"


class Flow(NamedTuple):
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

    def cells(self, numeral: Numerals) -> list[str]:
        numbers = self.upstream, self.local, self.contribution, self.before, self.after
        return [self.name, self.formula, *map(numeral, numbers)]


def flow_to(
    names: Names, j: int, formula: str, upstream: float, local: float, before: float
) -> Flow:
    node, share = names.graph.nodes[j], float(ops.chain.forward(upstream, local))
    return Flow(node, names[j], formula, upstream, float(local), share, before, before + share, j)


@dataclass(slots=True, repr=False, eq=False)
class BaseStep:
    """What the steps of both modes share. Their flows are worked out when asked for."""

    names: Names
    position: int  # of the node, in topological order
    headings = HEADINGS

    @property
    def node(self) -> Node:
        return self.names.graph.nodes[self.position]

    @property
    def name(self) -> str:
        return self.names[self.position]

    @property
    def flows(self) -> list[Flow]:
        raise NotImplementedError

    def __repr__(self) -> str:
        table = aligned([self.headings, *(flow.cells(self.names.numeral) for flow in self.flows)])
        return "\n".join([self.names.definition(self.position), *table])


@dataclass(slots=True, repr=False, eq=False)
class Step(BaseStep):
    """One node passing its gradient back."""

    upstream: float
    inputs: Sequence[int]
    locals: Sequence[float]
    start: Sequence[float]  # the inputs' gradients as the step begins
    outcome: Sequence[float] | None = None  # and as it ends; None if each gains upstream × local
    waiting: frozenset[int] = frozenset()  # indices of the inputs left to another step
    overwrites: bool = False

    @property
    def served(self) -> list[int]:
        """The inputs that it passes a gradient to, each once."""
        now = (j for k, j in enumerate(self.inputs) if k not in self.waiting)
        return [j for j in dict.fromkeys(now) if self.names.graph.records[j].takes_gradient]

    def uses(self, j: int) -> list[int]:
        """The indices at which node `j` is an input. In a + a there are two."""
        return [k for k, at in enumerate(self.inputs) if at == j and k not in self.waiting]

    def contribution(self, k: int) -> float:
        return float(ops.chain.forward(self.upstream, self.locals[k]))

    def expected(self, j: int) -> float:
        """The gradient that input `j` should have after this step."""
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
        rules, served = formulas(self.names, self.position), set(self.served)
        held, flows = dict(zip(self.inputs, self.start)), []
        last = {j: k for k, j in enumerate(self.inputs) if k not in self.waiting}
        for k, j in enumerate(self.inputs):
            if j in served and k not in self.waiting:
                flow = flow_to(self.names, j, rules[k], self.upstream, self.locals[k], held[j])
                held[j] = flow.contribution if self.overwrites else flow.after
                if self.outcome is not None and k == last[j]:
                    held[j] = self.outcome[k]
                flows.append(flow._replace(after=held[j]))
        return flows


def step_rows(steps: Sequence[BaseStep], marked: int | None = None) -> list[list[str]]:
    """A row for each flow. The first of each step has the step's number and its node."""
    rows = []
    for k, step in enumerate(steps):
        lead = [f"{k} ✗" if k == marked else str(k), step.names.definition(step.position)]
        for flow in step.flows:
            rows.append([*lead, *flow.cells(step.names.numeral)])
            lead = ["", ""]
    return rows


@dataclass(repr=False)
class ChainRule(TextResult):
    """`total` is the sum of the contributions in `flows`, which come from `users` in turn."""

    users: list[Step]
    flows: list[Flow]
    total: float
    lines: list[str]

    def __str__(self) -> str:
        return "\n".join(self.lines)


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
