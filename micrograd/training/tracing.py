"""Tracing a function of one example, keeping the traces, and what compiled training refuses."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from types import MethodType
from typing import Any

from micrograd._support.nesting import nest
from micrograd._support.walking import inputs_first
from micrograd.compiler.replay import Replay
from micrograd.compiler.tape import Tape
from micrograd.compiler.tracing.guards import has_own_backward
from micrograd.compiler.tracing.reach import Opaque
from micrograd.compiler.tracing.refusals import refusal
from micrograd.compiler.tracing.state import Cache
from micrograd.compiler.tracing.tracer import Trace
from micrograd.compiler.tracing.verified import trace
from micrograd.engine import Value
from micrograd.nn.module import Module
from micrograd.optim import SGD, Adam, Optimizer
from micrograd.training.data import Table
from micrograd.training.eager import NOTHING_CAN_LEARN


class _Shelf(Opaque):
    """A model's traces. The model holds it, so they go when the model goes."""

    def __init__(self) -> None:
        self.caches: dict[object, Cache[Replay]] = {}
        self.thread = threading.get_ident()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # a copy or a pickle of the model traces for itself


def kept(model: Any, **others: Any) -> Cache[Replay]:
    """The traces that earlier calls made of this model, and of `others` such as its loss.

    Only a Module keeps them. A function may outlive the model that it calls.
    """
    owner = getattr(model, "__self__", model)
    attributes = vars(owner) if isinstance(owner, Module) else {}
    shelf = attributes.get("_traces")
    if not shelf or shelf.thread != threading.get_ident():  # a replay serves one thread at a time
        shelf = attributes["_traces"] = _Shelf()
    roots = {"model": model, **others}
    key = tuple(others)
    cache: Cache[Replay] | None = shelf.caches.get(key)
    if cache is None or not all(map(_same, cache.roots.values(), roots.values())):
        cache = shelf.caches[key] = Cache(roots)
    return cache


def _same(a: object, b: object) -> bool:
    return a is b or (isinstance(a, MethodType) and a == b)  # each `model.encode` is a new object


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

    example = [x for table in tables for x in table.numbers[0].tolist()]
    runs = [partial(run, 0) for run in eager_runs]
    return trace(on_flat_inputs, example, inputs_take_gradient=False, eager_runs=runs, roots=roots)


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
