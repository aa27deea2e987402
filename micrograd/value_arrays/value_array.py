"""An ndarray of Values that hears what NumPy is asked to do with it."""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from micrograd import ops
from micrograd._support import messages
from micrograd._support.as_a_number import compared
from micrograd._support.recording import is_recording, no_grad
from micrograd._support.walking import is_leaf
from micrograd.engine import Value, as_value, number
from micrograd.value_arrays import computing, more_ops
from micrograd.value_arrays.computing import each, holds_values, mapped, noted, numbers_in
from micrograd.value_arrays.masks import Mask, in_a_graph, masked

_ARITHMETIC: dict[Any, Callable[[Any, Any], Any]] = {
    np.add: operator.add, np.subtract: operator.sub,
    np.multiply: operator.mul, np.divide: operator.truediv,
}  # fmt: skip
_WITHOUT_A_GRADIENT = {  # these are given the plain numbers
    np.isnan, np.isinf, np.isfinite, np.sign, np.floor, np.ceil, np.rint, np.round, np.around,
    np.argmax, np.argmin, np.argsort, np.allclose, np.isclose, np.array_equal, np.isin,
    np.logical_and, np.logical_or, np.logical_not, np.count_nonzero, np.nonzero,
}  # fmt: skip


class ValueArray(np.ndarray[Any, Any]):
    __array_priority__ = 1.0  # so that X.dot(W) is one too, if only W is
    is_original = False  # True if to_values made it, or it was read from a pickle
    chosen_by: Any = None  # for Z[Z > 0], the mask and Z
    _update_of: Any = None  # the leaves that it has new numbers for, as in `W[rows] -= step`

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return on_ufunc(ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return on_function(function, arguments, options)

    # NumPy's own versions of these would make more nodes, or leave less telling notes.

    def dot(self, other: Any, out: Any = None) -> Any:
        return np.dot(self, other) if out is None else np.dot(self, other, out=out)

    def mean(  # type: ignore[override]
        self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
    ) -> Any:
        result = np.divide(self.sum(axis, keepdims=keepdims), self._count(axis), out=out)
        return noted("mean", result, self, detail=(computing.axes_of(self, axis), keepdims))

    def var(  # type: ignore[override]
        self, axis: Any = None, dtype: Any = None, out: Any = None, ddof: int = 0, keepdims: Any = 0
    ) -> Any:
        squares = np.sum((self - self.mean(axis, keepdims=True)) ** 2, axis, keepdims=keepdims)
        result = np.divide(squares, self._count(axis) - ddof, out=out)
        detail = computing.axes_of(self, axis), bool(keepdims), ddof
        return noted("var", result, self, detail=detail)

    def std(self, *arguments: Any, **options: Any) -> Any:
        return np.sqrt(self.var(*arguments, **options))

    def round(self, decimals: Any = 0, out: Any = None) -> Any:
        return numbers_in(self).round(decimals, out)

    def argmax(self, *arguments: Any, **options: Any) -> Any:
        return numbers_in(self).argmax(*arguments, **options)

    def _count(self, axis: Any) -> int:
        return math.prod(self.shape[k] for k in computing.axes_of(self, axis))

    def backward(self) -> None:
        """For a cost that NumPy has left in an array of one cell."""
        if self.size != 1:
            raise ValueError(f"backward() starts from one number, not {self.size}. Take the sum.")
        self.item().backward()

    # Reading and writing cells

    def __getitem__(self, index: Any) -> Any:
        result = super().__getitem__(index)
        if type(index) is Mask and index.twins is not None:
            result.chosen_by = in_a_graph(index), np.array(self)
        return result

    def __iter__(self) -> Iterator[Any]:
        return iter(np.asarray(self)) if self.ndim == 1 else super().__iter__()  # only for speed

    def __contains__(self, x: Any) -> bool:
        return np.asarray(x) in np.asarray(self)  # so a Value is found as itself, as in a list

    def __setitem__(self, index: Any, new: Any) -> None:
        cells = np.asarray(self)
        old, self._update_of = np.asarray(cells[index]), None
        is_masked = isinstance(index, Mask) and index.shape == self.shape and not np.ndim(new)
        if is_masked and not self._owns(cells):  # even where no cell is chosen this time
            index, old, new = ..., cells, np.where(index, new, self)
        elif isinstance(index, Mask) and not self._owns(cells):  # a choice that leaves no node
            mapped(compared, cells)
        if not holds_values(old):
            cells[index] = new.item() if isinstance(new, ValueArray) and not old.ndim else new
            return
        updated = np.asarray(getattr(new, "_update_of", None))
        is_update = not holds_values(new) or [*map(id, updated.flat)] == [*map(id, old.flat)]
        if self._owns(old) and (is_update or (np.ndim(new) and not is_recording())):
            return _move(old, numbers_in(new))
        spread = np.empty(old.shape, object)
        spread[...] = new
        cells[index] = mapped(_written_over, old, spread)[()]

    def _owns(self, cells: Any) -> bool:
        """True if these are leaves, in the array that made them or in a view of it. A copy such as
        E[rows] holds the same leaves, and must not move them."""
        original = self if self.base is None else self.base
        is_original = getattr(original, "is_original", False)
        return is_original and all(isinstance(x, Value) and is_leaf(x) for x in cells.flat)

    def copy(self, order: Any = "C") -> Any:
        """A leaf gets a node that keeps today's number, since an update will move the leaf."""
        result = super().copy(order)
        if self._owns(np.asarray(self)):
            np.asarray(result)[...] = each(more_ops.copy, self)
            result._update_of = np.array(self)
        return result

    __copy__ = copy

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        self.is_original = True

    def __deepcopy__(self, memo: Any) -> Any:
        result = super().__deepcopy__(memo)
        result.is_original = True
        return result

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def on_function(function: Any, arguments: Any, options: dict[str, Any]) -> Any:
    """NumPy calls this for np.where, np.stack and so on, if a Value or a ValueArray takes part."""
    arguments = [np.asarray(x).view(ValueArray) if isinstance(x, Value) else x for x in arguments]
    if function in _WITHOUT_A_GRADIENT:
        plain = (numbers_in(x) if isinstance(x, ValueArray) else x for x in arguments)
        return function(*plain, **options)
    if function in _FUNCTIONS and not options and any(map(holds_values, arguments)):
        result = _FUNCTIONS[function](*map(in_a_graph, arguments))
        if result is not None:
            return _wrapped(result)
    if function.__name__.startswith("nan") and not np.isfinite(arguments[0]).all():
        raise TypeError(
            f"For Values, write np.where(np.isfinite(x), x, 0), not {function.__name__}."
        )
    if function in (np.sort, np.median) and holds_values(arguments[0]):  # these have no formula
        result = function(np.asarray(arguments[0]), *arguments[1:], **options)
        return _wrapped(noted("unknown", mapped(more_ops.copy, result)))
    result = np.empty(0).__array_function__(function, (), tuple(arguments), options)
    return _wrapped(result) if isinstance(result, np.ndarray) and result.ndim else result


def on_ufunc(ufunc: Any, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
    """And this for +, np.exp, a sum and so on."""
    if method == "at":  # as in np.add.at(W, rows, steps)
        changed = np.array(inputs[0])
        ufunc.at(changed, inputs[1], *map(np.asarray, inputs[2:]))
        return _store(inputs[0], lambda: changed, inputs[2:])
    if out is None and any(hasattr(x, "iloc") for x in inputs):  # pandas keeps its labels
        inputs = tuple(x if hasattr(x, "iloc") else np.asarray(x) for x in inputs)
        return getattr(ufunc, method)(*inputs, **options)
    if out is None:
        return _computed(ufunc, method, inputs, options)
    others = [x for x in inputs if x is not out[0]]
    options.pop("casting", None)
    if options.get("where", True) is not True:
        raise TypeError(f"For Values, write np.where(…) in place of {ufunc.__name__}(where=…).")
    _store(out[0], lambda: _computed(ufunc, method, inputs, options), others)
    return out[0]


def _computed(ufunc: Any, method: str, inputs: Any, options: dict[str, Any]) -> Any:
    if not options and method == "__call__" and all(isinstance(x, _SINGLE) for x in inputs):
        if ufunc in _ARITHMETIC:
            return _ARITHMETIC[ufunc](*(x if isinstance(x, Value) else float(x) for x in inputs))
        if len(inputs) == 1 and hasattr(inputs[0], ufunc.__name__):
            return getattr(inputs[0], ufunc.__name__)()  # which a subclass may have replaced
    run, arrays = getattr(ufunc, method), [np.asarray(x) for x in inputs]
    if not any(map(holds_values, arrays)) or ufunc in _WITHOUT_A_GRADIENT:
        return run(*map(numbers_in, arrays), **options)
    x, options = inputs[0], {k: v for k, v in options.items() if v is not _DEFAULTS.get(k, ...)}
    if method == "reduce" and ufunc in computing.REDUCTIONS and {*options} <= {"axis", "keepdims"}:
        kind, axis = computing.REDUCTIONS[ufunc], options.get("axis", 0 if np.ndim(x) else None)
        if kind == "sum" and getattr(x, "chosen_by", None) and np.ndim(x) == 1:
            x, axis = each(ops.where, *x.chosen_by, 0), None
        return _wrapped(computing.reduced(kind, x, axis, options.get("keepdims", False)))
    if method == "__call__" and not options:
        if ufunc in computing.COMPARISONS and any(isinstance(x, ValueArray) for x in inputs):
            numbers = run(*map(numbers_in, arrays))
            return masked(numbers, lambda: each(computing.COMPARISONS[ufunc], *inputs))
        if ufunc in computing.CELL_BY_CELL:
            return _wrapped(each(computing.CELL_BY_CELL[ufunc], *map(in_a_graph, inputs)))
        if ufunc.__name__ in _COMPOSED:
            return _wrapped(_COMPOSED[ufunc.__name__](*map(in_a_graph, inputs)))
    if ufunc in (np.maximum, np.minimum, np.logaddexp):  # as in np.logaddexp.reduce(scores)
        run = getattr(np.frompyfunc(computing.CELL_BY_CELL[ufunc], 2, 1, identity=None), method)
    return _wrapped(run(*arrays, **options))


def _store(target: Any, compute: Callable[[], Any], others: Any) -> None:
    """Put a result into an array that is there already, as `W -= step` does."""
    cells = np.array(target)
    is_update = not (is_recording() and any(map(_takes_gradient, others)))
    if isinstance(target, ValueArray) and target._owns(cells) and is_update:
        with no_grad():
            return _move(cells, numbers_in(compute()))
    result = compute()
    if cells.dtype != object and holds_values(result):
        raise TypeError(messages.NOT_AMONG_FLOATS)
    ValueArray.__setitem__(target.view(ValueArray), ..., result)
    if isinstance(target, ValueArray):
        target._update_of = cells if is_update else None


def _takes_gradient(x: Any) -> bool:
    return holds_values(x) and any(getattr(v, "requires_grad", False) for v in np.asarray(x).flat)


def _move(leaves: Any, numbers: Any) -> None:
    spread = np.empty(leaves.shape)
    spread[...] = numbers
    for leaf, x in zip(leaves.flat, spread.ravel().tolist()):
        leaf.data = x


def _written_over(old: Any, new: Any) -> Value:
    """Under no_grad(), a result that takes the place of a weight must not freeze that place."""
    is_cut_off = isinstance(new, Value) and new._op and not new._prev and not is_recording()
    return Value(number(new)) if is_cut_off and as_value(old).requires_grad else as_value(new)


def _wrapped(result: Any) -> Any:
    """As a ValueArray with no plain number left in it. One cell comes out as a bare Value."""
    if not isinstance(result, np.ndarray) or not holds_values(result):
        return result
    if not result.ndim:
        return result.item()
    if isinstance(result, ValueArray) and all(isinstance(x, Value) for x in result.flat):
        return result
    return computing.all_values(result).view(ValueArray)


def _where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return np.nonzero(condition)
    if not holds_values(condition):
        return each(ops.where, np.asarray(condition, bool), *choices)
    is_mask = isinstance(condition, np.ndarray) and not isinstance(condition, ValueArray)
    return each(ops.where, condition if is_mask else in_a_graph(condition != 0), *choices)


def _dot(a: Any, b: Any) -> Any:
    if not (np.ndim(a) and np.ndim(b)):
        return each(ops.mul, a, b)
    return computing.product(a, b) if np.ndim(b) <= 2 else None


_SINGLE = (Value, float, int, np.floating, np.integer)
_DEFAULTS = {"dtype": None, "where": True, "subok": False}
_COMPOSED: dict[str, Callable[..., Any]] = {
    "matmul": computing.product,
    "square": lambda x: each(ops.power, x, 2),
    "reciprocal": lambda x: each(ops.div, 1, x),
    "clip": lambda x, low, high: each(ops.minimum, each(ops.maximum, x, low), high),
}
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.dot: _dot,
    np.outer: computing.outer,
    np.copy: lambda x: x.copy(),
}
