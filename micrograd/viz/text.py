"""Numbers and labels as they appear on screen."""

import unicodedata
from collections.abc import Sequence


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
