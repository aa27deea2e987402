"""`jit(f).jacobian` and `.hessian`, against SciPy and formulas worked by hand."""

import numpy as np
import pytest
import scipy.optimize

from micrograd import jit


def rosenbrock(p):
    return np.sum(100 * (p[1:] - p[:-1] ** 2) ** 2 + (1 - p[:-1]) ** 2)


def test_scipy_takes_the_gradient_and_the_hessian():
    f, start = jit(rosenbrock), np.array([1.3, 0.7, 0.8, 1.9, 1.2])
    for point in start, start[::-1]:
        np.testing.assert_allclose(f.jacobian(point), scipy.optimize.rosen_der(point))
        np.testing.assert_allclose(f.hessian(point), scipy.optimize.rosen_hess(point))
    best = scipy.optimize.minimize(f, start, jac=f.jacobian, hess=f.hessian, method="trust-exact")
    np.testing.assert_allclose(best.x, 1, rtol=1e-5)


@pytest.mark.parametrize("count", [1, 2, 3, 40])
def test_least_squares_with_fewer_or_more_residuals_than_unknowns(count):
    t = np.linspace(0.1, 2, count)
    y = 3 * np.exp(-0.7 * t)
    f = jit(lambda p, t, y: p[0] * np.exp(-p[1] * t) - y)
    for a, k in (1.0, 1.0), (2.0, 0.3):
        expected = np.c_[np.exp(-k * t), -a * t * np.exp(-k * t)]
        np.testing.assert_allclose(f.jacobian(np.array([a, k]), t, y), expected)
    best = scipy.optimize.least_squares(f, [1.0, 1.0], f.jacobian, args=(t, y))
    assert abs(best.fun).max() < 1e-6


def test_shapes_follow_the_result_and_the_argument():
    assert jit(lambda m: m.T).jacobian(np.ones((2, 3))).shape == (3, 2, 2, 3)
    assert jit(lambda x: [x, x * x, 1]).jacobian(3).tolist() == [1, 6, 0]
    assert jit(lambda x: x**3).hessian(2) == 12
    with pytest.raises(ValueError, match="one output, got 2"):
        jit(lambda p: p).hessian([1, 2])


@pytest.mark.parametrize("extra", [0, 3])
def test_edges_are_those_of_eager_mode(extra):
    f = jit(lambda p: [p[0].sqrt(), p[1].log() + p[0].detach(), *[p[1]] * extra])
    assert f.jacobian([0.0, 2.0]).tolist() == [[np.inf, 0], [0, 0.5], *[[0, 1]] * extra]
    with pytest.raises(ValueError, match=r"log\(\) needs a positive"):
        f.jacobian([1.0, -1.0])
