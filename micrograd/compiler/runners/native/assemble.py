"""Gives every register a slot of memory, and encodes the steps as integers.

A slot holds one number for each example of a tile. The code is a series of groups, ended by
zeros. Each has a header (opcode, words in the body, outputs per step, inputs per step), then for
each step its output slots, its input slots and, if it has weights, their offset and row length.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np

from micrograd._shared.array_types import Array, Indices
from micrograd.compiler.passes.schedule import schedule
from micrograd.compiler.runners.native.interpreter import HEADER, OPCODES
from micrograd.compiler.runners.native.placement import PANEL, Placement
from micrograd.compiler.runners.native.tiles import FIRST_INPUT_SLOT, SEED_SLOT, Code
from micrograd.compiler.runners.native.verify import verify
from micrograd.compiler.tape import ACCUMULATE, DENSE, DENSE_GRAD, MATRIX_STEPS, Instruction, Tape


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
    placement = Placement(tape, spare_parameters)
    gradient_slots: defaultdict[int, int] = defaultdict(slots.new)
    words: list[int] = []
    cost = tape.input_count * width

    def encode(step: Instruction) -> tuple[tuple[list[int], ...], list[int]]:
        """What the steps under one header must agree on, and this step's words."""
        nonlocal cost
        outputs, inputs = slots.assign(step)
        op, weights, matrix = step.op, step.weights, []
        if op is ACCUMULATE:  # lanes are summed once a batch, not once a tile
            outputs = [gradient_slots[weights[0][0]]]
        elif op in MATRIX_STEPS:  # these work on whole panels
            outputs += [slots.scrap] * (-len(outputs) % PANEL)
            inputs += [slots.of[zero]] * (0 if op is DENSE else -len(weights) % PANEL)
            matrix = [placement.place(weights, PANEL) + step.first_column * PANEL, len(weights[0])]
            cost += len(weights) * len(weights[0]) * (1 + width) // 8
        elif weights:
            matrix = [placement.place(weights, 1), len(weights[0])]
        header = [OPCODES[op, step.checked], len(outputs), len(inputs)]
        shared = matrix if op is DENSE_GRAD else []  # several steps may add to it at once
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

        self.end = FIRST_INPUT_SLOT * width
        self.free: list[int] = []
        self.parameters = [p for p in tape.parameters if self.reads_left[p]]
        for register in (*range(tape.input_count), *tape.constants, *self.parameters):
            self.of[register] = self.new()
            self.reads_left[register] += 1  # so that it is never taken back
        if tape.seed is not None:
            self.of[tape.seed] = SEED_SLOT * width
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
