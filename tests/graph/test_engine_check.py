"""check_engine on right classes in every style, and on one class for each slip."""
# ruff: noqa: E501

import json
import subprocess
import sys

import pytest
from engines import (
    CLOSURES,
    DERIVED,
    LOOP,
    OBJECTS,
    PAIRS,
    RECURSIVE,
    RIGHT,
    STORED,
    build,
    edit,
    sort,
)

from micrograd import Value, backprop, draw_dot, gradcheck
from micrograd.graph.engine_check import check_engine
from micrograd.graph.engine_check.report import STAGES, columns

WRAP = "        other = other if isinstance(other, V) else V(other)"
NEG = "    def __neg__(self): return self * -1\n"
FLOAT_POWERS = edit(
    CLOSURES, "k):\n", "k):\n        assert isinstance(k, float)\n", "** -1", "** -1.0"
)
ARRAYS = "import numpy as np\n" + edit(
    CLOSURES, "self.data = data", "self.data = np.array(data, float, ndmin=2)", "math.", "np.",
    "self.grad = 0.0", "self.grad = np.zeros(self.data.shape)", "max(", "np.maximum(",
    "self.grad = 1.0", "self.grad = np.ones(self.data.shape)",
    "+= out.grad", "+= out.grad.reshape(self.grad.shape)",
)  # fmt: skip
RENAMED = {
    "value, gradient, backprop": (".data", ".value", ".grad", ".gradient", "def backward", "def backprop"),
    "val, _grad": (".data", ".val", ".grad", "._grad"),
    "names that say nothing": (".data", ".x", ".grad", ".dx", "def backward", "def go"),
    "backward is one step": ("._backward", ".backward", "def backward", "def backprop"),
}  # fmt: skip
ALSO_RIGHT = {
    **{style: edit(CLOSURES, *changes) for style, changes in RENAMED.items()},
    "float powers only": FLOAT_POWERS,
    "arrays": ARRAYS,
    "arrays only": edit(ARRAYS, "np.array(data, float, ndmin=2)", "data.astype(float)", "V(other)", "V(np.array([[other]]))"),
    "gradients on request": edit(STORED, "slopes=()", "slopes=(), requires_grad=False", "data, 0.0,", "data, 0.0 if requires_grad else None,", "inputs, slopes)\n", "inputs, slopes, True)\n", "x.grad += slope * node.grad", "x.grad = None if x.grad is None else x.grad + slope * node.grad"),
    "a pass that takes the seed": edit(RECURSIVE, "share=1.0", "share"),
    "a closure for the pass": edit(RECURSIVE, "    def backward(self, share=1.0):\n        self.grad += share\n        for slope, x in self.paths:\n            x.backward(share * slope)", "        def backward(share=1.0):\n            self.grad += share\n            for slope, x in paths: x.backward(share * slope)\n        self.backward = backward", "paths=()): self", "paths=()):\n        self"),
    "talkative": edit(CLOSURES, "visit(self)", "visit(self); print(order)"),
    "frees its graph": edit(CLOSURES, "node._backward()", "node._backward(); node._backward = lambda: None"),
    "clears inner gradients": edit(CLOSURES, "node._backward()", "node._backward(); node.grad *= not node._prev"),
    "no rule on a leaf": edit(CLOSURES, "lambda: None", "None", "node._backward()", "node._backward and node._backward()"),
    "a harmless list default": edit(CLOSURES, "inputs=()", "inputs=[]"),
    "whole powers only": edit(CLOSURES, "k):\n", "k):\n        assert isinstance(k, int)\n"),
    "tanh from exp": edit(CLOSURES, "    def tanh(self):", "    def tanh(self): return 1 - 2 / ((self * 2).exp() + 1)\n    def unused(self):"),
    "gradients in nodes": edit(CLOSURES, "self.grad = 1.0", "self.grad = V(1.0)", "V) else V(other)", "V) else V(float(other))"),
    "+= makes a new node": edit(STORED, NEG, "    def __iadd__(self, other): return self + other\n" + NEG),
    "+= moves the old node aside": edit(STORED, NEG, "    def __iadd__(self, other):\n        new = V(self.data, self.sources, self.slopes) + other\n        self.data, self.sources, self.slopes = new.data, new.sources, new.slopes\n        return self\n" + NEG),
    "+= is forbidden": edit(STORED, NEG, "    def __iadd__(self, other):\n        raise TypeError('use +')\n" + NEG),
    "relu has slope 1 at 0": edit(CLOSURES, "self.data > 0", "self.data >= 0"),
    "0 + x is x itself": edit(CLOSURES, "__radd__(self, other): return self + other", "__radd__(self, other): return self + other if other else self"),
    "aliases": edit(STORED, "def __radd__(self, other): return self + other", "__radd__ = __add__"),
}  # fmt: skip

