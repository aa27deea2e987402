"""What every instruction computes.

Each function runs a whole group of steps on a whole tile of examples: an input is an array
indexed [step, example]. Where eager mode would raise, the result is inf or nan.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from micrograd import ops
from micrograd._shared.array_types import Array, Indices
from micrograd.compiler import tape
from micrograd.ops import Op


def chain(upstream: Array, local: Array) -> Array:
    """The chain rule's product, in which 0 × inf is 0: a path that is cut adds nothing."""
    return np.where(np.logical_and(upstream, local), upstream * local, 0.0)


def _sum_of(product: Callable[[Array, Array], Array]) -> Callable[..., Any]:
    """The inputs are a₁ … aₙ, b₁ … bₙ and the number to start from."""
    return lambda *xs: sum(map(product, xs[: len(xs) // 2], xs[len(xs) // 2 :]), xs[-1])


def _sigmoid(x: Array) -> Any:
    small = np.exp(-abs(x))
    return np.where(x > 0, 1.0, small) / (1 + small)


def is_no_index(x: Array, size: int) -> Any:
    return (x < 0) | (x >= size) | (x != np.floor(x))


def _indices(x: Array, size: int) -> tuple[Any, Any]:
    """Which numbers are valid indices, and the indices, with 0 for the rest."""
    valid = ~is_no_index(x, size)
    return valid, np.where(valid, x, 0).astype(np.intp)


def _take(index: Array, *values: Array) -> Array:
    valid, chosen = _indices(index, len(values))
    return np.where(valid, np.take_along_axis(np.array(values), chosen[None], 0)[0], math.nan)


_erfc = np.frompyfunc(math.erfc, 1, 1)  # NumPy has none of its own

PLAIN: dict[Op, Callable[..., Any]] = {
    **{op: op.forward for op in (*tape.OPERATORS, tape.SUM)},
    ops.power: np.float_power,
    ops.fixed_power: np.float_power,
    ops.chain: chain,
    ops.dot: _sum_of(np.multiply),
    tape.CHAIN_SUM: _sum_of(chain),
    ops.where: lambda c, a, b: np.where(c > 0, a, b),
    ops.equal: np.equal,
    ops.maximum: lambda a, b: np.where((b > a) | (b != b), b, a),
    ops.minimum: lambda a, b: np.where((b < a) | (b != b), b, a),
    ops.take: _take,
    ops.require: lambda x, fault: np.where(fault > 0, math.nan, x),
    ops.exp: np.exp,
    ops.log: np.log,
    ops.log1p: np.log1p,
    ops.sqrt: np.sqrt,
    ops.sin: np.sin,
    ops.cos: np.cos,
    ops.normal_cdf: lambda x: _erfc(x * -math.sqrt(0.5)) / 2,
    ops.tanh: np.tanh,
    ops.sigmoid: _sigmoid,
    ops.relu: lambda x: np.maximum(x, 0.0),
}


class Parameters(NamedTuple):
    """For the steps that read weights or add to gradients, whose inputs come as one array.

    `table` says which parameters: a matrix that the steps share, or else a row for each step.
    """

    table: Indices
    weights: Array
    gradients: Array

    def add(self, where: Indices, amounts: Array) -> None:
        np.add.at(self.gradients, where.ravel(), amounts.ravel())  # a parameter may repeat


def _chain_product(A: Array, B: Array) -> Array:
    """A @ B with `chain` as its product, which is the same unless that gives a nan."""
    product = A @ B
    if np.isnan(product).any():
        return sum(map(chain, A.T[:, :, None], B), np.zeros_like(product))
    return product


def _dense(p: Parameters, x: Array) -> Array:
    return p.weights[p.table] @ x.reshape(len(x), -1)


def _dense_back(p: Parameters, upstream: Array) -> Array:
    return _chain_product(p.weights[p.table].T, upstream.reshape(len(upstream), -1))


def _dense_grad(p: Parameters, inputs: Array) -> None:
    inputs, columns = inputs.reshape(len(inputs), -1), p.table.shape[1]
    x, upstream = inputs[:columns], inputs[columns:]
    p.add(p.table, _chain_product(upstream, x.T))


def _lookup(p: Parameters, inputs: Array) -> Array:
    valid, chosen = _indices(inputs[0], p.table.shape[1])
    return np.where(valid, p.weights[np.take_along_axis(p.table, chosen, 1)], math.nan)


def _lookup_grad(p: Parameters, inputs: Array) -> None:
    valid, chosen = _indices(inputs[0], p.table.shape[1])
    p.add(np.take_along_axis(p.table, chosen, 1), np.where(valid, inputs[1], 0.0))


def _accumulate(p: Parameters, inputs: Array) -> None:
    p.add(p.table, chain(*inputs).sum(axis=1))


WITH_PARAMETERS: dict[Op, Callable[[Parameters, Array], Array | None]] = {
    tape.DENSE: _dense,
    tape.DENSE_BACK: _dense_back,
    tape.DENSE_GRAD: _dense_grad,
    tape.LOOKUP: _lookup,
    tape.LOOKUP_GRAD: _lookup_grad,
    tape.ACCUMULATE: _accumulate,
}
