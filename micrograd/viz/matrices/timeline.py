"""The player's frames for the matrix form: each has a board under the graph of arrays."""

from copy import copy

import numpy as np

from micrograd._shared.array_types import Array
from micrograd.viz.diagram.boxes import Row
from micrograd.viz.diagram.selection import Selection
from micrograd.viz.matrices import boards, grids
from micrograd.viz.matrices.boards import Board
from micrograd.viz.matrices.expressions import ArrayExpr, array, make, number
from micrograd.viz.matrices.finding import Matrix
from micrograd.viz.matrices.form import MatrixForm
from micrograd.viz.matrices.notation import cell_name, shape_text
from micrograd.viz.matrices.telling import MatrixStep, definition, diagram_of, doubts
from micrograd.viz.player.shapes import BoardFrame
from micrograd.viz.steps.timeline import Question, Timeline, ask
from micrograd.viz.steps.update import Update
from micrograd.viz.text import count


class MatrixTimeline(Timeline):
    next_part = "backward"

    def __init__(
        self, selection: Selection, form: MatrixForm, steps: list[MatrixStep], update: Update | None
    ) -> None:
        self.form, self._all_steps, selection = form, steps, copy(selection)
        selection.diagram, self.arrays = diagram_of(form, selection.names.numeral)
        selection.fold = "matrices"
        self.place = {matrix: b for b, matrix in enumerate(form.matrices)}
        self.boards: list[Board] = []  # one for each frame
        self.steps: dict[int, MatrixStep] = {}  # by their frame
        super().__init__(selection, "Values flow forward first, then gradients flow back.")
        self.subject = f"Backpropagation from {form.root.name}, in matrices"
        for k, step in enumerate(steps):
            self.frame_of_step[k] = len(self.frames)
            self.steps[len(self.frames)] = step
            self._pass_back(step)
        leaves = [m for m in form.matrices if m not in form.definitions and form.has_gradient(m)]
        text = "Every gradient is complete, and has the shape of the array that it belongs to."
        done = boards.gallery([form.gradients[matrix] for matrix in leaves], self.numeral)
        self._show(BoardFrame("done", "Done", text, node=self.root), done)
        if update:
            self._update(update, leaves)

    def _show(self, frame: BoardFrame, board: Board) -> None:
        frame.pieces = grids.pieces(board, self.numeral, as_heat=not board.has_numbers)
        frame.board = grids.data(board, self.numeral)
        self.boards.append(board)
        self.add(frame)

    def _rows(self, b: int) -> dict[str, list[Row]]:
        if b == self.place[self.form.root]:
            return {"data": [("data", "")]}
        is_shown = any(self.place[step.link.source] == b for step in self._all_steps)
        return {"grad": [("grad", "")] if is_shown else []}

    def explanations(self) -> list[list[str]]:
        found = [[box.title, "No gradient flows here."] for box in self.diagram.boxes]
        for matrix, b in self.place.items():
            if matrix in self.form.definitions:
                found[b][0] = f"{matrix.name} = {definition(self.form, matrix, self.numeral)}"
            if formula := self.form.formula(matrix):
                found[b][1] = f"d{matrix.name} = {formula.code()}"
            elif self.form.into(matrix):
                found[b][1] = f"d{matrix.name} takes a Jacobian."
        found[self.place[self.form.root]][1] = ""
        return found

    def _forward(self, preview: str) -> None:
        given = [x for x, box in zip(self.arrays, self.diagram.boxes) if box.kind != "computed"]
        text = " ".join([f"Only the inputs are known. {preview}", *doubts(self.form)])
        self._show(BoardFrame("forward", "Start", text), boards.gallery(given, self.numeral))
        for matrix in self.form.definitions:
            self._compute(matrix, "Forward", {})
        result = [("", self.numeral(self.data[self.root]))]
        self.frames[-1].changes = self.fill(self.place[self.form.root], "data", result)

    def _compute(self, matrix: Matrix, heading: str, moved: dict[str, ArrayExpr]) -> None:
        """`moved` has the arrays whose numbers the update has changed."""
        expr, result = self.form.definitions[matrix], moved.get(matrix.name, self.form.data(matrix))
        title = f"{heading}: {matrix.name} = {definition(self.form, matrix, self.numeral)}"
        frame = BoardFrame("forward", title, "", self.place[matrix])
        frame.text = f"In the scalar graph, this is {count(len(matrix.made_of), 'operation')}."
        if matrix.is_view:
            frame.text = f"This computes nothing: {matrix.name} holds Values of another array."
        if expr.has("unknown"):
            frame.text += " Here, f stands for all of them."
            inputs = [moved.get(m.name, self.form.data(m)) for m in matrix.inputs]
            board = boards.gallery([result, *inputs], self.numeral)
            board.layout = [0, "= f(", *board.layout[1:], ")"]
        else:
            expr = expr.replacing(lambda x: moved.get(x.detail) if x.kind == "array" else None)
            board = boards.equation(result, expr, self.numeral)
        self._show(frame, board)

    def _pass_back(self, step: MatrixStep) -> None:
        user, source, board = step.link.user, step.link.source, step.board
        heading, a = f"Backward: {board.equation}", self.place[source]
        frame = BoardFrame("backward", heading, step.text, self.place[user])
        frame.callouts[a] = []
        frame.jacobian = grids.data(step.jacobian, self.numeral) if step.jacobian else None
        result = board.grids[0].values
        shown = f"d{source.name}" if source.cells.shape else self.numeral(result.item())
        rows = [("", shown if step.is_last else f"{'…' if source.cells.shape else shown} + …")]
        frame.changes = self.fill(a, "grad", rows, "complete" if step.is_last else "partial")
        if shape := source.cells.shape:
            text = f"What is the shape of d{source.name}?"
            frame.questions.append(Question(text, shape_text(shape), 0, 0))
        if (step.link.terms and board.cell) or board.jacobian:
            self._ask_for_a_cell(frame, board, step.expr)
        self._show(frame, board)

    def _ask_for_a_cell(self, frame: BoardFrame, board: Board, expr: ArrayExpr | None) -> None:
        """The answer may be worked from the rounded numbers of the grids."""
        if not board.has_numbers or not all(np.isfinite(g.values).all() for g in board.grids):
            return
        rounded = np.vectorize(self.numeral.rounded)
        result = board.grids[0]
        frame.asked = at = int(np.abs(result.values).argmax())
        if expr:

            def as_shown(x: ArrayExpr) -> ArrayExpr | None:
                return array("", rounded(x.value)) if x in board.shown else None

            working = [float(expr.replacing(as_shown).value.flat[at])]
        else:
            slopes, upstream, *earlier = (rounded(grid.values) for grid in board.grids[1:])
            working = [float(slopes[at] @ upstream.ravel() + sum(x.flat[at] for x in earlier))]
        text = f"What is {cell_name(result.name, result.values.shape, at)} after this step?"
        frame.questions += ask(text, float(result.values.flat[at]), [working])

    def _update(self, update: Update, leaves: list[Matrix]) -> None:
        form, data = self.form, self.form.arrays.data.copy()
        data[: len(update.new_data)] = update.new_data
        moving = {move.position for move in update.moves}
        moved: dict[str, ArrayExpr] = {}
        for matrix in leaves:
            if not moving.isdisjoint(matrix.positions):
                moved[matrix.name] = array(matrix.name, data[matrix.cells])
                self._move(matrix, data[matrix.cells], update.lr)
        for matrix in form.definitions if update.after is not None else ():
            if matrix.cells.max() > self.root:
                break  # the cells that the result does not use have not been worked out again
            moved[matrix.name] = array(matrix.name, data[matrix.cells])
            self._compute(matrix, "Forward again", moved)
        verdict = update.verdict(form.root.name)
        frame = BoardFrame("done", "After the update", verdict, node=self.root)
        if update.after is not None:
            change = f"{self.numeral(update.before)} → {self.numeral(update.after)}"
            frame.changes = self.fill(self.place[form.root], "data", [("", change)], "changed")
        after = [moved[matrix.name] for matrix in leaves if matrix.name in moved]
        self._show(frame, boards.gallery(after, self.numeral))

    def _move(self, matrix: Matrix, after: Array, lr: float) -> None:
        step = make("scale", number(lr), self.form.gradients[matrix])
        expr = make("-", self.form.data(matrix), step)
        board = boards.equation(array(matrix.name, after), expr, self.numeral, "←")
        text = f"Every cell of {matrix.name} moves against its own gradient."
        frame = BoardFrame("update", f"Update: {board.equation}", text, self.place[matrix])
        self._ask_for_a_cell(frame, board, expr)
        self._show(frame, board)
