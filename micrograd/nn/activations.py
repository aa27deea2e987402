"""Activations as layers, for use in a Sequential. Each keeps its input's shape."""

from typing import Any

from micrograd.engine import Value
from micrograd.nn.module import Module
from micrograd.nn.nested import each, elementwise


class Activation(Module):
    def function(self, x: Value) -> Value:
        raise NotImplementedError("An activation defines function(x) for one Value.")

    @elementwise
    def __call__(self, x: Any) -> Any:
        return each(self.function, x)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class ReLU(Activation):
    """max(0, x)"""

    def function(self, x: Value) -> Value:
        return x.relu()


class Tanh(Activation):
    """tanh(x), from −1 to 1"""

    def function(self, x: Value) -> Value:
        return x.tanh()


class Sigmoid(Activation):
    """1 / (1 + exp(−x)), from 0 to 1"""

    def function(self, x: Value) -> Value:
        return x.sigmoid()


class GELU(Activation):
    """x·Φ(x), a smooth ReLU"""

    def function(self, x: Value) -> Value:
        return x.gelu()
