"""A column as numbers or as categories, and which columns of a table are used for what."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from micrograd._shared.array_types import Array
from playground_glue.running import Advice
from playground_glue.train.cells import MISSING, MISSING_NUMBER, mostly_numbers, number
from playground_glue.train.sheet import SAMPLE, TextSheet, part_in_use, read_sheet

MOST_CLASSES, MOST_CATEGORIES = 10, 30
ROW_LABEL = re.compile(
    r"(?i:(.*[\W_])?id|index|no\.?|nr\.?|row|#|column 1|unnamed: 0)|.*[a-z]I[dD]"
)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: Array  # numbers, or indices into `categories`; NaN where a cell is missing
    categories: Sequence[str | float] = ()
    problem: str = ""  # why it could not be read
    strays: int = 0  # different words among its numbers, if they are the problem

    @property
    def present(self) -> Array:
        return self.values[~np.isnan(self.values)]

    @property
    def kind(self) -> str:
        return "category" if self.categories else "number"

    def cell(self, value: float) -> str | float:
        return self.categories[int(value)] if self.categories else plain(value)

    def show(self, value: float) -> str:
        cell = self.cell(value)
        return cell if isinstance(cell, str) else figure(cell)

    def as_categories(self) -> "Column":
        return self if self.categories else categorical(self.name, self.values.tolist())

    def looks_like_classes(self) -> bool:
        """For a target made of numbers: two values, a few that repeat, or 0, 1, 2 and so on."""
        distinct = np.unique(self.present).tolist()
        count = len(distinct)
        repeat = count <= MOST_CLASSES and 2 * count <= len(self.present)
        return count <= 2 or repeat or (count <= 6 and distinct == list(range(count)))


def plain(value: float) -> float:
    return int(value) if float(value).is_integer() and abs(value) < 2**53 else float(value)


def figure(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def first_few(items: list[str], most: int = 6) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if items[most:] else "")


def categorical(name: str, cells: Sequence[Any]) -> Column:
    """The cells are all text or all numbers, and a missing one is NaN."""
    categories = sorted({cell for cell in cells if cell == cell})
    indices = {category: k for k, category in enumerate(categories)}
    values = np.array([indices.get(cell, math.nan) for cell in cells], float)
    return Column(name, values, [c if isinstance(c, str) else plain(c) for c in categories])


@lru_cache(maxsize=2)
def _readings(sheet: TextSheet) -> list[dict[str, Array]]:
    return list(map(readings_of, sheet.columns))


def readings_of(cells: list[str]) -> dict[str, Array]:
    """A column's numbers, under the decimal marks that make sense of the most cells."""
    distinct = set(cells) if mostly_numbers(cells[:SAMPLE] + cells[::50]) else set()
    marked = any("." in cell or "," in cell for cell in distinct)
    found: dict[str, dict[str, float]] = {}
    for mark in ".," if marked else ".":
        numbers = ((cell, number(cell, mark)) for cell in distinct)
        found[mark] = {cell: value for cell, value in numbers if value is not None}
        if len(found[mark]) == len(distinct) and not all(map(_may_be_grouped, distinct)):
            break  # this decimal mark reads every cell, so the other need not be tried
    most = max(map(len, found.values()))
    return {
        mark: np.array([numbers.get(cell, math.nan) for cell in cells])
        for mark, numbers in found.items()
        if len(numbers) == most > 0
    }


def _may_be_grouped(cell: str) -> bool:
    return number(cell, ",") is not None


