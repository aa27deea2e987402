"""The interpreter: one loop that reads a group's opcode and runs that code over its steps."""

import math
from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from micrograd import ops
from micrograd.compiler import tape
from micrograd.compiler.runners.faults import RAISES
from micrograd.compiler.runners.native import dense
from micrograd.compiler.runners.native.compilation import separately
from micrograd.compiler.runners.native.elementwise import ELEMENTWISE, chain
from micrograd.compiler.runners.native.emitter import (
    F64,
    I32,
    I64,
    Expr,
    Pointer,
    Variable,
    in_blocks,
    jump,
    loop,
    rarely,
    vector,
)
from micrograd.compiler.runners.native.operands import Operands, SideBySide
from micrograd.ops import Op

FAULT_SLOT = 0  # after a run, 1 for each example on which eager mode raises
HEADER = 4
ARITY = {op: len(signature(f).parameters) for op, f in ELEMENTWISE.items()} | {tape.ACCUMULATE: 2}

Kernel = Callable[[Operands], Expr | None]  # returns its result, if that is a single one


def _elementwise(op: Op, step: Operands) -> Expr:
    inputs = [step.read(i) for i in range(ARITY[op])]
    result = ELEMENTWISE[op](*inputs)
    if op in RAISES:
        step.fail_where(RAISES[op](result, *inputs))
    return result


def _sum(step: Operands) -> Expr:
    total = Variable(step.read(0))
    with loop(step.input_count - 1) as i:
        total.value += step.read(i + 1)
    return total.value


def _fold_products(step: Operands, add_product: Callable[[Expr, Expr, Expr], Expr]) -> Variable:
    n = step.input_count // 2
    total = Variable(step.read(n + n))
    with loop(n) as i:
        total.value = add_product(step.read(i), step.read(n + i), total.value)
    return total


def _dot(step: Operands) -> Expr:
    """Rounds each product as eager mode does, so that a*b - c is exactly 0 when it is there."""
    return _fold_products(step, lambda a, b, total: total + a * b).value


def _chain_sum(step: Operands) -> Expr:
    """Tries plain products first: 0 × inf, where they differ from chain, shows up as nan."""
    result = _fold_products(step, Expr.mul_add)
    with rarely(result.value.differs(result.value)):
        result.value = _fold_products(step, lambda a, b, total: total + chain(a, b)).value
    return result.value


def _accumulate(step: Operands) -> Expr:
    return step.memory.load(step.outputs[0], step.width) + chain(step.read(0), step.read(1))


def _indices(step: Operands, size: Expr) -> tuple[Expr, list[Expr]]:
    """Which lanes of the first input are valid indices, and the indices, with 0 for the rest."""
    index = step.read(0)
    in_range = (index >= 0.0) & (index < vector([size.to_float()] * step.width))
    valid = in_range & index.equals(index.call("floor"))
    step.fail_where(~valid)
    return valid, [lane.to_int() for lane in valid.choose(index, 0.0).lanes()]


def _take(step: Operands) -> Expr:
    valid, indices = _indices(step, step.input_count - 1)
    taken = [step.memory[step.inputs[i + 1] + lane] for lane, i in enumerate(indices)]
    return valid.choose(vector(taken), math.nan)


def _lookup(step: Operands) -> Expr:
    offset, size = step.matrix()
    valid, indices = _indices(step, size)
    return valid.choose(vector([step.weights[offset + i] for i in indices]), math.nan)


def _lookup_grad(step: Operands) -> None:
    offset, size = step.matrix()
    valid, indices = _indices(step, size)
    for i, g in zip(indices, valid.choose(step.read(1), 0.0).lanes()):
        step.gradients[offset + i] += g


WITH_WEIGHTS: dict[Op, Kernel] = {
    tape.DENSE: dense.dense,
    tape.DENSE_BACK: dense.dense_back,
    tape.DENSE_GRAD: dense.dense_grad,
    tape.LOOKUP: _lookup,
    tape.LOOKUP_GRAD: _lookup_grad,
}
_KERNELS: dict[Op, Kernel] = {
    **{op: partial(_elementwise, op) for op in ELEMENTWISE},
    **WITH_WEIGHTS,
    ops.dot: _dot,
    ops.take: _take,
    tape.SUM: _sum,
    tape.CHAIN_SUM: _chain_sum,
    tape.ACCUMULATE: _accumulate,
}
# Common or costly enough to be worth gathering into vectors: see SideBySide.
_GATHERED = frozenset(
    (ops.add, ops.sub, ops.mul, ops.chain, ops.div, ops.maximum, ops.where, ops.relu)
    + (ops.exp, ops.tanh, ops.sigmoid, ops.dot, tape.SUM, tape.CHAIN_SUM, tape.DENSE_GRAD)
)
_VARIANTS = [(op, False) for op in _KERNELS] + [
    (op, True) for op in _KERNELS if op in tape.CAN_FAIL
]
OPCODES = {variant: opcode for opcode, variant in enumerate(_VARIANTS, 1)}


def _write_interpreter(width: int, careful: Expr, words: Pointer, arrays: list[Pointer]) -> None:
    builder, (memory, weights, gradients) = words.builder, arrays
    position = Variable(Expr(builder, I64(0)))
    fault = Variable(memory.load(0, width).like(0.0))
    dispatch, end = builder.append_basic_block(), builder.append_basic_block()
    builder.branch(dispatch)
    builder.position_at_end(dispatch)
    header = words + position.value
    length, output_count, input_count = header[1], header[2], header[3]
    position.value += length + HEADER
    cases = [builder.append_basic_block() for _ in OPCODES]
    jump(header[0], [end, *cases])

    for (op, checked), case in zip(OPCODES, cases):
        builder.position_at_end(case)
        outputs_each = output_count if op in WITH_WEIGHTS else output_count.like(1)
        stride = outputs_each + input_count + (2 if op in WITH_WEIGHTS else 0)
        for at, *others in in_blocks(length, stride, 4 if width == 1 and op in _GATHERED else 1):
            outputs = header + HEADER + at
            slots = outputs, outputs_each, outputs + outputs_each, input_count
            view = width, memory, weights, gradients, *slots, careful, fault if checked else None
            distances = [stride * k for k in range(1 + len(others))]
            step = SideBySide(*view, distances) if others else Operands(*view)
            result = _KERNELS[op](step)
            if result is not None:
                step.write(0, result)
        builder.branch(dispatch)

    builder.position_at_end(end)
    memory[FAULT_SLOT * width] = fault.value


@intrinsic  # type: ignore[untyped-decorator]
def _interpret(_: Any, arguments: Any) -> Any:
    def write(context: Any, builder: Any, call: Any, values: Any) -> None:
        width, careful, words, *floats = cgutils.unpack_tuple(builder, values[0])
        code, arrays = Pointer(builder, words, I32), [Pointer(builder, a, F64) for a in floats]
        with builder.if_else(Expr(builder, width).equals(1).value) as branches:
            for branch, lanes in zip(branches, (1, tape.WIDE)):
                with branch:
                    _write_interpreter(lanes, Expr(builder, careful) > 0, code, arrays)

    return types.void(arguments), write


_FLOATS = types.CPointer(types.float64)


@separately(types.int64, types.int64, types.CPointer(types.int32), _FLOATS, _FLOATS, _FLOATS)
def execute(width: int, careful: int, words: Any, memory: Any, weights: Any, grads: Any) -> None:
    """Run assembled code on one tile of `width` examples: 1 or WIDE."""
    _interpret((width, careful, words, memory, weights, grads))
