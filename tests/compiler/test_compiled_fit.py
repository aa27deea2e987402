"""fit and predict give the eager answer when compiled, in success and in failure."""

import _thread
import copy
import os
import random
import signal
import subprocess
import sys
import threading
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from both_backends import TWO_SHARDS_FROM

from micrograd import DivergenceError, Value, dot, fit, grad, losses, nn, optim, predict, take
from micrograd.compiler.runners import backends

RNG = np.random.default_rng(0)
X, CLASSES, NUMBERS = RNG.normal(size=(37, 5)), RNG.integers(3, size=37), RNG.normal(size=37)
OPTIMIZERS = {
    "sgd": partial(optim.SGD, lr=0.05),
    "momentum": partial(optim.SGD, lr=0.05, momentum=0.9, weight_decay=0.01),
    "adam": partial(optim.Adam, lr=0.01, weight_decay=0.01),
}
quiet_fit = partial(fit, progress=False)


@pytest.fixture(params=["numpy", "one shard", "two shards"])
def runner(request, monkeypatch):
    monkeypatch.setenv("MICROGRAD_BACKEND", "numpy" if request.param == "numpy" else "native")
    monkeypatch.setattr(TWO_SHARDS_FROM, 0 if request.param == "two shards" else 10**18)


def snapshot(optimizer):
    return np.hstack([[p.data for p in optimizer.params], *optimizer.state])


def assert_same_training(model, X, y, loss, make_optimizer=OPTIMIZERS["adam"], **options):
    results = []
    for compiled in (False, True):
        twin = copy.deepcopy(model)
        optimizer = make_optimizer(twin.parameters())
        history = quiet_fit(twin, X, y, loss, optimizer, 2, compiled=compiled, **options)
        gradients = [p.grad for p in twin.parameters()]
        outputs = predict(twin, X, compiled=compiled).ravel()
        results.append(
            np.hstack([snapshot(optimizer), gradients, history.loss, history.val_loss, outputs])
        )
    np.testing.assert_allclose(results[1], results[0], rtol=1e-9, atol=1e-9)
    assert [p.data for p in twin.parameters()] != [p.data for p in model.parameters()]


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize("batch_size", [1, 2, 7, 18, 100])
@pytest.mark.quick_cases(12)
def test_training_agrees(name, batch_size, runner):
    model = nn.MLP(5, [9, 6, 3], init="he")
    options = {"batch_size": batch_size, "validation": (X[:9], CLASSES[:9])}
    assert_same_training(model, X, CLASSES, losses.cross_entropy, OPTIMIZERS[name], **options)


@pytest.mark.parametrize(
    "loss, y",
    [
        (losses.mse, NUMBERS),
        (losses.hinge, np.sign(NUMBERS)),
        (losses.binary_cross_entropy_with_logits, NUMBERS > 0),
        (lambda out, _: (out - 1) ** 2, None),
    ],
)
def test_every_loss_agrees(loss, y):
    assert_same_training(nn.MLP(5, [4, 1], "gelu"), X, y, loss)


class Tied(nn.Module):
    """One matrix used forwards, transposed and squared, with frozen and unused weights."""

    def __init__(self):
        self.w = [[Value(random.gauss(0, 0.5)) for _ in range(5)] for _ in range(3)]
        self.w[1][2].requires_grad = False
        self.gain, self.unused = Value(0.5), Value(1.0)

    def __call__(self, x):
        hidden = [dot(row, x, self.gain).tanh() for row in self.w]
        penalty = sum(w * w for row in self.w for w in row)
        return [
            dot(column, hidden, xi) * self.gain + penalty for column, xi in zip(zip(*self.w), x)
        ]


class Tokens(nn.Module):
    """Takes a pair of unequal parts: tokens to look up, and a grid of numbers."""

    def __init__(self):
        self.table = [[Value(random.gauss(0, 1)) for _ in range(2)] for _ in range(3)]

    def __call__(self, x):
        tokens, grid = x
        return sum(dot(take(self.table, token), row) for token in tokens for row in grid)


class Slope(nn.Module):
    """The network's derivative with respect to its input, as in physics-informed training."""

    def __init__(self):
        self.net = nn.MLP(5, [4, 1], "tanh")

    def __call__(self, x):
        return grad(self.net(x), x[:1])[0]


@pytest.mark.parametrize("batch_size", [1, 20])
def test_unusual_models_agree(batch_size, runner):
    pairs = [([c, 2, c], x[:4].reshape(2, 2)) for c, x in zip(CLASSES, X)]
    assert_same_training(Tied(), X, X, losses.mse, batch_size=batch_size)
    assert_same_training(Tokens(), pairs, NUMBERS, losses.mse, batch_size=batch_size)
    assert_same_training(Slope(), X, NUMBERS, losses.mse, batch_size=batch_size)


def test_an_infinite_slope_times_zero_trains_as_in_eager_mode(runner):
    class Root(nn.Module):
        def __init__(self):
            self.w = [Value(1.0 + i) for i in range(5)]

        def __call__(self, x):
            return dot(self.w, x).sqrt()  # on a row of zeros: an infinite slope times 0

    rows = np.vstack([abs(X[:30]), np.zeros((1, 5))])
    assert_same_training(Root(), rows, NUMBERS[:31], losses.mse, batch_size=12)


