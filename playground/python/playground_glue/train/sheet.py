"""From the text of a CSV file, or of pasted cells, to named columns of text."""

import csv
import io
import random
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

from playground_glue.running import SEED, Advice
from playground_glue.train.cells import is_number, is_word, mostly_numbers, without_unit

MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 20_000, 1000, 1_000_000
SAMPLE = 200  # rows from which the layout is worked out
DELIMITERS = "\t;|,"  # the comma comes last, since it may be a decimal mark
ALIGNED = re.compile(r"[\d.]  +-?\d")
RULE = re.compile(r"([-=_])\1\1+")  # a line drawn across the table
TOTALS = ("total", "totals", "grand total", "sum")  # for work of format 2, which has no `skip`

Row = tuple[int, list[str]]  # its line in the file, and its cells


@dataclass(frozen=True, eq=False)
class TextSheet:
    names: list[str]
    columns: list[list[str]]
    lines: list[int]  # of each row
    delimiter: str
    has_header: bool
    start: int  # the line of the header, or of the first row
    skipped: list[int]  # the lines that are not rows: titles, notes, totals and repeated headers


@lru_cache(maxsize=2)
def read_sheet(
    text: str,
    header: bool | None,
    start: int | None,
    delimiter: str | None,
    skip: tuple[int, ...] | None,
) -> TextSheet:
    """`header` says whether the columns have names. The cells decide whatever is None."""
    if text.startswith("PK\x03\x04"):
        raise Advice("This is a workbook or a zip file. Save it as CSV, or paste its cells here.")
    if "\ufffd" in text or "\0" in text:
        raise Advice(
            "This file is not UTF-8 text. Save it as “CSV UTF-8”, or paste its cells here."
        )
    text = unicodedata.normalize("NFC", text.replace("\ufeff", ""))
    if start or skip:
        left_out, numbered = set(skip or ()), enumerate(io.StringIO(text, newline=None), 1)
        text = "".join("\n" if n < (start or 0) or n in left_out else x for n, x in numbered)
    delimiter = delimiter or _likely_delimiter(text)
    width, _ = _usual_width(text, delimiter)
    if not width:
        raise Advice(
            "A table needs at least two columns, with commas, semicolons, tabs or spaces between."
        )
    sample = list(islice(_rows(text, delimiter), SAMPLE))
    above, has_header = _find_start(sample, width)
    above = 0 if start else above
    found = _rows(text, delimiter)
    skipped = [line for line, _ in islice(found, above)]
    first = next(found)
    has_header = has_header if header is None else header
    if has_header and _lacks_its_corner(text, sample[above:], delimiter):
        first[1].insert(0, "")
    if has_header:
        width = len(first[1])
    _check_width(sum(map(bool, first[1])))

    rows = [] if has_header else [first]
    for line, cells in found:
        if (has_header and cells == first[1]) or _is_note(cells):
            skipped.append(line)
            continue
        # Between spaces, nothing shows which cell a short row lacks.
        if delimiter == " " and len(cells) < width:
            raise Advice(
                f"Line {line:,} fills only {len(cells)} of the {width} columns. "
                "Write ? in each gap, or skip the line."
            )
        if len(_trimmed(cells)) > width:
            raise Advice(
                f"Line {line:,} has {len(_trimmed(cells))} cells, and the table has {width} "
                f"columns. Put quotes around a cell that holds {delimiter!r}, or skip the line."
            )
        rows.append((line, cells))
    while rows and sum(map(bool, rows[-1][1])) == 1 and is_word(rows[-1][1][0]):
        skipped.append(rows.pop()[0])  # such as the source, under the table
    if skip is None and rows and rows[-1][1][0].lower().rstrip(":") in TOTALS:
        skipped.append(rows.pop()[0])
    if len(rows) < 2:
        raise Advice(f"A table needs at least two rows of data, and this one has {len(rows)}.")

    titles = _padded(first[1] if has_header else [], width)
    columns = zip(titles, zip(*(_padded(cells, width) for _, cells in rows)))
    used = [(title, list(cells)) for title, cells in columns if title or any(cells)]
    _check_width(len(used))
    names = _unique([title for title, _ in used])
    lines = [line for line, _ in rows]
    kept = [cells for _, cells in used]
    return TextSheet(names, kept, lines, delimiter, has_header, first[0], sorted(skipped))


