"""The manual's table of NumPy functions is true, eagerly and compiled."""

import re
from pathlib import Path

import numpy as np
import pytest

from micrograd import TraceError, Value, grad, jit, to_values

PAGE = (Path(__file__).parents[2] / "docs" / "engine.md").read_text(encoding="utf-8")
SECTION = PAGE.partition("\n## NumPy\n")[2].partition("\n## ")[0]
POINT = np.array([0.3, 1.2, 2.0])
MATRIX = np.array([[1.0, 2.0, 3.0], [3.0, -4.0, 1.0], [0.5, 1.0, 2.0]])

CALLS = {  # for those that need more than np.name(x)
    "power": lambda x: np.power(x, 3),
    "average": lambda x: np.average(x, weights=[1, 2, 3]),
    "matmul": lambda x: MATRIX @ x,
    "dot": lambda x: np.dot(x, x),
    "outer": lambda x: np.outer(x, x),
    "einsum": lambda x: np.einsum("i,ij->j", x, MATRIX),
    "trace": lambda x: np.trace(np.outer(x, x)),
    "cross": lambda x: np.cross(x, MATRIX[0]),
    "convolve": lambda x: np.convolve(x, [1, 2]),
    "polyval": lambda x: np.polyval(x, 2.0),
    "reshape": lambda x: np.reshape(x, (3, 1)),
    "concatenate": lambda x: np.concatenate([x, x * x]),
    "stack": lambda x: np.stack([x, x * x]),
    "roll": lambda x: np.roll(x, 1),
    "maximum": lambda x: np.maximum(x, 1),
    "minimum": lambda x: np.minimum(x, 1),
    "clip": lambda x: np.clip(x, 0.5, 1.5),
    "where": lambda x: np.where([True, False, True], x, 0),
    "greater": lambda x: np.where(x > 1, x, 0),
    "less": lambda x: x * (x < 1),
    "pad": lambda x: np.exp(np.pad(x, 1)),
    "logaddexp": lambda x: np.logaddexp(x, 1.0),
    "linalg.norm": np.linalg.norm,
    "linalg.solve": lambda x: np.linalg.solve(MATRIX, x),
    "linalg.inv": lambda x: np.linalg.inv(np.diag(x)),
    "linalg.det": lambda x: np.linalg.det(np.diag(x)),
    "fft.fft": np.fft.fft,
}


def listed(eager, compiled):
    rows = re.findall(rf"^\| `(.*?)` \| {eager} \| {compiled} \|", SECTION, re.MULTILINE)
    assert rows
    return " ".join(rows).split()


def call(name):
    return CALLS.get(name) or getattr(np, name)


def scored(f):
    """One number that depends on every output of f, and on its place."""

    def score(x):
        outputs = np.ravel(f(x))
        return outputs @ np.cos(np.arange(len(outputs)))

    return score


def values():
    return to_values(POINT)


def eagerly(f):
    x = values()
    y = scored(f)(x)
    return [y.data, *(slope.data for slope in grad(y, x))]


def compiled(f):
    y, slopes = jit(scored(f)).value_and_grad(POINT)
    return [y, *slopes]


def on_floats(f):
    score, steps = scored(f), 1e-6 * np.eye(3)
    slopes = [(score(POINT + h) - score(POINT - h)) / 2e-6 for h in steps]
    return pytest.approx([score(POINT), *slopes], abs=1e-7)


@pytest.mark.parametrize("name", listed("yes", "yes"))
def test_what_works_everywhere(name):
    assert eagerly(call(name)) == on_floats(call(name))
    assert compiled(call(name)) == on_floats(call(name))


@pytest.mark.parametrize("name", listed("yes", "no"))
def test_what_works_only_eagerly(name):
    assert eagerly(call(name)) == on_floats(call(name))
    with pytest.raises(TraceError):
        compiled(call(name))


@pytest.mark.parametrize("name", listed("no", "no"))
def test_what_is_refused(name):
    call(name)(POINT)
    with pytest.raises(TypeError):
        call(name)(values())
    with pytest.raises((TypeError, TraceError)):
        compiled(call(name))


@pytest.mark.parametrize(
    "name", ["argmax", "argmin", "argsort", "isnan", "isfinite", "sign", "round", "floor"]
)
def test_what_gives_plain_numbers(name):
    assert f" {name} " in SECTION.replace("`", " ")
    np.testing.assert_array_equal(call(name)(values()), call(name)(POINT), strict=True)


def test_stack_makes_such_an_array_from_values_of_your_own():
    x = np.stack([Value(-1.0), Value(2.0)])
    assert [y.data for y in np.exp(np.maximum(x, 0))] == pytest.approx([1, np.exp(2)])
