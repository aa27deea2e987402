"""Training and prediction in plain Python."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from micrograd._support import messages, scalars
from micrograd._support.arrays import Array
from micrograd._support.nesting import Nesting, describe, flatten, outline
from micrograd.engine import Value, number
from micrograd.errors import DivergenceError
from micrograd.optim import Optimizer
from micrograd.training.data import Examples

Model = Callable[[Any], Any]
Loss = Callable[[Any, Any], Any]


@dataclass
class Trainer:
    """The loop you would write by hand, with its failures handled."""

    model: Model
    loss: Loss
    optimizer: Optimizer
    examples: Examples
    held_out: Examples | None
    batch_size: int
    steps: int = 0

    def close(self) -> None:
        """Called when training ends, however it ends."""

    def epoch(self, order: Any) -> float:
        starts = range(0, len(order), self.batch_size)
        return sum(self.step(order[i : i + self.batch_size]) for i in starts) / len(order)

    def step(self, batch: Sequence[int]) -> float:
        """Take one step on the batch's mean loss, and return its total loss."""
        optimizer = self.optimizer
        optimizer.zero_grad()
        total = 0.0
        for index in batch:  # gradients add up, so one example's graph at a time is enough
            loss = self.row_loss(self.examples, index)
            total += loss.data
            if not math.isfinite(loss.data):
                raise self.diverged(f"the loss is {loss.data} at row {index}")
            if loss.requires_grad:
                (loss / len(batch)).backward()
        if not math.isfinite(total):
            raise self.diverged(f"the loss is {total}")
        with _all_or_nothing(optimizer):
            optimizer.step()
            if not all(math.isfinite(p.data) for p in optimizer.params):
                raise self.diverged("a gradient or a weight is no longer finite")
        self.steps += 1
        return total

    def validation_loss(self, examples: Examples) -> float:
        return sum(self.row_loss(examples, i).data for i in range(len(examples))) / len(examples)

    def row_loss(self, examples: Examples, index: int) -> Value:
        try:
            with messages.located(f"{examples.name} {index}"):
                return self.example_loss(*examples[index])
        except OverflowError as error:
            if self.steps == 0:
                raise
            raise self.diverged(f"a number overflowed at {examples.name} {index}") from error

    def example_loss(self, x: Any, target: Any) -> Value:
        loss = self.loss(self.model(x), target)
        if not isinstance(loss, Value):
            raise TypeError(
                f"The loss must return one Value, got {type(loss).__name__}. Sum a list, and "
                "compute with the Values themselves: .data has no gradient."
            )
        return loss

    def diverged(self, symptom: str) -> DivergenceError:
        return DivergenceError(
            f"Training diverged at step {self.steps + 1}: {symptom}. Try a smaller learning rate "
            f"than {self.optimizer.lr:g}, and inputs scaled to about ±1. The model keeps the "
            "weights of the last finite step."
        )


@contextmanager
def _all_or_nothing(optimizer: Optimizer) -> Iterator[None]:
    weights, state = [p.data for p in optimizer.params], list(optimizer.state)
    try:
        yield
    except BaseException:  # Ctrl-C included
        for p, weight in zip(optimizer.params, weights):
            p.data = weight
        optimizer.state = state
        raise


def predict_row(model: Model, examples: Examples, index: int) -> tuple[list[float], Nesting]:
    with messages.located(f"row {index}"):
        outputs, nesting = flatten(model(examples[index][0]))
        return [scalars.to_float(number(output)) for output in outputs], nesting


def predict_all(model: Model, examples: Examples) -> tuple[Array, Nesting]:
    """The flat outputs for each row, and how they were nested."""
    first, nesting = predict_row(model, examples, 0)
    rows = [first]
    for index in range(1, len(examples)):
        row, found = predict_row(model, examples, index)
        if outline(found) != outline(nesting):
            raise ValueError(
                f"The model gave {describe(found)} for row {index}, but {describe(nesting)} for "
                "row 0. predict() needs outputs of one shape."
            )
        rows.append(row)
    return np.array(rows), nesting
