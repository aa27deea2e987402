"""Where eager mode raises. A runner gets inf or nan there, and must hand the row back.

Each test takes a step's result and its inputs, as NumPy arrays or as the native code's vectors.
The other fault, an index that is out of range, is found by the code that reads it.
"""

import math
from collections.abc import Callable
from typing import Any

from micrograd import ops
from micrograd.compiler.tape import SQUARE
from micrograd.ops import Op


def _finite(x: Any) -> Any:
    return abs(x) < math.inf


def _overflows(out: Any, x: Any) -> Any:
    return _finite(x) & ~_finite(out)


def _has_no_power(out: Any, a: Any, b: Any) -> Any:
    return _finite(a) & _finite(b) & ~_finite(out)


RAISES: dict[Op, Callable[..., Any]] = {
    ops.div: lambda out, a, b: abs(b) <= 0.0,
    ops.power: _has_no_power,
    ops.fixed_power: _has_no_power,
    SQUARE: _overflows,
    ops.exp: _overflows,
    ops.log: lambda out, x: x <= 0.0,
    ops.log1p: lambda out, x: x <= -1.0,
    ops.sqrt: lambda out, x: x < 0.0,
    ops.sin: lambda out, x: abs(x) >= math.inf,
    ops.cos: lambda out, x: abs(x) >= math.inf,
    ops.require: lambda out, x, fault: fault > 0.0,
}
