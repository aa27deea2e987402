"""Which objects count as one number, and how they become floats."""

import math
from numbers import Complex, Number, Real
from typing import Any

_ONE_AT_A_TIME = (
    "Work on its items, as in [Value(x) for x in numbers]. A layer or a loss takes one example: "
    "for many, write a loop or use predict(model, X)."
)


def is_number(x: object) -> bool:
    """True for every real number: Python's, Decimal, and NumPy's scalars and booleans."""
    dtype = getattr(x, "dtype", None)
    if dtype is not None:
        return getattr(x, "ndim", None) == 0 and getattr(dtype, "kind", "?") in "biuf"
    return isinstance(x, Real) or (isinstance(x, Number) and not isinstance(x, Complex))


def to_float(data: Any) -> float:
    if type(data) is int or is_number(data):
        return float(data)
    if hasattr(data, "_prev"):
        got, remedy = "a Value", "Use it as it is, or Value(v.data) for a new leaf."
    elif isinstance(data, str):
        got, remedy = f"the text {data[:40]!r}", "Convert it with float() first."
    elif hasattr(data, "__len__"):
        got, remedy = f"a whole {type(data).__name__}", _ONE_AT_A_TIME
    else:
        got, remedy = f"{data!r:.60}", "Give it an int or a float."
    raise TypeError(f"A Value holds one real number, got {got}. {remedy}")


def real_power(a: float, b: float) -> float:
    if -math.inf < a < 0 and b % 1 > 0:  # Python would answer with a complex number
        raise ValueError("math domain error")
    return float(a**b)


def handles_values_itself(x: object) -> bool:
    """True for an operand, such as an array, whose own operators should get their turn."""
    may_add = type(x) not in (float, int) and hasattr(x, "__radd__")
    return may_add and not (isinstance(x, Number | str) or is_number(x))
