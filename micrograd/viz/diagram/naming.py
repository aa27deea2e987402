"""What to call each node, and how to write the operation that made it."""

import math
import operator
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from micrograd import ops
from micrograd.graph.reading import Graph, label_of, rule_of, takes_gradient
from micrograd.viz.diagram.parameters import Parameter
from micrograd.viz.text import factor, numeral, printable

INFIX = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": math.pow,
}
LONGEST_EXPRESSION = 32


class Names:
    """A node's label, else its variable's name, else its path in the model, else v1, v2, …

    A constant with no name is called by its number.
    """

    def __init__(
        self, graph: Graph, namespace: Mapping[str, Any] | None, parameters: dict[int, Parameter]
    ) -> None:
        self.graph = graph
        self.given: dict[int, str] = {}
        self._short: dict[int, str] = {}
        variables = _variables(graph, namespace)
        for i, node in enumerate(graph.nodes):
            name = label_of(node) or variables.get(i)
            if not name and (parameter := parameters.get(i)):
                name, self._short[i] = parameter.name, parameter.short
            if name:
                self.given[i] = printable(name)
        taken = set(self.given.values())
        spare = (name for k in count(1) if (name := f"v{k}") not in taken)
        self._names = [
            self.given.get(i) or (numeral(node.data) if self.is_number(i) else next(spare))
            for i, node in enumerate(graph.nodes)
        ]

    def __getitem__(self, i: int) -> str:
        return self._names[i]

    def is_number(self, i: int) -> bool:
        node = self.graph.nodes[i]
        return not (i in self.given or node._op or node._prev or takes_gradient(node))

    def operand(self, i: int) -> str:
        """The name as it stands beside an operator: bracketed if it could be misread there."""
        return bracketed(self._short.get(i, self[i]))

    def expression(self, i: int, data: Sequence[float] | None = None) -> str:
        """How node `i` was made: `a * b`, or with `data`, `2 * (-3)`. Empty for a leaf."""
        node, inputs = self.graph.nodes[i], self.graph.inputs[i]
        op = printable(str(node._op or "?" * bool(inputs)))

        def operand(j: int) -> str:
            return factor(data[j]) if data else self.operand(j)

        if not inputs:
            return op and f"{op}(…)"  # detach() and no_grad() forget their inputs
        if rule_of(node) is ops.neg:
            return f"-{operand(inputs[0])}"
        if op in INFIX and len(inputs) == 2:
            a, b = inputs[::-1] if self._is_swapped(i) else inputs
            return f"{operand(a)} {op} {operand(b)}"
        if op.startswith("**") and len(inputs) == 1:
            return f"{operand(inputs[0])} ** {op[2:] or '…'}"
        if rule_of(node) is ops.dot and data and 1 < len(inputs) < 8:
            n = len(inputs) // 2
            terms = [f"{operand(w)} * {operand(x)}" for w, x in zip(inputs[:n], inputs[n:])]
            return " + ".join([*terms, *map(operand, inputs[2 * n :])])
        arguments = ", ".join(
            numeral(data[j]) if data else self._short.get(j, self[j])
            for j in inputs[:LONGEST_EXPRESSION]
        )
        fits = len(inputs) == 1 or len(arguments) <= LONGEST_EXPRESSION
        return f"{op}({arguments if fits else f'{len(inputs)} inputs'})"

    def definition(self, i: int) -> str:
        """`c = a * b`"""
        expression = self.expression(i)
        return f"{self[i]} = {expression}" if expression else self[i]

    def derivative(self, top: int, bottom: int) -> str:
        """`∂c/∂a`"""
        return f"∂{bracketed(self[top])}/∂{bracketed(self[bottom])}"

    def _is_swapped(self, i: int) -> bool:
        """A hand-written node may list the operands of a − b in either order."""
        node = self.graph.nodes[i]
        a, b = (self.graph.nodes[j].data for j in self.graph.inputs[i])
        return not (rule_of(node) or _gives(node, a, b)) and _gives(node, b, a)


def bracketed(name: str) -> str:
    unsafe = name.startswith("-") or any(c in " +-−*/·" for c in name.replace("e-", ""))
    return f"({name})" if unsafe else name


def _gives(node: Any, a: float, b: float) -> bool:
    try:
        return math.isclose(INFIX[node._op](a, b), node.data)
    except (ArithmeticError, ValueError):
        return False


def _variables(graph: Graph, namespace: Mapping[str, Any] | None) -> dict[int, str]:
    """Names from a namespace. `x` beats `xs[0]`, which beats `rows[0][0]`."""
    if namespace is None:
        return {}
    if not isinstance(namespace, Mapping):
        raise TypeError(f"Expected names to be a dict, such as globals(), got {namespace!r:.60}.")
    found: dict[int, str] = {}
    level = [(str(name), x) for name, x in namespace.items() if not str(name).startswith("_")]
    for depth in range(3):
        for name, thing in level:
            if id(thing) in graph.index:
                found.setdefault(graph.index[id(thing)], name)
        level = [
            (f"{name}[{k}]", item)
            for name, thing in level
            if depth < 2 and isinstance(thing, list | tuple) and len(thing) <= len(graph)
            for k, item in enumerate(thing)
            if not isinstance(item, int | float | str)
        ]
    return found
