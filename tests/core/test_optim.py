"""The optimisers, by hand and step for step against PyTorch's."""

import math
import pickle
import random

import numpy as np
import pytest
from pytest import approx

from micrograd import Value, nn, optim, to_values
from micrograd._shared import array_steps


def steps(optimizer, gradients):
    (w,) = optimizer.params
    for w.grad in gradients:
        optimizer.step()
        yield w.data


def test_sgd_by_hand():
    assert list(steps(optim.SGD([Value(1)], lr=0.5), [2, 2])) == [0, -1]
    assert list(steps(optim.SGD([Value(1)], 0.5, momentum=0.5), [2, 2])) == [0, -1.5]
    assert list(steps(optim.SGD([Value(1)], 0.5, weight_decay=1), [0, 0])) == [0.5, 0.25]


@pytest.mark.parametrize("gradient", [0.01, 1000])
def test_adam_steps_by_its_rate_whatever_the_size_of_a_steady_gradient(gradient):
    path = steps(optim.Adam([Value(0)], lr=0.1), [gradient] * 3)
    assert list(path) == approx([-0.1, -0.2, -0.3], rel=1e-5)


@pytest.mark.torch
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {}),
        ("SGD", {"lr": 0.1, "momentum": 0.9}),
        ("SGD", {"lr": 0.1, "weight_decay": 0.1}),
        ("SGD", {"lr": 0.1, "momentum": 0.5, "weight_decay": 0.1}),
        ("Adam", {}),
        ("Adam", {"lr": 0.1, "betas": (0.5, 0.8), "eps": 1e-3}),
        ("Adam", {"lr": 0.1, "betas": (0.0, 0.0), "weight_decay": 0.1}),
    ],
    ids=str,
)
def test_step_for_step_with_pytorch(name, options):
    """The rate changes on the way, and one weight is frozen for a while."""
    import torch

    values = [Value(random.gauss(0, 1)) for _ in range(3)]
    tensors = [torch.tensor(v.data, dtype=torch.float64, requires_grad=True) for v in values]
    ours = getattr(optim, name)(values, **options)
    theirs = getattr(torch.optim, name)(tensors, **options)
    for step in range(60):
        if step in (20, 40):
            ours.lr /= 2
            theirs.param_groups[0]["lr"] /= 2
        for optimizer, (a, b, c) in [(ours, values), (theirs, tensors)]:
            c.requires_grad = not 10 <= step < 25
            optimizer.zero_grad()
            ((a * b - 1).tanh() ** 2 + (c - a).sin()).backward()
            optimizer.step()
        assert [v.data for v in values] == approx([t.item() for t in tensors], rel=1e-11)


@pytest.mark.parametrize("kind", [optim.SGD, optim.Adam])
def test_frozen_parameters_stay_even_under_weight_decay(kind):
    frozen = Value(1, requires_grad=False)
    assert list(steps(kind([frozen], lr=0.1, weight_decay=0.5), [1])) == [1]


def test_a_weight_listed_twice_takes_one_step():
    w = Value(1)
    assert list(steps(optim.SGD(iter([w, w]), lr=1), [1])) == [0]


def test_a_small_step_is_not_lost_on_a_weight_assigned_from_float32():
    w = Value(0)
    w.data = np.float32(1)
    assert [float(x) for x in steps(optim.SGD([w], lr=1e-9), [1])] == [1 - 1e-9]


def test_the_rate_can_change_between_steps():
    optimizer = optim.SGD([Value(0)], lr=1)
    optimizer.lr = 0.25
    assert list(steps(optimizer, [1])) == [-0.25]


def test_a_pickled_optimizer_carries_on_where_it_was():
    optimizer = optim.Adam([Value(1)], lr=0.1)
    list(steps(optimizer, [1, -2]))
    copy = pickle.loads(pickle.dumps(optimizer))
    assert list(steps(copy, [3, 4])) == list(steps(optimizer, [3, 4]))


