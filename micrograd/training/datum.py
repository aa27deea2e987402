"""The numbers of an example in eager mode: a model sees each as a Datum, and a loss as plain.

For a loss, ints stay ints and floats stay floats. Classes are often stored as floats, so a float
such as 2.0 can also serve as an index.
"""

import operator
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np

from micrograd.calculus import note_read_as_float
from micrograd.engine import Value, number
from micrograd.ops import Op

_REMAINDER = Op("%", operator.mod, lambda out, a, b: (1.0, (out - a) / b))


class Datum(Value):
    """A constant that can also act as the plain number it is, as can whatever is made from it.

    So `table[x]`, `x + 1 == 2` and `math.sin(x)` all work. It is a Value so that a model can write
    `x.log()`, or take a `grad` with respect to its input.
    """

    __slots__ = ()

    def __init__(self, data: float) -> None:
        super().__init__(data, requires_grad=False)

    def _apply(self, op: Op, *operands: Any) -> Value:
        out = super()._apply(op, *operands)
        plain = all(type(x) is Datum or not isinstance(x, Value) for x in operands)
        if plain and type(out) is Value and not out.requires_grad:
            out.__class__ = Datum
        return out

    def __eq__(self, other: object) -> Any:
        return self.data == (other.data if isinstance(other, Datum) else other)

    def __ne__(self, other: object) -> Any:
        return self.data != (other.data if isinstance(other, Datum) else other)

    def __hash__(self) -> int:
        return object.__hash__(self) if self.requires_grad else hash(self.data)

    def __bool__(self) -> bool:
        return self.data != 0

    def __float__(self) -> float:  # type: ignore[override]
        if self.requires_grad:
            super().__float__()
        note_read_as_float(self)
        return self.data

    def __int__(self) -> int:
        return int(self.data)

    def __index__(self) -> int:
        if not self.data.is_integer():
            raise TypeError(f"An index must be a whole number, got {self.data}.")
        return int(self.data)

    def __round__(self, digits: int | None = None) -> float:
        return round(self.data, digits)

    def __mod__(self, other: "Datum | float") -> Value:
        return self._apply(_REMAINDER, self, other)

    def __floordiv__(self, other: "Datum | float") -> "Datum":
        return Datum(self.data // number(other))


def _staying_whole(operate: Callable[[float, Any], Any]) -> Callable[[float, Any], Any]:
    return lambda self, other: _indexable(operate(self, other))


class Whole(float):
    """A float with no fraction. It can index a list, and so can `t - 1` or `t % 2`."""

    __slots__ = ()

    def __index__(self) -> int:
        return int(self)

    __add__ = __radd__ = _staying_whole(float.__add__)
    __mul__ = __rmul__ = _staying_whole(float.__mul__)
    __sub__ = _staying_whole(float.__sub__)
    __rsub__ = _staying_whole(float.__rsub__)
    __mod__ = _staying_whole(float.__mod__)
    __floordiv__ = _staying_whole(float.__floordiv__)


class Floats(np.ndarray[Any, Any]):
    """An array of floats whose whole items can be indices. Arithmetic gives a plain array."""

    def __getitem__(self, index: Any) -> Any:
        return _indexable(super().__getitem__(index))

    def tolist(self) -> Any:
        if self.ndim != 1:
            return [row.tolist() for row in self] if self.ndim else self.item()
        return list(map(_indexable, super().tolist()))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array.view(np.ndarray)[()]


def plain(number: Any) -> Any:
    """Python's own bool, int or float, whichever `number` is a kind of."""
    if isinstance(number, bool | np.bool_):
        return bool(number)
    return int(number) if isinstance(number, Integral) else _indexable(float(number))


def plain_array(items: Any) -> Any:
    array = np.array(items)
    return array.view(Floats) if array.dtype == float and (array % 1 == 0).any() else array


@contextmanager
def indexing_explained() -> Iterator[None]:
    """NumPy never takes a whole array of floats as an index, and gives us no way to step in."""
    try:
        yield
    except (IndexError, TypeError) as error:
        if re.match("arrays used as indices|Cannot cast array .*'float64'.* to .*'int", str(error)):
            error.args = (f"{error}. To index with classes t that are floats, use t.astype(int).",)
        raise


def _indexable(x: Any) -> Any:
    return Whole(x) if isinstance(x, float) and x.is_integer() else x
