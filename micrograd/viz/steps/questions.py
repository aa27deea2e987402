"""Quiz questions, and which answers count: whatever is rightly worked from the screen."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from micrograd._support import ieee
from micrograd.viz.diagram.operations import Operations
from micrograd.viz.text import numeral

LEEWAY = 0.01  # for a reader who writes down three digits
ROUNDING = 1e-3  # of a term, if it and its factors are cut to the screen's four
NEGLIGIBLE = 1e-12  # an answer this small may be given as 0


class Question(NamedTuple):
    """Any number from `low` to `high` counts as right."""

    text: str
    answer: float
    low: float
    high: float


def as_shown(x: float) -> float:
    return float(numeral(x))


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
            ends += [total - slack, total + slack]
    return [Question(text, answer, min(ends), max(ends))]


def slopes_from_screen(
    operations: Operations, i: int
) -> tuple[Sequence[int], list[Sequence[float]]]:
    """Node `i`'s inputs, and its local derivatives by each route that a reader may rightly take.

    Near a cancellation they differ widely: 1 − 0.9998² is a fifth less than 1 − tanh(4.5)².
    """
    positions, slopes = operations.slopes(i)
    routes: list[Sequence[float]] = [slopes, [as_shown(slope) for slope in slopes]]
    if operation := operations[i]:
        rule, (out, *inputs) = operation.op, map(as_shown, operation.numbers)
        with suppress(*ieee.FLOATS_FALL_SHORT):
            routes.append(rule.derivatives(out, *inputs))
            routes.append(rule.derivatives(rule.forward(*inputs), *inputs))
    return positions, routes
