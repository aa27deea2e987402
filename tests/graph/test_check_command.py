"""`python -m micrograd check`, on files as students hand them in."""

import json
import os
import subprocess
import sys

import pytest
from engines import CLOSURES, PAIRS, edit, with_imports

from micrograd.__main__ import main

RIGHT = with_imports(CLOSURES)
OVERWRITES = edit(RIGHT, "+=", "=")
SPIN = "while True: pass\n"


def notebook(*sources):
    cells = [{"cell_type": "code", "source": source.splitlines(True)} for source in sources]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "class V"}, *cells]})


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    def run(files, *options):
        for name, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            (tmp_path / name).write_bytes(data)
        status = main(["check", *files, *options])
        printed = capsys.readouterr().out
        return status, json.loads(printed) if "--json" in options else printed

    monkeypatch.chdir(tmp_path)
    return run


def test_one_file_gets_a_report(check):
    status, printed = check({"a.py": OVERWRITES})
    assert (status, printed.splitlines()[0]) == (1, "a.py: V has 1 fault.")
    assert "a.grad should be 2, and is 1" in printed
    assert check({"b.py": RIGHT}, "--require", "tanh,pow")[0] == 0
    assert check({"b.py": RIGHT}, "--require", "log")[0] == 1


def test_a_broken_file_never_stops_the_rest(check):
    files = {
        "right.py": (RIGHT, "passed"),
        "wrong.py": (OVERWRITES, "1 fault      + overwrites a gradient"),
        "early.py": (edit(RIGHT, "def backward", "def _later"), "unfinished   lacks backward"),
        "syntax.py": ("x = 1\nclass V\n", "syntax.py, line 2: SyntaxError"),
        "crash.py": ("import os\nclass Value:\n    os._exit(3)", "stopped with status 3"),
        "asks.py": ("class Value:\n    input()", "line 1: EOFError"),
        "empty.py": ("", "defines no class"),
        "ours.py": ("from micrograd import Value", "defines no class"),
        "two.py": (RIGHT + edit(RIGHT, "V", "W"), "V and W. Choose one with --class"),
        "wide.py": (RIGHT.encode("utf-16"), "UTF-8"),
        "page.ipynb": ("<html>", "not a Jupyter notebook"),
        "edited.ipynb": (notebook(RIGHT, "class V:\n  def f("), "cell 3, line 2: SyntaxError"),
    }
    status, printed = check({name: x for name, (x, _) in files.items()}, "absent.py")
    *rows, absent, _, total = printed.splitlines()[1:]
    for row, (name, (_, words)) in zip(rows, files.items(), strict=True):
        assert row.startswith(name) and words in row
    assert "No such file" in absent
    assert (status, total[:15]) == (1, "1 of 13 passed.")


def test_an_endless_file_is_stopped(check):
    _, (result,) = check({"a.py": f"class Value:\n    {SPIN}"}, "--json", "--timeout", "1")
    assert (result["passed"], result["problem"]) == (False, "It was still running after 1 s.")


def test_only_what_the_class_needs_is_run(check, tmp_path):
    (tmp_path / "helpers.py").write_text("from math import log")
    patch = """
def log(self):
    out = V(helpers.log(self.data), (self,))
    def back(): self.grad += out.grad / self.data
    out._backward = back
    return out
V.log = log
"""
    cells = [
        "%matplotlib inline\n!pip install x\nimport helpers, not_installed",
        OVERWRITES,
        "this is not Python",
        "%%time\n" + RIGHT,
        "for node in range(3):\n    out = V(1.0)\n    " + SPIN,
        patch,
        "from micrograd import Value as V\nraise SystemExit",
    ]
    files = {
        "lecture.ipynb": notebook(*cells),
        "script.py": "\ufeff" + f"import helpers\n{RIGHT}{patch}{SPIN}".replace("\n", "\r\n"),
    }
    status, results = check(files, "--json", "--require", "log")
    assert (status, [result["missing"] for result in results]) == (0, [[], []])


def test_a_class_can_be_chosen_and_its_line_is_the_files(check):
    source = with_imports(edit(PAIRS, "math.exp", "mth.exp")) + edit(RIGHT, "V", "Value")
    _, (result,) = check({"a.py": source}, "--json", "--class", "V")
    (fault,) = result["faults"]
    assert source.splitlines()[fault["line"] - 1].strip() == fault["source"]
    assert "mth.exp" in fault["source"]


def test_it_writes_utf_8_and_loads_no_numpy(tmp_path):
    (tmp_path / "é.py").write_text(RIGHT)
    done = subprocess.run(
        [sys.executable, "-m", "micrograd", "check", tmp_path / "*.py"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    assert "é.py: V passes.\n  ✓ forward values" in done.stdout
    assert "engine_check" in done.stderr
    assert "numpy" not in done.stderr and "matplotlib" not in done.stderr


@pytest.mark.parametrize(
    "later",
    [
        "from micrograd import *",
        "try:\n    from micrograd import Value\nexcept ImportError:\n    pass",
        "import micrograd\nValue = micrograd.Value",
        "from micrograd import *\nclass Value(Value): pass",
    ],
)
def test_our_value_is_never_marked_in_place_of_theirs(check, later):
    _, (result,) = check({"a.ipynb": notebook(edit(OVERWRITES, "V", "Value"), later)}, "--json")
    assert [fault["slip"] for fault in result["faults"]] == ["overwrites"]


def test_a_notebooks_other_lines_leave_a_right_class_right(check):
    bare = edit(CLOSURES, "math.", "")
    files = {
        "help": ("import math\nmath.tanh?\nmath.exp??", CLOSURES),
        "pip": ("! pip install a \\\n  b\n!{sys.executable} -V\nimport math", CLOSURES),
        "reused": ("from math import exp, tanh", bare, "exp = []", "while True: exp.append(1)"),
        "starred": ("from math import *", bare, "exp = []\nmax = 3"),
        "mended": ("from math import exp\ndef tanh(x): pass", bare, "import math\n"
                   "def tanh(x): return math.tanh(x)"),
        "filled": ("tanh = None", bare, "from math import exp, tanh"),
        "wrapped": ("import math", edit(CLOSURES, "def backward", "def later"),
                    "def whole(c):\n    c.backward = c.later\n    return c\nV = whole(V)"),
    }  # fmt: skip
    _, results = check({f"{name}.ipynb": notebook(*x) for name, x in files.items()}, "--json")
    assert [result["text"] for result in results if not result["passed"]] == []


def test_a_cell_that_cannot_be_read_is_mentioned(check):
    _, printed = check({"a.ipynb": notebook("import math\nx = (", CLOSURES)})
    assert "Skipped cell 2, line 2: SyntaxError" in printed
