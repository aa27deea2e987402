"""Moves one tile of examples into memory, and runs the code on it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from micrograd._shared.array_types import Array, Indices
from micrograd.compiler.runners.native.compilation import inlined, native
from micrograd.compiler.runners.native.interpreter import FAULT_SLOT, execute
from micrograd.compiler.tape import WIDE

SEED_SLOT = FAULT_SLOT + 1
FIRST_INPUT_SLOT = SEED_SLOT + 1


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
    if code.width == WIDE:
        _load_lanes(WIDE, memory, X, Y, order, first, stop, seed)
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
