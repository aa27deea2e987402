"""The operations that NumPy has and ops.py lacks. All but arctan are written so as to compile."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

from micrograd import ops
from micrograd.ops import Op


class _NamedOp(Op):
    def __reduce__(self) -> str:  # pickle cannot store a lambda, so it stores the Op's name here
        return next(name for name, op in globals().items() if op is self)


tan = _NamedOp("tan", lambda x: ops.sin(x) / ops.cos(x), lambda out, x: (1 + out**2,))
arctan = _NamedOp("arctan", math.atan, lambda out, x: (1 / (1 + x**2),))
cosh: Op = _NamedOp("cosh", lambda x: (ops.exp(x) + ops.exp(-x)) / 2, lambda out, x: (sinh(x),))
LN2, LN10 = math.log(2), math.log(10)
log2 = _NamedOp("log2", lambda x: ops.log(x) / LN2, lambda out, x: (1 / x / LN2,))
log10 = _NamedOp("log10", lambda x: ops.log(x) / LN10, lambda out, x: (1 / x / LN10,))

# Near 0, a difference of exponentials would lose its digits. These products keep them.
sinh: Op = _NamedOp("sinh", lambda x: ops.tanh(x) * cosh(x), lambda out, x: (cosh(x),))
expm1 = _NamedOp(
    "expm1", lambda x: ops.tanh(x / 2) * (ops.exp(x) + 1), lambda out, x: (ops.exp(x),)
)


def _lead(a: Any, b: Any) -> Any:
    return ops.where(ops.equal(a, b), 0.0, a - b)  # a − b alone is nan if both are −inf


logaddexp = _NamedOp(
    "logaddexp",
    lambda a, b: ops.maximum(a, b) + ops.softplus(-abs(_lead(a, b))),
    lambda out, a, b: (ops.sigmoid(_lead(a, b)), ops.sigmoid(_lead(b, a))),
)

copy = _NamedOp("copy", lambda x: x, lambda out, x: (1.0,))

# A comparison gives 1 or 0. A small nudge does not change that, so its slopes are 0.
greater = _NamedOp(">", lambda a, b: float(a > b), lambda out, a, b: (0.0, 0.0))
less = _NamedOp("<", lambda a, b: float(a < b), greater.derivatives)
at_least = _NamedOp(">=", lambda a, b: float(a >= b), greater.derivatives)
at_most = _NamedOp("<=", lambda a, b: float(a <= b), greater.derivatives)
unequal = _NamedOp("!=", lambda a, b: float(a != b), greater.derivatives)


def _winners_share(out: Any, *inputs: Any) -> Sequence[Any]:
    wins = [ops.equal(x, out) for x in inputs]
    winners = reduce(ops.add, wins)
    return [win / winners for win in wins]


largest = _NamedOp("largest", lambda *xs: reduce(ops.maximum, xs), _winners_share)
smallest = _NamedOp("smallest", lambda *xs: reduce(ops.minimum, xs), _winners_share)
