"""Lesson 2: as it is committed, with its solutions, in other styles, and with slips."""
# ruff: noqa: E501

import json
import re
from pathlib import Path

import pytest
from engines import edit

from micrograd import check_engine
from micrograd.__main__ import main
from micrograd.graph.lesson_check import check_stage

LESSON = Path(__file__).parents[2] / "notebooks" / "02_build_your_own_engine.ipynb"
STAGES = range(1, 9)
END_OF_STARTER = re.compile(r"\n+(?=Stage\d = Value|if check\()")


def cells():
    return json.loads(LESSON.read_bytes())["cells"]


def part(stage, tag):
    (cell,) = (x for x in cells() if x["metadata"].get("tags") == [f"stage-{stage}", tag])
    return "".join(cell["source"])


def solved(stage):
    solution = re.search(r"```python\n(.*?)```", part(stage, "solution"), re.DOTALL)[1]
    return solution + END_OF_STARTER.split(part(stage, "starter"), maxsplit=1)[1]


@pytest.fixture
def run():
    """Runs a cell, and gives what it displayed."""
    namespace, shown = {"__name__": "lesson"}, []
    exec(next("".join(x["source"]) for x in cells() if x["cell_type"] == "code"), namespace)
    namespace["display"] = shown.append

    def run(source):
        shown.clear()
        exec(source, namespace)
        return list(shown)

    run.namespace = namespace
    return run


def test_as_committed_it_runs_and_blames_nobody(run):
    for stage in STAGES:
        assert part(stage, "task").startswith(f"## Stage {stage}: ")
        assert "<details>" in part(stage, "hints")
        (report,) = run(part(stage, "starter"))
        assert (report.faults, report.passed) == ([], False)


@pytest.mark.slow
def test_each_stage_is_open_until_solved_then_draws_and_can_be_run_again(run, capsys):
    first = {}
    for stage in STAGES:
        (report,) = run(part(stage, "starter"))
        assert report.summary == f"Stage {stage} is not finished yet."
        assert list(report.stages.values())[-1] == "not reached"
        report, picture = run(solved(stage))
        assert report.passed and list(report.stages.values()) == ["right"] * stage
        first[stage] = str(report), str(picture), capsys.readouterr().out
    assert run.namespace["loss"].data < 0.01
    assert "It has learned" in first[8][2]
    for stage in (8, 7, 6, 5, 4, 3, 2, 1):
        assert (*map(str, run(solved(stage))), capsys.readouterr().out) == first[stage]


def work_up_to(run, last, changes):
    """What the last stage's cell shows. The changes are old and new text, by stage."""
    check = run.namespace["check"]
    for stage in range(1, last + 1):
        run.namespace["check"] = check if stage == last else lambda _: False
        shown = run(edit(solved(stage), *changes.get(stage, ())))
    return shown


