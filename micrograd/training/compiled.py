"""Training and prediction through the compiler.

Native code handles what is clearly fine. A row or a step that meets an infinity or a nan is
handed to the eager code, so every error and every edge case is exactly the eager one.
"""

from typing import Any

import numpy as np

from micrograd._support.arrays import Array
from micrograd._support.nesting import Nesting
from micrograd.compiler.passes.lower import lower
from micrograd.compiler.runners.evaluator import Evaluator, width_for
from micrograd.compiler.runners.learner import Learner
from micrograd.compiler.tape import Tape
from micrograd.compiler.tracing.tracer import collection_paused
from micrograd.engine import Value, topological_order
from micrograd.errors import TraceError
from micrograd.optim import SGD, Adam, Optimizer
from micrograd.training import eager
from micrograd.training.data import Examples
from micrograd.training.examples import trace_example


class Trainer(eager.Trainer):
    @collection_paused()
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        tape = self._trace(self.examples)
        _check_trainable(
            tape, self.optimizer, {p for p in self.optimizer.params if p.requires_grad}
        )
        self.learner = Learner(tape, self.optimizer, *self.examples.arrays, self.batch_size)
        if self.held_out is not None:
            if self.held_out.nestings != self.examples.nestings:
                tape = self._trace(self.held_out)
            self.validator = Evaluator(lower(tape), width_for(len(self.held_out)))
            self.validator_numbers = np.array([p.data for p in self.validator.parameters])
            self.shared = self.learner.positions(self.validator.parameters)
        self.learner.load()

    def _trace(self, examples: Examples) -> Tape:
        sources = self.model, self.loss
        return trace_example(
            self.example_loss, examples, lambda row: [self.row_loss(examples, row).data], sources
        )[0]

    def close(self) -> None:
        self.learner.close()

    def epoch(self, order: Any) -> float:
        first, total = 0, 0.0
        while first < len(order):
            first, loss, steps, suspect = self.learner.train(order, first)
            total += loss
            self.steps += steps
            if first < len(order):
                batch = order[first : first + self.batch_size].tolist()
                if suspect is not None:  # its error should not wait for the rest of the batch
                    batch.insert(0, batch.pop(suspect - first))
                self.learner.store()
                total += self.step(batch)
                self.learner.load()
                first += self.batch_size
        return total / len(order)

    def validation_loss(self, examples: Examples) -> float:
        def eagerly(row: int) -> list[float]:
            self.learner.store()
            return [self.row_loss(examples, row).data]

        which, homes = self.shared
        self.validator_numbers[which] = self.learner.weights[homes]
        self.validator.load(self.validator_numbers)
        return float(self.validator.run(*examples.arrays, eagerly).mean())


def predict_all(model: eager.Model, examples: Examples) -> tuple[Array, Nesting]:
    def eagerly(row: int) -> list[float]:
        return eager.predict_row(model, examples, row)[0]

    with collection_paused():
        tape, nesting = trace_example(lambda x, _: model(x), examples, eagerly, [model])
        evaluator = Evaluator(lower(tape), width_for(len(examples)))
    evaluator.load()
    return evaluator.run(*examples.arrays, eagerly), nesting


def _check_trainable(traced: Tape, optimizer: Optimizer, trained: set[Value]) -> None:
    kind = type(optimizer)
    base = SGD if isinstance(optimizer, SGD) else Adam
    if any(getattr(kind, name) is not getattr(base, name) for name in ("step", "rule", "settings")):
        raise TraceError(
            f"Cannot compile the optimiser {kind.__name__}: use optim.SGD or optim.Adam, or run "
            "without compiling."
        )
    for value in traced.parameters.values():
        if value._prev and not trained.isdisjoint(topological_order(value)):
            raise TraceError(
                f"Cannot compile: the result of {value._op!r} was computed from a parameter before "
                "the model was called, so it would go stale as the parameter moves. Compute it "
                "inside __call__."
            )
