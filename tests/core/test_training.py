"""`fit` and `predict`, on the eager engine."""

import copy
import math

import numpy as np
import pytest
from pytest import approx

from micrograd import DivergenceError, Value, fit, losses, nn, optim, predict

X = np.random.default_rng(0).normal(size=(10, 2))
Y = X @ [2.0, -3.0] + 0.5


def train(model, *data, **options):
    return fit(model, *(data or (X, Y)), progress=False, **options)


def weights(model):
    return [p.data for p in model.parameters()]


def test_it_finds_the_line():
    model = nn.MLP(2, [1])
    history = train(model, optimizer=optim.SGD(model.parameters(), 0.2), epochs=80, batch_size=5)
    assert weights(model) == approx([2, -3, 0.5], abs=1e-6)
    assert (len(history.loss), history.val_loss, history.reason) == (80, [], "max_epochs")


def test_it_is_mini_batch_descent_with_a_smaller_last_batch():
    model = nn.MLP(2, [1])
    w, inputs = np.array(weights(model)), np.c_[X, np.ones(10)]
    history = train(model, epochs=3, batch_size=4, shuffle=False, validation=(X[:3], Y[:3]))
    for epoch in range(3):
        total = 0
        for rows in (slice(0, 4), slice(4, 8), slice(8, 10)):
            error = inputs[rows] @ w - Y[rows]
            total += error @ error
            w = w - 0.01 * 2 * error @ inputs[rows] / len(error)
        assert history.loss[epoch] == approx(total / 10, rel=1e-12)
        assert history.val_loss[epoch] == approx(np.mean((inputs[:3] @ w - Y[:3]) ** 2), rel=1e-12)
    assert weights(model) == approx(w, rel=1e-12)


def test_it_equals_the_loop_written_by_hand_and_can_be_resumed():
    model = nn.MLP(2, [3, 1], activation="tanh")
    twin = copy.deepcopy(model)
    optimizer = optim.Adam(model.parameters(), lr=0.05)
    for _ in range(2):
        train(model, optimizer=optimizer, epochs=2, batch_size=None)
    optimizer = optim.Adam(twin.parameters(), lr=0.05)
    for _ in range(4):
        optimizer.zero_grad()
        (sum(losses.mse(twin(x), y) for x, y in zip(X, Y)) / 10).backward()
        optimizer.step()
    assert weights(model) == approx(weights(twin), rel=1e-10)


def test_each_epoch_visits_every_row_in_a_new_seeded_order():
    def visits(seed):
        seen = []

        def loss(output, target):
            seen.append(target)
            return output * 0

        train(nn.MLP(2, [1]), X, range(10), loss=loss, epochs=2, batch_size=3, seed=seed)
        return seen[-20:-10], seen[-10:]

    first, second = visits(1)
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second
    assert visits(1) == (first, second) != visits(2)


def test_it_stops_once_the_loss_changes_by_less_than_tol():
    history = train(nn.MLP(2, [1]), epochs=1000, batch_size=2, shuffle=False, tol=0.05)
    changes = np.abs(np.diff(history.loss))
    assert history.reason == "converged"
    assert changes[-1] < 0.05 <= changes[:-1].min()


def test_a_plain_function_and_a_loss_with_no_target():
    centre = Value(0)

    def loss(distance, target):
        assert target is None
        return distance**2

    optimizer = optim.SGD([centre], lr=0.5)
    train(lambda x: x - centre, [1, 2, 6], None, loss=loss, optimizer=optimizer, epochs=1)
    assert centre.data == approx(3)


def test_frozen_parameters_stay():
    model = nn.MLP(2, [1])
    model.parameters()[0].requires_grad = False
    before = weights(model)
    train(model, epochs=1)
    assert [a == b for a, b in zip(before, weights(model))] == [True, False, False]


def test_the_progress_bar_can_be_turned_off(capsys):
    fit(nn.MLP(2, [1]), X, Y, epochs=2, validation=(X, Y))
    shown = capsys.readouterr().err
    assert "2/2" in shown and "val_loss=" in shown
    train(nn.MLP(2, [1]), epochs=2)
    assert capsys.readouterr() == ("", "")


def test_predict_shapes_and_values():
    model = nn.MLP(2, [3])
    assert predict(model, X).tolist() == [[y.data for y in model(x)] for x in X]
    assert predict(nn.MLP(2, [1]), X).shape == predict(lambda x: [x[0]], X).shape == (10,)
    assert predict(model, X[:1]).shape == (1, 3)
    assert predict(lambda image: image, np.ones((5, 1, 2, 3))).shape == (5, 1, 2, 3)