TANH = "self.grad += (1 - out.data ** 2) * out.grad"
LISTS = RIGHT["closures and a list"]
WRONG = [
    ("overwrites", "+", CLOSURES, "+=", "="),
    ("overwrites", "+", STORED, "+=", "="),
    ("overwrites", "+", OBJECTS, "+=", "="),
    ("overwrites", "tanh", CLOSURES, TANH, TANH.replace("+=", "=")),
    ("overwrites", "*", CLOSURES, "self.grad += other.data", "self.grad = other.data"),
    ("no upstream", "tanh", CLOSURES, TANH, "self.grad += 1 - out.data ** 2"),
    ("no upstream", "tanh", CLOSURES, TANH, "self.grad += 1 - out.data ** 2 * out.grad"),
    ("no upstream", "*", CLOSURES, "other.data * out.grad", "other.data"),
    ("no upstream", "+", CLOSURES, "other.grad += out.grad", "other.grad += 1"),
    ("no upstream", "+", STORED, "slope * node.grad", "slope"),
    ("wrong derivative", "tanh", CLOSURES, "out.data ** 2", "self.data ** 2"),
    ("wrong derivative", "tanh", PAIRS, "t * t", "t"),
    ("wrong derivative", "**", CLOSURES, "(k - 1)", "k"),
    ("wrong derivative", "**", STORED, "k * self.data ** (k - 1)", "3 * self.data ** 2"),
    ("wrong derivative", "relu", CLOSURES, "(self.data > 0)", "(out.data >= 0)"),
    ("wrong derivative", "exp", CLOSURES, "+= out.data * out.grad", "+= self.data * out.grad"),
    ("wrong derivative", "*", CLOSURES, "other.data * out.grad", "other.grad * out.grad"),
    ("wrong sign", "**", CLOSURES, "k * self.data **", "k * abs(self.data) **"),
    ("exception", "**", CLOSURES, "self.data ** (k - 1)", "out.data / self.data"),
    ("exception", "*", CLOSURES, "+= other.data *", "+= out.data / self.data *"),
    ("exception", "*", CLOSURES, "other.grad += self.data *", "other.grad += out.data / other.data *"),
    ("no upstream", "relu", CLOSURES, "> 0) * out.grad", "> 0) * max(0, out.grad)"),
    ("no upstream", "tanh", CLOSURES, "** 2) * out.grad", "** 2) * abs(out.grad)"),
    ("no upstream", "+", STORED, "slope * node.grad", "slope * max(0, node.grad)"),
    ("overwrites", "relu", CLOSURES, "self.grad += (self.data > 0) * out.grad", "self.grad = self.grad + out.grad if self.data > 0 else 0"),
    ("in place", "+=", CLOSURES, NEG, "    def __iadd__(self, other): self.data += other.data; return self\n" + NEG),
    ("in place", "*=", STORED, NEG, "    def __imul__(self, other): return self + other\n" + NEG),
    ("a turn for each input", "turn", CLOSURES, "    order.append", "        order.append"),
    ("a turn for each input", "turn", STORED, "    order.append", "        order.append"),
    ("late seed", "late", CLOSURES, "self.grad = 1.0", "pass", "node._backward()", "node._backward()\n        self.grad = 1.0"),
    ("late seed", "late", STORED, "self.grad = 1.0", "pass", "slope * node.grad", "slope * node.grad\n        self.grad = 1.0"),
    ("built on nothing", "-", CLOSURES, NEG, "", "self + other * -1", "self + -other", "self * -1 + other", "-self + other"),
    ("built on nothing", "/", STORED, "__pow__", "later"),
    ("exception", "tanh", CLOSURES, "math.", "maths."),
    ("gradient is a node", "**", CLOSURES, "k * self.data **", "k * self **"),
    ("wrong sign", "+", STORED, "x.grad +=", "x.grad -="),
    ("wrong result", "/", STORED, "other ** -1", "other ** 1"),
    ("exception", "V(2.5)", CLOSURES, "self._op = op", "other._op = op"),
    ("exception", "+", CLOSURES, "self.grad = 0.0", "self.grad = None"),
    ("wrong sign", "tanh", STORED, "1 - t * t", "t * t - 1"),
    ("swapped derivatives", "*", STORED, "(other.data, self.data)", "(self.data, other.data)"),
    ("swapped operands", "2 - x", CLOSURES, "return self * -1 + other", "return self - other"),
    ("swapped operands", "2 / x", STORED, "return self ** -1 * other", "return self / other"),
    ("wrong result", "*", CLOSURES, "self.data * other.data", "self.data + other.data"),
    ("wrong result", "tanh", RECURSIVE, "math.tanh(self.data)", "math.tanh(2 * self.data)"),
    ("changed input", "relu", STORED, "def relu(self): return", "def relu(self): self.data = max(self.data, 0); return"),
    ("no node", "tanh", CLOSURES, "# tanh\n        return out", ""),
    ("some numbers", "x * 2", CLOSURES, WRAP + "  # mul", "        other = V(other) if other and not isinstance(other, V) else other"),
    ("some numbers", "2 + x", CLOSURES, "__radd__(self, other): return", "__radd__(self, other):\n        assert other\n        return"),
    ("some numbers", "x + 2", CLOSURES, DERIVED, "", WRAP, "        other = V(other) if other and not isinstance(other, V) else other"),
    ("wrong result", "x * 2", CLOSURES, WRAP + "  # mul", "        other = other if isinstance(other, V) else V(other or 1)"),
    ("wrong result", "2 - x", CLOSURES, "return self * -1 + other", "return self * -1 + other if other else self"),
    ("wrong result", "2 * x", CLOSURES, "return self * other\n", "return self if abs(other) == 1 else self * other\n"),
    ("wrong result", "**", CLOSURES, "k):\n", "k):\n        k = k or 2\n"),
    ("equal nodes", "equal", PAIRS, "[], set()", "[], []", "seen.add", "seen.append", "id(node)", "node"),
    ("wrong derivative", "**", FLOAT_POWERS, "(k - 1)", "k"),
    ("bare number", "x * 2", CLOSURES, WRAP + "  # mul", ""),
    ("called early", "*", CLOSURES, "back  # mul", "back()"),
    ("called early", "+", CLOSURES, "= back", "= back()"),
    ("wrong owner", "tanh", CLOSURES, "out._backward = back  # tanh", "self._backward = back"),
    ("never attached", "tanh", CLOSURES, "out._backward = back  # tanh", ""),
    ("never attached", "+", CLOSURES, "out._backward = back  # add", "out.backward_ = None"),
    ("wrong pass", "backward", CLOSURES, "node._backward()", "node._backward"),
    ("wrong pass", "backward", LISTS, "node._backward()", "if not node._prev: break\n            node._backward()"),
    ("wrong pass", "backward", LISTS, "visit(x)", "if id(x) in seen: return\n                    visit(x)"),
    ("wrong in a larger graph", "larger", LISTS, "visit(x)", "if id(x) in seen: break\n                    visit(x)"),
    ("input left out", "*", CLOSURES, '(self, other), "*"', '(self,), "*"'),
    ("input left out", "+", CLOSURES, '(self, other), "+"', '(other,), "+"'),
    ("input left out", "tanh", CLOSURES, '(self,), "tanh"', '(), "tanh"'),
    ("input left out", "+", STORED, "(self, other), (1.0", "(self,), (1.0"),
    ("hidden pass", "hides", CLOSURES, "._backward", ".backward"),
    ("no seed", "1", CLOSURES, "self.grad = 1.0", "pass"),
    ("no seed", "1", STORED, "self.grad = 1.0", "self.grad = self.data"),
    ("starts above zero", "zero", CLOSURES, "self.grad = 0.0", "self.grad = 1.0"),
    ("seeded again", "result", LISTS, "for node in reversed(order):\n            node._backward()", "self._backward()\n        for x in self._prev: x.backward()"),
    ("not reversed", "one step", CLOSURES, "reversed(order)", "order"),
    ("not reversed", "one step", PAIRS, "reversed(order)", "order"),
    ("visited twice", "more than once", CLOSURES, "if id(node) not in seen", "if True"),
    ("visited twice", "more than once", STORED, "seen.add(id(node))", "pass"),
    ("too early", "early", CLOSURES, "order.append(node)", "pass", "seen.add(id(node))", "seen.add(id(node)); order.insert(0, node)"),
    ("too early", "early", LISTS, "reversed(order)", "sorted(order, key=lambda x: (x is not self, x._op))"),
    ("equal nodes", "equal", LISTS, "id(node)", "node.data"),
    ("unhashable", "set", PAIRS, "id(node)", "node"),
    ("shared default", "inputs", STORED, "sources=()", "inputs=[]", "0.0, sources", "0.0, inputs", "return V(data, inputs, slopes)", "\n    out = V(data, slopes=slopes); out.sources += inputs\n    return out"),
    ("shared default", "seen", LISTS, "backward(self)", "backward(self, seen=set())", "order, seen = [], set()", "order = []", "id(node)", "node"),
    ("shared default", "order", LISTS, "backward(self)", "backward(self, order=[])", "order, seen = [], set()", "seen = set()"),
    ("exception", "tanh", CLOSURES, "math.tanh", "maths.tanh"),
    ("exception", "backward()", CLOSURES, "visit(self)", "visit(root)"),
    ("exception", "exp", CLOSURES, "+= out.data * out.grad", "+= sys.exit()", "class V", "import sys\nclass V"),
    ("endless", "backward()", LOOP, "ready.pop()", "ready[0]"),
    ("endless", "2 + x", CLOSURES, "__radd__(self, other): return self + other", "__radd__(self, other): return other + self"),
    ("wrong pass", "backward", CLOSURES, "node._backward()", "self._backward()"),
    ("does not learn", "network", STORED, '"slopes")', '"slopes", "first")', "sources, slopes\n", "sources, slopes; self.first = data\n", "(other.data, self.data)", "(other.first, self.first)"),
]  # fmt: skip


