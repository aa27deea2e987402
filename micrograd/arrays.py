"""From arrays of numbers to arrays of Values, and back.

There is no tensor class. A matrix is a NumPy array, or a nested list, with a Value in each place.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from micrograd._shared import nesting
from micrograd._shared.array_types import Array
from micrograd._support import scalars
from micrograd.engine import Value, as_value
from micrograd.value_arrays.value_array import ValueArray


def to_values(numbers: Any, requires_grad: bool = True) -> NDArray[Any]:
    """An array of the same shape, with a new leaf for each number.

    >>> W = to_values([[1, 2], [3, 4]])
    >>> np.sum(W @ [10, 20]).backward()
    >>> grad_of(W).tolist()
    [[10.0, 20.0], [10.0, 20.0]]
    """
    leaves = _each(lambda x: Value(x, requires_grad=requires_grad), numbers, object)
    values: ValueArray = leaves.view(ValueArray).copy()  # a copy is the base of its own views
    values.is_original = True
    return values


def data_of(values: Any) -> Array:
    """The `data` of each Value, as a float array of the same shape."""
    return _each(lambda x: as_value(x).data, values, float)


def grad_of(values: Any) -> Array:
    """The `grad` of each Value, as a float array of the same shape."""
    return _each(_grad, values, float)


def _grad(x: Any) -> float:
    if not isinstance(x, Value):
        raise TypeError(
            f"grad_of() needs Values, and got the plain number {scalars.to_float(x)}, which has no "
            "gradient. Make the array with to_values() before you compute with it."
        )
    return x.grad


def _each(convert: Callable[[Any], Any], nested: Any, dtype: type) -> NDArray[Any]:
    items, how_nested = nesting.flatten(nested.to_numpy() if hasattr(nested, "iloc") else nested)
    shape = nesting.shape_of(how_nested)
    if shape is None:
        raise ValueError(f"An array needs rows of one length, got {nesting.describe(how_nested)}.")
    return np.fromiter(map(convert, items), dtype, len(items)).reshape(shape)
