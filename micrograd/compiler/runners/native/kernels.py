"""The native functions that Python calls. Importing this compiles them, or loads them."""

import math

from numba import types

from micrograd._shared.array_types import Array, Indices
from micrograd.compiler.runners.native import interpreter, steps
from micrograd.compiler.runners.native.compilation import entry_point
from micrograd.compiler.runners.native.interpreter import Code
from micrograd.compiler.runners.native.steps import Job

_INT, _INTS, _INT_ROWS = types.int64, types.int64[::1], types.int64[:, ::1]
_FLOATS, _ROWS, _PAGES = types.float64[::1], types.float64[:, ::1], types.float64[:, :, ::1]
_DATA = types.Array(types.float64, 2, "C", readonly=True)
_CODE = types.NamedTuple([types.int32[::1], _INT, _INTS, _INT_ROWS, _INT_ROWS], Code)
_JOB = types.NamedTuple(
    [_INTS, _INT, _ROWS, _ROWS, _ROWS, _PAGES, types.bool_[::1], _INT_ROWS, _INT, _FLOATS, _INTS],
    Job,
)


@entry_point(_CODE, _FLOATS, _FLOATS, _FLOATS, _DATA, _DATA, _ROWS, _INT, _INT)
def evaluate(
    code: Code, memory: Array, weights: Array, gradients: Array, X: Array, Y: Array,
    results: Array, first: int, stop: int,
) -> int:  # fmt: skip
    """Fill in the results of rows `first` to `stop`. Returns `stop`, or the first faulty row."""
    interpreter.spread_parameters(code, memory, weights)
    for start in range(first, stop, code.width):
        interpreter.load_tile(code, memory, X, Y, code.outputs[:0], start, stop, 1.0)
        for careful in range(2):
            interpreter.run_tile(code, memory, weights, gradients, careful)
            met_nan = False
            for lane in range(min(code.width, stop - start)):
                for i in range(len(code.outputs)):
                    results[start + lane, i] = memory[code.outputs[i] + lane]
                    met_nan |= math.isnan(results[start + lane, i])
            if not met_nan:
                break
        for lane in range(min(code.width, stop - start)):
            if interpreter.faulted(code, memory, lane):
                return start + lane
    return stop


@entry_point(_CODE, _FLOATS, _FLOATS, _FLOATS, _DATA, _DATA, _INTS, _FLOATS, _INT, _INT)
def total(
    code: Code, memory: Array, weights: Array, gradients: Array, X: Array, Y: Array,
    sinks: Indices, sums: Array, first: int, stop: int,
) -> int:  # fmt: skip
    """Add the rows' gradients to `sums[sinks]`, and their first output to `sums[-1]`."""
    interpreter.spread_parameters(code, memory, weights)
    for careful in range(2):
        interpreter.clear_gradients(code, memory, gradients)
        output = 0.0
        for start in range(first, stop, code.width):
            interpreter.load_tile(code, memory, X, Y, code.outputs[:0], start, stop, 1.0)
            interpreter.run_tile(code, memory, weights, gradients, careful)
            for lane in range(min(code.width, stop - start)):
                if interpreter.faulted(code, memory, lane):
                    return start + lane
                output += memory[code.outputs[0] + lane]
        interpreter.collect_gradients(code, memory, gradients)
        nans = 0
        for i in range(len(gradients)):
            nans += math.isnan(gradients[i])
        if not nans:
            break
    for i in range(len(gradients)):
        sums[sinks[i]] += gradients[i]
    sums[-1] += output
    return stop


@entry_point(_CODE, _JOB, _DATA, _DATA, _INT, types.boolean)
def train(code: Code, job: Job, X: Array, Y: Array, first: int, leading: bool) -> int:
    return steps.lead(code, job, X, Y, first) if leading else steps.assist(code, job, X, Y)
