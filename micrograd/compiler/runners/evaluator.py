"""Runs a tape over rows of numbers."""

from collections.abc import Callable, Sequence

import numpy as np

from micrograd._support.arrays import Array
from micrograd.compiler.runners.native import kernels
from micrograd.compiler.runners.native.assemble import assemble
from micrograd.compiler.runners.native.buffers import NO_COLUMNS, aligned
from micrograd.compiler.runners.native.interpreter import WIDE
from micrograd.compiler.tape import Tape

CYCLES_PER_CALL = 100_000_000  # Python sees Ctrl-C only between calls


def width_for(examples: int) -> int:
    return 1 if examples <= 2 else WIDE


class Evaluator:
    def __init__(self, tape: Tape, width: int) -> None:
        self.tape = tape
        self.parameters = list(tape.parameters.values())
        self._program = program = assemble(tape, width)
        self._memory = aligned(len(program.memory))
        self._memory[:] = program.memory
        self._weights = aligned(len(program.sources))
        self._rows_per_call = width * (1 + CYCLES_PER_CALL // (program.cost + 100))

    def load(self, numbers: Sequence[float] | Array | None = None) -> None:
        """Set the parameters, by default to what their Values hold now."""
        if self.parameters:
            numbers = [p.data for p in self.parameters] if numbers is None else numbers
            self._weights[:] = np.append(numbers, 0.0)[self._program.sources]

    def run(self, X: Array, Y: Array | None, eagerly: Callable[[int], Sequence[float]]) -> Array:
        """A row of outputs for each row of inputs.

        A row on which eager mode might raise is left to `eagerly`, which does so or answers.
        """
        Y = NO_COLUMNS if Y is None else Y
        code = self._program.code
        results = np.empty((len(X), len(code.outputs)))
        row = 0
        while row < len(X):
            stop = min(len(X), row + self._rows_per_call)
            row = kernels.evaluate(code, self._memory, self._weights, X, Y, results, row, stop)
            if row < stop:
                results[row] = eagerly(row)
                row += 1
        return results
