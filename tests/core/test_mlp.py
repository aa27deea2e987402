"""Module, Neuron, Layer and MLP."""

import math
import pickle
import random
import sys
from collections import deque
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

from micrograd import Value, grad, nn, no_grad
from micrograd._support.arguments import ACTIVATIONS
from micrograd.nn.module import in_mode, submodules

FORMULAS = {
    "relu": lambda z: np.maximum(z, 0),
    "tanh": np.tanh,
    "sigmoid": special.expit,
    "leaky_relu": lambda z: np.where(z > 0, z, 0.01 * z),
    "gelu": lambda z: z * stats.norm.cdf(z),
    "softplus": lambda z: np.logaddexp(z, 0),
    "linear": lambda z: z,
}


def weights(layer):
    return np.array([[w.data for w in neuron.w] for neuron in layer.neurons])


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_an_mlp_is_its_matrix_formula_with_a_linear_last_layer(activation):
    model, x = nn.MLP(3, [5, 2], activation=activation), np.array([0.5, -1.0, 2.0])
    for layer in model.layers:
        for neuron in layer.neurons:
            neuron.b.data = 0.25
    hidden, last = map(weights, model.layers)
    expected = last @ FORMULAS[activation](hidden @ x + 0.25) + 0.25
    assert [y.data for y in model(x)] == approx(expected)


@pytest.mark.parametrize(
    ("init", "distribution"),
    [
        ("uniform", stats.uniform(-1, 2)),
        ("he", stats.norm(0, math.sqrt(2 / 100))),
        ("xavier", stats.uniform(-0.2, 0.4)),
    ],
)
def test_initial_weights_follow_their_distribution(init, distribution):
    (layer,) = nn.MLP(100, [50], init=init).layers
    assert stats.kstest(weights(layer).ravel(), distribution.cdf).pvalue > 0.01
    assert {neuron.b.data for neuron in layer.neurons} == {0}


def test_the_same_seed_gives_the_same_weights():
    def drawn(seed):
        random.seed(seed)
        return [p.data for p in nn.MLP(2, [3, 1], init="he").parameters()]

    assert drawn(1) == drawn(1) != drawn(2)


@pytest.mark.parametrize("sizes", [[1, 1], (2, 1), np.array([2, 1]), iter([1, 3, 1])], ids=type)
def test_any_sequence_of_sizes_and_layers_of_one(sizes):
    assert isinstance(nn.MLP(2, sizes)([1, 2]), Value)


@pytest.mark.parametrize("make", [nn.Neuron, lambda n: nn.Layer(n, 1), lambda n: nn.MLP(n, [3, 1])])
def test_inputs_come_in_any_form(make):
    model = make(1)
    forms = [2, [2], (2,), Value(2), [Value(2)], np.array([2], np.uint8), pd.Series([2], ["a"])]
    assert len({model(x).data for x in forms}) == 1


def test_a_neuron_with_a_thousand_inputs():
    neuron = nn.Neuron(1000, nonlin=False)
    neuron(range(1000)).backward()
    assert [w.grad for w in neuron.w] == list(range(1000))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: nn.Neuron(3)([1]), "Expected 3 inputs.*got 1"),
        (lambda: nn.MLP(2, [2])([1, 2, 3]), "Expected 2 inputs.*got 3"),
        (lambda: nn.MLP(2, [1], activation="swish"), "one of relu, tanh.*got 'swish'"),
        (lambda: nn.MLP(2, [1], init="zeros"), "one of uniform, he, xavier.*got 'zeros'"),
        (lambda: nn.Neuron(2, "tanh"), "activation='tanh'"),
        (lambda: nn.Neuron(0), "at least 1, got 0"),
        (lambda: nn.Layer(2, 0), "at least 1, got 0"),
        (lambda: nn.MLP(2, []), "layers.*got 0"),
        (lambda: nn.MLP(2, [2.5]), "whole number.*got 2.5"),
    ],
)
def test_errors_say_what_was_expected_and_what_came(call, words):
    with pytest.raises(ValueError, match=words):
        call()