@pytest.mark.parametrize("source", (RIGHT | ALSO_RIGHT).values(), ids=RIGHT | ALSO_RIGHT)
@pytest.mark.quick_cases(5)
def test_no_false_alarm(source, capsys):
    cls = build(source)
    before = {**vars(cls), "__doc__": cls.__doc__}  # from Python 3.15, a dataclass's is lazy
    report = check_engine(cls, require=["tanh", "**", "2 / x"])
    assert (report.faults, report.missing, report.passed) == ([], ["log"], True)
    assert set(report.stages.values()) == {"right"}
    assert {name: x for name, x in vars(cls).items() if name != "__slotnames__"} == before
    assert capsys.readouterr().out == ""


def test_our_own_value_has_everything():
    report = check_engine(Value, require=["sigmoid", "x ** y", "2 ** x", "abs"])
    assert (report.passed, report.missing, report.remarks) == (True, [], [])


@pytest.mark.parametrize("row", WRONG, ids=lambda row: f"{row[0]} {row[1]}")
@pytest.mark.quick_cases(10)
def test_each_slip_is_one_fault_whose_example_shows_it(row):
    slip, where, *recipe = row
    report = check_engine(build(*recipe))
    assert [fault.slip for fault in report.faults] == [slip]
    (fault,) = report.faults
    assert where in fault.title
    assert not report.passed
    if fault.expected is not None:
        quantity = fault.quantity.split()[-1]
        right = {"V": Value}
        exec(fault.code, right)
        assert eval(quantity, right) == pytest.approx(fault.expected)
        assert fault.actual != pytest.approx(fault.expected)
    assert json.loads(json.dumps(report.as_dict(), allow_nan=False))["faults"][0]["slip"] == slip


