"""Holds a model's weights and its optimiser's memory in arrays, and trains on them."""

from collections.abc import Sequence
from itertools import chain, count
from typing import NamedTuple, Protocol

import numpy as np

from micrograd._shared.array_types import Array, Indices
from micrograd.compiler.passes.lower import lower
from micrograd.compiler.runners import backend_name
from micrograd.compiler.runners.evaluator import checked_targets, width_for
from micrograd.compiler.runners.portable.training import NumPyTraining
from micrograd.compiler.tape import Tape
from micrograd.engine import Value
from micrograd.optim import SGD, Optimizer


class Training(Protocol):
    """What a backend does for a Learner. It lays the parameters out as it likes."""

    homes: Indices  # each parameter's column in `state` and `gradients`

    @property
    def steps(self) -> int: ...

    @property
    def state(self) -> Array:
        """After the last whole step: a row of weights, then the rows of the optimiser's memory."""

    @property
    def gradients(self) -> Array: ...

    def load(self, weights: Sequence[float], settings: Sequence[float]) -> None: ...

    def train(self, order: Indices, first: int) -> tuple[int, float, int | None]:
        """The `stopped_at`, `total_loss` and `suspect` of a Progress."""

    def stop(self) -> None: ...


class Progress(NamedTuple):
    stopped_at: int  # the start of the first batch not completed, or past the end
    total_loss: float
    steps: int
    suspect: int | None  # in that batch, the position of an example that looked faulty


class Learner:
    """Between `load` and `store`, the arrays are the truth and the Values are out of date."""

    def __init__(
        self, traced: Tape, optimizer: Optimizer, X: Array, Y: Array | None, batch_size: int
    ) -> None:
        self.optimizer = optimizer
        self._trained = {p: i for i, p in enumerate(optimizer.params) if p.requires_grad}
        # Weight decay and momentum move even the parameters that the loss does not use.
        self.parameters = list(dict.fromkeys([*traced.parameters.values(), *optimizer.params]))
        self._numbers = dict(zip(self.parameters, count()))
        numbers = np.array([self._numbers[p] for p in self._trained], np.int64)
        moves = np.zeros(len(self.parameters), bool)
        moves[numbers] = True

        tape = lower(traced, [r for r, p in traced.parameters.items() if p in self._trained])
        batch_size = int(min(batch_size, len(X)))
        task = tape, moves, optimizer, X, checked_targets(tape, X, Y), batch_size
        if backend_name() == "native":
            from micrograd.compiler.runners.native.training import NativeTraining

            self._training: Training = NativeTraining(*task, width_for(batch_size))
        else:
            self._training = NumPyTraining(*task)
        self._homes = self._training.homes[numbers]
        self._stored_steps: int | None = None  # None until the arrays are loaded
        self._remembered = 0  # rows of the optimiser's memory that are in use

    def load(self) -> None:
        """Copy from the Values and the optimiser, its settings included."""
        optimizer, training = self.optimizer, self._training
        training.load([p.data for p in self.parameters], optimizer.settings())
        forgets = isinstance(optimizer, SGD) and not optimizer.momentum
        self._remembered = rows = 0 if forgets else len(optimizer.initial_memory)
        if rows:
            memory = chain.from_iterable(map(optimizer.state.__getitem__, self._trained.values()))
            training.state[1:, self._homes] = np.fromiter(memory, float).reshape(-1, rows).T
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
        weights, *memory = training.state[: 1 + self._remembered, self._homes].tolist()
        gradients = training.gradients[self._homes].tolist()
        for p, weight, gradient in zip(self._trained, weights, gradients):
            p.data, p.grad = weight, gradient
        state = self.optimizer.state
        for i, remembered in zip(self._trained.values(), zip(*memory)):
            state[i] = remembered
        self._stored_steps = training.steps

    def positions(self, parameters: list[Value]) -> tuple[Indices, Indices]:
        """Which of `parameters` are held here, and where in `weights`."""
        held = [(i, self._numbers[p]) for i, p in enumerate(parameters) if p in self._numbers]
        which, numbers = np.array(held, np.int64).reshape(-1, 2).T
        return which, self._training.homes[numbers]

    @property
    def weights(self) -> Array:
        weights: Array = self._training.state[0]
        return weights

    def train(self, order: Indices, first: int) -> Progress:
        """Take a step for each batch of `order[first:]`, up to one that is not clearly fine.

        `order` lists rows of X and Y, which are read afresh: they may be refilled between calls.
        """
        before = self._training.steps
        stopped_at, total_loss, suspect = self._training.train(order, first)
        return Progress(stopped_at, total_loss, self._training.steps - before, suspect)

    def close(self) -> None:
        """Stop any threads, then `store`."""
        try:
            self._training.stop()
        finally:
            self.store()
