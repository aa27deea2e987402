"""The function under test: its graph, more runs of it, and the words for its faults."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from micrograd.graph.function_check.finite_differences import OUT_OF_DOMAIN
from micrograd.graph.readers import records, structure
from micrograd.graph.readers.reading import Graph, check_node
from micrograd.graph.readers.structure import Node, held_number, label_of, number_of

COARSENESS = {4: 2.0**29, 2: 2.0**42}  # how much coarser than float64, by size in bytes


class GradientError(AssertionError):
    """A wrong gradient: `node` is at fault, and gives `actual` in place of `expected`."""

    def __init__(
        self, message: str, node: Node = None, expected: float = math.nan, actual: float = math.nan
    ) -> None:
        super().__init__(message)
        self.node, self.expected, self.actual = node, expected, actual


@dataclass
class Nudge:
    """One more run of the function, with one input moved by `step`."""

    step: float
    result: float
    moves: list[float]  # of every node; none if the function built a different graph


Nudges = Callable[[float], list[Nudge]]  # from a step size to the runs on both sides


class Subject:
    def __init__(self, f: Callable[[], Node], inputs: list[Node], rtol: float) -> None:
        self.f, self.inputs, self.rtol = f, inputs, rtol
        self.y = f()
        check_node(self.y, "gradcheck, as the result of f,")
        if not math.isfinite(result := number_of(self.y)):
            raise ValueError(f"gradcheck needs a finite result, and f gives {result}.")
        if number_of(f()) != result:
            raise ValueError("f gives two results for one input. Switch off dropout, or seed it.")
        self.graph = Graph(self.y)
        self.nodes, self.shape = self.graph.nodes, self._shape(self.graph)
        self.data = [number_of(node) for node in self.nodes]
        self.rules = [self.graph.claimed(i) for i in range(len(self.nodes))]
        # A number of fewer than 8 bytes rounds more coarsely, and that is no fault of a rule.
        sizes = {getattr(held_number(x), "itemsize", 8) for x in self.nodes}
        self.coarseness = max(COARSENESS.get(size, 1.0) for size in sizes)
        if self.coarseness > 1:
            self.rtol = max(rtol, 1e-3)

    def nudges(self, x: Node, h: float) -> list[Nudge]:
        """The function at x + h and at x − h, where it is defined."""
        start, found = held_number(x), []
        attribute = structure.style_of(x).number
        for moved in (start + h, start - h):
            setattr(x, attribute, moved)
            try:
                graph = Graph(self.f())
                data = [number_of(node) for node in graph.nodes]
            except OUT_OF_DOMAIN:
                continue
            finally:
                setattr(x, attribute, start)
            moves = [new - old for new, old in zip(data, self.data)]
            if step := structure.as_float(moved - start):
                same = self._shape(graph) == self.shape
                found.append(Nudge(step, data[-1], moves if same else []))
        return found

    def weight(self, result: float, terms: float) -> float:
        """The size of the numbers whose rounding errors a result holds, as if they were floats."""
        return terms + (self.coarseness - 1) * (abs(result) + terms)

    def _shape(self, graph: Graph) -> object:
        operations = [rule and rule.name for rule in map(records.rule_of, graph.nodes)]
        return graph.inputs, operations, [graph.index.get(id(x)) for x in self.inputs]

    def name(self, node: Node) -> str:
        if label_of(node):
            return repr(label_of(node))
        for k, x in enumerate(self.inputs):
            if x is node:
                return f"input {k}"
        record = Graph(node).records[-1]
        kind = f"{record.name!r} node" if record.name else "leaf" if record.is_leaf else "node"
        return f"the {kind} holding {number_of(node):.6g}"

    def accusation(self, node: Node) -> str:
        i = self.graph.find(node)
        inputs, name = [f"{self.data[j]:.6g}" for j in self.graph.inputs[i]], self.graph.ops[i]
        at = ", ".join(inputs if len(inputs) <= 4 else [*inputs[:4], "…"])
        op = repr(name) if name else f"the node holding {number_of(node):.6g}"
        named = f" (node {label_of(node)!r})" if label_of(node) else ""
        return f"The backward rule of {op}{named} is wrong at ({at})."

    def blame(self, node: Node, what: str, expected: float, actual: float) -> GradientError:
        message = f"{self.accusation(node)} {what}: expected {expected:.6g}, got {actual:.6g}."
        return GradientError(message, node, expected, actual)

    def wrong_slope(self, node: Node, x: Node, expected: float, actual: float) -> GradientError:
        return self.blame(node, f"Its derivative with respect to {self.name(x)}", expected, actual)
