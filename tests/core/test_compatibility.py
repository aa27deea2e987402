"""Programs written for Karpathy's micrograd run unchanged."""

import math
import random

import pytest
from pytest import approx
from sklearn.datasets import make_moons

from micrograd import no_grad
from micrograd.engine import Value
from micrograd.nn import MLP, Layer, Module, Neuron


def sinh(x, keywords=False):
    number = math.sinh(x.data)
    # The name is that of another operation: a rule must never be looked up by its text.
    out = Value(number, _children={x}, _op="tanh") if keywords else Value(number, (x,), "tanh")

    def push_gradient():
        x.grad += math.cosh(x.data) * out.grad

    out._backward = push_gradient
    return out


class WithSinh(Value):
    sinh = sinh


@pytest.mark.parametrize("keywords", [False, True])
def test_a_closure_is_honoured_between_built_in_operations(keywords):
    x = Value(0.5)
    y = sinh(2 * x, keywords) * 3
    y.backward()
    assert x.grad == approx(6 * math.cosh(1))
    y.backward()
    assert x.grad == approx(12 * math.cosh(1))


def test_methods_patched_on_or_added_by_a_subclass(monkeypatch):
    x = WithSinh(1)
    (x.sinh() + x).backward()
    assert x.grad == approx(math.cosh(1) + 1)

    monkeypatch.setattr(Value, "tanh", sinh)
    x = Value(1)
    (x * 1).tanh().backward()
    assert x.grad == approx(math.cosh(1))


def test_a_closure_replaces_a_built_in_rule():
    x = Value(-1)
    y = x.relu()
    y._backward = lambda: setattr(x, "grad", x.grad + y.grad)  # straight through
    (y * 5).backward()
    assert x.grad == 5


def test_a_closure_on_a_leaf_runs_once_its_gradient_is_complete():
    x, seen = Value(3), []
    x._backward = lambda: seen.append(x.grad)
    (x * x + x).backward()
    assert seen == [7]


def test_no_grad_cuts_hand_written_nodes_too():
    x = Value(1)
    with no_grad():
        cut = sinh(x)
    (cut + x).backward()
    assert x.grad == 1


def test_backward_by_hand_one_node_at_a_time():
    a, b = Value(2), Value(-3)
    product = a * b
    y = product + a
    y.grad = 1.0
    y._backward()
    assert (product.grad, a.grad, b.grad) == (1, 1, 0)
    for node in (product, a, b):
        node._backward()
    assert (a.grad, b.grad) == (-2, 2)


def test_the_attributes_that_programs_read_and_write():
    a, b = Value(2), Value(3)
    y = a * b
    assert (set(y._prev), y._op, y.grad) == ({a, b}, "*", 0)
    assert (list(a._prev), a._op, a.grad) == ([], "", 0)
    a.grad, a.m, a.label = 0, 0.5, "a"
    y.backward()
    assert (a.grad, a.m, a.label) == (3, 0.5, "a")


def test_default_networks_draw_uniform_weights_in_order_with_zero_biases():
    random.seed(5)
    model = MLP(2, [2, 1])
    random.seed(5)
    expected = [x for _ in range(3) for x in (random.uniform(-1, 1), random.uniform(-1, 1), 0)]
    assert [p.data for p in model.parameters()] == expected
    neurons = [neuron for layer in model.layers for neuron in layer.neurons]
    assert model.parameters() == [p for neuron in neurons for p in (*neuron.w, neuron.b)]
    assert [neuron.nonlin for neuron in neurons] == [True, True, False]


def test_nonlin_chooses_between_relu_and_nothing():
    neurons = [Neuron(1), Neuron(1, False), *Layer(1, 1, nonlin=False).neurons]
    for neuron in neurons:
        neuron.w, neuron.b = [Value(2)], Value(1)
    assert [neuron([-3]).data for neuron in neurons] == [0, -5, -5]


def test_a_module_with_its_own_parameters_method_and_no_super_init():
    class Line(Module):
        def __init__(self):
            self.slope, self.hidden = Value(2), Value(1)

        def __call__(self, x):
            return self.slope * x + self.hidden

        def parameters(self):
            return [self.slope]

    line = Line()
    line(3).backward()
    line.zero_grad()
    assert (line.slope.grad, line.hidden.grad) == (0, 1)


PUBLISHED_LOSSES = {0: 0.8958441028683222, 1: 1.7235905336972022, 99: 0.010978370135492717}


@pytest.mark.slow
def test_the_published_moons_losses():
    random.seed(1337)
    X, y = make_moons(100, noise=0.1, random_state=1337)
    model, found = MLP(2, [16, 16, 1]), {}
    for step in range(100):
        scores = [model([Value(a), Value(b)]) for a, b in X]
        margins = [(1 - label * score).relu() for label, score in zip(2 * y - 1, scores)]
        loss = sum(margins) / 100 + 1e-4 * sum(p * p for p in model.parameters())
        model.zero_grad()
        loss.backward()
        for p in model.parameters():
            p.data -= (1 - 0.9 * step / 100) * p.grad
        found[step] = loss.data
    assert {step: found[step] for step in PUBLISHED_LOSSES} == approx(PUBLISHED_LOSSES, rel=1e-12)


def test_a_star_import_gives_every_name_that_the_original_gives():
    names = {}
    exec("from micrograd.nn import *", names)
    assert names["Value"] is Value and names["random"] is random
    assert {"Module", "Neuron", "Layer", "MLP"} <= set(names)
