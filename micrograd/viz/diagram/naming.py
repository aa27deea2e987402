"""What to call each node, and how to write the operation that made it.

A parameter's name, layer and neuron are read off the model's attributes. Nothing here looks at a
class, so it serves our layers and yours alike.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from micrograd import ops
from micrograd.graph.readers.operations import BINARY
from micrograd.graph.readers.reading import Graph, label_of
from micrograd.graph.readers.structure import Node, is_leaf, is_node
from micrograd.nn.parts import Path, dotted, is_module, members, walk
from micrograd.viz.text import Numerals, printable

MOST_PRODUCTS = 6  # a `dot` with more is not written out
LONGEST_EXPRESSION = 32
MOST_INDICES = 4  # in a name such as W[0][1]


@dataclass(frozen=True, slots=True)
class Parameter:
    node: Node
    name: str  # layers.0.neurons.1.w.2
    short: str  # w.2
    layer: str  # layers.0
    kind: str  # the layer's class: Layer
    neuron: str  # layers.0.neurons.1


Parameters = dict[int, Parameter]  # by their number in the graph


def parameters_in(graph: Graph, model: Any) -> Parameters:
    """The model's parameters that the graph uses."""
    used = {graph.index[key]: p for key, p in parameters_of(model).items() if key in graph.index}
    if not used:
        raise ValueError(
            "None of this model's parameters is in the graph. Was the result computed by another "
            "model, or inside no_grad()?"
        )
    return used


def parameters_of(model: Any) -> dict[int, Parameter]:
    """The model's parameters, by id()."""
    if not is_module(model):
        raise TypeError(f"Expected a model with a parameters() method, got {model!r:.60}.")
    parts = walk(model, lambda x: () if is_node(x) else members(x))  # a node may be a dataclass
    modules = {path: part for path, part in parts if is_module(part)}

    def holder(path: Path) -> Path:
        """The innermost module on the way to `path`."""
        return next(path[:n] for n in reversed(range(len(path))) if path[:n] in modules)

    owned: dict[Path, list[tuple[Path, Node]]] = defaultdict(list)
    for path, part in parts:
        if is_node(part) and is_leaf(part):
            owner = holder(path)
            owned[owner].append((path[len(owner) :], part))
    visited = {id(part) for _, part in parts}
    for k, p in enumerate(model.parameters()):  # add any that the walk did not find
        if id(p) not in visited:
            owned[()].append((("parameters", k), p))

    found = {}
    for owner, items in owned.items():
        is_neuron = _is_neuron([path for path, _ in items])
        layer = owner
        if is_neuron and owner and isinstance(owner[-1], int):
            layer = holder(owner)
        kind = type(modules[layer]).__name__
        layer_name = _shown(layer) or kind
        for path, node in items:
            row = next((key for key in path if isinstance(key, int)), None)
            whole = is_neuron or row is None  # or else weight[i][j] and bias[i] make neuron i
            neuron = (_shown(owner) or kind) if whole else f"{layer_name}[{row}]"
            name = _shown(owner + path)
            found[id(node)] = Parameter(node, name, _shown(path), layer_name, kind, neuron)
    return found


def _is_neuron(paths: list[Path]) -> bool:
    """True for one flat list of weights, and perhaps a bias."""
    lists = {path[0] for path in paths if len(path) > 1}
    return len(lists) == 1 and all(len(path) <= 2 for path in paths)


def _shown(path: Path) -> str:
    return printable(dotted(path))


