"""Checking the gradients of a function against finite differences, one node at a time."""

import math
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from micrograd._shared.nesting import flatten, nest
from micrograd.engine import Value
from micrograd.functional import as_list
from micrograd.graph.engine_check import wrong_results
from micrograd.graph.function_check import one_node
from micrograd.graph.function_check.subject import GradientError, Subject
from micrograd.graph.function_check.total import Totals
from micrograd.graph.readers import records, rules, structure
from micrograd.graph.readers.finding_style import find_style
from micrograd.graph.readers.reading import check_node
from micrograd.graph.readers.structure import Node, fields, is_node, is_number, new_leaf, number_of

__all__ = ["GradientError", "gradcheck"]


def gradcheck(
    f: Callable[[Any], Any], xs: Iterable[Any], *, rtol: float = 1e-5, cls: Any = Value
) -> bool:
    """True if the gradients of `f` at `xs` are right; otherwise a GradientError naming the cause.

    `xs` is a list, nested lists or an array. It holds numbers, which become instances of `cls`, or
    Values, such as a model's parameters. `f` takes them in that shape, and returns one Value or
    several. No `.data` or `.grad` changes.
    At a kink, any slope between the left one and the right one is accepted.

    >>> gradcheck(lambda v: (v[0] * v[1]).tanh(), [0.5, -1.0])
    True
    """
    if not callable(f):
        raise TypeError("gradcheck needs a function, as in gradcheck(lambda v: v[0] * 2, [3.0]).")
    if not 0 < rtol < 1:
        raise ValueError(f"Expected rtol between 0 and 1, got {rtol!r}.")
    numbers, nesting = flatten(_nested(xs))
    find_style(cls)
    inputs = [_leaf(x, cls) for x in numbers]
    if not any(map(structure.takes_gradient, inputs)):
        raise ValueError("gradcheck needs at least one input that takes a gradient.")
    for kind in set(map(type, inputs)) - {Value}:
        _check_results(kind)

    def outputs() -> list[Node]:
        result = f(nest(iter(inputs), nesting))
        is_several = isinstance(result, Iterable) and not is_node(result)
        return flatten(list(result))[0] if is_several else [result]

    def output(k: int) -> Node:
        return outputs()[k]

    count = len(outputs())
    if not count:
        raise ValueError("gradcheck needs f to return a Value, got an empty list.")
    for k in range(count):
        _check_function(partial(output, k), inputs, rtol)
    return True


def _check_function(f: Callable[[], Node], inputs: list[Node], rtol: float) -> None:
    subject = Subject(f, inputs, rtol)
    graph, hand_written = subject.graph, []
    for i, node in enumerate(graph.nodes):
        if graph.inputs[i] and records.rule_of(node):
            one_node.check_op(subject, i)
        elif graph.inputs[i]:
            if rules.step_of(node):
                one_node.check_bookkeeping(subject, i)
            hand_written.append(i)
    try:
        _check_by_nudging(subject, hand_written)
    except GradientError:
        if not all(rules.step_of(graph.nodes[i]) for i in hand_written):
            one_node.check_adding(subject)  # a rule that overwrites is the real cause, so say that
        raise
    if not structure.backward_of(subject.y):
        name = type(subject.y).__name__
        raise GradientError(f"Every rule is right, but {name} has no backward() yet.", subject.y)


def _check_by_nudging(subject: Subject, hand_written: list[int]) -> None:
    totals = Totals(subject)
    vague = None  # an error that is held back, in case another input gives a more exact one
    for x in filter(structure.takes_gradient, subject.inputs):
        nudges = cache(partial(subject.nudges, x))
        faults = (one_node.check_moves(subject, i, x, nudges) for i in hand_written)
        vague = next(filter(None, faults), vague)
        if not vague:
            totals.check(x, nudges)
    if vague:
        raise vague


def _nested(xs: Any) -> Any:
    """A list or a NumPy array of the inputs."""
    if is_node(xs) or getattr(xs, "shape", None) == ():
        return [xs]
    return xs if hasattr(xs, "flat") else as_list(xs)


def _leaf(x: Any, cls: Any) -> Node:
    is_plain = not is_node(x) and (is_number(x) or not fields(x))
    leaf = new_leaf(cls, Value(x).data) if is_plain else x
    check_node(leaf, "gradcheck")
    if not math.isfinite(number := number_of(leaf)):
        raise ValueError(f"gradcheck needs finite inputs, got {number}.")
    return new_leaf(type(leaf), number) if structure.listed_inputs(leaf) else leaf


def _check_results(cls: type) -> None:
    """Finite differences would confirm the right gradient of a wrong result."""
    for fault in wrong_results(cls):
        expected, actual = fault.expected or 0.0, fault.actual or 0.0
        raise GradientError(f"In {cls.__name__}, {fault}", None, expected, actual)
