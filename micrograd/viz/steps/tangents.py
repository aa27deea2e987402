"""Forward mode as data: ∂node/∂x for one x, carried from x towards the result."""

from dataclasses import dataclass

from micrograd import ops
from micrograd.graph.reading import Node, takes_gradient
from micrograd.viz.diagram.naming import Names
from micrograd.viz.steps.formulas import formulas
from micrograd.viz.steps.recording import Flow
from micrograd.viz.text import aligned

HEADINGS = ["input", "rule", "its slope", "× local", "= contribution", "sum before", "→ after"]


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class TangentStep:
    """One node collecting its slope from its inputs. Its flows are worked out when asked for."""

    tangents: "Tangents"
    position: int  # of the node, in topological order

    @property
    def node(self) -> Node:
        return self.tangents.names.graph.nodes[self.position]

    @property
    def name(self) -> str:
        return self.tangents.names[self.position]

    @property
    def slope(self) -> float:
        return self.tangents.slopes[self.position]

    @property
    def flows(self) -> list[Flow]:
        """One for each input that depends on x. Here `upstream` is the input's own slope."""
        names, i = self.tangents.names, self.position
        rules, total, flows = formulas(names, i), 0.0, []
        for k, (j, local) in enumerate(zip(*names.operations.slopes(i))):
            if j in self.tangents.reached:
                node, slope = names.graph.nodes[j], self.tangents.slopes[j]
                formula = " = ".join([names.derivative(i, j), *rules[k : k + 1]])
                share = ops.chain.forward(slope, local)
                flows.append(
                    Flow(node, names[j], formula, slope, local, share, total, total + share, j)
                )
                total += share
        return flows

    def __repr__(self) -> str:
        table = aligned([HEADINGS, *(flow.cells() for flow in self.flows)])
        return "\n".join([self.tangents.names.definition(self.position), *table])


class Tangents:
    """The slope of every node with respect to node `x`, by the rules of the backward pass."""

    def __init__(self, names: Names, x: int) -> None:
        self.names, self.x, graph = names, x, names.graph
        self.slopes = [float(i == x) for i in range(len(graph))]
        self.reached = {x}  # the nodes that depend on x
        self.steps: list[TangentStep] = []
        open_to_gradients = takes_gradient(graph.nodes[x])
        for i in range(x + 1, len(graph)):
            is_cut = open_to_gradients and not takes_gradient(graph.nodes[i])
            if is_cut or self.reached.isdisjoint(graph.inputs[i]):
                continue
            for j, local in zip(*names.operations.slopes(i)):
                self.slopes[i] += ops.chain.forward(self.slopes[j], local)
            self.reached.add(i)
            self.steps.append(TangentStep(self, i))
