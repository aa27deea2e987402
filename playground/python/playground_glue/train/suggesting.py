"""The choices that a new table starts with, from its structure.

They are saved with the table as if the reader had made them, so better ones change no saved work.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from micrograd._shared.array_types import Array
from playground_glue.train.cells import is_number, is_word, mostly_numbers, without_unit
from playground_glue.train.columns import MOST_CLASSES, UserTable, readings_of
from playground_glue.train.datasets import MOST_INPUTS
from playground_glue.train.sheet import SAMPLE, TextSheet, read_sheet

ROWS_TO_KEEP = 2 / 3  # the share that gaps in the features must leave
FEW = 5  # fewer rows than this may count up, add up or be missing by chance
MOST_SLIPS = 3  # more stray words than this make a column one of codes
COLUMNS_ADDED_UP = 6  # enough to know a row of totals by


def suggest(text: str, choices: dict[str, Any]) -> tuple[dict[str, Any], dict[int, str]]:
    """The reader's choices with the rest filled in, and the reason to leave out each column."""
    layout = (choices.get(key) for key in ("header", "start", "delimiter"))
    sheet = read_sheet(text, *layout, tuple(choices.get("skip", ())))
    if "start" not in choices and sheet.has_header and sheet.names[0] == str(len(sheet.lines)):
        return suggest(text, choices | {"start": sheet.lines[0]})  # line 1 counts the rows below
    reading: dict[str, Any] = {"header": sheet.has_header, "start": sheet.start}
    reading |= {"delimiter": sheet.delimiter, "skip": _lines_to_skip(sheet)} | choices
    units = {str(k): "number" for k, cells in enumerate(sheet.columns) if _has_a_unit(cells)}
    reading["kinds"] = units | choices.get("kinds", {})

    table = UserTable(text, **reading)
    every = range(len(table.columns))
    targets = [k for k in every[1:] if _can_be_predicted(table, k)]
    target = reading.setdefault("target", max(targets, default=table.target))
    # One rare word among numbers, such as #DIV/0!, costs its rows and not the whole feature.
    for k, column in enumerate(table.columns):
        if k != target and column.strays == 1 and np.isnan(column.values).mean() <= 0.1:
            reading["kinds"].setdefault(str(k), "number")
    table = UserTable(text, **reading)
    reasons = {k: why for k in every if k != target and (why := _why_unused(table, k))}
    if len(reasons) == len(every) - 1:  # with no other feature, a counter or a slip must be faced
        reasons = {k: why for k in reasons if (why := table.why_unused(k))}
    reasons |= _too_costly(table, [k for k in every if k not in reasons and k != target], target)
    reading.setdefault("features", [k for k in every if k not in reasons])
    return reading, reasons


def _has_a_unit(cells: list[str]) -> bool:
    """A word before whole numbers is no unit: "Group 1" and "A11" are names."""
    bare = without_unit(cells)
    return bare != cells and not (
        max(cells)[0].isalpha() and not any("." in x or "," in x for x in bare)
    )


def _can_be_predicted(table: UserTable, k: int) -> bool:
    column = table.columns[k]
    if column.problem:  # a slip is better mended than passed over
        return column.strays <= MOST_SLIPS
    if 2 * len(column.present) <= len(column.values) or len(column.categories) > MOST_CLASSES:
        return False
    one_row_a_class = 1 < len(column.categories) == len(column.values) <= 3
    return one_row_a_class or not _why_unused(table, k)


def _why_unused(table: UserTable, k: int) -> str:
    column = table.columns[k]
    if column.strays:
        return "it mixes numbers and text"
    if len(table.columns) > 2 and len(column.present) >= FEW and not column.categories:
        steps = np.diff(np.sort(column.values))
        # A count keeps pace with the lines, even in a sample. Months start again too often.
        in_step = np.diff(column.values) == np.diff(table.sheet.lines)
        # Measurements this crowded would repeat. A count does not, even with many rows deleted.
        crowded = steps.min() >= 1 and steps.sum() < len(steps) ** 2 / 20
        unbroken = steps.all() and (in_step | (steps == 1)).mean() > 0.8
        if in_step.mean() > 0.98 or unbroken or crowded:
            return "it only counts the rows"
    return table.why_unused(k)


