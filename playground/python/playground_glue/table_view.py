"""The preview of a reader's table: how each column was read, and what training would make of it."""

from typing import Any

from playground_glue.running import Advice
from playground_glue.train.columns import Column, UserTable, figure
from playground_glue.train.datasets import from_table

ROWS_SHOWN = 4
CATEGORIES_SHOWN = 4
DELIMITER_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}


def preview(text: str, reading: dict[str, Any]) -> dict[str, object]:
    """`problem` is what stands in the way of training, if anything does."""
    try:
        table = UserTable(text, **reading)
    except Advice as advice:
        return {"columns": [], "header": True, "summary": "", "rows": 0, "problem": str(advice)}
    sheet, problem = table.sheet, ""
    summary = f"{len(sheet.lines):,} rows, with {DELIMITER_NAMES[sheet.delimiter]} between cells."
    if sheet.skipped:
        lines = ", ".join(map(str, sheet.skipped[:6])) + (" …" if sheet.skipped[6:] else "")
        summary += f" Skipped as a title, note or total: line {lines}."
    if not sheet.has_header:
        summary += f" Line {sheet.lines[0]:,} is read as data, not as the names of the columns."
    try:
        data = from_table(table, standardise=True)
        task = f"one of {len(data.classes)} classes" if data.classes else "a number"
        sizes = " and ".join(f"{name} = {size}" for name, size in data.sizes.items())
        summary += f" {data.summary()}"
        summary += f" The model predicts {task} for “{data.target.name}”, with {sizes}."
        summary += "".join(map(_case_warning, data.columns))
    except Advice as advice:
        problem = str(advice)
    return {
        "columns": [_preview_of(table, k) for k in range(len(table.columns))],
        "header": sheet.has_header,
        "summary": summary,
        "rows": len(sheet.lines),
        "problem": problem,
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


def _preview_of(table: UserTable, k: int) -> dict[str, object]:
    column = table.columns[k]
    role = "target" if k == table.target else "feature" if k in table.chosen else "unused"
    found = column.problem or _contents(column)
    if role == "unused" and (reason := table.why_unused(k)):
        found += f". Not used, since {reason}."
    return {
        "name": column.name,
        "role": role,
        "kind": "" if column.problem else column.kind,
        "found": found,
        "cells": [cell[:40] for cell in table.sheet.columns[k][:ROWS_SHOWN]],
    }


def _contents(column: Column) -> str:
    present, count = column.present, len(column.categories)
    if not len(present):
        return "No values"
    if count:
        first = ", ".join(column.show(k)[:30] for k in range(min(count, CATEGORIES_SHOWN)))
        words = f"{count:,} categories: {first}" + (", …" if count > CATEGORIES_SHOWN else "")
    else:
        words = f"From {figure(present.min())} to {figure(present.max())}"
    missing = len(column.values) - len(present)
    return f"{words}; {missing:,} missing" if missing else words
