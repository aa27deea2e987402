"""Reading a computation graph: one of our Values, or one of a class you wrote yourself.

A node is any object with a number in `.data`. Its inputs are found by structure.py.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from zlib import crc32

from micrograd._support import walking
from micrograd.calculus import is_hand_written
from micrograd.engine import Value
from micrograd.graph.op_names import recorded_name
from micrograd.graph.operations import identify
from micrograd.graph.rules import claimed_slopes, gradient_of, try_backward
from micrograd.graph.structure import (
    LOOKED_FOR,
    Node,
    captured,
    example,
    fields,
    is_node,
    is_number,
    listed_inputs,
)
from micrograd.ops import Op

__all__ = [
    "Graph", "GraphTooLarge", "Node",
    "captured", "check_node", "gradient_of", "inputs_of", "is_leaf", "is_node",
    "label_of", "local_derivatives", "op_name", "rule_of", "takes_gradient", "try_backward",
]  # fmt: skip


class GraphTooLarge(ValueError):
    """A graph has more nodes than the `limit` that it was read with."""


def check_node(thing: object, who: str, needs: Sequence[str] = ("data", "grad")) -> None:
    """Raise, saying what was looked for, unless this is a node that we can read."""
    kind = type(thing).__name__
    if isinstance(thing, list | tuple):
        remedy = "Pass one of its items, or their sum."
    elif isinstance(thing, type):
        remedy = "Pass an instance, not the class."
    elif missing := ", ".join(name for name in needs if not hasattr(thing, name)):
        remedy = f"A class of your own works too, but this one lacks {missing}."
        if numbers := [name for name, held in fields(thing).items() if is_number(held)]:
            remedy += f" It keeps numbers in {', '.join(numbers)}."
    elif not is_node(thing):
        remedy = "A class of your own works too, but .data must hold one plain number."
    elif _forgets_inputs(thing):
        raise TypeError(f"{who} cannot find the inputs of a {kind}. It looked for {LOOKED_FOR}.")
    else:
        return
    raise TypeError(f"{who} needs one Value, got a {kind}. {remedy}")


def _forgets_inputs(node: Node) -> bool:
    if hasattr(node, "_prev") or listed_inputs(node):
        return False
    made = example(type(node), "__mul__", "__add__")  # is this a leaf, or do all look like one?
    return made is not None and not listed_inputs(made[1])


def inputs_of(node: Node) -> tuple[Node, ...]:
    """What the node was made from. For `a + a` that is (a, a), as far as the class tells."""
    inputs = _in_order(node)
    return inputs if isinstance(inputs, tuple) else tuple(sorted(inputs, key=lambda x: x.data))


def _in_order(node: Node) -> tuple[Node, ...] | set[Node] | frozenset[Node]:
    """The inputs as a tuple, or as a set if their order is lost."""
    inputs = listed_inputs(node)
    if not isinstance(inputs, set | frozenset):
        return tuple(inputs)
    # A set forgets both order and repeats (a + a), but the closure still knows them.
    members = set(map(id, inputs))
    mentioned = tuple(x for x in captured(node) if id(x) in members)
    if set(map(id, mentioned)) == members and len(mentioned) <= max(2, len(members)):
        return mentioned
    return tuple(inputs) if len(inputs) == 1 else inputs


def op_name(node: Node) -> str:
    """The operation's name. If the class records none, the one that fits the numbers, or ""."""
    if (name := recorded_name(node)) or not (inputs := inputs_of(node)):
        return name
    names = {candidate.name for candidate in identify(node, inputs)}
    return names.pop() if len(names) == 1 else ""


def is_leaf(node: Node) -> bool:
    """The engine's own test, extended to any class."""
    return walking.is_leaf(node) if isinstance(node, Value) else not listed_inputs(node)


def rule_of(node: Node) -> Op | None:
    """The Op that gives the node's derivatives; None if they are hand-written."""
    return node._rule if isinstance(node, Value) and not is_hand_written(node) else None


def takes_gradient(node: Node) -> bool:
    return bool(getattr(node, "requires_grad", hasattr(node, "grad")))


