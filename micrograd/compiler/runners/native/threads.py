"""The threads that run native code."""

import _thread
import time
from collections.abc import Callable

import numba

from micrograd.compiler.runners.native.steps import DISMISSED, Job

WINDOW = 0.05  # seconds over which the share of processor time is judged
ENOUGH_CORES = 1.5
REST = 0.4  # seconds to work alone after a window without them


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
    """The second worker, used only while there is really a second core for it.

    Two threads that share one core wait for each other, which is slower than one alone.
    """

    def __init__(self, work: Callable[[], int], job: Job) -> None:
        self._work, self._signals = work, job.signals
        self._running: Background | None = None
        self._since = time.perf_counter(), time.process_time()
        wanted = len(job.memory) == 2 and numba.config.NUMBA_NUM_THREADS > 1
        self._rests_until = 0.0 if wanted else float("inf")

    def summon(self) -> None:
        """Start or stop the thread as the last window suggests. Call it often."""
        now = time.perf_counter()
        if now < self._rests_until:
            return
        if self._running is None or self._running.ends_within(0):
            self._signals[DISMISSED] = 0
            self._running = Background(self._work)
            self._since = now, time.process_time()
        elif now - self._since[0] > WINDOW:
            (then, used), self._since = self._since, (now, time.process_time())
            if self._since[1] - used < ENOUGH_CORES * (now - then):
                self._signals[DISMISSED] = 1
                self._rests_until = now + REST

    def close(self) -> None:
        self._signals[DISMISSED] = 1
        if self._running:
            self._running.ends_within(1)
