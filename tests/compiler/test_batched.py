"""`batched` gives the numbers and errors of the loop it replaces."""

import copy
import pickle
import random

import numpy as np
import pytest

from micrograd import (
    TraceError,
    Value,
    backprop,
    batched,
    dot,
    fit,
    grad,
    gradcheck,
    losses,
    nn,
    no_grad,
)

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(21, 3)), RNG.integers(2, size=21)


def by_hand(f):
    return lambda *data: sum(f(*row) for row in zip(*data)) / len(data[0])


def outcome(mean, f, data, params):
    random.seed(1)
    for p in params:
        p.grad = 0.0
    loss = (mean(f)(*data) + 0.1 * dot(params, params)).tanh()
    loss.backward()
    return [loss.data, *(p.grad for p in params), random.random()]


def assert_same(f, data, params):
    assert outcome(batched, f, data, params) == pytest.approx(outcome(by_hand, f, data, params))


@pytest.mark.parametrize("rows", [1, 2, 21])
@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist])
def test_it_is_the_mean_and_joins_other_values(rows, form):
    model = nn.MLP(3, [5, 2], "tanh")
    model.layers[0].neurons[0].freeze()
    data = form(X[:rows]), form(Y[:rows]), form(X[:rows, 0])
    assert_same(lambda x, t, k: k * losses.cross_entropy(model(x), t), data, model.parameters())


def test_its_inputs_are_the_parameters_that_were_used():
    model = nn.MLP(3, [2, 1])
    loss = batched(lambda x: sum(model.layers[0](x)))(X)
    assert set(loss._prev) == set(model.layers[0].parameters())
    assert backprop(loss).grad(model.layers[0].neurons[0].b) >= 0
    assert batched(lambda x: x[0])(X).data == pytest.approx(X[:, 0].mean())


def test_rows_of_different_lengths_share_one_call():
    table, cell = nn.Embedding(4, 2), nn.GRU(2, 2)
    words = [RNG.integers(4, size=n).tolist() for n in (3, 1, 3, 2, 1, 3, 3)]
    goals = [RNG.normal(size=n) for n in (1, 2, 1, 1, 1, 2, 1)]

    def score(word, goal):
        return dot(cell(table(word))[0][-1][: len(goal)], goal)

    assert_same(score, (words, goals), table.parameters() + cell.parameters())
    with pytest.raises(ValueError, match=r"ragged.*batched\(\)"):
        fit(table, words, [0] * 7)


def test_a_result_made_beforehand_passes_the_gradient_on():
    log_scale = Value(0.3)
    mean = batched(lambda x: x[0] * scale)
    for _ in range(2):
        scale, log_scale.grad = log_scale.exp(), 0.0
        mean(X).backward()
        assert log_scale.grad == pytest.approx(X[:, 0].mean() * scale.data)
        log_scale.data += 1


def test_a_training_loop_takes_eager_steps():
    def train(mean):
        random.seed(0)
        model = nn.MLP(3, [4, 1])
        mean_loss = mean(lambda x, t: losses.hinge(model(x), 2 * t - 1))
        for step in range(5):
            loss = mean_loss(X[step:], Y[step:])
            model.zero_grad()
            loss.backward()
            for p in model.parameters():
                p.data -= 0.1 * max(-0.2, min(0.2, p.grad))
        return [p.data for p in model.parameters()]

    assert train(batched) == pytest.approx(train(by_hand))


def test_each_result_keeps_its_own_gradient():
    w = Value(1.0)
    mean = batched(lambda x: w * w * x)
    first, second = mean([1]), mean([10])
    w.data = 5.0
    (first + second).backward()
    assert w.grad == 22


def test_the_error_is_that_of_the_first_bad_row():
    w = Value(1.0)
    mean = batched(lambda x: (w * sum(x)).log())
    with pytest.raises(ValueError, match=r"^row 2: log\(\) needs a positive number, got -3"):
        mean([[1], [1, 1], [-1, -2], [-5]])
    assert mean([[1]]).data == 0


@pytest.mark.parametrize(
    "data, kind, words",
    [
        ([[[Value(1.0)]]], ValueError, "row 0.* takes a gradient"),
        ([X, Y[:3]], ValueError, "argument 1 has 21 rows but argument 2 has 3"),
        ([[]], ValueError, "no rows"),
        ([X, 3], TypeError, "argument 2 must be a list"),
        ([], TypeError, "needs data"),
        ([X], TypeError, "one number for each row, got 3"),
    ],
)
def test_bad_input_is_named(data, kind, words):
    with pytest.raises(kind, match=words):
        batched(lambda x, *_: x)(*data)


def test_first_derivatives_work_and_higher_ones_are_refused_by_name():
    w = Value(2.0)
    mean = batched(lambda x: x * w**3)
    (slope,) = grad(mean([1, 3]), [w])
    assert slope.data == 24
    for differentiate in (lambda: grad(slope, [w]), slope.backward):
        with pytest.raises(NotImplementedError, match="batched"):
            differentiate()
    assert gradcheck(lambda _: mean([1, 3]), [w])
    assert batched(lambda x: grad(grad(x**3 * w, [x])[0], [x])[0])([1, 3]).data == 24


def test_no_grad_now_does_not_spoil_later_calls():
    w = Value(2.0)
    mean = batched(lambda x: w * x)
    with no_grad():
        assert not mean([3]).requires_grad
    mean([3]).backward()
    assert w.grad == 3


def test_the_function_and_its_result_can_be_copied():
    mean = batched(nn.MLP(3, [1]))
    loss = mean(X)
    assert pickle.loads(pickle.dumps(mean))(X).data == loss.data
    for twin in pickle.loads(pickle.dumps(loss)), copy.deepcopy(loss):
        twin.backward()
        assert twin._prev[-1].grad == pytest.approx(1)


def test_it_works_on_a_method_and_takes_keywords():
    class Line(nn.Module):
        def __init__(self, w):
            self.w = Value(w)

        @batched
        def error(self, x, t, *, weight=1):
            return weight * (self.w * x - t) ** 2

    one, two = Line(1.0), Line(2.0)
    assert (one.error([1, 2], [1, 2]).data, two.error(t=[0, 0], x=[1, 2]).data) == (0, 10)
    assert two.error([1, 2], [0, 0], weight=[1, 0]).data == 2
    with pytest.raises(ValueError, match="argument weight has 1"):
        two.error([1, 2], [0, 0], weight=[1])


def test_the_short_backward_pass_does_all_that_the_engines_does():
    w, held, heard = Value(2.0), Value(3.0), []
    mean = batched(lambda x: w * held * x)
    loss = mean([1, 3])
    held.requires_grad = False
    loss.backward()
    loss.backward()
    assert (loss.grad, w.grad, held.grad) == (1, 12, 0)
    w._backward = lambda: heard.append(w.grad)
    loss.backward()
    assert heard == [18]


@pytest.mark.parametrize(
    "calls", [[[0, 1]], [[0]], [[1.0, 2.0], [1, 2]], [[1.0, 5.0, 0.0, 2.0, 3]]]
)
def test_a_branch_on_the_type_of_a_number_is_never_replayed_wrongly(calls):
    w = Value(1.0)
    mean = batched(lambda t: w * (2 * t if isinstance(t, int) else t))
    for data in calls[:-1]:
        assert mean(data).data == np.mean(data)
    with pytest.raises(TraceError):
        mean(calls[-1])
