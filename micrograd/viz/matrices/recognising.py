"""From an array of scalar nodes to one expression in arrays, such as X @ W + b.

Everything is decided by which node was made from which, so the numbers in the arrays cannot
mislead it. Only plain numbers, which leave no trace of where they came from, go by their values.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from micrograd import ops
from micrograd._shared.array_types import Array
from micrograd.viz.matrices.derivatives import OPS, added, each
from micrograd.viz.matrices.expressions import (
    ArrayExpr,
    Shape,
    array,
    make,
    number,
    reshaped,
    stretched,
    summed,
    times,
    transposed,
)
from micrograd.viz.matrices.finding import Arrays, Cells, Matrix

DEEPEST, LONGEST = 16, 60  # past these, a formula would be no help
# A sum can be read in several ways, and so can each sum within it. To keep the search short, it may
# look at only so many cells for each edge of the graph. After that, the rest counts as unknown.
PATIENCE, LEAST_PATIENCE, COST_OF_A_TRY = 8, 20_000, 50
KNOWN = {*OPS.values(), ops.fixed_power, ops.chain}
ALONE = -1  # in a term of a sum, the second factor if there is none


class Recogniser:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays, self.records, self.owner = arrays, arrays.graph.records, arrays.owner
        self.plain: dict[
            tuple[Shape, bytes], ArrayExpr
        ] = {}  # the arrays of plain numbers met so far
        self._is_plain = np.array([record.is_leaf for record in self.records])
        self._is_plain[list(self.owner)] = False
        self._patience = 0
        self._new: dict[ArrayExpr, ArrayExpr] = {}
        self._seen: dict[tuple[Shape, bytes], ArrayExpr] = {}

    def definition(self, matrix: Matrix) -> ArrayExpr:
        inputs = self.arrays.graph.inputs
        self._patience = LEAST_PATIENCE + PATIENCE * sum(len(inputs[i]) for i in matrix.made_of)
        self._seen.clear()
        return stretched(self._computed(matrix.cells, 0), matrix.cells.shape).replacing(self._named)

    def expression(self, cells: Cells, depth: int = 0) -> ArrayExpr:
        """An expression that broadcasts to these cells."""
        key = cells.shape, cells.tobytes()
        if key not in self._seen:
            self._patience -= cells.size + COST_OF_A_TRY
            gives_up = depth >= DEEPEST or self._patience < 0
            found = self._unknown(cells) if gives_up else self._expression(cells, depth)
            self._seen[key] = found if found.length <= LONGEST else self._unknown(cells)
        return self._seen[key]

    def _expression(self, cells: Cells, depth: int) -> ArrayExpr:
        if self._are_plain(cells):
            values = self.arrays.data[cells]
            return number(values.flat[0]) if _core(values).size == 1 else self._numbers(values)
        core = _core(cells)
        owners = {self.owner.get(i) for i in core.ravel().tolist()}
        if len(owners) > 1:
            return self._masked(cells, owners) or self._unknown(cells)
        if matrix := owners.pop():
            return self.view(matrix, core) or self._unknown(cells)
        if core.size == cells.size:
            return self._computed(cells, depth)
        shared = self._computed(_without_leading_ones(core), depth)
        # A sum that is handed back to its own terms is softmax or a normalisation. Its formula
        # would hide what the Jacobian shows: that every cell depends on the others.
        return self._unknown(cells) if shared.has("sum") else shared

    def _unknown(self, cells: Cells) -> ArrayExpr:
        return ArrayExpr("unknown", np.asarray(self.arrays.data[cells]), (), cells)

    # Arrays that are there already

    def _are_plain(self, cells: Cells) -> bool:
        return bool(self._is_plain[cells].all())

    def _numbers(self, values: Array, letter: str = "C", exact: bool = False) -> ArrayExpr:
        """Plain numbers, under the name of the one variable that holds them, or a new name."""
        core = values if exact else _core(values)
        for held, flip in product((values, core, core.squeeze()), (False, True)):
            numbers = held.T if flip else held
            key = numbers.shape, numbers.tobytes()
            if key not in self.plain and len(names := self.arrays.plain_names(numbers)) == 1:
                self.plain[key] = array(self.arrays.new_name(names[0]), numbers)
            if key in self.plain and isinstance(self.plain[key].detail, str):
                found = transposed(self.plain[key]) if flip else self.plain[key]
                return found if held is values else _aligned(found, core.shape)
        is_binary = letter == "C" and np.unique(core).tolist() == [0, 1]
        if is_binary and len(self.arrays.plain_names(1 - core)) == 1:  # a cross-entropy's 1 − y
            return make("-", number(1), self._numbers(1 - core, exact=True))
        return self.plain.setdefault(
            (core.shape, core.tobytes()), ArrayExpr("array", core, (), (letter,))
        )

    def _named(self, expr: ArrayExpr) -> ArrayExpr | None:
        """New names are given out last, so that none is spent on a reading that was not chosen."""
        if expr.kind != "array" or isinstance(expr.detail, str):
            return None
        if expr not in self._new:
            self._new[expr] = array(self.arrays.new_name(*expr.detail), expr.value)
        return self._new[expr]

    def view(self, matrix: Matrix, cells: Cells) -> ArrayExpr | None:
        """The cells as the matrix itself, transposed, reshaped, or with rows looked up."""
        whole = array(matrix.name, self.arrays.data[matrix.cells])
        sources = [(whole, matrix.cells), (transposed(whole), matrix.cells.T)]
        for source, own in sorted(sources, key=lambda pair: pair[1].shape != cells.shape):
            if np.array_equal(own.ravel(), cells.ravel()):
                return _aligned(source, cells.shape)
        for (source, own), flip in product(sources, (False, True)):
            if found := _rows(source, own, cells.T if flip else cells):
                return transposed(found) if flip else found
        if cells.ndim == 1 and matrix.cells.ndim == 2 and len(cells) == len(matrix.cells):
            chosen = matrix.cells == cells[:, None]  # one from each row, as in P[range(n), y]
            if chosen.any(axis=1).all():
                return summed(times(whole, self._numbers(chosen * 1.0, "onehot", True)), [1])
        return None

    def _masked(self, cells: Cells, owners: set[Matrix | None]) -> ArrayExpr | None:
        """An array with plain zeros in some places, which is what np.maximum(Z, 0) makes."""
        matrix, kept = next(filter(None, owners)), ~self._is_plain[cells]
        if matrix.cells.shape != cells.shape or self.arrays.data[cells[~kept]].any():
            return None
        if (matrix.cells != cells)[kept].any():
            return None
        whole = array(matrix.name, self.arrays.data[matrix.cells])
        return times(whole, ArrayExpr("array", kept * 1.0, (), ("kept",)))

    # Arrays that are computed

    def _computed(self, cells: Cells, depth: int) -> ArrayExpr:
        records = [self.records[i] for i in cells.ravel().tolist()]
        op, arity = records[0].op, len(records[0].operands)
        if all(record.op is ops.take and record.operands for record in records):  # an Embedding
            chosen = [record.operands[1 + int(record.numbers[1])] for record in records]
            return self.expression(np.reshape(chosen, cells.shape), depth + 1)
        found = None
        if all(record.op in (ops.add, ops.dot) and record.operands for record in records):
            found = self._sum(cells, depth + 1)
        if found is None and op and op in KNOWN and arity:
            constants = {tuple(record.numbers[1 + arity :]) for record in records}
            if len(constants) == 1 and all(
                r.op is op and len(r.operands) == arity for r in records
            ):
                operands = np.array([record.operands for record in records]).T
                args = [self.expression(x.reshape(cells.shape), depth + 1) for x in operands]
                args += map(number, constants.pop())
                found = (op is ops.mul and _outer(*args)) or each(op, *args)
                found = _sigmoid(found) or found
        return found or self._unknown(cells)

    def _terms(self, i: int) -> Iterator[tuple[int, int]]:
        """The two factors of each term of a sum, however its additions were grouped."""
        waiting = [i]
        for _ in range(4 * len(self.records)):  # x + x, over and over, has no end of terms
            if not waiting:
                return
            record = self.records[j := waiting.pop()]
            op, operands = None if j != i and j in self.owner else record.op, record.operands
            if op is ops.add and len(operands) == 2:
                waiting += operands[::-1]
            elif op is ops.dot and operands:
                n = len(operands) // 2
                yield from zip(operands[:n], operands[n:])
                waiting += operands[2 * n :]
            elif op is ops.mul and len(operands) == 2:
                yield operands[0], operands[1]
            else:
                yield j, ALONE
        raise OverflowError

    def _sum(self, cells: Cells, depth: int) -> ArrayExpr | None:
        try:
            terms = np.array([list(self._terms(i)) for i in cells.ravel().tolist()])
        except (ValueError, OverflowError):  # the sums differ in length, or never end
            return None
        self._patience -= terms.size
        alone = terms[..., 1] == ALONE
        if not terms.size or (alone != alone[0]).any():
            return None
        families: dict[Hashable, list[int]] = defaultdict(list)
        for k, factors in enumerate(terms[0].tolist()):
            families[tuple(self._recipe(i, 4) for i in factors if i != ALONE)].append(k)
        terms = terms.reshape(*cells.shape, -1, 2)
        found = self._families(terms, families.values(), depth)
        if found.has("unknown", "rows") and len(families) > 1 and not alone.all():
            # The products may be one family after all, if some of their factors are plain zeros.
            groups = (np.flatnonzero(own).tolist() for own in (~alone[0], alone[0]) if own.any())
            return min(found, self._families(terms, groups, depth), key=_clumsiness)
        return found

    def _families(self, terms: Cells, groups: Iterable[list[int]], depth: int) -> ArrayExpr:
        parts = [self._family(terms[..., own, :], depth) for own in groups]
        parts = [part for part in parts if not part.equals(0)] or parts  # sum() starts from 0
        return added(sorted(parts, key=lambda part: not part.has("@")))

    def _recipe(self, i: int, depth: int) -> Hashable:
        """Terms with one recipe may be the cells of one array."""
        if i in self.owner or not depth:
            return self.owner.get(i)
        record = self.records[i]
        return record.name, *(self._recipe(j, depth - 1) for j in record.operands[:2])

    def _family(self, terms: Cells, depth: int) -> ArrayExpr:
        """The sum of like terms: those of one array, or else of two or three, as in A + A.T."""
        found, n = self._total(terms, depth), terms.shape[-2]
        for pieces in (2, 3):
            if n % pieces == 0 and found.has("unknown", "ones", "rows"):
                split = added([self._total(own, depth) for own in np.split(terms, pieces, -2)])
                found = min(found, split, key=_clumsiness)
        return found

    def _total(self, terms: Cells, depth: int) -> ArrayExpr:
        """The first way of reading the sum that is plain, or else the least clumsy."""
        found = []
        for reading in self._readings(terms, depth):
            found.append(reading)
            if not reading.has("unknown", "ones", "reshape", "T"):
                break
        return min(found, key=_clumsiness)

    def _readings(self, terms: Cells, depth: int) -> Iterator[ArrayExpr]:
        shape, n = terms.shape[:-2], terms.shape[-2]
        a, b = terms[..., 0], terms[..., 1]
        is_product = b.flat[0] != ALONE and (a != b).any()
        if is_product and (n > 1 or a.size > 1):
            products = (x for x in self._products(a, b, depth) if not _is_a_multiple(x))
            yield from (x for x in products if n > 1 or x.length <= 4)

        def cell_by_cell(terms: Cells) -> ArrayExpr:
            first = self.expression(terms[..., 0], depth)
            if terms[..., 1].flat[0] == ALONE:
                return first
            second = self.expression(terms[..., 1], depth)
            return _outer(first, second) or times(first, second)

        if n == 1:
            yield cell_by_cell(terms[..., 0, :])
            return
        axes = self._axes(terms.reshape(-1, n, 2)[0])
        if is_product and len(axes) > 1:  # such as (X @ W).sum()
            wide = shape + axes
            for found in self._products(a.reshape(wide), b.reshape(wide), depth):
                if not _is_a_multiple(found):
                    yield summed(found, range(len(shape), len(wide) - 1))
        for own in (axes, (*axes, 1)):
            for at in range(len(shape) + 1):  # where the summed axes stood among the others
                places = range(at, at + len(own))
                moved = np.moveaxis(
                    terms.reshape(*shape, *own, 2), range(-1 - len(own), -1), places
                )
                yield summed(stretched(cell_by_cell(moved), moved.shape[:-1]), places)
                if own == (n,) and shape[at : at + 1] == (1,):
                    moved = moved.squeeze(at + 1)
                    yield summed(stretched(cell_by_cell(moved), moved.shape[:-1]), places, True)

    def _axes(self, terms: Cells) -> Shape:
        """The shape of the array whose cells these terms are. A new axis starts wherever another
        index into a named array starts to move, or one comes back to where it began."""
        n, start = len(terms), self._indices(terms[0])
        strides, moving = [1], None
        for stride in range(1, n):
            if n % stride == 0 and stride % strides[-1] == 0:
                now = self._indices(terms[stride])
                changed = {axis for axis in now if now[axis] != start.get(axis)}
                if stride > 1 and changed != moving:
                    strides.append(stride)
                moving = changed
        return tuple(b // a for a, b in zip(strides, [*strides[1:], n]))[::-1]

    def _indices(self, factors: Cells) -> dict[tuple[Matrix, int], int]:
        """For each axis of each array that a term reads, the first index at which it does."""
        found: dict[tuple[Matrix, int], int] = {}
        nodes = [i for i in factors.tolist() if i != ALONE]
        for i in nodes:
            if (matrix := self.owner.get(i)) and (matrix, 0) not in found:
                index = np.argwhere(matrix.cells == i)[0].tolist()
                found |= {(matrix, axis): k for axis, k in enumerate(index)}
            elif not matrix and len(nodes) < 1000:
                nodes += self.records[i].operands
        return found

    def _products(self, a: Cells, b: Cells, depth: int) -> Iterator[ArrayExpr]:
        """A @ B, if term k of each cell [i][j] is A[i][k] × B[k][j], in either order."""
        first_row = (0,) * (a.ndim - 2)
        for left, right in ((a, b), (b, a)):
            if a.ndim == 1:
                yield self._matmul(left, right, depth)
            elif self._repeats(right, right[first_row]) and self._repeats(left, left[..., :1, :]):
                yield self._matmul(left[..., 0, :], right[first_row].T, depth)
            if a.ndim == 2 and self._repeats(right, right[0]):
                yield self._matmul(left, right[0], depth)

    def _repeats(self, cells: Cells, part: Cells) -> bool:
        """A plain number gets a new node for each use, so those count as one if they are equal."""
        data, plain = self.arrays.data, self._is_plain
        is_equal = plain[cells] & plain[part] & (data[cells] == data[part])
        return bool(((cells == part) | is_equal).all())

    def _matmul(self, left: Cells, right: Cells, depth: int) -> ArrayExpr:
        sides = [
            self._numbers(self.arrays.data[cells], exact=True)
            if self._are_plain(cells)
            else self.expression(cells, depth)
            for cells in (left, right)
        ]
        return make("@", stretched(sides[0], left.shape), stretched(sides[1], right.shape))


def _core(cells: NDArray[Any]) -> NDArray[Any]:
    """Without the copies that a broadcast has made: each axis that only repeats has length 1."""
    for axis in range(cells.ndim):
        first = cells.take([0], axis)
        cells = first if (cells == first).all() else cells
    return cells


def _without_leading_ones(cells: Cells) -> Cells:
    while cells.ndim and len(cells) == 1:
        cells = cells.reshape(cells.shape[1:])
    return cells


def _aligned(x: ArrayExpr, shape: Shape) -> ArrayExpr:
    """Reshaped, unless broadcasting does as much."""
    return x if (1,) * (len(shape) - len(x.shape)) + x.shape == shape else reshaped(x, shape)


def _rows(source: ArrayExpr, own: Cells, cells: Cells) -> ArrayExpr | None:
    """The cells as a reshape of the source, or of some of its rows."""
    if np.array_equal(own.ravel(), cells.ravel()):
        return reshaped(source, cells.shape)
    if own.ndim == 1 and cells.size == 1:  # but many cells of a vector are a convolution's window
        return _aligned(make("rows", source, detail=own.tolist().index(cells.item())), cells.shape)
    width = math.prod(own.shape[1:])
    if own.ndim < 2 or cells.size % width or (own.ndim > 2 and cells.size > width):
        return None
    row_of = {tuple(row): k for k, row in enumerate(own.reshape(-1, width).tolist())}
    rows = [row_of.get(tuple(row)) for row in cells.reshape(-1, width).tolist()]
    if None in rows:
        return None
    index = rows[0] if cells.shape == own.shape[1:] else rows
    return reshaped(make("rows", source, detail=index), cells.shape)


def _outer(a: ArrayExpr, b: ArrayExpr) -> ArrayExpr | None:
    """A column times a row."""
    for column, row in ((a, b), (b, a)):
        if column.shape[1:] == (1,) and column.value.size > 1 < row.value.size:
            if (
                len(row.shape) == 1
                and len((vector := reshaped(column, column.shape[:1])).args) == 0
            ):
                return make("outer", vector, row)
            if row.shape[:-1] == (1,):
                return make("@", column, row)
    return None


def _sigmoid(x: ArrayExpr) -> ArrayExpr | None:
    """1 / (1 + exp(-z)), as NumPy programs write it."""
    if x.kind == "/" and x.args[0].equals(1) and x.args[1].kind == "+":
        one, power = sorted(x.args[1].args, key=lambda term: term.kind != "number")
        if one.equals(1) and power.kind == "exp" and power.args[0].kind == "neg":
            return make("sigmoid", *power.args[0].args)
    return None


def _is_a_multiple(x: ArrayExpr) -> bool:
    """True of a product with a nameless vector of equal numbers, such as the halves in Σ ½e²."""
    return any(
        side.kind == "array"
        and not isinstance(side.detail, str)
        and len(side.shape) == 1
        and _core(side.value).size == 1
        for side in x.args
    )


def _clumsiness(x: ArrayExpr) -> tuple[bool, int]:
    nameless = sum(not isinstance(part.detail, str) for part in x.parts("array"))
    return x.has("unknown"), x.length + 2 * nameless + len(list(x.parts("reshape")))
