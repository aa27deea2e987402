"""Runs the user's code on one example and writes down every operation.

A replay is right only if Python never saw a number. So guards are put on the Value class for the
length of a trace and then taken off: eager code pays nothing. They act only in the tracing thread.
"""

import math
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

from micrograd import noise
from micrograd._shared.nesting import Nesting, flatten
from micrograd._support import ieee, messages, scalars
from micrograd.compiler.tape import CAN_FAIL, EXPANDED, PRIMITIVE, Tape
from micrograd.compiler.tracing import refusals
from micrograd.engine import Value, as_value, no_grad, recording
from micrograd.errors import TraceError
from micrograd.ops import Op

MAX_STEPS = 1_000_000
MAX_OPERANDS = 20_000_000

Function = Callable[[list[Value]], Any]  # from a flat list of inputs to nested outputs

DATA: Any = vars(Value)["data"]  # the unguarded slots
GRAD: Any = vars(Value)["grad"]


watcher: ContextVar["Tracer | None"] = ContextVar("watcher", default=None)
_one_trace_at_a_time = threading.Lock()
eager_apply = Value._apply
_number_in = DATA.__get__


class Trace(NamedTuple):
    tape: Tape  # its inputs are the example's numbers, and then the draws
    nesting: Nesting  # how the outputs are nested
    draws: int  # how many uniform random numbers one call takes from `noise`
    results: list[float]  # the outputs for the example that was traced


class Tracer:
    def __init__(self, example_size: int, draws_expected: int) -> None:
        input_count = example_size + draws_expected
        self.tape = Tape(input_count, size=input_count)
        self.for_draws = range(example_size, input_count)
        self.draws = 0
        self.fresh: dict[int, Value] = {}  # constants made in the trace: Python may read these
        self.registers: dict[int, int] = {}  # by the Value's id
        self.traced: list[Value] = []
        self.operand_count = 0
        self.expanding: list[Op] = []
        self.refusal: TraceError | None = None

    def run(self, function: Function, example: Sequence[float], take_gradient: bool) -> Trace:
        """Call it in a context of its own, since it redirects `noise`."""
        inputs: list[Value] = [Traced(x, (), None, take_gradient) for x in example]
        self.traced += inputs
        self.registers |= {id(x): register for register, x in enumerate(inputs)}
        noise.source.set(partial(self.draw, noise.source.get()))
        self.frame: object = sys._getframe()  # the user's frames lie inside this one
        try:
            with watched_by(self):
                leaves, nesting = flatten(function(inputs))
                outputs = [as_value(y) for y in leaves]
                self.tape.outputs = [self.register_of(y) for y in outputs]
        except Exception:
            if self.refusal is None:
                raise
        finally:
            self.frame = None
        if self.refusal:  # even if the user's code caught it
            raise self.refusal
        live = (*self.traced, *self.tape.parameters.values())
        self.tape.frozen = {self.registers[id(x)] for x in live if not x.requires_grad}
        return Trace(self.tape, nesting, self.draws, [y.data for y in outputs])

    def draw(self, sample: Callable[[], Any]) -> Value:
        """A random draw is one more input. Unexpected draws are counted, and we trace again."""
        out = Traced(sample(), (), None, False)
        expected = self.draws < len(self.for_draws)
        self.registers[id(out)] = self.for_draws[self.draws] if expected else self.tape.register()
        self.traced.append(out)
        self.draws += 1
        return out

    def apply(self, op: Op, operands: tuple[Any, ...]) -> Value:
        """Stands in for Value._apply."""
        tape, registers = self.tape, self.registers
        inputs, numbers, requires_grad, is_constant = [], [], False, True
        for x in operands:
            register = registers.get(id(x))
            if register is None:
                if not isinstance(x, Value):
                    if scalars.handles_values_itself(x):
                        return NotImplemented  # type: ignore[no-any-return]
                    return self.apply(op, tuple(map(as_value, operands)))
                register = self.register_of(x)
            inputs.append(register)
            numbers.append(_number_in(x))
            requires_grad = requires_grad or x.requires_grad
            is_constant = is_constant and register < 0
        if is_constant:
            constant = eager_apply(operands[0], op, *operands)
            registers[id(constant)] = tape.constant(constant.data)
            return constant

        try:
            number = op.forward(*numbers)
        except messages.EXPLAINED:
            number = math.nan  # the replay meets the same fault, and reports it
        if recording.get():
            out = Traced(number, operands, op, requires_grad, numbers)
        else:
            out = Traced(number, (), op, False)
        if op not in PRIMITIVE:
            out._unguarded_data = scalars.to_float(number)
            op, inputs = EXPANDED, self.expand(op, out, operands)

        checked = op in CAN_FAIL and not ieee.active.get()
        registers[id(out)] = tape.emit(op, tuple(inputs), checked)
        self.traced.append(out)
        self.operand_count += len(inputs)
        if len(tape.steps) > MAX_STEPS or self.operand_count > MAX_OPERANDS:
            raise self.refuse(
                f"takes one example's graph past the limit of {MAX_STEPS:,} operations or "
                f"{MAX_OPERANDS:,} operands. Use a smaller model, or dot() for weighted sums"
            )
        return out

    def expand(self, op: Op, out: Value, operands: Sequence[Value]) -> list[int]:
        """Trace an Op's own functions, and return the inputs of its EXPANDED step."""
        self.expanding.append(op)
        try:
            with no_grad():
                parts = [op.forward(*operands)]
                if out.requires_grad:
                    with ieee.arithmetic():
                        slopes = op.derivatives(parts[0], *operands)
                    parts += [*operands, *messages.one_per_input(slopes, out)]
            return [self.register_of(as_value(part)) for part in parts]
        except Exception as error:
            raise self.refuse(f"fails on Values ({error})") from error
        finally:
            self.expanding.pop()

    def register_of(self, value: Value) -> int:
        register = self.registers.get(id(value))
        if register is None:
            if type(value) is not Value and has_own_backward(type(value)):
                raise self.refuse(refusals.OWN_BACKWARD.format(type(value).__name__))
            if id(value) not in self.fresh:  # it outlives the trace, so its number may change
                register = self.tape.register()
                self.tape.parameters[register] = value
            elif value._prev:
                code = getattr(vars(value).get("_backward"), "__code__", None)
                raise self.refuse(refusals.HAND_WRITTEN, code and refusals.definition(code))
            else:
                register = self.tape.constant(value.data)
            self.registers[id(value)] = register
        return register

    def refuse(self, problem: str, place: str | None = None) -> TraceError:
        if self.refusal is None:
            stack = traceback.walk_stack(sys._getframe())
            inside = takewhile(lambda entry: entry[0] is not self.frame, stack)
            place = place or refusals.line_in(inside)
            if self.expanding:
                place = f"the Op {self.expanding[0].name!r}, at {place}"
                problem += ". An Op compiles if it uses only operators and micrograd.ops"
            self.refusal = refusals.refusal(place, problem)
        return self.refusal


def values_in(outputs: Any) -> list[Value]:
    return [as_value(y) for y in flatten(outputs)[0]]


@contextmanager
def watched_by(tracer: Tracer) -> Iterator[None]:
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
                tracer.registers.pop(id(value), None)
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
        _refuse_while_tracing(refusals.NEEDS_NUMBER)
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
