"""What `fit` looks at after each epoch: the metrics, a loss that runs away, and when to stop."""

import inspect
import math
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from micrograd import losses
from micrograd._shared.array_types import Array
from micrograd._shared.nesting import Nesting, describe, shape_of
from micrograd._support import messages, scalars
from micrograd._support.arguments import check_size
from micrograd.engine import number
from micrograd.training.data import Examples, Table
from micrograd.training.datum import indexing_explained, plain_array
from micrograd.training.eager import RUNAWAY, Checkpoint, Loss, Trainer
from micrograd.training.history import History

Metric = Callable[[Any, Any], Any]  # from all the outputs and all the targets to one number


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
    curves = [f"{prefix}{name}" for name, _ in [("loss", loss), *pairs] for prefix in ("", "val_")]
    if repeated := [name for name in curves if curves.count(name) > 1]:
        raise ValueError(
            f"Two curves have one name, {repeated[0]!r}. Name the metrics in a dict: "
            '{"name": metric}.'
        )
    if loss in (losses.hinge, losses.binary_cross_entropy_with_logits):  # so outputs are logits
        for name, metric in pairs:
            if metric in (losses.accuracy, losses.error_rate):
                named[name] = partial(metric, threshold=0.0)
    return {name: _outputs_first(metric) for name, metric in named.items()}


def _outputs_first(metric: Metric) -> Metric:
    """scikit-learn's metrics take the targets first, and say so in the parameter's name."""
    with suppress(ValueError):  # a function written in C has no signature
        if next(iter(inspect.signature(metric).parameters), "") in ("y_true", "labels_true"):
            return lambda outputs, targets: metric(targets, outputs)
    return metric


def _name(metric: Any) -> str:
    name: str = getattr(getattr(metric, "func", metric), "__name__", type(metric).__name__)
    return "metric" if name == "<lambda>" else name


def measure(
    trainer: Trainer, metrics: dict[str, Metric], examples: Examples, held_out: Examples | None
) -> dict[str, float]:
    found: dict[str, float] = {}
    for prefix, rows in ("", examples), ("val_", held_out):
        if not metrics or rows is None:
            continue
        outputs = as_array(*trainer.outputs(rows))
        with trainer.paused():  # a metric may look at the model
            for name, metric in metrics.items():
                with messages.located(f"the metric {name}"), indexing_explained():
                    score = metric(outputs.copy(), _all_targets(rows.targets, trainer.loss))
                    found[f"{prefix}{name}"] = scalars.to_float(number(score))
    return found


def _all_targets(table: Table | None, loss: Loss) -> Any:
    if table is None:
        return None
    targets = plain_array(table.given.tolist() if table.given.dtype == object else table.given)
    if targets.dtype.kind in "iu" or loss is losses.cross_entropy:  # whose targets are classes
        targets = np.array(targets, int)
    return as_array(targets, table.nesting)


class Runaway:
    """Raises once the loss passes a million times its start, or a million from a start below 1."""

    def __init__(self, trainer: Trainer) -> None:
        self._trainer, self._first_weights = trainer, [p.data for p in trainer.optimizer.params]

    def check(self, loss: float) -> None:
        if loss > RUNAWAY and loss > RUNAWAY * abs(self._start):
            symptom = f"the loss has grown from {self._start:.4g} to {loss:.4g}"
            raise self._trainer.diverged(symptom, self._trainer.steps)

    @cached_property
    def _start(self) -> float:
        """The loss at the first weights. It is worked out only once the loss is huge."""
        trainer = self._trainer
        trainer.store()
        now = Checkpoint.of(trainer.optimizer)
        try:
            with trainer.paused():
                now._replace(weights=self._first_weights).restore(trainer.optimizer)
            return trainer.mean_loss(trainer.examples)
        finally:
            with trainer.paused():
                now.restore(trainer.optimizer)


class Bookmark(NamedTuple):
    """Where a call of `fit` ended. The History keeps it, so that the next call can carry on."""

    task: object  # the data, and the number of epochs so far
    settings: object
    loss: float  # the lowest validation loss
    age: int
    best: Checkpoint
    last: Checkpoint


class Patience:
    """Early stopping, at the weights of the lowest validation loss. A `limit` of None is off."""

    def __init__(
        self, trainer: Trainer, limit: int | None, held_out: Examples | None, epochs: int
    ) -> None:
        if limit is not None:
            check_size("patience", limit)
            if held_out is None:
                raise ValueError("patience watches the validation loss: pass validation=(X, y).")
        self._trainer, self._limit, self._held_out, self._epochs = trainer, limit, held_out, epochs
        self._loss, self._age = math.inf, 0  # the lowest loss, and the epochs since then
        self._best: Checkpoint | None = None

    @property
    def is_over(self) -> bool:
        return self._limit is not None and self._age >= self._limit

    def consider(self, loss: float) -> None:
        self._age += 1
        if self._limit and loss < self._loss:
            self._trainer.store()
            self._loss, self._age, self._best = loss, 0, Checkpoint.of(self._trainer.optimizer)

    def carry_on(self, history: History) -> None:
        """An earlier call left the model at its best weights. Resume from its last ones.

        A run that has stopped stays stopped if the same call is merely repeated. With other
        settings it waits afresh, from the best weights.
        """
        if not (self._limit and self._held_out and history.loss):
            return
        self.consider(self._trainer.mean_loss(self._held_out))
        mark: Bookmark | None = vars(history).get("_bookmark")
        if not mark or (mark.task, mark.best) != (self._task(history), self._best):
            return
        if history.reason != "patience":
            self._age = mark.age
            with self._trainer.paused():
                mark.last.restore(self._trainer.optimizer)
        elif mark.settings == self._settings() and math.isclose(mark.loss, self._loss):
            self._age = mark.age

    def finish(self, history: History) -> None:
        if self._best:
            optimizer = self._trainer.optimizer
            last = Checkpoint.of(optimizer)
            vars(history)["_bookmark"] = Bookmark(
                self._task(history), self._settings(), self._loss, self._age, self._best, last
            )
            self._best.restore(optimizer)

    def _task(self, history: History) -> object:
        assert self._held_out
        tables = *self._trainer.examples.tables, *self._held_out.tables
        return len(history.loss), [zlib.crc32(table.numbers.data) for table in tables]

    def _settings(self) -> object:
        trainer, optimizer = self._trainer, self._trainer.optimizer
        learning = [p.requires_grad for p in optimizer.params]
        return self._limit, self._epochs, trainer.batch_size, optimizer.settings(), learning
