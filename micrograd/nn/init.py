"""New parameters, and the numbers they start from. `random.seed` fixes them."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any

from micrograd.engine import Value

# How a neuron draws one weight. "he" (for ReLU) and "xavier" (for tanh) shrink the weights of wide
# layers, so that signals neither blow up nor fade on their way through the network.
INITS: dict[str, Callable[[int, int], float]] = {
    "uniform": lambda nin, nout: random.uniform(-1, 1),
    "he": lambda nin, nout: random.gauss(0, math.sqrt(2 / nin)),
    "xavier": lambda nin, nout: random.uniform(-1, 1) * math.sqrt(6 / (nin + nout)),
}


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
