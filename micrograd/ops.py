"""Every operation, defined once: its result, and how fast the result changes with each input.

Those slopes are called local derivatives, and backpropagation multiplies them together. That is
done in engine.py by the class Value: a number that remembers which operation made it.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from micrograd._support.calling import OnNumbersOrValues
from micrograd._support.scalars import real_power


class Op(OnNumbersOrValues):  # its base class lets you call an Op, on numbers or on Values
    """An operation has a name and two functions. `forward(*inputs)` gives the result, `out`.

    `derivatives(out, *inputs)` lists the slope of `out` for each input, written ∂out/∂input.

    >>> cube = Op("cube", lambda x: x**3, lambda out, x: [3 * x**2])
    >>> cube(2.0), cube.derivatives(8.0, 2.0)
    (8.0, [12.0])
    """

    def __init__(
        self, name: str, forward: Callable[..., Any], derivatives: Callable[..., Sequence[Any]]
    ) -> None:
        self.name = name
        self.forward = forward
        self.derivatives = derivatives


# Nudge either term of a sum, and the sum moves by as much. So both slopes are 1.
# (operator.add is Python's own name for `lambda a, b: a + b`.)
add = Op("+", operator.add, lambda out, a, b: (1.0, 1.0))

# Nudge a, and a·b moves b times as much. Nudge b, and it moves a times as much.
mul = Op("*", operator.mul, lambda out, a, b: (b, a))

# The slope of eˣ is eˣ, which is the result that we already have.
exp = Op("exp", math.exp, lambda out, x: (out,))

# tanh squeezes any number to between -1 and 1. It is steepest at 0, and flattens towards the ends.
tanh = Op("tanh", math.tanh, lambda out, x: (1 - out**2,))


# Those four are enough for a neural network. A first reading can stop here, and go on to engine.py.
#
# The derivatives use operators and Ops in place of `if` and `math`. That lets them run on Values
# as well as on floats, so a derivative can itself be differentiated or compiled.

sub = Op("-", operator.sub, lambda out, a, b: (1.0, -1.0))
div = Op("/", operator.truediv, lambda out, a, b: (1 / b, -out / b))
neg = Op("neg", operator.neg, lambda out, x: (-1.0,))

log = Op("log", math.log, lambda out, x: (1 / x,))
log1p = Op("log1p", math.log1p, lambda out, x: (1 / (1 + x),))  # log(1 + x), exact near 0
sqrt = Op("sqrt", math.sqrt, lambda out, x: (0.5 / out,))
sin: Op = Op("sin", math.sin, lambda out, x: (cos(x),))
cos: Op = Op("cos", math.cos, lambda out, x: (-sin(x),))


# Choices. where(c, a, b) is "a if c > 0, else b", and the input that is chosen gets the gradient.

where: Op = Op(
    "where",
    lambda c, a, b: a if c > 0 else b,
    lambda out, c, a, b: (0.0, where(c, 1.0, 0.0), where(c, 0.0, 1.0)),
)
equal = Op("equal", lambda a, b: float(a == b), lambda out, a, b: (0.0, 0.0))
absolute = Op("abs", abs, lambda out, x: (where(x, 1.0, where(-x, -1.0, 0.0)),))


def _shares(lead: Any) -> Sequence[Any]:
    """The winner's slope is 1 and the loser's 0. The first input wins if lead > 0; a tie splits."""
    first = where(lead, 1.0, where(-lead, 0.0, 0.5))
    return first, 1 - first


# `b != b` is true only for nan (not a number). Without that test, a nan in b would get lost.
maximum = Op("max", lambda a, b: b if b > a or b != b else a, lambda out, a, b: _shares(a - b))
minimum = Op("min", lambda a, b: b if b < a or b != b else a, lambda out, a, b: _shares(b - a))


def _take(index: float, *values: Any) -> Any:  # values[index], as an operation
    if not (0 <= index < len(values) and index % 1 == 0):
        raise IndexError(f"expected a whole number from 0 to {len(values) - 1}, got {index:g}")
    return values[int(index)]


take = Op("take", _take, lambda out, i, *xs: (0.0, *(equal(i, k) for k in range(len(xs)))))


# Powers. chain(a, b) is a·b, except that it makes 0·∞ equal 0. The slope of x⁰ at 0 needs that.

chain = Op("*", lambda a, b: a * b if a and b else 0.0, mul.derivatives)

# The slope of xⁿ is n·xⁿ⁻¹, where n is a plain number. real_power(x, n) is x**n, if that is real.
fixed_power = Op("**", real_power, lambda out, x, n: (chain(n, x ** (n - 1)), 0.0))

# In aᵇ, b is a Value too. The slope for b is aᵇ·log(a), or 0 where a is 0.
power = Op(
    "**",
    real_power,
    lambda out, a, b: (chain(b, a ** (b - 1)), where(equal(a, 0), 0.0, out * log(a))),
)


# Activations: like tanh, these are the curves that a neuron can apply to its sum.


def _sigmoid(x: float) -> float:
    small = math.exp(-abs(x))  # never overflows, unlike exp(-x)
    return (1.0 if x > 0 else small) / (1 + small)


def _bell(x: Any) -> Any:
    return exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


relu = Op("ReLU", lambda x: 0.0 if x <= 0 else x, lambda out, x: (where(out, 1.0, 0.0),))
leaky_relu = Op(
    "leaky_relu",
    lambda x, slope: where(x, x, slope * x),
    lambda out, x, slope: (where(x, 1.0, slope), where(x, 0.0, x)),
)
sigmoid = Op("sigmoid", _sigmoid, lambda out, x: (out * (1 - out),))

# Φ(x) is the area under the bell curve to the left of x.
normal_cdf = Op("Φ", lambda x: math.erfc(-x * math.sqrt(0.5)) / 2, lambda out, x: (_bell(x),))
gelu = Op("gelu", lambda x: x * normal_cdf(x), lambda out, x: (normal_cdf(x) + x * _bell(x),))

# log(1 + eˣ), rearranged so that it never overflows.
softplus = Op("softplus", lambda x: relu(x) + log1p(exp(-abs(x))), lambda out, x: (sigmoid(x),))


def _dot(*inputs: float) -> float:
    """A neuron's sum w₁x₁ + … + wₙxₙ + b. The inputs are w₁ … wₙ, then x₁ … xₙ, then perhaps b."""
    n = len(inputs) // 2
    total = inputs[-1] if len(inputs) % 2 else 0.0
    for i in range(n):  # not sum(), whose rounding differs between versions of Python
        total += inputs[i] * inputs[n + i]
    return float(total)


def _dot_derivatives(out: Any, *inputs: Any) -> Sequence[Any]:
    n = len(inputs) // 2
    ws, xs = inputs[:n], inputs[n : 2 * n]
    for_b = (1.0,) if len(inputs) % 2 else ()
    return xs + ws + for_b  # each w's slope is its x, and each x's is its w


dot = Op("dot", _dot, _dot_derivatives)


# detach(x) is x, with no way back for the gradient.
detach = Op("detach", lambda x: x, lambda out, x: (0.0,))

# The largest input. Softmax subtracts it from each score with no effect, so its slopes are 0.
shift = Op("max", lambda *xs: reduce(maximum, xs), lambda out, *xs: (0.0,) * len(xs))


def _require(x: float, fault: float) -> float:
    """x itself, or an error if fault > 0. Unlike an `if`, this check can be compiled."""
    if fault > 0:
        raise ValueError("a requirement is not met")
    return x


require = Op("require", _require, lambda out, x, fault: (1.0, 0.0))
