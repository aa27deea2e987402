"""Backpropagation through an expression, with formulas in the place of numbers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from micrograd import ops
from micrograd.engine import Value
from micrograd.ops import Op
from micrograd.value_arrays import more_ops
from micrograd.viz.matrices.expressions import ArrayExpr, make, number, times
from micrograd.viz.matrices.notation import COMPARISONS, METHODS, NOTATIONS, Axes, Shape

ONE = number(1)
_ALL_OPS = [op for op in (vars(ops) | vars(more_ops)).values() if isinstance(op, Op)]
OPS = {op.name: op for op in _ALL_OPS if op.name in NOTATIONS and op.name not in METHODS}
OPS |= {"*": ops.mul, "scale": ops.mul, "max": ops.maximum, "**": ops.power}


def each(op: Op, *args: ArrayExpr) -> ArrayExpr:
    """The operation applied cell by cell."""
    if all(arg.kind == "number" for arg in args):
        return number(float(make(op.name, *args).value))
    if op.name == "**" and args[1].equals(1):
        return args[0]
    if op.name == "**" and args[1].equals(2) and args[0].kind == "sqrt":  # a norm, squared
        return args[0].args[0]
    if op is ops.where and args[1].equals(1) and args[2].equals(0):
        return args[0]
    return times(*args) if op.name == "*" else make(op.name, *args)


def positive(x: ArrayExpr) -> ArrayExpr:
    return x if x.kind in COMPARISONS else make(">", x, number(0))


class _Symbol(Value):
    """Lets an Op's own `derivatives` run on expressions."""

    def __init__(self, expr: ArrayExpr) -> None:
        self.expr = expr

    def _apply(self, op: Op, *operands: Any) -> "_Symbol":
        args = list(map(_expr, operands))
        if op is ops.where:
            args[0] = positive(args[0])
        return _Symbol(each(op, *args))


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
    over, upstream, under = _factors(upstream)
    top, bottom = top * over, bottom * under
    if expr.kind == "log" and (same := _log_moved_inside(expr.args[0])):
        yield from terms(same, upstream, same, top, bottom)
    elif expr.kind in ("array", "unknown"):
        yield expr, scaled(upstream.stretched(expr.shape), top, bottom)
    elif expr.kind in OPS:
        slopes = _slopes(expr, result)
        if expr.kind == "/" and expr.args[1].kind == "number":  # keep the 24 of a mean as it is
            slopes, bottom = [ONE], bottom * float(expr.args[1].value)
        for arg, slope in zip(expr.args, slopes):
            if arg.has("array", "unknown") and not slope.equals(0):
                over, slope, under = _factors(slope)
                share = _unbroadcast(_chained(upstream, slope), expr.shape, arg.shape)
                yield from terms(arg, share, arg, top * over, bottom * under)
    elif expr.args and expr.kind != "onehot":
        shares = _reduced if isinstance(expr.detail, Axes) else _rearranged
        for arg, share in zip(expr.args, shares(expr, upstream, result)):
            yield from terms(arg, share, arg, top, bottom)


def _log_moved_inside(x: ArrayExpr) -> ArrayExpr | None:
    """log(P[picks]) as log(P)[picks], whose gradient reads −Y / P."""
    if x.kind == "reshape" and (inner := _log_moved_inside(x.args[0])):
        return make("reshape", inner, detail=x.detail)
    if x.kind in ("picks", "rows") and (x.args[0].value > 0).all():
        return make(x.kind, make("log", x.args[0]), x.args[1], detail=x.detail)
    return None


