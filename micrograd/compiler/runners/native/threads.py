"""The threads that run native code."""

import _thread
import time
from collections.abc import Callable

import numba

from micrograd.compiler.runners.native.steps import DISMISSED, EXAMPLES, PRESENT, Job

WINDOW = 0.01  # seconds of training over which its pace is measured
TRIALS = 3, 12, 48, 0  # in these windows of each CYCLE, the slower way is timed again
CYCLE = 128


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

    def __init__(self, work: Callable[[], int], job: Job) -> None:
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
        self._signals[DISMISSED] = not self._wanted
        # A helper's thread lives on while it waits for the GIL, so PRESENT says if one is at work.
        if self._wanted and not self._signals[PRESENT]:
            self._signals[PRESENT] = 1
            self._running = Background(self._work)

    def end(self) -> None:
        self._seconds += time.perf_counter() - self._began
        examples = int(self._signals[EXAMPLES]) - self._examples
        if self._possible and examples >= self._enough and self._seconds >= WINDOW:
            self._pace[self._wanted] = examples / self._seconds
            self._examples, self._seconds = self._examples + examples, 0.0
            helps = self._pace[True] > self._pace[False]
            self._windows = self._windows + 1 if helps == self._helps else 1  # retest a change soon
            self._helps = helps
            self._wanted = helps != (self._windows % CYCLE in TRIALS)

    def close(self) -> None:
        self._signals[DISMISSED] = 1
        if self._running:
            self._running.ends_within(1)