def test_independent_faults_are_all_listed_in_the_order_of_building():
    cls = build(
        CLOSURES, "self.grad = 1.0", "pass", "out.data ** 2", "out.data",
        "return self * -1 + other", "return self - other", "other.grad += out", "other.grad = out",
    )  # fmt: skip
    slips = [fault.slip for fault in check_engine(cls).faults]
    assert slips == ["swapped operands", "no seed", "wrong derivative", "overwrites"]


@pytest.mark.parametrize("changes", RENAMED.values(), ids=RENAMED)
@pytest.mark.parametrize(
    "row",
    [x for x in WRONG if x[2] is CLOSURES and x[0] != "hidden pass"][::4],
    ids=lambda row: row[0],
)
@pytest.mark.quick_cases(6)
def test_other_names_change_no_verdict(row, changes):
    slip, _, *recipe = row
    assert [fault.slip for fault in check_engine(build(*recipe, *changes)).faults] == [slip]


def test_right_rules_are_not_marked_down_for_a_wrong_pass():
    marks = check_engine(build(CLOSURES, "node._backward()", "node._backward")).marks
    assert (marks["backward"], marks["+"], marks["*"]) == ("fault", "not reached", "not reached")


def test_a_dataclass_may_decline_plain_numbers():
    declines = "        if not isinstance(other, V): return NotImplemented"
    report = check_engine(build(PAIRS, DERIVED, "", WRAP, declines))
    assert report.passed and "x + 2" in report.missing


