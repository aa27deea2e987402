"""One model being trained, a few steps at a time, by the trainer behind `fit(compiled=True)`."""

import random
import time

import numpy as np

from micrograd import optim
from micrograd._shared.modes import evaluation
from micrograd.training.data import read_examples
from playground_glue.running import SEED
from playground_glue.train.judging import Judge
from playground_glue.train.program import UserProgram
from playground_glue.train.recipe import OPTIMIZERS, Recipe
from playground_glue.train.rules import Rule
from playground_glue.train.stepper import Stepper


class Session:
    def __init__(self, program: UserProgram) -> None:
        self.program, self.data = program, program.data
        with evaluation(), np.errstate(all="ignore"):
            self.judge = Judge(program)
            self.rule = Rule(program, self.judge)
        self.recipe = Recipe(program)
        self.steps, self.epochs = 0, 0.0
        self._added: list[list[float]] = []
        self._shuffler, self._waiting = np.random.default_rng(SEED), np.arange(0)
        self._noise = random.Random(SEED).getstate()
        self._optimizer_name = ""
        self._compiled_for: object = None

    def adjust(self, optimizer: str, rate: float, batch: int, added: list[list[float]]) -> None:
        """Follow the page's controls, keeping what the model has learned. A batch of 0 is all."""
        program = self.program
        if optimizer != self._optimizer_name:
            name, options = OPTIMIZERS[optimizer]
            self.optimizer = getattr(optim, name)(program.model.parameters(), lr=rate, **options)
            self.recipe.new_optimizer(optimizer, rate)
            self._optimizer_name = optimizer
        elif rate != self.optimizer.lr:
            self.optimizer.lr = rate
            self.recipe.write(f"optimizer.lr = {rate}")
        if added != self._added:
            self._set_added(added)
        self._rows = int((~self.data.held).sum())
        self._batch_size = min(batch or self._rows, self._rows)
        if (setup := (optimizer, self._batch_size, added)) != self._compiled_for:
            rows = self.data.training
            examples = read_examples(self.data.inputs(rows), program.targets(rows))
            task = program.model, program.loss, self.optimizer, examples, self._batch_size
            self._stepper, self._compiled_for = Stepper(*task, self.steps), setup

    def _set_added(self, added: list[list[float]]) -> None:
        if added[: len(self._added)] != self._added:
            rows = len(self.data.training) - len(self._added)
            self._added, self._waiting = [], self._waiting[self._waiting < rows]
            self.recipe.keep_only(rows)
        for row in added[len(self._added) :]:
            self.recipe.add(row)
        self._added = added
        self.data.set_added(added)

    def train(self, most: int, seconds: float) -> None:
        """Take `most` steps, or as many as there is time for. recipe.SCRIPT has the same loop."""
        deadline = time.monotonic() + seconds
        random.setstate(self._noise)  # so that drawing a picture never changes the run's noise
        with self._stepper.running() as step:
            for _ in range(most):
                if not len(self._waiting):
                    self._waiting = self._shuffler.permutation(self._rows)
                try:
                    step(self._waiting[: self._batch_size].tolist())
                finally:  # a step that ends in a divergence may have been taken
                    if self._stepper.steps > self.steps:
                        self._count_a_step()
                if time.monotonic() > deadline:
                    break
        self._noise = random.getstate()

    def _count_a_step(self) -> None:
        self.steps += 1
        self.epochs += min(self._batch_size, len(self._waiting)) / self._rows
        self._waiting = self._waiting[self._batch_size :]
        self.recipe.step(self._batch_size)
