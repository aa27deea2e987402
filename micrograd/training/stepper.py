"""Compiled training one step at a time, for a program that draws between the steps."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from micrograd._support.arrays import Array
from micrograd._support.modes import evaluation
from micrograd._support.nesting import flatten
from micrograd.compiler.replay import Replay
from micrograd.engine import number
from micrograd.nn.module import in_mode
from micrograd.optim import Optimizer
from micrograd.training.compiled import Trainer
from micrograd.training.data import Examples, Table, read_examples
from micrograd.training.eager import Loss, Model
from micrograd.training.monitors import Runaway
from micrograd.training.tracing import trace_row

__all__ = ["Examples", "Probe", "Stepper", "evaluation", "read_examples"]


class Stepper:
    """Takes the steps that `fit(compiled=True)` would take, on rows that the caller picks."""

    def __init__(
        self,
        model: Model,
        loss: Loss,
        optimizer: Optimizer,
        examples: Examples,
        batch_size: int,
        steps: int = 0,
    ) -> None:
        with in_mode(model, training=True):
            self._trainer = Trainer(model, loss, optimizer, examples, batch_size, steps)
        self._runaway = Runaway(self._trainer)

    @contextmanager
    def running(self) -> Iterator[Callable[[Sequence[int]], float]]:
        """Gives `step(rows)`, which learns from those rows and returns their mean loss.

        Changes made before the block, such as a new rate, take effect. The model's Values are
        out of date until the block ends.
        """
        trainer = self._trainer

        def step(rows: Sequence[int]) -> float:
            loss = trainer.epoch(np.asarray(rows))
            self._runaway.check(loss)
            return loss

        with in_mode(trainer.model, training=True):
            trainer.reload()
            try:
                yield step
            finally:
                trainer.store()

    def mean_loss(self, examples: Examples) -> float:
        """In evaluation mode."""
        return self._trainer.mean_loss(examples)


class Probe:
    """`function(x)` or `function(x, target)`, traced once in evaluation mode on `examples`.

    Only the weights may change afterwards. `roots` names the user's code that it calls.
    """

    def __init__(self, function: Callable[..., Any], examples: Examples, **roots: Any) -> None:
        self._function, self._like = function, examples
        with evaluation():
            eagerly = [lambda row: self._eagerly(examples, row)]
            self._replay = Replay(trace_row(function, examples.tables, eagerly, roots))

    def __call__(self, X: Array, Y: Array | None = None) -> Array:
        """A flat row of outputs for each row. It is all nan where the arithmetic fails."""

        def eagerly(row: int) -> list[float]:
            rows = [X[row]] if Y is None else [X[row], Y[row]]
            alone = [Table(x[None], x[None], t.nesting) for x, t in zip(rows, self._like.tables)]
            try:
                return self._eagerly(Examples(alone[0], None if Y is None else alone[1], "row"), 0)
            except (ArithmeticError, ValueError):
                return [np.nan] * len(self._replay.trace.tape.outputs)

        Y = None if Y is None else np.asarray(Y, float).reshape(len(X), -1)
        with evaluation():
            return self._replay.outputs(X, Y, eagerly)

    def _eagerly(self, examples: Examples, row: int) -> list[float]:
        outputs = self._function(*examples[row][: len(examples.tables)])
        return [number(y) for y in flatten(outputs)[0]]
