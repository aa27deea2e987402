"""The Train view's single steps, against `fit` and `predict`."""

import copy

import numpy as np
from playground_glue.train.stepper import Probe, Stepper
from pytest import approx

import micrograd
from micrograd import losses, nn, optim
from micrograd.training.data import read_examples

X = np.random.default_rng(0).normal(size=(12, 3))
Y = X @ [2.0, -3.0, 0.5]


def weights(model):
    return [p.data for p in model.parameters()]


def test_a_stepper_takes_the_steps_of_fit():
    model = nn.MLP(3, [2, 1], "tanh")
    twin, examples = copy.deepcopy(model), read_examples(X, Y)
    history = micrograd.fit(twin, X, Y, epochs=1, batch_size=6, shuffle=False, progress=False)
    stepper = Stepper(model, losses.mse, optimizer := optim.SGD(model.parameters()), examples, 6)
    probe = Probe(lambda x: [model(x), x[0].log()], read_examples(abs(X), None), model=model)
    optimizer.lr = 0.01
    with stepper.running() as step:
        assert (step(range(6)) + step(range(6, 12))) / 2 == approx(history.loss[0])
    assert weights(model) == approx(weights(twin))
    outputs = micrograd.predict(twin, X)
    assert stepper.steps == 2
    assert probe(X)[:, 0] == approx(np.where(X[:, 0] > 0, outputs, np.nan), nan_ok=True)
