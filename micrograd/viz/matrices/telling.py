"""The boxes of the matrix form, and its steps in words, on boards and in LaTeX."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from micrograd.viz.diagram.boxes import Box, Diagram
from micrograd.viz.matrices import boards
from micrograd.viz.matrices.boards import Board
from micrograd.viz.matrices.derivatives import added
from micrograd.viz.matrices.expressions import ArrayExpr, array, shape_label
from micrograd.viz.matrices.finding import Matrix
from micrograd.viz.matrices.form import Link, MatrixForm
from micrograd.viz.matrices.limits import MOST_SLOPES, TooLarge
from micrograd.viz.text import Numerals, count

LONGEST_NOTE = 30  # characters of a definition in its box


def definition(form: MatrixForm, matrix: Matrix, numeral: Numerals) -> str:
    """`X W + b`, or `f(Z)` where there is no formula."""
    expr = form.definitions[matrix]
    if expr.has("unknown"):
        return f"f({', '.join(source.name for source in matrix.inputs)})"
    return expr.maths(numeral).text


def plain_arrays(form: MatrixForm) -> dict[Matrix, list[ArrayExpr]]:
    """For each array, the arrays of plain numbers that its formulas speak of."""
    boxed = {matrix.name for matrix in form.matrices}
    found = {}
    for matrix, expr in form.definitions.items():
        formulas = [term for link in form.links if link.user is matrix for term in link.terms]
        formulas += [] if expr.has("unknown") else [expr]
        used = {x.detail: x for formula in formulas for x in formula.parts("array")}
        gradient = f"d{matrix.name}"
        found[matrix] = [x for name, x in used.items() if name not in boxed and name != gradient]
    return found


def doubts(form: MatrixForm) -> list[str]:
    """Plain numbers leave no trace of their variable, so a name for them is only a match."""
    found = []
    for name, x in {x.detail: x.value for own in plain_arrays(form).values() for x in own}.items():
        if form.arrays.plain_names(x) == [name]:
            is_symmetric = x.ndim == 2 and x.size > 1 and np.array_equal(x, x.T)
            twin = f", which are also those of {name}ᵀ" if is_symmetric else ""
            found.append(f"{name} holds no Values, so it is known only by its numbers{twin}.")
    return found


def diagram_of(form: MatrixForm, numeral: Numerals) -> tuple[Diagram, list[ArrayExpr]]:
    """A box for each array, with its numbers. Those of plain numbers come after the others."""
    plain = plain_arrays(form)
    arrays = [form.data(matrix) for matrix in form.matrices]
    arrays += {x.detail: x for own in plain.values() for x in own}.values()
    boxes = [
        Box("constant", x.detail, f"{x.detail} {shape_label(x.shape)}".strip()) for x in arrays
    ]
    place = {box.name: b for b, box in enumerate(boxes)}
    edges, box_of = [], dict[int, int]()
    for b, (matrix, box) in enumerate(zip(form.matrices, boxes)):
        box.nodes = [min(matrix.cells.max().item(), form.arrays.root)]
        box.has_gradient = form.has_gradient(matrix)
        if matrix.made_of:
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
        is_last = link is form.into(source)[-1]
        total = form.share(link) + (earlier.value if earlier else 0)
        result = form.gradient(source) if is_last else array(f"d{source.name} so far", total)
        so_far[source] = array(f"(d{source.name} before)", total)
        terms, text = link.terms, _reason(link)
        if not terms and user is form.root:  # its Jacobian has one row, which is the gradient
            terms = [array(f"(∂{user.name}/∂{source.name})", form.share(link))]
        expr = added([earlier, *terms] if earlier else terms) if terms else None
        if expr:
            board = boards.equation(result, expr, numeral)
        else:
            columns, upstream = form.columns(link), form.gradient(user)
            board = boards.with_jacobian(
                result, earlier, columns, form.data(user), upstream, numeral
            )
            nonzero = sum(map(len, columns))
            text += f" Of its {len(columns) * user.cells.size:,} slopes, {nonzero:,} are not 0."
            if (slopes := slopes + nonzero) > MOST_SLOPES:
                raise TooLarge(MOST_SLOPES, "slopes other than 0 in its Jacobians")
        if len(users := form.into(source)) > 1:
            names = " and ".join(link.user.name for link in users)
            text += f" {source.name} is used by {names}, so what they pass back adds up."
        yield MatrixStep(link, board, text, expr, is_last)


def _reason(link: Link) -> str:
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
    if core.has("onehot"):
        return f"Each row of {source} collects the gradients of the places where it was looked up."
    if core.kind == "@":
        n = count(core.args[1].shape[0], "product")
        return (
            f"Each cell of {source} went into {n}, and the chain rule adds a term for each. "
            "That sum is a row times a column."
        )
    if core.kind == "outer":
        return f"Each cell of {source} went into one product, so its gradient is one product too."
    if core.kind == "sum" and core.shape:
        uses = core.args[0].value.size // core.value.size
        return f"Each cell of {source} was used {uses} times, so it gets a sum of {uses} terms."
    if not link.user.cells.shape and link.source.cells.shape:
        return f"{user} is one number, so d{source} gets its slope for each cell of {source}."
    return "The chain rule, cell by cell: the gradient that arrives, times the local slope."
