"""The interpreter: one loop that reads a group's opcode and runs that code over its steps.

It works on one tile of examples at a time, which the functions after `Code` move into its memory.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from micrograd import ops
from micrograd._shared.array_types import Array, Indices
from micrograd.compiler import tape
from micrograd.compiler.runners.native import emitter, instructions
from micrograd.compiler.runners.native.compilation import inlined, native, separately
from micrograd.compiler.runners.native.emitter import Expr, Pointer, Variable
from micrograd.compiler.runners.native.instructions import KERNELS, Operands, SideBySide

FAULT_SLOT = 0  # after a run, 1 for each example on which eager mode raises
SEED_SLOT = FAULT_SLOT + 1
FIRST_INPUT_SLOT = SEED_SLOT + 1
LINE = 8  # floats in a cache line
HEADER = 4

# Common or costly enough to be worth gathering into vectors: see SideBySide.
_GATHERED = frozenset(
    (ops.add, ops.sub, ops.mul, ops.chain, ops.div, ops.maximum, ops.where, ops.relu)
    + (ops.exp, ops.tanh, ops.sigmoid, ops.dot, tape.SUM, tape.CHAIN_SUM, tape.DENSE_GRAD)
)
_VARIANTS = [(op, False) for op in KERNELS] + [(op, True) for op in KERNELS if op in tape.CAN_FAIL]
OPCODES = {variant: opcode for opcode, variant in enumerate(_VARIANTS, 1)}


def _write_interpreter(width: int, careful: Expr, words: Pointer, arrays: list[Pointer]) -> None:
    builder, (memory, weights, gradients) = words.builder, arrays
    position = Variable(Expr(builder, emitter.I64(0)))
    fault = Variable(memory.load(0, width).like(0.0))
    dispatch, end = builder.append_basic_block(), builder.append_basic_block()
    builder.branch(dispatch)
    builder.position_at_end(dispatch)
    header = words + position.value
    length, output_count, input_count = header[1], header[2], header[3]
    position.value += length + HEADER
    cases = [builder.append_basic_block() for _ in OPCODES]
    emitter.jump(header[0], [end, *cases])

    for (op, checked), case in zip(OPCODES, cases):
        builder.position_at_end(case)
        has_weights = op in instructions.WITH_WEIGHTS
        outputs_each = output_count if has_weights else output_count.like(1)
        stride = outputs_each + input_count + (2 if has_weights else 0)
        at_once = 4 if width == 1 and op in _GATHERED else 1
        for at, *others in emitter.in_blocks(length, stride, at_once):
            outputs = header + HEADER + at
            slots = outputs, outputs_each, outputs + outputs_each, input_count
            view = width, memory, weights, gradients, *slots, careful, fault if checked else None
            distances = [stride * k for k in range(1 + len(others))]
            step = SideBySide(*view, distances) if others else Operands(*view)
            result = KERNELS[op](step)
            if result is not None:
                step.write(0, result)
        builder.branch(dispatch)

    builder.position_at_end(end)
    memory[FAULT_SLOT * width] = fault.value


@intrinsic  # type: ignore[untyped-decorator]
def _interpret(_: Any, arguments: Any) -> Any:
    def write(context: Any, builder: Any, call: Any, values: Any) -> None:
        width, careful, words, *floats = cgutils.unpack_tuple(builder, values[0])
        code = Pointer(builder, words, emitter.I32)
        arrays = [Pointer(builder, a, emitter.F64) for a in floats]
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


class Code(NamedTuple):
    """An assembled tape. Slots are given as offsets into memory."""

    words: NDArray[np.int32]
    width: int
    outputs: Indices
    parameters: Indices  # two rows: the slots that hold a parameter, and its home in the weights
    gradients: Indices  # likewise for the slots that add up a parameter's gradient


@native
def spread_parameters(code: Code, memory: Array, weights: Array) -> None:
    """Give each example the parameters that are used outside a matrix."""
    for i in range(code.parameters.shape[1]):
        slot, weight = code.parameters[0, i], weights[code.parameters[1, i]]
        for lane in range(code.width):
            memory[np.uint64(slot + lane)] = weight


@native
def clear_gradients(code: Code, memory: Array, gradients: Array) -> None:
    for i in range(len(gradients)):
        gradients[i] = 0.0
    for i in range(code.gradients.shape[1]):
        for lane in range(code.width):
            memory[np.uint64(code.gradients[0, i] + lane)] = 0.0


@native
def collect_gradients(code: Code, memory: Array, gradients: Array) -> None:
    for i in range(code.gradients.shape[1]):
        slot, total = code.gradients[0, i], 0.0
        for lane in range(code.width):
            total += memory[np.uint64(slot + lane)]
        gradients[code.gradients[1, i]] += total


@native
def load_tile(
    code: Code, memory: Array, X: Array, Y: Array, order: Indices, first: int, stop: int,
    seed: float,
) -> None:  # fmt: skip
    """Load the examples from `first` on, counted in `order` unless that is empty.

    Lanes past `stop` repeat the last example, with a seed of 0 so that they add no gradient.
    """
    if code.width == tape.WIDE:
        _load_lanes(tape.WIDE, memory, X, Y, order, first, stop, seed)
    else:
        _load_lanes(1, memory, X, Y, order, first, stop, seed)


@inlined
def _load_lanes(
    width: int, memory: Array, X: Array, Y: Array, order: Indices, first: int, stop: int,
    seed: float,
) -> None:  # fmt: skip
    for lane in range(width):
        memory[SEED_SLOT * width + lane] = seed if first + lane < stop else 0.0
        place = np.uint64(min(first + lane, stop - 1))
        row = np.uint64(order[place]) if len(order) else place
        slot, stride = np.uint64(FIRST_INPUT_SLOT * width + lane), np.uint64(width)
        for i in range(X.shape[1]):
            memory[slot] = X[row, i]
            slot += stride
        for i in range(Y.shape[1]):
            memory[slot] = Y[row, i]
            slot += stride


@native
def run_tile(code: Code, memory: Array, weights: Array, gradients: Array, careful: int) -> None:
    execute(code.width, careful, code.words.ctypes, memory.ctypes, weights.ctypes, gradients.ctypes)


@native
def faulted(code: Code, memory: Array, lane: int) -> bool:
    return bool(memory[FAULT_SLOT * code.width + lane])
