"""Reading a computation graph: one of our Values, or one of a class you wrote yourself.

A node is any object with `data`, `grad`, `_prev`, `_op` and `_backward`.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from zlib import crc32

from micrograd.calculus import is_hand_written
from micrograd.engine import Value
from micrograd.ops import Op

Node = Any
ATTRIBUTES = ("data", "grad", "_prev", "_op", "_backward")


def is_node(thing: object) -> bool:
    return not isinstance(thing, type) and all(hasattr(thing, name) for name in ATTRIBUTES)


def check_node(thing: object, who: str, needs: Sequence[str] = ATTRIBUTES) -> None:
    missing = ", ".join(name for name in needs if not hasattr(thing, name))
    if not (missing or isinstance(thing, type)):
        return
    if isinstance(thing, list | tuple):
        remedy = "Pass one of its items, or their sum."
    elif isinstance(thing, type):
        remedy = "Pass an instance, not the class."
    else:
        remedy = f"A class of your own works too, but this one lacks {missing}."
    raise TypeError(f"{who} needs one Value, got a {type(thing).__name__}. {remedy}")


def rule_of(node: Node) -> Op | None:
    """The Op that gives the node's derivatives; None if its `_backward` is hand-written."""
    return node._rule if isinstance(node, Value) and not is_hand_written(node) else None


def takes_gradient(node: Node) -> bool:
    return bool(getattr(node, "requires_grad", hasattr(node, "grad")))


def label_of(node: Node) -> str:
    label = getattr(node, "label", None)
    return "" if label is None else str(label)


class Graph:
    """The nodes that `root` was made from, numbered in the engine's topological order.

    `inputs[i]` holds the numbers of the inputs of `nodes[i]`. The root comes last.
    """

    def __init__(self, root: Node) -> None:
        self.nodes: list[Node] = []
        self.inputs: list[tuple[int, ...]] = []
        self.index: dict[int, int] = {}  # by id(), since your class may define == its own way
        self._root = root
        seen = {id(root)}
        first = self._operands(root)
        path = [(root, first, iter(first))]
        while path:
            node, operands, remaining = path[-1]
            for child in remaining:
                if id(child) not in seen:
                    seen.add(id(child))
                    theirs = self._operands(child)
                    path.append((child, theirs, iter(theirs)))
                    break
            else:
                self.inputs.append(tuple(map(self.index.__getitem__, map(id, operands))))
                self.index[id(node)] = len(self.nodes)
                self.nodes.append(node)
                path.pop()

    def __len__(self) -> int:
        return len(self.nodes)

    def find(self, node: Node) -> int:
        if id(node) not in self.index:
            raise ValueError(f"{node!r:.80} is not in this graph: the result was not made from it.")
        return self.index[id(node)]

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

    def _operands(self, node: Node) -> Sequence[Node]:
        """A node's inputs, in an order that is the same on every run."""
        try:
            inputs = node._prev
        except AttributeError:
            raise TypeError(f"A _prev holds {node!r:.60}, which is not a Value.") from None
        if not isinstance(inputs, set | frozenset):
            return tuple(inputs)
        # A set forgets both order and repeats (a + a), but the closure still knows them.
        members = set(map(id, inputs))
        mentioned = [x for x in captured(node) if id(x) in members]
        if set(map(id, mentioned)) == members and len(mentioned) <= max(2, len(members)):
            return mentioned
        if len(inputs) == 1:
            return tuple(inputs)
        return sorted(inputs, key=lambda x: (x.data, self._fingerprints[id(x)]))

    @cached_property
    def _fingerprints(self) -> dict[int, int]:
        """For each node, a hash of what it is, what it was made from and what it is used for."""
        order, stack, marks = [], [(self._root, False)], dict[int, int]()
        while stack:
            node, inputs_done = stack.pop()
            if inputs_done:
                text = f"{label_of(node)} {node._op} {node.data} {getattr(node, 'grad', 0)}"
                below = sorted(marks[id(x)] for x in node._prev)
                marks[id(node)] = hash((crc32(text.encode(errors="replace")), *below))
                order.append(node)
            elif id(node) not in marks:
                marks[id(node)] = 0
                stack += [(node, True), *((x, False) for x in node._prev)]
        for node in reversed(order):
            for x in node._prev:
                marks[id(x)] += hash((marks[id(node)], 1))
        return marks


def captured(node: Node) -> list[Any]:
    """What a hand-written `_backward` refers to, with `self` first."""
    cells = getattr(getattr(node, "_backward", None), "__closure__", None)
    if not cells:
        return []
    variables = dict(zip(node._backward.__code__.co_freevars, cells))
    found: list[Any] = []
    for name in sorted(variables, key=lambda name: name != "self"):
        try:
            content = variables[name].cell_contents
        except ValueError:  # a variable that was never assigned
            continue
        found += content if isinstance(content, list | tuple) else [content]
    return found


@contextmanager
def gradients_kept(nodes: Iterable[Node]) -> Iterator[None]:
    """Afterwards, put back every `.grad` that these nodes or their closures can change."""
    saved = [(x, x.grad) for node in nodes for x in (node, *filter(is_node, captured(node)))]
    try:
        yield
    finally:
        for node, grad in saved:
            node.grad = grad


def try_backward(
    node: Node, inputs: Sequence[Node], upstream: float, before: Sequence[float]
) -> list[float]:
    """The gradients that `node._backward()` leaves on its inputs, from a start that we choose."""
    with gradients_kept([node, *inputs]):
        node.grad = upstream
        for x, grad in zip(inputs, before):
            x.grad = grad
        node._backward()
        return [float(x.grad) for x in inputs]


def local_derivatives(graph: Graph, i: int) -> tuple[Sequence[int], Sequence[float]]:
    """The inputs of node `i`, and ∂node/∂input for each.

    A hand-written `_backward` can only be watched, so an input used twice is listed once.
    """
    node = graph.nodes[i]
    if graph.rules[i]:
        return graph.inputs[i], node._local_derivatives()
    distinct = tuple(dict.fromkeys(graph.inputs[i]))
    inputs = [graph.nodes[j] for j in distinct]
    return distinct, try_backward(node, inputs, 1.0, [0.0] * len(inputs)) if inputs else ()
