"""Derivatives as Values, to any order, and Jacobians."""

from collections.abc import Iterable
from typing import Any

from micrograd import ops
from micrograd._support import ieee, messages
from micrograd._support.walking import inputs_first, is_leaf
from micrograd.engine import Value, as_value
from micrograd.functional import as_list


def is_hand_written(node: Value) -> bool:
    """True if the node's gradient comes from its own `_backward` and not from an Op."""
    replaced = getattr(node._backward, "__func__", None) is not Value._backward
    return bool(node._prev) and (replaced or node._rule is None)


def grad(y: Value, xs: Iterable[Value] | Value) -> list[Value]:
    """∂y/∂x for each x, as Values that can be differentiated again. No `.grad` changes.

    >>> x = Value(2.0)
    >>> (slope,) = grad(x**3, [x])
    >>> (curvature,) = grad(slope, [x])
    >>> slope.data, curvature.data
    (12.0, 12.0)
    """
    wanted = as_list(xs)
    for item in (y, *wanted):
        if not isinstance(item, Value):
            raise TypeError(
                f"grad(y, xs) needs one Value and a list of Values, got a {type(item).__name__}. "
                "For several outputs, use jacobian(ys, xs)."
            )
    leads_to_x = set(map(id, wanted))  # by id(), since a row of data compares by its number
    if not (y._prev or is_leaf(y) or id(y) in leads_to_x):
        raise messages.no_gradient(y)

    steps = []
    for node in inputs_first(y):
        if not leads_to_x.isdisjoint(map(id, node._prev)):
            leads_to_x.add(id(node))
            steps.append(node)

    # The same walk as Value.backward, with Values in place of floats.
    grads = {id(y): as_value(1.0)}
    with ieee.arithmetic():
        for node in reversed(steps):
            for child, local in zip(map(id, node._prev), _local_derivatives(node)):
                if child in leads_to_x:
                    flow = ops.chain(grads[id(node)], local)
                    grads[child] = grads[child] + flow if child in grads else flow
    return [grads.get(id(x), as_value(0.0)) for x in wanted]


def _local_derivatives(node: Value) -> list[Any]:
    if node._rule is None or is_hand_written(node):
        raise TypeError(messages.hand_written(node, "grad()"))
    operands = [node, *node._prev]
    for i, recorded in enumerate(node._numbers):
        operands[i] = _as_recorded(operands[i], recorded)
    try:
        slopes = node._rule.derivatives(*operands)
    except TypeError as error:
        raise TypeError(
            f"grad() runs the derivatives of the Op {node._op!r} on Values, and that failed. Write "
            f"them with operators and the functions in micrograd.ops. ({error})"
        ) from error
    return list(messages.one_per_input(slopes, node))


def _as_recorded(x: Value, recorded: float) -> Value:
    """`x`, or if its data has changed since the forward pass, a stand-in with the old number."""
    if x.data == recorded:
        return x
    return ops.Op("recorded", lambda _: recorded, lambda out, _: (1.0,))(x)


def jacobian(ys: Iterable[Value] | Value, xs: Iterable[Value] | Value) -> list[list[float]]:
    """The matrix with ∂yᵢ/∂xⱼ in row i and column j. No `.grad` changes.

    >>> a, b = Value(2.0), Value(3.0)
    >>> jacobian([a * b, a + b], [a, b])
    [[3.0, 2.0], [1.0, 1.0]]
    """
    inputs = as_list(xs)
    return [[slope.data for slope in grad(as_value(y), inputs)] for y in as_list(ys)]
