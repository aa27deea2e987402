"""How the loss turns an output into a class, in words, and the mistakes that this shows."""

import math
from itertools import groupby, pairwise

import numpy as np

from micrograd._shared.array_types import Array
from playground_glue.running import SEED
from playground_glue.train.columns import figure
from playground_glue.train.judging import Judge
from playground_glue.train.program import UserProgram

UNBOUNDED = 1000  # an output that gets this far is taken to have no limit


class Rule:
    """`words` complete "The answer is …". `fault` is what is wrong with the code, if any."""

    def __init__(self, program: UserProgram, judge: Judge) -> None:
        self._program, self._judge = program, judge
        self._names = [f"class {program.data.target.show(k)}" for k in range(len(program.labels))]
        # With one output: the classes that win as it rises, and where each gives way to the next.
        self._winners: list[int] = []
        self._borders: list[float] = []
        self.words = "the class with the lowest loss" if program.labels else ""
        self.fault = ""
        if fault := self._read_the_loss() if program.labels else program.standardise_advice():
            self.fault = f"Line {program.line_of('loss')}: {fault}"
        elif judge.n_outputs == 1 and (fault := self._out_of_reach()):
            self.fault = f"Line {program.line_of('model')}: {fault}"

    def _read_the_loss(self) -> str:
        """One output is tried far and wide. Of several, each is made the largest in turn."""
        labels, names, count = self._program.labels, self._names, self._judge.n_outputs
        outputs = 0.7 * np.eye(count) + 0.3 / count
        if count == 1:
            near, far = np.linspace(-0.99, 0.99, 34), np.geomspace(1.1, UNBOUNDED, 16)
            outputs = np.unique([*near, *far, *-far, *np.add(labels, 0.01)])[:, None]
        losses = self._judge.class_losses(outputs)
        usable = np.isfinite(losses).all(axis=1)
        outputs, losses, backwards = outputs[usable], losses[usable], False
        if len(outputs) < 2:
            return ""
        if count == 1:
            self._find_the_borders(outputs[:, 0], losses)
            backwards = self._winners[0] > self._winners[-1]
        elif count == len(labels):
            backwards = losses.argmax(axis=1).tolist() == list(range(count))
            if backwards or losses.argmin(axis=1).tolist() == list(range(count)):
                self.words = f"the class whose output is {'smallest' if backwards else 'largest'}"
        # A loss that treats all outputs alike shows no change until their sizes change too.
        losses = np.vstack([losses, self._judge.class_losses(outputs / 2)])
        if count > 1 and not np.ptp(losses, axis=1).any():
            return "The loss is the same for every class, so it teaches nothing. Use the target."
        for name, label, own in zip(names, labels, losses.T):
            if count in (1, len(labels)) and np.nanmin(own) == np.nanmax(own):
                return (
                    f"The loss of {name} (target = {label}) does not depend on the output, so its "
                    "rows teach nothing. Is a term missing, or must the labels be -1 and 1?"
                )
        if backwards:
            return f"The loss is upside down: its answer is {self.words}. Check its signs."
        never = [name for k, name in enumerate(names) if count == 1 and k not in self._winners]
        return f"At no output tried does {never[0]} have the lowest loss." if never else ""

    def _find_the_borders(self, outputs: Array, losses: Array) -> None:
        untied = np.flatnonzero(np.ptp(losses, axis=1)).tolist() or [0]
        runs = [(int(k), list(rows)) for k, rows in groupby(untied, lambda i: losses[i].argmin())]
        self._winners, clauses = [k for k, _ in runs], []
        for (lower, below), (upper, above) in pairwise(runs):
            low, high = outputs[below[-1]], outputs[above[0]]
            for _ in range(6):
                between = np.linspace(low, high, 33)
                first = (
                    self._judge.class_losses(between[:, None]).argmin(axis=1) != lower
                ).argmax()
                low, high = between[first - 1], between[first]
            self._borders.append(round(float(low), 5) + 0.0)  # never -0
            clauses.append(f"{self._names[upper]} when the output is above {self._borders[-1]:g}")
        if clauses:
            self.words = ", or else ".join([*clauses[::-1], self._names[self._winners[0]]])

    def _out_of_reach(self) -> str:
        program, (low, high) = self._program, self._reach()
        stretches = pairwise([-math.inf, *self._borders, math.inf])
        missed = [
            f"{self._names[k]} needs it {f'below {end:g}' if end <= low else f'above {start:g}'}"
            for k, (start, end) in zip(self._winners, stretches)
            if (end <= low or start >= high) and self._winners.count(k) == 1
        ]
        targets = program.targets(program.data.training)
        if not program.labels and np.mean((targets < low) | (targets > high)) > 0.1:
            scaled = "standardised " if program.data.standardised else ""
            span = f"{figure(targets.min())} to {figure(targets.max())}"
            missed = [f"the {scaled}targets run from {span}"]
        if not missed:
            return ""
        limits = [f"below {low:g}"] * (low > -math.inf) + [f"above {high:g}"] * (high < math.inf)
        return (
            f"With any weights tried, the output is never {' or '.join(limits)}, but {missed[0]}. "
            "Remove the model's last activation, or choose a loss that suits it."
        )

    def _reach(self) -> tuple[float, float]:
        """The lowest and the highest output under random weights, small and huge."""
        parameters, rows = self._program.model.parameters(), self._program.data.training[:16]
        kept, draw = [p.data for p in parameters], np.random.default_rng(SEED)
        found = [self._judge.columns(rows)[-1]]
        try:
            for scale in [1, 30, 1e6] * 4:
                weights = scale * draw.normal(size=len(parameters))
                for signed in (weights, -weights, abs(weights)):
                    for p, weight in zip(parameters, signed.tolist()):
                        p.data = weight
                    found.append(self._judge.columns(rows)[-1])
        finally:
            for p, weight in zip(parameters, kept):
                p.data = weight
        low, high = (round(float(f.reduce(found, axis=None)), 4) for f in (np.fmin, np.fmax))
        return low if low > -UNBOUNDED else -math.inf, high if high < UNBOUNDED else math.inf