def _slopes(expr: ArrayExpr, result: ArrayExpr) -> list[ArrayExpr]:
    """Those of the Op's own rule, but a choice is written as a mask, as textbooks do."""
    op, a, b = OPS[expr.kind], expr.args[0], expr.args[-1]
    if op is ops.relu:
        return [positive(min(a, result, key=lambda x: x.length))]
    if op is ops.absolute:
        return [make("sign", a)]
    if op is ops.where:
        opposite = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}.get(a.kind)
        rest = a.args[1] if a.kind == "-" and a.args[0].equals(1) else make("-", ONE, a)
        return [number(0), a, make(opposite, *a.args) if opposite else rest]
    if op in (ops.maximum, ops.minimum) and not np.any(a.value == b.value):
        masks = [make(">", a, b), make("<", a, b)]
        return masks if op is ops.maximum else masks[::-1]
    op = ops.fixed_power if op is ops.power and b.kind == "number" else op
    return list(map(_expr, op.derivatives(*map(_Symbol, (result, *expr.args)))))


def _reduced(expr: ArrayExpr, g: ArrayExpr, result: ArrayExpr) -> Sequence[ArrayExpr]:
    """The gradient of the argument, for the operations that work along some axes."""
    (x,), axes = expr.args, expr.detail.summed
    if expr.kind == "softmax":
        weighted = times(g, result).summed(axes, True)
        return [times(result, make("-", g, weighted))]
    if expr.kind == "log_softmax":
        over, g, under = _factors(g.stretched(x.shape))
        share = times(make("softmax", x, detail=expr.detail), g.summed(axes, True))
        share = share.args[0] if g.kind == "onehot" else share  # each of its rows sums to 1
        return [scaled(make("-", g, share), over, under)]

    def spread(y: ArrayExpr) -> ArrayExpr:
        if not y.shape or axes == tuple(range(len(axes))):
            return y  # NumPy broadcasts along the first axes by itself
        kept = tuple(1 if axis in axes else n for axis, n in enumerate(x.shape))
        return y.stretched(expr.shape).reshaped(kept)

    g, n = spread(g), x.value.size // expr.value.size
    if expr.kind in ("sum", "mean"):
        return [g if expr.kind == "sum" else make("/", g, number(n))]
    if expr.kind == "var":
        centred = make("-", x, spread(make("mean", x, detail=expr.detail._replace(ddof=0))))
        return [scaled(times(g, centred), 2, n - expr.detail.ddof)]
    winners = make("equal", x, spread(result))
    has_a_tie = winners.value.sum() > expr.value.size
    return [times(g, make("/", winners, winners.summed(axes, True)) if has_a_tie else winners)]


def _rearranged(expr: ArrayExpr, upstream: ArrayExpr, _: ArrayExpr) -> Sequence[ArrayExpr]:
    """The gradients of the arguments, for products, look-ups and changes of shape."""
    a, b, is_one_cell = expr.args[0], expr.args[-1], expr.value.size == 1
    g = upstream if is_one_cell and not upstream.shape else upstream.stretched(expr.shape)
    if expr.kind in ("T", "each T"):
        return [g.transposed()]
    if expr.kind == "reshape":
        return [g.reshaped(a.shape) if upstream.shape else upstream]
    if expr.kind == "joined":
        return [g.sliced(ends) for ends in _blocks(a.shape, b.shape, expr.detail)]
    if expr.kind == "slice":
        pads = expr.detail[1]
        inside = tuple(n - sum(pad) for n, pad in zip(a.shape, pads))
        return [make("pad", g.reshaped(inside), detail=pads)]
    if expr.kind == "picks":
        column = upstream.reshaped((*expr.shape, 1)) if upstream.shape else upstream
        return [times(column, make("onehot", b, detail=a.shape[1]))]
    if expr.kind == "rows":  # a look-up is a product with one-hot rows
        onehot = make("onehot", b, detail=a.shape[0])
        if is_one_cell:
            return [times(g, onehot.reshaped(a.shape))]
        if not b.shape and len(a.shape) == 2:
            return [make("outer", onehot, g)]
        rows = g.reshaped((b.value.size, a.value[0].size)[: len(a.shape)])
        return [make("@", _as_rows(onehot).transposed(), rows).reshaped(a.shape)]
    if expr.kind == "outer":
        g = g.stretched(expr.shape)
        return make("@", g, b), make("@", a, g)
    if is_one_cell:
        return [times(g, _turned(b, a.shape)), times(g, _turned(a, b.shape))]
    if len(a.shape) == 1 and len(b.shape) == 2:
        return make("@", g, b.transposed()), make("outer", a, g)
    if len(b.shape) == 1:
        flat = g.reshaped((g.value.size,))
        return make("outer", flat, b).reshaped(a.shape), make("@", _as_rows(a).transposed(), flat)
    if len(b.shape) == 2:
        return make("@", g, b.transposed()), make("@", _as_rows(a).transposed(), _as_rows(g))
    shares = make("@", g, b.transposed()), make("@", a.transposed(), g)
    return [_unbroadcast(share, share.shape, x.shape) for share, x in zip(shares, expr.args)]


