"""Does a tape give eager mode's answer, to within rounding?"""

import copy
import math
import random
from collections.abc import Callable, Sequence

import numpy as np

from micrograd._shared.array_types import Array
from micrograd._support import ieee, messages
from micrograd.compiler.tape import Tape
from micrograd.engine import Value

ROUNDING = 2.0**-21  # a few times float32's, since eager mode may be given such numbers


def distinct_rows(tables: Sequence[Array]) -> list[int]:
    """The first row, and up to three that differ. The last column is usually the target."""
    target = tables[-1][:, -1] if tables[-1].size else np.zeros(1)
    rows = [0, int(target.argmax()), int(target.argmin()), *range(min(len(tables[0]), 100))]
    by_content: dict[bytes, int] = {}
    for row in rows:
        by_content.setdefault(b"".join(table[row].tobytes() for table in tables), row)
    return list(by_content.values())[:4]


def interpret(
    tape: Tape, inputs: Sequence[float], rounded: Callable[[float], float] = float
) -> list[float]:
    """The outputs of a traced tape on one example. Where eager mode raises, they are all nan."""
    memory = [0.0] * (tape.size + len(tape.constants))
    numbers = {register: p.data for register, p in tape.parameters.items()}
    for register, number in (*enumerate(inputs), *tape.constants.items(), *numbers.items()):
        memory[register] = rounded(float(number))
    for step in tape.steps:
        operands = [memory[x] for x in step.inputs]
        try:
            memory[step.outputs[0]] = rounded(step.op.forward(*operands))
        except messages.EXPLAINED:
            if step.checked:
                return [math.nan] * len(tape.outputs)
            memory[step.outputs[0]] = ieee.result(step.op, operands)
    return [memory[y] for y in tape.outputs]


def agrees(
    tape: Tape, inputs: Sequence[float], found: Sequence[float], expected: Sequence[float]
) -> bool:
    """True if what the tape `found` is as near to what was `expected` as rounding allows.

    That depends on the operands: a - b is uncertain by a rounding of a, however small the result.
    So the tape runs again with an error of that size in each number, to see how far it moves.
    """
    if len(found) != len(expected):
        return False
    with np.errstate(all="ignore"):
        gaps = np.where(np.isfinite(found), np.abs(np.subtract(found, expected)), 0.0)
        if (gaps <= ROUNDING * np.nan_to_num(np.abs(found))).all():
            return True
        error = random.Random(0).gauss

        def shaken(x: float) -> float:
            is_exact = abs(x) < 2**24 and x % 1 == 0  # as an index or an exponent must stay
            return x if is_exact else x * error(1.0, ROUNDING)

        runs = np.array([interpret(tape, inputs, shaken) for _ in range(4)])
        moved = np.nan_to_num(np.abs(runs - found), nan=math.inf).max(axis=0)
        return bool((gaps <= 16 * moved + ROUNDING * np.nan_to_num(np.abs(found))).all())


def agrees_at_other_weights(
    tape: Tape, inputs: Sequence[float], eager: Tape, draws: Sequence[float]
) -> bool:
    """Compare two tapes with every parameter moved a little. The real ones stay as they are."""
    shift = random.Random(0).uniform
    parameters = *tape.parameters.values(), *eager.parameters.values()
    moved = {id(p): Value(p.data + shift(0.01, 0.1)) for p in parameters}
    tape, eager = copy.copy(tape), copy.copy(eager)
    for each in tape, eager:
        each.parameters = {register: moved[id(p)] for register, p in each.parameters.items()}
    return agrees(tape, inputs, interpret(tape, inputs), interpret(eager, draws))
