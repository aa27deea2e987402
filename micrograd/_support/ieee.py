"""Infinite and undefined results, for derivatives.

Python raises on 1 / 0.0, which is right for a forward pass. A slope, though, may truly be
infinite, so derivatives get the answers of the IEEE 754 standard: inf, -inf or nan.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from micrograd import ops
from micrograd._support import messages
from micrograd.ops import Op

active = ContextVar("ieee", default=False)

# What a rule can raise on floats and not on Values: at 1 / 0.0, at log(-1.0), and at x.exp().
FLOATS_FALL_SHORT = (ArithmeticError, ValueError, AttributeError)

# `math` raises a plain ValueError, so we go by its message. All but the first are Python 3.14's.
_OUTSIDE_THE_DOMAIN = (
    "math domain error", "expected a positive input", "expected a nonnegative input",
    "expected a finite input", "expected a number in range", "expected a number between",
    "expected argument value", "expected a noninteger",
)  # fmt: skip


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


def stand_in_or_raise(error: Exception, op: Op, inputs: Sequence[Any]) -> Op:
    """`op` raised on these Values. Inside `arithmetic`, give an Op that computes `result`."""
    if active.get() and (_is_undefined(error) or op in (ops.take, ops.require)):
        return Op(op.name, lambda *numbers: result(op, numbers), op.derivatives)
    raise messages.explain(error, op, inputs) from None


def slopes_or_raise(error: Exception, op: Op, constants: Iterable[Any]) -> list[float]:
    """Run a rule that raised on floats again, on Values that hold the same numbers."""
    out, *inputs = constants
    try:
        with arithmetic():
            return [getattr(slope, "data", slope) for slope in op.derivatives(out, *inputs)]
    except Exception as again:
        floats_only = isinstance(again, TypeError) or _is_undefined(again)  # it calls `math`
        if floats_only and _is_undefined(error):
            return [math.nan] * len(inputs)
        bug = error if floats_only else again
    bug.add_note(f"This came from the derivatives of the Op {op.name!r}.")
    raise bug from None


def _is_undefined(error: Exception) -> bool:
    """True if the numbers were at fault, as in 1 / 0 or log(-1), and not the code."""
    if isinstance(error, ValueError):
        return str(error).startswith(_OUTSIDE_THE_DOMAIN)
    return isinstance(error, ArithmeticError)
