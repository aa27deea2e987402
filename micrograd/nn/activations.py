"""Activations as layers, for use in a Sequential. Each keeps its input's shape."""

from typing import Any

from micrograd.nn.module import Module
from micrograd.nn.nested import each, elementwise


class Activation(Module):
    method: str  # the name of the method of Value that it applies

    @elementwise
    def __call__(self, x: Any) -> Any:
        return each(lambda v: getattr(v, self.method)(), x)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class ReLU(Activation):
    """max(0, x)"""

    method = "relu"


class Tanh(Activation):
    """tanh(x), from −1 to 1"""

    method = "tanh"


class Sigmoid(Activation):
    """1 / (1 + exp(−x)), from 0 to 1"""

    method = "sigmoid"


class GELU(Activation):
    """x·Φ(x), a smooth ReLU"""

    method = "gelu"
