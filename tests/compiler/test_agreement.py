"""The check of a trace against eager mode: strict about branches, and fair about rounding."""

import math

import numpy as np
import pytest

from micrograd import TraceError, Value, batched, fit, jit, nn, noise, optim, take
from micrograd.compiler.tracing import verified

W = Value(1.0)


def doubles_ints(t):
    return W * (2 * t if isinstance(t, int) else t)


@pytest.mark.parametrize("targets", [[0, 1], [0] * 500 + [1], [0] * 500 + [-1]])
def test_a_branch_that_only_a_later_row_shows_is_refused(targets):
    with pytest.raises(TraceError, match="isinstance"):
        batched(doubles_ints)(targets)
    with pytest.raises(TraceError, match="isinstance"):
        X = [[1.0]] * len(targets)
        fit(nn.MLP(1, [1]), X, targets, lambda y, t: y + doubles_ints(t), compiled=True)


def test_jit_checks_another_point_and_each_type():
    fast = jit(doubles_ints)
    assert fast(3.0) == 3
    with pytest.raises(TraceError, match="isinstance"):
        fast(0)


def test_jit_checks_each_placing_of_the_types():
    fast = jit(lambda p: doubles_ints(p[0]) * p[1])
    assert fast([1.5, 2]) == 3
    with pytest.raises(TraceError, match="isinstance"):
        fast([2, 1.5])


def test_a_branch_that_weights_of_zero_hide_is_refused():
    w, v = Value(0.0), Value(0.0)
    for compile_and_call in (
        lambda f: jit(f)(1),
        lambda f: batched(f)([1, 2]),
        lambda f: fit(lambda x: x, [0], [1], lambda y, t: f(t), optim.SGD([w]), compiled=True),
    ):
        with pytest.raises(TraceError, match="isinstance"):
            compile_and_call(lambda t: w * v * doubles_ints(t))
    assert (w.data, v.data) == (0, 0)


def test_a_type_test_whose_branches_agree_is_accepted():
    weights = [Value(0.0), Value(3.0)]

    def pick(t):
        chosen = take(weights, t) if isinstance(t, Value) else weights[t]
        return chosen * (1 + noise.uniform())

    assert 1.5 < batched(pick)([0, 1]).data < 3


def test_a_large_tape_is_checked_on_later_rows(monkeypatch):
    monkeypatch.setattr(verified, "LARGE_TAPE", 0)
    with pytest.raises(TraceError, match="another answer"):
        batched(lambda t: W * (2 if t is True else 1))([False, True])


def test_a_branch_on_tiny_numbers_is_refused():
    with pytest.raises(TraceError, match="isinstance"):
        batched(lambda x: W * (x if isinstance(x, float) else 2 * x))([1e-20])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_cancellation_is_not_taken_for_a_branch(seed, dtype):
    generator = np.random.default_rng(seed)
    A, x = (1e9 * generator.normal(size=(30, 30))).astype(dtype), generator.normal(size=30)
    b = A @ x
    assert abs(jit(lambda x: A @ x - b)(x)).max() < 1e-3
    assert jit(lambda x: np.sum((A @ x - b) ** 2))(x) < 1e-6
    rows = (1000 + generator.normal(size=(5, 30))).astype(dtype)
    variance = batched(lambda row: np.mean(row * row) - np.mean(row) ** 2)(rows)
    assert variance.data == pytest.approx(rows.astype(float).var(axis=1).mean())


@pytest.mark.parametrize(
    "f, remedy", [(lambda k: sum([0.0] * k), r"ops\.equal"), (math.sin, r"a\.sin\(\)")]
)
def test_a_refusal_is_short_and_names_the_remedy(f, remedy):
    with pytest.raises(TraceError, match=remedy) as refusal:
        jit(f)(2)
    assert "_backward" not in str(refusal.value)


@pytest.mark.parametrize(
    "f", [lambda x: x * (W == 1.0), lambda x: x if W else -x, lambda x: x == W]
)
def test_a_question_about_a_parameters_number_is_refused(f):
    with pytest.raises(TraceError, match="reads the number"):
        jit(f)(2.0)


@pytest.mark.parametrize("rare", [3, 3.0, 0.5, 777])
@pytest.mark.quick_cases(1)
def test_a_branch_on_any_one_target_is_refused_when_that_target_comes(rare):
    kind, model = type(rare), nn.MLP(1, [1])
    usual = [kind(t) for t in range(-5, 1000 if rare == 777 else 9) if t != rare]

    def score(t):
        return W * (2 if isinstance(t, kind) and t == rare else 1)

    def loss(output, t):
        return (output - score(t)) ** 2

    def train(y):
        fit(model, [0.0] * len(y), y, loss, epochs=1, progress=False, compiled=True)

    for call in train, batched(score):
        call(usual)
        for _ in range(2):
            with pytest.raises(TraceError, match="isinstance"):
                call([*usual, rare, usual[0]])
    with pytest.raises(TraceError, match="isinstance"):
        batched(score)([*usual, rare, usual[0]])


def test_fit_checks_every_float_target_of_a_loss_that_asks_for_types():
    def loss(output, t):
        return (output - (0 if isinstance(t, float) and t == 0.75 else t)) ** 2

    y = [i / 400 for i in range(400)]
    with pytest.raises(TraceError, match="isinstance"):
        fit(nn.MLP(1, [1]), y, y, loss, epochs=1, progress=False, compiled=True)


def test_jit_checks_each_new_int():
    fast = jit(lambda x, t: x * (2 if isinstance(t, int) and t == 3 else 1))
    assert fast(1.5, 0) == fast(1.5, 7) == 1.5
    with pytest.raises(TraceError, match="isinstance"):
        fast(1.5, 3)
