"""The native loops over rows. Importing this compiles them, or loads them.

Python calls the last three: `evaluate`, `total` and `train`. Training runs on one thread or two.
A large step is cut into two shards, first by examples and then, for the update, by weights.
The leader offers the second shard to a helper thread and takes it back if the helper has not
come. The cut depends on the work alone, so the bits are the same whoever does it.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from micrograd._shared.array_types import Array, Indices
from micrograd.compiler.runners.native import interpreter
from micrograd.compiler.runners.native.compilation import entry_point, native
from micrograd.compiler.runners.native.interpreter import LINE, Code
from micrograd.optim import SGD, Adam

# Entries of Job.signals, a cache line apart. Each shard reports to its own VERDICT.
OFFER, FINISHED, LEADING, DISMISSED, STOP, BATCH, STEPS, VERDICT = range(0, 8 * LINE, LINE)
ASSISTED = FINISHED + 1  # how many tasks the helper has done
PRESENT = FINISHED + 2  # 1 from the start of a helper until it leaves native code
ROWS, CAREFUL = BATCH + 1, BATCH + 2  # rows of `order` in use; 1 for the careful products
EXAMPLES = STEPS + 1  # how many the steps so far have had
SIGNAL_COUNT = VERDICT + 2 * LINE
DIFFERENTIATE, UPDATE = 1, 2  # the tasks
FINE, FAILED = -1, -2  # a verdict is one of these, or the position of a faulty example
PATIENCE = 3_000_000  # turns that a helper waits for the next epoch: about a millisecond
BLOCK = 512  # weights updated at a time, few enough to stay in the nearest cache

DESCENT, ADAM = range(2)

_sgd: Any = njit(SGD.rule, inline="always")
_adam: Any = njit(Adam.rule, inline="always")


class Job(NamedTuple):
    order: Indices  # the rows, in this epoch's order
    batch_size: int
    memory: Array  # [shard, slot]
    gradients: Array  # [shard, offset]
    losses: Array  # [shard, 0] for the step; [0, 1] adds up the epoch
    state: Array  # [step % 2, weights or a row of the optimiser's memory, offset]
    trained: NDArray[np.bool_]
    copies: Indices  # two rows: where a parameter is repeated, and its home
    rule: int
    settings: Array
    signals: Indices


@native
def lead(code: Code, job: Job, X: Array, Y: Array, first: int) -> int:
    """Train on `job.order[first:ROWS]`. Returns the start of the first batch not completed."""
    signals, copies = job.signals, job.copies
    swap(signals, LEADING, 1)
    signals[CAREFUL] = 0
    while first < signals[ROWS]:
        signals[BATCH] = first
        if not _both_shards(DIFFERENTIATE, code, job, X, Y):
            break
        if not _both_shards(UPDATE, code, job, X, Y):
            if signals[CAREFUL]:
                break
            signals[CAREFUL] = 1  # perhaps it was only 0 × inf: try the batch again
            continue
        signals[CAREFUL] = 0
        weights = job.state[1 - signals[STEPS] % 2, 0]
        for i in range(copies.shape[1]):
            weights[copies[0, i]] = weights[copies[1, i]]
        for shard in range(len(job.memory)):
            job.losses[0, 1] += job.losses[shard, 0]
        signals[EXAMPLES] += min(job.batch_size, signals[ROWS] - first)
        signals[STEPS] += 1  # the new weights take effect here, all at once
        first += job.batch_size
    swap(signals, LEADING, 0)
    return first


@native
def assist(code: Code, job: Job, X: Array, Y: Array) -> int:
    """Take second shards for as long as there is a leader."""
    idle = 0
    while idle < PATIENCE and not peek(job.signals, DISMISSED):
        idle = 0 if peek(job.signals, LEADING) else idle + 1
        task = swap(job.signals, OFFER, 0) if peek(job.signals, OFFER) else 0
        if task:
            _do(task, 1, code, job, X, Y)
            job.signals[ASSISTED] += 1
            swap(job.signals, FINISHED, 1)
    swap(job.signals, PRESENT, 0)
    return 0


@native
def _both_shards(task: int, code: Code, job: Job, X: Array, Y: Array) -> bool:
    signals, shards = job.signals, len(job.memory)
    if shards == 2:
        signals[FINISHED] = 0
        swap(signals, OFFER, task)
    for shard in range(shards):
        if shard == 0 or swap(signals, OFFER, 0):
            _do(task, shard, code, job, X, Y)
        else:
            while not peek(signals, FINISHED):
                pass
    return bool(signals[VERDICT] == FINE and signals[VERDICT + LINE] == FINE)


@native
def _do(task: int, shard: int, code: Code, job: Job, X: Array, Y: Array) -> None:
    if task == DIFFERENTIATE:
        job.signals[VERDICT + LINE * shard] = _differentiate(shard, code, job, X, Y)
    else:
        job.signals[VERDICT + LINE * shard] = _update(shard, job)


@native
def share(size: int, unit: int, shard: int, shards: int) -> tuple[int, int]:
    """The shard's part of range(size), in whole units."""
    each = -(-size // (unit * shards)) * unit
    return min(size, shard * each), min(size, (shard + 1) * each)


@native
def _differentiate(shard: int, code: Code, job: Job, X: Array, Y: Array) -> int:
    memory, gradients = job.memory[shard], job.gradients[shard]
    weights, batch = job.state[job.signals[STEPS] % 2, 0], job.signals[BATCH]
    size = min(job.batch_size, job.signals[ROWS] - batch)
    first, stop = share(size, code.width, shard, len(job.memory))
    interpreter.clear_gradients(code, memory, gradients)
    interpreter.spread_parameters(code, memory, weights)
    total, verdict = 0.0, FINE
    while first < stop and verdict == FINE:
        count = min(code.width, stop - first)
        interpreter.load_tile(code, memory, X, Y, job.order, batch + first, batch + stop, 1 / size)
        interpreter.run_tile(code, memory, weights, gradients, job.signals[CAREFUL])
        for lane in range(count):
            loss = memory[code.outputs[0] + lane]
            total += loss
            faulty = interpreter.faulted(code, memory, lane) or not math.isfinite(loss)
            if faulty and verdict == FINE:
                verdict = batch + first + lane
        if peek(job.signals, STOP):
            verdict = FAILED
        first += count
    interpreter.collect_gradients(code, memory, gradients)
    for i in range(job.copies.shape[1]):
        gradients[job.copies[1, i]] += gradients[job.copies[0, i]]
    job.losses[shard, 0] = total
    # Doubled, because the two shards' totals must still be finite when added.
    return FAILED if verdict == FINE and not math.isfinite(2 * total) else verdict


@native
def _update(shard: int, job: Job) -> int:
    now = job.signals[STEPS] % 2
    old, new = job.state[now], job.state[1 - now]
    gradients, others = job.gradients[shard], job.gradients[len(job.memory) - 1 - shard]
    first, stop = share(len(gradients), LINE, shard, len(job.memory))
    finite = True
    for start in range(first, stop, BLOCK):
        end = min(start + BLOCK, stop)
        if len(job.memory) == 2:
            mine, theirs = gradients[start:end], others[start:end]
            for i in range(len(mine)):
                mine[i] += theirs[i]
        finite &= _apply_rule(job, old, new, gradients, start, end)
    return FINE if finite else FAILED


# The optimisers' own rules, from optim.py, run over arrays of weights.


@native
def _apply_rule(job: Job, old: Array, new: Array, gradients: Array, first: int, stop: int) -> bool:
    """Write the next weights (row 0) and memory (further rows) to `new`. True if all finite.

    `old` stays as it is, so that a step which is not finite can be dropped whole.
    """
    rule, settings = job.rule, job.settings
    moves, g = job.trained[first:stop], gradients[first:stop]
    w, w_next = old[0, first:stop], new[0, first:stop]
    a, b, c, d, e = settings[0], settings[1], settings[2], settings[3], settings[4]
    not_finite = 0
    if rule == DESCENT and b == 0:  # no momentum, so no memory
        for i in range(len(w)):
            stepped, _ = _sgd(w[i], g[i], (0.0,), (a, 0.0, c))
            w_next[i], not_finite = _settle(stepped, w[i], moves[i], not_finite)
    elif rule == DESCENT:
        v, v_next = old[1, first:stop], new[1, first:stop]
        for i in range(len(w)):
            stepped, (v_next[i],) = _sgd(w[i], g[i], (v[i],), (a, b, c))
            w_next[i], not_finite = _settle(stepped, w[i], moves[i], not_finite)
    else:
        m1, m2, m3, m4 = _rows(old, first, stop)
        n1, n2, n3, n4 = _rows(new, first, stop)
        for i in range(len(w)):
            stepped, (n1[i], n2[i], n3[i], n4[i]) = _adam(
                w[i], g[i], (m1[i], m2[i], m3[i], m4[i]), (a, b, c, d, e)
            )
            w_next[i], not_finite = _settle(stepped, w[i], moves[i], not_finite)
    if not_finite:  # a frozen weight may be -inf; testing for that above would slow the loops
        for i in range(len(w)):
            if moves[i] and not math.isfinite(w_next[i]):
                return False
    return True


@native
def _settle(stepped: float, kept: float, moves: bool, not_finite: int) -> tuple[float, int]:
    weight = stepped if moves else kept
    return weight, not_finite + (not abs(weight) < math.inf)


@native
def _rows(state: Array, first: int, stop: int) -> tuple[Array, Array, Array, Array]:
    return state[1, first:stop], state[2, first:stop], state[3, first:stop], state[4, first:stop]


# Reads and writes of an int64 array that two threads can rely on.


def _address(context: Any, builder: Any, call: Any, values: Any) -> Any:
    array = context.make_array(call.args[0])(context, builder, values[0])
    return builder.gep(array.data, [values[1]])


@intrinsic  # type: ignore[untyped-decorator]
def peek(_: Any, array: Any, index: Any) -> Any:
    def write(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return builder.load_atomic(_address(context, builder, call, values), "acquire", 8)

    return types.int64(array, types.int64), write


@intrinsic  # type: ignore[untyped-decorator]
def swap(_: Any, array: Any, index: Any, new: Any) -> Any:
    """Store `new` and return what was there."""

    def write(context: Any, builder: Any, call: Any, values: Any) -> Any:
        address = _address(context, builder, call, values)
        return builder.atomic_rmw("xchg", address, values[2], "acq_rel")

    return types.int64(array, types.int64, types.int64), write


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
    return lead(code, job, X, Y, first) if leading else assist(code, job, X, Y)
