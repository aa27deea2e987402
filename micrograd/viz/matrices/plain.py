"""Names for plain numbers, which have no nodes of their own that a variable could hold."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from micrograd._shared.array_types import Array
from micrograd.viz.matrices.arranging import aligned
from micrograd.viz.matrices.expressions import ArrayExpr, array, make, number, transposed
from micrograd.viz.matrices.finding import Arrays, Cells


def listed(ids: NDArray[Any]) -> ArrayExpr:
    return ArrayExpr("list", ids, (), str(ids.tolist()))


class PlainNumbers:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.matched: set[str] = set()  # variables that are known only by their numbers
        self.meanings: dict[str, ArrayExpr] = {}  # of the stand-ins
        self._named: dict[Any, ArrayExpr] = {}

    def called(self, numbers: Array, letter: str = "C", given: Any = None) -> ArrayExpr:
        """By the variable that NumPy was `given`, or the one that has these numbers, or else by a
        new name."""
        for name, x in self.arrays.plain if isinstance(given, np.ndarray) else ():
            if np.may_share_memory(x, given) and np.array_equal(given, numbers):
                if x.__array_interface__ == given.__array_interface__:
                    return self._variable(name, x)
                if x.ndim > given.ndim and x[0].shape == given.shape:
                    k = (given.ctypes.data - x.ctypes.data) // x.strides[0]
                    if np.array_equal(x[k], numbers):
                        return make("rows", self._variable(name, x), listed(np.array(k)))
                if x.ndim == 2 and x.T.__array_interface__ == given.__array_interface__:
                    return transposed(self._variable(name, x))
        if found := self.match(numbers):
            return found
        if found := self.match(1 - numbers):  # worked out before NumPy met a Value
            return make("-", number(1), found)
        if found := self.match(-numbers):
            return make("neg", found)
        key = numbers.shape, np.asarray(numbers, float).tobytes()
        if key not in self._named:
            self._named[key] = array(self.arrays.new_name(letter), np.asarray(numbers, float))
        return self._named[key]

    def match(self, numbers: Array, kinds: str = "biuf") -> ArrayExpr | None:
        """The one variable with these numbers: as they are, transposed, or in a row or a column."""
        for held in (numbers, numbers.T, numbers.squeeze(), numbers.reshape(-1, 1)):
            found = [(name, x) for name, x in self.arrays.holders(held) if x.dtype.kind in kinds]
            if len(found) == 1:
                self.matched.add((x := self._variable(*found[0])).detail)
                is_flipped = held is not numbers and numbers.ndim == 2 and held.ndim == 2
                return (
                    transposed(x)
                    if is_flipped and held.shape == numbers.T.shape
                    else aligned(x, numbers.shape)
                )
        return None

    def indices(self, ids: Cells) -> ArrayExpr:
        found = [(name, x) for name, x in self.arrays.holders(ids) if x.dtype.kind in "iu"]
        return self._variable(*found[0]) if len(found) == 1 else listed(ids)

    def stand_in(self, letter: str, meaning: ArrayExpr) -> ArrayExpr:
        """A short name for an expression, with no box."""
        key = meaning.code()
        if key not in self._named:
            self._named[key] = array(self.arrays.new_name(letter), meaning.value)
            self.meanings[self._named[key].detail] = meaning
        return self._named[key]

    def _variable(self, name: str, held: Any) -> ArrayExpr:
        if name not in self._named:
            numbers = np.array(held, None if held.dtype.kind in "iu" else float)  # ints may index
            self._named[name] = array(self.arrays.new_name(name, is_theirs=True), numbers)
        return self._named[name]