def test_the_report_uses_the_names_and_says_so():
    report = check_engine(build(CLOSURES, "+=", "=", *RENAMED["value, gradient, backprop"]))
    assert ".value as the number, .gradient as the gradient, backprop()" in report.remarks[0]
    assert "y.backprop()" in str(report) and "a.gradient should be 2" in str(report)


def test_a_faulty_backward_is_not_passed_over_for_a_better_method():
    spare = sort("node._prev", "node._backward()").replace("def backward", "def old_backward")
    assert not check_engine(build(edit(CLOSURES, "reversed(order)", "order") + spare))


def test_finding_the_pass_runs_no_unrelated_method(tmp_path):
    save = f"    def save(self): open({str(tmp_path / 'saved')!r}, 'w').write(str(self.grad))\n"
    assert check_engine(build(CLOSURES + save, "def backward", "def go"))
    assert not list(tmp_path.iterdir())


def test_a_closure_is_the_pass_only_if_it_goes_further_than_one_step():
    one_step = edit(CLOSURES, "._backward", ".backward", "def backward", "def _unused")
    report = check_engine(build(one_step))
    assert (report.faults, report.needs) == ([], ["backward"])
    assert "one step" in report.remarks[0]
    onward = "other.grad += self.data * out.grad"
    report = check_engine(build(one_step, onward, f"{onward}; self.backward(); other.backward()"))
    assert report.faults[0].slip == "no seed"


def test_it_says_what_was_not_tried():
    assert "only single numbers were tried" in str(check_engine(build(ARRAYS)).remarks)
    cube = "    def cube(self): return V(self.data ** 3)\n"
    assert "not checked: cube" in str(check_engine(build(CLOSURES + cube)).remarks)
    assert "single numbers" not in str(check_engine(build(CLOSURES)))


def test_a_mark_is_passed_only_for_what_was_seen_to_work():
    require = ["tanh", "**", "/", "log"]
    marks = check_engine(build(CLOSURES, "(k - 1)", "k"), require).marks
    assert list(marks) == columns(require)
    assert [marks[x] for x in require] == ["passed", "fault", "not reached", "missing"]
    assert [marks[x] for x in STAGES] == ["passed", "passed", "fault", "not reached", "passed", "not reached"]  # fmt: skip
    marks = check_engine(build(CLOSURES, "reversed(order)", "order"), require).marks
    assert (marks["backward"], marks["tanh"], marks[STAGES[2]]) == ("fault", "not reached", "not reached")  # fmt: skip
    assert set(check_engine(type("Empty", (), {})).marks.values()) == {"missing"}
    assert set(check_engine(Value, require).marks.values()) == {"passed"}


def test_an_operation_without_a_rule_gets_no_tick():
    cls = build(CLOSURES, "def backward", "def _later", "out._backward = back  # tanh", "")
    assert check_engine(cls).stages["each operation's gradient"] == "not reached"


def test_one_habit_is_one_fault_with_the_smallest_example():
    (fault,) = check_engine(build(CLOSURES, "+=", "=")).faults
    assert (fault.code, fault.expected, fault.actual) == (
        "a = V(3.0)\ny = a + a\ny.backward()",
        2,
        1,
    )
    assert fault.also == ["*", "**", "tanh", "exp", "relu"]
    assert "a.grad should be 2, and is 1" in str(fault)


def test_an_exception_gives_the_learners_line():
    (fault,) = check_engine(build(CLOSURES, TANH, "self.grad += slope")).faults
    assert fault.source == "self.grad += slope"
    assert fault.line == CLOSURES[: CLOSURES.index(TANH)].count("\n") + 3
    assert fault.error == "NameError: name 'slope' is not defined"


