"""The layers inside any model, found by watching which neurons it calls, and on what."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

from micrograd import Value, nn
from micrograd._support.walking import inputs_first
from micrograd.functional import as_list

MOST_LINKS = 1100  # between two layers; any more would only be a blur


@dataclass
class Call:
    """A layer, or neurons that the model calls one by one on the same inputs."""

    inputs: list[Any]
    neurons: list[nn.Neuron]
    outputs: list[Any]


@contextmanager
def wrapping(method: str, wrapper: Callable[..., Any], *kinds: type) -> Iterator[None]:
    """Meanwhile, `part.method(…)` is `wrapper(the real method, part, …)`."""

    def wrapped(part: Any, real: Any, /, *given: Any, **named: Any) -> Any:
        return wrapper(real, part, *given, **named)

    methods = {kind: vars(kind)[method] for kind in kinds}
    for kind, real in methods.items():
        setattr(kind, method, partialmethod(wrapped, real))
    try:
        yield
    finally:
        for kind, real in methods.items():
            setattr(kind, method, real)


def watch(model: Any, x: Any) -> tuple[list[list[Any]], list[Call]]:
    """The model's columns of numbers, from the first layer's inputs to the outputs, and its calls.

    A column holds what the next layer is given, so it includes any activation in between.
    """
    calls: list[Call] = []
    depth = 0

    def note(call: Callable[..., Any], part: Any, x: Any) -> Any:
        nonlocal depth
        depth += 1
        x = list(x) if isinstance(x, Iterator) else x
        output = call(part, x)
        depth -= 1
        if depth == 0:  # or this is a neuron inside a layer
            neurons = [part] if isinstance(part, nn.Neuron) else list(part.neurons)
            _add(calls, Call(as_list(x), neurons, as_list(output)))
        return output

    with wrapping("__call__", note, nn.Neuron, nn.Layer, nn.Linear):
        outputs = as_list(model(x))
    calls = [call for call in calls if all(isinstance(y, Value) for y in call.outputs)]
    columns = [call.inputs for call in calls] or [as_list(x)]
    if calls and len(calls[-1].outputs) != len(outputs):  # the model combines them by hand
        columns.append(calls[-1].outputs)
    return [*columns, outputs], calls


def _add(calls: list[Call], new: Call) -> None:
    for call in calls:
        if list(map(id, call.inputs)) == list(map(id, new.inputs)):
            call.neurons += new.neurons
            call.outputs += new.outputs
            return
    calls.append(new)


def links(columns: list[list[Any]], calls: list[Call]) -> list[list[nn.Neuron]]:
    """For each column, the neurons that make the next one of it; none if that is not how it is."""

    def comes_from(value: Any, output: Value) -> bool:
        return isinstance(value, Value) and any(node is output for node in inputs_first(value))

    found: list[list[nn.Neuron]] = [[] for _ in columns]
    for k, (call, after) in enumerate(zip(calls, columns[1:])):
        fits = len(call.outputs) == len(after) and len(call.inputs) * len(after) <= MOST_LINKS
        if fits and all(map(comes_from, after, call.outputs)):
            found[k] = call.neurons
    return found
