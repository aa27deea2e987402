"""Tables as people save them. The answer is always the clean table, typed out here."""

import csv
import io
import random

import pytest
from playground_glue.table_view import preview
from playground_glue.train.columns import UserTable
from playground_glue.train.datasets import from_table

NAMES = ["age", "pay, net", "home", "repaid"]
ROWS = [
    [34, 5200.5, "own", "yes"],
    [51, 61000.25, "rent", "no"],
    [29, -980.75, "rent", "yes"],
    [45, 1234567.5, "own", "no"],
]


def saved(delimiter=",", number=str, rows=(NAMES, *ROWS), **options):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, **{"lineterminator": "\n"} | options)
    writer.writerows([number(x) if isinstance(x, float) else x for x in row] for row in rows)
    return text.getvalue()


def read(text, **reading):
    data = from_table(UserTable(text, **reading), standardise=False)
    cells = [[column.cell(x) for column, x in zip(data.columns, row)] for row in data.rows]
    return [column.name for column in data.columns], cells


def german(x):
    return f"{x:,}".translate(str.maketrans(",.", ".,"))


CLEAN = saved()
FORMS = {
    "clean": CLEAN,
    "decimal commas": saved(";", lambda x: str(x).replace(".", ",")),
    "quoted decimal commas": saved(",", lambda x: str(x).replace(".", ",")),
    "thousands": saved(",", "{:,}".format),
    "German thousands": saved(";", german),
    "French thousands": saved("\t", lambda x: german(x).replace(".", "\u202f")),
    "money": saved(",", lambda x: f"${x:,.2f}" if x > 0 else f"(${-x:,.2f})"),
    "exponents": saved(",", "{:.8E}".format),
    "tabs": saved("\t"),
    "bars": saved("|"),
    "a byte-order mark": "\ufeff" + saved(quoting=csv.QUOTE_ALL),
    "Windows": saved(lineterminator="\r\n"),
    "old Mac": saved(lineterminator="\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n,,,\n" + CLEAN.replace("no\n", "no\n\n,,,\n"),
    "empty columns": saved(rows=[["", *row, "", ""] for row in (NAMES, *ROWS)]),
    "spaces": saved(";").replace(";", " ; "),
    "a title": "Loans, 2024\n\n" + CLEAN,
    "a padded title": "Loans;;;\nExported;2024;;\n;;;\n" + saved(";", german),
    "Excel's sep line": "sep=;\n" + saved(";"),
    "comments": "# from the bank\n" + CLEAN + "# end\n",
    "a total and a source": CLEAN + "Total,1299787.5,,\nSource: the bank\n",
    "two files joined": saved(rows=[NAMES, *ROWS[:2], NAMES, *ROWS[2:]]),
    "pandas' index": saved(rows=[["", *NAMES], *([k, *row] for k, row in enumerate(ROWS))]),
    "names of rows": saved(rows=[["who", *NAMES], *([w, *r] for w, r in zip("ABCD", ROWS))]),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_table_reads_as_the_clean_one(form):
    assert read(FORMS[form]) == (NAMES, ROWS)


def test_a_table_without_a_header_keeps_its_first_row():
    assert read(saved(rows=ROWS)) == ([f"column {k}" for k in (1, 2, 3, 4)], ROWS)
    assert read("a,u\nb,v\na,v\nb,u\n")[1][0] == ["a", "u"]
    assert read("size,kind\na,u\nb,v\na,v\nb,u\na,u\nb,u\n")[0] == ["size", "kind"]
    assert read("2020,2021\n1,5\n2,7\n3,8\n", header=True)[0] == ["2020", "2021"]


def test_random_numbers_survive_each_convention():
    draw = random.Random(0)
    for _ in range(60):
        scale, digits = 10 ** draw.randrange(-2, 8), draw.choice([1, 2, 4])
        rows = [[round(draw.gauss(0, 9 * scale), digits) for _ in range(3)] for _ in range(12)]
        style = draw.choice([str, german, "{:,}".format])
        text = saved(draw.choice(",;\t"), style, [["a", "b", "c"], *rows])
        assert read(text, features=[0, 1])[1] == rows


def test_rows_with_missing_cells_are_left_out_and_counted():
    text = CLEAN + "NA,1,own,no\n30,,own,no\n30,1,?,no\n30,1,boat\n"
    assert read(text) == (NAMES, ROWS)
    assert "4 rows with a missing cell left out" in preview(text, {})["summary"]
    assert "n_inputs = 4 and n_outputs = 1" in preview(text, {})["summary"]
    assert len(read(text, features=[0])[1]) == 6


def test_an_ambiguous_number_waits_for_the_decimal_mark():
    text = "x;y\n1.250;a\n2.500;b\n"
    assert "'1.250' on line 2 could be 1.25 or 1250" in preview(text, {})["problem"]
    assert read(text, decimal=".")[1][0] == [1.25, "a"]
    assert read(text, decimal=",")[1][0] == [1250, "a"]
    assert read("x;z;y\n1.250;0,5;a\n2.500;1,5;b\n")[1][0] == [1250, 0.5, "a"]
    assert read(text.replace(";", ","))[1][0] == [1.25, "a"]
    assert "could be 1250 or 1.25" in preview('x,y\n"1,250",a\n"2,500",b\n', {})["problem"]


def test_a_stray_word_is_read_as_the_reader_chooses():
    text = "children,y\n0,a\n1,b\n3+,a\n2,b\n"
    assert "'3+' on line 4 is not a number" in preview(text, {})["problem"]
    assert [row[0] for row in read(text, kinds={"0": "category"})[1]] == ["0", "1", "3+", "2"]
    assert [row[0] for row in read(text, kinds={"0": "number"})[1]] == [0, 1, 2]


def numbers(rows, columns):
    return "".join(",".join([str(k % 7)] * columns) + "\n" for k in range(rows))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "at least two columns"),
        ("x\n1\n2\n", "at least two columns"),
        ("x,y\n", "at least two rows"),
        ("x,y\n1,a\n2,a\n", "'y' is always a"),
        ("x,y\n1,a\n2,5,b\n3,a\n", "Line 3 has 3 cells"),
        ("x,y\n1,5,a\n2,5,b\n3,5,a\n", "Line 2 has 3 cells"),
        ("x,y\n1,5,7,25\n2,5,8,75\n3,5,9,5\n", "Line 2 has 4 cells"),
        ('x,y\n1,a\n2,"b\n3,a\n', "Line 3 cannot be read"),
        ("x;y\n1,5;a\n2,5;b\n3.5;a\n", "'3.5' on line 4"),
        ("x,y\n1,a\n2,b\ninf,a\n", "'inf' on line 4"),
        ("x,y\n1e200,a\n2,b\n", "too large"),
        ("gr\ufffd\ufffde,y\n1,a\n2,b\n", "not UTF-8"),
        ("PK\x03\x04\x14\0", "workbook"),
        ("x,y\n" + "".join(f"{k},c{k % 11}\n" for k in range(44)), "has 11 classes"),
        pytest.param(numbers(20_001, 2), "takes 20,000 rows", id="rows"),
        pytest.param(numbers(3, 51), "takes 50 columns, and this table has 51", id="columns"),
    ],
)
def test_a_table_that_cannot_be_used_is_told_why(text, cause):
    assert cause in preview(text, {})["problem"]


