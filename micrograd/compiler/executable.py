"""A trace made ready to run on rows of numbers, with fresh noise for each row."""

import random
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from micrograd._shared.array_types import Array
from micrograd._shared.collecting import collection_paused
from micrograd.compiler.passes.lower import lower
from micrograd.compiler.runners.backends import Evaluator, Plan, width_for
from micrograd.compiler.tracing.tracer import Trace
from micrograd.compiler.tracing.verified import as_defined

Weights = Sequence[float] | Array | None  # None stands for the numbers that the parameters hold

NUMBERS_AT_A_TIME = 2**18  # noise is drawn in pieces of this size, to bound its memory


def uniforms(rows: int, columns: int) -> Array:
    """What that many calls of `random.random()` would give: each takes 53 bits from two words."""
    words = np.frombuffer(random.randbytes(8 * rows * columns), "<u4").reshape(rows, columns, 2)
    drawn: Array = ((words[..., 0] >> 5) * 2.0**26 + (words[..., 1] >> 6)) / 2.0**53
    return drawn


class Executable:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.parameters = list(trace.tape.parameters.values())
        self.checked: dict[int, set[object]] = {}  # for each argument, the numbers tried eagerly
        self.plan: Plan | None = None  # of the last training run
        self._evaluators: dict[tuple[int, int | None], Evaluator] = {}
        self._lock = threading.RLock()  # calls share their evaluator's memory

    def outputs(
        self,
        X: Array,
        Y: Array | None,
        eagerly: Callable[[int], Sequence[float]],
        gradients: int = 0,
        weights: Weights = None,
        same_noise: bool = False,
    ) -> Array:
        """For each row, its outputs and then the gradients of its first `gradients` inputs.

        A row on which eager mode raises is left to `eagerly`.
        """
        with self._lock:
            evaluator = self._evaluator(len(X), gradients)
            evaluator.load(weights)
            if not self.trace.draws:
                return evaluator.run(X, Y, lambda row: as_defined(partial(eagerly, row)))

            def on_its_noise(start: int, noise: Array, row: int) -> Sequence[float]:
                draws = iter(noise[row].tolist())
                return as_defined(partial(eagerly, start + row), draws.__next__)

            parts = []
            for rows, noise in self._noise(len(X), same_noise):
                rest = noise if Y is None else np.hstack([Y[rows], noise])
                parts.append(evaluator.run(X[rows], rest, partial(on_its_noise, rows.start, noise)))
            return np.vstack(parts)

    def total(self, X: Array, weights: Weights = None) -> tuple[float, Array] | int:
        """The output and each parameter's gradient, summed over the rows; or a faulty row."""
        with self._lock:
            evaluator = self._evaluator(len(X), None)
            evaluator.load(weights)
            if not self.trace.draws:
                return evaluator.total(X, None)
            total, gradients = 0.0, np.zeros(len(self.parameters))
            for rows, noise in self._noise(len(X)):
                found = evaluator.total(X[rows], noise)
                if isinstance(found, int):
                    return int(rows.start) + found
                total, gradients = total + found[0], gradients + found[1]
            return total, gradients

    def _noise(self, count: int, same: bool = False) -> Iterator[tuple[slice, Array]]:
        draws = self.trace.draws
        if same:
            yield slice(0, count), uniforms(1, draws).repeat(count, axis=0)
            return
        size = 1 + NUMBERS_AT_A_TIME // draws
        for start in range(0, count, size):
            yield slice(start, start + size), uniforms(min(size, count - start), draws)

    def _evaluator(self, rows: int, gradients: int | None) -> Evaluator:
        """With the gradients of that many inputs or, for None, of the parameters."""
        key = width_for(rows), gradients
        if key not in self._evaluators:
            tape = self.trace.tape
            wanted = list(tape.parameters) if gradients is None else range(gradients) or None
            with collection_paused():
                self._evaluators[key] = Evaluator(lower(tape, wanted), key[0])
        return self._evaluators[key]
