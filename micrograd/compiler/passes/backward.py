"""Appends the backward pass to the tape, as more ordinary steps.

The local derivatives come from each Op's own rule, run on stand-ins that write steps. Only
the instructions that stand for many dots or takes at once have a backward form of their own.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any

from micrograd import ops
from micrograd._support import ieee, messages
from micrograd.compiler import tape as instructions
from micrograd.compiler.tape import ACCUMULATE, CHAIN_SUM, DENSE, LOOKUP, SUM, Instruction, Tape
from micrograd.engine import Value
from micrograd.ops import Op


def append_backward(tape: Tape, wanted: Iterable[int]) -> list[int]:
    """Differentiate the tape's first output with respect to the `wanted` registers.

    Parameters' gradients are added up by the new steps. Inputs' gradients are left in the
    registers that this returns. Nothing is computed that the wanted gradients do not need.
    """
    wanted = list(wanted)
    tape.learned = frozenset(wanted) - tape.frozen
    backward = _Backward(tape)
    tape.seed = tape.register()
    backward.flow(tape.outputs[0], tape.seed, backward.one)
    for step in tape.steps[::-1]:
        if not backward.flows.keys().isdisjoint(step.outputs):
            backward.through(step)
    return [backward.gradient(x) for x in wanted if x not in tape.parameters]


class _Backward:
    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self.zero, self.one = tape.constant(0.0), tape.constant(1.0)
        self.flows: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # upstream, local
        self.made: dict[tuple[Op, tuple[int, ...]], int] = {}
        self.switches: dict[int, tuple[int, ...]] = {}  # locals that are either 0 or 1
        self.negated: dict[int, int] = {}  # x, for each register that holds -x

        self.on_path = set(tape.learned)
        for step in tape.steps:
            if not self.on_path.isdisjoint(chain(step.inputs, *step.weights)):
                self.on_path.update(out for out in step.outputs if out not in tape.frozen)

    def through(self, step: Instruction) -> None:
        upstream = tuple(map(self.gradient, step.outputs))
        if step.op is DENSE:
            self.through_dense(step, upstream)
        elif step.op is LOOKUP:
            self.write_gradient(instructions.LOOKUP_GRAD, step, upstream)
        else:
            symbols = [_Symbol(register, self) for register in step.outputs + step.inputs]
            for x, local in zip(step.inputs, step.op.derivatives(*symbols)):
                self.flow(x, upstream[0], self.register_of(local))

    def through_dense(self, step: Instruction, upstream: tuple[int, ...]) -> None:
        self.write_gradient(instructions.DENSE_GRAD, step, upstream)
        columns = [i for i, x in enumerate(step.inputs) if x in self.on_path]
        if columns:
            inputs = step.inputs[columns[0] : columns[-1] + 1]
            outputs = tuple(self.tape.register() for _ in inputs)
            self.tape.steps.append(
                Instruction(
                    instructions.DENSE_BACK, outputs, upstream, False, step.weights, columns[0]
                )
            )
            for x, gradient in zip(inputs, outputs):
                self.flow(x, gradient, self.one)

    def write_gradient(self, op: Op, step: Instruction, upstream: tuple[int, ...]) -> None:
        if not self.on_path.isdisjoint(chain(*step.weights)):
            self.tape.steps.append(
                Instruction(op, (), step.inputs + upstream, weights=step.weights)
            )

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
        plain = [upstream for upstream, local in flows if local == self.one]
        products = [flow for flow in flows if flow[1] != self.one]
        if len(plain) > 1:
            plain = [self.tape.emit(SUM if len(plain) > 2 else ops.add, *plain)]
        start = plain[0] if plain else self.zero
        if len(products) == 1 and not plain:
            return self.emit(ops.chain, products[0])
        return self.tape.emit(CHAIN_SUM, *chain(*zip(*products)), start) if products else start

    def emit(self, op: Op, inputs: tuple[int, ...]) -> int:
        """The register holding op(inputs), writing a step only if there is work to do."""
        if max(inputs) < 0:
            numbers = [self.tape.constants[x] for x in inputs]
            try:
                return self.tape.constant(op.forward(*numbers))
            except messages.EXPLAINED:
                return self.tape.constant(ieee.result(op, numbers))
        if op in (ops.power, ops.fixed_power, ops.mul, ops.chain) and inputs[1] == self.one:
            return inputs[0]
        if op is ops.div and inputs[0] in self.negated:  # a softmax divides many by one total
            inputs = self.negated[inputs[0]], self.emit(ops.neg, inputs[1:])
        if (op, inputs) not in self.made:
            out = self.made[op, inputs] = self.tape.emit(op, *inputs)
            if op is ops.where and {*inputs[1:]} == {self.zero, self.one}:
                self.switches[out] = inputs
            elif op is ops.neg:
                self.negated[out] = inputs[0]
        return self.made[op, inputs]

    def register_of(self, x: Any) -> int:
        return x.register if isinstance(x, _Symbol) else self.tape.constant(x)


class _Symbol(Value):
    """A register, dressed as a Value so that a derivative rule can compute with it."""

    __slots__ = ("backward_pass", "register")

    def __init__(self, register: int, backward_pass: _Backward) -> None:
        self.register, self.backward_pass = register, backward_pass

    def _apply(self, op: Op, *operands: Any) -> Value:
        writer = self.backward_pass
        return _Symbol(writer.emit(op, tuple(map(writer.register_of, operands))), writer)
