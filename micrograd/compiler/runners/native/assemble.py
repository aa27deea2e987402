"""Gives every register a slot and every parameter a place, and encodes the steps as integers.

A slot holds one number for each example of a tile. The code is a series of groups, ended by
zeros. Each has a header (opcode, words in the body, outputs per step, inputs per step), then for
each step its output slots, its input slots and, if it has weights, their offset and row length.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np

from micrograd import ops
from micrograd._shared.array_types import Array, Indices
from micrograd.compiler import tape as kinds
from micrograd.compiler.passes.lower import schedule
from micrograd.compiler.runners.native import interpreter
from micrograd.compiler.runners.native.instructions import ARITY, PANEL, WITH_WEIGHTS
from micrograd.compiler.runners.native.interpreter import HEADER, LINE, OPCODES, Code
from micrograd.compiler.tape import Instruction, Matrix, Tape
from micrograd.ops import Op

_OPS = {opcode: op for (op, _), opcode in OPCODES.items()}


@dataclass
class Program:
    code: Code
    memory: Array  # the slots as they start, with the constants filled in
    sources: Indices  # the parameter at each offset of the weights
    homes: Indices  # the offset of each parameter
    cost: int  # roughly, processor cycles for one tile


def assemble(tape: Tape, width: int, spare_parameters: int = 0) -> Program:
    """Encode `tape` for tiles of `width` examples."""
    zero = tape.constant(0.0)
    groups = schedule(tape)
    slots = _Slots(tape, width)
    placement = _Placement(tape, spare_parameters)
    gradient_slots: defaultdict[int, int] = defaultdict(slots.new)
    words: list[int] = []
    cost = tape.input_count * width

    def encode(step: Instruction) -> tuple[tuple[list[int], ...], list[int]]:
        """What the steps under one header must agree on, and this step's words."""
        nonlocal cost
        outputs, inputs = slots.assign(step)
        op, weights, matrix = step.op, step.weights, []
        if op is kinds.ACCUMULATE:  # lanes are summed once a batch, not once a tile
            outputs = [gradient_slots[weights[0][0]]]
        elif op in kinds.MATRIX_STEPS:  # these work on whole panels
            outputs += [slots.scrap] * (-len(outputs) % PANEL)
            inputs += [slots.of[zero]] * (0 if op is kinds.DENSE else -len(weights) % PANEL)
            matrix = [placement.place(weights, PANEL) + step.first_column * PANEL, len(weights[0])]
            cost += len(weights) * len(weights[0]) * (1 + width) // 8
        elif weights:
            matrix = [placement.place(weights, 1), len(weights[0])]
        header = [OPCODES[op, step.checked], len(outputs), len(inputs)]
        shared = matrix if op is kinds.DENSE_GRAD else []  # several steps may add to it at once
        return (header, shared), outputs + inputs + matrix

    for group in groups:
        # Steps in one group may still need different headers, so the group is split into runs.
        for ((opcode, *counts), _), run in groupby(map(encode, group), itemgetter(0)):
            body = [word for _, encoded in run for word in encoded]
            words += [opcode, len(body), *counts, *body]
    cost += len(words)

    sources, homes = placement.finish()
    memory = np.zeros((slots.end // width, width))
    for register, number in tape.constants.items():
        memory[slots.of[register] // width] = number

    def with_homes(slot_of: dict[int, int]) -> Indices:
        return np.array([[*slot_of.values()], homes[placement.number[[*slot_of]]]], np.int64)

    code = Code(
        words=np.array(words + [0] * HEADER, np.int32),
        width=width,
        outputs=np.array([slots.of[y] for y in tape.outputs], np.int64),
        parameters=with_homes({p: slots.of[p] for p in slots.parameters}),
        gradients=with_homes(gradient_slots),
    )
    verify(code, tape.input_count, memory.size, len(sources))
    return Program(code, memory.ravel(), sources, homes, cost)


class _Slots:
    """Hands out slots, as offsets into memory, and takes each back after its last read."""

    def __init__(self, tape: Tape, width: int) -> None:
        self.width = width
        self.of = tape.table(-1)
        self.reads_left = tape.table(0)
        for step in tape.steps:
            for x in step.inputs:
                self.reads_left[x] += 1
        for y in tape.outputs:
            self.reads_left[y] += 1

        self.end = interpreter.FIRST_INPUT_SLOT * width
        self.free: list[int] = []
        self.parameters = [p for p in tape.parameters if self.reads_left[p]]
        for register in (*range(tape.input_count), *tape.constants, *self.parameters):
            self.of[register] = self.new()
            self.reads_left[register] += 1  # so that it is never taken back
        if tape.seed is not None:
            self.of[tape.seed] = interpreter.SEED_SLOT * width
            self.reads_left[tape.seed] += 1
        self.scrap = self.new()

    def new(self) -> int:
        self.end += self.width
        return self.end - self.width

    def assign(self, step: Instruction) -> tuple[list[int], list[int]]:
        """The slots of the step's outputs and inputs."""
        of, free, reads_left = self.of, self.free, self.reads_left
        inputs, done = [], []
        for x in step.inputs:
            inputs.append(of[x])
            reads_left[x] -= 1
            if not reads_left[x]:
                done.append(of[x])
        if not step.weights:  # it reads everything before it writes, so it can work in place
            free += done
        outputs = []
        for y in step.outputs:
            of[y] = (free.pop() if free else self.new()) if reads_left[y] else self.scrap
            outputs.append(of[y])
        if step.weights:
            free += done
        return outputs, inputs


class _Placement:
    """Matrices get a block each, in the order the dense kernels read them.

    A parameter that sits in several matrices has a home in the first and copies in the rest.
    Parameters are numbered as in `tape.parameters`; `spare` more may follow that the tape
    does not use.
    """

    def __init__(self, tape: Tape, spare: int = 0) -> None:
        self.count = len(tape.parameters) + spare
        self.number = np.zeros(tape.size, np.int64)  # of the parameter in each register
        self.number[list(tape.parameters)] = np.arange(len(tape.parameters))
        self._blocks: list[Indices] = []
        self._size = 0
        self._offsets: dict[tuple[Matrix, int], int] = {}

    def place(self, matrix: Matrix, panel: int) -> int:
        """The offset of `matrix`, stored as [row // panel][column][row % panel]."""
        offset = self._offsets.setdefault((matrix, panel), self._size)
        if offset == self._size:
            rows = self.number[np.array(matrix)]
            rows = np.pad(rows, ((0, -len(rows) % panel), (0, 0)), constant_values=self.count)
            self._append(rows.reshape(-1, panel, rows.shape[1]).transpose(0, 2, 1).ravel())
        return offset

    def finish(self) -> tuple[Indices, Indices]:
        """The parameter at each offset (`count` for padding), and each parameter's home."""
        placed = np.zeros(self.count + 1, bool)
        for block in self._blocks:
            placed[block] = True
        self._append(np.flatnonzero(~placed[:-1]))
        self._append(np.full(PANEL * PANEL, self.count))  # DENSE_BACK reads whole blocks
        sources = np.concatenate(self._blocks)
        return sources, np.unique(sources, return_index=True)[1][:-1]

    def _append(self, numbers: Indices) -> None:
        block = np.append(numbers, [self.count] * (-len(numbers) % LINE)).astype(np.int64)
        self._blocks.append(block)
        self._size += len(block)


def verify(code: Code, input_count: int, memory_size: int, weight_count: int) -> None:
    """Decode the code as the interpreter will, before it does.

    Native code checks no bounds, so a slip in the encoding would be a crash or a wrong number.
    """
    _require(code.width in (1, kinds.WIDE), "a tile of a width that has no interpreter")
    inputs_end = (interpreter.FIRST_INPUT_SLOT + input_count) * code.width
    _require(inputs_end <= memory_size, "no room for its inputs")
    stepped = _decode(code.words, weight_count)
    slots = np.concatenate([stepped, code.outputs, code.parameters[0], code.gradients[0]])
    whole = (slots >= 0) & (slots <= memory_size - code.width) & (slots % code.width == 0)
    _require(bool(whole.all()), "a slot that is not in its memory")
    homes = np.concatenate([code.parameters[1], code.gradients[1]])
    _require(bool(((homes >= 0) & (homes < weight_count)).all()), "a parameter out of bounds")


def _decode(encoded: np.ndarray, weight_count: int) -> Indices:
    """Check every header and every use of the weights. Returns the words that name slots."""
    words, at = encoded.tolist(), 0
    headers: list[int] = []
    matrices: list[int] = []  # where the words that describe one are
    while True:
        _require(at + HEADER <= len(words), "no end")
        opcode, length, outputs, inputs = words[at : at + HEADER]
        headers.append(at)
        at += HEADER
        if opcode == 0:
            break
        _require(opcode in _OPS, "an unknown opcode")
        op = _OPS[opcode]
        stride = outputs + inputs + (2 if op in WITH_WEIGHTS else 0)
        _require(outputs >= 0 and inputs > 0, "a step with no inputs")
        _require(0 < length <= len(words) - at and length % stride == 0, "a group of broken steps")
        if op in WITH_WEIGHTS:
            for end in range(at + stride, at + length + 1, stride):
                offset, columns = words[end - 2 : end]
                reach = _reach(op, outputs, inputs, columns)
                _require(0 < columns <= weight_count and reach > 0, "a step unlike its matrix")
                _require(0 <= offset <= weight_count - reach, "a matrix out of bounds")
                matrices += end - 2, end - 1
        else:
            _require(outputs == 1 and _takes(op, inputs), "a step with the wrong operands")
        at += length
    _require(at == len(words), "words after its end")
    return np.delete(encoded, np.append(np.add.outer(headers, range(HEADER)), matrices).astype(int))


def _takes(op: Op, inputs: int) -> bool:
    if op is ops.dot or op is kinds.CHAIN_SUM:
        return inputs >= 3 and inputs % 2 == 1
    return inputs == ARITY[op] if op in ARITY else inputs >= 2


def _reach(op: Op, outputs: int, inputs: int, columns: int) -> int:
    """How far past its offset the step goes in the weights; 0 if its sizes make no sense."""
    if op is kinds.DENSE:
        return outputs * columns if outputs % PANEL == 0 and inputs == columns else 0
    if op is kinds.DENSE_BACK:
        fits = outputs > 0 and outputs % PANEL == 0 and inputs % PANEL == 0
        return (inputs - PANEL) * columns + outputs * PANEL if fits else 0
    if op is kinds.DENSE_GRAD:
        rows = inputs - columns
        return rows * columns if outputs == 0 and rows % PANEL == 0 else 0
    return columns if (outputs, inputs) == ((1, 1) if op is kinds.LOOKUP else (0, 2)) else 0


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise RuntimeError(
            f"The compiler made a program with {problem}, and did not run it. This is a bug in "
            "micrograd: please report it. MICROGRAD_BACKEND=numpy avoids this code."
        )