def test_what_is_not_written_is_missing_and_no_fault():
    early = edit(CLOSURES, DERIVED, "", WRAP, "")
    report = check_engine(build(early))
    assert report.passed
    assert {"-", "x + 2", "2 * x"} <= set(report.missing)
    assert check_engine(build(early), require=["__rmul__", "tanh"]).needs == ["2 * x"]
    for stub in ("pass", "...", "raise NotImplementedError('soon')"):
        cls = build(
            early, "def backward(self):", f"def backward(self): {stub}\n    def _later(self):"
        )
        report = check_engine(cls, require=["rules"])
        assert (report.passed, report.faults, report.needs) == (False, [], ["backward"])
    report = check_engine(type("Empty", (), {}))
    assert (report.faults, report.needs) == ([], ["data", "+", "*", "grad", "backward"])


def test_rules_are_checked_before_there_is_a_backward():
    without = ("def backward", "def _later")
    assert check_engine(build(CLOSURES, *without, "+=", "=")).faults[0].slip == "overwrites"
    report = check_engine(build(CLOSURES, *without, "out._backward = back", ""), ["rules"])
    assert (report.faults, report.needs) == ([], ["rules", "backward"])


PASSES = {  # how the pass is declared, and how an example then calls it
    "def backward(self)": "backward(y)",
    "    def _backprop(self)": "y._backprop()",
    "    @staticmethod\n    def backward(self)": "y.backward(y)",
    "    @classmethod\n    def backward(cls, self)": "y.backward(y)",
}


@pytest.mark.parametrize(("heading", "call"), PASSES.items())
@pytest.mark.quick_cases(1)
def test_a_pass_need_not_be_a_public_method(heading, call):
    source = edit(CLOSURES, "    def backward(self)", heading)
    cls = build(source)
    assert set(check_engine(cls).marks.values()) == {"passed"}
    assert gradcheck(lambda v: v[0] * v[1] + v[0], [2.0, 3.0], cls=cls)

    wrong = build(source, "reversed(order)", "order")
    report = check_engine(wrong)
    assert not report.passed
    if "_backprop" in heading:  # it takes one step, so it might be one node's rule
        assert "These methods were not checked: _backprop." in report.remarks
    else:
        assert [(x.slip, x.code.split()[-1]) for x in report.faults] == [("not reversed", call)]
        a = wrong(2.0)
        steps = backprop(a * 3 * 5)
        assert (steps.grad(a), steps.right_grad(a)) == (0, 15)


@pytest.mark.parametrize("public", ["backward(self): pass", "backprop(self): self.grad = 1.0"])
def test_a_right_helper_does_not_stand_in_for_the_pass(public):
    helper = f"def {public}\n    def _backprop(self)"
    assert not check_engine(build(CLOSURES, "def backward(self)", helper)).passed


def test_an_operation_outside_the_class_is_said_to_be_unchecked():
    report = check_engine(build(CLOSURES + "def log(x): return x"), require=["log"])
    assert (report.passed, report.marks["log"]) == (False, "not reached")
    assert "These are functions outside the class, and were not checked: log." in report.remarks


BASE = """
class Node:
    def __init__(self, data, paths=()): self.data, self.paths = data, paths; START
    def __add__(self, other): return Node(self.data + other.data, ((1.0, self), (1.0, other)))
    def __mul__(self, other): return Node(self.data * other.data, ((other.data, self), (self.data, other)))
    def backward(self, share=1.0):
        if isinstance(self, Leaf): self.grad += share
        for slope, x in self.paths: x.backward(share * slope)
class Leaf(Node):
    def __init__(self, data): self.data, self.paths, self.grad = data, (), 0.0
V = Node
"""
PULLING = """
class V:
    def __init__(self, data): self.data, self.users, self.adjoint = data, [], START
    def _made(self, other, data, left, right):
        y = V(data)
        self.users.append((y, left)); other.users.append((y, right))
        return y
    def __add__(self, other): return self._made(other, self.data + other.data, 1.0, 1.0)
    def __mul__(self, other): return self._made(other, self.data * other.data, other.data, self.data)
    def derivative(self):
        self.adjoint = sum(y.derivative() * slope for y, slope in self.users) if self.users else 1.0
        return self.adjoint
"""
UNREADABLE = [
    ("record their users", PULLING, "START", "1.0"),
    ("record their users", PULLING, "START", "None"),
    (".grad is a method", RECURSIVE, "self.grad, self.paths = data, 0.0,", "self.paths = data,", "    def backward", "    def grad(self): return 0.0\n    def _later"),
    (".grad is a method", RECURSIVE, "self.grad, self.paths", "self.grad_value, self.paths", "    def backward", "    def grad(self): return self.grad_value\n    def _later"),
    (".grad is a list", RECURSIVE, "data, 0.0,", "data, [0.0],", "self.grad +=", "self.grad[0] +="),
    ("subclass Leaf", BASE, "START", "pass"),
    ("subclass Leaf", BASE, "START", "self.grad = 0.0"),
    ("subclass Leaf", BASE, "START", "self.grad = None"),
    ("stores no gradient", RECURSIVE, "self.grad, self.paths = data, 0.0,", "self.paths = data,", "self.grad += share", "return {x: slope for slope, x in self.paths}"),
    ("stores no gradient", RECURSIVE, "paths=())", "paths=(), trainable=False)", "data, 0.0,", "data, 0.0 if trainable else None,", "self.grad += share", "if self.grad is not None: self.grad += share"),
    ("raises TypeError: 'float' object is not iterable (__init__, line 6)", CLOSURES, "self.data = data", "self.data = list(data)"),
    ("raises TypeError", CLOSURES, "self, data, inputs", "self, name, data, inputs"),
    ("works on lists", RECURSIVE, "self.data * other.data", "[x * y for x, y in zip(self.data, other.data)]"),
    ("No attribute of V(2.5)", CLOSURES, "self.data = data", "self.data = [data]"),
    ("no number in .data", RECURSIVE, "return V(data,", "return V(None,"),
]  # fmt: skip


