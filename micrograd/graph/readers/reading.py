"""Reading a computation graph: one of our Values, or one of a class you wrote yourself.

A node is any object with a number in `.data`. Its inputs are found by structure.py.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from typing import Any
from zlib import crc32

from micrograd._support import walking
from micrograd.engine import Value
from micrograd.graph.readers import finding_style, operations, structure
from micrograd.graph.readers.records import Record, read, rule_of
from micrograd.graph.readers.rules import claimed_slopes
from micrograd.graph.readers.structure import Node, fields, is_node, label_of, takes_gradient

__all__ = ["Graph", "GraphTooLarge", "Node", "check_node", "label_of", "takes_gradient"]

Inputs = Callable[[Node], Iterable[Node]]
LOOKED_FOR = (
    "an attribute that holds them: alone, in a tuple, list, set or dict, in (input, derivative) "
    "pairs, in an operation object, or in a closure"
)
NOT_A_NUMBER = (
    "A class that inherits from float or int cannot be told from a plain number. Keep the number "
    "in an attribute."
)


class GraphTooLarge(ValueError):
    """A graph has more nodes than the `limit` that it was read with."""


def check_node(thing: object, who: str, needs_gradient: bool = True) -> None:
    """Raise, saying what was looked for, unless this is a node that we can read."""
    kind = type(thing).__name__
    has_arithmetic = hasattr(thing, "__add__") or hasattr(thing, "__mul__")
    if has_arithmetic and not hasattr(thing, "iloc"):  # a pandas object has + and * too
        finding_style.find_style(type(thing))
    style = structure.style_of(thing)
    needs = [style.number, style.gradient] if needs_gradient else [style.number]
    if isinstance(thing, list | tuple):
        remedy = "Pass one of its items, or their sum."
    elif isinstance(thing, type):
        remedy = "Pass an instance, not the class."
    elif isinstance(thing, float | int) and fields(thing):
        remedy = NOT_A_NUMBER
    elif missing := ", ".join(name for name in needs if not hasattr(thing, name)):
        remedy = f"A class of your own works too, but this one lacks {missing}."
        if numbers := [name for name, held in fields(thing).items() if structure.is_number(held)]:
            remedy += f" It keeps numbers in {', '.join(numbers)}."
    elif not is_node(thing):
        remedy = f"A class of your own works too, but .{style.number} must hold one plain number."
    elif _forgets_inputs(thing):
        raise TypeError(f"{who} cannot find the inputs of a {kind}. It looked for {LOOKED_FOR}.")
    else:
        return
    raise TypeError(f"{who} needs one Value, got a {kind}. {remedy}")


def only_node(thing: Any, who: str, needs_gradient: bool = True) -> Node:
    """The node itself, or the one in an array of one cell, where NumPy often leaves a cost."""
    if getattr(thing, "dtype", None) == "object" and getattr(thing, "size", 0) == 1:
        thing = thing.item()
    check_node(thing, who, needs_gradient)
    return thing


def _forgets_inputs(node: Node) -> bool:
    """True if even a product of this class looks like a leaf."""
    if hasattr(node, "_prev") or structure.listed_inputs(node):
        return False
    made = structure.example(type(node), "__mul__", "__add__")
    return made is not None and not structure.listed_inputs(made[1])


def _operands(node: Node, fingerprints: Callable[[], dict[int, int]]) -> Sequence[Node]:
    """A node's inputs: in the order of the operation if that can be told, and otherwise sorted."""
    if type(node) is Value:
        return node._prev
    if not is_node(node):
        raise TypeError(f"A _prev holds {node!r:.60}, which is not a Value.")
    inputs = structure.listed_inputs(node)
    if not isinstance(inputs, set | frozenset):
        return tuple(inputs)
    # A set forgets both order and repeats (a + a), but the closure still knows them.
    members = set(map(id, inputs))
    mentioned = [x for x in structure.captured(node) if id(x) in members]
    if set(map(id, mentioned)) == members and len(mentioned) <= max(2, len(members)):
        return mentioned
    return sorted(inputs, key=lambda x: (structure.number_of(x), fingerprints()[id(x)]))


def _fingerprints(root: Node, limit: int | None) -> dict[int, int]:
    """For each node, a hash of what it is, what it was made from and what it is used for."""
    marks: dict[int, int] = {}
    order = list(_walk(root, structure.listed_inputs, set(), limit))
    for node in order:
        number, grad = structure.number_of(node), structure.held_gradient(node)
        text = f"{label_of(node)} {operations.recorded_name(node)} {number} {grad}"
        below = sorted(marks.get(id(x), 0) for x in structure.listed_inputs(node))
        marks[id(node)] = hash((crc32(text.encode(errors="replace")), *below))
    for node in reversed(order):
        for x in structure.listed_inputs(node):
            marks[id(x)] += hash((marks[id(node)], 1))
    return marks