# Runs that go wrong


def test_an_error_from_the_model_or_the_loss_names_the_row():
    classes = [0, 1] * 5
    wrong = [*classes[:7], 5, 0, 1]
    with pytest.raises(ValueError, match="^row 7: cross_entropy got class 5"):
        train(nn.MLP(2, [2]), X, wrong, loss=losses.cross_entropy)
    with pytest.raises(ValueError, match="^validation row 7: cross_entropy got class 5"):
        train(nn.MLP(2, [2]), X, classes, loss=losses.cross_entropy, validation=(X, wrong))
    with pytest.raises(ValueError, match="^row 0: Expected 3 inputs"):
        predict(nn.MLP(3, [1]), X)


def test_an_error_that_carries_data_keeps_it_and_notes_the_row():
    with pytest.raises(KeyError) as caught:
        predict(lambda x: {1: 0.5}[int(x)], [1, 4])
    assert (caught.value.args, caught.value.__notes__) == ((4,), ["row 1"])


def after_one_step(model):
    twin = copy.deepcopy(model)
    optimizer = optim.Adam(twin.parameters(), lr=0.1)
    train(twin, X[:4], Y[:4], optimizer=optimizer, epochs=1, batch_size=4, shuffle=False)
    return weights(twin), optimizer.state


@pytest.mark.parametrize("kind", [RuntimeError, KeyboardInterrupt])
def test_a_failure_in_mid_batch_leaves_the_last_whole_step(kind):
    def loss(output, target):
        if target == Y[6]:
            raise kind
        return losses.mse(output, target)

    model = nn.MLP(2, [1])
    expected, optimizer = after_one_step(model), optim.Adam(model.parameters(), lr=0.1)
    with pytest.raises(kind):
        train(model, loss=loss, optimizer=optimizer, batch_size=4, shuffle=False)
    assert (weights(model), optimizer.state) == expected


def test_ctrl_c_in_mid_update_leaves_the_last_whole_step():
    class Interrupted(optim.Adam):
        updates = 0

        def rule(self, *arguments):
            self.updates += 1
            if self.updates == 5:  # the second of three weights, in the second step
                raise KeyboardInterrupt
            return optim.Adam.rule(*arguments)

    model = nn.MLP(2, [1])
    expected, optimizer = after_one_step(model), Interrupted(model.parameters(), lr=0.1)
    with pytest.raises(KeyboardInterrupt):
        train(model, optimizer=optimizer, batch_size=4, shuffle=False)
    assert (weights(model), optimizer.state) == expected


@pytest.mark.parametrize(
    "loss",
    [
        losses.mse,
        lambda y, t: (y - t) * (y - t),
        lambda y, t: (y - t).exp() + (t - y).exp(),
        lambda y, t: (y - y.detach()).sqrt(),  # a finite loss with an infinite gradient
    ],
)
@pytest.mark.parametrize("validation", [None, (X, Y)], ids=["alone", "validated"])
def test_divergence_says_so_and_keeps_the_last_finite_step(loss, validation):
    class Recorded(optim.SGD):
        def step(self):
            super().step()
            trail.append(weights(model))

    model = nn.MLP(2, [1])
    trail, optimizer = [weights(model)], Recorded(model.parameters(), lr=1e6)
    with pytest.raises(DivergenceError, match="diverged.*smaller learning rate than 1e"):
        train(model, loss=loss, optimizer=optimizer, epochs=500, validation=validation)
    assert weights(model) == [w for w in trail if all(map(math.isfinite, w))][-1]


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"epochs": -1}, ValueError, "epochs"),
        ({"batch_size": 0}, ValueError, "batch_size"),
        ({"tol": -1}, ValueError, "tol"),
        ({"validation": X}, ValueError, "a pair"),
        ({"optimizer": "adam"}, TypeError, "optim.SGD"),
        ({"optimizer": optim.SGD([Value(1)])}, ValueError, "none of this model's parameters"),
        ({"loss": lambda y, t: (y.data - t) ** 2}, TypeError, "must return one Value"),
    ],
)
def test_bad_arguments(options, kind, words):
    with pytest.raises(kind, match=words):
        train(nn.MLP(2, [1]), **options)