def _too_costly(table: UserTable, features: list[int], target: int) -> dict[int, str]:
    """The features that must go, to keep enough rows and few enough inputs."""
    known = ~np.isnan(table.columns[target].values)
    answers = table.columns[target].values[known]
    gaps = {k: np.isnan(table.columns[k].values[known]) for k in features}
    widths = {k: len(table.columns[k].categories) or 1 for k in features}
    reasons, inputs, lost = {}, 0, np.zeros(known.sum(), bool)
    for k in sorted(features, key=lambda k: (gaps[k].sum(), widths[k])):
        if inputs and (lost | gaps[k]).sum() > max(lost.sum(), (1 - ROWS_TO_KEEP) * len(lost), FEW):
            reasons[k] = f"it is {gaps[k].mean():.0%} empty, which would cost too many rows"
        elif inputs and len(np.unique(answers[~(lost | gaps[k])])) < 2 <= len(np.unique(answers)):
            reasons[k] = "its gaps would leave only one value to predict"
        elif inputs + widths[k] > MOST_INPUTS:
            reasons[k] = f"the playground takes {MOST_INPUTS} inputs"
        else:
            inputs, lost = inputs + widths[k], lost | gaps[k]
    return reasons


@lru_cache(maxsize=1)
def _lines_to_skip(sheet: TextSheet) -> list[int]:
    """A row of units, a sum or a mean in the first row, or the last rows from one onwards."""
    columns = [without_unit(cells) for cells in sheet.columns]
    numeric = [cells for cells in columns if mostly_numbers(cells[:SAMPLE])]
    text = [cells for cells in columns if not mostly_numbers(cells[:SAMPLE])]

    def has_a_category_of(row: int, others: slice) -> bool:
        return any(cells[row] and cells[row] in cells[others] for cells in text)

    top = [cells[0] for cells in numeric]
    units = any(map(is_word, top)) and not any(map(is_number, top))
    skipped = sheet.lines[:1] if units and not has_a_category_of(0, slice(1, None)) else []
    read = [(cells, readings_of(cells)) for cells in numeric[-COLUMNS_ADDED_UP:]]

    def sums_up(row: int, others: slice) -> bool:
        filled = [(cells, readings) for cells, readings in read if is_number(cells[row])]
        found = [_summary_in(row, others, *column) for column in filled]
        labelled = not all(is_number(cells[row]) for cells in columns)
        # A labelled total may have a ratio beside it. An ordinary row may be average by chance.
        total = labelled and "total" in found and 2 * found.count("") <= len(found)
        new = any(cells[row] not in cells[others] for cells, _ in filled)
        return total or (new and all(found) and len(sheet.lines[others]) + 1 >= FEW)

    # The more columns must agree, the further up it is safe to look.
    for row in reversed(range(3, len(sheet.lines))[-2 - len(read) :]):
        if has_a_category_of(row, slice(row)):
            break
        if sums_up(row, slice(row)):
            return skipped + sheet.lines[row:]
    first, below = len(skipped), slice(len(skipped) + 1, None)
    if len(sheet.lines) > FEW and not has_a_category_of(first, below) and sums_up(first, below):
        return sheet.lines[: first + 1]
    return skipped


def _summary_in(row: int, others: slice, cells: list[str], readings: dict[str, Array]) -> str:
    """What this cell is of the others, to its last digit. A total is larger than any of them."""
    for mark, values in readings.items():
        value, rest = values[row], values[others][~np.isnan(values[others])]
        decimals = sum(map(str.isdecimal, cells[row].partition(mark)[2]))
        rounding = 0.501 * 0.1**decimals + 1e-9 * abs(value)
        if len(rest) and abs(value - rest.sum()) <= rounding + 0.002 * abs(value):
            return "total" if abs(value) > abs(rest).max() else "sum"
        if len(rest) and abs(value - rest.mean()) <= rounding:
            return "mean"
    return ""
