"""The tape: a straight list of steps over numbered registers, for one example."""

import math
import operator
from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, NamedTuple, NoReturn

from micrograd import ops
from micrograd.engine import Value
from micrograd.ops import Op

Matrix = tuple[tuple[int, ...], ...]  # rows of parameter registers
WIDE = 8  # examples that native code takes at a time, unless it takes just one


def _tape_only(*inputs: Any) -> NoReturn:
    raise NotImplementedError("This instruction exists only on the tape.")


def _chain_sum(*inputs: float) -> float:
    """Like dot, with the product of `ops.chain`."""
    n = len(inputs) // 2
    return float(sum(map(ops.chain.forward, inputs[:n], inputs[n:-1]), inputs[-1]))


# What the compiler adds to the operations in ops.py. runners/portable/instructions.py defines them.
SUM = Op("sum", lambda *xs: reduce(operator.add, xs), lambda out, *xs: (1.0,) * len(xs))
SQUARE = Op("square", lambda x: x * x, _tape_only)
CHAIN_SUM = Op("chain_sum", _chain_sum, ops.dot.derivatives)
DENSE = Op("dense", _tape_only, _tape_only)  # W·x
DENSE_BACK = Op("dense_back", _tape_only, _tape_only)  # Wᵀ·g
DENSE_GRAD = Op("dense_grad", _tape_only, _tape_only)  # W.grad += g·xᵀ
LOOKUP = Op("lookup", _tape_only, _tape_only)  # take, from a row of parameters
LOOKUP_GRAD = Op("lookup_grad", _tape_only, _tape_only)
ACCUMULATE = Op("accumulate", _tape_only, _tape_only)  # p.grad += upstream × local
MATRIX_STEPS = DENSE, DENSE_BACK, DENSE_GRAD

# These are Python's operators, so their own `forward` serves for arrays and for native vectors.
OPERATORS = ops.add, ops.sub, ops.mul, ops.div, ops.neg, ops.absolute, SQUARE


def _finite(x: Any) -> Any:
    return abs(x) < math.inf


def _overflows(out: Any, x: Any) -> Any:
    return _finite(x) & ~_finite(out)


def _has_no_power(out: Any, a: Any, b: Any) -> Any:
    return _finite(a) & _finite(b) & ~_finite(out)


# Where eager mode raises. A runner gets inf or nan there, and must hand the row back. Each test
# takes a step's result and its inputs, as NumPy arrays or as the native code's vectors.
RAISES: dict[Op, Callable[..., Any]] = {
    ops.div: lambda out, a, b: abs(b) <= 0.0,
    ops.power: _has_no_power,
    ops.fixed_power: _has_no_power,
    SQUARE: _overflows,
    ops.exp: _overflows,
    ops.log: lambda out, x: x <= 0.0,
    ops.log1p: lambda out, x: x <= -1.0,
    ops.sqrt: lambda out, x: x < 0.0,
    ops.sin: lambda out, x: abs(x) >= math.inf,
    ops.cos: lambda out, x: abs(x) >= math.inf,
    ops.require: lambda out, x, fault: fault > 0.0,
}
CAN_FAIL = frozenset((*RAISES, ops.take, LOOKUP))  # the code that reads an index checks its range

# The operations that the runners know. Any other is expanded into these while tracing.
PRIMITIVE = CAN_FAIL.union(
    (ops.add, ops.sub, ops.mul, ops.neg, ops.chain, ops.dot, ops.absolute, ops.detach),
    (ops.where, ops.equal, ops.maximum, ops.minimum),
    (ops.tanh, ops.sigmoid, ops.relu, ops.normal_cdf),
)


def _recorded_slopes(out: Any, result: Any, *rest: Any) -> Sequence[Any]:
    n = len(rest) // 2
    return (0.0, *rest[n:], *(0.0,) * n)


# An Op already worked out on the tape. Its inputs are its result, its operands and their slopes.
EXPANDED = Op("expanded", lambda result, *rest: result, _recorded_slopes)


