"""Telling how some cells were taken from an array: as its transpose, a reshape, rows or a slice."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from micrograd.viz.matrices.expressions import ArrayExpr, Shape, make, reshaped, transposed
from micrograd.viz.matrices.finding import Cells

Indices = Callable[
    [Cells], ArrayExpr
]  # writes them down, by their variable's name if they have one


def rearranged(source: ArrayExpr, own: Cells, cells: Cells) -> ArrayExpr | None:
    """`own` are the source's cells. This finds `cells` if they are all of those."""
    forms = [(own, False), *([(own.swapaxes(-1, -2), True)] if own.ndim > 1 else [])]
    for form, is_flipped in sorted(forms, key=lambda pair: pair[0].shape != cells.shape):
        if np.array_equal(form.ravel(), cells.ravel()):
            return aligned(transposed(source) if is_flipped else source, cells.shape)
    return None


def taken(source: ArrayExpr, places: Cells, indices: Indices) -> ArrayExpr | None:
    """The source's cells at these places, which count through it row by row."""
    own = np.arange(source.value.size).reshape(source.shape)
    if found := rearranged(source, own, places):
        return found
    forms = [(source, own), *([(transposed(source), own.T)] if own.ndim == 2 else [])]
    lookups = []
    for (form, its), is_flipped in product(forms, (False, True)[: 1 + (places.ndim == 2)]):
        wanted = places.T if is_flipped else places
        if found := _rows(form, its, wanted, indices) or _picks(form, its, wanted, indices):
            found = reshaped(found, wanted.shape)
            lookups.append(transposed(found) if is_flipped else found)
    best = min(lookups, key=lambda x: x.length, default=None)
    is_plain = best and not best.has("T") and (not best.has("list") or places.size == own[0].size)
    return best if is_plain else _slice(source, places) or best


def aligned(x: ArrayExpr, shape: Shape) -> ArrayExpr:
    """Reshaped, unless broadcasting does as much."""
    return x if (1,) * (len(shape) - len(x.shape)) + x.shape == shape else reshaped(x, shape)


def _rows(source: ArrayExpr, own: Cells, places: Cells, indices: Indices) -> ArrayExpr | None:
    width = math.prod(own.shape[1:])
    if not own.ndim or places.size % width:
        return None
    row_of = {tuple(row): k for k, row in enumerate(own.reshape(-1, width).tolist())}
    rows = [row_of.get(tuple(row)) for row in places.reshape(-1, width).tolist()]
    if None in rows:
        return None
    lead = places.shape[: places.ndim - own.ndim + 1]
    shapes = [lead] * (math.prod(lead) == len(rows)) + [(len(rows),) if len(rows) > 1 else ()]
    ids = indices(np.reshape(np.array(rows), shapes[0]))
    if own.ndim == 1 and len(ids.shape) > 1 and ids.kind == "list":
        return None  # the windows of a convolution, which its Jacobian shows better
    return make("rows", source, ids)


def _picks(source: ArrayExpr, own: Cells, places: Cells, indices: Indices) -> ArrayExpr | None:
    """One cell from each row, as in P[range(n), y]."""
    if own.ndim != 2 or places.size != len(own) or len(own) == 1:
        return None
    chosen = own == places.reshape(-1, 1)
    if not chosen.any(axis=1).all():
        return None
    return make("picks", source, indices(chosen.argmax(axis=1)), detail=len(own))


def _slice(source: ArrayExpr, places: Cells) -> ArrayExpr | None:
    own = np.arange(source.value.size).reshape(source.shape)
    ends = [(int(k.min()), int(k.max()) + 1) for k in np.unravel_index(places, own.shape)]
    block = own[tuple(slice(*end) for end in ends)]
    if not np.array_equal(block.ravel(), places.ravel()):
        return None
    words = [
        str(start)
        if stop == start + 1 and block.shape != places.shape
        else f"{start or ''}:{stop if stop < n else ''}"
        for (start, stop), n in zip(ends, own.shape)
    ]
    pads = tuple((start, n - stop) for (start, stop), n in zip(ends, own.shape))
    return reshaped(make("slice", source, detail=(", ".join(words), pads)), places.shape)
