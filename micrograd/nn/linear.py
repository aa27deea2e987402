"""The fully connected layer: a Layer's neurons, seen as the rows of a matrix."""

import math
import random
from collections.abc import Sequence
from itertools import repeat
from typing import Any

from micrograd._support.arguments import check_size
from micrograd.engine import Value
from micrograd.nn import init
from micrograd.nn.mlp import Layer, Neuron
from micrograd.nn.nested import Matrix, Row, affine, along_last, rowwise
from micrograd.nn.parts import Parts, is_parameter, members, saved_parts, walk


class Linear(Layer):
    """y = weight·x + bias: a Layer of linear neurons that always returns a list.

    [..., in_features] → [..., out_features], so a sequence is handled token by token.

    >>> len(Linear(3, 1)([0.5, -1.0, 2.0]))
    1
    """

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        check_size("the number of inputs", in_features)
        check_size("the number of outputs", out_features)
        self.in_features, self.out_features = in_features, out_features
        # Skip one draw for each weight, so that a seed keeps giving the weights it always has.
        random.randbytes(8 * in_features * out_features)
        width = in_features + 1 if bias else in_features  # a neuron's weights, then its bias
        rows = init.within([out_features, width], 1 / math.sqrt(in_features))
        self.weight: Matrix = [row[:in_features] for row in rows]
        self.bias: Row | None = [row[-1] for row in rows] if bias else None

    @rowwise
    def __call__(self, x: Any) -> Any:
        return along_last(self, lambda v: affine(self.weight, v, self.bias), x, (self.in_features,))

    def __repr__(self) -> str:
        return f"Linear({self.in_features}, {self.out_features})"

    @property
    def neurons(self) -> Sequence[Neuron]:  # type: ignore[override]
        return tuple(map(_RowAsNeuron, self.weight, self.bias or repeat(None)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if neurons := vars(self).pop("neurons", None):  # in the first release's pickles
            self.weight = [neuron.w for neuron in neurons]
            self.bias = None if neurons[0].b is None else [neuron.b for neuron in neurons]


class _RowAsNeuron(Neuron):
    """One row of a Linear layer, with the layer's own Values."""

    nonlin = False

    def __init__(self, w: Row, b: Value | None) -> None:
        vars(self).update(w=w, b=b)

    def __setattr__(self, name: str, part: Any) -> None:
        raise AttributeError(
            f"A Linear has no place for a neuron's {name!r}. Set its .weight or .bias."
        )


@saved_parts.register
def _as_a_matrix(layer: Layer) -> Parts:
    """A Layer is saved as a Linear is, unless a neuron has parameters besides `w` and `b`."""
    for name, part in members(layer):
        if name == "neurons" and all(map(_is_plain, part)):
            yield "weight", [neuron.w for neuron in part]
            yield "bias", [neuron.b for neuron in part]
        else:
            yield name, part


def _is_plain(neuron: Neuron) -> bool:
    others = [part for name, part in members(neuron) if name not in ("w", "b")]
    return all(p is neuron.b or p in neuron.w for _, p in walk(others) if is_parameter(p))
