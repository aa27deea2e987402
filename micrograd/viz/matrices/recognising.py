"""From an array of scalar nodes to one expression in arrays, such as X @ W + b.

Where NumPy has left a note, that says what was done. Otherwise, as after plain loops or X.dot(W)
with a plain X, the nodes are read as a product, a sum, a softmax or a function of each cell.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import compress, dropwhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from micrograd import ops
from micrograd.ops import Op
from micrograd.value_arrays import more_ops
from micrograd.value_arrays.computing import Note, note_on
from micrograd.viz.matrices.arranging import PlainNumbers, rearranged, taken
from micrograd.viz.matrices.derivatives import OPS, added, each, positive
from micrograd.viz.matrices.expressions import ArrayExpr, array, make, number, times
from micrograd.viz.matrices.finding import Arrays, Cells, Matrix
from micrograd.viz.matrices.notation import Axes
from micrograd.viz.matrices.softmax import Softmaxes

DEEPEST, LONGEST = 24, 80  # past these, a formula would be no help
KNOWN = {*OPS.values(), ops.fixed_power, ops.chain, more_ops.copy, ops.require}
ALONE = -1  # in a term of a sum, the second factor if there is none


class Recogniser:
    def __init__(self, arrays: Arrays, plain: PlainNumbers) -> None:
        self.arrays, self.plain, self.records = arrays, plain, arrays.graph.records
        self.owner, self.softmaxes = arrays.owner, Softmaxes(arrays)
        self._views: list[Matrix] = []
        self._seen: dict[Hashable, ArrayExpr] = {}
        self._depth = 0
        self.cells_of: dict[ArrayExpr, Cells] = {}  # for each expression that has been read

    def definition(self, matrix: Matrix, views: list[Matrix]) -> ArrayExpr:
        """In the arrays that have boxes, and these views of them."""
        self._views, self._seen = views, {}
        if not self.arrays.chosen.isdisjoint(matrix.positions):
            return self._unknown(matrix.cells)
        read = self.expression if matrix.is_view else self._computed
        return read(matrix.cells).stretched(matrix.cells.shape)

    def expression(self, cells: Cells) -> ArrayExpr:
        """An expression that broadcasts to these cells."""
        key = cells.shape, cells.tobytes()
        if key not in self._seen:
            self._depth += 1
            found = self._expression(cells) if self._depth < DEEPEST else None
            self._depth -= 1
            self._seen[key] = found if found and found.length <= LONGEST else self._unknown(cells)
            self.cells_of[self._seen[key]] = cells
        return self._seen[key]

    def _expression(self, cells: Cells) -> ArrayExpr | None:
        core, positions = _core(cells), cells.ravel().tolist()
        if not self.arrays.compared.isdisjoint(positions):
            return None
        if self.arrays.is_plain[cells].all():
            core = _core(values := self.arrays.data[cells])
            if core.size == 1:
                return number(core.item())
            return self.plain.match(values) or self.plain.called(core)
        if all(self.records[i].is_leaf and i not in self.owner for i in positions):
            self.arrays.adopt(core)
        owner, *others = {self.owner.get(i) for i in positions}
        sources = [owner, *self._views] if owner and not others else self._views
        for source in sorted(sources, key=lambda m: not np.array_equal(m.cells, cells)):
            if found := rearranged(self._whole(source), source.cells, cells):
                return found
        if others:
            return self._masked(cells) or self._joined(cells)
        if owner:
            places = _places(owner.positions, positions, cells)
            found = taken(self._whole(owner), places, self.plain.indices)
            # Indices that no variable holds may be only a broadcast.
            if found and not (core.size < cells.size and found.has("list", "slice")):
                return found
        if core.size < cells.size:
            return self.expression(core.reshape(tuple(dropwhile(lambda n: n == 1, core.shape))))
        return None if owner else self._computed(cells)

    def _unknown(self, cells: Cells) -> ArrayExpr:
        return ArrayExpr("unknown", np.asarray(self.arrays.data[cells]), (), cells)

    def _whole(self, matrix: Matrix) -> ArrayExpr:
        return self._seen.setdefault(matrix, array(matrix.name, self.arrays.data[matrix.cells]))

    def _computed(self, cells: Cells) -> ArrayExpr:
        nodes = [self.records[i].node for i in cells.ravel().tolist()]
        if softmax := self.softmaxes.read(cells):
            scores = self.expression(softmax.scores).stretched(softmax.scores.shape)
            whole = make(softmax.kind, scores, detail=softmax.axes)
            found = taken(whole, softmax.places, self.plain.indices)
        elif (note := note_on(nodes[0])) and all(note_on(x) is note for x in nodes):
            places = _places(note.ids, list(map(id, nodes)), cells)
            found = (told := self._from_note(note)) and taken(told, places, self.plain.indices)
        else:
            found = self._masked(cells) or self._from_nodes(cells)
        return found or self._unknown(cells)

    def _masked(self, cells: Cells) -> ArrayExpr | None:
        """An array with one plain number written over some cells, as by S[mask] = -np.inf."""
        records = [self.records[i] for i in cells.ravel().tolist()]
        mask = np.reshape([r.is_leaf and not r.takes_gradient for r in records], cells.shape)
        kept, fill = cells[~mask].tolist(), set(self.arrays.data[cells[mask]].tolist())
        if len(fill) != 1 or not kept or self.arrays.compared.intersection(kept):
            return None

        def held_them(before: list[int], wanted: list[int]) -> bool:
            return len(before) == mask.size and list(compress(before, ~mask.ravel())) == wanted

        owner, note = self.owner.get(kept[0]), note_on(self.records[kept[0]].node)
        if owner and owner.cells is not cells and held_them(owner.positions, kept):
            before: ArrayExpr | None = self._whole(owner)
        else:
            ids = [id(self.records[i].node) for i in kept]
            before = self._from_note(note) if note and held_them(note.ids, ids) else None
        before = before and before.reshaped(mask.shape)
        return before and make("where", self.plain.mask(mask), number(*fill), before)

    def _joined(self, cells: Cells) -> ArrayExpr | None:
        """Whole arrays side by side, as from np.hstack([h, x]). Parts may be Python's choice."""
        owners = [self.owner.get(i) for i in cells.ravel().tolist()]
        is_first = np.reshape([owner is owners[0] for owner in owners], cells.shape)
        for axis in range(cells.ndim):
            lines = np.moveaxis(is_first, axis, 0).reshape(cells.shape[axis], -1)
            if lines[: (n := lines[:, 0].sum())].all() and not lines[n:].any():
                found = make("joined", *map(self._side, np.split(cells, [n], axis)), detail=axis)
                return None if found.has("slice", "list", "unknown") else found
        return None

    # What NumPy has told us

    def _from_note(self, note: Note) -> ArrayExpr | None:
        if note.kind == "unknown":
            return None
        args = [self._operand(x, given) for x, given in zip(note.operands, note.given)]
        if isinstance(note.kind, Op):
            return _cell_by_cell(note.kind, args).stretched(note.shape)
        args = [arg.stretched(x.shape) for arg, x in zip(args, note.operands)]
        axes = note.detail and Axes(note.detail[0], len(args[0].shape), *note.detail[1:])
        return make(note.kind, *args, detail=axes)

    def _operand(self, operand: NDArray[Any], given: Any) -> ArrayExpr:
        if operand.dtype == object:
            return self.expression(self.arrays.cells_of(operand))
        numbers = operand.astype(float)
        return self.plain.called(numbers, given=given) if operand.ndim else number(numbers.item())

    # What the nodes alone tell

    def _from_nodes(self, cells: Cells) -> ArrayExpr | None:
        records = [self.records[i] for i in cells.ravel().tolist()]
        op, arity = records[0].op, len(records[0].operands)
        if all(record.op is ops.take and record.operands for record in records):  # an Embedding
            chosen = [record.operands[1 + int(record.numbers[1])] for record in records]
            return self.expression(np.reshape(chosen, cells.shape))
        are_sums = all(record.op in (ops.add, ops.dot) and record.operands for record in records)
        if are_sums and (found := self._sum(cells)):
            return found
        kinds = {(r.op, len(r.operands), *r.numbers[1 + arity :]) for r in records}
        if len(kinds) > 1 or not arity or not op or op not in KNOWN:
            return None
        operands = np.array([record.operands for record in records]).T.reshape(-1, *cells.shape)
        args = [self.expression(np.asarray(x)) for x in operands]
        args += map(number, records[0].numbers[1 + arity :])  # such as an exponent with no node
        if op is ops.where:
            args[0] = positive(args[0])
        return (op is ops.mul and _outer(*args)) or _cell_by_cell(op, args)

    def _terms(self, i: int) -> Iterator[tuple[int, int]]:
        """The two factors of each term of a sum, however its additions were grouped."""
        waiting = [i]
        for _ in range(4 * len(self.records)):  # x + x, over and over, has no end of terms
            if not waiting:
                return
            record = self.records[j := waiting.pop()]
            is_closed = j in self.owner or note_on(record.node) or j in self.arrays.compared
            op, operands = None if is_closed and j != i else record.op, record.operands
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

    def _sum(self, cells: Cells) -> ArrayExpr | None:
        try:
            terms = np.array([list(self._terms(i)) for i in cells.ravel().tolist()])
        except (ValueError, OverflowError):  # the sums differ in length, or never end
            return None
        alone = terms[..., 1] == ALONE
        if not terms.size or (alone != alone[0]).any():
            return None
        families: dict[Hashable, list[int]] = defaultdict(list)
        for k, factors in enumerate(terms[0].tolist()):
            families[tuple(self._recipe(i, 4) for i in factors if i != ALONE)].append(k)
        terms = terms.reshape(*cells.shape, -1, 2)
        parts = [self._family(terms[..., own, 0], terms[..., own, 1]) for own in families.values()]
        parts = [part for part in parts if not part.equals(0)] or parts  # sum() starts from 0
        return added(sorted(parts, key=lambda part: not part.has("@")))

    def _recipe(self, i: int, depth: int) -> Hashable:
        """Terms with one recipe may be the cells of one array."""
        if i in self.owner or not depth:
            return self.owner.get(i)
        record = self.records[i]
        return record.name, *(self._recipe(j, depth - 1) for j in record.operands[:2])

    def _family(self, a: Cells, b: Cells) -> ArrayExpr:
        """The sum along the last axis of like terms: of a × b, or of a alone."""
        is_product, n = b.flat[0] != ALONE, a.shape[-1]
        if is_product and (a != b).any() and (product := self._product(a, b)):
            return product
        first = self._first_array(int(a.flat[0]), int(b.flat[0]))
        if n == 1:
            a, b = a[..., 0], b[..., 0]
        elif a.ndim == 1 and first and first.cells.size == n:  # a loop over all of its cells
            a, b = a.reshape(first.cells.shape), b.reshape(first.cells.shape)
        factors = [self.expression(np.asarray(x)) for x in (a, b)[: 1 + is_product]]
        term = (_outer(*factors) or times(*factors)) if is_product else factors[0]
        axes = range(a.ndim) if a.size == n else [a.ndim - 1]
        return term if n == 1 else term.stretched(a.shape).summed(axes)

    def _first_array(self, *factors: int) -> Matrix | None:
        nodes = [i for i in factors if i != ALONE]
        for i in nodes:
            if i in self.owner or len(nodes) > 100:
                return self.owner.get(i)
            nodes += self.records[i].operands
        return None

    def _product(self, a: Cells, b: Cells) -> ArrayExpr | None:
        """A @ B, if term k of each cell [i][j] is A[i][k] × B[k][j], in either order."""
        first_row, found = (0,) * (a.ndim - 2), []
        for left, right in ((a, b), (b, a)):
            if a.ndim == 1:
                found.append((left, right))
            elif self._repeats(right, right[first_row]) and self._repeats(left, left[..., :1, :]):
                found.append((left[..., 0, :], right[first_row].T))
            if a.ndim == 2 and self._repeats(right, right[0]):
                found.append((left, right[0]))
        products = (make("@", *map(self._side, sides)) for sides in found)
        # The halves in Σ ½e² are no vector, and one term is a product only if it reads as one.
        clumsy = ("ones", "unknown", "reshape") if a.ndim == 1 else ("ones", "unknown")
        longest = LONGEST if a.shape[-1] > 1 else 4
        fitting = [x for x in products if not x.has(*clumsy) and x.length <= longest]
        return min(fitting, key=lambda x: x.length, default=None)

    def _side(self, cells: Cells) -> ArrayExpr:
        if cells.ndim > 1 and self.arrays.is_plain[cells].all():  # even if its rows are all alike
            return self.plain.called(self.arrays.data[cells]).stretched(cells.shape)
        return self.expression(cells).stretched(cells.shape)

    def _repeats(self, cells: Cells, part: Cells) -> bool:
        """A plain number gets a new node for each use, so those count as one if they are equal."""
        data, plain = self.arrays.data, self.arrays.is_plain
        is_equal = plain[cells] & plain[part] & (data[cells] == data[part])
        return bool(((cells == part) | is_equal).all())


