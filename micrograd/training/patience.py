"""Early stopping: end at the best weights once the validation loss has stopped falling."""

import math
import zlib
from typing import NamedTuple

from micrograd.training.data import Examples
from micrograd.training.eager import Checkpoint, Trainer
from micrograd.training.history import History


class Bookmark(NamedTuple):
    """Where a call of `fit` ended. The History keeps it, so that the next call can carry on."""

    task: object  # the data, and the number of epochs so far
    settings: object
    loss: float  # the lowest validation loss
    age: int
    best: Checkpoint
    last: Checkpoint


class Patience:
    """Tracks the lowest validation loss and its weights. Without a `limit` it does nothing."""

    def __init__(
        self, trainer: Trainer, limit: int | None, held_out: Examples | None, epochs: int
    ) -> None:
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
