"""Short formulas that algebra would find, such as (P − Y) / n. They are tested on other numbers."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from micrograd._shared.array_types import Array
from micrograd.graph.readers.sweep import Slopes, gradients
from micrograd.viz.matrices.arranging import PlainNumbers, listed
from micrograd.viz.matrices.derivatives import scaled
from micrograd.viz.matrices.expressions import ArrayExpr, array, make, number
from micrograd.viz.matrices.finding import Arrays, Matrix
from micrograd.viz.matrices.notation import Axes

EXPONENTIALS = {"exp", "sigmoid", "softplus", "logaddexp"}
FAR_OUT = 35  # a score whose probability is too small to survive a guard such as log(P + 1e-15)


class Trial(NamedTuple):
    scores: Array
    gradient: Array  # of the root, for those scores
    data: Array  # every node's number


class Shortcut(NamedTuple):
    formula: ArrayExpr
    is_exact: bool
    activation: str


def trials(arrays: Arrays, matrix: Matrix) -> Iterator[Trial]:
    """The graph, run again from this array on with other numbers in it: three sets near 0, and two
    far out. There are none if it is not the last layer before a softmax or a sigmoid."""
    graph, later = arrays.graph, list(matrix.positions)
    seen = set(later)
    if any(graph.ops[user] == "dot" for user in graph.users[later[0]]):
        return
    for i in later:
        for user in set(graph.users[i]) - seen:
            beside = (graph.records[j] for j in graph.inputs[user] if j not in seen)
            is_weighted = any(x.is_leaf and x.takes_gradient for x in beside)
            if not graph.records[user].op or (is_weighted and graph.ops[user] in ("*", "dot")):
                return
            seen.add(user)
            later.append(user)
    later = sorted(later[matrix.cells.size :])
    has_a_choice = arrays.compared.intersection(later) or arrays.chosen & seen  # by Python
    if has_a_choice or EXPONENTIALS.isdisjoint(graph.ops[i] for i in later):
        return
    others = {j for i in later for j in graph.inputs[i] if graph.records[j].takes_gradient} - seen
    random = np.random.default_rng(0)
    near = random.normal(size=(3, *matrix.cells.shape))
    with suppress(ArithmeticError, ValueError, IndexError):  # these numbers do not suit the program
        for scores in (*near, FAR_OUT * np.sign(near[0]), -FAR_OUT * np.sign(near[0])):
            data = dict(zip(matrix.positions, np.ravel(scores).tolist()))
            data |= {j: random.normal() for j in others}  # a short formula must not rest on these
            slopes: dict[int, Slopes] = defaultdict(lambda: ((), ()))
            for i in later:
                _, _, op, operands, (_, *numbers), *_ = graph.records[i]
                numbers[: len(operands)] = map(data.get, operands, numbers)
                assert op
                data[i] = op.forward(*numbers)
                slopes[i] = operands, op.derivatives(data[i], *numbers)
            grads = gradients(graph, arrays.root, reversed(later), slopes.__getitem__)
            every = arrays.data.copy()
            every[list(data)] = list(data.values())
            gradient = np.reshape([grads[i] for i in matrix.positions], matrix.cells.shape)
            yield Trial(np.asarray(scores), gradient, every)


def ignores_a_shift(arrays: Arrays, matrix: Matrix, axes: Axes) -> bool:
    """True if adding one number along these axes changes nothing, as before a softmax."""
    trial = next(trials(arrays, matrix), None)
    slack = 1e-9 * np.abs(trial.gradient).max() if trial else 0
    return trial is not None and np.allclose(trial.gradient.sum(axes.summed), 0, 0, slack)


def cross_entropy(
    arrays: Arrays, plain: PlainNumbers, matrix: Matrix, later: list[ArrayExpr]
) -> Shortcut | None:
    """The gradient as a multiple of (probabilities − targets), if that is what it comes to.

    `later` has the arrays without a gradient that the way from here to the root is written in.
    """
    tried, ndim = list(trials(arrays, matrix)), matrix.cells.ndim
    softmaxes = [("softmax", Axes((k,), ndim, True)) for k in reversed(range(ndim))]
    for kind, axes in [("sigmoid", None), *softmaxes] if len(tried) > 2 else []:
        chances = [make(kind, array("", x.scores), detail=axes).value for x in tried]
        change = np.ravel(chances[0] - chances[1])
        growth = float(np.ravel(tried[0].gradient - tried[1].gradient) @ change)
        if not 0 < abs(growth) < np.inf:
            continue
        factor = growth / float(change @ change)
        n = round(1 / factor)
        top, bottom = (1.0, n) if abs(n * factor - 1) < 1e-4 else (float(f"{factor:.10g}"), 1)
        found = [p - x.gradient * bottom / top for x, p in zip(tried, chances)]
        if not all(np.allclose(targets, found[0], 0, 1e-4) for targets in found[1:3]):
            continue
        meant = make(kind, array(matrix.name, arrays.data[matrix.cells]), detail=axes)
        now, then = arrays.data, tried[0].data
        boxes = [(array(m.name, now[m.cells]), then[m.cells]) for m in arrays.matrices]
        y = _holder(found[0], [(x, x.value) for x in later], 1e-4)
        if not (y := y or _targets(plain, np.asarray(found[0]), axes, later)):
            continue
        p = _holder(chances[0], boxes, 1e-12) or plain.stand_in("P" if axes else "A", meant)
        slack = 1e-10, 1e-10, 1e-10, 0.2, 0.2  # far out, 1 − A has lost most of its digits
        fits = [np.allclose(targets, y.value, 0, x) for targets, x in zip(found, slack)]
        return Shortcut(scaled(make("-", p, y), top, bottom), fits == [True] * 5, kind)
    return None


def _holder(
    numbers: Array, arrays: list[tuple[ArrayExpr, Array]], slack: float
) -> ArrayExpr | None:
    """The first of the arrays that held these numbers, in their shape."""
    for x, held in arrays:
        for form, own in ((x, held), (x.transposed(), held.T))[: 1 + (held.ndim == 2)]:
            if own.size == numbers.size and np.allclose(own.ravel(), np.ravel(numbers), 0, slack):
                return form.reshaped(numbers.shape)
    return None


def _targets(
    plain: PlainNumbers, targets: Array, axes: Axes | None, later: list[ArrayExpr]
) -> ArrayExpr | None:
    """Only 0s and 1s. Any other numbers would hide a further term of the loss."""
    if not np.allclose(targets, targets > 0.5, 0, 1e-4):
        return None
    targets = np.asarray(targets > 0.5, float)
    if not axes or targets.ndim > 2:
        return plain.called(targets, "Y") if targets.ndim else number(float(targets))
    (axis,) = axes.summed
    classes = targets.argmax(axis).squeeze()
    named = (x for x in later if x.value.dtype.kind == "i" and np.array_equal(x.value, classes))
    onehot = make("onehot", next(named, listed(classes)), detail=targets.shape[axis])
    onehot = onehot.transposed() if axis == 0 else onehot
    return plain.stand_in("Y", onehot.reshaped(targets.shape))
