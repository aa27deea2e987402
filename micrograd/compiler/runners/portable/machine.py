"""Replays a tape with NumPy. Memory is one array, [register, example], for a tile of the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from micrograd._shared.array_types import Array, Indices
from micrograd._support import ieee
from micrograd.compiler.runners.portable.instructions import PLAIN, WITH_PARAMETERS, Parameters
from micrograd.compiler.runners.portable.program import ArrayProgram
from micrograd.compiler.tape import Tape
from micrograd.ops import Op

LARGEST_TILE = 256  # examples
LARGEST_MEMORY = 2**21  # floats, unless one example needs more


class NumPyMachine:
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
