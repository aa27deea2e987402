"""`grad` to any order, and `jacobian`."""

import math
import pickle

import numpy as np
import pytest
from pytest import approx

from micrograd import (
    Op,
    Value,
    data_of,
    grad,
    grad_of,
    jacobian,
    jit,
    no_grad,
    softmax,
    to_values,
    where,
)


def derivatives(f, at, count):
    x = Value(at)
    y, found = f(x), []
    for _ in range(count):
        (y,) = grad(y, [x])
        found.append(y.data)
    return found


def test_any_order():
    assert derivatives(lambda x: x**4, 2, 6) == [32, 48, 48, 24, 0, 0]
    assert derivatives(lambda x: x**2, 0, 4) == [0, 2, 0, 0]
    assert derivatives(Value.tanh, 0, 5) == approx([1, 0, -2, 0, 16])
    assert derivatives(Value.log, 1, 5) == approx([1, -1, 2, -6, 24])
    assert derivatives(Value.sqrt, 0, 2) == [math.inf, -math.inf]


def test_no_grad_attribute_changes():
    x = Value(2)
    y = x * x
    x.grad, y.grad = 7.0, 8.0
    grad(y, [x])
    jacobian([y], [x])
    assert (x.grad, y.grad) == (7, 8)


def test_a_derivative_can_be_part_of_a_loss():
    w, x = Value(3), Value(2)
    (dx,) = grad(w * x**2, [x])
    (dx**2).backward()  # (2wx)²
    assert (w.grad, x.grad) == (96, 144)


def test_with_respect_to_an_inner_node_itself_or_a_stranger():
    x = Value(2)
    h = x * 3
    y = h * h
    assert [d.data for d in grad(y, [h, x, y, Value(5), x])] == [12, 36, 1, 0, 36]


def test_a_users_op_has_higher_derivatives():
    cube = Op("cube", lambda x: x**3, lambda out, x: [3 * x**2])
    assert derivatives(cube, 2, 4) == [12, 12, 6, 0]


def test_a_rule_for_floats_alone_is_refused_by_name():
    sinh = Op("sinh", math.sinh, lambda out, x: [math.cosh(x)])
    with pytest.raises(TypeError, match="'sinh'.*micrograd.ops"):
        derivatives(sinh, 1, 1)


@pytest.mark.parametrize("make", [lambda x: Value(2 * x.data, (x,), "*"), lambda x: x * 2])
def test_a_hand_written_backward_is_refused_and_not_taken_for_zero(make):
    x = Value(1)
    y = make(x)
    y._backward = lambda: None
    with pytest.raises(TypeError, match="hand-written.*Op"):
        grad(y + 1, [x])
    other = Value(3)
    assert grad(y * other, [other])[0].data == 2  # off the path, it does no harm


def test_a_result_from_no_grad_is_refused():
    x = Value(1)
    with no_grad():
        y = x * 2
    with pytest.raises(RuntimeError, match="no_grad"):
        grad(y, [x])


def test_arguments_must_be_values():
    x = Value(1)
    with pytest.raises(TypeError, match="jacobian"):
        grad([x, x], [x])
    with pytest.raises(TypeError, match="got a float"):
        grad(x, [1.0])


def test_errors_return_after_grad():
    derivatives(Value.sqrt, 0, 1)
    with pytest.raises(ZeroDivisionError):
        1 / Value(0)


def test_jacobian_of_softmax():
    logits = [Value(x) for x in (0.5, -1.0, 2.0)]
    outputs = softmax(logits)
    p = [y.data for y in outputs]
    expected = [approx([p[i] * ((i == j) - p[j]) for j in range(3)]) for i in range(3)]
    assert jacobian(outputs, logits) == expected


def test_jacobian_has_a_row_of_floats_for_each_output():
    a, b = Value(2), Value(3)
    rows = jacobian([a * b, b, 5.0], [a, b])
    assert rows == [[3, 2], [0, 1], [0, 0]]
    assert {type(entry) for row in rows for entry in row} == {float}


A = np.array([[1.0, 2.0], [3.0, -1.0], [0.0, 1.0]])
LENGTHS = [np.linalg.norm, lambda r: (r @ r) ** 0.5, lambda r: (r @ r) ** Value(0.5)]


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("square", [lambda n: n**2, lambda n: n * n, lambda n: -2 * n.cos()])
def test_no_curvature_is_invented_at_a_root_of_zero(length, square):
    def slopes_at(x):
        return grad(square(length(A @ x - A @ [1, 2])), x)

    x = to_values([1, 2])
    assert data_of(slopes_at(x)).tolist() == [0, 0]
    assert np.isnan(jacobian(slopes_at(x), x)).all()
    pickle.loads(pickle.dumps(slopes_at(x)))
    slopes_at(x)[0].backward()
    assert np.isnan(grad_of(x)).all()
    assert np.isnan(jit(lambda x: slopes_at(x)[0]).value_and_grad([1, 2])[1]).all()

    near = to_values([1, 2.0001])
    assert jacobian(slopes_at(near), near) == approx(2 * A.T @ A, rel=1e-6)


@pytest.mark.parametrize(
    ("f", "at"), [(lambda x: x.relu().sqrt(), -1), (lambda x: where(x, x.sqrt(), 0), 0)]
)
def test_a_root_that_is_cut_off_spoils_nothing(f, at):
    assert derivatives(lambda x: f(x) + x**2, at, 3) == [2 * at, 2, 0]


def test_a_base_of_nan_gives_its_exponent_no_slope_of_zero():
    t = Value(2)
    (math.nan**t).backward()
    assert math.isnan(t.grad) and math.isnan(grad(math.nan**t, t)[0].data)
    assert math.isnan(jit(lambda t: math.nan**t).value_and_grad(2.0)[1])


def test_shapes_are_kept():
    W, x = to_values(A), np.array([5.0, 7.0])
    slopes = grad(np.sum(W @ x), W)
    assert slopes.shape == (3, 2) and data_of(slopes).tolist() == [[5, 7]] * 3
    uneven = grad(np.sum(W @ x), [W[:2].tolist(), W[2, 1]])
    assert uneven == [[[5, 7], [5, 7]], 7]
    expected = np.einsum("ij,k->ijk", np.eye(3), x)
    assert jacobian(list(W @ x), W.tolist()) == expected.tolist()
    for ys, xs in [(W @ x, W), (list(W @ x), W), (W @ x, W.tolist())]:
        found = jacobian(ys, xs)
        assert found.dtype == float and np.array_equal(found, expected)
    assert jacobian(W.T, W).shape == (2, 3, 3, 2)
