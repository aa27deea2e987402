"""The boxes of the matrix form, and its steps in words, on boards and in LaTeX."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from micrograd.viz.diagram.boxes import Box, Diagram
from micrograd.viz.matrices import boards
from micrograd.viz.matrices.boards import Board
from micrograd.viz.matrices.derivatives import ONE, added
from micrograd.viz.matrices.expressions import ArrayExpr, array
from micrograd.viz.matrices.finding import Matrix
from micrograd.viz.matrices.form import Link, MatrixForm
from micrograd.viz.matrices.limits import MOST_SLOPES, TooLarge
from micrograd.viz.matrices.notation import shape_label
from micrograd.viz.text import Numerals, count

LONGEST_NOTE = 30  # characters of a definition in its box
LONGEST_SUM = 16  # parts of a formula; in a longer one, the earlier terms are shown as one
REASONS = {  # by the last operation in the user's definition
    "softmax": "A cell of {source} raises its own probability and lowers the others beside it.",
    "picks": "Only the cells that were picked get a gradient.",
    "slice": "Only the cells that were taken get a gradient.",
    "largest": "Only the cell that won gets the gradient.",
    "joined": "Each part gets its own block of the gradient.",
    "reshape": "{user} holds the same cells in another shape, and so does its gradient.",
}


def definition(form: MatrixForm, matrix: Matrix, numeral: Numerals) -> str:
    """`X W + b`, or `f(Z)` where there is no formula."""
    expr = form.definitions[matrix]
    if expr.has("unknown"):
        return f"f({', '.join(source.name for source in matrix.inputs)})"
    return expr.maths(numeral).text


def plain_arrays(form: MatrixForm) -> dict[Matrix, list[ArrayExpr]]:
    """For each array, the arrays of plain numbers that its formulas speak of."""
    others = {prefix + matrix.name for matrix in form.matrices for prefix in ("", "d")}
    shorts = [short.formula for short in form.shortcuts.values()]
    others |= set(form.plain.meanings)
    found: dict[Matrix, list[ArrayExpr]] = {}
    for matrix, expr in form.definitions.items():
        formulas = [term for link in form.links if link.user is matrix for term in link.terms]
        formulas += [] if expr.has("unknown") else [expr]
        if matrix is form.root:
            drawn = {x.detail for own in found.values() for x in own}
            formulas += [x for y in shorts for x in y.parts("array") if x.detail not in drawn]
        used = {x.detail: x for formula in formulas for x in formula.parts("array")}
        found[matrix] = [x for name, x in used.items() if name not in others]
    return found


def doubts(form: MatrixForm) -> Iterator[str]:
    """The graph cannot always tell where plain numbers came from."""
    for name, x in {x.detail: x.value for own in plain_arrays(form).values() for x in own}.items():
        if name in form.plain.matched:
            is_symmetric = x.ndim == 2 and x.size > 1 and np.array_equal(x, x.T)
            twin = f", which are also those of {name}ᵀ" if is_symmetric else ""
            yield f"{name} holds no Values, so it is known only by its numbers{twin}."


def diagram_of(form: MatrixForm, numeral: Numerals) -> tuple[Diagram, list[ArrayExpr]]:
    """A box for each array, with its numbers. Those of plain numbers come after the others."""
    plain = plain_arrays(form)
    arrays = [form.data(matrix) for matrix in form.matrices]
    arrays += {x.detail: x for own in plain.values() for x in own}.values()
    titles = [f"{x.detail} {shape_label(x.shape)}".strip() for x in arrays]
    boxes = [Box("constant", x.detail, title) for x, title in zip(arrays, titles)]
    place = {box.name: b for b, box in enumerate(boxes)}
    edges, box_of = [], dict[int, int]()
    for b, (matrix, box) in enumerate(zip(form.matrices, boxes)):
        box.nodes = [min(matrix.cells.max().item(), form.arrays.root)]
        box.has_gradient = form.has_gradient(matrix)
        if matrix in form.definitions:
            note = definition(form, matrix, numeral)
            box.kind = "computed"
            box.notes = [f"= {note}" if len(note) <= LONGEST_NOTE else f"= {note[:LONGEST_NOTE]}…"]
            names = [source.name for source in matrix.inputs] + [x.detail for x in plain[matrix]]
            edges += [(place[name], b) for name in names]
        elif box.has_gradient:
            box.kind = "parameter"
        box_of |= dict.fromkeys(matrix.made_of, b)
    return Diagram(boxes, edges, box_of, folded=True), arrays


@dataclass(repr=False)
class MatrixStep:
    """One array passing its gradient back to one of its inputs."""

    link: Link
    board: Board
    text: str
    expr: ArrayExpr | None  # the board's right side
    is_last: bool  # nothing more will be added to the input's gradient
    jacobian: Board | None = None  # the same step as Jᵀ times a column, if `board` has a formula

    def __repr__(self) -> str:
        return f"{self.board.equation}    {self.board.shapes}".strip()


def steps_of(form: MatrixForm, numeral: Numerals) -> Iterator[MatrixStep]:
    so_far: dict[Matrix, ArrayExpr] = {}
    slopes = 0
    for link in form.links:
        user, source, earlier = link.user, link.source, so_far.get(link.source)
        if form.gradients[source] is ONE:
            continue  # a part of the loss, whose step would only say that 1 = 1
        is_last = link is form.into(source)[-1]
        total = form.share(link) + (earlier.value if earlier else 0)
        result = form.gradients[source] if is_last else array(f"d{source.name} so far", total)
        so_far[source] = array(f"(d{source.name} before)", total)
        terms, text = link.terms, _reason(link, form.definitions[user].kind)
        if not terms and user is form.root:  # its Jacobian has one row, which is the gradient
            terms = [array(f"(∂{user.name}/∂{source.name})", form.share(link))]
        expr = added([earlier, *terms] if earlier else terms) if terms else None
        if is_last and (whole := form.chain(source)) and whole.length <= LONGEST_SUM:
            expr = whole
        jacobian, is_softmax = None, form.definitions[user].kind in ("softmax", "log_softmax")
        if not expr or (is_softmax and not source.is_view and user.cells.size <= boards.CORNER):
            columns, outputs, upstream = form.columns(link), form.data(user), form.gradients[user]
            jacobian = boards.with_jacobian(result, earlier, columns, outputs, upstream, numeral)
        if expr:
            board = boards.equation(result, expr, numeral)
        else:
            assert jacobian
            board, jacobian = jacobian, None
            nonzero = sum(map(len, columns))
            text += f" Of its {len(columns) * user.cells.size:,} slopes, {nonzero:,} are not 0."
            if (slopes := slopes + nonzero) > MOST_SLOPES:
                raise TooLarge(MOST_SLOPES, "slopes other than 0 in its Jacobians")
        if len(users := form.into(source)) > 1:
            names = " and ".join(link.user.name for link in users)
            text += f" {source.name} is used by {names}, so what they pass back adds up."
        yield MatrixStep(link, board, text, expr, is_last, jacobian)
        if is_last and source in form.shortcuts:
            yield _simplified(form, link, numeral)


def _simplified(form: MatrixForm, link: Link, numeral: Numerals) -> MatrixStep:
    short = form.shortcuts[link.source]
    sign, result = "=" if short.is_exact else "≈", form.gradients[link.source]
    board = boards.equation(result, short.formula, numeral, sign)
    meant = {name: form.plain.meanings.get(name) for name in short.formula.names()}
    if meanings := [f"{name} = {x.maths(numeral)}" for name, x in meant.items() if x]:
        board.equation += f", where {' and '.join(meanings)}"
    text = (
        f"The same gradient, simplified. For cross-entropy after a {short.activation}, the slopes "
        "cancel and leave the probabilities minus the targets."
    )
    if not short.is_exact:
        text += " Here it is only close, and fails for a probability near 0 or 1."
    return MatrixStep(link, board, text, short.formula, True)


def _reason(link: Link, kind: str) -> str:
    """Why the step has the form that it has."""
    user, source = link.user.name, link.source.name
    if not link.terms:
        if not link.user.cells.shape:
            return f"{user} is one number, so its Jacobian is a slope for each cell of {source}."
        return (
            f"For any function, the step is Jᵀ times d{user}, taken as one column. The Jacobian J "
            f"holds the slope of each cell of {user} for each cell of {source}."
        )
    if len(link.terms) > 1:
        return f"{user} uses {source} {len(link.terms)} times, and each use adds a term."
    core = link.terms[0]
    while core.kind in ("neg", "scale", "/", "reshape"):
        core = max(core.args, key=lambda x: len(x.shape))
    if kind in REASONS and core.kind != "@":
        return REASONS[kind].format(user=user, source=source)
    if core.has("onehot") and core.kind in ("@", "outer"):
        return f"Each row of {source} collects the gradients of the places where it was looked up."
    if core.kind == "@":
        n = count(core.args[1].shape[0], "product")
        return (
            f"Each cell of {source} went into {n}, and the chain rule adds a term for each. "
            "That sum is a row times a column."
        )
    if core.kind == "outer":
        return f"Each cell of {source} went into one product for {user}, which passes one back."
    if core.kind == "sum" and core.shape:
        uses = core.args[0].value.size // core.value.size
        return f"Each cell of {source} was used {uses} times, so it gets a sum of {uses} terms."
    if not link.user.cells.shape and link.source.cells.shape:
        return f"{user} is one number, so d{source} gets its slope for each cell of {source}."
    return "The chain rule, cell by cell: the gradient that arrives, times the local slope."
