"""Training and prediction in plain Python."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from micrograd._shared import modes
from micrograd._shared.array_types import Array
from micrograd._shared.nesting import Nesting, describe, flatten, outline
from micrograd._support import messages
from micrograd._support.walking import inputs_first
from micrograd.engine import Value
from micrograd.errors import DivergenceError
from micrograd.functional import as_floats
from micrograd.optim import Floats, Optimizer
from micrograd.training.data import Examples, Table
from micrograd.training.datum import indexing_explained

Model = Callable[[Any], Any]
Loss = Callable[[Any, Any], Any]

NOTHING_CAN_LEARN = (
    "Nothing can learn: the loss depends on none of the optimiser's parameters that are not "
    "frozen. After replacing a layer, make a new optimiser from model.parameters(); and keep "
    ".data, detach() and no_grad() off the way from the parameters to the loss."
)
STALE = (
    "The loss uses a result that was computed from a parameter beforehand, so it would go stale "
    "as the parameter moves. Compute it inside __call__, or inside the loss function."
)

RUNAWAY = 1e6  # a loss this many times that at the start has diverged
FAR = 10  # a column that reaches this is far from ±1


@dataclass
class Trainer:
    """The loop you would write by hand, with its failures handled."""

    model: Model
    loss: Loss
    optimizer: Optimizer
    examples: Examples
    batch_size: int
    steps: int = 0
    learns: bool = False  # has a gradient reached one of the optimiser's parameters?
    rows_seen: int = 0
    watched: tuple[int, Value, Value] | None = None  # the first row, its loss, the latest loss

    def epoch(self, order: Any) -> float:
        starts = range(0, len(order), self.batch_size)
        total = sum(self.step(order[i : i + self.batch_size]) for i in starts)
        if not self.learns:
            raise ValueError(NOTHING_CAN_LEARN)
        return total / len(order)

    def step(self, batch: Sequence[int]) -> float:
        """Take one step on the batch's mean loss, and return its total loss."""
        optimizer = self.optimizer
        optimizer.zero_grad()
        total = 0.0
        for index in batch:  # gradients add up, so one example's graph at a time is enough
            loss = self.finite_loss(index)
            self._refuse_stale_results(index, loss)
            total += loss.data
            if loss.requires_grad:
                (loss / len(batch)).backward()
                self.learns = self.learns or self._reaches_a_parameter(loss)
        if not math.isfinite(total):
            raise self.diverged(f"the loss is {total}")
        before = Checkpoint.of(optimizer)
        try:
            optimizer.step()
            if not all(math.isfinite(p.data) for p in optimizer.params):
                raise self.diverged("a gradient or a weight is no longer finite")
        except BaseException:  # Ctrl-C included: a step is all or nothing
            before.restore(optimizer)
            raise
        self.steps += 1
        return total

    def mean_loss(self, examples: Examples) -> float:
        with modes.evaluation():
            losses = [self.row_loss(examples, i).data for i in range(len(examples))]
        return sum(losses) / len(examples)

    def outputs(self, examples: Examples) -> tuple[Array, Nesting]:
        with modes.evaluation():
            return predict_all(self.model, examples)

    def store(self) -> None:
        """Bring the Values and the optimiser up to date. Here they always are."""

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Inside, other code may read or change anything. Training then uses the changes."""
        yield

    def refresh(self, users_code_ran: bool) -> None:
        """Notice changes to the Python state that the model reads. Eager code needs no help."""

    def close(self) -> None:
        """Called when training ends, however it ends."""

    def finite_loss(self, index: int) -> Value:
        loss = self.row_loss(self.examples, index)
        if not math.isfinite(loss.data):
            raise self.diverged(f"the loss is {loss.data} at row {index}")
        return loss

    def row_loss(self, examples: Examples, index: int) -> Value:
        try:
            with messages.located(f"{examples.name} {index}"), indexing_explained():
                target = None if examples.targets is None else examples.targets.plain(index)
                return self.example_loss(examples.inputs.values(index), target)
        except OverflowError as error:
            if self.steps == 0:
                raise
            raise self.diverged(f"a number overflowed at {examples.name} {index}") from error

    def example_loss(self, x: Any, target: Any = None) -> Value:
        with modes.training():  # for the model only; modules inside the loss keep their own mode
            output = self.model(x)
        loss = self.loss(output, target)
        if not isinstance(loss, Value):
            raise TypeError(
                f"The loss must return one Value, got {type(loss).__name__}. Sum a list, and "
                "compute with the Values themselves: .data has no gradient."
            )
        return loss

    def diverged(self, symptom: str, step: int | None = None) -> DivergenceError:
        """The error for a run that has blown up, with the likeliest cause in the data."""
        causes, targets = [_largest(self.examples.inputs, "X")], self.examples.targets
        if targets is not None and not _holds_classes(targets):
            causes.append(_largest(targets, "the target y"))
        far = ", and ".join(filter(None, causes))
        scaling = f"data scaled to about ±1: {far}" if far else "inputs scaled to about ±1"
        return DivergenceError(
            f"Training diverged at step {step or self.steps + 1}: {symptom}. Try a smaller "
            f"learning rate than {self.optimizer.lr:g}, and {scaling}. The model keeps the weights "
            "of the last finite step."
        )

    def _refuse_stale_results(self, row: int, loss: Value) -> None:
        """A state that rows hand on is soon replaced. A stale result is in use an epoch later."""
        first_row, first, previous = self.watched or (row, loss, loss)
        self.watched, self.rows_seen = (first_row, first, loss), self.rows_seen + 1
        epochs = self.rows_seen / len(self.examples)
        if self.rows_seen >= 3 and (epochs == 1 or (row == first_row and epochs <= 3)):
            old = {id(x) for x in inputs_first(first) if x._prev}
            new = inputs_first(loss, seen=set(map(id, inputs_first(previous))))
            reused = Value(0.0, tuple(x for node in new for x in node._prev if id(x) in old))
            inputs = (pair for x in inputs_first(reused) for pair in zip(x._prev, x._numbers[1:]))
            if any(x.data != before for x, before in inputs) and self._reaches_a_parameter(reused):
                raise ValueError(STALE)

    def _reaches_a_parameter(self, loss: Value) -> bool:
        learners = {id(p) for p in self.optimizer.params if p.requires_grad}
        return not learners.isdisjoint(map(id, inputs_first(loss)))


class Checkpoint(NamedTuple):
    """An optimiser's weights and memory at one moment."""

    weights: list[float]
    state: list[Floats]

    @classmethod
    def of(cls, optimizer: Optimizer) -> Self:
        return cls([p.data for p in optimizer.params], list(optimizer.state))

    def restore(self, optimizer: Optimizer) -> None:
        for p, weight in zip(optimizer.params, self.weights):
            p.data = weight
        optimizer.state = list(self.state)


