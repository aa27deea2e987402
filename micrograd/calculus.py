"""Derivatives as Values, to any order, and Jacobians."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, overload

from micrograd import ops
from micrograd._shared.nesting import Nesting, flatten, nest
from micrograd._support import ieee, messages
from micrograd._support.walking import inputs_first, is_leaf
from micrograd.engine import Value, as_value
from micrograd.functional import as_list

_READ_AS_FLOAT = "_read_as_float"


def note_read_as_float(x: Value) -> None:
    """`x` has become a float, which has no slope. Make `grad` refuse all that `x` was made from."""
    for source in inputs_first(x):
        vars(source)[_READ_AS_FLOAT] = True


def is_hand_written(node: Value) -> bool:
    """True if the node's gradient comes from its own `_backward` and not from an Op."""
    replaced = getattr(node._backward, "__func__", None) is not Value._backward
    return bool(node._prev) and (replaced or node._rule is None)


@overload
def grad(y: Value, xs: Sequence[Value] | Value) -> list[Value]: ...
@overload
def grad(y: Value, xs: Iterable[Any]) -> Any: ...
def grad(y: Value, xs: Iterable[Any] | Value) -> Any:
    """∂y/∂x for each x, as Values that can be differentiated again. No `.grad` changes.

    The result has the shape of `xs`, which may be a list, nested lists or an array.

    >>> x = Value(2.0)
    >>> (slope,) = grad(x**3, [x])
    >>> (curvature,) = grad(slope, [x])
    >>> slope.data, curvature.data
    (12.0, 12.0)
    """
    wanted, nesting = _flattened(xs)
    return nest(iter(_slopes(y, wanted)), nesting)


def jacobian(ys: Any, xs: Any) -> Any:
    """∂yᵢ/∂xⱼ in row i and column j, shaped like `ys` and then like `xs`. No `.grad` changes.

    >>> a, b = Value(2.0), Value(3.0)
    >>> jacobian([a * b, a + b], [a, b])
    [[3.0, 2.0], [1.0, 1.0]]
    """
    outputs, of_outputs = _flattened(ys.tolist() if _is_array(ys) else ys)
    inputs, of_inputs = _flattened(xs)
    rows = (nest((x.data for x in _slopes(as_value(y), inputs)), of_inputs) for y in outputs)
    matrix = nest(rows, of_outputs)
    if not (_is_array(ys) or _is_array(xs)):
        return matrix
    import numpy as np  # loaded already, since an array was given

    return np.array(matrix)


def _is_array(thing: Any) -> bool:
    return hasattr(thing, "__array_interface__") and thing.ndim > 0


def _flattened(xs: Any) -> tuple[list[Any], Nesting]:
    return flatten(xs if _is_array(xs) else as_list(xs))


def _slopes(y: Value, wanted: list[Value]) -> list[Value]:
    for item in (y, *wanted):
        if not isinstance(item, Value):
            raise TypeError(
                f"grad(y, xs) needs one Value and a list of Values, got a {type(item).__name__}. "
                "For several outputs, use jacobian(ys, xs)."
            )
    if any(_READ_AS_FLOAT in vars(x) for x in wanted):
        raise TypeError(
            "grad() would miss part of this slope: the input was turned into a plain float, as "
            "math.sin(x) does. Write x.sin(), x.exp() and so on, or x.data for a part that should "
            "have no slope."
        )
    leads_to_x = set(map(id, wanted))  # by id(), since a row of data compares by its number
    if not (y._prev or is_leaf(y) or id(y) in leads_to_x):
        raise messages.no_gradient(y)

    steps = []
    for node in inputs_first(y):
        if not leads_to_x.isdisjoint(map(id, node._prev)):
            leads_to_x.add(id(node))
            steps.append(node)

    def sweep(plain_product_at: Collection[int]) -> list[Value]:
        """The same walk as Value.backward, with Values in place of floats."""
        grads = {id(y): as_value(1.0)}
        for node in reversed(steps):
            times = ops.mul if id(node) in plain_product_at else ops.chain
            for child, local in zip(map(id, node._prev), _local_derivatives(node)):
                if child in leads_to_x:
                    flow = times(grads[id(node)], local)
                    grads[child] = grads[child] + flow if child in grads else flow
        return [grads.get(id(x), as_value(0.0)) for x in wanted]

    # A root is infinitely steep at 0. Taking 0·∞ as 0 there gives the right first derivative, but
    # a wrong second one. So we sweep again with 0·∞ as nan: the result takes its number from the
    # first sweep, and its own derivative from the second.
    with ieee.arithmetic():
        slopes = sweep(())
        roots = {id(node) for node in steps if _may_be_a_root_of_zero(node)}
        return list(map(_DIFFERENTIATED_AS, slopes, sweep(roots))) if roots else slopes


def _may_be_a_root_of_zero(node: Value) -> bool:
    if node._rule not in (ops.sqrt, ops.power, ops.fixed_power):
        return False
    if node._numbers:
        return node._numbers[1] == 0 and node._numbers[-1] < 1
    # The compiler is tracing, and only a constant's number can be read.
    exponent = node._prev[-1]
    return not (node._rule is ops.fixed_power and type(exponent) is Value and exponent.data >= 1)


def _first(shown: Any, copy: Any) -> Any:
    return shown


def _through_the_second(out: Any, shown: Any, copy: Any) -> tuple[float, float]:
    return 0.0, 1.0


_DIFFERENTIATED_AS = ops.Op("grad", _first, _through_the_second)  # pickle cannot store a lambda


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
