"""Numbers and labels as they appear on screen."""

import math
import unicodedata
from collections.abc import Sequence

MOST_ROWS = 12  # in a table of the player


def numeral(x: float) -> str:
    """Four significant digits at any scale, so that 1e-300 never looks like zero.

    >>> [numeral(x) for x in (-0.0, 2 / 3, 12345.6, 1e-300)]
    ['0', '0.6667', '12346', '1e-300']
    """
    if 1e3 <= abs(x) < 1e6:
        return f"{x:.0f}"
    return f"{x + 0.0:.4g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


def factor(x: float) -> str:
    """A number that follows an operator: in brackets if it is negative."""
    return f"({numeral(x)})" if x < 0 else numeral(x)


def differ(a: float, b: float, rel_tol: float = 1e-9) -> bool:
    """True if they are worth showing as two numbers."""
    return not (math.isclose(a, b, rel_tol=rel_tol) or (a != a and b != b))


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def left_out(total: int, limit: int | None, nouns: str) -> list[str]:
    """The line that ends a list cut to `limit` items, if it is cut."""
    extra = 0 if limit is None else total - limit
    return [f"… {extra:,} more {nouns}; print() shows them all"] * (extra > 0)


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


class Report:
    """A result that reads as plain text, whether printed or left at the end of a cell."""

    def __repr__(self) -> str:
        return str(self)
