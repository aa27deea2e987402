"""A function sees what its caller passed, or is refused."""

import copy
import gc
import pickle
import weakref
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest

from micrograd import TraceError, Value, batched, fit, jit, optim, predict

Point = namedtuple("Point", "x y")
ROWS = np.array([[1.0, 2.0, 3.0], [4.0, -5.0, 6.0], [2.0, 2.0, 0.0]])
both_modes = pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])


def test_arrays_reach_jit_as_arrays():
    assert jit(lambda p: np.mean(2 * p))(np.array([1.0, 2, 3])) == 4
    squares = jit(lambda a, b: sum(v * v for v in a + b))
    assert squares(np.array([1, 2]), np.array([3, 4])) == 52
    assert squares([1, 2], [3, 4]) == 30
    value, gradient = jit(lambda m: (m.T @ m)[0, 1]).value_and_grad(ROWS[:2, :2])
    assert (value, gradient.tolist()) == (-18, [[2, 1], [-5, 4]])


@pytest.mark.parametrize("y", [pd.Series([1.0, 2, 4]), np.ma.array([1.0, 2, 4], mask=[0, 0, 1])])
def test_jit_refuses_a_container_that_it_cannot_rebuild(y):
    with pytest.raises(TypeError, match=type(y).__name__):
        jit(lambda y: y.std())(y)


def test_keywords_reach_jit():
    f = jit(lambda x, a=2.0, b=3.0, *, c=0.0: a * x**2 + b * x + c)
    assert (f(1.0), f(1.0, b=5), f(1.0, a=5), f(c=1, x=2.0)) == (5, 7, 8, 15)
    assert f.value_and_grad(b=1.0, x=3.0) == (21, 13)
    assert (f.jacobian(3.0, b=0.0), f.hessian(3.0, a=4.0)) == (12, 8)
    with pytest.raises(TypeError, match="'d'"):
        f(1.0, d=2)


class Spring:
    def __init__(self, k):
        self.k = k

    @jit
    def energy(self, x):
        return self.k * x**2


def test_a_method_compiles_for_each_instance_and_dies_with_it():
    soft, stiff = Spring(1.0), Spring(5.0)
    assert (soft.energy(2.0), stiff.energy.value_and_grad(x=2.0)) == (4, (20, 20))
    twins = copy.copy(soft), copy.deepcopy(soft), pickle.loads(pickle.dumps(soft))
    soft.k = 2.0
    assert [spring.energy(2.0) for spring in (soft, *twins)] == [8, 4, 4, 4]
    gone = weakref.ref(soft)
    del soft
    gc.collect()
    assert gone() is None


def test_jit_keeps_each_container_in_both_directions():
    pair, array, point = jit(lambda *given: given)((1, [2]), np.eye(2), Point(3, 4))
    assert pair == (1.0, [2.0]) and point.y == 4.0
    assert array.dtype == float and array.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    "f",
    [
        lambda k, x: {1: 10.0}.get(k, 1.0) * x,
        lambda k, x: 10 * x if k in {1} else x,
        lambda k, x: 10 * x if k + 1 == x else x,
        lambda k, x: 10 * x if k != x - 1 else x,
        lambda k, x: x * (k == np.array([1, 2])).sum(),
        lambda k, x: 10 * x if isinstance(k, int) else x,
    ],
)
def test_jit_refuses_a_decision_on_an_argument(f):
    with pytest.raises(TraceError):
        jit(f)(1, 2.0)


ARITHMETIC = [
    lambda x: sum(2 * x),
    lambda x: sum(x + x[::-1]) * len(x + x),
    lambda x: np.sum(np.tanh(x) * np.arange(3)),
    lambda x: float(type(x) is tuple),
]


@both_modes
@pytest.mark.parametrize("model", ARITHMETIC)
@pytest.mark.parametrize("X", [ROWS, ROWS.tolist(), list(ROWS), [*map(tuple, ROWS)]], ids=type)
def test_predict_and_batched_equal_the_model_on_each_row(X, model, compiled):
    expected = [model(row) for row in X]
    assert predict(model, X, compiled) == pytest.approx(expected)
    assert batched(model)(X).data == pytest.approx(np.mean(expected))


@both_modes
@pytest.mark.parametrize("X", [pd.DataFrame(ROWS), np.ma.array(ROWS)], ids=type)
def test_rows_of_tables_are_arrays(X, compiled):
    assert predict(lambda x: 2 * x, X, compiled).tolist() == (2 * ROWS).tolist()
    assert predict(lambda x: x.T[0], ROWS.reshape(1, 3, 3), compiled).tolist() == [[1, 4, 2]]


@pytest.mark.parametrize(
    "model",
    [
        lambda x: x in {1, 2},
        lambda x: {1: 5}.get(x, 0),
        lambda x: x + 1 == 2,
        lambda x: 2 * x - 1 in {1, 3},
        lambda x: x * x != x,
        lambda x: 5 if x - 1 else 7,
        lambda x: x % 2 + x // 2 + round(x / 3),
        lambda x: sum(x == np.array([1, 1, 2])),
    ],
)
def test_a_decision_on_an_input_is_right_eagerly_and_refused_compiled(model):
    assert predict(model, [0, 1, 2]).tolist() == [model(x) for x in [0, 1, 2]]
    with pytest.raises(TraceError):
        predict(model, [0, 1, 2], compiled=True)


@both_modes
def test_fit_gives_arrays_to_the_model_and_the_loss(compiled):
    w = Value(0.0)
    options = {"batch_size": None, "progress": False, "compiled": compiled}
    history = fit(
        lambda x: w + 2 * x,
        ROWS,
        ROWS,
        lambda out, t: np.sum(out + t),
        optim.SGD([w], 1),
        1,
        **options,
    )
    assert (history.loss, w.data) == (pytest.approx([ROWS.sum()]), pytest.approx(-3))
