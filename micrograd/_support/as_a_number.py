"""What a Value answers when Python treats it as a number: `v < 1`, `v == 0`, `if v`, `float(v)`.

None of these adds to the graph. Each gives the number's own answer, or an error.
"""

import sys
from typing import NoReturn, Self

from micrograd._support import messages
from micrograd._support.scalars import is_number


class AsANumber:
    # Two marks that only the matrix form reads: the NumPy call that made this Value, and whether
    # Python has compared it, and so may have made a choice that the graph does not show.
    __slots__ = ("_note", "_compared")

    data: float
    requires_grad: bool
    _note: object
    _compared: bool

    def __lt__(self, other: "AsANumber | float") -> bool:
        return compared(self) < compared(other)

    def __le__(self, other: "AsANumber | float") -> bool:
        return compared(self) <= compared(other)

    def __gt__(self, other: "AsANumber | float") -> bool:
        return compared(self) > compared(other)

    def __ge__(self, other: "AsANumber | float") -> bool:
        return compared(self) >= compared(other)

    def __eq__(self, other: object) -> bool:
        """Two Values are equal only if they are one node, so that `p in parameters` works."""
        if not isinstance(other, AsANumber) and is_number(other):
            return bool(self.data == other)
        return NotImplemented  # Python then asks an array, or else falls back on `is`

    def __ne__(self, other: object) -> bool:
        """np.poly1d and its like trim coefficients that are 0. A weight that is 0 now must stay."""
        asker = sys._getframe(1)
        if "trim" in asker.f_code.co_name and asker.f_globals.get("__name__", "")[:6] == "numpy.":
            return self.requires_grad or self.data != other
        is_equal = self.__eq__(other)
        return is_equal if is_equal is NotImplemented else not is_equal

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        """`if v:` may mean "is there a Value?" or "is it not 0?". They differ only at 0."""
        if self.data == 0:
            raise ValueError(messages.TRUTH_OF_ZERO)
        return True

    def __float__(self) -> NoReturn:
        raise TypeError(messages.NOT_A_FLOAT)

    def __format__(self, spec: str) -> str:
        return format(self.data, spec) if spec else str(self)

    def conjugate(self) -> Self:
        """Itself, as for any real number. NumPy's `var` and `std` ask for it."""
        return self


def compared(x: AsANumber | float, depth: int = 2) -> float:
    if isinstance(x, AsANumber):
        x._compared = True
        # The abs(e) of `abs(e) < 1` is thrown away, so e must bear the mark.
        if depth and not hasattr(x, "_note") and getattr(x, "_op", "") in ("abs", "*", "-"):
            for y in (y for y in getattr(x, "_prev", ()) if y._prev):
                compared(y, depth - 1)
    return number(x)


def number(x: AsANumber | float) -> float:
    """The number in a Value; a plain number as it is."""
    return x.data if isinstance(x, AsANumber) else x
