"""Gradient descent on any function, keeping the path it took."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from micrograd._support import ieee, messages, scalars
from micrograd._support.arguments import check_size
from micrograd.engine import Value
from micrograd.functional import Vector, as_floats

RUNAWAY = 1e6  # it is divergence when both the point and the slope have grown this many times


@dataclass
class Descent:
    """Every point visited (`path`), f at each (`values`), and why the descent stopped."""

    f: Callable[[Any], Any]
    path: list[Any]
    values: list[float]
    reason: str  # "converged", "max_steps" or "diverged"

    @property
    def x(self) -> Any:
        """The last point, in the form the start was given: a number or a list."""
        return self.path[-1]

    def plot(self, **options: Any) -> Any:
        """Draw the path on f's curve or contours; see `plots.descent_path`."""
        from micrograd.training.charts import descent_path  # matplotlib loads only now

        return descent_path(self, **options)

    def __repr__(self) -> str:
        advice = ": try a smaller lr" if self.reason == "diverged" else ""
        return f"Descent(x={self.x}, steps={len(self.path) - 1}, {self.reason}{advice})"


def minimize(
    f: Callable[[Any], Any], x0: Vector, lr: float = 0.1, tol: float = 1e-8, max_steps: int = 1000
) -> Descent:
    """Repeat x ← x − lr·∇f(x) until the gradient's length is at most `tol`.

    `f` gets a list of Values, or one Value if `x0` is a bare number.

    >>> run = minimize(lambda p: (p[0] - 2) ** 2, [0.0], lr=0.5)
    >>> run.path, run.reason
    ([[0.0], [2.0]], 'converged')
    """
    check_size("max_steps", max_steps, least=0)
    if not (scalars.is_number(lr) and scalars.is_number(tol) and 0 < lr < math.inf and tol >= 0):
        raise ValueError(f"Expected lr above 0 and tol of at least 0, got {lr!r} and {tol!r}.")
    bare = isinstance(x0, Value) or scalars.is_number(x0)
    point = as_floats(x0)
    if not point:
        raise ValueError("Expected at least one number to start from, got an empty list.")
    value, gradient = _value_and_gradient(f, point, bare)
    if not _all_finite(value, *point):
        raise ValueError(f"Expected a finite start, got f({point}) = {value}.")
    farthest = RUNAWAY * max(1.0, math.hypot(*point))
    steepest = RUNAWAY * max(1.0, math.hypot(*gradient))

    run = Descent(f, [], [], "diverged")
    while _all_finite(value, *point):
        run.path.append(point[0] if bare else point)
        run.values.append(value)
        slope = math.hypot(*gradient)
        if slope > steepest and math.hypot(*point) > farthest:
            break
        if slope <= tol or len(run.path) > max_steps:
            run.reason = "converged" if slope <= tol else "max_steps"
            break
        point = [x - float(lr) * g for x, g in zip(point, gradient)]
        # A step that overflows, or lands where f is undefined, gives inf or nan and ends the loop.
        with ieee.arithmetic(), messages.located(f"step {len(run.path)}"):
            value, gradient = _value_and_gradient(f, point, bare)
    return run


def _all_finite(*numbers: float) -> bool:
    return all(map(math.isfinite, numbers))


def _value_and_gradient(
    f: Callable[[Any], Any], point: list[float], bare: bool
) -> tuple[float, list[float]]:
    xs = [Value(x) for x in point]
    y = f(xs[0] if bare else xs)
    if not isinstance(y, Value):
        raise TypeError(f"f must return one Value made from its input, got {type(y).__name__}.")
    y.backward()
    return y.data, [x.grad for x in xs]
