"""`micrograd check`, on a whole class's work: folders, zips and the spreadsheet."""

import csv
import io
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from engines import CLOSURES, edit, with_imports

from micrograd.__main__ import main
from micrograd.marking import gathering, layouts
from micrograd.marking.marks import spreadsheet

RIGHT = with_imports(CLOSURES)
WRONG_TANH = edit(RIGHT, "1 - out.data", "1 + out.data")
NEEDS_HELPER = "from helpers import th\n" + edit(RIGHT, "math.tanh", "th")
HELPER = "from math import tanh as th"
UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def rows_of(data):
    assert data.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def marks(files, unpacked=False, *options):
    Path("export.zip").write_bytes(zipped(files))
    if unpacked:
        zipfile.ZipFile("export.zip").extractall("export")
    export = "export" if unpacked else "export.zip"
    main(["check", export, "--require", "tanh", "--csv", "m.csv", *options])
    return rows_of(Path("m.csv").read_bytes())


@pytest.mark.parametrize("unpacked", [False, True])
@pytest.mark.quick_cases(1)
def test_moodle(unpacked):
    rows = marks(
        {
            "Ada L._11_assignsubmission_file_/engine.py": NEEDS_HELPER,
            "Ada L._11_assignsubmission_file_/helpers.py": HELPER,
            "Ada L._11_assignsubmission_file_/.ipynb_checkpoints/old.py": WRONG_TANH,
            "Ada L._11_assignsubmission_onlinetext_/onlinetext.html": "<p>Hello",
            "Bo_12_assignsubmission_file/work.zip": zipped({"hw\\engine.py": WRONG_TANH}),
            "Cy_13_assignsubmission_file_engine.py": NEEDS_HELPER,
            "Cy_13_assignsubmission_file_helpers.py": HELPER,
            "Di_14_assignsubmission_file_/work.zip": "not a zip",
            "Zoë 李_15_assignsubmission_file_/essay.pdf": "%PDF",
            "__MACOSX/._Ada": "",
            ".DS_Store": "",
        },
        unpacked,
    )
    assert [(row["submission"], row["file"], row["tanh"]) for row in rows] == [
        ("Ada L._11", "engine.py", "passed"),
        ("Bo_12", "work.zip/hw/engine.py", "fault"),
        ("Cy_13", "engine.py", "passed"),
        ("Di_14", "", "not reached"),
        ("Zoë 李_15", "", "not reached"),
    ]
    assert (rows[0]["name"], rows[0]["id"]) == ("Ada L.", "11")
    assert "essay.pdf" in rows[4]["details"]
    assert "work.zip cannot be unpacked" in rows[3]["details"]
    assert rows[1]["forward values"] == rows[1]["a + b"] == "passed"


def test_canvas():
    rows = marks(
        {
            "lovelaceada_101_9001_engine-1.py": NEEDS_HELPER,
            f"lovelaceada_101_9002_helpers-{UUID}.py": HELPER,
            "noetheremmy_LATE_102_9003_hw.py": edit(RIGHT, "def tanh", "def other"),
            "turingalan_103_text.html": "<p>Sorry",
        }
    )
    assert [(row["submission"], row["tanh"]) for row in rows] == [
        ("lovelaceada_101", "passed"),
        ("noetheremmy_LATE_102", "missing"),
        ("turingalan_103", "not reached"),
    ]


def whose(rows):
    return [(row["name"], row["id"]) for row in rows]


