"""Backpropagation through an expression, with formulas in the place of numbers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from micrograd import ops
from micrograd.engine import Value
from micrograd.ops import Op
from micrograd.viz.matrices.expressions import (
    NOTATIONS,
    ArrayExpr,
    Shape,
    make,
    number,
    reshaped,
    stretched,
    summed,
    times,
    transposed,
)

ONE = number(1)
OPS = {op.name: op for op in vars(ops).values() if isinstance(op, Op) and op.name in NOTATIONS}
OPS |= {"*": ops.mul, "scale": ops.mul, "max": ops.maximum, "**": ops.power}


def each(op: Op, *args: ArrayExpr) -> ArrayExpr:
    """The operation applied cell by cell."""
    if all(arg.kind == "number" for arg in args):
        return number(float(make(op.name, *args).value))
    if op.name == "**" and args[1].equals(1):
        return args[0]
    return times(*args) if op.name == "*" else make(op.name, *args)


class _Symbol(Value):
    """Lets an Op's own `derivatives` run on expressions."""

    def __init__(self, expr: ArrayExpr) -> None:
        self.expr = expr

    def _apply(self, op: Op, *operands: Any) -> "_Symbol":
        return _Symbol(each(op, *map(_expr, operands)))


def _expr(x: Any) -> ArrayExpr:
    if isinstance(x, _Symbol):
        return x.expr
    return number(x.data if isinstance(x, Value) else x)


def terms(
    expr: ArrayExpr, upstream: ArrayExpr, result: ArrayExpr, top: float = 1, bottom: float = 1
) -> Iterator[tuple[ArrayExpr, ArrayExpr]]:
    """Each use of an array or an unknown in `expr`, with the gradient that it gets there.

    The gradient of `expr` is top × upstream / bottom, where `upstream` may have yet to be
    broadcast. `result` is the shortest way to write `expr`, such as its name.
    """
    if expr.kind in ("array", "unknown"):
        yield expr, _scaled(stretched(upstream, expr.shape), top, bottom)
    elif expr.kind in OPS:
        op = OPS[expr.kind]
        op = ops.fixed_power if op is ops.power and expr.args[1].kind == "number" else op
        slopes = op.derivatives(*map(_Symbol, (result, *expr.args)))
        if op is ops.div and expr.args[1].kind == "number":  # keep the 24 of a mean as it is
            slopes, bottom = (1, 0), bottom * float(expr.args[1].value)
        for arg, slope in zip(expr.args, map(_expr, slopes)):
            if arg.has("array", "unknown"):
                over, slope, under = _factors(slope)
                share = _unbroadcast(_chained(upstream, slope), expr.shape, arg.shape)
                yield from terms(arg, share, arg, top * over, bottom * under)
    elif expr.args:
        for arg, share in zip(expr.args, _rearranged(expr, upstream)):
            over, share, under = _factors(share)
            yield from terms(arg, share, arg, top * over, bottom * under)


def _rearranged(expr: ArrayExpr, upstream: ArrayExpr) -> Sequence[ArrayExpr]:
    """The gradients of the arguments, for the operations that do not work cell by cell."""
    a, b = expr.args[0], expr.args[-1]
    if expr.kind == "sum":
        axes = expr.detail.summed
        if not upstream.shape or axes == tuple(range(len(axes))):
            return [upstream]  # NumPy broadcasts along the first axes by itself
        kept = tuple(1 if axis in axes else n for axis, n in enumerate(a.shape))
        return [reshaped(stretched(upstream, expr.shape), kept)]
    g = stretched(upstream, expr.shape)
    if expr.kind == "T":
        return [transposed(g)]
    if expr.kind == "reshape":
        return [reshaped(g, a.shape)]
    if expr.kind == "rows" and not expr.shape:
        return [times(g, make("onehot", detail=(a.shape[0], expr.detail)))]
    if expr.kind == "rows":  # a look-up is a product with one-hot rows
        chosen = np.ravel(expr.detail).tolist()
        onehot = make("onehot", detail=(a.shape[0], chosen))
        rows = reshaped(g, (len(chosen), a.value[0].size))
        return [reshaped(make("@", transposed(onehot), rows), a.shape)]
    if expr.kind == "outer":
        return make("@", g, b), make("@", a, g)
    if not expr.shape:
        return times(g, b), times(g, a)
    if len(a.shape) == 1:
        return make("@", g, transposed(b)), make("outer", a, g)
    if len(b.shape) == 1:
        return make("outer", g, b), make("@", transposed(a), g)
    return make("@", g, transposed(b)), make("@", transposed(_as_rows(a)), _as_rows(g))


def _as_rows(x: ArrayExpr) -> ArrayExpr:
    return reshaped(x, (x.value.size // x.shape[-1], x.shape[-1]))


def _chained(upstream: ArrayExpr, slope: ArrayExpr) -> ArrayExpr:
    if slope.kind == "/" and slope.args[0].equals(1):
        return make("/", upstream, slope.args[1])
    is_gate = slope.kind == "where" and slope.args[1].equals(1) and slope.args[2].equals(0)
    if is_gate and upstream.kind != "number":  # alone, booleans would not add up as numbers
        slope = make("positive", slope.args[0])
    return times(upstream, slope)


def _unbroadcast(gradient: ArrayExpr, wide: Shape, narrow: Shape) -> ArrayExpr:
    """What was used in many places gets the sum of their gradients."""
    if wide == narrow:
        return gradient
    extra = len(wide) - len(narrow)
    gradient = summed(stretched(gradient, wide), range(extra))
    return summed(gradient, np.flatnonzero(np.not_equal(narrow, wide[extra:])).tolist(), True)


def _factors(x: ArrayExpr) -> tuple[float, ArrayExpr, float]:
    """x as top × rest / bottom, so that all constant factors can be gathered in one place."""
    if x.kind == "number":
        return float(x.value), ONE, 1
    if x.kind == "neg":
        top, rest, bottom = _factors(x.args[0])
        return -top, rest, bottom
    if x.kind == "scale" and x.args[0].kind == "number":
        top, rest, bottom = _factors(x.args[1])
        return top * float(x.args[0].value), rest, bottom
    if x.kind == "/":
        (top, rest, bottom), divisor = _factors(x.args[0]), x.args[1]
        if divisor.kind == "number":
            return top, rest, bottom * float(divisor.value)
        return top, make("/", rest, divisor), bottom
    return 1, x, 1


def _scaled(x: ArrayExpr, top: float, bottom: float) -> ArrayExpr:
    if abs(top) == abs(bottom):  # such as the 2 of a square and the 2 of a half
        top, bottom = top / bottom, 1
    x = times(number(abs(top)), x)
    x = x if bottom == 1 else make("/", x, number(bottom))
    return make("neg", x) if top < 0 else x


def added(parts: Sequence[ArrayExpr]) -> ArrayExpr:
    total = parts[0]
    for part in parts[1:]:
        total = make("-", total, *part.args) if part.kind == "neg" else make("+", total, part)
    return total