RADD = "def __radd__(self, number):\n        return self + number"
RMUL = "def __rmul__(self, number):\n        return self * number"
SHARE = "node.grad += self.grad * slope"
LOOP = "for node, slope in zip(self.inputs, self.slopes):\n            " + SHARE
ZERO = "        for w in weights:\n            w.grad = 0.0\n"
STEP = "w.data -= rate * w.grad"
SLIPS = [  # the slip, the stage that has it, the stage that finds it, and the change
    ("not kept", 1, 1, "self.slopes = slopes", "pass"),
    ("not kept", 1, 1, "self.inputs = inputs", "pass"),
    ("not kept", 1, 1, "self.op = op", "pass"),
    ("not kept", 1, 1, "self.grad = 0.0", "grad = 0.0"),
    ("not kept", 1, 1, "self.slopes = slopes", "self.slopes = ()"),
    ("not kept", 1, 1, "self.op = op", "self._op = op"),
    ("not kept", 1, 3, "self.slopes = slopes", "pass"),
    ("not kept", 1, 1, "= data", "= round(data, 4)"),
    ("old class", 2, 2, "Value(x) if", "Stage1(x) if"),
    ("wrong share", 4, 4, "self.grad * slope", "self.grad * self.slopes[self.inputs.index(node)]"),
    ("no init", 1, 1, "__init__", "_init_"),
    ("in a set", 1, 1, "= inputs", "= set(inputs)"),
    ("not its own", 1, 1, "self.data =", "Value.data ="),
    ("not its own", 1, 1, "self.op = op", "self.op = '*'"),
    ("not kept", 1, 1, "= data", "= int(data)"),
    ("old class", 2, 2, "return Value(self.data +", "return Stage1(self.data +"),
    ("wrong slope", 3, 3, "(other.data, self.data)", "(other.data, 0 if self is other else self.data)"),
    ("changed number", 4, 4, "node.grad +=", "node.data +="),
    ("wrong name", 6, 6, 'f"**{k}"', '"**2"'),
    ("starts above zero", 1, 1, "grad = 0.0", "grad = 1.0"),
    ("starts above zero", 1, 1, "grad = 0.0", "grad = None"),
    ("hidden", 1, 4, "self.op = op", "self.op = op; self._backward = lambda: None"),
    ("not wrapped", 2, 2, "int | float", "int"),
    ("not wrapped", 2, 2, "Value(x) if isinstance(x, int | float) else x", "x.real"),
    ("wrapped again", 2, 2, "else x", "else Value(x.data)"),
    ("wrapped again", 2, 4, "else x", "else None"),
    ("bare number", 2, 2, "other = as_node(other)", "as_node(other)"),
    ("no node", 2, 2, "return self * number", "self * number"),
    ("no node", 2, 2, 'Value(self.data + other.data, (self, other), "+")', "self.data + other.data"),
    ("endless", 2, 2, "return self + number", "return number + self"),
    ("endless", 2, 2, "self.data + other.data", "self + other"),
    ("wrong result", 2, 2, "self.data * other.data", "self.data + other.data"),
    ("wrong result", 2, 6, "self * number", "self + number"),
    ("wrong name", 2, 2, '"*"', '"+"'),
    ("not inputs", 2, 2, "(self, other),", "(self.data, other.data),"),
    ("not inputs", 2, 2, "(self, other),", "{self, other},"),
    ("input left out", 2, 2, "(self, other),", "(self,),"),
    ("changed input", 2, 2, 'return Value(self.data + other.data, (self, other), "+")', "self.data += other.data; return self"),
    ("bypasses stage 3", 2, 3, RADD, "__radd__ = __add__"),
    ("bypasses stage 3", 2, 5, RMUL, "__rmul__ = __mul__"),
    ("bypasses stage 3", 2, 3, "return self * number", 'return Value(self.data * number, (self, as_node(number)), "*")'),
    ("slope is a node", 3, 3, "(other.data, self.data)", "[other, self]"),
    ("no slopes", 3, 3, ", (other.data, self.data)", ""),
    ("no slopes", 3, 7, ", (other.data, self.data)", ""),
    ("wrong name", 3, 3, '"+", (1.0', "(1.0"),
    ("bare number", 3, 3, "other = as_node(other)", "pass"),
    ("one slope each", 3, 3, "(1.0, 1.0)", "1.0"),
    ("swapped slopes", 3, 3, "(other.data, self.data)", "(self.data, other.data)"),
    ("wrong slope", 3, 3, "(1.0, 1.0)", "(self.data, other.data)"),
    ("wrong slope", 3, 3, "(other.data, self.data)", "(other.grad, self.grad)"),
    ("wrong way", 4, 4, SHARE, "self.grad += node.grad * slope"),
    ("wrong way", 4, 4, SHARE, "self.grad += slope"),
    ("wrong way", 4, 4, SHARE, "self.grad += self.grad * slope"),
    ("goes further", 4, 4, SHARE, SHARE + "; node._backward()"),
    ("goes further", 4, 5, SHARE, SHARE + "; node._backward()"),
    ("own gradient changed", 4, 4, LOOP, "self.grad = 1.0\n        " + LOOP),
    ("overwrites", 4, 4, "+=", "="),
    ("no upstream", 4, 4, "self.grad * slope", "slope"),
    ("no local", 4, 4, "self.grad * slope", "self.grad"),
    ("no share", 4, 4, "self.grad * slope", "node.grad * slope"),
    ("no share", 4, 4, SHARE, SHARE + "; return"),
    ("wrong share", 4, 4, "self.grad * slope", "self.grad + slope"),
    ("wrong share", 4, 4, "self.grad * slope", "self.data * slope"),
    ("wrong share", 4, 4, "zip(self.inputs, self.slopes)", "dict(zip(self.inputs, self.slopes)).items()"),
    ("exception", 4, 4, "zip(self.inputs, self.slopes)", "[(self.inputs[k], self.slopes[k]) for k in (0, 1)]"),
    ("unhashable", 5, 5, "    def backward", "    def __eq__(self, other): return self.data == other.data\n    def backward"),
    ("no seed", 5, 5, "self.grad = 1.0", "pass"),
    ("late seed", 5, 5, "self.grad = 1.0", "pass", "._backward()", "._backward()\n        self.grad = 1.0"),
    ("not reversed", 5, 5, "pop()", "pop(0)"),
    ("no turn", 5, 5, "._backward()", "._backward"),
    ("no turn", 5, 5, "visit(self)", "pass"),
    ("equal nodes", 5, 5, "node in seen", "node.data in seen", "add(node)", "add(node.data)"),
    ("visited twice", 5, 5, "seen.add(node)", "pass"),
    ("visited twice", 5, 5, "                return\n", "                return order.append(node)\n"),
    ("a turn for each input", 5, 5, "order.append(node)", "    order.append(node)"),
    ("too early", 5, 5, "order.append(node)", "pass", "seen.add(node)", "seen.add(node); order.insert(0, node)"),
    ("endless", 5, 5, "order.pop()._backward()", "order.pop().backward()"),
    ("endless", 5, 5, "order.pop()", "order[-1]"),
    ("seeded again", 5, 5, "visit(self)", "pass", "while order:\n            order.pop()._backward()", "self._backward()\n        for x in self.inputs: x.backward()"),
    ("no turn", 5, 5, "order.append(node)", "order.extend([node] if len(node.inputs) == 2 else [])"),
    ("wrong pass", 5, 5, "order.pop()._backward()", "x = order.pop(); x._backward(); x.grad *= x is self or not x.inputs"),
    ("second pass", 5, 5, "backward(self)", "backward(self, seen=set())", "order, seen = [], set()", "order = []"),
    ("not inputs", 6, 6, "(self,)", "(self)"),
    ("not inputs", 6, 6, "(self,)", "(self, k)"),
    ("one slope each", 6, 6, "(slope,)", "(slope)"),
    ("wrong slope", 6, 6, "(k - 1)", "k"),
    ("wrong slope", 6, 6, "k * self.data ** (k - 1)", "k * self.data ** k - 1"),
    ("input left out", 6, 6, "return -1 * self", "return Value(-self.data)"),
    ("input left out", 6, 6, "as_node(other) ** -1", "as_node(other).data ** -1"),
    ("swapped operands", 6, 6, "as_node(number) - self", "self - number"),
    ("swapped operands", 6, 8, "as_node(number) / self", "self / number"),
    ("wrong slope", 7, 7, "result**2", "self.data**2"),
    ("wrong slope", 7, 7, "(result,)", "(self.data,)"),
    ("wrong name", 7, 7, '"exp"', '"tanh"'),
    ("exception", 7, 7, "import math", ""),
    ("wrong slope", 7, 7, "    def exp", "    def relu(self): return Value(max(self.data, 0), (self,), 'relu', (1,))\n    def exp"),
    ("not zeroed", 8, 8, ZERO, ""),
    ("not zeroed", 8, 8, ZERO, "        self.grad = 0.0\n"),
    ("uphill", 8, 8, "-= rate", "+= rate"),
    ("no rate", 8, 8, "rate * w.grad", "w.grad"),
    ("no step", 8, 8, "self.backward()", "pass"),
    ("no step", 8, 8, "self.backward()\n", "self.backward()\n" + ZERO),
    ("no step", 8, 8, STEP, "w -= rate * w.grad"),
    ("wrong step", 8, 8, "rate * w.grad", "0.1 * w.grad"),
    ("wrong step", 8, 8, "-= rate", "= -rate"),
    ("wrong step", 8, 8, "rate * w.grad", "rate * abs(w.grad)"),
    ("wrong step", 8, 8, "self.backward()", "    self.backward()"),
    ("no step", 8, 8, STEP, "pass\n        " + STEP),
    ("wrong step", 8, 8, STEP, "w.data = w - rate * w.grad"),
]  # fmt: skip


