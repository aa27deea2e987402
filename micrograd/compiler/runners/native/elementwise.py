"""The value of each simple operation, on a vector. There are no derivatives here."""

import math
from collections.abc import Callable

from micrograd import ops
from micrograd.compiler.runners.native.emitter import Expr, Variable, rarely
from micrograd.compiler.tape import SQUARE
from micrograd.ops import Op

_ROUNDER = 1.5 * 2**52  # adding it rounds to a whole number, which lands in the lowest bits
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # k × the first is exact


def _reduce(x: Expr) -> tuple[Expr, Expr]:
    """k and exp(r) − 1, where x = k·ln 2 + r and |r| ≤ ln 2 / 2: a short series suffices."""
    k = x.mul_add(1 / math.log(2), _ROUNDER) - _ROUNDER
    r = k.mul_add(-_LN2_LOW, k.mul_add(-_LN2_HIGH, x))
    r2 = r * r
    series = r.like(0.0)
    for n in range(12, 0, -2):  # two terms at a time halves the wait for the previous result
        pair = r.mul_add(1 / math.factorial(n + 1), 1 / math.factorial(n))
        series = pair if n == 12 else series.mul_add(r2, pair)
    return k, series.mul_add(r2, r)


def _two_to_the(k: Expr) -> Expr:
    return (k + (_ROUNDER + 1023)).shift_bits_left(52)


def exp(x: Expr) -> Expr:
    k, rest = _reduce((x > 710.0).choose(710.0, (x < -746.0).choose(-746.0, x)))
    half = k.mul_add(0.5, _ROUNDER) - _ROUNDER  # in two halves, as 2ᵏ alone may not be a float
    return (rest + 1.0) * _two_to_the(half) * _two_to_the(k - half)


def tanh(x: Expr) -> Expr:
    k, rest = _reduce(2.0 * (abs(x) > 20.0).choose(20.0, abs(x)))
    scale = _two_to_the(k)
    grown = scale.mul_add(rest, scale - 1.0)  # exp(2|x|) − 1, exact near 0
    return (grown / (grown + 2.0)).call("copysign", x)


def sigmoid(x: Expr) -> Expr:
    small = exp(-abs(x))
    return (x > 0.0).choose(1.0, small) / (1.0 + small)


def chain(a: Expr, b: Expr) -> Expr:
    """The plain product is right unless it is nan. Adding 0 turns a product of -0 into 0."""
    product = Variable(a.mul_add(b, 0.0))
    with rarely(product.value.differs(product.value)):
        product.value = (a.differs(0.0) & b.differs(0.0)).choose(product.value, 0.0)
    return product.value


ELEMENTWISE: dict[Op, Callable[..., Expr]] = {
    ops.add: lambda a, b: a + b,
    ops.sub: lambda a, b: a - b,
    ops.mul: lambda a, b: a * b,
    ops.div: lambda a, b: a / b,
    ops.neg: lambda x: -x,
    ops.chain: chain,
    SQUARE: lambda x: x * x,
    ops.power: lambda a, b: a.call("pow", b),
    ops.fixed_power: lambda a, b: a.call("pow", b),
    ops.where: lambda c, a, b: (c > 0.0).choose(a, b),
    ops.equal: lambda a, b: a.equals(b).choose(a.like(1.0), 0.0),
    ops.maximum: lambda a, b: ((b > a) | b.differs(b)).choose(b, a),
    ops.minimum: lambda a, b: ((b < a) | b.differs(b)).choose(b, a),
    ops.absolute: lambda x: abs(x),
    ops.require: lambda x, fault: (fault > 0.0).choose(math.nan, x),
    ops.exp: exp,
    ops.log: lambda x: x.call("log"),
    ops.log1p: lambda x: x.call_libm("log1p"),
    ops.sqrt: lambda x: x.call("sqrt"),
    ops.sin: lambda x: x.call("sin"),
    ops.cos: lambda x: x.call("cos"),
    ops.normal_cdf: lambda x: (x * -math.sqrt(0.5)).call_libm("erfc") * 0.5,
    ops.tanh: tanh,
    ops.sigmoid: sigmoid,
    ops.relu: lambda x: (x <= 0.0).choose(0.0, x),
}
