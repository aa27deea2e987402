"""Finding a softmax among the scalar nodes, however its code was written."""

from typing import NamedTuple

import numpy as np

from micrograd import ops
from micrograd.value_arrays import more_ops
from micrograd.viz.matrices.finding import Arrays, Cells
from micrograd.viz.matrices.notation import Axes


class Softmax(NamedTuple):
    kind: str  # "softmax" or "log_softmax"
    scores: Cells
    axes: Axes
    places: Cells  # where each of the cells that were asked about stands in its result


class Softmaxes:
    """A stage that has a name of its own, such as the exponentials, keeps its own formula."""

    def __init__(self, arrays: Arrays) -> None:
        self.records, self.owner = arrays.graph.records, arrays.owner
        self._rows: dict[int, list[tuple[int, object]]] = {}  # by the node of their total

    def read(self, cells: Cells) -> Softmax | None:
        op, rows, own = self.records[cells.flat[0]].op, [], []
        for i in cells.ravel().tolist():
            if self.records[i].op is not op or not (share := self._share(i)):
                return None
            own.append(share[0])
            rows.append(share[1])
        kind, distinct = "softmax" if op is ops.div else "log_softmax", [*dict.fromkeys(rows)]
        scores = np.reshape(own, cells.shape)
        for axes in [*((k,) for k in reversed(range(cells.ndim))), tuple(range(cells.ndim))]:
            lines = np.moveaxis(scores, axes, range(-len(axes), 0)).ravel().tolist()
            is_whole = len(rows[0]) == np.prod([cells.shape[k] for k in axes]) and axes
            if is_whole and lines == [score for row in distinct for score in row]:
                places = np.arange(cells.size).reshape(cells.shape)
                return Softmax(kind, scores, Axes(axes, cells.ndim, True), places)
        if len(set(map(len, distinct))) > 1:
            return None
        scores = np.array(distinct if len(distinct) > 1 else distinct[0])
        starts = {row: k * len(row) for k, row in enumerate(distinct)}
        places = np.reshape([starts[row] + row.index(x) for x, row in zip(own, rows)], cells.shape)
        return Softmax(kind, scores, Axes((scores.ndim - 1,), scores.ndim, True), places)

    def _share(self, i: int) -> tuple[int, tuple[int, ...]] | None:
        """x and its row, if the node is exp(x) / Σ exp(row), or x − log(Σ exp(row))."""
        record = self.records[i]
        if record.op not in (ops.div, ops.sub) or len(record.operands) != 2:
            return None
        x, total = record.operands
        if record.op is ops.div:
            x = self._argument(ops.exp, x)
        else:
            total = self._argument(ops.log, total)
        if x < 0 or total < 0:
            return None
        if total not in self._rows:
            self._rows[total] = list(map(self._unshifted, self._exponents(total)))
        row, score = self._rows[total], self._unshifted(x)
        if len(row) < 2 or score not in row or any(shift != score[1] for _, shift in row):
            return None
        return score[0], tuple(x for x, _ in row)

    def _argument(self, op: ops.Op, i: int) -> int:
        record = self.records[i]
        is_unnamed_call = record.op is op and record.operands and i not in self.owner
        return record.operands[0] if is_unnamed_call else -1

    def _exponents(self, total: int) -> list[int]:
        """The x of each exp(x) in a sum. None at all, if it holds anything else."""
        found, waiting = list[int](), [total]
        while waiting and len(found) < len(self.records):
            record = self.records[i := waiting.pop()]
            if record.op is ops.add and record.operands and i not in self.owner:
                waiting += record.operands[::-1]
            elif (x := self._argument(ops.exp, i)) >= 0:
                found.append(x)
            elif record.takes_gradient or i in self.owner or record.numbers[0]:  # sum() adds a 0
                return []
        return found

    def _unshifted(self, i: int) -> tuple[int, object]:
        """For x − max(row), x and what tells one such shift from another."""
        record = self.records[i]
        if record.op is ops.sub and len(record.operands) == 2 and i not in self.owner:
            x, by = record.operands
            shift = self.records[by]
            if by not in self.owner and shift.op in (ops.shift, more_ops.largest):
                return x, (shift.numbers[0], tuple(shift.operands))
        return i, None
