"""Numbers and labels as they appear on screen.

Rounding noise is written as 0. It is what floats leave of a sum that cancels, as 0.1 + 0.2 − 0.3
leaves 5.6e-17.
"""

import unicodedata
from collections.abc import Iterable, Sequence

from micrograd.graph.readers.reading import Graph

TINY, CANCELLED = 1e-9, 1e-13  # a number that may be noise, and its share of the largest term
CORNERED, COMPARED = ("ReLU", "leaky_relu", "abs"), (">", "<", ">=", "<=")


class Numerals:
    """Writes numbers with so many significant digits at any scale, so 1e-300 never looks like 0.

    >>> [Numerals(4)(x) for x in (-0.0, 2 / 3, 12345.6, 1e-300)]
    ['0', '0.6667', '12346', '1e-300']
    """

    floor, truly_tiny = 0.0, frozenset[float]()  # up to the floor, all others are noise

    def __init__(self, digits: int) -> None:
        if type(digits) is not int or not 1 <= digits <= 17:
            raise ValueError(f"Expected digits to be a whole number from 1 to 17, got {digits!r}.")
        self.digits = digits

    def __call__(self, x: float) -> str:
        if abs(x) <= self.floor and abs(x) not in self.truly_tiny:
            return "0"
        if 10 ** (self.digits - 1) <= abs(x) < 1e6:
            return f"{x:.0f}"
        text = f"{x + 0.0:.{self.digits}g}"
        return text.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")

    def factor(self, x: float) -> str:
        """A number that follows an operator: in brackets if it is negative."""
        return f"({self(x)})" if x < 0 else self(x)

    def rounded(self, x: float) -> float:
        """The number that a reader takes from the screen."""
        return float(self(x))


numeral = Numerals(4)


def hide_noise(
    graph: Graph,
    grads: Sequence[float],
    numeral: Numerals,
    moves: Sequence[tuple[float, float]] = (),
) -> dict[int, int]:
    """Have noise written as 0, though never a number that is truly tiny.

    `moves` are an update's numbers before and after. Return the corners: each node whose choice
    was made by noise, with the input that made it.
    """
    data, in_data, in_grads = graph.data, set[int](), set[int]()
    for i in (i for i, x in enumerate(data) if 0 < abs(x) < TINY):
        terms = (slope * data[j] for j, slope in zip(*graph.slopes(i)))
        is_sum = graph.ops[i] in ("+", "-", "dot")
        if not in_data.isdisjoint(graph.inputs[i]) or (is_sum and _cancels(data[i], terms)):
            in_data.add(i)
    for j in (j for j in reversed(range(len(grads))) if 0 < abs(grads[j]) < TINY):
        users = graph.users[j]
        terms = (x * grads[i] for i in users for k, x in zip(*graph.slopes(i)) if k == j)
        near = (k for i in users for k in (i, *graph.inputs[i]))
        is_inherited = not (in_grads.isdisjoint(users) and in_data.isdisjoint(near))
        if is_inherited or _cancels(grads[j], terms):
            in_grads.add(j)
    noise = {abs(data[i]) for i in in_data} | {abs(grads[j]) for j in in_grads}
    noise |= {abs(after) for before, after in moves if _cancels(after, [before])}
    # 16 times, since a formula adds in another order than the graph.
    numeral.floor = max(numeral.floor, 16 * max(noise, default=0))
    numbers = (*data, *grads, *(after for before, after in moves if before))
    numeral.truly_tiny |= {abs(x) for x in numbers if abs(x) <= numeral.floor} - noise
    return {
        i: j
        for j in sorted(in_data)
        for i in graph.users[j]
        if graph.ops[i] in CORNERED or (graph.ops[i] in COMPARED and not data[graph.inputs[i][1]])
    }


def _cancels(total: float, terms: Iterable[float]) -> bool:
    return abs(total) <= CANCELLED * max(map(abs, terms), default=0)


def at_a_corner(place: str, op: str) -> str:
    return (
        f"{place} is 0 but for rounding, which is a corner of {op}. There, exact arithmetic and "
        "the computer can choose different slopes. Change an input a little to avoid it."
    )


def count(n: int, noun: str) -> str:
    return f"1 {noun}" if n == 1 else f"{n:,} {noun}s"


def left_out(total: int, limit: int | None, nouns: str) -> list[str]:
    """The line that ends a list cut to `limit` items, if it is cut."""
    extra = 0 if limit is None else total - limit
    return [f"… {extra:,} more {nouns}; print() shows them all"] if extra > 0 else []


def printable(text: str) -> str:
    """The text as typed, with the characters that SVG cannot hold written as escapes."""
    if text.isprintable():
        return text
    return "".join(
        repr(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") or c in "\ufffe\uffff" else c
        for c in text
    )


def columns(text: str) -> int:
    """The width of the text in a monospace font."""
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table as lines of monospace text."""
    widths = [max(map(columns, column)) for column in zip(*rows)]
    return [
        "  ".join(cell + " " * (width - columns(cell)) for cell, width in zip(row, widths)).rstrip()
        for row in rows
    ]


class TextResult:
    """A result that reads as plain text, whether printed or left at the end of a cell."""

    def __repr__(self) -> str:
        return str(self)
