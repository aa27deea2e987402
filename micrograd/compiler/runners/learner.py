"""Holds a model's weights and its optimiser's memory in arrays, and trains on them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from micrograd._support.arrays import Array
from micrograd.compiler.passes.lower import lower
from micrograd.compiler.runners.evaluator import CYCLES_PER_CALL, width_for
from micrograd.compiler.runners.native import kernels, steps, updates
from micrograd.compiler.runners.native.assemble import assemble
from micrograd.compiler.runners.native.buffers import NO_COLUMNS, aligned
from micrograd.compiler.runners.native.placement import LINE, Indices
from micrograd.compiler.runners.native.threads import WINDOW, Background, Helper
from micrograd.compiler.tape import Tape
from micrograd.engine import Value
from micrograd.optim import SGD, Optimizer

TWO_SHARDS_FROM = 15_000  # cycles in a step; below this, handing over costs more than it saves


class Progress(NamedTuple):
    stopped_at: int  # the start of the first batch not completed, or past the end
    total_loss: float
    steps: int
    suspect: int | None  # in that batch, the position of an example that looked faulty


class Learner:
    """Between `load` and `store`, the arrays are the truth and the Values are out of date."""

    def __init__(
        self, traced: Tape, optimizer: Optimizer, X: Array, Y: Array | None, batch_size: int
    ) -> None:
        self.optimizer = optimizer
        self._trained = [(i, p) for i, p in enumerate(optimizer.params) if p.requires_grad]
        trained = {p for _, p in self._trained}
        # Weight decay and momentum move even the parameters that the loss does not use.
        self.parameters = list(dict.fromkeys([*traced.parameters.values(), *optimizer.params]))
        self._numbers = {p: i for i, p in enumerate(self.parameters)}

        batch_size = min(batch_size, len(X))
        width = width_for(batch_size)
        tape = lower(traced, [r for r, p in traced.parameters.items() if p in trained])
        self._program = program = assemble(tape, width, len(self.parameters) - len(tape.parameters))
        self._homes = program.homes[[self._numbers[p] for _, p in self._trained]]
        data = X, NO_COLUMNS if Y is None else Y

        step_cost = program.cost * -(-batch_size // width)
        shards = 2 if batch_size > width and step_cost >= TWO_SHARDS_FROM else 1
        self._job = self._new_job(len(X), batch_size, shards)
        self._long_epochs = step_cost * len(X) // batch_size > CYCLES_PER_CALL
        self._train = partial(kernels.train, program.code, self._job, *data)
        self._helper = Helper(partial(self._train, 0, False), self._job)
        self._stored_steps: int | None = None  # None until the arrays are loaded

    def _new_job(self, rows: int, batch_size: int, shards: int) -> steps.Job:
        program, optimizer = self._program, self.optimizer
        size = len(program.sources)
        offsets = np.flatnonzero(program.sources < len(self.parameters))
        homes = program.homes[program.sources[offsets]]
        trained = np.zeros(size, bool)
        trained[self._homes] = True
        if isinstance(optimizer, SGD):
            rule = updates.MOMENTUM if optimizer.momentum else updates.PLAIN_SGD
        else:
            rule = updates.ADAM
        remembered = 0 if rule == updates.PLAIN_SGD else len(optimizer.initial_memory)
        job = steps.Job(
            order=np.zeros(rows, np.int64),
            batch_size=int(batch_size),
            memory=aligned(shards, len(program.memory) + -len(program.memory) % LINE),
            gradients=aligned(shards, size),
            losses=aligned(shards, LINE),
            state=aligned(2, 1 + remembered, size),
            trained=trained,
            copies=np.array([offsets[offsets != homes], homes[offsets != homes]]),
            rule=rule,
            settings=np.zeros(5),
            signals=aligned(steps.SIGNAL_COUNT).view(np.int64),
        )
        job.memory[:, : len(program.memory)] = program.memory
        job.settings[: len(optimizer.settings())] = optimizer.settings()
        job.signals[steps.VERDICT :] = steps.FINE
        return job

    @property
    def _steps(self) -> int:
        return int(self._job.signals[steps.STEPS])

    def load(self) -> None:
        """Copy from the Values and the optimiser."""
        state = self._job.state[self._steps % 2]
        state[0] = np.array([*(p.data for p in self.parameters), 0.0])[self._program.sources]
        if len(state) > 1:
            memory = [self.optimizer.state[i] for i, _ in self._trained]
            state[1:, self._homes] = np.transpose(memory)
        self._stored_steps = self._steps

    def store(self) -> None:
        """Copy the last whole step to the Values and the optimiser."""
        if self._stored_steps not in (None, self._steps):
            try:
                self._write_back()
            except KeyboardInterrupt:  # half a model would be no model at all
                self._write_back()
                raise

    def _write_back(self) -> None:
        weights, *memory = self._job.state[self._steps % 2][:, self._homes].tolist()
        shards = self._job.gradients  # each holds the whole gradient of the weights it updated
        middle = steps.share.py_func(shards.shape[1], LINE, 0, len(shards))[1]  # type: ignore[attr-defined]
        gradients = np.append(shards[0, :middle], shards[-1, middle:])[self._homes].tolist()
        for (_, p), weight, gradient in zip(self._trained, weights, gradients):
            p.data, p.grad = weight, gradient
        for (i, _), remembered in zip(self._trained, zip(*memory)):
            self.optimizer.state[i] = remembered
        self._stored_steps = self._steps

    def positions(self, parameters: list[Value]) -> tuple[Indices, Indices]:
        """Which of `parameters` are held here, and where in `weights`."""
        held = [(i, self._numbers[p]) for i, p in enumerate(parameters) if p in self._numbers]
        which, numbers = np.array(held, np.int64).reshape(-1, 2).T
        return which, self._program.homes[numbers]

    @property
    def weights(self) -> Array:
        weights: Array = self._job.state[self._steps % 2, 0]
        return weights

    def train(self, order: Indices, first: int) -> Progress:
        """Take a step for each batch of `order[first:]`, up to one that is not clearly fine."""
        job, before = self._job, self._steps
        job.order[:] = order
        job.losses[0, 1] = 0.0
        self._helper.summon()
        if self._long_epochs:
            leader = Background(partial(self._train, first, True))
            while not leader.ends_within(WINDOW):  # this thread stays free for Ctrl-C
                self._helper.summon()
            assert leader.result is not None
            stopped_at = leader.result
        else:
            stopped_at = self._train(first, True)
        suspect = None
        if stopped_at < len(order):
            suspect = next((int(v) for v in job.signals[steps.VERDICT :: LINE] if v >= 0), None)
        return Progress(stopped_at, float(job.losses[0, 1]), self._steps - before, suspect)

    def close(self) -> None:
        """Stop the threads, then `store`. A step still under way writes only to the spare state."""
        self._job.signals[steps.STOP] = 1
        try:
            self._helper.close()
        finally:
            self.store()
