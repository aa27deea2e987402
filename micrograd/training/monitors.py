"""What `fit` looks at after each epoch: the metrics, the best weights so far, a runaway loss."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from micrograd import losses
from micrograd._support import messages, scalars
from micrograd._support.arrays import Array
from micrograd._support.nesting import Nesting, describe, shape_of
from micrograd.engine import number
from micrograd.training.data import Examples
from micrograd.training.eager import Checkpoint, Loss, Trainer

Metric = Callable[[Any, Any], Any]  # from all the outputs and all the targets to one number

RUNAWAY = 1e6  # times the loss at the start


def as_array(rows: Array, nesting: Nesting) -> Array:
    """Flat rows in their own shape; a single number, in a list or not, takes no axis."""
    shape = shape_of(nesting)
    if shape is None:
        raise ValueError(f"Expected outputs that form an array, got {describe(nesting)}.")
    return rows.reshape(len(rows), *(() if shape == (1,) else shape))


def by_name(metrics: Iterable[Metric] | Mapping[str, Metric], loss: Loss) -> dict[str, Metric]:
    if isinstance(metrics, Mapping):
        pairs = list(metrics.items())
    else:
        given = list(metrics) if isinstance(metrics, list | tuple) else [metrics]
        pairs = [(_name(metric), metric) for metric in given]
    named = dict(pairs)
    if not all(map(callable, named.values())):
        raise TypeError(f"Expected metrics such as [losses.accuracy], got {metrics!r:.60}.")
    if len(named) < len(pairs):
        raise ValueError('Two metrics have one name. Name them in a dict: {"name": metric}.')
    if loss in (losses.hinge, losses.binary_cross_entropy_with_logits):  # so outputs are logits
        for name, metric in pairs:
            if metric in (losses.accuracy, losses.error_rate):
                named[name] = partial(metric, threshold=0.0)
    return named


def _name(metric: Any) -> str:
    name: str = getattr(getattr(metric, "func", metric), "__name__", type(metric).__name__)
    return "metric" if name == "<lambda>" else name


def measure(trainer: Trainer, metrics: dict[str, Metric], examples: Examples) -> dict[str, float]:
    if not metrics:
        return {}
    outputs, table = as_array(*trainer.outputs(examples)), examples.targets
    targets = None if table is None else as_array(_whole_as_ints(table.numbers), table.nesting)
    trainer.store()  # a metric may look at the model
    found = {}
    for name, metric in metrics.items():
        with messages.located(f"the metric {name}"):
            found[name] = scalars.to_float(number(metric(outputs, targets)))
    return found


def _whole_as_ints(numbers: Array) -> Any:
    """A copy, in which classes can index an array."""
    whole = (numbers % 1 == 0).all() and abs(numbers).max() < 2**31
    return numbers.astype(np.int64 if whole else np.float64)


class Best:
    """The lowest validation loss so far, its weights, and how many epochs ago that was."""

    def __init__(self, trainer: Trainer) -> None:
        self._trainer, self._loss = trainer, math.inf
        self._checkpoint: Checkpoint | None = None
        self.age = 0

    def consider(self, loss: float) -> None:
        self.age += 1
        if loss < self._loss:
            self._trainer.store()
            self._loss, self._checkpoint, self.age = loss, Checkpoint(self._trainer.optimizer), 0

    def restore(self) -> None:
        if self._checkpoint:
            self._checkpoint.restore()


class Runaway:
    """Raises once the loss passes a million times its start, or a million from a start below 1."""

    def __init__(self, trainer: Trainer) -> None:
        self._trainer, self._first_weights = trainer, Checkpoint(trainer.optimizer)

    def check(self, loss: float) -> None:
        if loss > RUNAWAY and loss > RUNAWAY * abs(self._start):
            symptom = f"the loss has grown from {self._start:.4g} to {loss:.4g}"
            raise self._trainer.diverged(symptom, self._trainer.steps)

    @cached_property
    def _start(self) -> float:
        """Worked out only when it is needed, which in a sound run is never."""
        trainer = self._trainer
        trainer.store()
        now = Checkpoint(trainer.optimizer)
        try:
            with trainer.paused():
                self._first_weights.restore()
            return trainer.mean_loss(trainer.examples)
        finally:
            with trainer.paused():
                now.restore()