@pytest.mark.parametrize(
    "expected",
    [
        {
            "anon_Ab3xZ_9001_e.py": ("", "Ab3xZ", "e.py"),
            "LATE_anon_12345_9002_7_e.py": ("", "12345", "7_e.py"),
            "anon_q0000_text.html": ("", "q0000", None),
        },
        {
            "Team_1_101_9001_e.py": ("Team_1", "101", "e.py"),
            "team_2_LATE_102_9002_e.py": ("team_2", "102", "e.py"),
            "team_3_103_link.html": ("team_3", "103", None),
            "cs_2024_104_9003_e.py": ("cs_2024", "104", "e.py"),
            "ada_105_9004_20231234_e.py": ("ada", "105", "20231234_e.py"),
            "bo_LATE_106_9005_1_e.py": ("bo", "106", "1_e.py"),
        },
        {
            "team_1_101_9001_a.py": ("team_1", "101", "a.py"),
            "team_1_101_9002_b.py": ("team_1", "101", "b.py"),
            "lab_201_102_9003_a.py": ("lab_201", "102", "a.py"),
            "lab_202_103_9004_a.py": ("lab_202", "103", "a.py"),
        },
        {
            "liwei_101_9001_20231234_e.py": ("liwei", "101", "20231234_e.py"),
            "李_102_9002_20231235_e.py": ("李", "102", "20231235_e.py"),
        },
        {"ada_101_9001_e.py": ("ada", "101", "e.py")},
        {f"anon_Ab3xZ_900{k}_e{k}.py": ("", "Ab3xZ", f"e{k}.py") for k in (1, 2)},
    ],
)
def test_canvas_names(expected):
    assert layouts.choose_layout(list(expected)) == "canvas"
    readings = layouts.read_names(list(expected), "canvas")
    assert {k: (x.name, x.id, file) for k, (x, file, _) in readings.items()} == expected


@pytest.mark.parametrize(
    "names",
    [
        "cs_101_2024_ada.py cs_101_2024_bo.py",
        "hw_1_20231234_ada.py hw_1_20231235_bo.py hw_1_20231236_cy.py",
        "hw_10_20231234_ada.py hw_10_20231235_bo.py hw_11_20231236_cy.py",
        "hw_10_20231234_ada.py hw_10_20231235_bo.py homework_10_20231236_cy.py",
        "hw_1_20231234_ada.py hw_1_20231235_bo.py lab_2_20231236_cy.py",
        "hw_10_11_ada.py hw_10_12_bo.py lab_20_13_cy.py di.py ed.py flo.py",
    ],
)
def test_names_that_only_look_like_canvas_are_kept_apart(names):
    assert layouts.choose_layout(names.split()) == "files"


def test_a_student_without_an_engine_has_a_row_and_the_layout_is_said(capsys):
    files = {"hw_1_20231234_ada.py": RIGHT, "hw_1_20231235_bo.py": "", ".cy.py": ""}
    assert [row["result"] for row in marks(files)] == ["not checked", "passed", "not checked"]
    assert "3 students, in the layout files" in capsys.readouterr().err
    assert whose(marks(files, False, "--layout", "canvas")) == [(".cy", ""), ("hw", "1")]
    with pytest.raises(SystemExit, match="2"):
        marks(files, False, "--layout", "moodle")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("sam.pdf", "sam.pdf"),
        ("ada.py sam.pdf marks.csv", "ada.py sam.pdf"),
        ("week/ada.py week/sam.pdf sam.pdf", "ada.py sam.pdf ../sam.pdf"),
        ("ada_11_91_a.pdf bo_12_92_b.pdf sam.pdf", "ada_11 bo_12 sam.pdf"),
    ],
)
def test_a_hand_in_that_is_not_code_has_a_row(names, expected):
    rows = marks(dict.fromkeys(names.split(), ""))
    assert [row["submission"] for row in rows] == expected.split()
    assert rows[-1]["details"].endswith("Handed in: sam.pdf.")


def test_an_export_inside_another_is_not_taken_for_one_student():
    files = {"a/Ada_11_assignsubmission_file/e.py": RIGHT, "a/Bo_12_assignsubmission_file/e": ""}
    files["b.zip"] = zipped({"cy_13_91_e.py": RIGHT, "di_14_92_e.pdf": ""})
    assert ["export of 2 students" in row["details"] for row in marks(files)] == [True, True]


def test_unusual_moodle_names_each_get_one_row():
    names = ["Default group", ". Kumar_21", "Ada_22", "Ada_23", "李" * 90 + "_24"]
    files = {f"{x}_assignsubmission_file_{y}.pdf": "" for x in names for y in "ab"}
    assert whose(marks(files)) == sorted(name.partition("_")[::2] for name in names)


@pytest.mark.slow
def test_a_long_file_name_stops_nobody():
    long = "x" * 270 + ".py"
    rows = marks({f"ada/{long}": RIGHT, long: RIGHT})
    assert [(row["file"], row["result"]) for row in rows] == [(long, "passed")] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/stdout")
