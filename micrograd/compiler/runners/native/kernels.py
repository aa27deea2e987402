"""The two doors from Python into native code. Importing this compiles them, or loads them."""

from numba import types

from micrograd.compiler.runners.native import steps, tiles
from micrograd.compiler.runners.native.compilation import entry_point
from micrograd.compiler.runners.native.steps import Job
from micrograd.compiler.runners.native.tiles import Array, Code

_INT, _INTS, _INT_ROWS = types.int64, types.int64[::1], types.int64[:, ::1]
_FLOATS, _ROWS, _PAGES = types.float64[::1], types.float64[:, ::1], types.float64[:, :, ::1]
_DATA = types.Array(types.float64, 2, "C", readonly=True)
_CODE = types.NamedTuple([types.int32[::1], _INT, _INTS, _INT_ROWS, _INT_ROWS], Code)
_JOB = types.NamedTuple(
    [_INTS, _INT, _ROWS, _ROWS, _ROWS, _PAGES, types.bool_[::1], _INT_ROWS, _INT, _FLOATS, _INTS],
    Job,
)


@entry_point(_CODE, _FLOATS, _FLOATS, _DATA, _DATA, _ROWS, _INT, _INT)
def evaluate(
    code: Code, memory: Array, weights: Array, X: Array, Y: Array, out: Array, first: int, stop: int
) -> int:
    return tiles.evaluate(code, memory, weights, X, Y, out, first, stop)


@entry_point(_CODE, _JOB, _DATA, _DATA, _INT, types.boolean)
def train(code: Code, job: Job, X: Array, Y: Array, first: int, leading: bool) -> int:
    return steps.lead(code, job, X, Y, first) if leading else steps.assist(code, job, X, Y)
