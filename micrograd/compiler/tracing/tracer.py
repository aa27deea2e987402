"""Runs the user's code on one example and writes down every operation."""

import math
import sys
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

from micrograd import noise
from micrograd._shared.nesting import Nesting, flatten
from micrograd._support import ieee, messages, scalars
from micrograd.compiler.tape import CAN_FAIL, EXPANDED, PRIMITIVE, Tape
from micrograd.compiler.tracing import guards, refusals
from micrograd.compiler.tracing.guards import Traced
from micrograd.engine import Value, as_value, no_grad, recording
from micrograd.errors import TraceError
from micrograd.ops import Op

MAX_STEPS = 1_000_000
MAX_OPERANDS = 20_000_000

Function = Callable[[list[Value]], Any]  # from a flat list of inputs to nested outputs

_number_in = guards.DATA.__get__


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
        self.fresh: dict[int, Value] = {}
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
            with guards.watched_by(self):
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
            constant = guards.eager_apply(operands[0], op, *operands)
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
            if type(value) is not Value and guards.has_own_backward(type(value)):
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

    def forget(self, constant: Value) -> None:
        self.registers.pop(id(constant), None)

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
