"""Classes that name or hold things their own way are drawn, stepped and checked like any other."""

import math
import sys
from pathlib import Path

import numpy as np
import pytest

from micrograd import Value, backprop, draw_dot, gradcheck, to_values
from micrograd.gradient_check import GradientError

sys.path.append(str(Path(__file__).parents[1] / "graph"))
from engines import CLOSURES, RECURSIVE, STORED, build, edit

ARRAYS = "import numpy as np\n" + edit(
    CLOSURES, "self.data = data", "self.data = np.array(data, float)",
    "self.grad = 0.0", "self.grad = np.zeros_like(self.data)",
    "self.grad = 1.0", "self.grad = np.ones_like(self.data)",
    "out.grad", "out.grad.reshape(self.grad.shape)", "math.", "np.",
)  # fmt: skip
ON_EACH_NODE = edit(
    RECURSIVE, "paths=()): self", "paths=()):\n        self",
    "    def backward(self, share=1.0):\n        self.grad +=",
    "        def backward(share=1.0):\n            self.grad +=",
    "        for slope, x in self.paths:\n            x.backward(share * slope)",
    "            for slope, x in paths: x.backward(share * slope)\n"
    "        self.backward = backward",
)  # fmt: skip
SUBCLASSES = """
class V:
    def __init__(self, value): self.value, self.partial = value, 0
    def __add__(self, other): return Made(self.value + other.value, (self, 1), (other, 1))
    def __mul__(self, other):
        return Made(self.value * other.value, (self, other.value), (other, self.value))
    def tanh(self):
        t = math.tanh(self.value)
        return Made(t, (self, 1 - t * t))
    def derive(self, seed): self.partial += seed
class Made(V):
    def __init__(self, value, first, *others):
        self.value, self.partial, self.edges = value, 0, (first, *others)
    def derive(self, seed):
        self.partial += seed
        for x, slope in self.edges: x.derive(seed * slope)
"""
STYLES = {
    "results of a subclass": SUBCLASSES,
    "arrays for gradients only": edit(ARRAYS, "np.array(data, float)", "float(data)"),
    "value": edit(CLOSURES, ".data", ".value"),
    "all three": edit(CLOSURES, ".data", ".val", ".grad", ".gradient", "f backward", "f backprop"),
    "a private gradient": edit(STORED, ".grad", "._grad", '"grad"', '"_grad"'),
    "arrays": ARRAYS,
    "arrays of one row": edit(ARRAYS, "np.array(data, float)", "np.array(data, float, ndmin=2)"),
    "a pass on each node": ON_EACH_NODE,
}


def formula(v):
    h = v[0] * v[1]
    return (h + v[0]).tanh() * h


def with_wrong_tanh(source):
    return source.replace("1 - t * t", "1 - t").replace("(1 - out.", "(2 - out.")


@pytest.mark.parametrize("style", STYLES)
def test_a_right_class_in_another_style(style):
    cls, ours = build(STYLES[style]), [Value(0.5), Value(-0.75)]
    leaves = [cls(x.data) for x in ours]
    formula(ours).backward()
    steps = backprop(formula(leaves), lr=0.1)
    assert steps.grad(leaves) == pytest.approx([x.grad for x in ours])
    assert steps.first_wrong is None and "cannot be" not in str(steps)
    assert "= tanh(" in draw_dot(formula(leaves)).source
    assert gradcheck(formula, [0.5, -0.75], cls=cls) and gradcheck(formula, leaves)


@pytest.mark.parametrize("style", STYLES)
def test_a_wrong_rule_in_another_style(style):
    cls = build(with_wrong_tanh(STYLES[style]))
    assert "Going back through tanh" in str(backprop(formula([cls(0.5), cls(-0.75)])))
    with pytest.raises(GradientError, match="rule of 'tanh' is wrong"):
        gradcheck(formula, [0.5, -0.75], cls=cls)


@pytest.mark.parametrize("name", ["e^", "e**x", "Exponential"])
def test_an_operation_under_any_name_is_checked(name):
    named = edit(CLOSURES, '"exp"', repr(name), '"*"', '"×"')
    x = build(named, "out.data * out.grad", "self.data * out.grad")(0.5)
    steps = backprop(x.exp() * 3)
    assert steps.first_wrong == 1 and steps.right_grad(x) == pytest.approx(3 * math.exp(0.5))
    assert "cannot be checked" not in str(backprop(build(named)(0.5).exp() * 3))


def test_a_label_that_is_a_method():
    cls = build(CLOSURES + "\n    def label(self, text):\n        self._label = text\n")
    a = cls(2.0)
    a.label("a")
    assert backprop(a * cls(3.0)).explain(a).lines[0].startswith("∂v2/∂a")


def test_arrays_keep_their_shapes_and_their_elements_get_names():
    W, unused = to_values([[1, 2, 3], [4, 5, 6]]), Value(1.0)
    steps = backprop(np.sum(W[:, :2] @ [10, 20]), names={"W": W})
    assert steps.grad(W).tolist() == steps.grad(W.tolist()) == [[10, 20, 0], [10, 20, 0]]
    assert steps.grad(W).dtype == float and "dot(W[1][0], W[1][1], 10, 20)" in str(steps)
    for outside in unused, [unused], [W[0, 0], 2.0]:
        with pytest.raises(ValueError, match="not in this graph"):
            steps.grad(outside)


def test_gradcheck_hands_over_the_shape_that_it_was_given():
    W, x = np.array([[0.1, 0.2, 0.3], [0.4, 0.5, -0.6]]), np.array([1.0, -2.0, 0.5])
    assert gradcheck(lambda W: np.tanh(W.T @ W), W)
    assert gradcheck(lambda v: v[0] @ v[1], [W, x])
    assert gradcheck(lambda rows: rows[1][2] * rows[0][0], W.tolist())
    with pytest.raises(GradientError, match="graph is cut"):
        gradcheck(lambda W: W[0, 0] * W[1, 2].detach(), W)
