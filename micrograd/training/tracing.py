"""Tracing a function of one example, and what compiled training refuses."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from micrograd._support.nesting import nest
from micrograd._support.walking import inputs_first
from micrograd.compiler.tape import Tape
from micrograd.compiler.tracing.agreement import distinct_rows
from micrograd.compiler.tracing.guards import has_own_backward
from micrograd.compiler.tracing.refusals import refusal
from micrograd.compiler.tracing.tracer import Trace
from micrograd.compiler.tracing.verified import Example, trace
from micrograd.engine import Value
from micrograd.optim import SGD, Adam, Optimizer
from micrograd.training.data import Table
from micrograd.training.eager import NOTHING_CAN_LEARN


def trace_row(
    function: Callable[..., Any],
    tables: Sequence[Table],
    eager_runs: Sequence[Callable[[int], Sequence[float]]],
    roots: dict[str, Any],
) -> Trace:
    """Trace `function` on the first row of each table. Those rows in turn are the tape's inputs."""

    def on_flat_inputs(inputs: list[Value]) -> Any:
        leaves = iter(inputs)
        return function(*[nest(leaves, table.nesting) for table in tables])

    def example(row: int) -> Example:
        numbers = [x for table in tables for x in table.numbers[row].tolist()]
        return Example(numbers, [partial(run, row) for run in eager_runs])

    rows = distinct_rows([table.numbers for table in tables])
    return trace(on_flat_inputs, [*map(example, rows)], inputs_take_gradient=False, roots=roots)


def check_trainable(traced: Tape, optimizer: Optimizer) -> None:
    """Refuse whatever an eager step would do and a compiled one would skip."""
    base = SGD if isinstance(optimizer, SGD) else Adam
    for name in ("step", "zero_grad", "rule", "settings"):
        if name in vars(optimizer) or getattr(type(optimizer), name) is not getattr(base, name):
            raise refusal(
                f"the optimiser {type(optimizer).__name__}",
                f"has its own {name}(), which a replay would skip. Use a plain optim.SGD or "
                "optim.Adam, or a loop of your own with batched()",
            )
    trained = {id(p) for p in optimizer.params if p.requires_grad}
    for value in traced.parameters.values():
        if value._prev and not trained.isdisjoint(map(id, inputs_first(value))):
            raise refusal(
                f"the result of {value._op!r}",
                "was computed from a parameter before the model was called, so it would go stale "
                "as the parameter moves. Compute it inside __call__",
            )
        if value.requires_grad and has_own_backward(value):
            raise refusal(
                f"the parameter {value!r}",
                "has its own _backward, which a replay would skip. Use a loop of your own with "
                "batched()",
            )
    if traced.outputs[0] in traced.frozen or trained.isdisjoint(
        map(id, traced.parameters.values())
    ):
        raise ValueError(NOTHING_CAN_LEARN)
