"""NumPy's functions, as scalar operations on each cell. Each leaves a note of what it was."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from micrograd import ops
from micrograd._support.recording import is_recording
from micrograd.engine import Value, as_value, number
from micrograd.ops import Op
from micrograd.value_arrays import more_ops

Cells = NDArray[Any]

CELL_BY_CELL: dict[Any, Op] = {
    np.add: ops.add, np.subtract: ops.sub, np.multiply: ops.mul, np.divide: ops.div,
    np.negative: ops.neg, np.absolute: ops.absolute, np.fabs: ops.absolute, np.power: ops.power,
    np.maximum: ops.maximum, np.minimum: ops.minimum, np.logaddexp: more_ops.logaddexp,
    np.exp: ops.exp, np.expm1: more_ops.expm1, np.sqrt: ops.sqrt,
    np.log: ops.log, np.log1p: ops.log1p, np.log2: more_ops.log2, np.log10: more_ops.log10,
    np.sin: ops.sin, np.cos: ops.cos, np.tan: more_ops.tan, np.arctan: more_ops.arctan,
    np.sinh: more_ops.sinh, np.cosh: more_ops.cosh, np.tanh: ops.tanh,
}  # fmt: skip
COMPARISONS: dict[Any, Op] = {
    np.greater: more_ops.greater, np.greater_equal: more_ops.at_least, np.equal: ops.equal,
    np.less: more_ops.less, np.less_equal: more_ops.at_most, np.not_equal: more_ops.unequal,
}  # fmt: skip
REDUCTIONS: dict[Any, str] = {np.add: "sum", np.maximum: "largest", np.minimum: "smallest"}


class Note(NamedTuple):
    """What NumPy was asked to do, kept on the Values that came of it. No gradient depends on it."""

    kind: Op | str  # an Op that worked cell by cell, or a name such as "@" or "sum"
    operands: list[Cells]  # copies, since the arrays may be changed in place later
    given: list[Any]  # each operand that was a plain array, by which its name can be found
    detail: Any  # such as the axes of a sum
    shape: tuple[int, ...]
    ids: list[int]  # of the result's cells. Holding the cells themselves would make a cycle


def noted(kind: Op | str, result: Cells, *operands: Any, detail: Any = None) -> Cells:
    """The result, whose cells must be new Values, with a note on each of them."""
    cells = np.asarray(result)
    if is_recording() and holds_values(cells):
        if any(getattr(x, "chosen_by", None) for x in operands):
            kind = "unknown"  # other numbers would have chosen other cells
        copies = [np.array(all_values(x) if holds_values(x) else numbers_in(x)) for x in operands]
        given = [None if copy.dtype == object else x for x, copy in zip(operands, copies)]
        note = Note(kind, copies, given, detail, cells.shape, list(map(id, cells.flat)))
        for cell in cells.flat:
            cell._note = note
    return result


def note_on(node: Any) -> Note | None:
    return getattr(node, "_note", None) if isinstance(node, Value) else None


def holds_values(x: Any) -> bool:
    cells = np.asarray(x)
    return cells.dtype == object and any(isinstance(cell, Value) for cell in cells.flat)


def mapped(function: Callable[..., Any], *arrays: Any) -> Cells:
    """The function of each cell, with broadcasting."""
    with np.errstate(all="ignore"):  # Values raise errors of their own
        cells = np.frompyfunc(function, len(arrays), 1)(*map(np.asarray, arrays))
    return np.asarray(cells, object)


def all_values(x: Any) -> Cells:
    """With each plain number made a constant."""
    cells = np.asarray(x)
    return cells if set(map(type, cells.flat)) == {Value} else mapped(as_value, cells)


def numbers_in(x: Any) -> Any:
    """Floats for an array of objects. Any other array keeps its type."""
    cells = np.asarray(x)
    return mapped(number, cells).astype(float) if cells.dtype == object else cells


def each(op: Op, *operands: Any) -> Cells:
    if op is ops.power and not holds_values(operands[1]):
        op = ops.fixed_power
    if op is ops.maximum:
        for x, other in (operands, operands[::-1]):
            fits = np.broadcast_shapes(np.shape(x), np.shape(other)) == np.shape(x)
            if fits and not holds_values(other) and not np.any(np.asarray(other)):
                return each(ops.relu, x)
    return noted(op, all_values(mapped(op, *operands)), *operands)


def axes_of(x: Any, axis: Any) -> tuple[int, ...]:
    every = np.arange(np.ndim(x))
    np.empty((1,) * np.ndim(x)).sum(axis)  # NumPy's own error, for an axis that is not there
    return tuple(sorted((every if axis is None else every[np.ravel(axis)]).tolist()))


def reduced(kind: str, x: Any, axis: Any, keepdims: bool) -> Cells:
    cells, axes = all_values(x), axes_of(x, axis)
    kept = [n for k, n in enumerate(cells.shape) if k not in axes]
    rows = np.moveaxis(cells, axes, range(-len(axes), 0)).reshape(math.prod(kept), -1)
    if kind == "sum":
        results = np.add.reduce(rows, axis=1)
    else:
        results = np.array([getattr(more_ops, kind)(*row) for row in rows.tolist()])
    results = np.expand_dims(results.reshape(kept), axes if keepdims else ())
    is_new = kind != "sum" or rows.shape[1] > 1  # the sum of one Value is that Value
    return noted(kind, results, x, detail=(axes, keepdims)) if is_new else results


def product(a: Any, b: Any) -> Cells:
    """a @ b, with one `dot` node for each cell."""
    shape = np.matmul(np.zeros(np.shape(a)), np.zeros(np.shape(b))).shape  # or NumPy's own error
    left, right = all_values(a), all_values(b)
    left = left[None] if left.ndim == 1 else left
    right = right[None] if right.ndim == 1 else right.swapaxes(-1, -2)
    rows, columns = _rows_as_lists(left)[..., None], _rows_as_lists(right)[..., None, :]
    cells = mapped(lambda row, column: ops.dot(*row, *column), rows, columns)
    return noted("@", all_values(cells).reshape(shape), a, b)


def outer(a: Any, b: Any) -> Cells:
    a, b = (x if np.ndim(x) == 1 else np.ravel(x) for x in (a, b))
    return noted("outer", mapped(ops.mul, all_values(a)[:, None], all_values(b)), a, b)


def _rows_as_lists(cells: Cells) -> Cells:
    rows = cells.reshape(math.prod(cells.shape[:-1]), cells.shape[-1]).tolist()
    return np.fromiter(rows, object, len(rows)).reshape(cells.shape[:-1])
