"""A weight that would be neither trained nor saved is refused, and an activation is not."""

import copy
import pickle

import numpy as np
import pytest

from micrograd import Value, fit, jit, nn, optim, predict, save, to_values
from micrograd.errors import TraceError

R, X, Y = np.array([0.5, -1.0]), [[1.0, 2.0], [3.0, 1.0]], [1.0, 0.0]


class Scaled(nn.Module):
    def __init__(self, make):
        self.b = Value(0.1)
        self.W = make(self)

    def __call__(self, x):
        return self.W[0] * x[0] + self.W[1] * x[1] + self.b


@pytest.mark.parametrize(
    "make",
    [
        lambda _: to_values(R) * 0.01,
        lambda _: [Value(0.5), -Value(0.5)],
        lambda _: {0: Value(1.0) / 3, 1: Value(1.0)},
        lambda self: to_values(R) * self.b,
        lambda _: Plain(to_values(R) * 0.01),
    ],
)
def test_a_computed_weight_is_named_with_the_remedy(make, tmp_path):
    model = Scaled(make)
    optimizer = optim.SGD(model.parameters())
    for call in (
        model.state_dict,
        lambda: save(nn.Sequential(model), tmp_path / "m"),
        lambda: fit(model, X, Y),
        lambda: fit(model, X, Y, compiled=True),
        lambda: fit(lambda x: model(x).tanh(), X, Y, optimizer=optimizer),
    ):
        with pytest.raises(ValueError, match=r"Scaled\.W .* to_values\(r \* 0.01\)"):
            call()
    assert not list(tmp_path.iterdir())


class Plain:
    def __init__(self, weights):
        self.weights = weights

    def __getitem__(self, i):
        return self.weights[i]


def test_weights_in_a_plain_object_are_refused_unless_they_are_trained_or_frozen():
    model = Scaled(lambda _: Plain(to_values(R)))
    for call in model.state_dict, lambda: fit(nn.Sequential(model), X, Y):
        with pytest.raises(ValueError, match=r"Scaled\.W has weights .* nn\.Module"):
            call()
    optimizer = optim.SGD([model.b, model.W.weights])
    fit(model, X, Y, optimizer=optimizer, epochs=1, progress=False)
    assert model.W[0].data != R[0]
    for weights in (lambda _: to_values(R, requires_grad=False)), lambda self: [self.b] * 2:
        model.W = Plain(weights(model))
        assert list(model.state_dict()) == ["b"]


class Slotted:
    __slots__ = ("weights",)

    def __init__(self, weights):
        self.weights = weights


def chain_of(length):
    link = to_values(R)
    for _ in range(length):
        link = Plain(link)
    return link


@pytest.mark.parametrize(
    "hide", [lambda: {Value(1)}, lambda: Slotted(Value(1)), lambda: chain_of(2000)]
)
def test_a_weight_is_found_wherever_an_attribute_leads(hide):
    model = Scaled(lambda _: to_values(R))
    model.extra = hide()
    for call in model.state_dict, lambda: fit(model, X, Y), lambda: fit(model, X, Y, compiled=True):
        with pytest.raises(ValueError, match=r"Scaled\.extra has weights"):
            call()


@pytest.mark.parametrize("weight", [to_values(R), to_values(R) * 0.01, nn.Linear(1, 1)])
def test_a_weight_on_the_class_is_refused(weight):
    base = type("Base", (Scaled,), {"shared": weight, "rate": 0.1})
    model = nn.Sequential(type("Net", (base,), {})(lambda _: to_values(R)))
    for call in model.state_dict, lambda: fit(model, X, Y):
        with pytest.raises(ValueError, match=r"Base\.shared .* neither trained nor saved"):
            call()


class Remembers(nn.Module):
    def __init__(self):
        self.w, self.h, self.log, self.cache = Value(0.5), 0.0, [], Plain(None)

    def __call__(self, x):
        self.h = self.cache.weights = (self.w * (x[0] + self.h)).tanh()
        self.log.append(self.h)
        return self.h


def test_a_state_that_is_carried_from_call_to_call_is_legal():
    model = Remembers()
    model([Value(1.0)])
    for _ in range(2):
        before = model.w.data
        fit(model, X, Y, epochs=1, progress=False)
        assert model.state_dict() == {"w": model.w.data} != {"w": before}


class Keeps(nn.Module):
    def __init__(self):
        self.layer, self.log, self.hidden = nn.Linear(2, 2), [], None
        self.mask = [Value(1.0, requires_grad=False) * 2]

    def encode(self, x):
        self.hidden = self.layer(x)[0]
        return self.hidden

    def forward(self, x):
        self.doubled = [2 * xi for xi in x]
        self.log.append(self.encode(self.doubled))
        return self.log[-1]


def test_activations_are_legal_whatever_the_inputs_were():
    model = nn.Sequential(nn.Linear(2, 2), Keeps())
    for part in model, model[1]:
        model.outside = model([Value(1.0), Value(2.0)])
        assert sum(a.size for a in part.state_dict().values()) == len(part.parameters())
        assert fit(part, X, Y, epochs=1, progress=False).reason == "max_epochs"


class Reparametrised(nn.Module):
    def __init__(self):
        self.raw = to_values(R)
        self.W = self.raw * 2

    def __call__(self, x):
        return self.W @ x


def computed_in_init():
    return Reparametrised(), {}