@dataclass
class UserTable:
    """A reader's table, with their choices about it. Saved work relies on each default."""

    text: str
    target: int = -1
    features: list[int] | None = None
    kinds: dict[str, str] = field(default_factory=dict)  # by the column's index
    decimal: str | None = None
    header: bool | None = None
    start: int | None = None  # the table's first line
    delimiter: str | None = None
    skip: list[int] | None = None  # lines to leave out

    def __post_init__(self) -> None:
        skip = None if self.skip is None else tuple(self.skip)
        self.whole = read_sheet(self.text, self.header, self.start, self.delimiter, skip)
        numeric = tuple(int(k) for k, kind in self.kinds.items() if kind == "number")
        self.sheet = part_in_use(self.whole, numeric)
        count = len(self.sheet.names)
        self.target = self.target if 0 <= self.target < count else count - 1
        self.mark = self.decimal or self._evident_mark()
        self.columns = [self._read(k) for k in range(count)]
        wanted = self.features
        if wanted is None:
            wanted = [k for k in range(count) if not self.why_unused(k)]
        self.chosen = [k for k in range(count) if k in wanted and k != self.target]

    def _evident_mark(self) -> str | None:
        """The mark that the columns agree on, where they can be read in only one way."""
        marks = {
            mark
            for readings, cells in zip(_readings(self.sheet), self.sheet.columns)
            for mark in readings
            if len(readings) == 1 and any("." in cell or "," in cell for cell in cells)
        }
        return marks.pop() if len(marks) == 1 else None

    def _read(self, k: int) -> Column:
        name, cells, kind = self.sheet.names[k], self.sheet.columns[k], self.kinds.get(str(k))
        if kind == "verbatim":  # NA may be North America
            return categorical(name, [cell or math.nan for cell in cells])
        if _readings(self.sheet)[k] or kind == "number":
            column = self._read_numbers(k, strays_are_missing=kind == "number")
            classes = kind is None and k == self.target and column.looks_like_classes()
            if not column.problem and (classes or kind == "category"):
                return column.as_categories()
            if kind != "category":
                return column
        return categorical(name, [math.nan if c.lower() in MISSING else c for c in cells])

    def _read_numbers(self, k: int, strays_are_missing: bool) -> Column:
        name, cells, lines = self.sheet.names[k], self.sheet.columns[k], self.sheet.lines
        readings = _readings(self.sheet)[k]
        if not readings:
            values = np.array([number(cell, self.mark or ".") for cell in cells], float)
        elif self.mark in readings:
            values = readings[self.mark]
        else:
            values, *others = readings.values()
            other = others[0] if others else values
            for row in np.flatnonzero(abs(values - other) > 0):
                # Between commas, a bare 1.234 is a decimal in every spreadsheet.
                if self.sheet.delimiter != "," or "," in cells[row]:
                    problem = (
                        f"{cells[row]!r} on line {lines[row]:,} could be {plain(values[row])} or "
                        f"{plain(other[row])}. Choose the decimal mark."
                    )
                    return Column(name, values, problem=problem)
        unread = np.flatnonzero(np.isnan(values))
        strays = [row for row in unread if cells[row].lower() not in MISSING_NUMBER]
        if strays_are_missing or not strays:
            return Column(name, values)
        problem = (
            f"{cells[strays[0]]!r:.40} on line {lines[strays[0]]:,} is not a number like the "
            "others. Mend the cell, skip its line, or choose how to read the column."
        )
        return Column(name, values, problem=problem, strays=len({cells[row] for row in strays}))

    def why_unused(self, k: int) -> str:
        """Why this column is not a feature unless the reader asks; empty if it is one."""
        column = self.columns[k]
        count, distinct = len(column.present), len(np.unique(column.present))
        if column.problem:
            return ""  # keep the column ticked, so that its problem is shown
        if distinct < 2:
            return "it is the same in every row" if count else "it is empty"
        if len(column.categories) > MOST_CATEGORIES:
            return f"it has more than {MOST_CATEGORIES} categories"
        whole = bool((column.present % 1 == 0).all())
        named_so = ROW_LABEL.fullmatch(column.name) and (self.sheet.has_header and whole)
        if distinct == count and len(self.columns) > 2 and (column.categories or named_so):
            return "it only names the rows"
        return ""

    def used(self) -> list[Column]:
        """The features, and then the target."""
        used = [self.columns[k] for k in [*self.chosen, self.target]]
        for column in used:
            if column.problem:
                raise Advice(f"In the column {column.name!r}, {column.problem}")
        if not self.chosen:
            raise Advice("Choose at least one column as a feature.")
        return used
