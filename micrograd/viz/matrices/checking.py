"""Judging a gradient that was derived by hand. A slip is named only if making it on purpose gives
the very same numbers."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from micrograd._shared.array_types import Array
from micrograd._support.arguments import ACTIVATIONS
from micrograd.graph.readers.sweep import Slopes, gradients
from micrograd.viz.matrices.expressions import Shape
from micrograd.viz.matrices.finding import Cells, Matrix
from micrograd.viz.matrices.form import Link, MatrixForm, nodes_in
from micrograd.viz.matrices.variables import as_nodes
from micrograd.viz.steps.chain_rule import equation
from micrograd.viz.text import Numerals, TextResult, count

CLOSE = 1e-5  # of each number, which float32 meets
NEARLY = 1e-3  # of the largest number, which working with four digits meets

Slip = tuple[str, Array]  # what it is, and the gradient that it leads to


@dataclass(repr=False)
class Verdict(TextResult):
    passed: bool
    diagnosis: str

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return f"{'✓' if self.passed else '✗'} {self.diagnosis}"


def check(form: MatrixForm, thing: Any, answer: Any, numeral: Numerals) -> Verdict:
    nodes, view = nodes_in(thing, form.graph), form.view(thing)
    matrix = view[0] if view and view[1].kind == "array" else None
    cells = np.array([form.graph.index.get(id(x), -1) for x in nodes.flat]).reshape(nodes.shape)
    right = np.where(cells < 0, 0.0, form.grads[cells])
    name = view[1].code().text if view else "(your array)"
    if len(set(map(id, nodes.flat))) < nodes.size:
        raise ValueError(
            f"{name} holds the same Value in several places, and a Value has only one gradient. "
            "To give each place its own, multiply the array by 1 where you make it."
        )
    if not form.takes[cells[cells >= 0]].any():
        raise ValueError(
            f"{name} takes no gradient. Make it with to_values(…, requires_grad=True)."
        )
    if answer is None or answer is Ellipsis:
        return Verdict(False, f"d{name} is not written yet.")
    mine = _numbers(answer)
    noise = 1e-12 * _largest(form.grads)
    if _same(mine, right, noise):
        doubt = "" if np.abs(right).max() > noise else " But it is all 0 here, which tests little."
        return Verdict(True, f"d{name} is right, in every cell.{doubt}")
    if mine.shape != right.shape:
        return Verdict(False, f"d{name} {_wrong_shape(mine, right, name)}")
    if right.ndim == 2 and _same(mine.T, right):
        return Verdict(False, f"d{name} is transposed: its rows should be its columns.")
    if mine.any():  # many slips would give all zeros, so that points to none
        factor = _factor(mine, right)
        slips = (slip for slip, gradient in _slips(form, cells, matrix) if _same(mine, gradient))
        if (factor is None or not _is_simple(factor)) and (slip := next(slips, "")):
            return Verdict(False, f"d{name} {slip}")
        if any(np.array_equal(mine, right.round(places)) for places in range(1, 10)):
            return Verdict(False, f"d{name} is rounded too far to be judged. Give more digits.")
        if factor is not None and abs(factor - 1) > NEARLY:
            return Verdict(False, f"d{name} {_wrong_size(factor, numeral)}")
    diagnosis = _first_wrong_cell(form, cells, mine, right, name, numeral)
    if np.abs(mine - right).max() < NEARLY * _largest(right):
        diagnosis += "\nIt is close. Did you work from rounded numbers, or leave out a small term?"
    return Verdict(False, diagnosis)


def _numbers(answer: Any) -> Array:
    if (nodes := as_nodes(answer)) is not None:  # it was worked out from the arrays of Values
        answer = np.reshape([node.data for node in nodes.flat], nodes.shape)
    try:
        return np.array(answer, float)
    except (TypeError, ValueError):
        raise TypeError(
            f"Expected your gradient as an array of numbers, got {answer!r:.60}."
        ) from None


def _same(mine: Array, right: Array, noise: float = 0.0) -> bool:
    return mine.shape == right.shape and not _wrong_cells(mine, right, noise)


def _wrong_cells(mine: Array, right: Array, noise: float = 0.0) -> list[int]:
    """Against `right` itself or a fair rounding of it, whichever `mine` is most like."""
    noise = max(noise, CLOSE * _largest(right) / 100)
    agreements = [np.isclose(mine, right, CLOSE, noise, equal_nan=True)]
    agreements += [np.isclose(mine, rounded, 1e-12, 0) for rounded in _roundings(right)]
    return np.flatnonzero(~max(agreements, key=np.count_nonzero)).tolist()


def _roundings(right: Array) -> Iterator[Array]:
    """Those that move no cell by more than 1% of the largest."""
    yield from (right.round(k) for k in range(10) if 10.0**-k / 2 <= _largest(right) / 100)
    for digits in (3, 4, 5):
        yield np.reshape([float(f"{x:.{digits}g}") for x in right.flat], right.shape)


def _largest(numbers: Array) -> float:
    return float(np.abs(numbers[np.isfinite(numbers)]).max(initial=0))


def _wrong_shape(mine: Array, right: Array, name: str) -> str:
    shapes = f"Its shape is {mine.shape}, but a gradient has the shape of {name}, {right.shape}."
    if mine.size == right.size:
        if _same(mine.T, right):
            return f"is transposed. {shapes}"
        if _same(mine.reshape(right.shape), right):
            return f"has the right numbers in the wrong shape. {shapes}"
    for axis in range(mine.ndim):
        if mine.shape[axis] > 1 and _same(mine.sum(axis).squeeze(), right.squeeze()):
            return (
                f"is not summed over the batch. {shapes} "
                f"{name} is used {mine.shape[axis]} times over, and each use adds to its gradient."
            )
    return f"has the wrong shape. {shapes}"


def _factor(mine: Array, right: Array) -> float | None:
    """c, if mine = c × right. One number is always some multiple of another, which tells little."""
    if not (np.isfinite(mine).all() and np.isfinite(right).all() and mine.any() and right.any()):
        return None
    at = np.abs(right).argmax()
    factor = float(mine.flat[at] / right.flat[at])
    is_telling = _is_simple(factor) or np.count_nonzero(right) > 1
    return factor if factor and is_telling and _same(mine, factor * right) else None


def _is_simple(factor: float) -> bool:
    """True for ±n and ±1/n."""
    size = max(abs(factor), 1 / abs(factor)) if factor else np.inf
    return size < 1e4 and abs(size - round(size)) < 1e-3


def _wrong_size(factor: float, numeral: Numerals) -> str:
    size = abs(factor)
    if abs(size - 1) < 1e-3 and factor < 0:
        return "has the wrong sign. A gradient points uphill; the minus belongs to the update."
    sign = "has the wrong sign, and " if factor < 0 else ""
    if size > 1:
        n = numeral(size)
        return f"{sign}is {n} times too large: a factor 1/{n} is missing, or a factor {n} is extra."
    n = numeral(1 / size)
    return f"{sign}is {n} times too small: a factor {n} is missing, or a factor 1/{n} is extra."


def _slips(form: MatrixForm, cells: Cells, matrix: Matrix | None) -> Iterator[Slip]:
    """The usual slips, each made once on the way from the result to these cells."""
    graph = form.graph

    def with_slopes(changed: dict[int, Slopes]) -> Array:
        grads = gradients(
            graph, form.arrays.root, None, lambda i: changed.get(i) or graph.slopes(i)
        )
        return np.reshape([grads.get(i, 0.0) for i in cells.ravel().tolist()], cells.shape)

    reached = {form.arrays.owner.get(i) for i in cells.ravel().tolist()}
    for user in form.matrices:
        if reached.isdisjoint(user.inputs):
            continue
        reached.add(user)
        functions = defaultdict(list)
        for i in user.made_of:
            if graph.ops[i].lower() in ACTIVATIONS:
                functions[graph.ops[i]].append(i)
        for op, nodes in functions.items():
            slip = f"leaves out the slope of {op}, on the way back from {user.name}."
            yield slip, with_slopes({i: (graph.inputs[i][:1], [1.0]) for i in nodes})
        for link in form.links:
            if link.user is user and link.source in reached:
                for slip, changed in _slips_in(form, link):
                    yield slip, with_slopes(changed)
    if matrix:
        right = form.grads[cells]
        for link in form.into(matrix):
            for term in link.terms if len(link.terms) > 1 else []:
                uses = f"{link.user.name} uses {matrix.name} {len(link.terms)} times"
                yield f"forgets a use: {uses}, and their gradients add up.", right - term.value
            if link.terms and link.user.cells.ndim == 2 and len(link.user.cells) > 1:
                for row in (link.user.cells[0], link.user.cells[-1]):
                    others = set(link.user.positions).difference(row.tolist())
                    slip = f"is not summed over the batch: it counts one row of {link.user.name}."
                    yield slip, with_slopes(dict.fromkeys(others, ((), ())))


def _slips_in(form: MatrixForm, link: Link) -> Iterator[tuple[str, dict[int, Slopes]]]:
    user, source, graph = link.user, link.source, form.graph
    if len(users := form.into(source)) > 1:
        own, changed = set(source.positions), dict[int, Slopes]()
        for i in user.made_of:
            inputs, slopes = graph.slopes(i)
            changed[i] = inputs, [0.0 if j in own else x for j, x in zip(inputs, slopes)]
        uses = f"{source.name} has {len(users)} users, whose gradients add up"
        yield f"forgets a use: {uses}, and the one through {user.name} is missing.", changed
    if user.cells.shape == source.cells.shape and form.definitions[user].kind in ("sigmoid", "*"):
        slip = f"leaves out the slope of {user.name}, on the way back to {source.name}."
        yield slip, {i: ([j], [1.0]) for i, j in zip(user.positions, source.positions)}
    if user.cells.shape == source.cells.shape and not link.terms:
        diagonal = [dict(column).get(k, 0.0) for k, column in enumerate(form.columns(link))]
        pairs = zip(user.positions, source.positions, diagonal)
        slip = (
            f"uses only the diagonal of the Jacobian ∂{user.name}/∂{source.name}. "
            f"A cell of {source.name} also moves other cells of {user.name} than its own."
        )
        yield slip, {i: ([j], [slope]) for i, j, slope in pairs}


def cell_name(name: str, shape: Shape, at: int) -> str:
    """
    >>> cell_name("W", (4, 3), 5)
    'W[1][2]'
    """
    return name + "".join(f"[{k}]" for k in np.unravel_index(at, shape)) if shape else name


def _first_wrong_cell(
    form: MatrixForm, cells: Cells, mine: Array, right: Array, name: str, numeral: Numerals
) -> str:
    wrong = _wrong_cells(mine, right)
    at = wrong[0]
    cell, i = cell_name(name, right.shape, at), int(cells.flat[at])
    while numeral(mine.flat[at]) == numeral(right.flat[at]) and numeral.digits < 17:
        numeral = Numerals(numeral.digits + 1)
    lines = [
        f"d{name} is wrong in {len(wrong):,} of {count(right.size, 'cell')}. The first is "
        f"d{cell}: you have {numeral(mine.flat[at])}, and it should be {numeral(right.flat[at])}."
    ]
    symbols, numbers = [], []
    if matrix := form.arrays.owner.get(i):
        for link in form.into(matrix):
            upstream, user = form.gradient(link.user).value, link.user
            for k, slope in form.columns(link)[matrix.positions.index(i)]:
                moved = cell_name(user.name, upstream.shape, k)
                symbols.append(f"∂{moved}/∂{cell}·{'1' if user is form.root else f'd{moved}'}")
                numbers.append(f"{numeral.factor(slope)}·{numeral.factor(upstream.flat[k])}")
    return "\n".join(lines + equation(f"d{cell}", [symbols, numbers]))
