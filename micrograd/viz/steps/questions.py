"""Quiz questions, and which answers count: any that follows from the rounded numbers on screen."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from micrograd._support import ieee
from micrograd.graph.readers.comparing import close
from micrograd.viz.diagram.naming import Names

LEEWAY = 0.01  # for a reader who writes down three digits
ROUNDING = 1e-3  # the relative error of a term whose factors are shown to four digits
NEGLIGIBLE = 1e-12  # an answer this small may be given as 0


class Question(NamedTuple):
    """Any number from `low` to `high` counts as right, unless the answer is a shape."""

    text: str
    answer: float | str
    low: float
    high: float


def ask(text: str, answer: float, workings: Iterable[Sequence[float]]) -> list[Question]:
    """The question, unless its answer cannot be typed. Each working is the terms of a sum.

    >>> (question,) = ask("1000 + 5?", 1005, [[1000, 5]])
    >>> question.low, question.high  # within 1%, but leaving a term out is never right
    (1002.5, 1007.5)
    """
    if not math.isfinite(answer):
        return []
    ends = [answer, 0.0] if abs(answer) < NEGLIGIBLE else [answer]
    for terms in workings:
        if math.isfinite(total := sum(terms)):
            sizes = [abs(term) for term in terms if term]
            leeway = min(LEEWAY * abs(total), min(sizes, default=0) / 2)
            slack = max(leeway, ROUNDING * sum(sizes))
            if close(total, answer) and all(map(_is_short, (total, *terms))):
                slack = 1e-9 * sum(sizes)
            ends += [total - slack, total + slack]
    return [Question(text, answer, min(ends), max(ends))]


def _is_short(x: float) -> bool:
    """True if three digits hold all of it, so that no reader has a reason to round."""
    return close(x, float(f"{x:.3g}"))


def slopes_from_screen(names: Names, i: int) -> list[Sequence[float]]:
    """The local derivatives of node `i`, by each route that a reader may rightly take.

    Near a cancellation they differ widely: 1 − 0.9998² is a fifth less than 1 − tanh(4.5)².
    """
    record, rounded = names.graph.records[i], names.numeral.rounded
    routes = [record.slopes, [rounded(slope) for slope in record.slopes]]
    if op := record.op:
        out, *inputs = map(rounded, record.numbers)
        with suppress(*ieee.FLOATS_FALL_SHORT):
            routes.append(op.derivatives(out, *inputs))
            routes.append(op.derivatives(op.forward(*inputs), *inputs))
    return routes
