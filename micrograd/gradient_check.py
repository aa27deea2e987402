"""Checking gradients against finite differences, one node at a time.

Nudge an input and run the function again. Every node moves a little, and the chain rule says
how far: the sum of local derivative × the move of each of its inputs. The first node that
moves differently has the wrong rule.
"""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from micrograd.engine import Value
from micrograd.functional import as_list
from micrograd.inspection import (
    Graph,
    Node,
    check_node,
    gradients_kept,
    is_node,
    label_of,
    local_derivatives,
    rule_of,
    takes_gradient,
    try_backward,
)

ROUNDING = 16 * sys.float_info.epsilon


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

    count = len(outputs())
    if not count:
        raise ValueError("gradcheck needs f to return a Value, got an empty list.")
    for k in range(count):
        _Check(lambda k=k: outputs()[k], inputs, rtol).run()  # type: ignore[misc]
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
    data: list[float] | None  # of every node; None if the function built a different graph


@dataclass
class _Slope:
    """A slope as one nudge measured it and as the rules claim it, give or take `noise`."""

    measured: float
    claimed: float
    noise: float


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
        self.shape = self._shape(self.graph)
        self.data = [float(node.data) for node in self.graph.nodes]
        self.rules = [local_derivatives(self.graph, i) for i in range(len(self.graph))]

    def run(self) -> None:
        for i, node in enumerate(self.graph.nodes):
            if node._prev and not rule_of(node):
                self._check_chain_rule(i)
        by_rules = self._gradients(self._run_rules)
        by_backward = self._gradients(getattr(self.y, "backward", self._run_rules))
        vague = None
        for x, right_order, actual in zip(self.inputs, by_rules, by_backward):
            if takes_gradient(x):
                vague = self._check_input(x, right_order, actual) or vague
        if vague:
            raise vague

    def _check_chain_rule(self, i: int) -> None:
        """A hand-written `_backward` must add to each gradient, and scale by its own."""
        node, (indices, slopes) = self.graph.nodes[i], self.rules[i]
        inputs = [self.graph.nodes[j] for j in indices]
        start = [4 * s or 1.0 for s in slopes]  # of the slope's own size, so neither is lost
        added = try_backward(node, inputs, 1.0, start)
        doubled = try_backward(node, inputs, 2.0, [0.0] * len(inputs))
        for x, slope, before, after, twice in zip(inputs, slopes, start, added, doubled):
            if not math.isfinite(8 * slope):
                continue
            if not math.isclose(after, before + slope, rel_tol=self.rtol):
                how = f"It must add to .grad: write += and not =. Starting from {before:.6g}, "
                raise self._blame(
                    node, f"{how}the gradient of {self._name(x)}", before + slope, after
                )
            if not math.isclose(twice, 2 * slope, rel_tol=self.rtol, abs_tol=sys.float_info.min):
                how = "It must multiply by out.grad. With out.grad = 2, "
                raise self._blame(node, f"{how}the gradient of {self._name(x)}", 2 * slope, twice)

    def _check_input(self, x: Node, by_rules: float, by_backward: float) -> GradientError | None:
        """Raise for a fault we can pin down; return one that another input may show better."""
        nudges = {h: self._nudges(x, h) for h in [1e-6 * (abs(x.data) or 1.0)]}

        def fault(slopes: Callable[[_Nudge], _Slope | None]) -> tuple[_Slope, _Nudge] | None:
            rows = []
            for h in _step_sizes(x.data):
                if h not in nudges:
                    nudges[h] = self._nudges(x, h)
                sides = [s for s in map(slopes, nudges[h]) if s]
                if sides and _agrees(_mean(sides), self.rtol):
                    return None
                if sides:
                    rows.append((h, sides))
            found = _steady_miss(sorted(rows, key=lambda row: row[0]), self.rtol)
            return found and (found[1], next(n for n in nudges[found[0]] if slopes(n)))

        for i, node in enumerate(self.graph.nodes):
            if node._prev and (found := fault(lambda n, i=i: self._node_slope(i, n))):  # type: ignore[misc]
                return self._wrong_rule(i, x, *found)

        found = fault(lambda n: _slope(self.data[-1], n.result, n.step, [by_backward * n.step]))
        if not found:
            return None
        expected = found[0].measured
        numbers = f"For {self._name(x)}: expected {expected:.6g}, got {by_backward:.6g}."
        if not math.isclose(by_rules, by_backward, rel_tol=self.rtol) and by_rules == by_rules:
            cause = (
                "Every rule is right, but backward() is wrong. It must set the result's grad to 1, "
                "then call each _backward once, in reverse topological order."
            )
            raise GradientError(f"{cause} {numbers}", self.y, expected, by_backward)
        moved = found[1].data
        for i, node in enumerate(self.graph.nodes):
            if not node._prev and node is not x and moved and moved[i] != self.data[i]:
                cause = (
                    f"The graph is cut at {self._name(node)}: it depends on {self._name(x)} but "
                    "has no inputs. Look for .data, detach(), no_grad() or a missing _prev."
                )
                raise GradientError(f"{cause} {numbers}", node, expected, by_backward)
        if moved is None or by_backward != by_backward:
            raise GradientError(f"The gradient is wrong. {numbers}", x, expected, by_backward)
        return None  # every rule holds, so the difference comes from rounding or from two kinks

    def _wrong_rule(self, i: int, x: Node, slope: _Slope, nudge: _Nudge) -> GradientError:
        assert nudge.data
        node = self.graph.nodes[i]
        moving = {j for j in self.rules[i][0] if nudge.data[j] != self.data[j]}
        if len(moving) == 1:
            (j,) = moving
            actual = sum(s for k, s in zip(*self.rules[i]) if k == j)
            speed = (nudge.data[j] - self.data[j]) / nudge.step
            if slope.claimed and math.isfinite(actual):
                speed = slope.claimed / actual  # the same, but from both sides
            what = f"Its derivative with respect to {self._name(self.graph.nodes[j])}"
            raise self._blame(node, what, slope.measured / speed, actual)
        what = f"Its derivative with respect to {self._name(x)}"
        if not moving:
            what = f"It uses a Value that is not in its _prev. {what}"
        return self._blame(node, what, slope.measured, slope.claimed)

    def _node_slope(self, i: int, nudge: _Nudge) -> _Slope | None:
        if nudge.data is None:
            return None
        terms = [(s, self.data[j], nudge.data[j]) for j, s in zip(*self.rules[i])]
        terms = [(s, old, new) for s, old, new in terms if old != new]
        claims = [s * (new - old) for s, old, new in terms]
        size = sum(abs(s * old) for s, old, _ in terms if s == s)
        return _slope(self.data[i], nudge.data[i], nudge.step, claims, size)

    def _nudges(self, x: Node, h: float) -> list[_Nudge]:
        """The function at x + h and at x − h, where it is defined."""
        start, found = x.data, []
        for moved in (start + h, start - h):
            x.data = moved
            try:
                graph = Graph(self.f())
                data = [float(node.data) for node in graph.nodes]
            except (ArithmeticError, ValueError, IndexError, TypeError):  # outside f's domain
                continue
            finally:
                x.data = start
            if moved != start:
                same = self._shape(graph) == self.shape
                found.append(_Nudge(moved - start, data[-1], data if same else None))
        return found

    def _shape(self, graph: Graph) -> object:
        operations = [rule_of(node) and node._op for node in graph.nodes]
        return graph.inputs, operations, [graph.index.get(id(x)) for x in self.inputs]

    def _run_rules(self) -> None:
        self.y.grad = 1.0
        for node in reversed(self.graph.nodes):
            node._backward()

    def _gradients(self, backward: Callable[[], None]) -> list[float]:
        nodes = [*self.graph.nodes, *self.inputs]
        with gradients_kept(nodes):
            for node in nodes:
                node.grad = 0.0
            if takes_gradient(self.y):
                backward()
            return [float(x.grad) for x in self.inputs]

    def _name(self, node: Node) -> str:
        if label_of(node):
            return repr(label_of(node))
        for k, x in enumerate(self.inputs):
            if x is node:
                return f"input {k}"
        return f"the {f'{node._op!r} node' if node._op else 'leaf'} holding {node.data:.6g}"

    def _blame(self, node: Node, what: str, expected: float, actual: float) -> GradientError:
        inputs = [f"{self.data[j]:.6g}" for j in self.graph.inputs[self.graph.find(node)]]
        at = ", ".join(inputs[:4] + ["…"] * (len(inputs) > 4))
        named = f" (node {label_of(node)!r})" if label_of(node) else ""
        message = (
            f"The backward rule of {node._op!r}{named} is wrong at ({at}). "
            f"{what}: expected {expected:.6g}, got {actual:.6g}."
        )
        return GradientError(message, node, expected, actual)