class Instruction(NamedTuple):
    op: Op
    outputs: tuple[int, ...]
    inputs: tuple[int, ...]
    checked: bool = False  # would eager mode raise here on bad operands?
    weights: Matrix = ()
    first_column: int = 0  # of `weights`, for DENSE_BACK

    @property
    def kind(self) -> Hashable:
        """Steps of one kind run the same code, with the same sizes."""
        matrix = self.weights and (len(self.weights), len(self.weights[0]))
        return self.op, self.checked, len(self.outputs), len(self.inputs), matrix


# Instruction(...) runs Python code, and a large tape has a million steps.
_instruction = partial(tuple.__new__, Instruction)


@dataclass
class Tape:
    """Registers count up from 0, inputs first; constants count down from -1."""

    input_count: int
    size: int
    steps: list[Instruction] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    parameters: dict[int, Value] = field(default_factory=dict)  # Values from outside the trace
    constants: dict[int, float] = field(default_factory=dict)
    frozen: set[int] = field(default_factory=set)  # registers that take no gradient
    learned: frozenset[int] = frozenset()  # those whose gradients the backward pass finds
    seed: int | None = None  # holds the gradient that starts the backward pass
    constant_registers: dict[str, int] = field(default_factory=dict)

    def register(self) -> int:
        self.size += 1
        return self.size - 1

    def constant(self, number: float) -> int:
        key = float(number).hex()  # tells -0.0 from 0.0, and makes nan equal itself
        if key not in self.constant_registers:
            self.constant_registers[key] = register = -1 - len(self.constants)
            self.constants[register] = float(number)
        return self.constant_registers[key]

    def emit(self, op: Op, inputs: tuple[int, ...], checked: bool = False) -> int:
        """Append a step, and return the register of its result."""
        out = self.size
        self.size = out + 1
        self.steps.append(_instruction((op, (out,), inputs, checked, (), 0)))
        return out

    def copy(self) -> "Tape":
        """A copy that a pass may change."""
        return replace(self, **{name: copy(part) for name, part in vars(self).items()})

    def table(self, fill: int) -> list[int]:
        """A list with an entry for each register. Constants index it from the end."""
        return [fill] * (self.size + len(self.constants))

    def same_as(self, other: "Tape") -> bool:
        def summary(tape: Tape) -> tuple[Any, ...]:
            parameters = list(map(id, tape.parameters.values()))
            return tape.steps, tape.outputs, tape.frozen, tape.constant_registers, parameters

        return summary(self) == summary(other)

    def __repr__(self) -> str:
        """The listing: x are inputs, p parameters, W matrices of parameters, t temporaries."""
        name = self._namer()
        matrices: dict[Matrix, str] = {}

        def listed(registers: Sequence[int]) -> str:
            if len(registers) > 6:
                return f"{listed(registers[:3])}, … {name(registers[-1])}"
            return ", ".join(map(name, registers))

        def line(step: Instruction) -> str:
            operands = listed(step.inputs)
            if step.op is ACCUMULATE:
                operands = f"{name(step.weights[0][0])}; {operands}"
            elif step.weights:
                matrix = matrices.setdefault(step.weights, f"W{len(matrices)}")
                operands = f"{matrix}[{len(step.weights)}×{len(step.weights[0])}]; {operands}"
            call = f"{step.op.name}({operands})"
            if len(step.inputs) == 2 and not step.op.name[0].isalpha():
                call = f" {step.op.name} ".join(map(name, step.inputs))
            return f"  {listed(step.outputs)} = {call}" if step.outputs else f"  {call}"

        title = f"inputs: {self.input_count}, parameters: {len(self.parameters)}"
        lines = [f"tape ({title}, steps: {len(self.steps)})", *map(line, self.steps)]
        return "\n".join([*lines, f"  return {listed(self.outputs)}"])

    def _namer(self) -> Callable[[int], str]:
        names = {register: f"x{register}" for register in range(self.input_count)}
        names |= {r: p.label or f"p{i}" for i, (r, p) in enumerate(self.parameters.items())}
        names |= {r: f"{x:g}" for r, x in self.constants.items()}
        made = (register for step in self.steps for register in step.outputs)
        names |= {register: f"t{i}" for i, register in enumerate(made)}
        return lambda register: names.get(register, "seed")
