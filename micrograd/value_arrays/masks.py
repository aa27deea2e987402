"""The answer to a comparison such as `Z > 0`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from micrograd import ops
from micrograd._support.recording import is_recording
from micrograd.value_arrays.computing import each, holds_values, numbers_in

_CARRIED: dict[Any, Callable[..., Any]] = {  # what else is done to the Values of a mask too
    np.invert: partial(each, ops.sub, 1), np.logical_not: partial(each, ops.sub, 1),
    np.bitwise_and: partial(each, ops.mul), np.logical_and: partial(each, ops.mul),
    np.bitwise_or: partial(each, ops.maximum), np.logical_or: partial(each, ops.maximum),
    np.add: partial(each, ops.add), np.subtract: partial(each, ops.sub),
    np.multiply: partial(each, ops.mul),
}  # fmt: skip


class Mask(np.ndarray[Any, Any]):
    """Plain booleans or numbers, which can index an array. Beside them are Values with the same
    numbers, which take their place in a graph, so that it knows what was compared."""

    twins: Any = None  # a view or a copy has none, and counts as plain numbers

    def astype(self, *arguments: Any, **options: Any) -> Any:
        return masked(np.asarray(self).astype(*arguments, **options), lambda: self.twins)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if any(hasattr(x, "backward") for x in inputs):
            return NotImplemented  # a Value, or an array of them, answers
        if "out" in options:
            options["out"] = tuple(map(_plain, options["out"]))
        result = getattr(ufunc, method)(*map(_plain, inputs), **options)
        if options or method != "__call__" or ufunc not in _CARRIED or holds_values(result):
            return result
        return masked(result, lambda: _CARRIED[ufunc](*map(in_a_graph, inputs)))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if any(hasattr(kind, "backward") for kind in types):
            return NotImplemented
        return super().__array_function__(function, types, arguments, options)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce__(self) -> Any:
        return np.asarray(self).__reduce__()


def masked(numbers: Any, make_twins: Callable[[], Any]) -> Any:
    if not (is_recording() and np.ndim(numbers)):
        return numbers
    mask = numbers.view(Mask)
    mask.twins = make_twins()
    return mask


def in_a_graph(x: Any) -> Any:
    """For a mask, its Values, unless its numbers have been changed since. Otherwise x itself."""
    if not isinstance(x, Mask):
        return x
    is_current = x.twins is not None and np.array_equal(numbers_in(x.twins), np.asarray(x))
    return x.twins if is_current else np.asarray(x)


def _plain(x: Any) -> Any:
    return np.asarray(x) if isinstance(x, Mask) else x
