"""Checking gradients against finite differences, one node at a time.

An Op can be run again by itself, so its rule is checked directly. A hand-written `_backward`
cannot, so we nudge an input and run the whole function again. Every node moves a little, and
the chain rule says how far: the sum of local derivative × the move of each of its inputs. The
first node that moves differently has the wrong rule.
"""

import math
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from micrograd.engine import Value
from micrograd.functional import as_list
from micrograd.graph.finite_differences import (
    OUT_OF_DOMAIN,
    Slope,
    disproof,
    slope_between,
    slopes_of,
)
from micrograd.graph.reading import (
    Graph,
    Node,
    captured,
    check_node,
    gradients_kept,
    is_node,
    label_of,
    local_derivatives,
    rule_of,
    takes_gradient,
    try_backward,
)

TOO_SMALL_TO_SHOW = 1e-12  # an operation may lose such a move inside, as exp(x) - 1 does


class GradientError(AssertionError):
    """A wrong gradient: `node` is at fault, and gives `actual` in place of `expected`."""

    def __init__(
        self, message: str, node: Node = None, expected: float = math.nan, actual: float = math.nan
    ) -> None:
        super().__init__(message)
        self.node, self.expected, self.actual = node, expected, actual


def gradcheck(
    f: Callable[[list[Any]], Any], xs: Iterable[Any], *, rtol: float = 1e-5, cls: Any = Value
) -> bool:
    """True if the gradients of `f` at `xs` are right; otherwise a GradientError naming the cause.

    `f` takes a list of Values and returns one Value or several. `xs` holds numbers, which become
    instances of `cls`, or Values, such as a model's parameters. No `.data` or `.grad` changes.
    At a kink, any slope between the left one and the right one is accepted.

    >>> gradcheck(lambda v: (v[0] * v[1]).tanh(), [0.5, -1.0])
    True
    """
    if not callable(f):
        raise TypeError("gradcheck needs a function, as in gradcheck(lambda v: v[0] * 2, [3.0]).")
    if not 0 < rtol < 1:
        raise ValueError(f"Expected rtol between 0 and 1, got {rtol!r}.")
    inputs = [_leaf(x, cls) for x in ([xs] if is_node(xs) else as_list(xs))]
    if not any(map(takes_gradient, inputs)):
        raise ValueError("gradcheck needs at least one input that takes a gradient.")

    def outputs() -> list[Node]:
        result = f(list(inputs))
        return list(result) if isinstance(result, Iterable) and not is_node(result) else [result]

    def output(k: int) -> Node:
        return outputs()[k]

    count = len(outputs())
    if not count:
        raise ValueError("gradcheck needs f to return a Value, got an empty list.")
    for k in range(count):
        _Check(partial(output, k), inputs, rtol).run()
    return True


def _leaf(x: Any, cls: Any) -> Node:
    leaf = x if is_node(x) else cls(Value(x).data)
    if not math.isfinite(leaf.data):
        raise ValueError(f"gradcheck needs finite inputs, got {leaf.data}.")
    return type(leaf)(leaf.data) if leaf._prev else leaf


@dataclass
class _Nudge:
    """One more run of the function, with one input moved by `step`."""

    step: float
    result: float
    moves: list[float]  # of every node; none if the function built a different graph


_Nudges = Callable[[float], list[_Nudge]]  # from a step size to the runs on both sides


