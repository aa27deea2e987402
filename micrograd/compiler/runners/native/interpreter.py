"""The interpreter: one loop that reads a group's opcode and runs that code over its steps."""

import math
from collections.abc import Callable
from inspect import signature
from typing import Any

from numba import types
from numba.extending import intrinsic

from micrograd import ops
from micrograd.compiler import tape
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
    jump,
    loop,
    rarely,
    vector,
)
from micrograd.compiler.runners.native.operands import Operands
from micrograd.ops import Op

WIDE = 8  # examples in a tile, unless it holds just one
FAULT_SLOT = 0  # after a run, nan for each example on which a checked step was not finite
HEADER = 4

Kernel = Callable[[Operands], Expr | None]  # returns its result, if that is a single one


def _elementwise(function: Callable[..., Expr]) -> Kernel:
    arity = len(signature(function).parameters)
    return lambda step: function(*map(step.read, range(arity)))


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
    for i, g in zip(_indices(step, size)[1], step.read(1).lanes()):
        step.gradients[offset + i] += g


_WITH_WEIGHTS: dict[Op, Kernel] = {
    tape.DENSE: dense.dense,
    tape.DENSE_BACK: dense.dense_back,
    tape.DENSE_GRAD: dense.dense_grad,
    tape.LOOKUP: _lookup,
    tape.LOOKUP_GRAD: _lookup_grad,
}
_KERNELS: dict[Op, Kernel] = {
    **{op: _elementwise(function) for op, function in ELEMENTWISE.items()},
    **_WITH_WEIGHTS,
    ops.dot: _dot,
    ops.take: _take,
    tape.SUM: _sum,
    tape.CHAIN_SUM: _chain_sum,
    tape.ACCUMULATE: _accumulate,
}
_VARIANTS = [(op, False) for op in _KERNELS] + [
    (op, True) for op in _KERNELS if op in tape.CAN_FAIL
]
OPCODES = {variant: opcode for opcode, variant in enumerate(_VARIANTS, 1)}


def _write_interpreter(width: int, words: Pointer, arrays: list[Pointer]) -> None:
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
        outputs_each = output_count if op in _WITH_WEIGHTS else output_count.like(1)
        with loop(length, outputs_each + input_count + 2 * (op in _WITH_WEIGHTS)) as at:
            outputs = header + HEADER + at
            slots = outputs, outputs_each, outputs + outputs_each, input_count
            step = Operands(width, memory, weights, gradients, *slots)
            result = _KERNELS[op](step)
            if result is not None:
                step.write(0, result)
                if checked:
                    fault.value += result - result  # 0 if finite, else nan
        builder.branch(dispatch)

    builder.position_at_end(end)
    memory[FAULT_SLOT * width] = fault.value


@intrinsic  # type: ignore[untyped-decorator]
def _interpret(_: Any, width: Any, words: Any, memory: Any, weights: Any, gradients: Any) -> Any:
    def write(context: Any, builder: Any, call: Any, values: Any) -> None:
        code, arrays = Pointer(builder, values[1], I32), values[2:]
        with builder.if_else(Expr(builder, values[0]).equals(1).value) as branches:
            for branch, lanes in zip(branches, (1, WIDE)):
                with branch:
                    _write_interpreter(lanes, code, [Pointer(builder, a, F64) for a in arrays])

    return types.void(width, words, memory, weights, gradients), write


@separately(types.int64, types.CPointer(types.int32), *[types.CPointer(types.float64)] * 3)
def execute(width: int, words: Any, memory: Any, weights: Any, gradients: Any) -> None:
    """Run assembled code on one tile of `width` examples: 1 or WIDE."""
    _interpret(width, words, memory, weights, gradients)
