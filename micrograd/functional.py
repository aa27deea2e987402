"""Functions of several Values. Given only plain numbers, they return plain numbers."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import partial, reduce
from typing import Any, overload

from micrograd import ops
from micrograd._support import messages, scalars
from micrograd.engine import Value, as_value, no_grad, number

Scalar = Value | float
Vector = Iterable[Scalar] | Scalar  # a bare number counts as a list of one
Plain = Iterable[float] | float  # a Vector with no Value in it
Cells = Iterable[Any] | Scalar  # an array or nested lists, or one number


def as_list(x: Any) -> list[Any]:
    """The items of a list, tuple or array, or a bare number as a list of one."""
    if type(x) is list:
        return x.copy()
    if isinstance(x, Value) or scalars.is_number(x):
        return [x]
    if hasattr(x, "columns"):  # looping over a DataFrame would give the names of its columns
        raise TypeError("Expected one list of numbers, got a table. Take a row: table.iloc[i].")
    if isinstance(x, str | bytes | Mapping | Set) or not hasattr(x, "__iter__"):
        raise TypeError(f"Expected a number or a list of numbers, got {x!r:.60}.")
    return list(x)


def as_values(x: Vector) -> list[Value]:
    """Like `as_list`, with each plain number made a constant."""
    return [item if isinstance(item, Value) else as_value(item) for item in as_list(x)]


def as_scalars(x: Vector) -> list[Any]:
    """Like `as_list`, with each plain number made a float."""
    return [item if isinstance(item, Value) else scalars.to_float(item) for item in as_list(x)]


def as_floats(x: Vector) -> list[float]:
    """Like `as_list`, with the number in each Value in its place."""
    return [scalars.to_float(number(item)) for item in as_list(x)]


def mean(terms: Sequence[Value]) -> Value:
    return terms[0] if len(terms) == 1 else sum(terms[1:], terms[0]) / len(terms)


def _call(op: ops.Op, *operands: Any) -> Any:
    for x in operands:
        if hasattr(x, "_apply"):
            return op(*operands)
    return op(*map(scalars.to_float, operands))  # NumPy's small integers would wrap around


def _cell_by_cell(op: ops.Op, *operands: Any) -> Any:
    if not any(isinstance(x, list | tuple) or getattr(x, "ndim", 0) for x in operands):
        return _call(op, *operands)
    import numpy as np

    arrays = (np.asanyarray(x) for x in operands)
    cells = np.frompyfunc(partial(_call, op), len(operands), 1)(*arrays)
    return cells if any(isinstance(x, Value) for x in cells.flat) else cells.astype(float)


@overload
def dot(a: Plain, b: Plain, start: float | None = None) -> float: ...  # type: ignore[overload-overlap]
@overload
def dot(a: Vector, b: Vector, start: Scalar | None = None) -> Value: ...
def dot(a: Vector, b: Vector, start: Scalar | None = None) -> Any:
    """start + a₁b₁ + … + aₙbₙ, as a single node.

    >>> dot([Value(1), Value(2)], [3, 4], start=10).data
    21.0
    """
    left, right = as_list(a), as_list(b)
    if len(left) != len(right):
        raise ValueError(f"dot() needs two lists of one length, got {len(left)} and {len(right)}.")
    if start is not None:
        right.append(start)
    return _call(ops.dot, *left, *right)


@overload
def maximum(a: float, b: float) -> float: ...  # type: ignore[overload-overlap]
@overload
def maximum(a: Scalar, b: Scalar) -> Value: ...
@overload
def maximum(a: Cells, b: Cells) -> Any: ...
def maximum(a: Cells, b: Cells) -> Any:
    """The larger of two numbers, or of arrays cell by cell. A tie splits the gradient evenly."""
    return _cell_by_cell(ops.maximum, a, b)


@overload
def minimum(a: float, b: float) -> float: ...  # type: ignore[overload-overlap]
@overload
def minimum(a: Scalar, b: Scalar) -> Value: ...
@overload
def minimum(a: Cells, b: Cells) -> Any: ...
def minimum(a: Cells, b: Cells) -> Any:
    """The smaller of two numbers, or of arrays cell by cell. A tie splits the gradient evenly."""
    return _cell_by_cell(ops.minimum, a, b)


@overload
def where(condition: float, a: float, b: float) -> float: ...  # type: ignore[overload-overlap]
@overload
def where(condition: Scalar, a: Scalar, b: Scalar) -> Value: ...
@overload
def where(condition: Cells, a: Cells, b: Cells) -> Any: ...
def where(condition: Cells, a: Cells, b: Cells) -> Any:
    """`a` if `condition` > 0, else `b`.

    Both are computed before the choice, so guard an operand that could fail:

    >>> x = Value(-1.0)
    >>> where(x, where(x, x, 1).log(), 0).data  # not where(x, x.log(), 0)
    0.0
    """
    return _cell_by_cell(ops.where, condition, a, b)


def take(values: Iterable[Any], index: Scalar) -> Any:
    """`values[index]`, where the index may be a Value and counts from 0.

    >>> take([[1, 2], [3, 4]], Value(1))[0].data  # a list of rows gives a row
    3.0
    """
    items = as_list(values)
    if not items:
        raise IndexError("take() got an empty list, so no index is in range.")
    if not isinstance(index, Value):
        with messages.located("take() has an index out of range"):
            return ops.take.forward(scalars.to_float(index), *items)
    if hasattr(items[0], "__len__"):
        rows = [as_list(row) for row in items]
        if len(lengths := sorted({len(row) for row in rows})) > 1:
            raise ValueError(f"take() needs rows of one length, got lengths {lengths}.")
        return [take(column, index) for column in zip(*rows)]
    return _call(ops.take, index, *items)


def _is_matrix(x: Any, dim: int) -> bool:
    first = x[0] if isinstance(x, list | tuple) and x else None
    is_nested = isinstance(first, list | tuple) or getattr(first, "ndim", 0) > 0
    is_array = getattr(x, "ndim", 1) > 1 and not hasattr(x, "columns")
    return is_nested or is_array or dim not in (0, -1)


def _line_by_line(function: Callable[[Any], Any], matrix: Any, dim: int) -> Any:
    import numpy as np

    result = np.apply_along_axis(function, dim, np.asanyarray(matrix))
    return result.tolist() if isinstance(matrix, list | tuple) else result


def _shifted(logits: Vector) -> list[Any]:
    """Softmax ignores a shift, and this one keeps every exp at or below 1."""
    items = as_scalars(logits)
    if not items:
        raise ValueError("softmax needs at least one number, got an empty list.")
    with no_grad():
        top = ops.shift(*items)
    return [x - top for x in items]


@overload
def softmax(logits: Plain) -> list[float]: ...  # type: ignore[overload-overlap]
@overload
def softmax(logits: Vector) -> list[Value]: ...
@overload
def softmax(logits: Cells, dim: int = -1) -> Any: ...
def softmax(logits: Any, dim: int = -1) -> Any:
    """Turn scores into probabilities: exp(xᵢ) / Σⱼ exp(xⱼ).

    In a matrix each row is treated by itself, or with dim=0 each column.
    """
    if _is_matrix(logits, dim):
        return _line_by_line(softmax, logits, dim)
    weights = [ops.exp(x) for x in _shifted(logits)]
    total = reduce(ops.add, weights)
    return [weight / total for weight in weights]


@overload
def log_softmax(logits: Plain) -> list[float]: ...  # type: ignore[overload-overlap]
@overload
def log_softmax(logits: Vector) -> list[Value]: ...
@overload
def log_softmax(logits: Cells, dim: int = -1) -> Any: ...
def log_softmax(logits: Any, dim: int = -1) -> Any:
    """The log of `softmax`, exact even where a probability is too small for a float."""
    if _is_matrix(logits, dim):
        return _line_by_line(log_softmax, logits, dim)
    shifted = _shifted(logits)
    log_total = ops.log(reduce(ops.add, map(ops.exp, shifted)))
    return [x - log_total for x in shifted]


def argmax(values: Vector) -> int:
    """The index of the largest number, the first on a tie. It has no gradient."""
    numbers = as_floats(values)
    if not numbers or any(x != x for x in numbers):
        raise ValueError(f"argmax() needs at least one number and no nan, got {numbers!r:.60}.")
    return numbers.index(max(numbers))
