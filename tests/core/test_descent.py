"""`minimize`: its path and its three reasons to stop."""

import math

import numpy as np
import pytest
from pytest import approx

from micrograd import Value, minimize


def bowl(p):
    return (p[0] - 1) ** 2 + 3 * (p[1] + 2) ** 2


def test_the_path_is_that_of_the_closed_form():
    run = minimize(bowl, [3.0, -1.0], lr=0.1, max_steps=5)
    assert run.path == [approx([1 + 2 * 0.8**k, -2 + 0.4**k]) for k in range(6)]
    assert run.values == [bowl(point) for point in run.path]
    assert (run.x, run.reason) == (run.path[-1], "max_steps")


def test_it_stops_at_the_first_point_with_a_slope_within_tol():
    run = minimize(lambda x: x * x, 1, lr=0.25, tol=0.25, max_steps=3)
    assert (run.path, run.reason) == ([1, 0.5, 0.25, 0.125], "converged")


@pytest.mark.parametrize("start", [(3, -1), np.array([3, -1], np.int8), [Value(3), Value(-1)]])
def test_any_start_reaches_the_minimum(start):
    run = minimize(bowl, start)
    assert (run.x, run.reason) == (approx([1, -2], abs=1e-8), "converged")


def test_no_steps():
    assert minimize(bowl, [3, -1], max_steps=0).path == [[3, -1]]


@pytest.mark.parametrize(
    ("f", "lr"),
    [
        (lambda x: x * x, 1.1),
        (lambda x: x**4, 1.0),
        (lambda x: -x * x, 0.1),
        (lambda x: x.exp() + (-x).exp(), 100),  # overflows
        (lambda x: x - x.log(), 10),  # leaves the domain
        (lambda x: (x - 3).sqrt(), 0.1),  # an infinite slope
    ],
)
def test_divergence_keeps_the_finite_part_of_the_path(f, lr):
    run = minimize(f, 3.0, lr=lr)
    assert run.reason == "diverged"
    assert run.path[0] == 3 and len(run.path) == len(run.values) < 100
    assert all(map(math.isfinite, run.path + run.values))
    assert "smaller lr" in repr(run)


@pytest.mark.parametrize(
    ("f", "start", "lr", "minimum"),
    [
        (lambda x: 1e9 * (x * x - 1) ** 2, 1e-10, 1e-10, 1),  # flat at first, then steep
        (lambda x: (x - 1e8) ** 2, 0, 0.25, 1e8),  # far away
    ],
)
def test_a_badly_scaled_problem_is_not_taken_for_divergence(f, start, lr, minimum):
    run = minimize(f, start, lr=lr, tol=1e-3)
    assert (run.x, run.reason) == (approx(minimum), "converged")


def test_the_functions_own_error_names_the_step():
    def f(x):
        if x < 0.5:
            raise ValueError("too small")
        return x * x

    with pytest.raises(ValueError, match="step 2: too small"):
        minimize(f, 1.0, lr=0.25)


@pytest.mark.parametrize(
    ("f", "start", "options", "kind", "words"),
    [
        (Value.log, -1, {}, ValueError, "log.*positive"),
        (abs, math.nan, {}, ValueError, "finite start"),
        (sum, [], {}, ValueError, "at least one number"),
        (abs, "1", {}, TypeError, "Expected a number"),
        (abs, 1, {"lr": 0}, ValueError, "lr above 0"),
        (abs, 1, {"tol": None}, ValueError, "tol"),
        (abs, 1, {"max_steps": -1}, ValueError, "max_steps"),
        (lambda x: x.data, 1, {}, TypeError, "must return one Value"),
    ],
)
def test_bad_arguments(f, start, options, kind, words):
    with pytest.raises(kind, match=words):
        minimize(f, start, **options)


def test_a_slope_of_exactly_tol_has_converged():
    run = minimize(lambda x: x * x, 1.0, lr=0.25, tol=0.5)
    assert (run.path, run.reason) == ([1.0, 0.5, 0.25], "converged")
