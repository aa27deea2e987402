"""Gives each register a row of memory, and turns each group of steps into indices of rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from micrograd import ops
from micrograd._shared.array_types import Indices
from micrograd.compiler.passes.schedule import schedule
from micrograd.compiler.runners.faults import RAISES
from micrograd.compiler.runners.portable.instructions import is_index
from micrograd.compiler.tape import DENSE_BACK, MATRIX_STEPS, Instruction, Matrix, Tape
from micrograd.ops import Op

FEW = 4  # steps; on one example, up to this many run quicker on plain floats than in NumPy


class Group(NamedTuple):
    op: Op
    outputs: slice
    inputs: Any  # the rows of each input, one for each step
    table: Indices | None  # see `instructions.Parameters`
    few: list[tuple[int, ...]] | None = None  # if the steps are few, the input rows of each


class ArrayProgram:
    """Memory starts with the inputs, the seed, the constants and the parameters used singly."""

    def __init__(self, tape: Tape) -> None:
        self._numbers = np.zeros(tape.size, np.intp)  # of the parameter in each register
        self._numbers[list(tape.parameters)] = range(len(tape.parameters))
        self._tables: dict[Matrix, Indices] = {}
        read = {x for step in tape.steps for x in step.inputs}.union(tape.outputs)
        single = [p for p in tape.parameters if p in read]
        self.constants = np.array(list(tape.constants.values()))
        self.single = self._numbers[single]

        given = [*range(tape.input_count), tape.seed, *tape.constants, *single]
        self._rows = {register: row for row, register in enumerate(given)}
        self.groups = [self._group(part) for steps in schedule(tape) for part in _split(steps)]
        self.size = len(self._rows)
        self.outputs = np.array([self._rows[y] for y in tape.outputs], np.intp)
        self.checks = list(self._checks(tape.steps))

    def _group(self, steps: list[Instruction]) -> Group:
        first, rows, start = steps[0], self._rows, len(self._rows)
        for outputs in zip(*[step.outputs for step in steps]):
            for y in outputs:
                rows[y] = len(rows)
        inputs = [[rows[x] for x in xs] for xs in zip(*[step.inputs for step in steps])]
        made = slice(start, len(rows))
        if not first.weights:
            few = list(zip(*inputs)) if len(steps) <= FEW else None
            return Group(first.op, made, list(map(_index, inputs)), None, few)
        if first.op in MATRIX_STEPS:
            table = self._table(first.weights)
        else:
            table = np.concatenate([self._table(step.weights) for step in steps])
        if first.op is DENSE_BACK:
            table = table[:, first.first_column :][:, : len(first.outputs)]
        return Group(first.op, made, np.array(inputs, np.intp), table)

    def _table(self, matrix: Matrix) -> Indices:
        if (table := self._tables.get(matrix)) is None:
            table = self._tables[matrix] = self._numbers[np.array(matrix)]
        return table

    def _checks(self, steps: list[Instruction]) -> Iterator[tuple[Callable[..., Any], Indices]]:
        """Tests for faults, and the rows that each reads. No row is reused, so they run last."""
        by_op: defaultdict[Op, list[list[int]]] = defaultdict(list)
        by_size: defaultdict[int, list[int]] = defaultdict(list)
        for step in steps:
            if step.checked and step.op in RAISES:
                by_op[step.op].append([self._rows[x] for x in step.outputs + step.inputs])
            elif step.checked:
                size = len(step.inputs) - 1 if step.op is ops.take else len(step.weights[0])
                by_size[size].append(self._rows[step.inputs[0]])
        for op, rows in by_op.items():
            yield RAISES[op], np.array(rows, np.intp).T
        for size, indices in by_size.items():
            yield (lambda x, size=size: ~is_index(x, size)), np.array([indices], np.intp)


def _split(steps: list[Instruction]) -> Sequence[list[Instruction]]:
    """Steps with one matrix make one product; steps with different matrices cannot."""
    if steps[0].op not in MATRIX_STEPS:
        return [steps]
    parts: dict[tuple[Matrix, int], list[Instruction]] = {}
    for step in steps:
        parts.setdefault((step.weights, step.first_column), []).append(step)
    return list(parts.values())


def _index(rows: list[int]) -> slice | Indices:
    """A slice where the rows follow one another, since that copies nothing."""
    start, stop = rows[0], rows[0] + len(rows)
    return slice(start, stop) if rows == list(range(start, stop)) else np.array(rows, np.intp)
