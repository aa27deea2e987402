"""The Python side of `kernels`: the arrays and the threads on which they evaluate and train."""

import _thread
import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numba
import numpy as np

from micrograd._shared.array_types import Array, Indices
from micrograd.compiler.runners.native import kernels
from micrograd.compiler.runners.native.assemble import Program, assemble
from micrograd.compiler.runners.native.interpreter import LINE
from micrograd.compiler.tape import Tape
from micrograd.optim import SGD, Optimizer

CYCLES_PER_CALL = 100_000_000  # Python sees Ctrl-C only between calls

TWO_SHARDS_FROM = 15_000  # cycles in a step; below this, handing over costs more than it saves

WINDOW = 0.01  # seconds of training over which its pace is measured
TRIALS = 3, 12, 48, 0  # in these windows of each CYCLE, the slower way is timed again
CYCLE = 128


class NativeMachine:
    def __init__(self, tape: Tape, width: int) -> None:
        program = assemble(tape, width)
        self._code, self._sources = program.code, program.sources
        self._memory = aligned(len(program.memory))
        self._memory[:] = program.memory
        self._numbers = np.zeros(len(tape.parameters) + 1)  # the last pads the matrices
        self._weights, self._gradients = aligned(len(self._sources)), aligned(len(self._sources))
        learned = np.array([*(p in tape.learned for p in tape.parameters), False])
        self._sinks = np.where(learned[self._sources], self._sources, len(tape.parameters))
        self._rows_per_call = width * (1 + CYCLES_PER_CALL // (program.cost + 100))

    def load(self, numbers: Sequence[float] | Array) -> None:
        self._numbers[:-1] = numbers
        self._weights[:] = self._numbers[self._sources]

    def evaluate(self, X: Array, Y: Array, results: Array, first: int) -> int:
        arrays = self._memory, self._weights, self._gradients, X, Y, results
        for start in range(first, len(X), self._rows_per_call):
            stop = min(len(X), start + self._rows_per_call)
            if (row := kernels.evaluate(self._code, *arrays, start, stop)) < stop:
                return row
        return len(X)

    def total(self, X: Array, Y: Array) -> tuple[float, Array] | int:
        sums = np.zeros(len(self._numbers) + 1)  # each gradient, those not wanted, the output
        arrays = self._memory, self._weights, self._gradients, X, Y, self._sinks, sums
        for start in range(0, len(X), self._rows_per_call):
            stop = min(len(X), start + self._rows_per_call)
            if (row := kernels.total(self._code, *arrays, start, stop)) < stop:
                return row
        return float(sums[-1]), sums[:-2]


class NativeTraining:
    def __init__(
        self,
        tape: Tape,
        programs: dict[object, Program],
        moves: Any,
        optimizer: Optimizer,
        X: Array,
        Y: Array,
        batch_size: int,
        width: int,
    ) -> None:
        if width not in programs:
            programs[width] = assemble(tape, width, len(moves) - len(tape.parameters))
        program, self._settings = programs[width], optimizer.settings
        self.homes, self._sources = program.homes, program.sources
        step_cost = program.cost * -(-batch_size // width)
        shards = 2 if batch_size > width and step_cost >= TWO_SHARDS_FROM else 1
        self._job = _new_job(program, moves, optimizer, len(X), batch_size, shards)
        self._rows_per_call = CYCLES_PER_CALL * batch_size // (step_cost + 100)
        self._train = partial(kernels.train, program.code, self._job, X, Y)
        self._helper = Helper(partial(self._train, 0, False), self._job)

    @property
    def steps(self) -> int:
        return int(self._job.signals[kernels.STEPS])

    @property
    def state(self) -> Array:
        state: Array = self._job.state[self.steps % 2]
        return state

    @property
    def gradients(self) -> Array:
        shards = self._job.gradients  # each holds the whole gradient of the weights it updated
        middle = kernels.share.py_func(shards.shape[1], LINE, 0, len(shards))[1]  # type: ignore[attr-defined]
        return np.append(shards[0, :middle], shards[-1, middle:])

    def load(self, weights: Sequence[float]) -> None:
        self.state[0] = np.append(weights, 0.0)[self._sources]

    def train(self, order: Indices, first: int) -> tuple[int, float, int | None]:
        job, rows, settings = self._job, len(order), self._settings()
        job.settings[: len(settings)] = settings
        job.order[:rows] = order
        if first < 0 or job.order[:rows].view(np.uint64).max(initial=0) >= len(job.order):
            raise IndexError(f"Expected rows from 0 to {len(job.order) - 1}.")
        job.signals[kernels.ROWS], job.losses[0, 1] = rows, 0.0
        self._helper.begin()
        if rows - first > self._rows_per_call:
            leader = Background(partial(self._train, first, True))
            while not leader.ends_within(WINDOW):  # this thread stays free for Ctrl-C
                self._helper.end()
                self._helper.begin()
            assert leader.result is not None
            stopped_at = leader.result
        else:
            stopped_at = self._train(first, True)
        self._helper.end()
        suspect = None
        if stopped_at < rows:
            suspect = next((int(v) for v in job.signals[kernels.VERDICT :: LINE] if v >= 0), None)
        return stopped_at, float(job.losses[0, 1]), suspect

    def stop(self) -> None:
        """Stop now. An unfinished step is dropped, as it writes only to the spare state."""
        self._job.signals[kernels.STOP] = 1
        self._helper.close()


def _new_job(
    program: Program, moves: Any, optimizer: Optimizer, rows: int, batch_size: int, shards: int
) -> kernels.Job:
    size = len(program.sources)
    offsets = np.flatnonzero(program.sources < len(moves))
    homes = program.homes[program.sources[offsets]]
    trained = np.zeros(size, bool)
    trained[program.homes[moves]] = True
    job = kernels.Job(
        order=np.zeros(rows, np.int64),
        batch_size=batch_size,
        memory=aligned(shards, len(program.memory) + -len(program.memory) % LINE),
        gradients=aligned(shards, size),
        losses=aligned(shards, LINE),
        state=aligned(2, 1 + len(optimizer.initial_memory), size),
        trained=trained,
        copies=np.array([offsets[offsets != homes], homes[offsets != homes]]),
        rule=kernels.DESCENT if isinstance(optimizer, SGD) else kernels.ADAM,
        settings=np.zeros(5),
        signals=aligned(kernels.SIGNAL_COUNT).view(np.int64),
    )
    job.memory[:, : len(program.memory)] = program.memory
    job.signals[kernels.VERDICT :] = kernels.FINE
    return job


class Background:
    """A call on a thread of its own.

    It rests on a bare lock: Ctrl-C at the wrong moment can leave a Future's locks held for good.
    """

    def __init__(self, work: Callable[[], int]) -> None:
        self.result: int | None = None
        self._done = False
        self._lock = _thread.allocate_lock()
        self._lock.acquire()
        _thread.start_new_thread(self._run, (work,))

    def _run(self, work: Callable[[], int]) -> None:
        try:
            self.result = work()
        finally:
            self._done = True
            self._lock.release()

    def ends_within(self, seconds: float) -> bool:
        return self._done or self._lock.acquire(timeout=seconds)


class Helper:
    """The second worker, used only while training is measured to be faster with it.

    On a small step, or a busy machine, two threads mostly wait for each other.
    """

    def __init__(self, work: Callable[[], int], job: kernels.Job) -> None:
        self._work, self._signals = work, job.signals
        self._running: Background | None = None
        self._possible = len(job.memory) == 2 and numba.config.NUMBA_NUM_THREADS > 1
        self._helps = self._wanted = self._possible
        self._pace = {False: 0.0, True: 0.0}  # examples a second, alone and helped
        self._windows = self._examples = 0
        self._enough = 4 * job.batch_size  # a window may end in the middle of a step
        self._began = self._seconds = 0.0

    def begin(self) -> None:
        """Call it as a stretch of training begins, and `end` as it ends."""
        self._began = time.perf_counter()
        self._signals[kernels.DISMISSED] = not self._wanted
        # A helper's thread lives on while it waits for the GIL, so PRESENT says if one is at work.
        if self._wanted and not self._signals[kernels.PRESENT]:
            self._signals[kernels.PRESENT] = 1
            self._running = Background(self._work)

    def end(self) -> None:
        self._seconds += time.perf_counter() - self._began
        examples = int(self._signals[kernels.EXAMPLES]) - self._examples
        if self._possible and examples >= self._enough and self._seconds >= WINDOW:
            self._pace[self._wanted] = examples / self._seconds
            self._examples, self._seconds = self._examples + examples, 0.0
            helps = self._pace[True] > self._pace[False]
            self._windows = self._windows + 1 if helps == self._helps else 1  # retest a change soon
            self._helps = helps
            self._wanted = helps != (self._windows % CYCLE in TRIALS)

    def close(self) -> None:
        self._signals[kernels.DISMISSED] = 1
        if self._running:
            self._running.ends_within(1)


def aligned(*shape: int) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    buffer = np.zeros(size + LINE)
    skip = -buffer.ctypes.data // buffer.itemsize % LINE
    return buffer[skip : skip + size].reshape(shape)