def _walk(root: Node, inputs_of: Inputs, seen: set[int], limit: int | None) -> Iterator[Node]:
    def within_limit(node: Node) -> Iterable[Node]:
        if limit is not None and len(seen) > limit:
            raise GraphTooLarge(f"This graph has more than {limit:,} nodes.")
        return inputs_of(node)

    return walking.inputs_first(root, inputs_of if limit is None else within_limit, seen)


class Graph:
    """The nodes that `root` was made from, numbered in the engine's topological order.

    `inputs[i]` holds the numbers of the inputs of `nodes[i]`. The root comes last. Past `limit`
    nodes, reading stops at once with GraphTooLarge.
    """

    def __init__(self, root: Node, limit: int | None = None) -> None:
        self.nodes: list[Node] = []
        self.inputs: list[tuple[int, ...]] = []
        self.index: dict[int, int] = {}  # by id(), since your class may define == its own way
        self._add(root, set(), limit)

    def _add(self, root: Node, seen: set[int], limit: int | None = None) -> None:
        waiting: list[Sequence[Node]] = []  # the inputs of each node on the walk's path
        fingerprints = cache(partial(_fingerprints, root, limit))  # these put a set in order

        def operands(node: Node) -> Sequence[Node]:
            waiting.append(_operands(node, fingerprints))
            return waiting[-1]

        for node in _walk(root, operands, seen, limit):
            try:
                self.inputs.append(tuple(map(self.index.__getitem__, map(id, waiting.pop()))))
            except KeyError:
                raise ValueError(
                    f"{node!r:.60} is among the nodes that it was made from. Do nodes share one "
                    "list or set of inputs, such as a default argument?"
                ) from None
            self.index[id(node)] = len(self.nodes)
            self.nodes.append(node)

    def extended(self, others: Iterable[Node]) -> "Graph":
        """A graph with these nodes too, and what they were made from, all after the root."""
        graph, seen = Graph.__new__(Graph), set(self.index)
        graph.nodes, graph.inputs, graph.index = [*self.nodes], [*self.inputs], {**self.index}
        for other in (node for node in others if id(node) not in seen):
            graph._add(other, seen)
        added = zip(graph.nodes[len(self) :], graph.inputs[len(self) :])
        graph.records = self.records + [read(x, own, graph.nodes, graph.index) for x, own in added]
        return graph

    def __len__(self) -> int:
        return len(self.nodes)

    def find(self, node: Node) -> int:
        if id(node) not in self.index:
            raise ValueError(f"{node!r:.80} is not in this graph: the result was not made from it.")
        return self.index[id(node)]

    @cached_property
    def records(self) -> list[Record]:
        return [read(x, own, self.nodes, self.index) for x, own in zip(self.nodes, self.inputs)]

    @cached_property
    def ops(self) -> list[str]:
        return [record.name for record in self.records]

    @cached_property
    def data(self) -> list[float]:
        """Each node's number as the forward pass saw it, even if `.data` has changed since."""
        data = [record.numbers[0] for record in self.records]
        for record in self.records:
            if record.inferred is None:  # only our own nodes keep the numbers that they used
                for j, number in zip(record.operands, record.numbers[1:]):
                    data[j] = number
        return data

    def recorded(self, i: int) -> dict[int, float]:
        """The numbers of a node and its inputs. A leaf may have held others for other users."""
        return dict(zip((i, *self.records[i].operands), self.records[i].numbers))

    def slopes(self, i: int) -> tuple[Sequence[int], Sequence[float]]:
        """The operands of node `i`, and the true ∂node/∂operand for each."""
        return self.records[i].operands, self.records[i].slopes

    def claimed(self, i: int) -> tuple[Sequence[int], Sequence[float]]:
        """The same according to the node's own code, right or wrong.

        A hand-written rule can only be watched, so an input used twice is listed once.
        """
        node, distinct = self.nodes[i], tuple(dict.fromkeys(self.inputs[i]))
        if rule_of(node):
            return self.inputs[i], node._local_derivatives()
        return distinct, claimed_slopes(node, [self.nodes[j] for j in distinct]) if distinct else ()

    @cached_property
    def users(self) -> list[list[int]]:
        """For each node, the nodes that have it as an input, each once."""
        users: list[list[int]] = [[] for _ in self.nodes]
        for i, inputs in enumerate(self.inputs):
            for j in set(inputs):
                users[j].append(i)
        return users
