"""From one seed, noise gives the same run in either mode."""

import random

import numpy as np
import pytest
import scipy.stats

from micrograd import Value, batched, fit, jit, losses, nn, noise, optim, predict
from micrograd.compiler import executable
from micrograd.training import compiled as compiled_training

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(23, 3)), RNG.normal(size=23)


@pytest.fixture(params=[2**18, 40], ids=["at once", "in pieces"])
def pieces(request, monkeypatch):
    for module in executable, compiled_training:
        monkeypatch.setattr(module, "NUMBERS_AT_A_TIME", request.param)


@pytest.mark.parametrize("draw, law", [(noise.uniform, "uniform"), (noise.normal, "norm")])
def test_draws_are_constants_with_the_right_distribution(draw, law, pieces):
    assert not (draw().requires_grad or draw()._prev)
    samples = []
    for compiled in False, True:
        random.seed(1)
        samples.append(predict(lambda _: draw(), np.zeros(2000), compiled))
    np.testing.assert_allclose(*samples, atol=1e-12)
    assert scipy.stats.kstest(samples[0], law).pvalue > 0.01


@pytest.mark.parametrize("batch_size", [1, 5, None])
def test_fit_takes_the_same_steps(batch_size, pieces):
    def run(compiled):
        random.seed(1)
        model = nn.Sequential(
            nn.Linear(3, 4),
            nn.Dropout(0.3),
            lambda h: [v + noise.normal() for v in h],
            nn.Linear(4, 1),
        )
        optimizer = optim.Adam(model.parameters(), 0.05)
        history = fit(
            model, X, Y, losses.mse, optimizer, 3, batch_size, validation=(X[:5], Y[:5]),
            progress=False, compiled=compiled,
        )  # fmt: skip
        weights = [p.data for p in model.parameters()]
        return [*history.loss, *history.val_loss, *weights, random.random()]

    assert run(True) == pytest.approx(run(False), rel=1e-9)


def test_an_error_comes_from_the_same_draw(pieces):
    def message(run):
        random.seed(2)
        with pytest.raises(ValueError, match="log") as error:
            run()
        return str(error.value)

    w, rows = Value(1.0), np.ones(200)

    def model(x):
        return w * (noise.uniform() - 0.02).log()

    expected = message(lambda: predict(model, rows))
    assert message(lambda: predict(model, rows, compiled=True)) == expected
    assert message(lambda: batched(model)(rows)) == expected
    options = {"optimizer": optim.SGD([w]), "shuffle": False, "progress": False}
    assert message(lambda: fit(model, rows, rows, compiled=True, **options)) == expected


def test_batched_and_jit_draw_as_the_plain_function_does(pieces):
    w, rows = Value(2.0), [[1], [2, 3], [4], [5, 6]]

    def f(x):
        return sum(w * xi * noise.normal() for xi in x)

    def draws(mean, one):
        random.seed(3)
        return [mean(rows).data, mean(X).data, one([1]), one([1]), random.random()]

    plain = draws(lambda data: sum(map(f, data)) / len(data), lambda x: f(x).data)
    assert draws(batched(f), jit(f)) == pytest.approx(plain)


def test_one_jacobian_has_one_draw():
    ((a, _), (_, b)) = jit(lambda p: p * noise.uniform()).jacobian(np.ones(2))
    assert 0 < a == b < 1