@pytest.mark.parametrize(
    ("batch", "words"),
    [
        ([[1, 2], [3, 4]], "one example.*predict"),
        (np.ones((5, 2)), "one example.*predict"),
        (pd.DataFrame([[5, 6]]), "got a table"),
    ],
)
def test_a_batch_is_not_taken_for_an_example(batch, words):
    with pytest.raises(TypeError, match=words):
        nn.MLP(2, [1])(batch)


@dataclass(slots=True)
class Gate:
    weight: Value


def test_parameters_are_found_wherever_they_are_kept():
    model = nn.Module()
    model.bare = Value(0)
    model.nested = [(Value(1),), {"key": deque([Value(2)])}]
    model.array = np.array([[Value(3), Value(4)]])
    model.gate = Gate(Value(5))
    model.space = SimpleNamespace(frozen=Value(6, requires_grad=False))
    model.neuron = nn.Neuron(1)
    model.other = ["text", None, 1.5, np.ones(3), nn.Neuron, Gate, pd.DataFrame([[1]]), len]
    names, found = zip(*model.named_parameters())
    assert names == (
        *("bare", "nested.0.0", "nested.1.key.0", "array.0.0", "array.0.1"),
        *("gate.weight", "space.frozen", "neuron.w.0", "neuron.b"),
    )
    assert list(found) == model.parameters()
    assert [p.data for p in found[:7]] == list(range(7))


def test_shared_parameters_count_once_and_cycles_end():
    model = nn.Module()
    model.first = model.second = nn.Neuron(2)
    model.tied, model.first.owner = model.first.w[0], model
    assert model.parameters() == [*model.first.w, model.first.b]


def test_a_computed_value_is_never_a_parameter():
    model = nn.Module()
    model.w = Value(1)
    model.inner, model.detached = model.w * Value(2), model.w.detach()
    with no_grad():
        model.forgotten = model.w * 2
    assert model.parameters() == [model.w]


def test_zero_grad():
    model = nn.MLP(2, [2, 1], activation="tanh")
    model([1, 2]).backward()
    assert all(p.grad for p in model.parameters())
    model.zero_grad()
    assert not any(p.grad for p in model.parameters())


def test_modes_reach_every_module_and_come_back():
    model = nn.Sequential(nn.MLP(1, [1]), lambda x: x)
    model.table = {"inner": [nn.ReLU()], "owner": model}
    modules = submodules([model, len])
    assert " ".join(type(m).__name__ for m in modules) == "Sequential MLP Layer Neuron ReLU"
    assert all(m.training for m in modules)
    assert model.eval() is model and not any(m.training for m in modules)
    model[0].train()
    with pytest.raises(KeyError), in_mode(model, training=True):
        assert all(m.training for m in modules)
        raise KeyError
    assert [m.training for m in modules] == [False, True, True, True, False]
    with pytest.raises(TypeError, match="fit"):
        model.train([[1.0]])


class Opaque(Value):
    """Stands for a row of data or a traced Value, whose == and hash are not identity."""

    __hash__ = None

    def __eq__(self, other):
        raise AssertionError("compared")


def test_nothing_but_backward_hashes_or_compares_a_value():
    model = nn.Neuron(1, nonlin=False)
    model.seen = x = Opaque(3.0)
    y = model([x]) * x
    assert len(model.parameters()) == len(model.named_parameters()) == 3
    assert grad(y, [model.w[0], x])[0].data == 9
    assert pickle.loads(pickle.dumps(y)).data == y.data


def test_a_neurons_life_enters_few_files():
    entered = set()
    sys.setprofile(lambda frame, *_: entered.add(frame.f_globals["__name__"]))
    try:
        nn.Neuron(2)([1.0, 2.0]).backward()
    finally:
        sys.setprofile(None)
    assert len({name for name in entered if name.startswith("micrograd")}) <= 8
