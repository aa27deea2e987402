"""gradcheck on classes in every style."""

from types import SimpleNamespace

import pytest
from engines import CLOSURES, OBJECTS, PAIRS, RIGHT, STORED, build

from micrograd import gradcheck
from micrograd.gradient_check import GradientError


def expression(v):
    h = v[0] * v[1]
    return (h + v[0]).tanh() * h + (1 - v[1] * v[1]) / v[0].exp()


@pytest.mark.parametrize("source", RIGHT.values(), ids=RIGHT)
@pytest.mark.parametrize("x", [0, 0.4, -1.3, 11])
@pytest.mark.quick_cases(8)
def test_a_right_class_passes(source, x):
    cls = build(source)
    assert gradcheck(expression, [x, 0.5], cls=cls)
    assert gradcheck(expression, [cls(x), cls(-1.0)])


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ((STORED, "t * t", "t"), r"rule of 'tanh'.*expected 0\.711578, got 0\.46295"),
        ((OBJECTS, "t * t", "t"), r"rule of 'tanh'.*expected 0\.711578, got 0\.46295"),
        ((RIGHT["float32"], "out.data ** 2", "out.data"), r"rule of 'tanh'.*expected 0\.71"),
        ((PAIRS, "reversed(order)", "order"), r"backward\(\) is wrong"),
        ((PAIRS, "self.grad = 1.0", "pass"), r"backward\(\) is wrong"),
        ((STORED, "+=", "="), r"write \+= and not ="),
        ((CLOSURES, "def backward", "def _later"), r"V has no backward\(\)"),
        ((STORED, "def backward", "def _later"), r"V has no backward\(\)"),
        ((CLOSURES, "self * -1 + other", "self - other"), r"(?s)4 - a.*should be 1, and is -1"),
    ],
)
def test_a_wrong_class_fails(recipe, message):
    with pytest.raises(GradientError, match=message):
        gradcheck(expression, [0.4, 0.5], cls=build(*recipe))


def test_an_unreadable_class_is_told_what_was_looked_for():
    with pytest.raises(TypeError, match="lacks data, grad. It keeps numbers in number"):
        gradcheck(lambda v: v[0] * v[0], [SimpleNamespace(number=1.0)])
    with pytest.raises(TypeError, match="cannot find the inputs"):
        gradcheck(lambda v: v[0] * 2, [1], cls=build(STORED, "V(data, inputs, slopes)", "V(data)"))
