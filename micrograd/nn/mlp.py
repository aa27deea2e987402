"""A neuron, a layer of neurons, and a stack of layers. Each is called on one list of numbers."""

import math
import random
from collections.abc import Iterable
from typing import Any

from micrograd._support.arguments import check_inputs, check_neuron, check_size
from micrograd.engine import Value
from micrograd.functional import Vector, as_list, as_values, dot
from micrograd.nn.module import Module


class Neuron(Module):  # Module supplies parameters(), which lists the Values kept on self
    """Multiplies each input by a weight, adds them up with a bias, and applies an activation."""

    def __init__(
        self,
        nin: int,  # the number of inputs
        nonlin: bool = True,  # False leaves out the activation, which makes the neuron linear
        *,
        activation: str = "relu",  # the name of a method of Value; relu(x) is max(x, 0)
        init: str = "uniform",  # how random_weight, below, draws the first weights
        fan_out: int = 1,  # the number of neurons in its layer
    ) -> None:
        check_neuron(nin, nonlin, activation, init)  # each check_… explains a bad argument
        self.w = [Value(random_weight(init, nin, fan_out)) for _ in range(nin)]
        self.b = Value(0.0)
        self.nonlin = nonlin and activation != "linear"
        self.activation = activation

    def __call__(self, x: Vector) -> Value:
        x = check_inputs(as_list(x), self.w)  # there must be one input for each weight
        # `dot` computes b + w[0]*x[0] + w[1]*x[1] + … as one node, to keep the graph small.
        weighted_sum = dot(self.w, x, start=self.b)
        if not self.nonlin:
            return weighted_sum
        activated: Value = getattr(weighted_sum, self.activation)()  # such as weighted_sum.tanh()
        return activated

    def __repr__(self) -> str:
        return f"Neuron({len(self.w)}, {self.activation if self.nonlin else 'linear'})"


def random_weight(init: str, nin: int, nout: int) -> float:
    """Weights start at random, or all the neurons of a layer would learn the same thing."""
    if init == "uniform":
        return random.uniform(-1, 1)
    # The next two draw smaller weights for more inputs, so sums keep their size in every layer.
    if init == "he":  # "he" suits ReLU
        return random.gauss(0, math.sqrt(2 / nin))
    return random.uniform(-1, 1) * math.sqrt(6 / (nin + nout))  # "xavier" suits tanh


class Layer(Module):
    """`nout` neurons that all see the same input. It gives a list, or one Value if nout is 1."""

    def __init__(self, nin: int, nout: int, **neuron_options: Any) -> None:
        check_size("the number of outputs", nout)
        self.neurons = [Neuron(nin, fan_out=nout, **neuron_options) for _ in range(nout)]

    def __call__(self, x: Vector) -> Value | list[Value]:
        x = as_values(x)  # once here, so that the neurons share one node for each input
        outputs = [neuron(x) for neuron in self.neurons]
        return outputs[0] if len(outputs) == 1 else outputs

    def __repr__(self) -> str:
        return f"Layer({len(self.neurons)} × {self.neurons[0]})"


class MLP(Module):
    """A multilayer perceptron: layers of the sizes in `nouts`, each feeding the next.

    The last layer is linear, so that the outputs can be any number.

    >>> MLP(2, [16, 1], activation="tanh")
    MLP(Layer(16 × Neuron(2, tanh)), Layer(1 × Neuron(16, linear)))
    """

    def __init__(
        self, nin: int, nouts: Iterable[int], activation: str = "relu", init: str = "uniform"
    ) -> None:
        sizes = [nin, *as_list(nouts)]
        last = len(sizes) - 1
        check_size("the number of layers", last)
        self.layers = [
            Layer(sizes[i - 1], sizes[i], nonlin=i < last, activation=activation, init=init)
            for i in range(1, len(sizes))
        ]

    def __call__(self, x: Vector) -> Value | list[Value]:
        for layer in self.layers:
            x = layer(x)
        return x  # type: ignore[return-value]

    def __repr__(self) -> str:
        return f"MLP({', '.join(map(repr, self.layers))})"
