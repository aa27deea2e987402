"""The training loop in native code, on one thread or two.

A large step is cut into two shards, first by examples and then, for the update, by weights.
The leader offers the second shard to a helper thread and takes it back if the helper has not
come. The cut depends on the work alone, so the bits are the same whoever does it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from micrograd._shared.array_types import Array, Indices
from micrograd.compiler.runners.native import tiles
from micrograd.compiler.runners.native.atomics import peek, swap
from micrograd.compiler.runners.native.compilation import native
from micrograd.compiler.runners.native.placement import LINE
from micrograd.compiler.runners.native.tiles import Code
from micrograd.compiler.runners.native.updates import update

# Entries of Job.signals, a cache line apart. Each shard reports to its own VERDICT.
OFFER, FINISHED, LEADING, DISMISSED, STOP, BATCH, STEPS, VERDICT = range(0, 8 * LINE, LINE)
ASSISTED = FINISHED + 1  # how many tasks the helper has done
PRESENT = FINISHED + 2  # 1 from the start of a helper until it leaves native code
ROWS, CAREFUL = BATCH + 1, BATCH + 2  # rows of `order` in use; 1 for dense.py's careful form
EXAMPLES = STEPS + 1  # how many the steps so far have had
SIGNAL_COUNT = VERDICT + 2 * LINE
DIFFERENTIATE, UPDATE = 1, 2  # the tasks
FINE, FAILED = -1, -2  # a verdict is one of these, or the position of a faulty example
PATIENCE = 3_000_000  # turns that a helper waits for the next epoch: about a millisecond
BLOCK = 512  # weights updated at a time, few enough to stay in the nearest cache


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
    tiles.clear_gradients(code, memory, gradients)
    tiles.spread_parameters(code, memory, weights)
    total, verdict = 0.0, FINE
    while first < stop and verdict == FINE:
        count = min(code.width, stop - first)
        tiles.load_tile(code, memory, X, Y, job.order, batch + first, batch + stop, 1 / size)
        tiles.run_tile(code, memory, weights, gradients, job.signals[CAREFUL])
        for lane in range(count):
            loss = memory[code.outputs[0] + lane]
            total += loss
            if verdict == FINE and (tiles.faulted(code, memory, lane) or not math.isfinite(loss)):
                verdict = batch + first + lane
        if peek(job.signals, STOP):
            verdict = FAILED
        first += count
    tiles.collect_gradients(code, memory, gradients)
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
        finite &= update(job.rule, job.settings, old, new, gradients, job.trained, start, end)
    return FINE if finite else FAILED
