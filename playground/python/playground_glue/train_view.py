"""The Train view: start a run, advance it, look inside one example, and export it.

The page numbers its runs, and several may wait here, so that none is lost by a look at another.
"""

import linecache
import math
import time
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from micrograd import DivergenceError, Value, backprop
from micrograd._shared.modes import evaluation
from playground_glue.running import EDITOR, Advice
from playground_glue.showing import picture
from playground_glue.train import maps
from playground_glue.train.columns import figure, first_few, plain
from playground_glue.train.plane import MOST_POINTS, Plane
from playground_glue.train.program import DataSource, UserProgram
from playground_glue.train.session import Session

FRAME = 0.1  # seconds of training between two pictures, unless a picture itself takes longer

Reply = dict[str, object]


class Run(Session):
    """A session, and how the page is looking at it."""

    _looking_at: object = None
    _drawing_time = 0.0

    def follow(self, controls: dict[str, Any]) -> None:
        looking_at = [controls.get(key) for key in ("axes", "picture", "added", "addedTo")]
        if looking_at != self._looking_at:
            self.plane = Plane(self.data, controls.get("axes"), controls.get("picture"))
        # Clicked points belong to the data on which they were clicked.
        clicked = controls["added"] if controls.get("addedTo") in (None, self.data.name) else []
        added = list(filter(None, (self.plane.row_at(*point) for point in clicked)))
        self.adjust(controls["optimizer"], controls["rate"], controls["batch"], added)
        if looking_at != self._looking_at:
            self._looking_at, self.scene = looking_at, self._scene()

    def _scene(self) -> Reply:
        """All that stays the same from step to step."""
        data = self.data
        summary = data.summary()
        if data.original > MOST_POINTS:
            summary += f" The map shows {MOST_POINTS:,} of them."
        if data.standardised:
            target = "" if data.classes else ", the target too"
            summary += f" The model sees numbers standardised{target}."
        answer, score = self.judge.baseline()
        scene = self.plane.describe() | {
            "source": data.source,
            "name": data.name,
            "features": [column.name for column in data.features],
            "inputs": data.input_names if self.judge.sees_the_inputs else [],
            "standardised": data.standardised,
            "added": len(data.rows) - data.original,
            "summary": summary,
            "warning": data.scale_warning(),
            "rule": self.rule.words,
            "fault": self.rule.fault,
            "baseline": {"answer": answer, "score": score},
            "parameters": len(self.optimizer.params),
        }
        return scene | {"version": zlib.crc32(repr(scene).encode())}

    def advance(self, controls: dict[str, Any], steps: int, seen: int | None) -> Reply:
        self.follow(controls)
        error = None
        try:
            self.train(steps, max(FRAME, self._drawing_time))
        except DivergenceError as caught:  # the picture of a run that blew up is worth seeing
            error = self.program.explain(caught)
        start = time.monotonic()
        with evaluation(), np.errstate(all="ignore"):
            snapshot = self._snapshot()
        self._drawing_time = time.monotonic() - start
        scene = None if seen == self.scene["version"] else self.scene
        return snapshot | {"scene": scene, "error": error}

    def _snapshot(self) -> Reply:
        judge, rows, held = self.judge, self.data.rows, self.data.held
        on_grid, on_rows = judge.columns(self.plane.grid()), judge.columns(rows)
        self.losses, self.answers = judge.measure(on_rows[-1], rows)

        def scored(which: Any) -> Reply:
            loss, score = self.losses[which].mean(), judge.score(self.answers[which], rows[which])
            return {"loss": _finite(loss), "score": _finite(score)}

        field = maps.field(judge, self.plane, on_grid[-1], self.answers)
        return {
            "steps": self.steps,
            "epochs": self.epochs,
            "training": scored(~held),
            "heldOut": scored(held) if held.any() else None,
            "field": field,
            "blank": maps.why_blank(self.plane, on_grid[-1], field),
            "columns": maps.network(judge, on_grid, on_rows),
        }

    def inspect(self, row: int | None, rate: float) -> Reply:
        data, program = self.data, self.program
        if row is None:
            row = int(self.losses.argmax())
        numbers = data.inputs(data.rows[[row]])[0].tolist()
        x = [
            Value(k, label=name, requires_grad=False) for k, name in zip(numbers, data.input_names)
        ]
        target = plain(program.targets(data.rows[[row]])[0])
        with evaluation():
            loss = program.loss(program.model(x), target)
        steps = backprop(loss, lr=rate, model=program.model, names={"loss": loss})
        across, up = self.plane.places()[row].tolist()
        return {
            "place": [across, _finite(self.answers[row]) if self.plane.kind == "fit" else up],
            "words": f"{self._name_of(row)} has a loss of {loss.data:.4g} at step {self.steps:,}.",
            "answer": self._answer_for(row),
            "picture": picture(steps),
        }

    def _name_of(self, row: int) -> str:
        data = self.data
        *cells, target = (column.show(x) for column, x in zip(data.columns, data.rows[row]))
        what = f"of class {target}" if data.classes else f"with {data.target.name} = {target}"
        if row >= len(data.lines):
            return f"The point ({first_few(cells)}) {what}"
        cells = [f"{column.name} = {cell}" for column, cell in zip(data.features, cells)]
        return f"The row on line {data.lines[row]:,} ({first_few(cells)}) {what}"

    def _answer_for(self, row: int) -> str:
        answer, data = float(self.answers[row]), self.data
        if not math.isfinite(answer):
            return ""
        words = f"The model says {data.target.show(answer) if data.classes else figure(answer)}."
        return f"{words} It sees the numbers standardised." if data.standardised else words


def _finite(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None


_runs: dict[int, Run] = {}


def _explained(program: UserProgram, job: Callable[[], Reply]) -> Reply:
    # Another view may have run since, and a traceback must quote this code.
    linecache.cache[EDITOR] = (0, None, program.code.splitlines(keepends=True), EDITOR)
    try:
        return job()
    except (Exception, Advice) as error:
        return {"failure": program.explain(error)}


def start(
    run: int,
    code: str,
    source: dict[str, Any],
    controls: dict[str, Any],
    keep: list[int],
    seconds: float | None = None,
) -> Reply:
    for number in _runs.keys() - keep:
        del _runs[number]
    program = UserProgram(code)

    def begin() -> Reply:
        program.run(DataSource(**source), seconds)
        _runs[run] = Run(program)
        return _runs[run].advance(controls, 0, None)

    return _explained(program, begin)


def advance(run: int, controls: dict[str, Any], steps: int, seen: int | None = None) -> Reply:
    return _explained(_runs[run].program, lambda: _runs[run].advance(controls, steps, seen))


def inspect(run: int, row: int | None, rate: float) -> Reply:
    """The backward pass for one row of the data; by default the one with the highest loss."""
    return _explained(_runs[run].program, lambda: _runs[run].inspect(row, rate))


def recode(run: int, code: str) -> Reply:
    """The run takes on code that does the same as its own, as after a comment is typed."""
    program = _runs[run].program
    if same := program.does_the_same(code):
        program.code = code
    return {"same": same}


def export(run: int) -> Reply:
    return {"script": _runs[run].recipe.script()}
