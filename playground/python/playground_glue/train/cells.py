"""What one cell of a table says: a number as people write it, a gap, or text."""

import math
import re

MISSING = frozenset(["", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"])
MISSING_NUMBER = MISSING | {"none", "-", "--", "–", "—", "."}  # in a column of text these are words

_UNIT = r"(?:[$€£¥₹%]\s?)?"
_AROUND_A_NUMBER = re.compile(r"(\D*?)\s*([-+−]?[.,]?\d[\d.,'’\s]*?)\s*((?:[^\W\d]|[°/\"])\D*\d?)?")


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    three, two = rf"[{thousands}'’\s]\d\d\d", rf"[{thousands}]\d\d"
    grouped = rf"[1-9]\d?\d?(?:{three})+|[1-9]\d?(?:{two})+{three}"  # the second is India's way
    digits = rf"(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"([-+]?){_UNIT}(-?(?:{digits})(?:[eE][-+]?\d+)?)\s?{_UNIT}")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def number(cell: str, decimal: str) -> float | None:
    """The cell's number under this decimal mark. A currency or per cent sign is dropped."""
    plain = cell.replace(decimal, ".")
    only_digits = plain.removeprefix("-").replace(".", "", 1).isdecimal()
    if not only_digits or (decimal == "," and "." in cell):  # most cells need no pattern
        if cell.startswith("(") and cell.endswith(")"):  # an accountant's minus
            cell = "-" + cell[1:-1]
        match = _PATTERNS[decimal].fullmatch(cell.replace("−", "-"))
        if not match or (match[1] and match[2].startswith("-")):
            return None
        plain = match[1] + re.sub(rf"[^-+\deE{decimal}]", "", match[2]).replace(decimal, ".")
    found = float(plain)
    return found if math.isfinite(found) else None


def is_number(cell: str) -> bool:
    return number(cell, ".") is not None or number(cell, ",") is not None


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING_NUMBER and not is_number(cell)


def without_unit(cells: list[str]) -> list[str]:
    """The bare numbers, if all have the same unit, as 39.1 mm might. If not, the cells."""
    bare, units = [], set()
    for cell in cells:
        if match := _AROUND_A_NUMBER.fullmatch(cell[:80]):
            units.add((match[1], match[3] or ""))
        if len(units) > 1 or ("", "") in units or (not match and is_word(cell)):
            return cells
        bare.append(match[2] if match else cell)
    return bare if mostly_numbers(bare[:1000]) else cells


def mostly_numbers(cells: list[str]) -> bool:
    return sum(map(is_number, cells)) > sum(map(is_word, cells))
