"""Decodes assembled code as the interpreter will, before it does.

Native code checks no bounds, so a slip in the encoding would be a crash or a wrong number.
Here it is an exception.
"""

import numpy as np

from micrograd import ops
from micrograd._shared.array_types import Indices
from micrograd.compiler import tape
from micrograd.compiler.runners.native.interpreter import ARITY, HEADER, OPCODES, WITH_WEIGHTS
from micrograd.compiler.runners.native.placement import PANEL
from micrograd.compiler.runners.native.tiles import FIRST_INPUT_SLOT, Code
from micrograd.ops import Op

_OPS = {opcode: op for (op, _), opcode in OPCODES.items()}


def verify(code: Code, input_count: int, memory_size: int, weight_count: int) -> None:
    _require(code.width in (1, tape.WIDE), "a tile of a width that has no interpreter")
    _require((FIRST_INPUT_SLOT + input_count) * code.width <= memory_size, "no room for its inputs")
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
    if op is ops.dot or op is tape.CHAIN_SUM:
        return inputs >= 3 and inputs % 2 == 1
    return inputs == ARITY[op] if op in ARITY else inputs >= 2


def _reach(op: Op, outputs: int, inputs: int, columns: int) -> int:
    """How far past its offset the step goes in the weights; 0 if its sizes make no sense."""
    if op is tape.DENSE:
        return outputs * columns if outputs % PANEL == 0 and inputs == columns else 0
    if op is tape.DENSE_BACK:
        fits = outputs > 0 and outputs % PANEL == 0 and inputs % PANEL == 0
        return (inputs - PANEL) * columns + outputs * PANEL if fits else 0
    if op is tape.DENSE_GRAD:
        rows = inputs - columns
        return rows * columns if outputs == 0 and rows % PANEL == 0 else 0
    return columns if (outputs, inputs) == ((1, 1) if op is tape.LOOKUP else (0, 2)) else 0


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise RuntimeError(
            f"The compiler made a program with {problem}, and did not run it. This is a bug in "
            "micrograd: please report it. MICROGRAD_BACKEND=numpy avoids this code."
        )