@pytest.mark.parametrize("row", UNREADABLE, ids=lambda row: row[0])
def test_a_class_that_cannot_be_read_is_not_checked_and_not_blamed(row):
    words, *recipe = row
    report = check_engine(build(*recipe), require=["tanh"])
    assert (report.faults, report.needs, report.passed) == ([], [], False)
    assert set(report.marks.values()) == {"not reached"}
    assert words in report.problem and "The check needs" in " ".join(str(report).split())
    assert report.summary.endswith("was not checked.")


@pytest.mark.parametrize("start", ["pass", "self.grad = 0.0", "self.grad = None"])
def test_the_subclass_that_keeps_gradients_can_be_checked(start):
    assert check_engine(build(BASE, "START", start, "V = Node", "V = Leaf")).passed
    wrong = build(BASE, "START", start, "V = Node", "V = Leaf", "+= share", "= share")
    assert check_engine(wrong).faults


def test_a_class_that_refuses_ints_does_not_get_the_mark_for_them():
    strict = "__radd__(self, other):\n        assert isinstance(other, float)\n        return"
    report = check_engine(build(CLOSURES, "__radd__(self, other): return", strict), ["2 + x"])
    assert (report.faults, report.needs) == ([], ["2 + x"])


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("for node in reversed(order):", "while node := order[-1]:", ["while node := order[-1]:", "node._backward()"]),
        ("node._backward()", "node.backward()", ["node.backward()"]),
    ],
)  # fmt: skip
@pytest.mark.slow
def test_an_endless_pass_names_the_loop_and_not_what_it_calls(old, new, lines):
    (fault,) = check_engine(build(CLOSURES, old, new)).faults
    assert (fault.slip, fault.place) == ("endless", "backward") and fault.source in lines


def test_a_subclass_of_float_is_refused_and_not_blamed():
    class Number(float):
        def __init__(self, data):
            self.data, self.grad = data, 0.0

    for call in (lambda: check_engine(Number), lambda: draw_dot(Number(2.0))):
        with pytest.raises(TypeError, match="inherits from float or int"):
            call()


def test_a_right_order_is_not_blamed_for_a_clipped_gradient():
    report = check_engine(
        build(CLOSURES, "other.data * out.grad", "min(100, other.data * out.grad)")
    )
    assert [fault.slip for fault in report.faults] == ["wrong in a larger graph"]


def test_a_learners_text_stays_text():
    cls = build(CLOSURES, "math.tanh(self.data)", "int('<script>')")
    cls.__name__ = "<img>"
    html = check_engine(cls)._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script" not in html and "<img" not in html


def test_bad_input():
    with pytest.raises(TypeError, match="the class itself"):
        check_engine(Value(1))
    with pytest.raises(ValueError, match="no check for 'tan'. You can require: .*'tanh'"):
        check_engine(Value, require=["tan"])


def test_it_needs_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); from micrograd import Value;"
        "from micrograd.graph.engine_check import check_engine; assert check_engine(Value);"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names - {'_missing_stdlib_info'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["micrograd"]