def computed_in_a_closure():
    w = Value(1.0)
    doubled = w * 2
    return lambda x: doubled * x[0], {"optimizer": optim.SGD([w])}


def penalty_computed_once():
    model = nn.Linear(2, 1)
    penalty = sum(p * p for p in model.parameters())
    return model, {"loss": lambda out, t: (out[0] - t) ** 2 + penalty}


@pytest.mark.parametrize("make", [computed_in_init, computed_in_a_closure, penalty_computed_once])
@pytest.mark.parametrize("batch_size", [1, 32])
@pytest.mark.parametrize("compiled", [False, True])
def test_a_result_of_a_parameter_that_is_never_made_again_is_refused(make, batch_size, compiled):
    model, options = make()
    with pytest.raises(TraceError if compiled else ValueError, match="would go stale"):
        fit(model, X, Y, batch_size=batch_size, progress=False, compiled=compiled, **options)


def test_an_old_result_of_weights_that_do_not_move_is_legal():
    fixed, w = Value(1.0) * 2, Value(0.0)
    fit(lambda x: fixed * w * x, [1, 2], [6, 12], optimizer=optim.SGD([w], 0.03), progress=False)
    assert w.data == pytest.approx(3)


class Carries(nn.Module):
    def __init__(self):
        self.w, self.state = Value(0.5), 0.0

    def __call__(self, x):
        self.state = (self.w * 2 * x[0] + self.state).tanh()
        return self.state


@pytest.mark.parametrize("batch_size", [1, 32])
def test_a_state_that_each_example_hands_on_is_legal(batch_size):
    model = Carries()
    for _ in range(2):
        history = fit(model, X, Y, epochs=3, batch_size=batch_size, progress=False)
        assert history.reason == "max_epochs" and model.w.data != 0.5


class CarriesTwo(nn.Module):
    def __init__(self):
        self.w, self.states = Value(0.5), (0.0, 0.0)

    def __call__(self, x):
        self.states = self.states[1], (self.w * x[0] + 0.1 * sum(self.states)).tanh()
        return self.states[1]


class Cached(nn.Module):
    def __init__(self):
        self.raw, self.made_at = to_values(R), None

    def __call__(self, x):
        if self.made_at != (now := [p.data for p in self.raw]):
            self.made_at, self.W = now, self.raw * 2
        return self.W @ x


FOUR_ROWS, DIFFERENCES = [*X, [0.5, -1.0], [2.0, 2.0]], [-1.0, 2.0, 1.5, 0.0]


@pytest.mark.parametrize("batch_size", [1, 32])
def test_a_state_from_two_examples_back_is_legal(batch_size):
    model = CarriesTwo()
    history = fit(model, FOUR_ROWS, DIFFERENCES, epochs=4, batch_size=batch_size, progress=False)
    assert history.reason == "max_epochs" and model.w.data != 0.5


@pytest.mark.parametrize("batch_size", [1, 32])
def test_a_result_that_is_made_again_after_each_step_is_legal(batch_size):
    model = Cached()
    options = {"optimizer": optim.SGD(model.parameters(), 0.02), "batch_size": batch_size}
    fit(model, FOUR_ROWS, DIFFERENCES, epochs=100, progress=False, **options)
    assert [p.data for p in model.raw] == pytest.approx([0.5, -0.5], abs=1e-3)


@pytest.mark.parametrize("batch_size", [1, 32])
def test_a_stale_table_is_refused_though_each_example_reads_another_row(batch_size):
    raw = to_values([0.1, 0.2, 0.3, 0.4])
    table, options = raw * 2, {"optimizer": optim.SGD(list(raw)), "batch_size": batch_size}
    with pytest.raises(ValueError, match="would go stale"):
        fit(lambda i: table[i], range(4), DIFFERENCES, epochs=2, progress=False, **options)


@pytest.mark.parametrize("batch_size", [1, 32])
def test_a_stale_result_is_refused_when_each_call_is_one_epoch(batch_size):
    model = Reparametrised()
    with pytest.raises(ValueError, match="would go stale"):
        for _ in range(2):
            fit(model, FOUR_ROWS, DIFFERENCES, epochs=1, batch_size=batch_size, progress=False)


def test_a_name_that_the_file_format_reserves_is_refused(tmp_path):
    with pytest.raises(ValueError, match="__metadata__"):
        save({"__metadata__": to_values(R)}, tmp_path / "m")
    assert not list(tmp_path.iterdir())


class ListsItsAttributes(nn.Module):
    def __init__(self):
        self.first, self.second = nn.Linear(2, 2), nn.Linear(2, 1)

    def __call__(self, x):
        return self.second(self.first(x))

    @jit
    def fast(self, x):
        return self(x)

    def parameters(self):
        return [p for layer in vars(self).values() for p in layer.parameters()]


def test_training_and_compiling_add_no_attribute():
    model = ListsItsAttributes()
    for compiled in False, True:
        fit(model, X, Y, epochs=1, progress=False, compiled=compiled)
        assert predict(model, X, compiled)[0] == pytest.approx(model.fast(X[0])[0])
    for twin in model, copy.copy(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        assert list(vars(twin)) == ["first", "second"] and len(twin.parameters()) == 9
        twin.second = nn.Linear(2, 1)
        assert predict(twin, X, compiled=True) == pytest.approx(predict(twin, X))