@pytest.mark.parametrize("row", SLIPS, ids=lambda row: f"{row[1]} {row[0]}")
@pytest.mark.quick_cases(20)
def test_a_slip_is_named_at_its_own_stage_in_the_lesson_s_words(run, row):
    slip, home, found_at, *change = row
    report, *_ = work_up_to(run, found_at, {home: change})  # and its example raises nothing
    assert [fault.slip for fault in report.faults] == [slip]
    assert not report.passed
    assert f"stage {home}" in report.summary.lower()
    states = list(report.stages.values())
    assert states[home - 1] == "wrong" and states[-1] != "right"
    assert not re.search(r"(?<!chain )\brules?\b|\bout\.|{", str(report))


@pytest.mark.parametrize(
    ("stage", "old", "new"),
    [
        (3, "(other.data, self.data)", "(self.data, other.data)"),
        (4, "+=", "="),
        (4, "self.grad * slope", "slope"),
        (5, "self.grad = 1.0", "pass"),
        (5, "pop()", "pop(0)"),
        (7, "result**2", "result"),
    ],
)
def test_the_player_shows_a_wrong_gradient(run, stage, old, new):
    _, steps = work_up_to(run, stage, {stage: (old, new)})
    leaf = run.namespace["w" if stage == 7 else "a"]
    assert steps.grad(leaf) != pytest.approx(steps.right_grad(leaf))