# No one step size suits every function: a large one feels curvature, and a small one rounding.
# So a slope is right if any step size confirms it, and wrong if two miss it by the same amount.


def _step_sizes(x: float) -> Iterator[float]:
    powers = (6, 4, 8, 2, 10, 12, 14, 5, 3, 7)
    yield from (10.0**-k * (abs(x) or 1.0) for k in powers)
    if 0 < abs(x) < 0.01:  # a tiny input may be added to something much larger
        yield from (10.0**-k for k in powers)


def _slope(
    old: float, new: float, step: float, claims: Sequence[float], size: float = 0.0
) -> _Slope | None:
    if not math.isfinite(new - old) or any(map(math.isinf, claims)):
        return None
    noise = ROUNDING * (max(abs(old), abs(new)) + size) + sys.float_info.min * bool(claims)
    return _Slope((new - old) / step, sum(claims) / step, noise / abs(step))


def _mean(sides: Sequence[_Slope]) -> _Slope:
    a, b = sides[0], sides[-1]
    return _Slope(a.measured / 2 + b.measured / 2, a.claimed / 2 + b.claimed / 2, a.noise)


def _agrees(slope: _Slope, rtol: float) -> bool:
    if slope.measured == slope.claimed == 0:
        return slope.noise < rtol  # or else the nudge may just have been too small to show
    return math.isclose(slope.measured, slope.claimed, rel_tol=rtol)


def _miss(sides: Sequence[_Slope], rtol: float) -> float:
    """How far the claim is outside the range from the left slope to the right one."""
    misses = [s.measured - s.claimed for s in sides]
    if any(map(math.isnan, misses)):
        return sys.float_info.max
    allowed = max(s.noise + rtol * abs(s.claimed) for s in sides)
    if min(misses) > allowed or max(misses) < -allowed:
        return min(misses, key=abs)
    return 0.0


def _steady_miss(
    rows: Sequence[tuple[float, list[_Slope]]], rtol: float
) -> tuple[float, _Slope] | None:
    """The step size and slope at which two neighbouring step sizes agree best on a miss."""
    found = []
    for (h, fine), (larger, coarse) in pairwise(rows):
        a, b = _miss(fine, rtol), _miss(coarse, rtol)
        here, there = _mean(fine), _mean(coarse)
        settled = abs(here.measured) <= 1.05 * abs(there.measured) + here.noise
        if a and larger > 2 * h and settled and math.isclose(a, b, rel_tol=0.05):
            found.append((abs(here.measured - there.measured) + here.noise, h, here))
    return min(found, key=lambda row: row[0])[1:] if found else None
