"""Compiled training one step at a time, so that the page can draw between the steps."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from micrograd._shared.array_types import Array
from micrograd._shared.modes import evaluation
from micrograd._shared.nesting import flatten
from micrograd.functional import as_floats
from micrograd.nn.module import in_mode
from micrograd.training.compiled import OnRows, Trainer
from micrograd.training.data import Examples, Table
from micrograd.training.eager import Model
from micrograd.training.monitors import Runaway


class Stepper(Trainer):
    """Takes the steps that `fit(compiled=True)` would take, on rows that the caller picks."""

    def __init__(self, model: Model, *arguments: Any) -> None:
        with in_mode(model, training=True):
            super().__init__(model, *arguments)
        self._runaway = Runaway(self)

    @contextmanager
    def running(self) -> Iterator[Callable[[Sequence[int]], float]]:
        """Gives `step(rows)`, which learns from those rows and returns their mean loss.

        Changes made before the block, such as a new rate, take effect. The model's Values are
        out of date until the block ends.
        """

        def step(rows: Sequence[int]) -> float:
            loss = self.epoch(np.asarray(rows))
            self._runaway.check(loss)
            return loss

        with in_mode(self.model, training=True):
            self.reload()
            try:
                yield step
            finally:
                self.store()


class Probe:
    """`function(x)`, traced once in evaluation mode on the inputs of `examples`.

    Only the weights may change afterwards. `roots` names the user's code that it calls.
    """

    def __init__(self, function: Callable[..., Any], examples: Examples, **roots: Any) -> None:
        self._function, self._nesting = function, examples.inputs.nesting
        task = OnRows(function, [examples.inputs], [[Table.values]], roots)
        with evaluation():
            self._executable = task.compile()

    def __call__(self, X: Array) -> Array:
        """A flat row of outputs for each row. It is all nan where the arithmetic fails."""

        def eagerly(row: int) -> list[float]:
            try:
                outputs = self._function(Table(X, X, self._nesting).values(row))
                return as_floats(flatten(outputs)[0])
            except (ArithmeticError, ValueError):
                return [np.nan] * len(self._executable.trace.tape.outputs)

        with evaluation():
            return self._executable.outputs(X, None, eagerly)