def predict_row(model: Model, examples: Examples, index: int) -> tuple[list[float], Nesting]:
    with messages.located(f"{examples.name} {index}"):
        outputs, nesting = flatten(model(examples.inputs.values(index)))
        return as_floats(outputs), nesting


def predict_all(model: Model, examples: Examples) -> tuple[Array, Nesting]:
    """The flat outputs for each row, and how they were nested."""
    first, nesting = predict_row(model, examples, 0)
    rows = [first]
    for index in range(1, len(examples)):
        row, found = predict_row(model, examples, index)
        if found != nesting and outline(found) != outline(nesting):
            raise ValueError(
                f"The model gave {describe(found)} for row {index}, but {describe(nesting)} for "
                "row 0. predict() needs outputs of one shape."
            )
        rows.append(row)
    return np.array(rows), nesting


def _largest(table: Table, name: str) -> str:
    low, high = table.numbers.min(axis=0), table.numbers.max(axis=0)
    extremes = np.where(-low > high, low, high)
    k = int(abs(extremes).argmax())
    if len(extremes) > 1:
        name = f"column {table.columns[k] if table.columns else k!r} of {name}"
    return f"{name} reaches {extremes[k]:g}" if abs(extremes[k]) >= FAR else ""


def _holds_classes(targets: Table) -> bool:
    """True for 0, 1, 2 and so on with no gap, which need no scaling."""
    found = np.unique(targets.numbers)
    return np.array_equal(found, np.arange(len(found)))