def _blocks(a: Shape, b: Shape, axis: int) -> list[list[tuple[int, int]]]:
    """Where each of two joined arrays starts and stops, along every axis."""
    start = [a[axis] if k == axis else 0 for k in range(len(a))]
    return [[(0, n) for n in a], [(first, first + n) for first, n in zip(start, b)]]


def _turned(x: ArrayExpr, shape: Shape) -> ArrayExpr:
    """A row as a column, or the other way round."""
    return x.transposed() if x.shape[::-1] == shape else x.reshaped(shape)


def _as_rows(x: ArrayExpr) -> ArrayExpr:
    return x.reshaped((x.value.size // x.shape[-1], x.shape[-1]))


def _chained(upstream: ArrayExpr, slope: ArrayExpr) -> ArrayExpr:
    for x, y in ((upstream, slope), (slope, upstream)):
        if y.kind == "/" and y.args[0].equals(1):
            cancels = x.kind in ("*", "scale") and x.args[0] is y.args[1]  # as in s(1 − s) / s
            return x.args[1] if cancels else make("/", x, y.args[1])
    return times(upstream, slope)


def _unbroadcast(gradient: ArrayExpr, wide: Shape, narrow: Shape) -> ArrayExpr:
    """What was used in many places gets the sum of their gradients."""
    if wide == narrow:
        return gradient
    extra = len(wide) - len(narrow)
    gradient = gradient.stretched(wide).summed(range(extra))
    return gradient.summed(np.flatnonzero(np.not_equal(narrow, wide[extra:])).tolist(), True)


def _factors(x: ArrayExpr) -> tuple[float, ArrayExpr, float]:
    """x as top × rest / bottom, so that all constant factors can be gathered in one place."""
    if x.kind == "number":
        return float(x.value), ONE, 1
    if x.kind == "neg":
        top, rest, bottom = _factors(x.args[0])
        return -top, rest, bottom
    if x.kind in ("scale", "*", "@"):
        (top, a, bottom), (over, b, under) = map(_factors, x.args)
        return top * over, make("@", a, b) if x.kind == "@" else times(a, b), bottom * under
    if x.kind == "/":
        (top, rest, bottom), divisor = _factors(x.args[0]), x.args[1]
        if divisor.kind == "number":
            return top, rest, bottom * float(divisor.value)
        return top, make("/", rest, divisor), bottom
    return 1, x, 1


def scaled(x: ArrayExpr, top: float, bottom: float) -> ArrayExpr:
    if abs(top) == abs(bottom):  # such as the 2 of a square and the 2 of a half
        top, bottom = top / bottom, 1
    x = times(number(abs(top)), x)
    x = x if bottom == 1 else make("/", x, number(bottom))
    return make("neg", x) if top < 0 else x


def added(parts: Sequence[ArrayExpr]) -> ArrayExpr:
    total = parts[0]
    for part in parts[1:]:
        ones = next((x for x in part.parts("*") if x.args[1].kind == "ones"), None)
        if ones and ones.shape == total.shape and not part.has("@", "sum", "reshape", "T", "pad"):
            part = part.swapped(ones, ones.args[0])  # beside a whole array, it broadcasts
        total = make("-", total, *part.args) if part.kind == "neg" else make("+", total, part)
    return total
