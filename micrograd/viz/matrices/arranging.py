"""Telling where some cells came from: which variable, and whether as rows, a slice or the like."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from micrograd._shared.array_types import Array
from micrograd.viz.matrices.expressions import ArrayExpr, array, make, number
from micrograd.viz.matrices.finding import Arrays, Cells
from micrograd.viz.matrices.notation import Shape

Indices = Callable[[Cells], ArrayExpr]  # writes them down, as a list or by a variable's name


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
        is_unchanged = isinstance(given, np.ndarray) and np.array_equal(given, numbers)
        for name, x in self.arrays.plain if is_unchanged else ():
            forms = [x, x.T, *(x if x.ndim > 1 else ())] if np.may_share_memory(x, given) else []
            for k, form in enumerate(forms):
                if form.__array_interface__ == given.__array_interface__:
                    whole = self._variable(name, x)
                    whole = whole.transposed() if k == 1 else whole
                    return make("rows", whole, listed(np.array(k - 2))) if k > 1 else whole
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
        for k, held in enumerate((numbers, numbers.T, numbers.squeeze(), numbers.reshape(-1, 1))):
            if x := self._holder(held, kinds):
                self.matched.add(x.detail)
                return aligned(x.transposed() if k == 1 and held.ndim == 2 else x, numbers.shape)
        return None

    def indices(self, ids: Cells) -> ArrayExpr:
        return self._holder(ids, "iu") or listed(ids)

    def mask(self, mask: NDArray[Any]) -> ArrayExpr:
        found = self.match(mask, "b")
        if not found and mask.ndim == 2 and (mask.sum(axis=1) == 1).all():
            return make("onehot", self.indices(mask.argmax(axis=1)), detail=mask[0].size)
        return found or array(self.arrays.new_name("M"), mask * 1.0)

    def _holder(self, numbers: NDArray[Any], kinds: str) -> ArrayExpr | None:
        fitting = ((name, x) for name, x in self.arrays.plain if x.ndim and x.dtype.kind in kinds)
        found = [(name, x) for name, x in fitting if np.array_equal(x, numbers)]
        return self._variable(*found[0]) if len(found) == 1 else None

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


def rearranged(source: ArrayExpr, own: Cells, cells: Cells) -> ArrayExpr | None:
    """`own` are the source's cells. This finds `cells` if they are all of those."""
    forms = [(own, False), *([(own.swapaxes(-1, -2), True)] if own.ndim > 1 else [])]
    for form, is_flipped in sorted(forms, key=lambda pair: pair[0].shape != cells.shape):
        if np.array_equal(form.ravel(), cells.ravel()):
            return aligned(source.transposed() if is_flipped else source, cells.shape)
    return None


def taken(source: ArrayExpr, places: Cells, indices: Indices) -> ArrayExpr | None:
    """The source's cells at these places, which count through it row by row."""
    own = np.arange(source.value.size).reshape(source.shape)
    if found := rearranged(source, own, places):
        return found
    forms = [(source, own), *([(source.transposed(), own.T)] if own.ndim == 2 else [])]
    lookups = []
    for (form, its), is_flipped in product(forms, (False, True)[: 1 + (places.ndim == 2)]):
        wanted = places.T if is_flipped else places
        if found := _rows(form, its, wanted, indices) or _picks(form, its, wanted, indices):
            found = found.reshaped(wanted.shape)
            lookups.append(found.transposed() if is_flipped else found)
    best = min(lookups, key=lambda x: x.length, default=None)
    is_one_row = places.size in (1, math.prod(own.shape[1:]))
    is_plain = best and not best.has("T") and (is_one_row or not best.has("list"))
    return best if is_plain else _slice(source, places) or best


def aligned(x: ArrayExpr, shape: Shape) -> ArrayExpr:
    """Reshaped, unless broadcasting does as much."""
    return x if (1,) * (len(shape) - len(x.shape)) + x.shape == shape else x.reshaped(shape)


def _rows(source: ArrayExpr, own: Cells, places: Cells, indices: Indices) -> ArrayExpr | None:
    width = math.prod(own.shape[1:])
    if not own.ndim or places.size % width:
        return None
    row_of = {tuple(row): k for k, row in enumerate(own.reshape(-1, width).tolist())}
    rows = [row_of.get(tuple(row)) for row in places.reshape(-1, width).tolist()]
    if None in rows:
        return None
    lead = places.shape[: places.ndim - own.ndim + 1]
    shapes = [lead] * (math.prod(lead) == len(rows)) + [(len(rows),) if len(rows) > 1 else ()]
    ids = indices(np.reshape(np.array(rows), shapes[0]))
    if own.ndim == 1 and len(ids.shape) > 1 and ids.kind == "list":
        return None  # the windows of a convolution, which its Jacobian shows better
    return make("rows", source, ids)


def _picks(source: ArrayExpr, own: Cells, places: Cells, indices: Indices) -> ArrayExpr | None:
    """One cell from each row, as in P[range(n), y]."""
    if own.ndim != 2 or places.size != len(own):
        return None
    chosen = own == places.reshape(-1, 1)
    if not chosen.any(axis=1).all():
        return None
    return make("picks", source, indices(chosen.argmax(axis=1)), detail=len(own))


def _slice(source: ArrayExpr, places: Cells) -> ArrayExpr | None:
    own = np.arange(source.value.size).reshape(source.shape)
    ends = [(int(k.min()), int(k.max()) + 1) for k in np.unravel_index(places, own.shape)]
    block = own[tuple(slice(*end) for end in ends)]
    if not np.array_equal(block.ravel(), places.ravel()):
        return None
    return source.sliced(ends, keepdims=block.shape == places.shape).reshaped(places.shape)
