"""The results for a whole class: as a table for the terminal, and as a spreadsheet."""

import csv
import io
import re
from typing import Any

from micrograd.graph.engine_check.report import ON_ARRAYS, columns

Result = dict[str, Any]  # the submission's name, with a report's fields or else a problem

# The first columns, and their keys in a result, where "name" is that of the class.
WHOSE = {"submission": "submission", "name": "student", "id": "id", "file": "file"}
WHOLE_NUMBER = re.compile(r"[1-9][0-9]{0,14}")  # a spreadsheet keeps these as they are
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
NUMBER_OR_DATE = re.compile(rf"true|false|(?=.*\d)[\W\d]*(?:e|[ap]m|{MONTH})?[\W\d]*", re.I)
FORMULA = re.compile(r'(^|;)(?=[ "]*[-+=@])')  # in many countries, Excel starts a cell at ;
LONGEST_CELL = 30_000  # Excel spills a longer one into the next row


def as_one(results: dict[str, Result]) -> Result:
    """One result from those of a student's files. If they differ, we cannot know which counts."""
    first, *others = results.values()
    verdicts = {file: _verdict(result)[0] for file, result in results.items()}
    if len(set(verdicts.values())) > 1 or any(x.get("marks") != first.get("marks") for x in others):
        each = "; ".join(f"{file}: {verdict}" for file, verdict in verdicts.items())
        first = {"problem": f"Its engines differ, so check the one that counts. {each}."}
    return first | {"files": results} if others else first


def table(results: list[Result]) -> str:
    rows = [["submission", "result", "details"]]
    rows += [[one_line(text) for text in (x["submission"], *_verdict(x))] for x in results]
    first, second = (max(len(row[k]) for row in rows) for k in (0, 1))
    lines = [f"{a:<{first}}  {b:<{second}}  {c}".rstrip() for a, b, c in rows]
    passed = sum(result["passed"] for result in results)
    advice = " Check one file alone to see its report." if passed < len(results) else ""
    return "\n".join([*lines, "", f"{passed} of {len(results)} passed.{advice}"])


def spreadsheet(results: list[Result], required: list[str]) -> bytes:
    marked = columns(required)
    headings = [f"a {name} b" if name in ("+", "-", "*", "/") else name for name in marked]
    rows = [[*WHOSE, "result", *headings, "details", "remarks", "not run"]]
    for result in results:
        verdict, details = _verdict(result)
        details = "; ".join(map(_title, result.get("faults", []))) or details
        marks = [result.get("marks", {}).get(name, "not reached") for name in marked]
        notes = " ".join(result.get("remarks", [])), "; ".join(result.get("left_out", []))
        whose = {heading: _as_text(result[key]) for heading, key in WHOSE.items()}
        if WHOLE_NUMBER.fullmatch(result["id"]):  # an apostrophe would spoil a join to a gradebook
            whose["id"] = result["id"]
        rows.append([*whose.values(), *map(_as_text, (verdict, *marks, details, *notes))])
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode("utf-8-sig")  # Excel needs a byte-order mark to read UTF-8


def _verdict(result: Result) -> tuple[str, str]:
    if result.get("problem"):
        return "not checked", result["problem"]
    if faults := result["faults"]:
        return f"{len(faults)} fault{'s' if len(faults) > 1 else ''}", _title(faults[0])
    if not result["passed"]:
        right = ", ".join(stage for stage, state in result["stages"].items() if state == "right")
        so_far = f". Right so far: {right}" if right and "backward" in result["needs"] else ""
        return "unfinished", f"lacks {', '.join(result['needs'])}{so_far}"
    limits = [x for x in result["remarks"] if x.startswith("Could not")][:1]
    if ON_ARRAYS in result["remarks"]:
        limits.insert(0, "It works on arrays, but only single numbers were tried.")
    return "passed", " ".join(limits)


def _title(fault: dict[str, Any]) -> str:
    where = f" ({fault['place']}, line {fault['line']})" if fault["line"] else ""
    return f"{fault['title']}{where}"


def one_line(text: str) -> str:
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split()))


def _as_text(text: str) -> str:
    """An apostrophe stops a spreadsheet from reading a formula, a number or a date."""
    text = one_line(text[:LONGEST_CELL])
    if NUMBER_OR_DATE.fullmatch(text[:100]):
        text = f"'{text}"
    return FORMULA.sub(r"\1'", text)