class Names:
    """A node's label, else its variable's name, else its path in the model, else v1, v2, …

    A constant with no name is called by its number.
    """

    def __init__(
        self, graph: Graph, namespace: Mapping[str, Any] | None, parameters: Parameters, digits: int
    ) -> None:
        self.graph, self.numeral = graph, Numerals(digits)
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
            self.given.get(i) or (self.numeral(x) if self.is_number(i) else next(spare))
            for i, x in enumerate(graph.data)
        ]

    def __getitem__(self, i: int) -> str:
        return self._names[i]

    def is_number(self, i: int) -> bool:
        record = self.graph.records[i]
        return i not in self.given and record.is_leaf and not record.takes_gradient

    def operand(self, i: int) -> str:
        """The name as it stands beside an operator: bracketed if it could be misread there."""
        return bracketed(self._short.get(i, self[i]))

    def expression(self, i: int, data: Mapping[int, float] | None = None) -> str:
        """How node `i` was made: `a * b`, or with `data`, `2 * (-3)`. Empty for a leaf."""
        record, numeral = self.graph.records[i], self.numeral
        op, inputs = printable(record.name), record.operands if record.op else self.graph.inputs[i]
        if record.misfit:
            op, inputs = record.misfit.name, record.misfit.operands

        def operand(j: int) -> str:
            return numeral.factor(data[j]) if data else self.operand(j)

        if not inputs:  # detach() and no_grad() forget their inputs
            return "" if record.is_leaf else f"{op}(…)"
        if record.op is ops.neg:
            return f"-{operand(inputs[0])}"
        if record.op is ops.fixed_power and len(inputs) == 1:
            return f"{operand(inputs[0])} ** {numeral(record.numbers[-1])}"
        if record.op and record.op.name in BINARY:
            op = record.op.name
        if op in BINARY and len(inputs) == 2:
            return f"{operand(inputs[0])} {op} {operand(inputs[1])}"
        if op in BINARY and len(inputs) == 1:  # its class keeps no node for a plain number
            return f"{operand(inputs[0])} {op} …"
        if op.startswith("**") and len(inputs) == 1:
            return f"{operand(inputs[0])} ** {op[2:]}"
        if record.op is ops.dot and data and 0 < (n := len(inputs) // 2) <= MOST_PRODUCTS:
            terms = [f"{operand(w)} * {operand(x)}" for w, x in zip(inputs[:n], inputs[n:])]
            return " + ".join([*terms, *map(operand, inputs[2 * n :])])
        arguments = ", ".join(
            numeral(data[j]) if data else self._short.get(j, self[j])
            for j in inputs[:LONGEST_EXPRESSION]
        )
        fits = len(inputs) == 1 or len(arguments) <= LONGEST_EXPRESSION
        return f"{op or '?'}({arguments if fits else f'{len(inputs)} inputs'})"

    def definition(self, i: int) -> str:
        """`c = a * b`"""
        expression = self.expression(i)
        return f"{self[i]} = {expression}" if expression else self[i]

    def derivative(self, top: int, bottom: int) -> str:
        """`∂c/∂a`"""
        return f"∂{bracketed(self[top])}/∂{bracketed(self[bottom])}"

    def calculation(self, i: int, data: Mapping[int, float]) -> str:
        """`2 * (-3) = -6`"""
        result = self.numeral(data[i])
        if misfit := self.graph.records[i].misfit:
            result = f"{self.numeral(misfit.result)}, but {self[i]} holds {result}"
        return f"{self.expression(i, data)} = {result}"

    def equality(self, i: int, data: Mapping[int, float] | None = None) -> str:
        """`c = a * b = 2 * (-3) = -6`, by default with the numbers of the forward pass."""
        data = data or self.graph.recorded(i)
        if misfit := self.graph.records[i].misfit:
            return f"{self.calculation(i, data)}. {misfit.cause}"
        left = self[i] if self.expression(i) == self.expression(i, data) else self.definition(i)
        return f"{left} = {self.calculation(i, data)}"

    def misfits(self, only_faults: bool = False) -> Iterator[int]:
        """The nodes that do not hold what their inputs give."""
        for i, record in enumerate(self.graph.records):
            if record.misfit and (record.misfit.is_fault or not only_faults):
                yield i

    def first_misfit(self, only_faults: bool = False) -> str:
        return next(map(self.equality, self.misfits(only_faults)), "")

    def unchecked(self) -> list[str]:
        """A warning if an operation of a class of your own is unknown, so its rule was trusted."""
        if not (trusted := [i for i, record in enumerate(self.graph.records) if record.trusted]):
            return []
        others = f" and {len(trusted) - 1:,} more" if len(trusted) > 1 else ""
        cause = self.first_misfit() or "The numbers do not point to one known operation."
        return [
            f"The derivatives of {self.definition(trusted[0])}{others} cannot be checked, so your "
            f"own rule was taken on trust. {cause}"
        ]


def bracketed(name: str) -> str:
    unsafe = name.startswith("-") or any(c in " +-−*/·" for c in name.replace("e-", ""))
    return f"({name})" if unsafe else name


def _variables(graph: Graph, namespace: Mapping[str, Any] | None) -> dict[int, str]:
    """Names from a namespace. `x` beats `xs[0]`, which beats `rows[0][0]`."""
    if namespace is None:
        return {}
    if not isinstance(namespace, Mapping):
        raise TypeError(f"Expected names to be a dict, such as globals(), got {namespace!r:.60}.")
    found: dict[int, str] = {}
    level = [(str(name), x) for name, x in namespace.items() if not str(name).startswith("_")]
    opened: dict[int, Any] = {}  # by id, since a list may hold itself
    for _ in range(MOST_INDICES + 1):
        inner = []
        for name, thing in level:
            if id(thing) in graph.index:
                found.setdefault(graph.index[id(thing)], name)
            elif 0 < len(items := _items(thing)) <= len(graph) and id(thing) not in opened:
                opened[id(thing)] = thing
                inner += [
                    (f"{name}[{k}]", item)
                    for k, item in enumerate(items)
                    if not isinstance(item, int | float | str)
                ]
        level = inner
    return found


def _items(thing: Any) -> Sequence[Any]:
    """The items of a list, a tuple or an array of objects. Anything else has none."""
    np = sys.modules.get("numpy")  # drawing works without it
    if np and isinstance(thing, np.ndarray) and thing.dtype == object and thing.ndim:
        return list(np.asarray(thing))
    return thing if isinstance(thing, list | tuple) else ()