def label_of(node: Node) -> str:
    label = getattr(node, "label", None)
    return "" if label is None else str(label)


class Graph:
    """The nodes that `root` was made from, numbered in the engine's topological order.

    `inputs[i]` holds the numbers of the inputs of `nodes[i]`. The root comes last. Past `limit`
    nodes, reading stops at once with GraphTooLarge.
    """

    def __init__(self, root: Node, limit: int | None = None) -> None:
        self.nodes: list[Node] = []
        self.inputs: list[tuple[int, ...]] = []
        self.index: dict[int, int] = {}  # by id(), since your class may define == its own way
        self._root, self._limit = root, limit
        waiting: list[Sequence[Node]] = []  # the inputs of each node on the walk's path

        def operands(node: Node) -> Sequence[Node]:
            self._count(len(self.nodes) + len(waiting) + 1)
            waiting.append(node._prev if type(node) is Value else self._operands(node))
            return waiting[-1]

        for node in walking.inputs_first(root, operands):
            try:
                self.inputs.append(tuple(map(self.index.__getitem__, map(id, waiting.pop()))))
            except KeyError:
                raise ValueError(
                    f"{node!r:.60} is among the nodes that it was made from. Do nodes share one "
                    "list or set of inputs, such as a default argument?"
                ) from None
            self.index[id(node)] = len(self.nodes)
            self.nodes.append(node)

    def __len__(self) -> int:
        return len(self.nodes)

    def find(self, node: Node) -> int:
        if id(node) not in self.index:
            raise ValueError(f"{node!r:.80} is not in this graph: the result was not made from it.")
        return self.index[id(node)]

    @cached_property
    def ops(self) -> list[str]:
        return [op_name(node) for node in self.nodes]

    @cached_property
    def rules(self) -> list[Op | None]:
        return [rule_of(node) for node in self.nodes]

    @cached_property
    def users(self) -> list[list[int]]:
        """For each node, the nodes that have it as an input, each once."""
        users: list[list[int]] = [[] for _ in self.nodes]
        for i, inputs in enumerate(self.inputs):
            for j in set(inputs):
                users[j].append(i)
        return users

    def _count(self, size: int) -> None:
        if self._limit is not None and size > self._limit:
            raise GraphTooLarge(f"This graph has more than {self._limit:,} nodes.")

    def _operands(self, node: Node) -> Sequence[Node]:
        """A node's inputs, in an order that is the same on every run."""
        if not is_node(node):
            raise TypeError(f"A _prev holds {node!r:.60}, which is not a Value.")
        inputs = _in_order(node)
        if isinstance(inputs, tuple):
            return inputs
        return sorted(inputs, key=lambda x: (x.data, self._fingerprints[id(x)]))

    @cached_property
    def _fingerprints(self) -> dict[int, int]:
        """For each node, a hash of what it is, what it was made from and what it is used for."""
        marks: dict[int, int] = {}

        def reach(node: Node) -> Iterator[Node]:
            marks[id(node)] = 0
            self._count(len(marks))
            return iter(listed_inputs(node))

        order = list(walking.inputs_first(self._root, reach))
        for node in order:
            text = f"{label_of(node)} {recorded_name(node)} {node.data} {getattr(node, 'grad', 0)}"
            below = sorted(marks[id(x)] for x in listed_inputs(node))
            marks[id(node)] = hash((crc32(text.encode(errors="replace")), *below))
        for node in reversed(order):
            for x in listed_inputs(node):
                marks[id(x)] += hash((marks[id(node)], 1))
        return marks


def local_derivatives(graph: Graph, i: int) -> tuple[Sequence[int], Sequence[float]]:
    """The inputs of node `i`, and ∂node/∂input for each according to the node's own code.

    A hand-written rule can only be watched, so an input used twice is listed once.
    """
    node = graph.nodes[i]
    if graph.rules[i]:
        return graph.inputs[i], node._local_derivatives()
    distinct = tuple(dict.fromkeys(graph.inputs[i]))
    return distinct, claimed_slopes(node, [graph.nodes[j] for j in distinct]) if distinct else ()
