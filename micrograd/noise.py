"""Random numbers that compile: drawn afresh for each example and each step, in either mode.

They come from Python's `random`, so `random.seed` fixes a run, eager or compiled.
"""

import math
import random
from collections.abc import Callable
from contextvars import ContextVar

from micrograd import ops
from micrograd.engine import Value, as_value

# While tracing, the compiler puts a source here that turns each draw into an input of the tape.
source: ContextVar[Callable[[], Value | float]] = ContextVar("source", default=random.random)


def uniform() -> Value:
    """A constant drawn evenly from 0 up to 1."""
    return as_value(source.get()())


def normal() -> Value:
    """A constant drawn from the bell curve with mean 0 and standard deviation 1."""
    u, v = source.get()(), source.get()()
    radius = ops.sqrt(-2 * ops.log1p(-u))  # Box and Muller's transform
    return as_value(radius * ops.cos(2 * math.pi * v))
