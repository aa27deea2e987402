"""A run of the Train view, written down as a script that repeats it on the desktop."""

import textwrap
from collections.abc import Sequence

from playground_glue.running import SEED

OPTIMIZERS = {"sgd": ("SGD", {}), "momentum": ("SGD", {"momentum": 0.9}), "adam": ("Adam", {})}

START = '''\
"""A training run from the micrograd playground."""

import random

import numpy

random.seed({seed})
numpy.random.seed({seed})
n_outputs = {n_outputs}

{code}

# The run

import random

import numpy

from micrograd import batched, losses, optim
from micrograd.nn.module import in_mode

{data}
mean_loss = batched(lambda x, target: {loss}(model(x), target))
shuffler = numpy.random.default_rng({seed})
waiting = []  # the rows that this epoch has yet to use
random.seed({seed})


def train(steps, batch_size):
    for _ in range(steps):
        if not waiting:
            waiting.extend(shuffler.permutation(len(X)))
        rows = waiting[:batch_size]
        del waiting[:batch_size]
        optimizer.zero_grad()
        mean_loss([X[i] for i in rows], [y[i] for i in rows]).backward()
        optimizer.step()


'''
END = """

with in_mode(model, training=False):
    print(f"training loss {mean_loss(X, y).data:.4g}")
    if X_held_out:
        print(f"held-out loss {mean_loss(X_held_out, y_held_out).data:.4g}")
"""


class Recipe:
    def __init__(
        self, code: str, n_outputs: int, loss: str, data: dict[str, Sequence[object]]
    ) -> None:
        lists = "".join(f"{name} = [\n{_wrapped(items)}]\n" for name, items in data.items())
        self._start = START.format(
            seed=SEED, n_outputs=n_outputs, code=code.strip("\n"), data=lists, loss=loss
        )
        self._lines: list[str] = []
        self._steps = self._batch_size = 0  # of the last line, while it is a call of train()

    def write(self, line: str) -> None:
        self._lines.append(line)
        self._steps = 0

    def new_optimizer(self, name: str, rate: float) -> None:
        kind, options = OPTIMIZERS[name]
        settings = ", ".join(f"{key}={x}" for key, x in ({"lr": rate} | options).items())
        self.write(f"optimizer = optim.{kind}(model.parameters(), {settings})")

    def step(self, batch_size: int) -> None:
        steps = 1
        if self._steps and batch_size == self._batch_size:
            self._lines.pop()
            steps += self._steps
        self._lines.append(f"train(steps={steps}, batch_size={batch_size})")
        self._steps, self._batch_size = steps, batch_size

    def __str__(self) -> str:
        return self._start + "\n".join(self._lines) + END


def _wrapped(items: Sequence[object]) -> str:
    text = " ".join(f"{item},".replace(" ", "") for item in items)
    return "".join(f"    {line}\n" for line in textwrap.wrap(text, 92))
