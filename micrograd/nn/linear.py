"""The fully connected layer."""

import math
from typing import Any

from micrograd.nn.mlp import Layer
from micrograd.nn.nested import Matrix, Row, along_last, uniform


class Linear(Layer):
    """y = weight·x + bias: a Layer of linear neurons that always returns a list.

    [..., in_features] → [..., out_features], so a sequence is handled token by token.

    >>> len(Linear(3, 1)([0.5, -1.0, 2.0]))
    1
    """

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        super().__init__(in_features, out_features, nonlin=False)
        self.in_features, self.out_features = in_features, out_features
        bound = 1 / math.sqrt(in_features)
        for neuron in self.neurons:
            neuron.w = uniform([in_features], bound)
            neuron.b = uniform([], bound) if bias else None  # type: ignore[assignment]

    @property
    def weight(self) -> Matrix:
        """[out_features, in_features]: one row for each neuron."""
        return [neuron.w for neuron in self.neurons]

    @property
    def bias(self) -> Row | None:
        return None if self.neurons[0].b is None else [neuron.b for neuron in self.neurons]

    def __call__(self, x: Any) -> Any:
        return along_last(self, lambda v: [n(v) for n in self.neurons], x, (self.in_features,))

    def __repr__(self) -> str:
        return f"Linear({self.in_features}, {self.out_features})"