def _core(cells: NDArray[Any]) -> NDArray[Any]:
    """Without the copies that a broadcast has made: each axis that only repeats has length 1."""
    for axis in range(cells.ndim):
        first = cells.take([0], axis)
        cells = first if (cells == first).all() else cells
    return cells


def _places(own: list[int], wanted: list[int], like: Cells) -> Cells:
    place = {cell: k for k, cell in enumerate(own)}
    return np.reshape([place[cell] for cell in wanted], like.shape)


def _cell_by_cell(op: Op, args: list[ArrayExpr]) -> ArrayExpr:
    if op in (more_ops.copy, ops.require):
        return args[0]
    x = each(op, *args)
    # 1 / (1 + exp(-z)), as NumPy programs write a sigmoid
    if x.kind == "/" and x.args[0].equals(1) and x.args[1].kind == "+":
        one, power = sorted(x.args[1].args, key=lambda term: term.kind != "number")
        z = power.args[0] if one.equals(1) and power.kind == "exp" else one
        if z.kind == "neg" or (z.kind == "scale" and z.args[0].equals(-1)):
            return make("sigmoid", z.args[-1])
    return x


def _outer(a: ArrayExpr, b: ArrayExpr) -> ArrayExpr | None:
    """A column times a row."""
    for column, row in ((a, b), (b, a)):
        if column.shape[1:] == (1,) and column.value.size > 1 < row.value.size:
            if len(row.shape) == 1 and not (vector := column.reshaped(column.shape[:1])).args:
                return make("outer", vector, row)
            if row.shape[:-1] == (1,):
                return make("@", column, row)
    return None
