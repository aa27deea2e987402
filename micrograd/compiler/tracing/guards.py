"""Watches Values during a trace, because a replay is right only if Python never saw a number.

The guards are put on the Value class for the length of a trace and then taken off, so eager
code pays nothing for them. They act only in the thread that is tracing.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

from micrograd import errors
from micrograd._support import messages
from micrograd.compiler.tracing import refusals
from micrograd.engine import Value
from micrograd.ops import Op

DATA: Any = vars(Value)["data"]  # the unguarded slots
GRAD: Any = vars(Value)["grad"]


class Watcher(Protocol):
    fresh: dict[int, Value]  # constants made during the trace, by id: Python may read these

    def apply(self, op: Op, operands: tuple[Any, ...]) -> Value: ...
    def forget(self, constant: Value) -> None: ...
    def refuse(self, problem: str) -> errors.TraceError: ...


watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_one_trace_at_a_time = threading.Lock()
eager_apply = Value._apply


@contextmanager
def watched_by(tracer: Watcher) -> Iterator[None]:
    if outer := watcher.get():
        raise outer.refuse("starts a compilation inside another. Call the plain function")
    with _one_trace_at_a_time:
        token = watcher.set(tracer)
        try:
            _install(_apply, _guarded_data, _guarded_grad)
            yield
        finally:
            _install(eager_apply, DATA, GRAD)
            watcher.reset(token)


def _install(apply: Any, data: Any, grad: Any) -> None:
    Value._apply, Value.data, Value.grad = apply, data, grad  # type: ignore[method-assign]


def _apply(self: Value, op: Op, *operands: Any) -> Value:
    tracer = watcher.get()
    return eager_apply(self, op, *operands) if tracer is None else tracer.apply(op, operands)


def _guard(slot: Any, on_read: str, on_write: str) -> property:
    def read(value: Value) -> Any:
        tracer = watcher.get()
        if tracer and id(value) not in tracer.fresh:
            raise tracer.refuse(on_read)
        return slot.__get__(value)

    def write(value: Value, number: float) -> None:
        if tracer := watcher.get():
            if id(value) in tracer.fresh:
                tracer.forget(value)
            elif _is_set(slot, value):
                raise tracer.refuse(on_write)
            tracer.fresh[id(value)] = value
        slot.__set__(value, number)

    return property(read, write)


def _is_set(slot: Any, value: Value) -> bool:
    try:
        slot.__get__(value)
    except AttributeError:  # Value.__init__ is still running
        return False
    return True


_guarded_data = _guard(DATA, refusals.READS_NUMBER, refusals.WRITES_NUMBER)
_guarded_grad = _guard(GRAD, refusals.USES_GRAD, refusals.USES_GRAD)


class Traced(Value):
    """An input of a trace, or a result that depends on an input or a parameter.

    In eager mode it might have been a plain number, such as a target, so the ways of looking
    at a number that never touch `.data` are refused too.
    """

    __slots__ = ("_operands",)  # their numbers, kept out of `_numbers` so that grad() reads none
    _unguarded_data, _unguarded_grad = DATA, GRAD

    def __init__(
        self,
        data: float,
        inputs: tuple[Value, ...],
        op: Op | None,
        requires_grad: bool,
        operands: Sequence[float] = (),
    ) -> None:
        self._operands = operands
        self._unguarded_data, self._unguarded_grad = data, 0.0
        self.label, self.requires_grad = "", requires_grad
        self._prev, self._op, self._rule, self._numbers = inputs, op.name if op else "", op, ()

    def __eq__(self, other: object) -> bool:
        if self is not other and isinstance(other, Value):
            _refuse_while_tracing(refusals.READS_NUMBER)
        return super().__eq__(other)

    def __hash__(self) -> int:
        _refuse_while_tracing(refusals.READS_NUMBER)  # as in `target in {1, 2}`
        return object.__hash__(self)

    def __float__(self) -> Any:
        _refuse_while_tracing(refusals.NEEDS_FLOAT)
        raise TypeError(messages.NOT_A_FLOAT)

    def __index__(self) -> Any:
        _refuse_while_tracing(refusals.NEEDS_INDEX)
        raise TypeError(messages.NOT_A_FLOAT)

    def backward(self) -> None:
        _refuse_while_tracing(refusals.USES_GRAD)
        super().backward()

    @property
    def _backward(self) -> Any:
        return super()._backward

    @_backward.setter
    def _backward(self, closure: Any) -> None:
        _refuse_while_tracing(refusals.HAND_WRITTEN)

    def _local_derivatives(self) -> Sequence[float]:
        """If the user's code keeps this Value after the trace, it acts as an ordinary node."""
        if self._prev and not self._numbers:
            self._numbers = (self.data, *getattr(self, "_operands", [x.data for x in self._prev]))
        return super()._local_derivatives()


def has_own_backward(thing: Value | type[Value]) -> bool:
    """True if eager mode would run some `_backward` of the user's on this Value, or this kind."""
    rule = thing._backward
    return not isinstance(rule, property) and getattr(rule, "__module__", "") != Value.__module__


def _refuse_while_tracing(problem: str) -> None:
    if tracer := watcher.get():
        raise tracer.refuse(problem)
