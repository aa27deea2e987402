"""What the model, and each neuron inside it, makes of every place in the plane."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from micrograd import Value, nn
from micrograd._support.arrays import Array
from micrograd.compiler.replay import Replay
from micrograd.engine import number
from micrograd.functional import as_list
from micrograd.training.data import read_examples
from micrograd.training.tracing import trace_row
from playground_glue.datasets import Data

SIDE, STRIDE = 49, 3  # places along the decision map; a neuron's map takes every third
MOST_LINKS = 1100  # between two layers; any more would only be a blur

Call = tuple[nn.Layer, list[Any]]


@contextmanager
def _layer_calls() -> Iterator[list[Call]]:
    """Each layer that is called, and its input: the activations of the neurons before it."""
    calls: list[Call] = []
    real: dict[Any, Any] = {kind: kind.__call__ for kind in (nn.Layer, nn.Linear)}

    def noting(call: Callable[..., Any]) -> Callable[..., Any]:
        def noted(layer: nn.Layer, x: Any) -> Any:
            calls.append((layer, as_list(x)))
            return call(layer, x)

        return noted

    for kind, call in real.items():
        kind.__call__ = noting(call)
    try:
        yield calls
    finally:
        for kind, call in real.items():
            kind.__call__ = call


class Maps:
    def __init__(self, model: Any, data: Data) -> None:
        self._model, self._middle, self._gain = model, 0.0, 1.0
        left, right, bottom, top = data.square
        across, down = np.meshgrid(np.linspace(left, right, SIDE), np.linspace(top, bottom, SIDE))
        self._grid = np.column_stack([across.ravel(), down.ravel()])
        first = read_examples([data.training[0][:2]], None)
        with _layer_calls() as calls:
            self.outputs = len(as_list(model(first[0][0])))
        self._layers, self._widths = [layer for layer, _ in calls], [len(x) for _, x in calls]
        eager_runs = [lambda: self._numbers(first[0][0])]
        self._replay = Replay(trace_row(self._probe, [first.inputs], eager_runs, {"model": model}))

    def aims_at(self, low: float, high: float) -> None:
        """The output estimates a label. Scale it like a logit, with the border half way."""
        self._middle, self._gain = (low + high) / 2, 10 / (high - low)

    def _probe(self, x: Any) -> list[Value]:
        with _layer_calls() as calls:
            outputs = as_list(self._model(x))
        return [*outputs, *(value for _, inputs in calls for value in inputs)]

    def _numbers(self, x: Any) -> list[float]:
        return [number(value) for value in self._probe(x)]

    def _run(self, places: Array) -> Array:
        found = self._replay.outputs(places, None, lambda row: self._numbers(places[row].tolist()))
        scores = self._gain * (found[:, : self.outputs] - self._middle)
        return np.hstack([scores, found[:, self.outputs :]])

    def scores(self, places: Array) -> Array:
        return self._run(places)[:, : self.outputs]

    def draw(self) -> dict[str, object]:
        """Maps run row by row from the top left. A lone score above 0 means the second class."""
        found = np.nan_to_num(self._run(self._grid)).clip(-1e6, 1e6).T
        small = found[self.outputs :].reshape(-1, SIDE, SIDE)[:, ::STRIDE, ::STRIDE]
        flat = np.ptp(found[self.outputs :], axis=1) < 1e-9
        largest = np.maximum(abs(small).max(axis=(1, 2), keepdims=True), 1e-9)
        shades = (100 * small / largest).round().astype(int)
        neurons = ({"map": s.ravel().tolist(), "flat": bool(f)} for s, f in zip(shades, flat))
        sizes = zip(self._layers, self._widths, [*self._widths[1:], self.outputs])
        return {
            "scores": found[: self.outputs].round(3).tolist(),
            "columns": [
                {"neurons": [next(neurons) for _ in range(n)], "weights": _weights(layer, n, after)}
                for layer, n, after in sizes
            ],
        }


def _weights(layer: nn.Layer, before: int, after: int) -> list[list[float]]:
    """For each neuron of the next column, its weights; none if this layer does not make it."""
    neurons = layer.neurons
    if len(neurons) != after or before * after > MOST_LINKS:
        return []
    return [[round(w.data, 2) for w in neuron.w] for neuron in neurons]
