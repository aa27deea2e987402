"""Training and prediction through the compiler.

The runners handle what is clearly fine. A row or a step that is not is handed to the eager code,
so every error and every edge case is exactly the eager one.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from micrograd._shared import modes
from micrograd._shared.array_types import Array, Indices
from micrograd._shared.collecting import collection_paused
from micrograd._shared.nesting import Nesting
from micrograd.compiler.executable import NUMBERS_AT_A_TIME, Executable, uniforms
from micrograd.compiler.runners.learner import Learner, Plan, setup_of
from micrograd.compiler.tracing.cache import cache_for
from micrograd.compiler.tracing.verified import as_defined
from micrograd.training import eager
from micrograd.training.data import Examples, Table
from micrograd.training.tracing import OnRows, check_optimizer, check_trainable, signature


class Trainer(eager.Trainer):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._cache = cache_for({"model": self.model, "loss": self.loss})
        self._scorers: dict[object, _Scorer] = {}
        self._compile(self._compiled_loss(self.examples))
        self._state = self._cache.state

    def _compiled_loss(self, examples: Examples) -> Executable:
        """The compiled loss, traced again only if the Python state that it reads has changed."""
        forms, place = [(Table.values, Table.plain)], f"{examples.name} 0"
        task = OnRows(self.example_loss, examples.tables, forms, self._cache.roots, place)

        def make() -> Executable:
            if hasattr(self, "learner"):
                self.store()
            return task.compile()

        found: Executable = self._cache.get(signature(examples.tables), make)
        is_in_use = examples is self.examples and found is getattr(self, "_executable", None)
        if self._cache.state.reach.asks_for_types and not is_in_use:
            task.check_new_numbers(found)
        return found

    @collection_paused()
    def _compile(self, executable: Executable) -> None:
        examples, self._executable, self.trace = self.examples, executable, executable.trace
        check_optimizer(self.optimizer)
        if not executable.plan or executable.plan.setup != setup_of(self.optimizer):
            check_trainable(self.trace.tape, self.optimizer)
            executable.plan = Plan(self.trace.tape, self.optimizer)
        data = examples.arrays
        if draws := self.trace.draws:  # then each row is copied beside its noise, a few at a time
            width = sum(table.numbers.shape[1] for table in examples.tables)
            batches = 1 + NUMBERS_AT_A_TIME // ((width + draws) * self.batch_size)
            rows = min(len(examples), batches * self.batch_size)
            data = self._rows, self._noise = np.zeros((rows, width)), np.zeros((rows, draws))
        self.learner = Learner(executable.plan, self.optimizer, *data, self.batch_size)
        self.learner.load()
        self._setup = executable.plan.setup, list(vars(self.optimizer))
        self._scorers.clear()

    def refresh(self, users_code_ran: bool) -> None:
        # Only the user's code can replace or freeze a parameter, so without it we skip that check.
        may_skip_values = not users_code_ran and not self._state.reach.unknown
        if may_skip_values and self._state.is_untouched_apart_from_values():
            return
        executable, self._state = self._compiled_loss(self.examples), self._cache.state
        if executable is not self._executable:
            self.learner.close()
            self._compile(executable)

    def epoch(self, order: Any) -> float:
        if not self.trace.draws:
            return self._train(order, order) / len(order)
        total = 0.0
        for start in range(0, len(order), len(self._rows)):
            rows = order[start : start + len(self._rows)]
            self._rows[: len(rows)] = np.hstack([t.numbers[rows] for t in self.examples.tables])
            self._noise[: len(rows)] = uniforms(len(rows), self.trace.draws)
            total += self._train(np.arange(len(rows)), rows)
        return total / len(order)

    def _train(self, order: Indices, rows: Indices) -> float:
        """Go through the learner's rows in `order`, which are the examples with these indices."""
        first, total = 0, 0.0
        while first < len(order):
            first, loss, steps, suspect = self.learner.train(order, first)
            total += loss
            self.steps += steps
            if first < len(order):
                self.store()
                if suspect is not None:  # raise its error now, before running the whole batch
                    self._on_noise(suspect, 1, partial(self.finite_loss, int(rows[suspect])))
                batch = rows[first : first + self.batch_size].tolist()
                total += self._on_noise(first, len(batch), partial(self.step, batch))
                self.learner.load()
                first += self.batch_size
        return total

    def _on_noise(self, first: int, count: int, run: Callable[[], Any]) -> Any:
        drawn = self._noise[first : first + count].ravel().tolist() if self.trace.draws else []
        return as_defined(run, iter(drawn).__next__)

    def mean_loss(self, examples: Examples) -> float:
        scorer = self._scorer("loss", examples, self._compiled_loss)
        losses = scorer.run(*examples.arrays, lambda row: [self.row_loss(examples, row).data])
        return float(losses.mean())

    def outputs(self, examples: Examples) -> tuple[Array, Nesting]:
        scorer = self._scorer("outputs", examples, partial(_compiled_model, self.model))
        outputs = scorer.run(examples.inputs.numbers, None, _eagerly(self.model, examples))
        return outputs, scorer.executable.trace.nesting

    def _scorer(
        self, of: str, examples: Examples, make: Callable[[Examples], Executable]
    ) -> "_Scorer":
        if (of, examples) not in self._scorers:
            with self._evaluating():
                self._scorers[of, examples] = _Scorer(make(examples), self)
        return self._scorers[of, examples]

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        self.store()
        with modes.evaluation():
            yield

    def store(self) -> None:
        self.learner.store()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.store()
        yield
        self.reload()

    def reload(self) -> None:
        """Take up the weights and the optimiser's settings as they are now."""
        if self._setup != (setup_of(self.optimizer), list(vars(self.optimizer))):
            self.learner.close()
            self._compile(self._compiled_loss(self.examples))
        else:
            self.learner.load()
            for scorer in self._scorers.values():
                scorer.load()

    def close(self) -> None:
        self.learner.close()


class _Scorer:
    """Runs a trace in evaluation mode, on weights that the learner has not stored yet."""

    def __init__(self, executable: Executable, trainer: Trainer) -> None:
        self.executable, self._trainer = executable, trainer
        self._which, self._homes = trainer.learner.positions(executable.parameters)
        self.load()

    def load(self) -> None:
        self._weights = np.array([p.data for p in self.executable.parameters], float)

    def run(self, X: Array, Y: Array | None, eagerly: Callable[[int], Sequence[float]]) -> Array:
        def evaluated(row: int) -> Sequence[float]:
            with self._trainer._evaluating():
                return eagerly(row)

        self._weights[self._which] = self._trainer.learner.weights[self._homes]
        return self.executable.outputs(X, Y, evaluated, weights=self._weights)


def predict_all(model: eager.Model, examples: Examples) -> tuple[Array, Nesting]:
    executable = _compiled_model(model, examples)
    outputs = executable.outputs(examples.inputs.numbers, None, _eagerly(model, examples))
    return outputs, executable.trace.nesting


def _eagerly(model: eager.Model, examples: Examples) -> Callable[[int], list[float]]:
    return lambda row: eager.predict_row(model, examples, row)[0]


def _compiled_model(model: eager.Model, examples: Examples) -> Executable:
    cache, tables = cache_for({"model": model}), [examples.inputs]
    task = OnRows(model, tables, [[Table.values]], cache.roots, f"{examples.name} 0")
    found: Executable = cache.get(examples.inputs.nesting, task.compile)
    return found
