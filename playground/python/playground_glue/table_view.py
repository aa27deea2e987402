"""The preview of a reader's table: how each column was read, and what training would make of it."""

import io
from itertools import islice
from typing import Any

from playground_glue.running import Advice
from playground_glue.train.columns import Column, UserTable, figure, first_few
from playground_glue.train.datasets import from_table
from playground_glue.train.suggesting import suggest

ROWS_SHOWN = 4
CATEGORIES_SHOWN = 4
LINES_SHOWN = 40  # on which the table may start


def preview(text: str, reading: dict[str, Any]) -> dict[str, object]:
    """`reading` comes back complete. `problem` is what stands in the way of training, if any."""
    numbered = enumerate(islice(io.StringIO(text[:500_000], newline=None), LINES_SHOWN), 1)
    top = [(number, line.strip()[:60]) for number, line in numbered if line.strip()]
    reply = {"top": top, "reading": reading, "columns": [], "summary": "", "rows": 0, "problem": ""}
    try:
        reading, reasons = suggest(text, reading)
        table = UserTable(text, **reading)
    except Advice as advice:
        return reply | {"problem": str(advice)}
    sheet, summary = table.sheet, ""
    try:
        data = from_table(table, standardise=True)
        task = f"one of {len(data.classes)} classes" if data.classes else "a number"
        sizes = " and ".join(f"{name} = {size}" for name, size in data.sizes.items())
        summary = f"The model predicts {task} for “{data.target.name}”, with {sizes}. "
        summary += data.summary() + "".join(map(_case_warning, data.columns))
    except Advice as advice:
        reply["problem"] = str(advice)
    columns = [_preview_of(table, k, reasons.get(k)) for k in range(len(table.columns))]
    if unused := [f"“{column['name']}”" for column in columns if column["role"] == "unused"]:
        summary += f" Not used: {first_few(unused)}."
    above = [number for number, _ in top if number < sheet.start]
    if skipped := sorted({*above, *sheet.skipped, *reading["skip"]}):
        lines = first_few(list(map(str, skipped)))
        summary += f" Skipped as a title, note, units, sum or mean, or by choice: line {lines}."
    if not sheet.has_header:
        summary += f" Line {sheet.start:,} is read as data, not as the names of the columns."
    return reply | {
        "reading": reading,
        "columns": columns,
        "summary": summary,
        "rows": len(sheet.lines),
    }


def _case_warning(column: Column) -> str:
    """Yes and yes are probably one category, but AA and Aa are not, so the reader must judge."""
    spellings: dict[str, str] = {}
    for category in map(str, column.categories):
        first = spellings.setdefault(category.casefold(), category)
        if first != category:
            return (
                f" In “{column.name}”, “{first}” and “{category}” count as two categories. "
                "If they are one, spell them alike."
            )
    return ""


def _preview_of(table: UserTable, k: int, reason: str | None) -> dict[str, object]:
    column = table.columns[k]
    role = "target" if k == table.target else "feature" if k in table.chosen else "unused"
    found = column.problem or _contents(column)
    if role == "unused" and reason:
        found = f"Not used, since {reason}. {found}"
    return {
        "name": column.name,
        "role": role,
        "kind": "" if column.problem else table.kinds.get(str(k), column.kind),
        "found": found,
        "cells": [cell[:80] for cell in table.whole.columns[k][:ROWS_SHOWN]],
    }


def _contents(column: Column) -> str:
    present, count = column.present, len(column.categories)
    if not len(present):
        return "No values"
    if count:
        first = ", ".join(column.show(k)[:80] for k in range(min(count, CATEGORIES_SHOWN)))
        words = f"{count:,} categories: {first}" if count > 1 else f"Only {first}"
        words += ", …" if count > CATEGORIES_SHOWN else ""
    else:
        words = f"From {figure(present.min())} to {figure(present.max())}"
    missing = len(column.values) - len(present)
    return f"{words}; {missing:,} missing" if missing else words
