"""The numbers of an example, as a model sees them in eager mode."""

import operator
from typing import Any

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