STYLES = {
    "lists": {1: ("= inputs", "= list(inputs)", "= slopes", "= list(slopes)", "0.0", "0")},
    "aliases in both stages": {2: (RADD, "__radd__ = __add__"), 3: ("    def __mul__", "    __radd__ = __add__\n    def __mul__")},
    "inputs the other way round": {3: ('(self, other), "*", (other.data, self.data)', '[other, self], "*", [self.data, other.data]')},
    "slopes set afterwards": {3: ('return Value(self.data + other.data, (self, other), "+", (1.0, 1.0))', "y = super().__add__(other); y.slopes = 1, 1; return y")},
    "asks for a Value": {2: ("Value(x) if isinstance(x, int | float) else x", "x if isinstance(x, Value) else Value(x)")},
    "talkative": {4: (SHARE, SHARE + "; print(node)")},
    "a pass that zeroes": {5: ("self.grad = 1.0", "for x in order: x.grad = 0\n        self.grad = 1"), 8: (ZERO, "")},
    "a list of what was seen": {5: ("[], set()", "[], []", "seen.add", "seen.append")},
    "a node for minus": {6: ("return self + -1 * other", 'other = as_node(other); return Value(self.data - other.data, (self, other), "-", (1, -1))')},
    "a power without its exponent": {6: ('f"**{k}"', '"^"')},
    "NumPy's functions": {7: ("import math", "import numpy as math")},
    "zeroes after the step": {8: (ZERO, "", STEP, STEP + "; w.grad = 0")},
}  # fmt: skip


@pytest.mark.parametrize("changes", STYLES.values(), ids=STYLES)
@pytest.mark.quick_cases(1)
def test_other_right_ways_pass(run, changes):
    run.namespace["display"] = print
    for stage in range(1, 8):
        run(edit(solved(stage), *changes.get(stage, ())).split("if check(")[0])
        assert check_stage(stage, run.namespace).passed
    run(edit(solved(8), *changes.get(8, ())).split("if check(")[0])
    assert check_stage(8, run.namespace).passed


@pytest.mark.parametrize("row", [x for x in SLIPS if x[1] == 8], ids=lambda row: row[0])
@pytest.mark.quick_cases(2)
def test_an_engine_with_a_wrong_learn_does_not_pass_when_handed_in(run, row):
    work_up_to(run, 8, {8: row[3:]})
    report = check_engine(run.namespace["Value"])
    assert [fault.operation for fault in report.faults] == ["learn()"]
    assert report.marks["backward"] == "passed"


def test_a_dataclass_with_a_list_of_seen_nodes_is_stopped_at_stage_5(run):
    run("from dataclasses import dataclass")
    heading = "@dataclass(init=False)\nclass Value:\n    data: float\n    inputs: tuple"
    changes = {1: ("class Value:", heading)}
    report, *_ = work_up_to(run, 5, changes | STYLES["a list of what was seen"])
    assert [fault.slip for fault in report.faults] == ["equal nodes"]


def test_the_last_stage_passes_only_what_check_engine_passes(run):
    extra = "    def sin(self): return Value(math.sin(self.data), (self,), 'sin', (1.0,))\n"
    (report,) = work_up_to(run, 8, {7: ("    def exp", extra + "    def exp")})
    assert not report.passed and report.faults[0].operation == "sin"


@pytest.mark.parametrize(
    ("stage", "old", "new", "place", "lines"),
    [
        (5, "order.pop()", "order[-1]", "stage 5", (15, 16)),
        (2, "self + number", "number + self", "stage 2", (16,)),
        (6, "self + -1 * other", "self + None", "stage 3, called from stage 6", (4,)),
    ],
)
def test_an_error_names_its_stage_and_line(run, stage, old, new, place, lines):
    (fault,) = work_up_to(run, 6, {stage: (old, new)})[0].faults
    assert dict(fault.rows())["In"] == place and fault.line in lines


def test_a_method_is_not_blamed_for_one_that_is_not_written(run):
    (report,) = work_up_to(run, 6, {6: ("return self + -1 * other", "pass")})
    assert (report.faults, report.missing, report.passed) == ([], ["__sub__"], False)
    (report,) = work_up_to(run, 4, {2: ("return self + number", "pass")})
    assert report.summary == "Go back to stage 2, which is not finished yet."


def test_a_stage_that_was_mended_but_not_built_on_says_so(run):
    work_up_to(run, 3, {1: ("self.op = op", "pass")})
    run(solved(1))
    (report,) = run(solved(3))
    assert "Now run stage 2" in str(report) and not (report.faults or report.passed)


def test_the_solved_notebook_can_be_handed_in(tmp_path):
    sources = ["".join(x["source"]) for x in cells() if x["cell_type"] == "code"][:2]
    code = [{"cell_type": "code", "source": x} for x in (*sources, *map(solved, STAGES))]
    (tmp_path / "mine.ipynb").write_text(json.dumps({"cells": code}))
    assert main(["check", str(tmp_path / "mine.ipynb"), "--require", "tanh,pow"]) == 0
    assert main(["check", str(LESSON)]) == 1
