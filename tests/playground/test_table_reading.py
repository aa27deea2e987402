"""Tables as people save them. The answer is always the clean table, typed out here."""

import csv
import io
import random

import pytest
from playground_glue.table_view import preview
from playground_glue.train.columns import UserTable
from playground_glue.train.datasets import from_table
from playground_glue.train.sheet import part_in_use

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


def read(text, **choices):
    """What is trained on, after these choices in the preview."""
    return read_as_saved(text, **preview(text, choices)["reading"])


def read_as_saved(text, **reading):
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
    "spaces between": saved(" "),
    "aligned": "# loans\n" + saved(" ").replace("5 ", "5    ").replace("\n", "\n  "),
    "ruled lines": "=====\n" + saved(" ").replace("repaid\n", "repaid\n--- -----\n") + "_____\n",
    "spaces and a tab": saved(" ")
    .replace(" yes", "\tyes")
    .replace(" no", "\tno")
    .replace("4 ", "4   "),
    **{
        f"R with {mark!r}": saved(
            mark,
            rows=[NAMES, *([str(k), *row] for k, row in enumerate(ROWS, 1))],
            quoting=csv.QUOTE_NONNUMERIC,
        )
        for mark in " \t,"
    },
    "units in cells": saved(";", lambda x: f"{german(x)} kr."),
    "units before": saved(";", lambda x: f"CHF {x}"),
    "squared units": saved(",", lambda x: f"{x}m2"),
    "a row of units": saved(rows=[NAMES, ["years", "€", "", ""], *ROWS]),
    "a sum in German": saved(";", german) + "Summe;1.299.787,50;;\n",
    "a total and a mean": CLEAN + "159,1299787.5,Total,\n39.8,324946.88,Average,\n",
    "a mean and a total": CLEAN + "40,324947,Moyenne,\n159,1299787.5,Somme,\n",
    "a last column of names": saved(
        rows=[[*NAMES, "who"], *([*r, w] for w, r in zip("ABCD", ROWS))]
    ),
    "a last constant": saved(rows=[[*NAMES, "year"], *([*row, 2024] for row in ROWS)]),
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


def test_a_first_line_that_counts_the_rows_is_not_the_header():
    rows = [[5.1, 3.5, 0], [4.9, 3.2, 0], [6.4, 2.2, 1], [6.9, 3.1, 1]]
    names = ["column 1", "column 2", "column 3"]
    assert read("4,small,large\n" + saved(rows=rows)) == (names, rows)
    assert read("4,small,large\n" + saved(rows=rows), start=1)[0] == ["4", "small", "large"]
    assert read("9,small,large\n" + saved(rows=rows))[0] == ["9", "small", "large"]


def test_a_block_of_statistics_is_skipped_from_its_mean_on():
    text = "who,age,pay,y\nA,12,70,3\nB,30,41,9\nC,7,95,4\nD,21,18,8\nE,16,33,7\n"
    block = "Mean,17.2,51.4,6.2\nSD,8.8,30.9,2.6\nMin,7,18,3\nMax,30,95,9\n"
    assert read(text + block) == read(text)


def test_measurements_that_happen_not_to_repeat_stay_ticked():
    weights = random.Random(0).sample(range(2500, 4500), 60)
    assert "weight" in read(passengers(weight=weights.__getitem__))[0]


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
        ("x y z\n1 2 a\n3 b\n4 5 a\n", "Line 3 fills only 2 of the 3 columns"),
        pytest.param(numbers(3, 1001), "takes 1,000 columns, and this has 1,001", id="columns"),
    ],
)
def test_a_table_that_cannot_be_used_is_told_why(text, cause):
    assert cause in preview(text, {})["problem"]


@pytest.mark.parametrize(("rows", "columns"), [(20_000, 2), (30, 61)])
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


def passengers(count=60, **extra):
    """Two features and a class, after the extra columns, which are functions of the row."""
    draw = random.Random(0)
    rows = [
        [*(cell(k) for cell in extra.values()), draw.randrange(80), draw.random(), "ny"[k % 2]]
        for k in range(count)
    ]
    return saved(rows=[[*extra, "age", "fare", "lived"], *rows])


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        (lambda k: "" if k % 4 else "ABC"[k % 3], "75% empty"),
        (lambda k: 7 * k if k % 5 else f"PC {k}", "mixes numbers and text"),
        (lambda k: k + 1, "only counts the rows"),
        (lambda k: 1001 + k + k // 20, "only counts the rows"),
        (lambda k: 7 * k % 60, "only counts the rows"),
        (lambda k: 2 * k + k % 3 // 2, "only counts the rows"),
        (lambda k: 37 * k % 101, "only counts the rows"),
    ],
)
def test_a_column_that_would_do_harm_starts_unticked(cell, reason):
    text = passengers(odd=cell)
    assert read(text) == read(passengers())
    assert reason in preview(text, {})["columns"][0]["found"]
    assert "Not used: “odd”" in preview(text, {})["summary"]


