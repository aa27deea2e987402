"""`jit(f).jacobian` and `.hessian`, against SciPy and formulas worked by hand."""

import numpy as np
import pytest
import scipy.optimize

from micrograd import Value, jit, noise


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


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_trial_step_outside_the_domain_gives_numpys_nan():
    t = np.linspace(1, 2, 20)
    d = 3 * np.log(t - 0.9)

    def plain(p):
        return p[0] * np.log(t - p[1]) - d

    F, outside = jit(plain), np.array([1.0, 1.5])
    np.testing.assert_allclose(F(outside), plain(outside))
    np.testing.assert_allclose(F.jacobian(outside)[:, 0], np.log(t - 1.5))
    assert np.isnan(jit(lambda p: np.sum(plain(p))).value_and_grad(outside)[0])
    np.testing.assert_allclose(scipy.optimize.least_squares(F, [1, 0.0], F.jacobian).x, [3, 0.9])


def test_no_curvature_is_made_up_where_a_root_is_vertical():
    A, x = np.array([[1.0, 2], [3, 4], [0, 1]]), np.array([1.0, -1])
    b = A @ x
    assert (jit(lambda x: np.sum((A @ x - b) ** 2)).hessian(x) == 2 * A.T @ A).all()
    through_a_root = jit(lambda x: np.linalg.norm(A @ x - b) ** 2)
    assert np.isnan(through_a_root.hessian(x)).all()
    np.testing.assert_allclose(through_a_root.hessian(x + 1), 2 * A.T @ A)


def test_a_sparse_hessian_is_put_together_from_few_passes():
    point = np.random.default_rng(0).normal(size=70)
    np.testing.assert_allclose(jit(rosenbrock).hessian(point), scipy.optimize.rosen_hess(point))


def test_every_line_of_a_matrix_has_the_same_noise_and_live_parameters():
    w = Value(1.0)
    f = jit(lambda p: np.ones(3) * (w * noise.uniform() * sum(p)))
    for w.data in 1.0, -1.0:
        assert len(set(matrix := f.jacobian([1, 2, 3]).ravel())) == 1
        assert np.sign(matrix[0]) == w.data