@lru_cache(maxsize=2)
def part_in_use(sheet: TextSheet, numeric: tuple[int, ...]) -> TextSheet:
    """A sample of the rows if there are too many, and these columns without their units."""
    count, most = len(sheet.lines), min(MOST_ROWS, MOST_CELLS // len(sheet.names))
    rows = sorted(random.Random(SEED).sample(range(count), min(count, most)))
    columns = [[cells[row] for row in rows] for cells in sheet.columns]
    columns = [without_unit(cells) if k in numeric else cells for k, cells in enumerate(columns)]
    return replace(sheet, columns=columns, lines=[sheet.lines[row] for row in rows])


def _likely_delimiter(text: str) -> str:
    """Spaces may be part of a cell, so they count only where nothing else gives the columns."""
    best = max(DELIMITERS, key=lambda delimiter: _usual_width(text, delimiter)[1])
    (width, rows), (spaced_width, spaced_rows) = _usual_width(text, best), _usual_width(text, " ")
    if best == "\t" and spaced_width >= width:  # tabs may only help to line the cells up
        aligned = ALIGNED.search(text[:20_000]) and spaced_rows >= rows
        return " " if aligned or spaced_rows > rows + 1 else best
    return " " if spaced_rows > 2 * rows + 1 else best


def _lacks_its_corner(text: str, rows: list[Row], delimiter: str) -> bool:
    """R writes no name above its column of row labels."""
    (_, names), *body = rows
    labels = {cells[0] for _, cells in body if len(cells) == len(names) + 1}
    # Between commas, only quotes tell such labels from a number that a decimal comma has split.
    plain = delimiter != "," or all(f'"{label}",' in text for label in labels)
    return plain and len(labels) == len(body) and any(cells[-1] for _, cells in body)


def _rows(text: str, delimiter: str, strict: bool = True) -> Iterator[Row]:
    """The rows that are not empty."""
    lines = (line.rstrip(" \r\n") + "\n" for line in io.StringIO(text, newline=""))
    if delimiter == " ":  # a note stays one cell
        lines = ("#\n" if x[0] == "#" else x.replace("\t", " ").strip() + "\n" for x in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise Advice(
                f'Line {line:,} cannot be read ({error}). Look for a " that is not closed.'
            ) from None


def _usual_width(text: str, delimiter: str) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows of the sample have it."""
    sample = islice(_rows(text[:500_000], delimiter, strict=False), SAMPLE)
    widths = Counter(len(cells) for _, cells in sample if len(cells) > 1)
    return max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))


def _find_start(sample: list[Row], width: int) -> tuple[int, bool]:
    """How many rows stand above the table, and whether its first row names the columns."""
    rows = [_padded(cells, width) for _, cells in sample]
    filled = [0 if _is_note(cells) else sum(map(bool, cells)) for cells in rows]
    columns = [[cells[k] for cells in rows] for k in range(width)]
    numeric = [k for k, cells in enumerate(columns) if mostly_numbers(cells[1:])]
    repeating = [k for k, cells in enumerate(columns) if _repeats(cells) and k not in numeric]

    def holds_names(cells: list[str]) -> bool:
        if any(is_word(cells[k]) for k in numeric):
            return True
        if [cell for cell in cells if cell] == [str(k) for k in range(max(3, width))]:
            return True  # as pandas numbers its columns
        if repeating:
            return all(columns[k].count(cells[k]) == 1 for k in repeating)
        return not any(map(is_number, cells))

    wide = [i for i, count in enumerate(filled) if count > max(filled) / 2] or [0]
    first_data = next((i for i in wide if not holds_names(rows[i])), len(rows))
    above = [i for i in wide if i < first_data]
    if not above:
        # Too few names are still a header: unquoted decimal commas may have split the cells.
        has_header = first_data > 0 and filled[first_data - 1] > 1
        has_header = has_header and 2 * len(sample[first_data - 1][1]) >= width
        return (first_data - 1 if has_header else first_data), has_header
    # Only the corner cell of a header may be empty, as it is above a column of row labels.
    return max(above, key=lambda i: filled[i] + (not rows[i][0])), True


def _repeats(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return 0 < len(set(filled)) <= len(filled) / 2


def _is_note(cells: list[str]) -> bool:
    comment = cells[0].startswith(("#", "sep=")) and not any(cells[1:])
    return comment or all(map(RULE.fullmatch, filter(None, cells)))


def _check_width(width: int) -> None:
    if width > MOST_COLUMNS:
        raise Advice(f"The playground takes {MOST_COLUMNS:,} columns, and this has {width:,}.")


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def _padded(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))


def _unique(titles: list[str]) -> list[str]:
    names: list[str] = []
    for k, title in enumerate(titles, 1):
        name = " ".join(title.split()) or f"column {k}"
        names.append(f"{name} (column {k})" if name in names else name)
    return names
