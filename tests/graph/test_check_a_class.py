"""`micrograd check`, on a whole class's work: folders, zips and the spreadsheet."""

import csv
import io
import zipfile
from pathlib import Path

import pytest
from engines import CLOSURES, edit, with_imports

from micrograd.__main__ import main
from micrograd.marking import gathering
from micrograd.marking.marks import spreadsheet

RIGHT = with_imports(CLOSURES)
WRONG_TANH = edit(RIGHT, "1 - out.data", "1 + out.data")
NEEDS_HELPER = "from helpers import th\n" + edit(RIGHT, "math.tanh", "th")
HELPER = "from math import tanh as th"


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


def marks(files, unpacked=False):
    Path("export.zip").write_bytes(zipped(files))
    if unpacked:
        zipfile.ZipFile("export.zip").extractall("export")
    main(["check", "export" if unpacked else "export.zip", "--require", "tanh", "--csv", "m.csv"])
    return rows_of(Path("m.csv").read_bytes())


@pytest.mark.parametrize("unpacked", [False, True])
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
    assert "work.zip cannot be unpacked" in rows[3]["details"]
    assert rows[1]["forward values"] == rows[1]["a + b"] == "passed"


def test_canvas():
    rows = marks(
        {
            "lovelaceada_101_9001_engine-1.py": NEEDS_HELPER,
            "lovelaceada_101_9002_helpers-2.py": HELPER,
            "noetheremmy_LATE_102_9003_hw.py": edit(RIGHT, "def tanh", "def other"),
            "turingalan_103_text.html": "<p>Sorry",
        }
    )
    assert [(row["submission"], row["tanh"]) for row in rows] == [
        ("lovelaceada_101", "passed"),
        ("noetheremmy_LATE_102", "missing"),
        ("turingalan_103", "not reached"),
    ]


def test_names_that_only_look_like_canvas_are_kept_apart():
    files = {"cs_101_2024_ada.py": "", "cs_101_2024_bo.py": ""}
    assert [row["submission"] for row in marks(files)] == list(files)


def test_a_zipped_folder_and_a_student_with_two_engines(capsys):
    files = {"ada.py": RIGHT, "bo/new.py": RIGHT, "bo/old.py": WRONG_TANH, "notes.txt": ""}
    rows = marks({f"week 1/{name}": content for name, content in files.items()})
    assert [(row["submission"], row["file"], row["result"]) for row in rows] == [
        ("ada.py", "ada.py", "passed"),
        ("bo", "new.py", "passed"),
        ("bo", "old.py", "1 fault"),
    ]
    printed = capsys.readouterr()
    assert "bo/old.py" in printed.out and "notes.txt" in printed.err


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"../escaped.py": ""}, "outside its folder"),
        ({"a\\..\\..\\escaped.py": ""}, "outside its folder"),
        ({"/escaped.py": ""}, "outside its folder"),
        ({"a/b.py": "", "a\\b.py": ""}, "two files called"),
        ({f"{k}.py": "" for k in range(11)}, "holds 11 files"),
        ({"a.py": " " * 2_000_000}, "and 2 MB"),
        ({"a.txt": ""}, "no .py or .ipynb file"),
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
    results = [{"submission": x, "file": x, "problem": x} for x in expected]
    rows = rows_of(spreadsheet(results, ["-", "**"]))
    for column in "submission", "file", "details":
        assert [row[column] for row in rows] == list(expected.values())
    assert not any(heading.startswith(("+", "-")) for heading in rows[0])