@pytest.mark.parametrize(("rows", "columns"), [(20_000, 2), (30, 50)])
def test_a_table_at_the_limits_is_taken(rows, columns):
    found = preview(numbers(rows, columns), {})
    assert (found["problem"], found["rows"], len(found["columns"])) == ("", rows, columns)


@pytest.mark.parametrize("sizes", [(56, 56), (60, 52), (30, 9, 1), (1, 1, 38), (7, 7, 7)])
def test_each_class_gives_a_quarter_of_its_rows_to_be_held_out(sizes):
    labels = [label for label, size in zip("abc", sizes) for _ in range(size)]
    random.Random(0).shuffle(labels)
    data = from_table(UserTable(saved(rows=[("x", "y"), *enumerate(labels)])), standardise=False)
    held = [label for label, out in zip(labels, data.held) if out]
    assert len(held) == len(labels) // 4
    for label, size in zip("abc", sizes):
        assert abs(held.count(label) - size / 4) < 1


def test_the_preview_points_out_what_may_be_misread():
    assert "“Yes” and “yes” count as two" in preview("x,y\n1,Yes\n2,yes\n3,no", {})["summary"]
    years = "town,2019,2020\nUlm,5,6\nBonn,7,9\nKiel,2,3"
    assert "Line 1 is read as data" in preview(years, {})["summary"]
    assert "read as data" not in preview(years, {"header": True})["summary"]
    assert "count as two" not in preview(CLEAN, {})["summary"]
