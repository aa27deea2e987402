"""Infinite and undefined results, for derivatives.

Python raises on 1 / 0.0, which is right for a forward pass. A slope, though, may truly be
infinite, so derivatives get the answers of the IEEE 754 standard: inf, -inf or nan.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from micrograd import ops
from micrograd.ops import Op

active = ContextVar("ieee", default=False)

# What a rule can raise on floats and not on Values: at 1 / 0.0, at log(-1.0), and at x.exp().
FLOATS_FALL_SHORT = (ArithmeticError, ValueError, AttributeError)


@contextmanager
def arithmetic() -> Iterator[None]:
    """Inside, an operation on Values that would raise gives `result` instead."""
    token = active.set(True)
    try:
        yield
    finally:
        active.reset(token)


def result(op: Op, numbers: Sequence[float]) -> float:
    """The standard's answer where `op.forward(*numbers)` raised."""
    a, b = numbers[0], numbers[-1]
    if op is ops.div:
        return a * math.copysign(math.inf, b)
    if op is ops.exp:
        return math.inf
    if (op is ops.log and a == 0) or (op is ops.log1p and a == -1):
        return -math.inf
    if op in (ops.power, ops.fixed_power) and (a >= 0 or b % 1 == 0):
        return math.copysign(math.inf, a) if b % 2 == 1 else math.inf
    return math.nan


def derivatives(op: Op, constants: Sequence[Any]) -> list[float]:
    """Run a rule that raised on floats again, on Values that hold the same numbers."""
    try:
        with arithmetic():
            return [getattr(slope, "data", slope) for slope in op.derivatives(*constants)]
    except (TypeError, ArithmeticError, ValueError):  # the rule works on floats alone
        return [math.nan] * (len(constants) - 1)
