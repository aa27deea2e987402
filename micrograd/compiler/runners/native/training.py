"""Sets up the arrays and the threads on which `steps` trains."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from micrograd._shared.array_types import Array, Indices
from micrograd.compiler.runners.native import kernels, steps, updates
from micrograd.compiler.runners.native.assemble import Program, assemble
from micrograd.compiler.runners.native.buffers import aligned
from micrograd.compiler.runners.native.machine import CYCLES_PER_CALL
from micrograd.compiler.runners.native.placement import LINE
from micrograd.compiler.runners.native.threads import WINDOW, Background, Helper
from micrograd.compiler.tape import Tape
from micrograd.optim import SGD, Optimizer

TWO_SHARDS_FROM = 15_000  # cycles in a step; below this, handing over costs more than it saves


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
        return int(self._job.signals[steps.STEPS])

    @property
    def state(self) -> Array:
        state: Array = self._job.state[self.steps % 2]
        return state

    @property
    def gradients(self) -> Array:
        shards = self._job.gradients  # each holds the whole gradient of the weights it updated
        middle = steps.share.py_func(shards.shape[1], LINE, 0, len(shards))[1]  # type: ignore[attr-defined]
        return np.append(shards[0, :middle], shards[-1, middle:])

    def load(self, weights: Sequence[float]) -> None:
        self.state[0] = np.append(weights, 0.0)[self._sources]

    def train(self, order: Indices, first: int) -> tuple[int, float, int | None]:
        job, rows, settings = self._job, len(order), self._settings()
        job.settings[: len(settings)] = settings
        job.order[:rows] = order
        if first < 0 or job.order[:rows].view(np.uint64).max(initial=0) >= len(job.order):
            raise IndexError(f"Expected rows from 0 to {len(job.order) - 1}.")
        job.signals[steps.ROWS], job.losses[0, 1] = rows, 0.0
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
            suspect = next((int(v) for v in job.signals[steps.VERDICT :: LINE] if v >= 0), None)
        return stopped_at, float(job.losses[0, 1]), suspect

    def stop(self) -> None:
        """Stop now. An unfinished step is dropped, as it writes only to the spare state."""
        self._job.signals[steps.STOP] = 1
        self._helper.close()


def _new_job(
    program: Program, moves: Any, optimizer: Optimizer, rows: int, batch_size: int, shards: int
) -> steps.Job:
    size = len(program.sources)
    offsets = np.flatnonzero(program.sources < len(moves))
    homes = program.homes[program.sources[offsets]]
    trained = np.zeros(size, bool)
    trained[program.homes[moves]] = True
    job = steps.Job(
        order=np.zeros(rows, np.int64),
        batch_size=batch_size,
        memory=aligned(shards, len(program.memory) + -len(program.memory) % LINE),
        gradients=aligned(shards, size),
        losses=aligned(shards, LINE),
        state=aligned(2, 1 + len(optimizer.initial_memory), size),
        trained=trained,
        copies=np.array([offsets[offsets != homes], homes[offsets != homes]]),
        rule=updates.DESCENT if isinstance(optimizer, SGD) else updates.ADAM,
        settings=np.zeros(5),
        signals=aligned(steps.SIGNAL_COUNT).view(np.int64),
    )
    job.memory[:, : len(program.memory)] = program.memory
    job.signals[steps.VERDICT :] = steps.FINE
    return job
