"""What the model predicts, and how well. Only the reader's loss knows what an output means."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from micrograd import Value
from micrograd._shared.array_types import Array
from micrograd._shared.nesting import flatten, nest
from micrograd.engine import number
from micrograd.training.data import read_examples
from playground_glue.running import Advice
from playground_glue.train import layers
from playground_glue.train.program import UserProgram
from playground_glue.train.stepper import Probe


class Judge:
    def __init__(self, program: UserProgram) -> None:
        self._program, self._data, model = program, program.data, program.model
        first = self._data.training[:1]
        x = self._data.inputs(first)[0]
        inputs = [Value(k, requires_grad=False) for k in x.tolist()]
        columns, calls = layers.watch(model, inputs)
        self.sees_the_inputs = list(map(id, columns[0])) == list(map(id, inputs))
        self.links = layers.links(columns, calls)
        self._ends = np.cumsum([0, *map(len, columns)])
        outputs, nesting = flatten(program.output)
        self.n_outputs = len(outputs)

        def activations(x: Any) -> list[Any]:
            return [value for column in layers.watch(model, x)[0] for value in column]

        def loss(row: Any) -> Any:
            return program.loss(nest(iter(row[:-1]), nesting), row[-1])

        self._activations = Probe(activations, read_examples([x], None), model=model)
        example = read_examples([[*map(number, outputs), *program.targets(first)]], None)
        self._loss = Probe(loss, example, loss=program.loss)
        if program.own_loss and not program.labels:
            self._check_that_outputs_are_targets()

    def _check_that_outputs_are_targets(self) -> None:
        """The map shows the output as the prediction, which is true only if the loss agrees."""
        targets = self._program.targets(self._data.rows)
        misses = np.array([0, -0.5, -0.05, -0.005, 0.005, 0.05, 0.5]) * np.ptp(targets)
        for target in np.quantile(targets, [0.1, 0.5, 0.9]):
            exact, *others = self.losses((target + misses)[:, None], target)
            if any(other < exact for other in others) or exact in (others[0], others[-1]):
                raise Advice(
                    self._program.standardise_advice()
                    or "To predict a number, the loss must be lowest where the output equals the "
                    "target, and higher on both sides. Move any scaling or function of the "
                    "output into the model.",
                    self._program.line_of("loss"),
                )

    def columns(self, rows: Array) -> list[Array]:
        """The numbers in each column of the network for these rows of features; outputs last."""
        found = self._activations(self._data.inputs(rows))
        return [found[:, start:end] for start, end in pairwise(self._ends)]

    def losses(self, outputs: Array, targets: Array | float) -> Array:
        found, usable = np.full(len(outputs), math.nan), np.isfinite(outputs).all(axis=1)
        rows = np.column_stack([outputs, np.broadcast_to(targets, len(outputs))])
        if usable.any():
            found[usable] = self._loss(rows[usable])[:, 0]
        return found

    def class_losses(self, outputs: Array) -> Array:
        """For each row, its loss if it were of each class. The lowest is the model's answer."""
        return np.column_stack([self.losses(outputs, label) for label in self._program.labels])

    def numbers(self, outputs: Array) -> Array:
        """Predictions in the target's own units."""
        found: Array = outputs[:, 0] * self._data.scale[-1] + self._data.shift[-1]
        return found

    def measure(self, outputs: Array, rows: Array) -> tuple[Array, Array]:
        """Each row's loss, and the model's answer for it: a class's index, or a number."""
        if not self._program.labels:
            return self.losses(outputs, self._program.targets(rows)), self.numbers(outputs)
        each = self.class_losses(outputs)
        answers = np.nan_to_num(each, nan=math.inf).argmin(axis=1)
        own = each[np.arange(len(rows)), rows[:, -1].astype(int)]
        return own, np.where(np.isnan(each).all(axis=1), math.nan, answers)

    def score(self, answers: Array | float, rows: Array) -> float:
        """The share that is right or, for a number, the root of the mean squared error."""
        if self._program.labels:
            return float(np.mean(answers == rows[:, -1]))
        return float(np.sqrt(((answers - rows[:, -1]) ** 2).mean()))

    def baseline(self) -> tuple[str, float]:
        """The training rows' commonest class or mean, and its score on the held-out rows."""
        data = self._data
        targets = data.training[:, -1]
        answer = np.bincount(targets.astype(int)).argmax() if data.classes else targets.mean()
        rows = data.rows[data.held] if data.held.any() else data.rows
        return data.target.show(float(answer)), self.score(float(answer), rows)
