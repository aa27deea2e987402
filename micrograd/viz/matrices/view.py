"""What `Steps` asks of the matrix form."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

from micrograd._shared.array_types import Array
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.matrices import checking, paper
from micrograd.viz.matrices.expressions import array
from micrograd.viz.matrices.form import MatrixForm, jacobian
from micrograd.viz.matrices.telling import MatrixStep, definition, diagram_of, doubts, steps_of
from micrograd.viz.matrices.timeline import MatrixTimeline
from micrograd.viz.player.svg import Picture
from micrograd.viz.steps.flows import Step
from micrograd.viz.steps.update import Update
from micrograd.viz.text import aligned


class MatrixView:
    def __init__(self, selection: Selection, grads: Sequence[float]) -> None:
        self._selection, self._grads, self._numeral = selection, grads, selection.names.numeral

    @cached_property
    def form(self) -> MatrixForm:
        return MatrixForm(self._selection, self._grads)

    @cached_property
    def steps(self) -> list[MatrixStep]:
        return list(steps_of(self.form, self._numeral))

    def formula(self, thing: Any) -> str | None:
        if not (view := self.form.view(thing)) or not (whole := self.form.formula(view[0])):
            return None
        return view[1].of(whole).code().text

    def numbers(self) -> dict[str, Array]:
        form, (_, arrays) = self.form, diagram_of(self.form, self._numeral)
        arrays += [array(name, x.value) for name, x in form.plain.meanings.items()]
        found = {x.detail: x.value.copy() for x in arrays}
        trained = filter(form.has_gradient, form.matrices[:-1])
        return found | {f"d{m.name}": form.gradients[m].value.copy() for m in trained}

    def own_gradient(self, thing: Any) -> Array | None:
        """For an array with a box: each place's gradient, though a Value may stand in several."""
        view = self.form.view(thing) if hasattr(thing, "dtype") else None
        is_boxed = view and view[1].kind == "array" and view[1].shape
        return self.form.gradients[view[0]].value.copy() if view and is_boxed else None

    def jacobian(self, outputs: Any, inputs: Any) -> Array:
        return jacobian(self._selection.graph, outputs, inputs)

    def check(self, thing: Any, gradient: Any) -> checking.Verdict:
        return checking.check(self.form, thing, gradient, self._numeral)

    def explains_the_model(self) -> bool:
        """True if every parameter that learns is in an array whose gradient has a formula."""
        form, parameters = self.form, self._selection.parameters
        owners = {form.arrays.owner.get(i) for i in parameters if form.takes[i]}
        return all(m and form.formula(m) for m in owners) and bool(self.steps)

    def timeline(self, update: Update | None, scalar: Sequence[Step] = ()) -> MatrixTimeline:
        """Each of the `scalar` steps is shown by the first frame of the array that it is in."""
        timeline = MatrixTimeline(self._selection, self.form, self.steps, update)
        if scalar:
            backward = [timeline.frame_of_step[k] for k in reversed(range(len(self.steps)))]
            frame_of_box = {timeline.frames[at].box: at for at in backward}
            boxes = (timeline.diagram.box_of[step.position] for step in scalar)
            frames = (frame_of_box.get(b, backward[-1]) for b in boxes)
            timeline.frame_of_step = dict(enumerate(frames))
        return timeline

    def table(self, limit: int | None) -> list[str]:
        rows = [["step", "from", "gradient", "shapes"]]
        for k, step in enumerate(self.steps[:limit]):
            made = f"{step.link.user.name} = {definition(self.form, step.link.user, self._numeral)}"
            rows.append([str(k), made, step.board.equation, step.board.shapes])
        return [*aligned(rows), *doubts(self.form)]

    def latex(self, update: Update | None) -> str:
        return paper.document(self.timeline(update))

    def worksheet(self, blank: Collection[str], update: Update | None) -> Picture:
        return paper.worksheet(self.timeline(update), blank)