def test_months_and_a_few_gaps_stay_and_the_costliest_column_is_named():
    text = passengers(month=lambda k: k % 12 + 1, deck=lambda k: "AB"[k % 2] if k % 5 else "")
    assert read(text)[0] == ["month", "deck", "age", "fare", "lived"]
    assert "“deck” lacks the most: 12" in preview(text, {})["summary"]


def test_one_bad_cell_costs_its_row_and_not_its_column():
    text = passengers(rate=lambda k: k % 9 if k != 7 else "#DIV/0!")
    assert "1 row with a missing cell left out. “rate”" in preview(text, {})["summary"]
    assert "'#DIV/0!' on line 9" in preview(text, {"target": 0})["problem"]


def test_gaps_that_add_up_leave_most_rows():
    gappy = {f"g{n}": lambda k, n=n: "" if k % 6 == n else k % 7 for n in range(6)}
    assert len(read(passengers(**gappy))[1]) >= 40


def test_a_feature_that_only_one_class_has_starts_unticked():
    rows = [[k % 7, k % 5 + 1 if k % 4 else "", "yes" if k % 4 else "no"] for k in range(40)]
    text = saved(rows=[["age", "bill", "ill"], *rows])
    assert read(text) == (["age", "ill"], [[age, ill] for age, _, ill in rows])
    assert "only one value to predict" in preview(text, {})["columns"][1]["found"]


@pytest.mark.parametrize("units", ["", ",km²,people\n"])
def test_a_total_in_the_first_row_is_skipped(units):
    states = "A,12,70\nB,30,41\nC,7,95\nD,21,18\nE,16,33\n"
    header = "state,area,size\n"
    assert read(f"{header}{units}Country,86,257\n{states}") == read(header + states)
    assert len(read(f"{header}{units}F,80,200\n{states}")[1]) == 6


def test_too_many_inputs_are_unticked_and_too_many_classes_are_refused():
    text = passengers(**{f"c{n}": lambda k: f"kind {k % 25}" for n in range(9)})
    assert "n_inputs = 177" in preview(text, {})["summary"]
    assert "has 25 classes" in preview(text, {"target": 0})["problem"]


def test_a_long_table_gives_the_same_sample_of_all_its_parts():
    text = "x,y\n" + "".join(f"{k},{k % 2}\n" for k in range(20_640)) + "Sum,10320\n"
    found = preview(text, {})
    assert "random sample of the table's 20,640 rows" in found["summary"]
    xs = [x for x, _ in read_as_saved(text, **found["reading"])[1]]
    assert len(set(xs)) == 20_000
    assert 590 < sum(x >= 20_000 for x in xs) < 640
    part_in_use.cache_clear()
    assert [x for x, _ in read(text)[1]] == xs


@pytest.mark.parametrize(
    "text",
    [
        "a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n",
        "a,b,y\n-,-,-\n-,+,+\n+,-,+\n+,+,-\n-,-,-\n",
        "x,y\n0,0\n1,2\n2,4\n3,6\n",
        "who,age,y\nA,19,4\nB,21,9\nC,18,2\nD,22,7\nE,20,8\n",
        "firm,staff,y\nShell,90,4\nBP,70,9\nEni,30,2\nOMV,20,7\nTotal,100,8\n",
    ],
)
def test_an_ordinary_last_row_is_kept(text):
    assert len(read(text)[1]) == text.count("\n") - 1


def test_the_reader_picks_the_first_line_and_skips_or_restores_others():
    text = "Growth,spring\nday,cm\n1,5\n2,7\n3,4,oops\n4,9\n"
    assert "Line 5 has 3 cells" in preview(text, {})["problem"]
    assert preview(text, {})["top"][1] == (2, "day,cm")
    assert read(text, start=2, skip=[5]) == (["day", "cm"], [[1, 5], [2, 7], [4, 9]])
    summed = CLEAN + "159,1299787.5,all,all\n"
    assert "line 6" in preview(summed, {})["summary"]
    assert len(read(summed, skip=[])[1]) == 5


def test_codes_and_mixed_units_are_not_numbers():
    for cells in (["A11", "A12"], ["Group 1", "Group 2"], ["5 mm", "2 cm"], ["1-Jan", "2-Jan"]):
        assert read(passengers(odd=lambda k, cells=cells: cells[k % 2]))[1][1][0] == cells[1]


def test_na_is_a_category_on_request():
    text = passengers(region=lambda k: ["EU", "NA", "AS", ""][k % 4])
    regions = [row[0] for row in read(text, kinds={"0": "verbatim"}, features=[0])[1]]
    assert regions == ["EU", "NA", "AS"] * 15


def test_work_saved_with_few_choices_trains_on_what_it_did():
    text = passengers(sample=lambda k: k, size=lambda k: f"{k % 3} mm") + "Total,,1,1,n\n"
    names, rows = read_as_saved(text)
    assert (names, len(rows), rows[1][:2]) == (
        ["sample", "size", "age", "fare", "lived"],
        60,
        [1, "1 mm"],
    )