class _Check:
    def __init__(self, f: Callable[[], Node], inputs: list[Node], rtol: float) -> None:
        self.f, self.inputs, self.rtol = f, inputs, rtol
        self.y = f()
        check_node(self.y, "gradcheck, as the result of f,")
        if not math.isfinite(self.y.data):
            raise ValueError(f"gradcheck needs a finite result, and f gives {self.y.data}.")
        if f().data != self.y.data:
            raise ValueError("f gives two results for one input. Switch off dropout, or seed it.")
        self.graph = Graph(self.y)
        self.nodes, self.shape = self.graph.nodes, self._shape(self.graph)
        self.data = [float(node.data) for node in self.nodes]
        self.rules = [local_derivatives(self.graph, i) for i in range(len(self.nodes))]

    def run(self) -> None:
        hand_written = []
        for i, node in enumerate(self.nodes):
            if node._prev and rule_of(node):
                self._check_op(i)
            elif node._prev:
                self._check_bookkeeping(i)
                hand_written.append(i)
        by_rules, by_backward = self._by_rules(), self._by_backward()
        vague = None  # another input may single out the wrong derivative
        for x, got in zip(self.inputs, by_backward):
            if takes_gradient(x):
                nudges = cache(partial(self._nudges, x))
                faults = (self._check_moves(i, x, nudges) for i in hand_written)
                vague = next(filter(None, faults), vague)
                if not vague:
                    self._check_total(x, nudges, by_rules, got)
        if vague:
            raise vague

    def _check_op(self, i: int) -> None:
        node, (inputs, slopes) = self.nodes[i], self.rules[i]
        numbers = node._numbers[1:]
        weight = sum(abs(s * x) for s, x in zip(slopes, numbers) if math.isfinite(s))
        for k, (j, slope) in enumerate(zip(inputs, slopes)):
            if takes_gradient(self.nodes[j]):
                sides = partial(slopes_of, node._rule.forward, numbers, k, slope, weight)
                if found := disproof(sides, numbers[k], self.rtol):
                    raise self._wrong_slope(node, self.nodes[j], found[1].measured, slope)

    def _check_bookkeeping(self, i: int) -> None:
        """A hand-written `_backward` must add to its inputs' gradients, and scale by its own."""
        node, (indices, slopes) = self.nodes[i], self.rules[i]
        inputs = [self.nodes[j] for j in indices]
        listed = {id(x) for x in (node, *inputs)}
        for x in captured(node):
            if is_node(x) and id(x) not in listed and try_backward(node, [x], 1.0, [0.0])[0]:
                cause = f"It passes a gradient to {self._name(x)}, which is not in its _prev."
                raise GradientError(f"{self._subject(node)} {cause}", node)
        start = [4 * s or 1.0 for s in slopes]  # of the slope's own size, so neither is lost
        added = try_backward(node, inputs, 1.0, start)
        doubled = try_backward(node, inputs, 2.0, [0.0] * len(inputs))
        for x, slope, before, after, twice in zip(inputs, slopes, start, added, doubled):
            if not math.isfinite(8 * slope):
                continue
            what = f"the gradient of {self._name(x)}"
            if not math.isclose(after, before + slope, rel_tol=self.rtol):
                how = f"It must add to .grad: write += and not =. Starting from {before:.6g}"
                raise self._blame(node, f"{how}, {what}", before + slope, after)
            if not math.isclose(twice, 2 * slope, rel_tol=self.rtol, abs_tol=sys.float_info.min):
                how = "It must multiply by out.grad. With out.grad = 2"
                raise self._blame(node, f"{how}, {what}", 2 * slope, twice)

    def _check_moves(self, i: int, x: Node, nudges: _Nudges) -> GradientError | None:
        """Raise for a wrong derivative. If several inputs move at once, return the error."""
        found = disproof(lambda h: self._node_slopes(i, nudges(h)), x.data, self.rtol)
        if not found:
            return None
        (up, down), slope = nudges(found[0]), found[1]
        moving = [(j, local) for j, local in zip(*self.rules[i]) if up.moves[j]]
        if len(moving) != 1:
            return self._wrong_slope(self.nodes[i], x, slope.measured, slope.claimed)
        ((j, local),) = moving
        speed = (up.moves[j] - down.moves[j]) / (up.step - down.step)
        raise self._wrong_slope(self.nodes[i], self.nodes[j], slope.measured / speed, local)

    def _node_slopes(self, i: int, nudges: list[_Nudge]) -> list[Slope]:
        """The node's left and right slopes, if its inputs move evenly to both sides."""
        if len(nudges) < 2 or not all(nudge.moves for nudge in nudges):
            return []
        up, down = (nudge.moves for nudge in nudges)
        terms = [(j, local) for j, local in zip(*self.rules[i]) if up[j] or down[j]]
        for j, _ in terms:
            if not (takes_gradient(self.nodes[j]) and math.isclose(up[j], -down[j], rel_tol=0.1)):
                return []
        if (
            terms
            and not (up[i] and down[i])
            and all(abs(up[j]) < TOO_SMALL_TO_SHOW for j, _ in terms)
        ):
            return []
        weight = sum(abs(local * self.data[j]) for j, local in terms if math.isfinite(local))
        sides = []
        for nudge in nudges:
            claim = sum(local * (nudge.moves[j] / nudge.step) for j, local in terms)
            sides += slope_between(self.data[i], nudge.moves[i], nudge.step, claim, weight)
        return sides

    def _check_total(self, x: Node, nudges: _Nudges, by_rules: list[float], got: float) -> None:
        """Every rule holds. Does the gradient that `backward()` gives?"""
        y = self.data[-1]
        weight = sum(abs(g * data) for g, data in zip(by_rules, self.data) if math.isfinite(g))

        def sides(h: float) -> list[Slope]:
            return [
                s for n in nudges(h) for s in slope_between(y, n.result - y, n.step, got, weight)
            ]

        if not (found := disproof(sides, x.data, self.rtol)):
            return
        expected, nudge = found[1].measured, nudges(found[0])[0]
        numbers = f"For {self._name(x)}: expected {expected:.6g}, got {got:.6g}."
        in_order = by_rules[self.graph.find(x)] if id(x) in self.graph.index else 0.0
        if not (math.isclose(in_order, got, rel_tol=self.rtol) or math.isnan(in_order)):
            cause = (
                "Every rule is right, but backward() is wrong. It must set the result's grad to 1, "
                "then call each _backward once, in reverse topological order."
            )
            raise GradientError(f"{cause} {numbers}", self.y, expected, got)
        leaks = [
            (
                by_rules[i] * move / nudge.step if self._is_visible(i) else expected - got,
                self.nodes[i],
            )
            for i, move in enumerate(nudge.moves)
            if move and not self.graph.inputs[i] and self.nodes[i] is not x
        ]
        if abs(sum(leak for leak, _ in leaks)) > abs(expected - got) / 2:
            _, node = max(leaks, key=lambda leak: abs(leak[0]))
            cause = (
                f"The graph is cut at {self._name(node)}: it depends on {self._name(x)} but "
                "has no inputs. Look for .data, detach(), no_grad() or a missing _prev."
            )
            raise GradientError(f"{cause} {numbers}", node, expected, got)
        if not nudge.moves or math.isnan(got):  # or else kinks meet, as in relu(x) − relu(−x) at 0
            raise GradientError(f"The gradient is wrong. {numbers}", x, expected, got)

    def _is_visible(self, i: int) -> bool:
        """False for a constant that a closure uses: it may keep that derivative to itself."""
        users = (self.nodes[user] for user in self.graph.users[i])
        return takes_gradient(self.nodes[i]) or all(map(rule_of, users))

    def _nudges(self, x: Node, h: float) -> list[_Nudge]:
        """The function at x + h and at x − h, where it is defined."""
        start, found = x.data, []
        for moved in (start + h, start - h):
            x.data = moved
            try:
                graph = Graph(self.f())
                data = [float(node.data) for node in graph.nodes]
            except OUT_OF_DOMAIN:
                continue
            finally:
                x.data = start
            moves = [new - old for new, old in zip(data, self.data)]
            if moved != start:
                same = self._shape(graph) == self.shape
                found.append(_Nudge(moved - start, data[-1], moves if same else []))
        return found

    def _shape(self, graph: Graph) -> object:
        operations = [rule_of(node) and node._op for node in graph.nodes]
        return graph.inputs, operations, [graph.index.get(id(x)) for x in self.inputs]

    def _by_rules(self) -> list[float]:
        """The gradient of every node, constants too, from its users' local derivatives."""
        grads = [0.0] * (len(self.nodes) - 1) + [1.0]
        for i in reversed(range(len(grads))):
            for j, local in zip(*self.rules[i]):
                grads[j] += grads[i] * local if grads[i] and local else 0.0
        return grads

    def _by_backward(self) -> list[float]:
        """The gradient of each input, from the class's own `backward()` if it has one yet."""
        with gradients_kept([*self.nodes, *self.inputs]):
            for node in (*self.nodes, *self.inputs):
                node.grad = 0.0
            if not hasattr(self.y, "backward"):
                self.y.grad = 1.0
                for node in reversed(self.nodes):
                    node._backward()
            elif takes_gradient(self.y):
                self.y.backward()
            return [float(x.grad) for x in self.inputs]

    # Wording

    def _name(self, node: Node) -> str:
        if label_of(node):
            return repr(label_of(node))
        for k, x in enumerate(self.inputs):
            if x is node:
                return f"input {k}"
        return f"the {f'{node._op!r} node' if node._op else 'leaf'} holding {node.data:.6g}"

    def _subject(self, node: Node) -> str:
        inputs = [f"{self.data[j]:.6g}" for j in self.graph.inputs[self.graph.find(node)]]
        at = ", ".join(inputs[:4] + ["…"] * (len(inputs) > 4))
        named = f" (node {label_of(node)!r})" if label_of(node) else ""
        return f"The backward rule of {node._op!r}{named} is wrong at ({at})."

    def _blame(self, node: Node, what: str, expected: float, actual: float) -> GradientError:
        message = f"{self._subject(node)} {what}: expected {expected:.6g}, got {actual:.6g}."
        return GradientError(message, node, expected, actual)

    def _wrong_slope(self, node: Node, x: Node, expected: float, actual: float) -> GradientError:
        what = f"Its derivative with respect to {self._name(x)}"
        return self._blame(node, what, expected, actual)
