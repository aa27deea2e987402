"""A run of the Train view, written down as a script that repeats it on the desktop.

Whatever came from a table is written with repr(), so that it stays text.
"""

import textwrap
from collections.abc import Iterable

from micrograd._shared.array_types import Array
from playground_glue.running import SEED
from playground_glue.train.program import UserProgram

OPTIMIZERS = {"sgd": ("SGD", {}), "momentum": ("SGD", {"momentum": 0.9}), "adam": ("Adam", {})}

SCRIPT = '''\
"""A training run from the micrograd playground."""

import random

import numpy

random.seed({seed})
numpy.random.seed({seed})
n_inputs, n_outputs = {n_inputs}, {n_outputs}

{code}


def repeat_the_run(model):
    """The run has its own names, so it changes none of those above."""
    import random

    import numpy

    from micrograd import batched, losses, optim
    from micrograd.nn.module import in_mode

    # Each row holds {names!a}.
    training = [
{training}    ]
    held_out = [
{held_out}    ]

    def inputs_of(row):
        return [
{inputs}        ]

    def target_of(row):
        return {target}

    batch_loss = batched(lambda x, target: {loss}(model(x), target))

    def mean_loss(rows):
        return batch_loss([inputs_of(row) for row in rows], [target_of(row) for row in rows])

    def train(steps, batch_size):
        for _ in range(steps):
            if not waiting:
                waiting.extend(shuffler.permutation(len(training)))
            rows = [training[i] for i in waiting[:batch_size]]
            del waiting[:batch_size]
            optimizer.zero_grad()
            mean_loss(rows).backward()
            optimizer.step()

    shuffler = numpy.random.default_rng({seed})
    waiting = []  # the rows that this epoch has yet to use
    random.seed({seed})

{history}

    with in_mode(model, training=False):
        print(f"training loss {{mean_loss(training).data:.4g}}")
        if held_out:
            print(f"held-out loss {{mean_loss(held_out).data:.4g}}")
    return {{"training": training, "held_out": held_out, "inputs_of": inputs_of}}


playground_run = repeat_the_run(model)
'''


class Recipe:
    def __init__(self, program: UserProgram) -> None:
        self._program, self._data = program, program.data
        self._lines: list[str] = []
        self._steps = self._batch_size = 0  # of the last line, while it is a call of train()

    def write(self, line: str) -> None:
        self._lines.append(line)
        self._steps = 0

    def new_optimizer(self, name: str, rate: float) -> None:
        kind, options = OPTIMIZERS[name]
        settings = ", ".join(f"{key}={x}" for key, x in ({"lr": rate} | options).items())
        self.write(f"optimizer = optim.{kind}(model.parameters(), {settings})")

    def add(self, row: Iterable[float]) -> None:
        self.write(f"training.append({self._cells(row)})")

    def keep_only(self, rows: int) -> None:
        self.write(f"del training[{rows}:]")
        self.write(f"waiting = [i for i in waiting if i < {rows}]")

    def step(self, batch_size: int) -> None:
        steps = 1
        if self._steps and batch_size == self._batch_size:
            self._lines.pop()
            steps += self._steps
        self._lines.append(f"train(steps={steps}, batch_size={batch_size})")
        self._steps, self._batch_size = steps, batch_size

    def script(self) -> str:
        program, data = self._program, self._data
        rows, held = data.rows[: data.original], data.held[: data.original]
        target = self._scaled(len(data.features))
        if data.classes:
            target = f"{dict(zip(data.classes, program.labels))!r}[row[-1]]"
        return SCRIPT.format(
            **program.sizes,
            seed=SEED,
            code=program.code.strip("\n"),
            names=[column.name for column in data.columns],
            training=self._listed(rows[~held]),
            held_out=self._listed(rows[held]),
            inputs="".join(f"            {formula},\n" for formula in self._inputs()),
            target=target,
            loss="loss" if program.own_loss else f"losses.{program.loss.__name__}",
            history=textwrap.indent("\n".join(self._lines), "    "),
        )

    def _cells(self, row: Iterable[float]) -> str:
        return repr([column.cell(value) for column, value in zip(self._data.columns, row)])

    def _listed(self, rows: Array) -> str:
        return "".join(f"        {self._cells(row)},\n" for row in rows.tolist())

    def _inputs(self) -> list[str]:
        formulas = []
        for k, column in enumerate(self._data.features):
            one_hot = [f"float(row[{k}] == {category!r})" for category in column.categories]
            formulas += one_hot or [self._scaled(k)]
        return formulas

    def _scaled(self, k: int) -> str:
        shift, scale = float(self._data.shift[k]), float(self._data.scale[k])
        return f"(row[{k}] - {shift!r}) / {scale!r}" if self._data.standardised else f"row[{k}]"
