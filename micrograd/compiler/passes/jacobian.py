"""A whole Jacobian from one tape, by running it with one direction of movement as each example.

Moving one input gives one column. Inputs that never affect the same output move together, which
saves runs. With fewer outputs than inputs, it works backwards and finds rows instead.
"""

from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from micrograd._shared.array_types import Array, Indices
from micrograd.compiler.passes.backward import Differentiator
from micrograd.compiler.tape import Instruction, Tape


class Jacobian(NamedTuple):
    tape: Tape  # its inputs are a direction, and then those of the original
    directions: Array  # one for each example
    shape: tuple[int, int]
    entries: tuple[Indices, Indices]  # the places in the matrix that may be other than 0
    sources: tuple[Indices, Indices]  # where in the tape's results each of those is

    def matrix(self, results: Array) -> Array:
        matrix = np.zeros(self.shape)
        matrix[self.entries] = results[self.sources]
        return matrix


def gradient_of(traced: Tape, count: int) -> Tape:
    """A tape whose outputs are the gradient of `traced` for its first `count` inputs."""
    tape = traced.copy()
    seed = [(tape.outputs[0], tape.constant(1.0))]
    tape.outputs = Differentiator(tape, range(count), twice=True).backward(seed)
    return tape


def jacobian_of(traced: Tape, count: int) -> Jacobian:
    """The derivatives of all the outputs by the first `count` inputs, in the fewest passes."""
    tape = traced.copy()
    shape = len(tape.outputs), count
    pattern = _dependence(tape, count)
    forward = count <= len(tape.outputs)
    if not forward:
        pattern = pattern.T
    groups = _independent_columns(pattern)
    rows, columns = pattern.nonzero()
    directions = np.equal.outer(range(max(groups, default=0) + 1), groups).astype(float)

    direction = _prepend_inputs(tape, len(groups))
    differentiator = Differentiator(tape, range(len(groups), len(groups) + count))
    if forward:
        tape.outputs = differentiator.forward(direction)
    else:
        tape.outputs = differentiator.backward(zip(tape.outputs, direction))
    entries = (rows, columns) if forward else (columns, rows)
    return Jacobian(tape, directions, shape, entries, (np.array(groups, int)[columns], rows))


def _dependence(tape: Tape, count: int) -> NDArray[np.bool_]:
    """Which output depends on which input. A register's inputs are the bits of one integer."""
    bits = tape.table(0)
    bits[:count] = [1 << i for i in range(count)]
    for step in tape.steps:
        bits[step.outputs[0]] = reduce(or_, map(bits.__getitem__, step.inputs))
    size = -(-count // 8)
    packed = np.frombuffer(b"".join(bits[y].to_bytes(size, "little") for y in tape.outputs), "u1")
    return np.unpackbits(packed.reshape(-1, size), 1, count, "little").astype(bool)


def _independent_columns(pattern: NDArray[np.bool_]) -> list[int]:
    """A group for each column. Columns that share no row can be found in one and the same pass."""
    filled: list[int] = []  # for each group, its rows as the bits of one integer
    groups = []
    for column in np.packbits(pattern, axis=0).T:
        rows = int.from_bytes(column.tobytes())
        group = next((i for i, taken in enumerate(filled) if not taken & rows), len(filled))
        if group == len(filled):
            filled.append(0)
        filled[group] |= rows
        groups.append(group)
    return groups


def _prepend_inputs(tape: Tape, count: int) -> range:
    """Move every register up by `count`, and return the new inputs that come before them."""
    moved = [*range(count, count + tape.size), *range(-len(tape.constants), 0)].__getitem__
    tape.steps = [
        Instruction(op, (out + count,), tuple(map(moved, inputs)), checked)
        for op, (out,), inputs, checked, _, _ in tape.steps
    ]
    tape.outputs, tape.frozen = list(map(moved, tape.outputs)), set(map(moved, tape.frozen))
    tape.parameters = {moved(register): p for register, p in tape.parameters.items()}
    tape.input_count, tape.size = tape.input_count + count, tape.size + count
    return range(count)
