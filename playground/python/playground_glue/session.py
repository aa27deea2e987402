"""One model being trained, a few steps at a time, by the trainer behind `fit(compiled=True)`."""

import random
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from micrograd import Value, losses, optim
from micrograd.nn.parts import is_module
from micrograd.training.compiled import Trainer
from micrograd.training.data import Examples, read_examples
from micrograd.training.modes import Modes
from micrograd.training.monitors import Runaway
from playground_glue import datasets, running
from playground_glue.datasets import Point
from playground_glue.maps import Maps
from playground_glue.recipe import OPTIMIZERS, Recipe
from playground_glue.running import SEED, Advice


class Session:
    def __init__(self, code: str, shape: str, noise: float, seconds: float | None) -> None:
        self.data = datasets.preset(shape, noise)
        n_outputs = 1 if len(self.data.labels) == 2 else len(self.data.labels)
        namespace = running.new_namespace(n_outputs=n_outputs)
        np.random.seed(SEED)
        with running.time_limit(seconds):
            running.execute(code, namespace)
        self.model: Any = namespace.get("model")
        if not (is_module(self.model) and callable(self.model)):
            raise Advice("The code should make a model, as in: model = nn.MLP(2, [8, n_outputs])")
        self.own_data = "X" in namespace
        if self.own_data:
            self.data = datasets.from_code(namespace["X"], namespace.get("y"))
        self.own_loss = "loss" in namespace
        self.modes = Modes({"model": self.model})
        with self.modes.evaluation():
            self.maps = Maps(self.model, self.data)
        self.loss = namespace.get("loss", self._usual_loss())
        if isinstance(self.loss, Value) or not callable(self.loss):
            raise Advice("loss should be a function of an output and a target, such as losses.mse.")
        if self.loss is losses.mse and self.maps.outputs == 1:
            self.maps.aims_at(self.data.labels[0], self.data.labels[-1])

        (X, y), held_out = self._lists(self.data.training), self._lists(self.data.held_out)
        lists = {"X": X, "y": y, "X_held_out": held_out[0], "y_held_out": held_out[1]}
        loss_name = "loss" if self.own_loss else f"losses.{self.loss.__name__}"
        self.recipe = Recipe(code, n_outputs, loss_name, dict(lists))
        self.held_out = read_examples(*held_out) if self.data.held_out else None
        self.steps, self.epochs, self.added = 0, 0.0, 0
        self._shuffler, self._waiting = np.random.default_rng(SEED), np.arange(0)
        self._noise = random.Random(SEED).getstate()
        self._optimizer_name = ""
        self._compiled_for: object = None

    def _usual_loss(self) -> Any:
        outputs, classes = self.maps.outputs, len(self.data.labels)
        if outputs != classes and (outputs, classes) != (1, 2):
            wanted = "1 output" if classes == 2 else f"{classes} outputs"
            raise Advice(f"For {classes} classes the model needs {wanted}, and it has {outputs}.")
        return losses.binary_cross_entropy_with_logits if outputs == 1 else losses.cross_entropy

    def target(self, point: Point) -> float:
        """Your own loss gets your own y. The usual ones count classes from 0."""
        return self.data.labels[point[2]] if self.own_loss else point[2]

    def _lists(self, points: Sequence[Point]) -> tuple[list[Any], list[Any]]:
        return [[x1, x2] for x1, x2, _ in points], list(map(self.target, points))

    def adjust(self, optimizer: str, rate: float, batch: int, added: list[Point]) -> None:
        """Follow the page's controls, keeping what the model has learned. A batch of 0 is all."""
        if optimizer != self._optimizer_name:
            name, options = OPTIMIZERS[optimizer]
            self.optimizer = getattr(optim, name)(self.model.parameters(), lr=rate, **options)
            self.recipe.new_optimizer(optimizer, rate)
            self._optimizer_name = optimizer
        elif rate != self.optimizer.lr:
            self.optimizer.lr = rate
            self.recipe.write(f"optimizer.lr = {rate}")
        for x1, x2, kind in added[self.added :]:
            if kind < len(self.data.labels):  # the code may have changed since it was added
                self.data.training.append(point := (x1, x2, kind))
                self.recipe.write(f"X.append([{x1}, {x2}])\ny.append({self.target(point)})")
        self.added = len(added)
        rows = len(self.data.training)
        self.batch_size = min(batch or rows, rows)
        if (setup := (optimizer, self.batch_size, rows)) != self._compiled_for:
            self.training = read_examples(*self._lists(self.data.training))
            task = self.model, self.loss, self.optimizer, self.training, self.batch_size
            with self.modes.training():
                self._trainer = Trainer(*task, self.modes)
            self._trainer.steps, self._compiled_for = self.steps, setup
            self._runaway = Runaway(self._trainer)
        self._trainer.learner.load()

    def train(self, most: int, seconds: float) -> None:
        """Take `most` steps, or as many as there is time for. recipe.START has the same loop."""
        deadline, rows = time.monotonic() + seconds, len(self.training)
        with self._training():
            for _ in range(most):
                if not len(self._waiting):
                    self._waiting = self._shuffler.permutation(rows)
                batch = self._waiting[: self.batch_size]
                loss = self._trainer.epoch(batch)
                self._waiting = self._waiting[self.batch_size :]
                self.steps += 1
                self.epochs += len(batch) / rows
                self.recipe.step(self.batch_size)
                self._runaway.check(loss)
                if time.monotonic() > deadline:
                    break

    @contextmanager
    def _training(self) -> Iterator[None]:
        """Only steps draw on the run's noise, so looking at the model does not change the run."""
        random.setstate(self._noise)
        try:
            with self.modes.training():
                yield
        finally:
            self._noise = random.getstate()
            self._trainer.store()

    def measure(self, examples: Examples, points: list[Point]) -> tuple[float, float]:
        """The mean loss, and the share of the points that lie on their own colour."""
        with self.modes.evaluation():
            scores = self.maps.scores(examples.inputs.numbers)
        guesses = scores.argmax(axis=1) if scores.shape[1] > 1 else scores[:, 0] > 0
        right = guesses == np.array([kind for _, _, kind in points])
        return self._trainer.mean_loss(examples), float(right.mean())
