"""Replays a tape with NumPy. Memory is one array, [register, example], for a tile of the rows.

`ArrayProgram` gives each register its row, `NumPyMachine` runs that, and `NumPyTraining` steps.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from micrograd import ops
from micrograd._shared.array_steps import on_arrays
from micrograd._shared.array_types import Array, Indices
from micrograd._support import ieee
from micrograd.compiler.passes.lower import schedule
from micrograd.compiler.runners.portable import instructions
from micrograd.compiler.runners.portable.instructions import PLAIN, WITH_PARAMETERS, Parameters
from micrograd.compiler.tape import DENSE_BACK, MATRIX_STEPS, RAISES, Instruction, Matrix, Tape
from micrograd.ops import Op
from micrograd.optim import Optimizer

FEW = 4  # steps; on one example, up to this many run quicker on plain floats than in NumPy

LARGEST_TILE = 256  # examples
LARGEST_MEMORY = 2**21  # floats, unless one example needs more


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
            yield partial(instructions.is_no_index, size=size), np.array([indices], np.intp)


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


class NumPyMachine:
    """What a backend does for an Evaluator. A row is faulty if eager mode raises on it."""

    def __init__(self, tape: Tape) -> None:
        self._program = program = ArrayProgram(tape)
        self._weights = np.zeros(len(tape.parameters))
        self._learned = np.array([p in tape.learned for p in tape.parameters], bool)
        gathered = [group.inputs.size for group in program.groups if group.table is not None]
        self._tile = max(1, min(LARGEST_TILE, LARGEST_MEMORY // max([program.size, *gathered])))

    def load(self, numbers: Sequence[float] | Array) -> None:
        self._weights[:] = numbers

    def _run(self, X: Array, Y: Array, seed: float, gradients: Array) -> tuple[Array, Any]:
        """A tile's outputs, [output, example], and whether eager mode raises on each example."""
        program, weights = self._program, self._weights
        memory = np.empty((program.size, len(X)))
        given = np.concatenate([[seed], program.constants, weights[program.single]])
        inputs = X.shape[1] + Y.shape[1]
        memory[: X.shape[1]] = X.T
        if Y.size:
            memory[X.shape[1] : inputs] = Y.T
        memory[inputs : inputs + len(given)] = given[:, None]

        floats = memory.ravel().data if len(X) == 1 else None
        for op, outputs, rows, table, few in program.groups:
            if few and floats:
                _run_on_floats(op, outputs.start, few, floats)
            elif table is None:
                memory[outputs] = PLAIN[op](*[memory[each] for each in rows])
            else:
                result = WITH_PARAMETERS[op](Parameters(table, weights, gradients), memory[rows])
                if result is not None:
                    memory[outputs] = result.reshape(-1, len(X))

        faulty = np.zeros(len(X), bool)
        for raises, rows in program.checks:
            faulty |= raises(*memory[rows]).any(axis=0)
        return memory[program.outputs], faulty

    def evaluate(self, X: Array, Y: Array, results: Array, first: int) -> int:
        """Fill in the results from row `first` on. Returns the first faulty row, or the end."""
        unread = np.zeros(len(self._weights))
        with np.errstate(all="ignore"):
            for start in range(first, len(X), self._tile):
                tile = slice(start, start + self._tile)
                outputs, faulty = self._run(X[tile], Y[tile], 1.0, unread)
                results[tile] = outputs.T
                if faulty.any():
                    return start + int(faulty.argmax())
        return len(X)

    def total(self, X: Array, Y: Array, batch: Indices | None = None) -> tuple[float, Array] | int:
        """As `Evaluator.total`, or for a training step on the rows in `batch`.

        Then the gradients are those of the mean, and a loss that is not finite is a fault too.
        """
        size, seed = (len(X), 1.0) if batch is None else (len(batch), 1 / len(batch))
        total, gradients = 0.0, np.zeros(len(self._weights))
        with np.errstate(all="ignore"):
            for start in range(0, size, self._tile):
                part = slice(start, start + self._tile)
                tile = part if batch is None else batch[part]
                outputs, faulty = self._run(X[tile], Y[tile] if Y.size else Y, seed, gradients)
                if batch is not None:
                    faulty |= ~np.isfinite(outputs[0])
                if faulty.any():
                    return start + int(faulty.argmax())
                total += float(outputs[0].sum())
        return total, np.where(self._learned, gradients, 0.0)


def _run_on_floats(op: Op, out: int, steps: list[tuple[int, ...]], memory: Any) -> None:
    """For a few steps on one example, plain floats are quicker than a call of NumPy."""
    for inputs in steps:
        numbers = [memory[row] for row in inputs]
        try:
            memory[out] = op.forward(*numbers)
        except (ArithmeticError, ValueError, IndexError):
            memory[out] = ieee.result(op, numbers)
        out += 1


class NumPyTraining:
    """What a backend does for a Learner: differentiate a batch, then apply the optimiser's rule."""

    def __init__(
        self, tape: Tape, programs: dict[object, NumPyMachine], moves: Any, optimizer: Optimizer,
        X: Array, Y: Array, batch_size: int,
    ) -> None:  # fmt: skip
        self.homes: Indices = np.arange(len(moves))  # each parameter's column in `state`
        self._machine = programs["numpy"] = programs.get("numpy") or NumPyMachine(tape)
        self._used, self._settings = len(tape.parameters), optimizer.settings
        self._moves, self._data, self._batch_size = moves, (X, Y), batch_size
        self._rule = on_arrays(optimizer.rule)
        self.steps, self.gradients = 0, np.zeros(len(moves))
        # After the last whole step: a row of weights, then the rows of the optimiser's memory.
        self.state: Array = np.zeros((1 + len(optimizer.initial_memory), len(moves)))

    def load(self, weights: Sequence[float]) -> None:
        self.state[0] = weights

    def train(self, order: Indices, first: int) -> tuple[int, float, int | None]:
        """As `Learner.train`, without the count of steps."""
        total = 0.0
        while first < len(order):
            self._machine.load(self.state[0, : self._used])
            found = self._machine.total(*self._data, order[first : first + self._batch_size])
            if isinstance(found, int):
                return first, total, first + found
            if not (math.isfinite(found[0]) and self._update(found[1])):
                break
            total += found[0]
            first += self._batch_size
        return first, total, None

    def _update(self, used: Array) -> bool:
        """Take the step, unless it would leave a weight that is not finite."""
        old, gradients = self.state, np.zeros(len(self.homes))
        gradients[: self._used] = used
        with np.errstate(all="ignore"):
            weights, memory = self._rule(old[0], gradients.copy(), old[1:], self._settings())
        state = np.array([np.where(self._moves, weights, old[0]), *memory])
        if not np.isfinite(state[0]).all(where=self._moves):
            return False
        # In one call, so that Ctrl-C cannot leave half a step.
        vars(self).update(steps=self.steps + 1, state=state, gradients=gradients)
        return True

    def stop(self) -> None:
        """There are no threads here."""
