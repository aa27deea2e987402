"""Differentiates a tape, by appending more ordinary steps.

The local derivatives come from each Op's own rule, run on stand-ins that write steps. Only
the instructions that stand for many dots or takes at once have a backward form of their own.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from micrograd import ops
from micrograd._support import ieee, messages
from micrograd.compiler import tape as instructions
from micrograd.compiler.tape import ACCUMULATE, CHAIN_SUM, DENSE, LOOKUP, SUM, Instruction, Tape
from micrograd.engine import Value
from micrograd.ops import Op

_UNCHANGED_BY_ONE = {ops.power, ops.fixed_power, ops.mul, ops.chain}


class Differentiator:
    """Writes the steps of one pass, backward or forward, for derivatives by `wanted` registers."""

    def __init__(self, tape: Tape, wanted: Sequence[int], twice: bool = False) -> None:
        self.tape, self.wanted = tape, wanted
        self.twice = twice  # will the result be differentiated again?
        self.zero, self.one = tape.constant(0.0), tape.constant(1.0)
        self.flows: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # upstream, local
        self.made: dict[tuple[Op, tuple[int, ...]], int] = {}
        self.switches: dict[int, tuple[int, ...]] = {}  # locals that are either 0 or 1
        self.negated: dict[int, int] = {}  # x, for each register that holds -x

        self.on_path = set(wanted) - tape.frozen
        for step in tape.steps:
            if not self.on_path.isdisjoint(chain(step.inputs, *step.weights)):
                self.on_path.update(out for out in step.outputs if out not in tape.frozen)

    def backward(self, seeds: Iterable[tuple[int, int]]) -> list[int]:
        """The gradient of each wanted input, given those of some results.

        Parameters' gradients are added up by the new steps. Nothing unwanted is computed.
        """
        for y, seed in seeds:
            self.flow(y, seed, self.one)
        for step in self.tape.steps[::-1]:
            if not self.flows.keys().isdisjoint(step.outputs):
                self.through(step)
        return [self.gradient(x) for x in self.wanted if x not in self.tape.parameters]

    def forward(self, direction: Sequence[int]) -> list[int]:
        """How fast each output changes as the wanted inputs move in `direction`."""
        rates = dict(zip(self.wanted, direction))
        for step in self.tape.steps[:]:
            if (out := step.outputs[0]) in self.on_path:
                for x, local in self.slopes(step):
                    self.flow(out, rates.get(x, self.zero), local)
                rates[out] = self.gradient(out)
        return [rates.get(y, self.zero) for y in self.tape.outputs]

    def slopes(self, step: Instruction) -> Iterable[tuple[int, int]]:
        """Each input, with the register of its local derivative."""
        symbols = [_RegisterValue(register, self) for register in step.outputs + step.inputs]
        return zip(step.inputs, map(self.register_of, step.op.derivatives(*symbols)))

    def through(self, step: Instruction) -> None:
        upstream = tuple(map(self.gradient, step.outputs))
        if step.op is DENSE:
            self.through_dense(step, upstream)
        elif step.op is LOOKUP:
            self.write_gradient(instructions.LOOKUP_GRAD, step, upstream)
        elif self.twice and self.may_be_vertical(step):
            for x, local in self.slopes(step):  # mul, as chain would spoil second derivatives
                if x in self.on_path and local != self.zero:
                    self.flow(x, self.emit(ops.mul, (upstream[0], local)), self.one)
        else:
            for x, local in self.slopes(step):
                self.flow(x, upstream[0], local)

    def may_be_vertical(self, step: Instruction) -> bool:
        if step.op in (ops.power, ops.fixed_power):
            exponent = self.tape.constants.get(step.inputs[1], 0.5)
            return exponent < 1 and exponent != 0
        return step.op is ops.sqrt

    def through_dense(self, step: Instruction, upstream: tuple[int, ...]) -> None:
        self.write_gradient(instructions.DENSE_GRAD, step, upstream)
        columns = [i for i, x in enumerate(step.inputs) if x in self.on_path]
        if columns:
            inputs = step.inputs[columns[0] : columns[-1] + 1]
            outputs = tuple(self.tape.register() for _ in inputs)
            back = Instruction(instructions.DENSE_BACK, outputs, upstream, weights=step.weights)
            self.tape.steps.append(back._replace(first_column=columns[0]))
            for x, gradient in zip(inputs, outputs):
                self.flow(x, gradient, self.one)

    def write_gradient(self, op: Op, step: Instruction, upstream: tuple[int, ...]) -> None:
        if not self.on_path.isdisjoint(chain(*step.weights)):
            inputs = step.inputs + upstream
            self.tape.steps.append(Instruction(op, (), inputs, weights=step.weights))

    def flow(self, x: int, upstream: int, local: int) -> None:
        """Note that x's gradient gains upstream × local."""
        if x not in self.on_path or self.zero in (upstream, local):
            return
        if local in self.switches:  # as for ReLU: choose instead of multiplying
            condition, *sides = self.switches[local]
            sides = [upstream if side == self.one else side for side in sides]
            upstream, local = self.emit(ops.where, (condition, *sides)), self.one
        if x in self.tape.parameters:
            self.tape.steps.append(Instruction(ACCUMULATE, (), (upstream, local), weights=((x,),)))
        else:
            self.flows[x].append((upstream, local))

    def gradient(self, x: int) -> int:
        """Write the steps that add up all that flows into x."""
        flows = self.flows.pop(x, [])
        if len(flows) == 1:
            return self.emit(ops.chain, flows[0])
        plain = [upstream for upstream, local in flows if local == self.one]
        products = [flow for flow in flows if flow[1] != self.one]
        if len(plain) > 1:
            plain = [self.tape.emit(SUM if len(plain) > 2 else ops.add, tuple(plain))]
        start = plain[0] if plain else self.zero
        return self.tape.emit(CHAIN_SUM, (*chain(*zip(*products)), start)) if products else start

    def emit(self, op: Op, inputs: tuple[int, ...]) -> int:
        """The register holding op(inputs), writing a step only if there is work to do."""
        if op in _UNCHANGED_BY_ONE and inputs[1] == self.one:
            return inputs[0]
        if max(inputs) < 0:
            numbers = [self.tape.constants[x] for x in inputs]
            try:
                return self.tape.constant(op.forward(*numbers))
            except messages.EXPLAINED:
                return self.tape.constant(ieee.result(op, numbers))
        if op is ops.div and inputs[0] in self.negated:  # a softmax divides many by one total
            inputs = self.negated[inputs[0]], self.emit(ops.neg, inputs[1:])
        if (op, inputs) not in self.made:
            out = self.made[op, inputs] = self.tape.emit(op, inputs)
            if op is ops.where and {*inputs[1:]} == {self.zero, self.one}:
                self.switches[out] = inputs
            elif op is ops.neg:
                self.negated[out] = inputs[0]
        return self.made[op, inputs]

    def register_of(self, x: Any) -> int:
        return x.register if isinstance(x, _RegisterValue) else self.tape.constant(x)


class _RegisterValue(Value):
    """A register that acts as a Value, so that a derivative rule can compute with it."""

    __slots__ = ("register", "writer")

    def __init__(self, register: int, writer: Differentiator) -> None:
        self.register, self.writer = register, writer

    def _apply(self, op: Op, *operands: Any) -> Value:
        writer = self.writer
        return _RegisterValue(writer.emit(op, tuple(map(writer.register_of, operands))), writer)
