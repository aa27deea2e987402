"""The training loop over arrays: differentiate a batch, then apply the optimiser's own rule."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from micrograd._shared.array_steps import on_arrays
from micrograd._shared.array_types import Array, Indices
from micrograd.compiler.runners.portable.machine import NumPyMachine
from micrograd.compiler.tape import Tape
from micrograd.optim import Optimizer


class _Step(NamedTuple):
    """Replaced whole, so that Ctrl-C cannot leave half of one."""

    number: int
    state: Array
    gradients: Array


class NumPyTraining:
    def __init__(
        self, tape: Tape, programs: dict[object, NumPyMachine], moves: Any, optimizer: Optimizer,
        X: Array, Y: Array, batch_size: int,
    ) -> None:  # fmt: skip
        self.homes: Indices = np.arange(len(moves))
        self._machine = programs["numpy"] = programs.get("numpy") or NumPyMachine(tape)
        self._used, self._settings = len(tape.parameters), optimizer.settings
        self._moves, self._data, self._batch_size = moves, (X, Y), batch_size
        self._rule = on_arrays(optimizer.rule)
        state = np.zeros((1 + len(optimizer.initial_memory), len(moves)))
        self._last = _Step(0, state, np.zeros(len(moves)))

    @property
    def steps(self) -> int:
        return self._last.number

    @property
    def state(self) -> Array:
        return self._last.state

    @property
    def gradients(self) -> Array:
        return self._last.gradients

    def load(self, weights: Sequence[float]) -> None:
        self.state[0] = weights

    def train(self, order: Indices, first: int) -> tuple[int, float, int | None]:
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
        self._last = _Step(self.steps + 1, state, gradients)
        return True

    def stop(self) -> None:
        """There are no threads here."""
