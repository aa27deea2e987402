"""Runs a tape over rows of numbers."""

import struct
from collections.abc import Callable, Sequence

import numpy as np

from micrograd._shared.array_types import Array
from micrograd.compiler.runners import backend_name
from micrograd.compiler.runners.portable.machine import NumPyMachine
from micrograd.compiler.tape import WIDE, Tape

_NO_COLUMNS = np.empty((0, 0))


def width_for(examples: int) -> int:
    """How many examples native code should take at a time."""
    return 1 if examples <= 2 else WIDE


def checked_targets(tape: Tape, X: Array, Y: Array | None) -> Array:
    """Y, with no columns for None. Native code trusts these shapes."""
    if Y is None:
        Y = _NO_COLUMNS
    elif len(Y) != len(X):
        raise ValueError(f"Got {len(X)} rows of inputs and {len(Y)} of targets.")
    if X.shape[1] + Y.shape[1] != tape.input_count:
        raise ValueError(f"Expected {tape.input_count} columns, got {X.shape[1] + Y.shape[1]}.")
    return Y


class Evaluator:
    """A row of X followed by a row of Y, if there is one, makes the tape's inputs."""

    def __init__(self, tape: Tape, width: int) -> None:
        self.tape = tape
        self.parameters = list(tape.parameters.values())
        self._pack = struct.Struct(f"{len(self.parameters)}d").pack
        if backend_name() == "native":
            from micrograd.compiler.runners.native.machine import NativeMachine

            self._machine: NativeMachine | NumPyMachine = NativeMachine(tape, width)
        else:
            self._machine = NumPyMachine(tape)

    def load(self, numbers: Sequence[float] | Array | None = None) -> None:
        """Set the parameters, by default to what their Values hold now."""
        if self.parameters:
            numbers = [p.data for p in self.parameters] if numbers is None else numbers
            if isinstance(numbers, list):  # struct converts floats several times faster than NumPy
                numbers = np.frombuffer(self._pack(*numbers))
            self._machine.load(numbers)

    def run(self, X: Array, Y: Array | None, eagerly: Callable[[int], Sequence[float]]) -> Array:
        """A row of outputs for each row of inputs.

        A row on which eager mode might raise is left to `eagerly`, which does so or answers.
        """
        Y = checked_targets(self.tape, X, Y)
        results = np.empty((len(X), len(self.tape.outputs)))
        row = self._machine.evaluate(X, Y, results, 0)
        while row < len(X):
            results[row] = eagerly(row)
            row = self._machine.evaluate(X, Y, results, row + 1)
        return results

    def total(self, X: Array, Y: Array | None) -> tuple[float, Array] | int:
        """The first output and its gradient for each of `parameters`, summed over the rows.

        If eager mode might raise on a row, the index of the first such row instead. A parameter
        that is frozen, or that the tape was not differentiated for, gets 0.
        """
        return self._machine.total(X, checked_targets(self.tape, X, Y))
