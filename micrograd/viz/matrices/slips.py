"""The usual slips in a derivation. Each is made on purpose, and then passed back."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from micrograd._shared.array_types import Array
from micrograd.viz.matrices.derivatives import ONE, positive
from micrograd.viz.matrices.expressions import ArrayExpr, array, make, number
from micrograd.viz.matrices.finding import Matrix
from micrograd.viz.matrices.form import Link, MatrixForm
from micrograd.viz.matrices.notation import COMPARISONS

CURVES = ("ReLU", "leaky_relu", "tanh", "sigmoid", "softplus")
Slip = tuple[str, Array]  # what it is, and the numbers that it leads to


def slips(form: MatrixForm, target: Matrix) -> Iterator[Slip]:
    """Each slip on the way from the root to the target, with the gradient that it leads to."""
    way = [target, *form.later(target)]
    links = [link for link in form.links if link.source in way]
    for words, wrong in _slips_among(form, links):
        errors: dict[Matrix, Any] = defaultdict(float)
        for link in (x for x in links if x in wrong or x.user in errors):
            upstream = form.gradients[link.user].value + errors.get(link.user, 0)
            share = wrong[link] if link in wrong else form.share(link, upstream)
            errors[link.source] += share - form.share(link)
        yield words, form.gradients[target].value + errors[target]


def _slips_among(form: MatrixForm, links: list[Link]) -> Iterator[tuple[str, dict[Link, Any]]]:
    """Each slip, with the numbers that some links pass back because of it."""
    sums = [link for link in links if form.definitions[link.user].has("mean", "var", "sum")]
    statistics = [link for link in sums if 1 < link.user.cells.size < link.source.cells.size]
    for link in statistics:
        yield f"takes {link.user.name} as a constant, but {link.source.name} moves it.", {link: 0}
    yield "takes the mean and the variance as constants.", dict.fromkeys(statistics, 0)
    lengths = {n for matrix in form.definitions for n in matrix.cells.shape[:2]} - {1}
    for link in reversed(links):
        user, name, own = link.user.name, link.source.name, form.share(link)
        others = [x for x in form.into(link.source) if x is not link]
        if short := form.shortcuts.get(link.source):
            targets = next(short.formula.parts("-")).args[1]
            change = short.formula.swapped(targets, number(0)).value - short.formula.value
            yield "forgets to subtract the targets from the probabilities.", {link: own + change}
        many = f"{name} is used several times, and the gradients add up"
        for use in [x.value for x in link.terms] or [own] if others or link.terms[1:] else []:
            such = ", such as a penalty," if form.gradients[link.user] is ONE else ""
            yield f"forgets a use: {many}. One through {user}{such} is missing.", {link: own - use}
            yield f"has the wrong sign in a term through {user}.", {link: own - 2 * use}
            for n in sorted({2, *lengths}):
                for change in ((n - 1) * use, use / n - use):
                    yield f"is out by a factor {n} in a term through {user}.", {link: own + change}
        if len(others) > 1:
            yield f"counts only one use, through {user}: {many}.", dict.fromkeys(others, 0)
        for words, share in _wrong_steps(form, link):
            yield words, {link: share}
        for term in link.terms:
            for words, part, instead in _wrong_parts(form, link, term):
                with suppress(ValueError):  # the shapes do not fit, so nobody would get this far
                    if (wrong := term.swapped(part, instead).value).shape == term.shape:
                        yield words, {link: own - term.value + wrong}


def _wrong_steps(form: MatrixForm, link: Link) -> Iterator[Slip]:
    user, source, upstream = link.user, link.source, form.gradients[link.user].value
    expr = form.definitions[user]
    if user.cells.shape == source.cells.shape and upstream.shape and not source.is_view:
        what = f" of {expr.kind}" if expr.kind in (*CURVES, "softmax") else ""
        yield f"leaves out the slope{what}, on the way back from {user.name}.", upstream
        if expr.has("unknown", "softmax", "sum", "mean", "var"):
            diagonal = [dict(column).get(k, 0.0) for k, column in enumerate(form.columns(link))]
            words = (
                f"uses only the diagonal of the Jacobian ∂{user.name}/∂{source.name}. "
                f"A cell of {source.name} also moves other cells of {user.name} than its own."
            )
            yield words, upstream * np.reshape(diagonal, upstream.shape)
    for row in (0, -1) if upstream.ndim == 2 and len(upstream) > 1 else ():
        alone = upstream * np.eye(len(upstream))[row, :, None]
        words = f"is not summed over {what_repeats(form)}: it counts one row of {user.name}."
        yield words, form.share(link, alone)


def _wrong_parts(
    form: MatrixForm, link: Link, term: ArrayExpr
) -> Iterator[tuple[str, ArrayExpr, ArrayExpr]]:
    """Each part of a term that is often got wrong, and what is written in its place."""
    user, gradient, expr = link.user.name, form.gradients[link.user], form.definitions[link.user]
    step = f"on the way back from {user}"
    for x in (x for part in term.parts("@") for x in part.args):
        yield f"has a transpose missing or extra, {step}.", x, x.transposed()
    on_the_way = [x for x in expr.parts(*CURVES) if link.source.name in x.names()]
    for part in (x for x in term.parts("*") if gradient in x.parts("array")):
        kept, lost = part.args if gradient in part.args[0].parts("array") else part.args[::-1]
        kinds = [x.kind for x in on_the_way if {*lost.names()} <= {user, *x.names()}]
        words = f"the slope of {kinds[0]}" if len(set(kinds)) == 1 else "a factor"
        yield f"leaves out {words}, {step}.", part, kept
    for x in (x for x in term.parts("sum") if x.detail.keepdims):
        yield f"leaves out keepdims=True, {step}.", x, x.args[0].summed(x.detail.summed)
    for part in term.parts(*COMPARISONS):
        words = f"takes a mask from the gradient, and not from the forward pass, {step}."
        yield words, part, positive(gradient)
        yield f"has a mask the wrong way round, {step}.", part, make("-", ONE, part)
    curves = {m.name: x for m, x in form.definitions.items() if x.kind in CURVES}
    for part in (x for x in term.parts("array") if x.detail in curves):
        curve = curves[part.detail]
        words = f"uses the input of {curve.kind} where it needs its output, {part.detail}."
        yield words, part, curve.args[0]
        again = make(curve.kind, part, *curve.args[1:])
        yield f"applies {curve.kind} to {part.detail} again.", part, again
    for part in (x for x in term.parts("onehot") if term.has("@")):
        rows = part.value.reshape(-1, part.shape[-1])
        for order in (1, -1):
            once = rows * (rows[::order].cumsum(0)[::order] == 1)
            words = f"counts a repeated index once. Each look-up adds to d{link.source.name}."
            yield words, part, array("", once.reshape(part.shape))


def what_repeats(form: MatrixForm) -> str:
    """Rows are a batch only if each goes its own way, which in attention they do not."""
    computed = {matrix.name for matrix in form.definitions}
    products = [x for expr in form.definitions.values() for x in expr.parts("@")]
    mixes = any(all(computed.intersection(x.names()) for x in p.args) for p in products)
    has_rows = any(m.cells.ndim > 1 for m in form.definitions)
    return "the batch" if has_rows and not mixes else "its uses"