@pytest.mark.parametrize(
    ("params", "kind", "words"),
    [
        (nn.Neuron(1), TypeError, r"model\.parameters\(\)"),
        (nn.Neuron(1).parameters, TypeError, r"model\.parameters\(\)"),
        (Value(1), TypeError, "a list of Values"),
        ([], ValueError, "no parameters"),
        ([Value(1), 0.5], TypeError, "Parameter 1.*float"),
        ([[Value(1), "a"]], TypeError, "Parameter 1.*str"),
        ([Value(1) * 0.1], TypeError, "result of an operation"),
        ([Value(1).detach()], TypeError, "result of an operation"),
    ],
)
def test_only_leaves_can_be_optimised(params, kind, words):
    with pytest.raises(kind, match=words):
        optim.SGD(params)


@pytest.mark.parametrize(
    ("kind", "name", "setting"),
    [
        *[(optim.SGD, "lr", bad) for bad in (-1, math.nan, math.inf, "0.1", None)],
        (optim.SGD, "momentum", -1),
        (optim.SGD, "weight_decay", -1),
        (optim.Adam, "betas", (0.9, 1)),
        (optim.Adam, "eps", -1),
    ],
)
def test_settings_out_of_range_are_named(kind, name, setting):
    with pytest.raises(ValueError, match=f"Expected {name}"):
        kind([Value(1)], **{name: setting})


def test_a_subclass_of_sgd_steps_by_its_own_rule():
    class Sign(optim.SGD):
        @staticmethod
        def rule(w, g, memory, settings):
            return w - settings[0] * (1 if g > 0 else -1), memory

    w = Value(1.0)
    w.grad = 100.0
    Sign([w], lr=0.25).step()
    assert w.data == 0.75


def test_matrices_of_values_are_taken_as_they_are():
    W, b, c = to_values(np.ones((2, 3))), [[Value(1.0)], [Value(2.0)]], Value(3.0)
    assert optim.SGD([W, b, c]).params == [*W.flat, b[0][0], b[1][0], c]
    assert optim.Adam(W).params == [*W.flat]


@pytest.mark.parametrize(
    "make",
    [
        lambda params: optim.Adam(params, 0.1, weight_decay=0.01),
        lambda params: optim.SGD(params, 0.1, 0.9, weight_decay=0.01),
        lambda params: optim.SGD(params, 0.1, weight_decay=0.01),
    ],
)
def test_steps_on_arrays_are_those_of_the_plain_loop_bit_for_bit(make, monkeypatch):
    def run(fewest):
        monkeypatch.setattr(array_steps, "FEWEST", fewest)
        rng = np.random.default_rng(0)
        optimizer = make([Value(x) for x in rng.normal(size=9)])
        for step in range(8):
            for p in optimizer.params:
                p.grad, p.requires_grad = float(rng.normal()), step % 2 or rng.random() < 0.7
            if step == 3:
                optimizer = pickle.loads(pickle.dumps(optimizer))
            if step == 5:
                optimizer.state[0] = optimizer.initial_memory
            if step == 7:
                optimizer.params[1].grad = 1e200
            optimizer.step()
        return [p.data for p in optimizer.params], optimizer.state

    assert run(fewest=1) == run(fewest=100)


@pytest.mark.parametrize("count", [2, 100])
@pytest.mark.parametrize("options", [{}, {"momentum": 0.9}, {"eps": 0.0}])
def test_a_gradient_of_none_is_skipped_at_every_size(count, options):
    params = [Value(1.0) for _ in range(count)]
    optimizer = (optim.Adam if "eps" in options else optim.SGD)(params, 0.25, **options)
    for p in params:
        p.grad = 1.0
    params[0].grad = None
    optimizer.step()
    assert [p.data for p in params] == pytest.approx([1] + [0.75] * (count - 1))
    assert optimizer.state[0] == optimizer.initial_memory
