"""Dropout: silence random numbers in training, so that no neuron can lean on any one input."""

from typing import Any

from micrograd import noise
from micrograd._support.arguments import check_probability
from micrograd.engine import as_value
from micrograd.functional import where
from micrograd.nn.module import Module
from micrograd.nn.nested import Nested, each, elementwise


def drop(x: Nested, p: float, training: bool = True) -> Nested:
    """In training, each number becomes 0 with probability p. The rest grow, to keep the mean."""
    if not training or p == 0:
        return x
    growth = 1 / (1 - p) if p < 1 else 0.0
    dropped: Nested = each(lambda v: v * where(noise.uniform() - p, growth, 0.0), x)
    return dropped


class Dropout(Module):
    """`drop` as a layer. It changes nothing after `eval()`, in validation or in `predict`."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = check_probability("p", p)

    @elementwise
    def __call__(self, x: Any) -> Any:
        return drop(each(as_value, x), self.p, self.training)

    def __repr__(self) -> str:
        return f"Dropout({self.p})"
