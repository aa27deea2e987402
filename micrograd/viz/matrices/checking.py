"""Judging a gradient that was derived by hand. A slip is named only if making it on purpose gives
the very same numbers."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from micrograd._shared.array_types import Array
from micrograd.viz.matrices.expressions import array
from micrograd.viz.matrices.finding import Cells
from micrograd.viz.matrices.form import MatrixForm, nodes_in
from micrograd.viz.matrices.notation import cell_name
from micrograd.viz.matrices.slips import Slip, slips, what_repeats
from micrograd.viz.matrices.variables import as_nodes
from micrograd.viz.steps.flows import equation
from micrograd.viz.text import Numerals, TextResult, count

EXACT = 1e-12  # of the largest gradient: what adding in another order can change
FLOAT32, NEARLY = 1e-5, 1e-3  # of the largest number in the answer
FEWEST_DIGITS = 3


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
    cells = np.array([form.graph.index.get(id(x), -1) for x in nodes.flat]).reshape(nodes.shape)
    name = view[1].code().text if view else "(your array)"
    if len(set(map(id, nodes.flat))) < nodes.size and not (view and view[1].kind == "array"):
        raise ValueError(
            f"{name} holds the same Value in several places, and a Value has only one gradient. "
            "To give each place its own, give the array a name and compute with that."
        )
    if not form.takes[cells[cells >= 0]].any():
        raise ValueError(f"{name} takes no gradient: it has requires_grad=False.")
    if answer is None or answer is Ellipsis:
        return Verdict(False, f"d{name} is not written yet.")
    right, wrongs = np.where(cells < 0, 0.0, form.grads[cells]), iter(list[Slip]())
    if view:
        right = view[1].of(form.gradients[view[0]]).value
        wrongs = ((words, view[1].of(array("", x)).value) for words, x in slips(form, view[0]))
    mine = _numbers(answer)
    with np.errstate(all="ignore"):
        if mine.shape != right.shape:
            return Verdict(False, f"d{name} {_wrong_shape(mine, right, name, what_repeats(form))}")
        passed, words = _judged(form, mine, right, wrongs, numeral)
        words = words or _first_wrong_cell(form, cells, mine, right, name, numeral)
    return Verdict(passed, "\n".join([f"d{name} {words}", *form.corners[:1]]))


def _judged(
    form: MatrixForm, mine: Array, right: Array, wrongs: Iterator[Slip], numeral: Numerals
) -> tuple[bool, str]:
    """Whether it is right, and words for that. There are none if no cause is known."""
    noise = EXACT * _largest(form.grads)
    if np.allclose(mine, right, 0, noise, equal_nan=True):
        doubt = "" if _largest(right) > noise else " But it is all 0 here, which tests little."
        return True, f"is right, in every cell.{doubt}"
    if not mine.any():  # many slips would give all zeros, so that points to none
        return False, ""
    fitting = [(words, x) for words, x in wrongs if _same(mine, x)]
    fitting = [(words, x) for words, x in fitting if not np.allclose(x, right, 0, noise)]
    exact = [words for words, x in fitting if np.allclose(mine, x, 0, noise)]
    if _same(mine, right) and not exact:
        words = "is rounded too far to tell it from a usual slip. Give more digits."
        return not fitting, words if fitting else "is right, in every cell."
    if right.ndim == 2 and _same(mine.T, right):
        return False, "is transposed: its rows should be its columns."
    factor = _factor(mine, right)
    if fitting and not (factor and _is_simple(factor) and abs(factor - 1) > NEARLY):
        return False, [*exact, fitting[0][0]][0]
    if any(np.array_equal(mine, right.round(places)) for places in range(10)):
        return False, "is rounded too far to be judged. Give more digits."
    if factor and abs(factor - 1) > 10 * NEARLY:
        return False, _wrong_size(factor, _examples(form), numeral)
    return False, ""


def _numbers(answer: Any) -> Array:
    if (nodes := as_nodes(answer)) is not None:  # it was worked out from the arrays of Values
        answer = np.reshape([node.data for node in nodes.flat], nodes.shape)
    try:
        return np.array(answer, float)
    except (TypeError, ValueError):
        raise TypeError(
            f"Expected your gradient as an array of numbers, got {answer!r:.60}."
        ) from None


def _same(mine: Array, right: Array) -> bool:
    return mine.shape == right.shape and not _wrong_cells(mine, right)


def _wrong_cells(mine: Array, right: Array) -> list[int]:
    """Those that are neither the right number nor a fair rounding of it."""
    largest = _largest(right)
    is_float32 = (mine == mine.astype(np.float32)).all() and (mine != mine.round(6)).any()
    share = FLOAT32 if is_float32 else 1e3 * EXACT
    fits = np.isclose(mine, right, share, share * largest / 10, equal_nan=True)
    # The unit of the last digit: for three significant digits or more in the cell itself, or for
    # three decimals or more in every cell, if that leaves the largest with three digits.
    own, top = (np.floor(np.log10(x)) + 1 - FEWEST_DIGITS for x in (np.abs(right), largest))
    for more in range(10):
        for unit in (10 ** (own - more), 10 ** (min(top, -FEWEST_DIGITS) - more)):
            is_rounded = np.abs(mine / unit - np.round(mine / unit)) < 1e-4
            is_rounded = is_rounded if np.ndim(unit) else is_rounded.all()
            fits |= is_rounded & (np.abs(mine - right) <= 0.5001 * unit)
    return np.flatnonzero(~fits).tolist()


def _largest(numbers: Array) -> float:
    return float(np.abs(numbers[np.isfinite(numbers)]).max(initial=0))


def _wrong_shape(mine: Array, right: Array, name: str, uses: str) -> str:
    shapes = f"Its shape is {mine.shape}, but a gradient has the shape of {name}, {right.shape}."
    if mine.size == right.size:
        if _same(mine.T, right):
            return f"is transposed. {shapes}"
        if _same(mine.reshape(right.shape), right):
            return f"has the right numbers in the wrong shape. {shapes}"
    for axis in range(mine.ndim):
        if mine.shape[axis] > 1 and _same(mine.sum(axis).squeeze(), right.squeeze()):
            return (
                f"is not summed over {uses}. {shapes} "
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
    is_a_multiple = np.allclose(mine, factor * right, 0, NEARLY * _largest(mine) * 5)
    return factor if factor and is_telling and is_a_multiple else None


def _is_simple(factor: float) -> bool:
    """True for ±n and ±1/n."""
    size = max(abs(factor), 1 / abs(factor)) if factor else np.inf
    return size < 1e4 and abs(size - round(size)) < 1e-3


def _examples(form: MatrixForm) -> set[int]:
    """The lengths of arrays that the loss is also divided by, as a mean over a batch is."""
    totals = (expr for matrix, expr in form.definitions.items() if matrix.cells.size == 1)
    parts = [x for expr in totals for x in expr.parts("mean", "/", "scale")]
    divisors = [x.args[0].value.size / x.value.size for x in parts if x.kind == "mean"]
    divisors += [abs(float(y.value)) for x in parts for y in x.args if y.kind == "number"]
    lengths = {n for matrix in form.definitions for n in matrix.cells.shape}
    return {n for n in lengths if n in divisors or 1 / n in divisors}


def _wrong_size(factor: float, lengths: set[int], numeral: Numerals) -> str:
    size = abs(factor)
    if abs(size - 1) < 1e-3 and factor < 0:
        return "has the wrong sign. Check each minus, and that your gradient points uphill."
    sign = "has the wrong sign, and " if factor < 0 else ""
    n, missing = numeral(max(size, 1 / size)), "is missing, or a factor"
    if size < 1:
        return f"{sign}is {n} times too small: a factor {n} {missing} 1/{n} is extra."
    is_a_mean = _is_simple(size) and round(size) in lengths
    later = f" Some courses divide by the {n} examples later." if is_a_mean else ""
    return f"{sign}is {n} times too large: a factor 1/{n} {missing} {n} is extra.{later}"


def _first_wrong_cell(
    form: MatrixForm, cells: Cells, mine: Array, right: Array, name: str, numeral: Numerals
) -> str:
    wrong = _wrong_cells(mine, right)
    at = wrong[0]
    cell, i = cell_name(name, right.shape, at), int(cells.flat[at])
    while numeral(mine.flat[at]) == numeral(right.flat[at]) and numeral.digits < 17:
        numeral = copy(numeral)
        numeral.digits += 1
    lines = [
        f"is wrong in {len(wrong):,} of {count(right.size, 'cell')}. The first is "
        f"d{cell}: you have {numeral(mine.flat[at])}, and it should be {numeral(right.flat[at])}."
    ]
    symbols, numbers = [], []
    if (matrix := form.arrays.owner.get(i)) and not any(m.is_view for m in form.later(matrix)):
        for link in form.into(matrix):
            upstream, user = form.gradients[link.user].value, link.user
            for k, slope in form.columns(link)[matrix.positions.index(i)]:
                moved = cell_name(user.name, upstream.shape, k)
                symbols.append(f"∂{moved}/∂{cell}·{'1' if user is form.root else f'd{moved}'}")
                numbers.append(f"{numeral.factor(slope)}·{numeral.factor(upstream.flat[k])}")
    lines += equation(f"d{cell}", [symbols, numbers]) if symbols else []
    if np.abs(mine - right).max() < 10 * NEARLY * _largest(right):
        lines.append("It is close. Did you work from rounded numbers, or leave out a small term?")
    return "\n".join(lines)