def test_marks_sent_to_a_stream_are_added_to_it():
    Path("a.py").write_text("")
    Path("log").write_text("last week\n")
    with open("log", "a") as log:
        command = [sys.executable, "-m", "micrograd", "check", "a.py", "--csv", "/dev/stdout"]
        subprocess.run(command, stdout=log)
    logged = Path("log").read_text(encoding="utf-8")
    assert logged.startswith("last week\n") and "submission,name,id,file" in logged


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/stdout")
def test_later_output_does_not_overwrite_the_marks_and_a_log_gets_no_progress_bar():
    Path("a.py").write_text("")
    with open("log", "wb", buffering=0) as log:
        command = [sys.executable, "-m", "micrograd", "check", "a.py", "a.py"]
        subprocess.run([*command, "--csv", "/dev/stdout"], stdout=log, stderr=log)
        log.write(b"the next command's output\n")
    logged = Path("log").read_text(encoding="utf-8")
    assert "submission,name,id,file" in logged and logged.endswith("output\n")
    assert "Checking" not in logged


@pytest.mark.slow
def test_a_zipped_folder_and_a_student_with_two_engines(capsys):
    files = {"ada.py": RIGHT, "bo/new.py": RIGHT, "bo/old.py": WRONG_TANH, "notes.txt": ""}
    files |= {"cy/a.py": RIGHT, "cy/b.py": RIGHT, "cy/cy.pdf": ""}
    rows = marks({"README": ""} | {f"week 1/{name}": content for name, content in files.items()})
    assert [(row["submission"], row["file"], row["result"]) for row in rows] == [
        ("ada.py", "ada.py", "passed"),
        ("bo", "new.py, old.py", "not checked"),
        ("cy", "a.py, b.py", "passed"),
        ("notes.txt", "", "not checked"),
    ]
    assert "cy.pdf" in rows[2]["remarks"]
    printed = capsys.readouterr()
    assert "new.py: passed; old.py: 1 fault" in printed.out and "README" in printed.err


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"../escaped.py": ""}, "outside its folder"),
        ({"a\\..\\..\\escaped.py": ""}, "outside its folder"),
        ({"/escaped.py": ""}, "outside its folder"),
        ({"a/b.py": "", "a\\b.py": ""}, "two files called"),
        ({f"{k}.py": "" for k in range(11)}, "holds 11 files"),
        ({"a.py": " " * 2_000_000}, "and 2 MB"),
        ({"README.md": ""}, "no .py or .ipynb file"),
    ],
)
def test_a_bad_zip_is_refused(files, words, monkeypatch, capsys):
    monkeypatch.setattr(gathering, "MOST_FILES", 10)
    monkeypatch.setattr(gathering, "MOST_BYTES", 1_000_000)
    with pytest.raises(SystemExit, match="2"):
        marks(files)
    assert words in capsys.readouterr().err
    assert not Path("m.csv").exists()


@pytest.mark.parametrize("target", ["a.py", "absent/marks.csv"])
def test_the_marks_never_replace_a_submission(target):
    Path("a.py").write_text(RIGHT)
    with pytest.raises(SystemExit, match="2"):
        main(["check", "a.py", "--csv", target])
    assert Path("a.py").read_text() == RIGHT


def test_names_and_messages_stay_text_in_a_spreadsheet():
    risky = ["=1+1", "+A1", "-A1", "@A1", "007", "1e5", "3-4", "MAR1", "TRUE", "50%"]
    expected = {text: f"'{text}" for text in risky}
    expected |= {"\t=A1": "'=A1", "a;=A1": "a;'=A1", "a\r\n=A1": "a =A1"}
    expected |= {text: text for text in ["01.py", 'O"Neil, Jo', "Marta", "Ada_11"]}
    results = [
        dict.fromkeys(["submission", "student", "id", "file", "problem"], x) for x in expected
    ]
    rows = rows_of(spreadsheet(results, ["-", "**"]))
    for column in "submission", "name", "id", "file", "details":
        assert [row[column] for row in rows] == list(expected.values())
    assert not any(heading.startswith(("+", "-")) for heading in rows[0])
