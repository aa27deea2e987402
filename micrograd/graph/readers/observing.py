"""Recording what a class's own `backward()` really does, in its own order.

We see each attribute that it reads and each `.grad` that it sets. A write is credited to the node
whose gradient was just read or, failing that, to the node whose rule was last fetched.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from typing import Any

from micrograd.graph.readers import structure, watching
from micrograd.graph.readers.reading import Graph
from micrograd.graph.readers.rules import as_gradient, clear_gradients, gradient_of, step_of
from micrograd.graph.readers.structure import Node, is_number

SPARE_WRITES = 200  # how far a pass may run beyond four writes for each edge and node


@dataclass(frozen=True, slots=True)
class Write:
    """One assignment to a `.grad`."""

    node: Node
    position: int | None  # in the graph; None for a node that no node lists as an input
    before: float
    after: float
    adds: bool  # the old gradient was read first, as += does and = does not


@dataclass(slots=True)
class Turn:
    """One node passing its gradient back."""

    position: int
    upstream: float  # its `.grad` as the turn began
    writes: list[Write] = field(default_factory=list)


@dataclass
class Observation:
    seed: float | None = None  # what the result's gradient was set to, if anything
    turns: list[Turn] = field(default_factory=list)  # a node may have none, or several
    grads: list[float] = field(default_factory=list)  # of every node, at the end
    error: Exception | None = None  # raised by their code, after these turns
    capped: bool = False  # we stopped a pass that went on far too long


class _TooLong(BaseException):
    """Not an Exception, so that the code we are watching cannot catch it."""


def observe_backward(graph: Graph, in_our_order: bool = False) -> Observation:
    """Run `backward()` from zeroed gradients. Afterwards the nodes and class are as they were."""
    nodes = [*graph.nodes, *(x for node in graph.nodes for x in structure.captured(node))]
    observer = _Observer(graph)
    backward = None if in_our_order else structure.backward_of(graph.nodes[-1])
    with watching.undone(nodes), watching.containers_kept(nodes):
        clear_gradients(nodes)
        try:
            observer.watch(backward or _each_rule_in_turn(graph), nodes)
        except _TooLong:
            observer.seen.capped = True
        except Exception as error:
            observer.seen.error = error
    return observer.seen


def _each_rule_in_turn(graph: Graph) -> Callable[[], None]:
    """A pass for a class that has no backward() yet: each node's own rule, in the right order."""
    slopes = {i: graph.claimed(i) for i, node in enumerate(graph.nodes) if not step_of(node)}

    def backward() -> None:
        structure.set_gradient(graph.nodes[-1], 1.0)
        for i, node in reversed(list(enumerate(graph.nodes))):
            if i not in slopes and (step := step_of(node)):
                step()
            for j, slope in zip(*slopes.get(i, ((), ()))):
                x = graph.nodes[j]
                structure.set_gradient(x, gradient_of(x) + slope * gradient_of(node))

    return backward


class _Observer:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.seen = graph, Observation(grads=[0.0] * len(graph))
        self.gradient = structure.style_of(graph.nodes[-1]).gradient
        size = len(graph) + sum(map(len, graph.inputs))
        self.writes_left, self.reads_left = 4 * size + SPARE_WRITES, 100 * size + 100_000
        self.grads: dict[int, float] = {}  # by id; a copy, since += changes an array in place
        self.read: list[int] = []  # the ids of the nodes whose .grad was read since the last write
        self.fetched: dict[int, int] = {}  # for each position, when its rule was last fetched
        self.written: Counter[tuple[int, int, int]] = Counter()  # by user, fetch and id of input
        self.begun = False  # the result's gradient has been used, so a seed would come too late
        self.finished = False

    def on_get(self, node: Node, name: str, content: Any) -> None:
        if self.finished:
            return
        self.reads_left -= 1
        if self.reads_left < 0:
            raise _TooLong
        is_plain = isinstance(content, structure.PLAIN) or is_number(content)
        if name == self.gradient:
            self.read.append(id(node))
        elif id(node) in self.graph.index and not is_plain:  # it is the rule, or the inputs
            self.fetched[self.graph.index[id(node)]] = -self.reads_left

    def on_set(self, node: Node, name: str, content: Any) -> None:
        if name != self.gradient:
            return
        self.writes_left -= 1
        if self.writes_left < 0:
            raise _TooLong
        read, self.read = self.read, []
        position = self.graph.index.get(id(node))
        before, after = self.grads.get(id(node), 0.0), as_gradient(content)
        root = self.graph.nodes[-1]
        self.begun |= node is not root and id(root) in read
        if node is root and not self.seen.seed:
            self.seen.seed = None if self.begun else after or None
        elif read or after or before:  # setting a zero to zero is not worth recording
            self._record(Write(node, position, before, after, id(node) in read), read)
        self.grads[id(node)] = after

    def watch(self, backward: Callable[[], object], nodes: list[Node]) -> None:
        with watching.undone(nodes, self.on_get, self.on_set):
            try:
                backward()
            finally:
                self.finished = True
                self.seen.grads = [gradient_of(node) for node in self.graph.nodes]

    def _record(self, write: Write, read: list[int]) -> None:
        turns, user = self.seen.turns, self._user(write, read)
        if user is None:
            return
        if not turns or turns[-1].position != user or self._starts_again(turns[-1], write):
            turns.append(Turn(user, self.grads.get(id(self.graph.nodes[user]), 0.0)))
        turns[-1].writes.append(write)
        self.written[user, self.fetched.get(user, 0), id(write.node)] += 1

    def _starts_again(self, turn: Turn, write: Write) -> bool:
        """True if the turn has reached all of its inputs, and now comes back to the first."""
        is_full = len(turn.writes) >= len(self.graph.inputs[turn.position])
        return is_full and turn.writes[0].node is write.node

    def _is_served(self, user: int, write: Write) -> bool:
        """True if, since its rule was fetched, this user has made all its writes to the node."""
        made = self.written[user, self.fetched.get(user, 0), id(write.node)]
        return made > 0 and made >= self.graph.inputs[user].count(write.position)

    def _user(self, write: Write, read: list[int]) -> int | None:
        """The position of the node whose turn it is."""
        index = self.graph.index
        users = [] if write.position is None else self.graph.users[write.position]
        others = [index[key] for key in reversed(read) if key != id(write.node) and key in index]
        # A rule may also look at the gradient of another input, as for its shape.
        for i in sorted(others, key=lambda i: write.position not in self.graph.inputs[i]):
            if self.graph.inputs[i]:
                return i
        if not users or not (read or write.after):  # an unlisted input, or a gradient set to 0
            return self.seen.turns[-1].position if self.seen.turns else None
        return max(users, key=lambda i: (not self._is_served(i, write), self.fetched.get(i, -inf)))
