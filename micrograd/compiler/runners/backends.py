"""Hands a tape to a backend: an Evaluator runs it over rows, and a Learner trains on them."""

import struct
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np

from micrograd._shared.array_steps import memory_of
from micrograd._shared.array_types import Array, Indices
from micrograd.compiler.passes.lower import lower
from micrograd.compiler.runners import backend_name
from micrograd.compiler.runners.portable.machine import NumPyMachine, NumPyTraining
from micrograd.compiler.tape import WIDE, Tape
from micrograd.engine import Value
from micrograd.optim import SGD, Optimizer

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


class Plan:
    """All that depends only on the trace and on which parameters learn, so later runs reuse it."""

    def __init__(self, traced: Tape, optimizer: Optimizer) -> None:
        self.setup = setup_of(optimizer)
        self.columns = np.flatnonzero(self.setup[1])  # of those that learn, in the optimiser
        self.trained = [p for p in optimizer.params if p.requires_grad]
        # Weight decay and momentum move even the parameters that the loss does not use.
        self.parameters = list(dict.fromkeys([*traced.parameters.values(), *optimizer.params]))
        self.numbers = dict(zip(self.parameters, count()))
        self.moving = np.array([self.numbers[p] for p in self.trained], np.int64)
        learns = set(self.trained)
        self.tape = lower(traced, [r for r, p in traced.parameters.items() if p in learns])
        self.programs: dict[object, Any] = {}  # what the backends have made of the tape


def setup_of(optimizer: Optimizer) -> tuple[list[Value], list[bool]]:
    return list(optimizer.params), [p.requires_grad for p in optimizer.params]


class Learner:
    """Holds a model's weights and its optimiser's memory in arrays, and trains on them.

    Between `load` and `store`, the arrays are the truth and the Values are out of date.
    """

    def __init__(
        self, plan: Plan, optimizer: Optimizer, X: Array, Y: Array | None, batch_size: int
    ) -> None:
        self.plan, self.optimizer = plan, optimizer
        moves = np.zeros(len(plan.parameters), bool)
        moves[plan.moving] = True
        batch_size = int(min(batch_size, len(X)))
        Y = checked_targets(plan.tape, X, Y)
        task = plan.tape, plan.programs, moves, optimizer, X, Y, batch_size
        if backend_name() == "native":
            from micrograd.compiler.runners.native.machine import NativeTraining

            training: NativeTraining | NumPyTraining = NativeTraining(*task, width_for(batch_size))
        else:
            training = NumPyTraining(*task)
        self._training, self._homes = training, training.homes[plan.moving]
        self._stored_steps: int | None = None  # None until the arrays are loaded
        self._remembers = False  # is the optimiser's memory in use?

    def load(self) -> None:
        """Copy from the Values and the optimiser."""
        optimizer, training = self.optimizer, self._training
        training.load([p.data for p in self.plan.parameters])
        self._remembers = not isinstance(optimizer, SGD) or optimizer.momentum != 0
        if self._remembers:
            training.state[1:, self._homes] = memory_of(optimizer)[:, self.plan.columns]
        self._stored_steps = training.steps

    def store(self) -> None:
        """Copy the last whole step to the Values and the optimiser."""
        if self._stored_steps not in (None, self._training.steps):
            try:
                self._write_back()
            except KeyboardInterrupt:  # finish copying, or only some weights would be updated
                self._write_back()
                raise

    def _write_back(self) -> None:
        training = self._training
        state, gradients = training.state[:, self._homes], training.gradients[self._homes]
        for p, weight, gradient in zip(self.plan.trained, state[0].tolist(), gradients.tolist()):
            p.data, p.grad = weight, gradient
        if self._remembers:
            memory = memory_of(self.optimizer)
            memory[:, self.plan.columns] = state[1:]
            self.optimizer.state = memory
        self._stored_steps = training.steps

    def reader_of(self, parameters: list[Value]) -> Callable[[], Array]:
        """A function that gives their latest numbers. One that is not held here has its own."""
        places = np.array([self.plan.numbers.get(p, -1) for p in parameters], np.int64)
        homes, others = self._training.homes[places], np.flatnonzero(places < 0).tolist()

        def read() -> Array:
            weights: Array = self._training.state[0, homes]
            weights[others] = [parameters[i].data for i in others]
            return weights

        return read

    def train(self, order: Indices, first: int) -> tuple[int, float, int, int | None]:
        """Take a step for each batch of `order[first:]`, up to one that is not clearly fine.

        `order` lists rows of X and Y, which are read afresh, as are the optimiser's settings.
        Returns where it stopped, the total loss, the steps taken, and any suspect's position.
        """
        before = self._training.steps
        stopped_at, total_loss, suspect = self._training.train(order, first)
        return stopped_at, total_loss, self._training.steps - before, suspect

    def close(self) -> None:
        """Stop any threads, then `store`."""
        try:
            self._training.stop()
        finally:
            self.store()
