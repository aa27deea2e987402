"""Tracing a function of one example, for `fit` and `predict`."""

from collections.abc import Callable, Sequence
from typing import Any

from micrograd._support.nesting import Nesting, nest
from micrograd.compiler.tape import Tape
from micrograd.compiler.tracing.tracer import trace
from micrograd.engine import Value
from micrograd.training.data import Examples


def trace_example(
    function: Callable[[Any, Any], Any],
    examples: Examples,
    run_eagerly: Callable[[int], Sequence[float]],
    sources: Sequence[Any],
) -> tuple[Tape, Nesting]:
    """Trace `function(x, target)` on the first row. The tape's inputs are x, then the target."""
    tables = [table for table in (examples.inputs, examples.targets) if table is not None]

    def on_flat_inputs(inputs: list[Value]) -> Any:
        leaves = iter(inputs)
        x, *target = (nest(leaves, table.nesting) for table in tables)
        return function(x, target[0] if target else None)

    return trace(
        on_flat_inputs,
        [x for table in tables for x in table.numbers[0].tolist()],
        inputs_take_gradient=False,
        run_eagerly=lambda: run_eagerly(0),
        sources=sources,
    )
