"""The results for a whole class: as a table for the terminal, and as a spreadsheet."""

import csv
import io
import re
from collections import Counter
from typing import Any

from micrograd.graph.engine_check.report import columns

Result = dict[str, Any]  # the submission's name, with a report's fields or else a problem

MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
NUMBER_OR_DATE = re.compile(rf"true|false|(?=.*\d)[\W\d]*(?:e|[ap]m|{MONTH})?[\W\d]*", re.I)
FORMULA = re.compile(r'(^|;)(?=[ "]*[-+=@])')  # in many countries, Excel starts a cell at ;
LONGEST_CELL = 30_000  # Excel spills a longer one into the next row


def table(results: list[Result]) -> str:
    counts = Counter(result["submission"] for result in results)
    rows = [["submission", "result", "details"]]
    for result in results:
        name = result["submission"]
        if counts[name] > 1:
            name += f"/{result['file']}"
        rows.append([_one_line(text) for text in (name, *_verdict(result))])
    first, second = (max(len(row[k]) for row in rows) for k in (0, 1))
    lines = [f"{a:<{first}}  {b:<{second}}  {c}".rstrip() for a, b, c in rows]
    passed = sum(result["passed"] for result in results)
    advice = " Check one file alone to see its report." if passed < len(results) else ""
    return "\n".join([*lines, "", f"{passed} of {len(results)} passed.{advice}"])


def spreadsheet(results: list[Result], required: list[str]) -> bytes:
    marked = columns(required)
    headings = [f"a {name} b" if name in ("+", "-", "*", "/") else name for name in marked]
    rows = [["submission", "file", "result", *headings, "details", "remarks", "not run"]]
    for result in results:
        verdict, details = _verdict(result)
        details = "; ".join(fault["title"] for fault in result.get("faults", [])) or details
        marks = [result.get("marks", {}).get(name, "not reached") for name in marked]
        notes = " ".join(result.get("remarks", [])), "; ".join(result.get("left_out", []))
        rows.append([result["submission"], result["file"], verdict, *marks, details, *notes])
    csv.writer(text := io.StringIO()).writerows(map(_as_text, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Excel needs a byte-order mark to read UTF-8


def _verdict(result: Result) -> tuple[str, str]:
    if result["problem"]:
        return "not checked", result["problem"]
    if faults := result["faults"]:
        return f"{len(faults)} fault{'s' if len(faults) > 1 else ''}", faults[0]["title"]
    if not result["passed"]:
        return "unfinished", f"lacks {', '.join(result['needs'])}"
    return "passed", next((x for x in result["remarks"] if x.startswith("Could not")), "")


def _one_line(text: str) -> str:
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))


def _as_text(text: str) -> str:
    """An apostrophe stops a spreadsheet from reading a formula, a number or a date."""
    text = _one_line(text[:LONGEST_CELL])
    if NUMBER_OR_DATE.fullmatch(text[:100]):
        text = f"'{text}"
    return FORMULA.sub(r"\1'", text)
