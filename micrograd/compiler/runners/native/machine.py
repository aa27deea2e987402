"""Evaluates a tape with the native interpreter."""

from collections.abc import Sequence

import numpy as np

from micrograd._shared.array_types import Array
from micrograd.compiler.runners.native import kernels
from micrograd.compiler.runners.native.assemble import assemble
from micrograd.compiler.runners.native.buffers import aligned
from micrograd.compiler.tape import Tape

CYCLES_PER_CALL = 100_000_000  # Python sees Ctrl-C only between calls


class NativeMachine:
    def __init__(self, tape: Tape, width: int) -> None:
        program = assemble(tape, width)
        self._code, self._sources = program.code, program.sources
        self._memory = aligned(len(program.memory))
        self._memory[:] = program.memory
        self._numbers = np.zeros(len(tape.parameters) + 1)  # the last pads the matrices
        self._weights, self._gradients = aligned(len(self._sources)), aligned(len(self._sources))
        learned = np.array([*(p in tape.learned for p in tape.parameters), False])
        self._sinks = np.where(learned[self._sources], self._sources, len(tape.parameters))
        self._rows_per_call = width * (1 + CYCLES_PER_CALL // (program.cost + 100))

    def load(self, numbers: Sequence[float] | Array) -> None:
        self._numbers[:-1] = numbers
        self._weights[:] = self._numbers[self._sources]

    def evaluate(self, X: Array, Y: Array, results: Array, first: int) -> int:
        arrays = self._memory, self._weights, self._gradients, X, Y, results
        for start in range(first, len(X), self._rows_per_call):
            stop = min(len(X), start + self._rows_per_call)
            if (row := kernels.evaluate(self._code, *arrays, start, stop)) < stop:
                return row
        return len(X)

    def total(self, X: Array, Y: Array) -> tuple[float, Array] | int:
        sums = np.zeros(len(self._numbers) + 1)  # each gradient, those not wanted, the output
        arrays = self._memory, self._weights, self._gradients, X, Y, self._sinks, sums
        for start in range(0, len(X), self._rows_per_call):
            stop = min(len(X), start + self._rows_per_call)
            if (row := kernels.total(self._code, *arrays, start, stop)) < stop:
                return row
        return float(sums[-1]), sums[:-2]
