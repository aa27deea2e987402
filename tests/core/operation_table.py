"""One entry for each Op. Every test of the operations is driven by this table."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from micrograd import Op, dot, maximum, minimum, ops, where


@dataclass
class Entry:
    op: Op
    build: Callable  # the way a user makes the node
    formula: Callable  # the same function on floats, written without the engine
    points: list  # where it is smooth
    flat: bool = False  # its gradient is zero by definition, whatever the formula's slope


def bell_area(x):
    return (1 + math.erf(x / math.sqrt(2))) / 2


def both(function):
    return function, function


ANY = [(-1.7,), (0.3,), (2.4,)]
POSITIVE = [(0.3,), (2.4,)]
PAIRS = [(0.7, -1.3), (-2.0, 0.4), (1.5, 2.5)]

TABLE = {
    "add": Entry(ops.add, *both(lambda a, b: a + b), PAIRS),
    "sub": Entry(ops.sub, *both(lambda a, b: a - b), PAIRS),
    "mul": Entry(ops.mul, *both(lambda a, b: a * b), PAIRS),
    "div": Entry(ops.div, *both(lambda a, b: a / b), PAIRS),
    "neg": Entry(ops.neg, *both(lambda x: -x), ANY),
    "chain": Entry(ops.chain, ops.chain, lambda a, b: a * b, [*PAIRS, (0.0, 2.0)]),
    "power": Entry(ops.power, *both(lambda a, b: a**b), [(0.7, -1.3), (1.5, 2.5), (2.0, 0.0)]),
    "fixed_power": Entry(ops.fixed_power, *both(lambda x: x**3), [*ANY, (0.0,)]),
    "dot": Entry(
        ops.dot,
        lambda a, b, c, d, e: dot([a, b], [c, d], e),
        lambda a, b, c, d, e: a * c + b * d + e,
        [(0.5, -1.0, 2.0, 3.0, 0.25)],
    ),
    "where": Entry(
        ops.where, where, lambda c, a, b: a if c > 0 else b, [(0.5, 2.0, 3.0), (-0.5, 2.0, 3.0)]
    ),
    "equal": Entry(ops.equal, ops.equal, lambda a, b: int(a == b), [*PAIRS, (2.0, 2.0)], flat=True),
    "maximum": Entry(ops.maximum, maximum, max, PAIRS),
    "minimum": Entry(ops.minimum, minimum, min, PAIRS),
    "absolute": Entry(ops.absolute, abs, math.fabs, ANY),
    "take": Entry(ops.take, lambda a, b: ops.take(1, a, b), lambda a, b: b, PAIRS),
    "require": Entry(ops.require, ops.require, lambda x, fault: x, [(2.0, -1.0)]),
    "detach": Entry(ops.detach, lambda x: x.detach(), lambda x: x, ANY, flat=True),
    "shift": Entry(ops.shift, ops.shift, max, PAIRS, flat=True),
    "exp": Entry(ops.exp, lambda x: x.exp(), math.exp, ANY),
    "log": Entry(ops.log, lambda x: x.log(), math.log, POSITIVE),
    "log1p": Entry(ops.log1p, ops.log1p, lambda x: math.log(1 + x), [(-0.5,), *POSITIVE]),
    "sqrt": Entry(ops.sqrt, lambda x: x.sqrt(), lambda x: x**0.5, POSITIVE),
    "sin": Entry(ops.sin, lambda x: x.sin(), math.sin, ANY),
    "cos": Entry(ops.cos, lambda x: x.cos(), math.cos, ANY),
    "normal_cdf": Entry(ops.normal_cdf, ops.normal_cdf, bell_area, ANY),
    "tanh": Entry(ops.tanh, lambda x: x.tanh(), lambda x: math.sinh(x) / math.cosh(x), ANY),
    "sigmoid": Entry(ops.sigmoid, lambda x: x.sigmoid(), lambda x: 1 / (1 + math.exp(-x)), ANY),
    "relu": Entry(ops.relu, lambda x: x.relu(), lambda x: max(x, 0), ANY),
    "leaky_relu": Entry(
        ops.leaky_relu, lambda x, s: x.leaky_relu(s), lambda x, s: x if x > 0 else s * x, PAIRS
    ),
    "gelu": Entry(ops.gelu, lambda x: x.gelu(), lambda x: x * bell_area(x), ANY),
    "softplus": Entry(ops.softplus, lambda x: x.softplus(), lambda x: math.log(1 + math.e**x), ANY),
}


def slope(f, point, i, h=1e-4):
    """∂f/∂xᵢ by central differences of the fourth order."""

    def moved(steps):
        return f(*point[:i], point[i] + steps * h, *point[i + 1 :])

    return (8 * (moved(1) - moved(-1)) - (moved(2) - moved(-2))) / (12 * h)
