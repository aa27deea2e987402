"""What each node computed, and its true local derivatives, whichever class made it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from micrograd import ops
from micrograd.engine import Value
from micrograd.graph.op_names import BINARY, SYMBOLS, UNARY
from micrograd.graph.operations import UNDEFINED, close, identify, maker
from micrograd.graph.reading import Graph, is_node, local_derivatives
from micrograd.graph.remaking import remade
from micrograd.graph.truth import Truth, true_gradients
from micrograd.ops import Op
from micrograd.viz.text import printable


class Operation(NamedTuple):
    op: Op
    inputs: Sequence[int]  # in the order in which `op` takes them
    numbers: Sequence[float]  # the result, the inputs, then any exponent that has no node


class Misfit(NamedTuple):
    """A node does not hold what its operation gives."""

    name: str
    inputs: Sequence[int]
    result: float  # that it should hold
    cause: str
    is_fault: bool = False  # of the class's forward rule


class Operations:
    """Our Values record their Op. For another class it is the Op that fits the numbers, if any."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.hand_written = [i for i, own in enumerate(graph.inputs) if own and not graph.rules[i]]
        self.data = recorded_data(graph)
        self.misfits: dict[int, Misfit] = {}
        self.strays: list[int] = []  # nodes that have no name, and that no operation explains
        self._fitted = {i: self._fit(i) for i in self.hand_written}

    def __getitem__(self, i: int) -> Operation | None:
        if (rule := self.graph.rules[i]) and self.graph.inputs[i]:
            return Operation(rule, self.graph.inputs[i], self.graph.nodes[i]._numbers)
        return self._fitted.get(i)

    def recorded(self, i: int) -> dict[int, float]:
        """The numbers of a node and its inputs. A leaf may have held others for other users."""
        if operation := self[i]:
            return dict(zip((i, *operation.inputs), operation.numbers))
        return {j: self.data[j] for j in (i, *self.graph.inputs[i])}

    @cached_property
    def truth(self) -> Truth:
        return true_gradients(self.graph) if self.hand_written else Truth([], [], set(), set())

    def slopes(self, i: int) -> tuple[Sequence[int], Sequence[float]]:
        """The inputs of node `i`, and the true ∂node/∂input for each."""
        if i not in self._fitted:
            return local_derivatives(self.graph, i)
        if fitted := self._fitted[i]:
            return fitted.inputs, fitted.op.derivatives(*fitted.numbers)[: len(fitted.inputs)]
        return self.truth.locals[i]

    def _fit(self, i: int) -> Operation | None:
        nodes, inputs = self.graph.nodes, self.graph.inputs[i]
        candidates = identify(nodes[i], [nodes[j] for j in inputs])
        if len({candidate.name for candidate in candidates}) > 1:
            return None
        named = self._readings(i, candidates[0].name if candidates else self.graph.ops[i])
        results = []
        for reading in named:
            with suppress(*UNDEFINED):
                results.append((reading, float(reading.op.forward(*reading.numbers[1:]))))
                slopes = dict.fromkeys(inputs, 0.0)
                for j, slope in zip(reading.inputs, reading.op.derivatives(*reading.numbers)):
                    slopes[j] += slope
                agrees = all(all(map(close, slopes.values(), c.slopes)) for c in candidates)
                if candidates and agrees and close(results[-1][1], self.data[i]):
                    return reading
        if not candidates and (misfit := self._misfit(i, results)):
            self.misfits[i] = misfit
        return None

    def _misfit(self, i: int, results: list[tuple[Operation, float]]) -> Misfit | None:
        """Why nothing fits. `results` are those of the operation that the node is named after."""
        nodes, name = self.graph.nodes, self.graph.ops[i]
        made = maker(nodes[i], [nodes[j] for j in self.graph.inputs[i]])
        if made and not close(made.result, self.data[i]):
            inputs = [self.graph.find(x) for x in made.operands if is_node(x)]
            cause = f"The forward rule of {made.name} is wrong."
            return Misfit(made.name, inputs, made.result, cause, is_fault=True)
        if not (name or made):
            self.strays.append(i)
        if not results or any(close(result, self.data[i]) for _, result in results):
            return None
        (op, order, numbers), result = results[0]
        operands = [*(nodes[j] for j in order), *numbers[1 + len(order) :]]
        cause = "Its forward rule is wrong, or a .data has changed."
        if made:
            cause = f"It was made by {made.name}, and records the wrong name."
        elif not isinstance(nodes[i], Value) and remade(nodes[i], op.name.lower(), operands):
            cause = "A .data has changed since the forward pass: run that again."
        return Misfit(printable(name), order, result, cause)

    def _readings(self, i: int, name: str) -> list[Operation]:
        """What an operation of this name could be. A set of inputs has lost their order."""
        inputs, name = self.graph.inputs[i], SYMBOLS.get(name.lower(), name.lower())

        def reading(op: Op, order: Sequence[int], *constants: float) -> Operation:
            return Operation(op, order, [*(self.data[j] for j in (i, *order)), *constants])

        if len(inputs) == 2 and name in BINARY:
            return [reading(BINARY[name], order) for order in (inputs, inputs[::-1])]
        if len(inputs) == 1 and name in UNARY:
            return [reading(UNARY[name], inputs)]
        if len(inputs) == 1 and name.startswith("**"):
            with suppress(ValueError):
                return [reading(ops.fixed_power, inputs, float(name[2:]))]
        return []


def recorded_data(graph: Graph) -> list[float]:
    """Each node's number as the forward pass saw it, even if `.data` has changed since."""
    recorded: dict[int, float] = {}
    for i, node in enumerate(graph.nodes):
        if graph.rules[i]:
            recorded.update(zip((i, *graph.inputs[i]), node._numbers))
    return [float(recorded.get(i, node.data)) for i, node in enumerate(graph.nodes)]