def test_validation_rows_may_have_another_shape():
    class Total(nn.Module):
        def __init__(self):
            self.w = Value(0.3)

        def __call__(self, x):
            return self.w * sum(x)

    assert_same_training(Total(), X, NUMBERS, losses.mse, validation=(X[:, :2], NUMBERS))


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_training_goes_on_in_either_mode_with_a_new_rate_and_thawed_weights(name):
    def train(*modes):
        random.seed(1)
        model = nn.MLP(5, [4, 3], "tanh")
        optimizer = OPTIMIZERS[name](model.parameters())
        model.layers[0].freeze()
        for compiled in modes:
            quiet_fit(model, X, CLASSES, losses.cross_entropy, optimizer, 1, 8, compiled=compiled)
            optimizer.lr /= 2
            model.unfreeze()
        return snapshot(optimizer)

    np.testing.assert_allclose(train(True, False, True), train(False, False, False), atol=1e-9)


def spoiled(array, value, row=29):
    array = np.array(array, dtype=float)
    array[row] = value
    return array


FAILURES = {
    "log": (spoiled(abs(X), -1), NUMBERS, lambda m: lambda x: m(x)[0] + x[0].log(), losses.mse),
    "class": (X, spoiled(CLASSES, 3), lambda m: m, losses.cross_entropy),
    "first row": (X, spoiled(CLASSES, -1, row=0), lambda m: m, losses.cross_entropy),
    "hinge": (X, spoiled(np.sign(NUMBERS), 0), lambda m: lambda x: m(x)[0], losses.hinge),
    "shape": (X[:, :4], CLASSES, lambda m: m, losses.cross_entropy),
    "divergence": (X * 1e3, NUMBERS, lambda m: lambda x: m(x)[0], losses.mse),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_gives_the_eager_error_and_leaves_the_same_weights(name, runner):
    inputs, targets, wrap, loss = FAILURES[name]
    messages, states = [], []
    for compiled in (False, True):
        random.seed(1)
        model = nn.MLP(5, [3])
        optimizer = OPTIMIZERS["momentum"](model.parameters())
        with pytest.raises(DivergenceError if name == "divergence" else ValueError) as error:
            quiet_fit(
                wrap(model), inputs, targets, loss, optimizer, 50, 10, False, compiled=compiled
            )
        messages.append(str(error.value))
        states.append(snapshot(optimizer))
    assert messages[0] == messages[1]
    assert "smaller learning rate" in messages[1] if name == "divergence" else "row" in messages[1]
    np.testing.assert_allclose(states[1], states[0], rtol=1e-9)


def test_predict_names_the_failing_row():
    with pytest.raises(ValueError, match=r"row 29: log\(\)"):
        predict(lambda x: x[0].log(), spoiled(abs(X), -1), compiled=True)


@pytest.mark.parametrize("rows, batch_size", [(64, 16), (2_000_000, 16), (2_000_000, 500_000)])
@pytest.mark.quick_cases(3)
def test_ctrl_c_leaves_a_whole_step(rows, batch_size, monkeypatch, runner):
    """Each step adds exactly 1 to every weight, so a torn step would show."""
    weights = [Value(0.0) for _ in range(2000)]
    optimizer = optim.SGD(weights, lr=1.0, momentum=1e-300)
    load = backends.Learner.load

    def load_and_set_alarm(self):
        load(self)
        threading.Timer(0.15, _thread.interrupt_main).start()

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores Ctrl-C
    monkeypatch.setattr(backends.Learner, "load", load_and_set_alarm)
    with pytest.raises(KeyboardInterrupt):
        quiet_fit(
            lambda x: dot(weights, [x] * len(weights)), np.ones(rows), None, lambda y, _: -y,
            optimizer, 10**9, batch_size, shuffle=False, compiled=True,
        )  # fmt: skip
    (steps,) = {w.data for w in weights}
    assert steps == pytest.approx(round(steps))
    assert optimizer.state == [(pytest.approx(-1.0 if steps else 0.0),)] * len(weights)


@pytest.mark.quick_cases(1)
def test_memory_does_not_grow_with_the_batch(runner):
    def peak(rows):
        model, inputs, targets = nn.MLP(5, [100, 1]), np.ones((rows, 5)), np.ones(rows)
        tracemalloc.start()
        quiet_fit(model, inputs, targets, epochs=1, batch_size=None, compiled=True)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(10)
    copy, order = 6 * 8, 32  # bytes for each row; its graph would take 2,000
    assert peak(100_000) - peak(1000) < 100_000 * (copy + order)


@pytest.mark.slow
def test_a_processor_without_vector_extensions_gives_the_same_answers(tmp_path):
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    chosen = "reference_rows or last_few_bits or training_agrees or unusual_models"
    command = [sys.executable, "-m", "pytest", "-q", str(Path(__file__).parent), "-k", chosen]
    command += ["-m", "slow or not slow"]
    done = subprocess.run(command, env=os.environ | plain, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
