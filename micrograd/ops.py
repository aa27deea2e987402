"""Every operation, defined once: its value and its local derivatives.

Backpropagation needs nothing else from an operation. The derivatives are written with
operators and other operations (`where`, never `if`), so one rule serves every purpose:
on floats it gives a gradient, and on Values it gives a graph that can be differentiated
again, shown as a formula or compiled.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any


class Op:
    """An operation. Call it on Values to record a node, or on floats to get a float.

    `forward(*inputs)` gives the result `out`, and `derivatives(out, *inputs)` gives
    ∂out/∂input for each input in turn.

    >>> cube = Op("cube", lambda x: x**3, lambda out, x: [3 * x**2])
    >>> cube(2.0)
    8.0
    """

    def __init__(
        self, name: str, forward: Callable[..., Any], derivatives: Callable[..., Sequence[Any]]
    ) -> None:
        self.name = name
        self.forward = forward
        self.derivatives = derivatives

    def __call__(self, *inputs: Any) -> Any:
        for x in inputs:
            if hasattr(x, "_apply"):  # a Value: it knows how to record a node
                node = x._apply(self, *inputs)
                if node is NotImplemented:
                    raise TypeError(f"{self.name}() works on single numbers, and got an array.")
                return node
        return self.forward(*inputs)

    def __repr__(self) -> str:
        return f"Op({self.name!r})"


# Arithmetic

add = Op("+", operator.add, lambda out, a, b: (1.0, 1.0))
sub = Op("-", operator.sub, lambda out, a, b: (1.0, -1.0))
mul = Op("*", operator.mul, lambda out, a, b: (b, a))
div = Op("/", operator.truediv, lambda out, a, b: (1 / b, -out / b))
neg = Op("neg", operator.neg, lambda out, x: (-1.0,))

# The chain rule's product. Zero beats infinity: a path that is cut contributes nothing.
chain = Op("*", lambda a, b: a * b if a and b else 0.0, mul.derivatives)


def _power(a: float, b: float) -> float:
    if -math.inf < a < 0 and b % 1 > 0:  # Python would answer with a complex number
        raise ValueError("math domain error")
    return float(a**b)


def _power_rule(a: Any, b: Any) -> Any:
    return chain(b, a ** (b - 1))


power: Op = Op(
    "**", _power, lambda out, a, b: (_power_rule(a, b), where(abs(a), out * log(a), 0.0))
)
fixed_power = Op("**", _power, lambda out, a, b: (_power_rule(a, b), 0.0))  # b is a plain number


def _dot(*inputs: float) -> float:
    n = len(inputs) // 2
    start = inputs[-1] if len(inputs) % 2 else 0.0
    return float(sum(map(operator.mul, inputs[:n], inputs[n:]), start))


def _dot_derivatives(out: Any, *inputs: Any) -> Sequence[Any]:
    n = len(inputs) // 2
    return inputs[n : 2 * n] + inputs[:n] + (1.0,) * (len(inputs) % 2)


# w₁x₁ + … + wₙxₙ + b as one node, with inputs w₁ … wₙ, x₁ … xₙ and, optionally, b.
dot = Op("dot", _dot, _dot_derivatives)


# Choices

where: Op = Op(
    "where",
    lambda c, a, b: a if c > 0 else b,
    lambda out, c, a, b: (0.0, where(c, 1.0, 0.0), where(c, 0.0, 1.0)),
)
equal = Op("equal", lambda a, b: float(a == b), lambda out, a, b: (0.0, 0.0))


def _shares(lead: Any) -> Sequence[Any]:
    """The winner takes the whole gradient, and a tie splits it."""
    first = where(lead, 1.0, where(-lead, 0.0, 0.5))
    return first, 1 - first


maximum = Op("max", lambda a, b: b if b > a or b != b else a, lambda out, a, b: _shares(a - b))
minimum = Op("min", lambda a, b: b if b < a or b != b else a, lambda out, a, b: _shares(b - a))
absolute = Op("abs", abs, lambda out, x: (where(x, 1.0, where(-x, -1.0, 0.0)),))


def _take(index: float, *values: Any) -> Any:
    if not (0 <= index < len(values) and index % 1 == 0):
        raise IndexError(f"expected a whole number from 0 to {len(values) - 1}, got {index:g}")
    return values[int(index)]


take = Op("take", _take, lambda out, i, *xs: (0.0, *(equal(i, k) for k in range(len(xs)))))


def _require(x: float, fault: float) -> float:
    if fault > 0:
        raise ValueError("a requirement is not met")
    return x


require = Op("require", _require, lambda out, x, fault: (1.0, 0.0))  # x, unless fault > 0
detach = Op("detach", lambda x: x, lambda out, x: (0.0,))


# Functions

exp = Op("exp", math.exp, lambda out, x: (out,))
log: Op = Op("log", math.log, lambda out, x: (1 / x,))
log1p = Op("log1p", math.log1p, lambda out, x: (1 / (1 + x),))  # log(1 + x), exact near 0
sqrt = Op("sqrt", math.sqrt, lambda out, x: (0.5 / out,))
sin: Op = Op("sin", math.sin, lambda out, x: (cos(x),))
cos: Op = Op("cos", math.cos, lambda out, x: (-sin(x),))


def _bell(x: Any) -> Any:
    return exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


normal_cdf = Op("Φ", lambda x: math.erfc(-x * math.sqrt(0.5)) / 2, lambda out, x: (_bell(x),))


# Activations


def _sigmoid(x: float) -> float:
    small = math.exp(-abs(x))  # never overflows, unlike exp(-x)
    return (1.0 if x > 0 else small) / (1 + small)


tanh = Op("tanh", math.tanh, lambda out, x: (1 - out**2,))
sigmoid = Op("sigmoid", _sigmoid, lambda out, x: (out * (1 - out),))
relu = Op("ReLU", lambda x: 0.0 if x <= 0 else x, lambda out, x: (where(out, 1.0, 0.0),))
leaky_relu = Op(
    "leaky_relu",
    lambda x, slope: where(x, x, slope * x),
    lambda out, x, slope: (where(x, 1.0, slope), where(x, 0.0, x)),
)
gelu = Op("gelu", lambda x: x * normal_cdf(x), lambda out, x: (normal_cdf(x) + x * _bell(x),))
softplus = Op("softplus", lambda x: relu(x) + log1p(exp(-abs(x))), lambda out, x: (sigmoid(x),))
