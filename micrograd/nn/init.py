"""New parameters, and the numbers they start from. `random.seed` fixes them."""

import random
from collections.abc import Callable, Sequence
from typing import Any

from micrograd.engine import Value


def constant(shape: Sequence[int], number: float) -> Any:
    """Nested lists of parameters that all start at `number`."""
    return _filled(shape, lambda: number)


def within(shape: Sequence[int], bound: float) -> Any:
    """The same, drawn evenly from −bound to bound."""
    return _filled(shape, lambda: random.uniform(-bound, bound))


def gaussian(shape: Sequence[int], std: float) -> Any:
    """The same, drawn from a bell curve around 0."""
    return _filled(shape, lambda: random.gauss(0, std))


def _filled(shape: Sequence[int], draw: Callable[[], float]) -> Any:
    return [_filled(shape[1:], draw) for _ in range(shape[0])] if shape else Value(draw())
