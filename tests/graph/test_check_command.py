"""`micrograd check`, on files as students hand them in."""

import json
import os
import subprocess
import sys
import textwrap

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
    def run(files, *options, only=()):
        for name, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(data)
        status = main(["check", *(only or files), *options])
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


@pytest.mark.slow
def test_a_broken_file_never_stops_the_rest(check):
    files = {
        "right.py": (RIGHT, "passed"),
        "wrong.py": (OVERWRITES, "1 fault      + overwrites a gradient"),
        "early.py": (
            edit(RIGHT, "def backward", "def _later"),
            "unfinished   lacks backward. Right so far: forward values, plain numbers",
        ),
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
    sleeper = "import time\nclass Value:\n    time.sleep(100)"
    _, (result,) = check({"a.py": sleeper}, "--json", "--timeout", "1")
    assert not result["passed"]
    assert result["problem"] == "It was still running after 1 s, in a.py, line 3."


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_greedy_file_is_stopped(check):
    _, (result,) = check({"a.py": "class Value:\n    room = bytes(3 * 1024**3)"}, "--json")
    assert "MemoryError, in a.py, line 2" in result["problem"]


@pytest.mark.slow
def test_the_table_says_where_an_error_is_and_what_a_pass_leaves_out(check):
    files = {
        "arrays.py": RIGHT + "    def __matmul__(self, other): return self * other",
        "error.ipynb": notebook("import math", edit(CLOSURES, "math.exp", "mth.exp")),
        "lists.py": edit(RIGHT, "self.data = data", "self.data = list(data)"),
        "uses.py": "from helper import base\nclass Value(base): pass",
        "helper.py": "\nbase = 1 / 0",
    }
    _, printed = check(files, only=list(files)[:-1])
    arrays, error, lists, uses = printed.splitlines()[1:5]
    assert "passed" in arrays and "only single numbers were tried" in arrays
    assert "exp of cell 3, line 43" in error
    assert "not checked" in lists and "The check needs" in lists
    assert "in helper.py, line 2" in uses


@pytest.mark.slow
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
@pytest.mark.slow
def test_our_value_is_never_marked_in_place_of_theirs(check, later):
    _, (result,) = check({"a.ipynb": notebook(edit(OVERWRITES, "V", "Value"), later)}, "--json")
    assert [fault["slip"] for fault in result["faults"]] == ["overwrites"]


def test_a_class_that_only_inherits_our_work_is_not_marked(check):
    status, printed = check({"a.py": "import micrograd\nclass Value(micrograd.Value): pass"})
    assert status == 1 and "inherits from micrograd's own Value" in printed


@pytest.mark.slow
def test_a_later_engine_under_another_name_is_not_passed_over_in_silence(check):
    first = edit(RIGHT, "V", "Value")
    _, printed = check({"one.py": OVERWRITES + first, "two.py": first + OVERWRITES})
    assert [line.split(maxsplit=1)[1] for line in printed.splitlines()[1:3]] == [
        "passed",
        "passed  Could not check V as well: use --class for that.",
    ]


@pytest.mark.slow
def test_a_pass_outside_the_class_is_run_and_marked(check):
    free = edit(RIGHT, "    def backward(self)", "def backward(self)")
    files = {"right.py": free, "wrong.py": edit(free, "reversed(order)", "order")}
    _, (right, wrong) = check(files, "--json")
    assert right["passed"]
    assert [fault["slip"] for fault in wrong["faults"]] == ["not reversed"]


@pytest.mark.slow
def test_a_class_that_a_notebook_writes_to_a_file_is_marked(check):
    use = "from engine import V\nclass Neuron: pass"
    files = {
        "right.ipynb": notebook("%%writefile engine.py\n" + RIGHT, use),
        "wrong.ipynb": notebook("%%writefile engine.py\n" + OVERWRITES, use),
        "later.ipynb": notebook("%%writefile engine.py\n" + RIGHT, use, "V.tanh = V.exp"),
    }
    _, results = check(files, "--json")
    slips = [[fault["slip"] for fault in result["faults"]] for result in results]
    assert slips == [[], ["overwrites"], ["wrong result"]] and results[0]["passed"]


@pytest.mark.slow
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
    assert "Could not read cell 2, line 2: SyntaxError" in printed


BARE = edit(RIGHT, "def tanh", "def unused")
TANH = """
def tanh(self):
    out = type(self)(math.tanh(self.data), (self,))
    def back(): self.grad += (1 - out.data ** 2) * out.grad
    out._backward = back
    return out
"""
ADDER = "def add_to(cls):\n    return lambda f: setattr(cls, f.__name__, f)\n"
WAYS_TO_ADD_TANH = {
    "argument": [BARE, TANH, "def install(c): c.tanh = tanh", "install(V)"],
    "global": [BARE, TANH, "def a(): V.tanh = tanh\ndef b(): a()", "done = b()"],
    "decorator": [BARE, "def method(f): setattr(V, f.__name__, f)", "@method" + TANH],
    "closure": [BARE, ADDER + "method = add_to(V)", "@method" + TANH],
    "alias": [BARE, TANH, "W = V", "for c in [W]:\n    c.tanh = tanh"],
    "instance": [BARE, TANH, "a = V(1.0)\nkind = type(a)", "kind.tanh = tanh"],
    "exec": [BARE, TANH, "exec('V.tanh = tanh')"],
    "table": ["OPS = {}", BARE + "    def tanh(self): return OPS['tanh'](self)", TANH,
              "def register(f): OPS.setdefault(f.__name__, f)", "register(tanh)"],
    "rebound": ["rule = len", BARE + "    def tanh(self): return rule(self)", TANH, "rule = tanh"],
    "timed": [BARE, TANH, ADDER, "%time add_to(V)(tanh)"],
    "written": [BARE, "%%writefile more.py\nimport math" + TANH + "def install(c): c.tanh = tanh",
                "from more import *\ninstall(V)"],
    "run": [BARE, "%%writefile more.py" + TANH + "V.tanh = tanh", "%run -i more.py"],
    "awaited": [BARE, TANH, "async def install(): V.tanh = tanh", "await install()"],
}  # fmt: skip


@pytest.mark.parametrize("way", WAYS_TO_ADD_TANH)
@pytest.mark.slow
def test_a_method_is_judged_however_it_was_added(check, way):
    cells = WAYS_TO_ADD_TANH[way]
    wrong = [cell.replace("(1 - out", "(1 + out") if TANH in cell else cell for cell in cells]
    files = {"right.ipynb": notebook(*cells), "wrong.ipynb": notebook(*wrong)}
    _, results = check(files, "--json", "--require", "tanh")
    assert [result["marks"]["tanh"] for result in results] == ["passed", "fault"]


@pytest.mark.slow
def test_cells_are_read_as_ipython_reads_them(check):
    annotated = edit(RIGHT, "__add__(self, other)", "__add__(self, other: V) -> V")
    files = {
        "disabled": [RIGHT, "%%script false --no-raise-error\n" + OVERWRITES],
        "shell": [RIGHT, "%%bash\n" + OVERWRITES, "%%timeit\n" + OVERWRITES],
        "markdown": [RIGHT, "%%markdown\nclass V is the engine"],
        "annotated": [annotated],
        "awaits": ["import asyncio\nawait asyncio.sleep(0)\n" + RIGHT],
        "indented": [textwrap.indent(RIGHT, "  ")],
        "captured": [OVERWRITES, "%%capture\n%matplotlib inline\n" + RIGHT],
        "guarded": ["try:\n    import math\nexcept ImportError:\n    !pip install x", CLOSURES],
        "conditional": [OVERWRITES, "if True:\n" + textwrap.indent(RIGHT, "  ")],
        "subclass": [
            edit(BARE, "out = V(", "out = type(self)("),
            "class W(V):" + textwrap.indent(TANH, "  "),
            "class Weight(W): pass",
        ],
        "factory": [f"def make():\n{textwrap.indent(RIGHT, '  ')}\n  return V\nValue = make()"],
        "trains": [RIGHT, "kinds = [V]\nwhile True: kinds[0](1.0)"],
    }
    _, results = check({f"{name}.ipynb": notebook(*x) for name, x in files.items()}, "--json")
    assert [(result["file"], result["text"]) for result in results if not result["passed"]] == []
    assert "Could not finish cell 3, line 2: Stopped" in results[-1]["text"]


@pytest.mark.parametrize(
    ("folder", "line", "others"),
    [
        ("work", "import helpers; th = helpers.th", {"helpers": "import engine\n" + "TH"}),
        ("J. Doe", "from .helpers import th", {"helpers": "TH"}),
        ("work", "from . import th", {"__init__": "TH"}),
        ("work", "from work.helpers import th", {"helpers": "TH", "__init__": ""}),
        (
            "micrograd",
            "from micrograd.ops import th",
            {"ops": "TH", "__init__": "from .engine import V"},
        ),
    ],
)
@pytest.mark.slow
def test_a_students_files_import_each_other(check, folder, line, others):
    helper = "from math import tanh as th"
    files = {f"{folder}/{name}.py": x.replace("TH", helper) for name, x in others.items()}
    files[engine := f"{folder}/engine.py"] = f"{line}\n{edit(RIGHT, 'math.tanh', 'th')}"
    status, printed = check(files, "--require", "tanh", only=[engine])
    assert status == 0, printed


def test_a_package_can_import_more_than_the_class_from_its_engine(check):
    files = {"a/__init__.py": "from .engine import V, Net, loss"}
    files["a/engine.py"] = RIGHT + "class Net: pass\ndef loss(): pass"
    _, (result,) = check(files, "--json", only=["a/engine.py"])
    assert result["passed"] and "failed to load" not in result["text"]


def test_a_script_is_judged_as_an_import_would_build_it(check):
    lazy = edit(RIGHT, "def tanh(self):", "def tanh(self):\n        from .tools import math")
    files = {"a/tools.py": "import math", "a/b.py": lazy + "if __name__ == '__main__': del V.tanh"}
    status, (result,) = check(files, "--json", "--require", "tanh", only=["a/b.py"])
    assert status == 0
    assert result["left_out"][-1] == f"b.py, line {len(lazy.splitlines()) + 1}"


def test_another_file_that_changes_the_class_counts(check):
    wrong = "import math\nfrom engine import V" + edit(TANH, "1 - out", "1 + out") + "V.tanh = tanh"
    files = {"engine.py": RIGHT + "import patch", "patch.py": wrong}
    _, (result,) = check(files, "--json", only=["engine.py"])
    assert [fault["operation"] for fault in result["faults"]] == ["tanh"]


def test_a_library_that_is_not_installed_is_no_fault_of_the_class(check):
    _, (result,) = check({"a.py": "import absent\n" + edit(RIGHT, "math.", "absent.")}, "--json")
    assert "No module named 'absent'" in result["problem"]


def test_what_was_left_out_is_listed_and_was_not_run(check, tmp_path):
    trains = f"a = V(1.0) * 2\nopen({str(tmp_path / 'ran')!r}, 'w')\nprint(math.pi, V)"
    cells = "import torch\nimport math", CLOSURES, trains, "def f(x): return isinstance(x, V)\nf(a)"
    _, (result,) = check({"a.ipynb": notebook(*cells)}, "--json")
    assert result["left_out"] == ["cell 2, line 1", "cell 4, line 1 to cell 5, line 2"]
    assert "not run: cell 2, line 1; " in result["text"]
    assert not (tmp_path / "ran").exists()
