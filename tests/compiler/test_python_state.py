"""Python state around compiled code: followed if it changes, refused if running changes it."""

import collections
import dataclasses
import functools
import itertools
import os
import random
import threading
import types
from argparse import Namespace

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from micrograd import TraceError, Value, batched, fit, jit, losses, nn, no_grad, optim, predict
from micrograd._shared import modes
from micrograd._shared.python_state.reach import Reach
from micrograd.compiler.tracing.tracer import Tracer

X, Y = [[1.0, -2.0], [-1.0, 3.0], [0.5, 0.0]], [0, 1, 1]
SCALE = 2.0

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")  # nothing here is slow unasked


@pytest.fixture
def traces(monkeypatch):
    """Grows with each run of the tracer."""
    runs, run = [], Tracer.run
    monkeypatch.setattr(Tracer, "run", lambda *arguments: runs.append(1) or run(*arguments))
    return runs


def scaled(x):
    return SCALE * x


def test_a_global_is_followed_through_other_functions(monkeypatch):
    live = Value(3.0)
    f = jit(lambda x: scaled(x) + live)
    assert f(1.0) == 5
    monkeypatch.setitem(globals(), "SCALE", 200.0)
    live.data = 30.0
    assert f(1.0) == 230
    monkeypatch.setitem(globals(), "scaled", lambda x: -x)
    assert f(1.0) == 29


@dataclasses.dataclass(slots=True)
class Slots:
    k: float


class Plain:
    k = 2.0

    @property
    def through_property(self):
        return self.k

    @classmethod
    def through_class(cls):
        return cls.k

    def __getitem__(self, _):
        return self.k


class Settings(collections.UserDict):
    pass


def set_k(thing):
    thing.k = 5.0


def set_item(key):
    return lambda thing: thing.__setitem__(key, 5.0)


def own_class():
    return type("Own", (Plain,), {"__module__": __name__})


def with_default():
    def function(k=2.0):
        return k

    return function


def with_ufunc():
    def change():
        nonlocal k
        k = 5.0

    k = 2.0
    return np.frompyfunc(lambda _: k, 1, 1), change


def user_module():
    module = types.ModuleType("settings")
    module.k = 2.0
    return module


def with_vectorize():
    held = [2.0]
    return np.vectorize(lambda _: held[0]), lambda: held.insert(0, 5.0)


def with_layer():
    layer = nn.Linear(1, 1)
    layer.k = 2.0
    return layer


def set_first_item(pair):
    pair[0][0] = 5.0


class Described(Plain):
    class Through:
        def __get__(self, instance, kind):
            return instance.k

    through = Through()

    def __repr__(self):
        return str(self.k)


class Five(Plain):
    k = 5.0


def with_metaclass():
    return type("Meta", (type,), {"k": 2.0, "__module__": __name__})("Own", (), {})


def relabel(value):
    value.label = "5"


NAME = "k"
HOLDERS = {  # how to make something that holds 2, how to read it, and how to change it to 5
    "list": (lambda: [2.0], lambda h: h[0], set_item(0)),
    "longer list": (lambda: [2.0], sum, lambda h: h.append(3.0)),
    "nested": (lambda: ({"a": [2.0]},), lambda h: h[0]["a"][0], lambda h: h[0]["a"].insert(0, 5)),
    "new key": (dict, lambda h: h.get("k", 2.0), set_item("k")),
    "set": (lambda: {2}, max, lambda h: h.add(5)),
    "deque": (lambda: collections.deque([2]), sum, lambda h: h.append(3)),
    "bytearray": (lambda: bytearray([2]), sum, lambda h: h.append(3)),
    "array": (lambda: np.full(3, 2.0), lambda h: h[1], set_item(1)),
    "view": (lambda: np.full(3, 2.0)[1:], lambda h: h[0], lambda h: h.base.fill(5)),
    "object array": (lambda: np.array([Value(2)]), sum, lambda h: h.fill(Value(5))),
    "namespace": (lambda: types.SimpleNamespace(k=2.0), lambda h: h.k, set_k),
    "base of a view": (
        lambda: np.full(3, 2.0)[1:],
        lambda h: h.base[0],
        lambda h: h.base.put(0, 5),
    ),
    "argparse": (lambda: Namespace(k=2.0), lambda h: h.k, set_k),
    "two namespaces": (
        lambda: [types.SimpleNamespace(k=2.0), types.SimpleNamespace(k=2.0)],
        lambda h: 2 if h[0] == h[1] else 5,
        lambda h: set_k(h[0]),
    ),
    "a namespace and a new one": (
        lambda: types.SimpleNamespace(k=2.0),
        lambda h: 2 if h in [types.SimpleNamespace(k=2.0)] else 5,
        set_k,
    ),
    "printed namespace": (lambda: types.SimpleNamespace(k=2.0), lambda h: int(f"{h}"[12]), set_k),
    "renamed attribute": (
        lambda: types.SimpleNamespace(old=5.0),
        lambda h: h.k if hasattr(h, "k") else 2.0,
        lambda h: set_k(h) or delattr(h, "old"),
    ),
    "slots": (lambda: Slots(2.0), lambda h: h.k, set_k),
    "astuple": (lambda: Slots(2.0), lambda h: dataclasses.astuple(h)[0], set_k),
    "shadowed class attribute": (Plain, lambda h: h.k, set_k),
    "property": (Plain, lambda h: h.through_property, set_k),
    "operator": (Plain, lambda h: h[0], set_k),
    "computed name": (Plain, lambda h: getattr(h, NAME.lower()), set_k),
    "class": (own_class, lambda h: h.through_class(), set_k),
    "class of an instance": (lambda: own_class()(), lambda h: h.k, lambda h: set_k(type(h))),
    "method": (lambda: Plain().__getitem__, lambda h: h(0), lambda h: set_k(h.__self__)),
    "built-in method": (lambda: {0: 2}.get, lambda h: h(0), lambda h: set_item(0)(h.__self__)),
    "partial": (lambda: functools.partial(sum, [2]), lambda h: h(), lambda h: h.args[0].append(3)),
    "default": (with_default, lambda h: h(), lambda h: setattr(h, "__defaults__", (5.0,))),
    "cached": (lambda: functools.cache(lambda: [2]), lambda h: h()[0], lambda h: set_item(0)(h())),
    "library base": (lambda: Settings(k=2), lambda h: h["k"], set_item("k")),
    "ufunc": (with_ufunc, lambda h: h[0](0), lambda h: h[1]()),
    "module": (user_module, lambda h: h.k, set_k),
    "view of a dict": (lambda: (d := {0: 2}, d.values()), lambda h: sum(h[1]), set_first_item),
    "vectorize": (with_vectorize, lambda h: h[0](0).item(), lambda h: h[1]()),
    "descriptor": (lambda: Described(), lambda h: h.through, set_k),
    "constructor": (own_class, lambda h: h().k, set_k),
    "our own layer": (with_layer, lambda h: h.k, set_k),
    "format": (Plain, lambda h: float("{0.k}".format(h)), set_k),  # noqa: UP030, UP032
    "%s": (Described, lambda h: float("%s" % h), set_k),  # noqa: UP031
    "f-string": (Described, lambda h: float(f"{h}"), set_k),
    "metaclass": (with_metaclass, lambda h: h.k, lambda h: set_k(type(h))),
    "new class": (Plain, lambda h: h.k, lambda h: setattr(h, "__class__", Five)),
    "new __dict__": (Plain, lambda h: h.k, lambda h: setattr(h, "__dict__", {"k": 5})),
    "label": (lambda: Value(0, label="2"), lambda h: int(h.label), relabel),
    "on a Value": (lambda: Value(0), lambda h: getattr(h, "k", 2.0), set_k),
}


@pytest.mark.parametrize("name", HOLDERS)
def test_a_change_is_followed_wherever_it_is_kept(name, traces):
    make, read, change = HOLDERS[name]
    holder = make()
    f, mean = jit(lambda x: x * read(holder)), batched(lambda x: x * read(holder))
    for _ in range(2):
        traces.clear()
        assert (f(3.0), mean([2, 4]).data) == (6, 6)
    assert not traces
    change(holder)
    assert (f(3.0), mean([2, 4]).data) == (15, 15)


@pytest.mark.parametrize("kind", [types.SimpleNamespace, Namespace])
def test_the_rest_of_a_namespace_may_change_beside_a_comparison_and_a_message(kind, traces):
    settings = kind(size=2, step=0, folder=os.environ)

    @jit
    def f(x):
        if len(x) != settings.size:
            raise ValueError(f"Expected {settings.size} numbers.")
        return sum(x)

    for settings.step in range(5):
        assert f([1.0, 2.0]) == 3
    assert len(traces) == 1


def test_a_replaced_method_of_value_is_followed(monkeypatch):
    neuron = nn.Neuron(1)
    f = jit(lambda x: neuron([x]) + neuron.b**2)
    for name in "relu", "__pow__":
        f(3.0)
        monkeypatch.setattr(Value, name, lambda self, *_: self + 7)
        assert f(3.0) == pytest.approx((neuron([3.0]) + neuron.b**2).data)


def test_a_flag_a_new_layer_and_a_frozen_parameter_are_followed(traces):
    model, twice = nn.Sequential(nn.Linear(2, 1)), False
    f = jit(lambda x: model(x)[0] * (2 if twice else 1))
    for twice in False, True, False, True:  # noqa: B007 (f reads it)
        assert f(X[0]) == pytest.approx(model(X[0])[0].data * (1 + twice))
    assert len(traces) == 2  # one for each state; switching back needs none
    model[0] = nn.Linear(2, 1)
    assert f(X[0]) == pytest.approx(2 * model(X[0])[0].data)

    mean = batched(model)
    model.freeze()
    assert not mean(X).requires_grad
    model.unfreeze()
    mean(X).backward()
    assert model[0].bias[0].grad == pytest.approx(1)


def test_state_that_the_function_does_not_name_or_that_stays_equal_costs_no_trace(traces):
    class Run:
        def __init__(self):
            self.model, self.losses, self.step = nn.MLP(2, [1]), [], 0

        def loss(self, x, target):
            return losses.mse(self.model(x), target) + sum(p * p for p in params)

    run = Run()
    mean = batched(run.loss)
    for _ in range(3):
        params = run.model.parameters()
        run.losses.append(mean(X, Y).data)
        run.step += 1
        random.random()
    assert len(traces) == 1


class Counter:
    def __init__(self):
        self.calls, self.log, self.array = 0, [], np.zeros(2)
        self.count, self.range = itertools.count(), iter(range(1000))
        self.cycle = itertools.cycle([0] * 99 + [1])
        self.generator = (step // 100 for step in itertools.count())
        self.wrapped = map(float, [0] * 1000)


def count_calls(counter):
    counter.calls += 1
    return counter.calls // 100


CHANGES = {
    "counter.calls": count_calls,
    "counter.log": lambda counter: counter.log.append(0),
    "counter.array": lambda counter: np.add(counter.array, 1, out=counter.array),
    "counter.count": lambda counter: next(counter.count),
    "counter.range": lambda counter: next(counter.range),
    "counter.cycle": lambda counter: next(counter.cycle),
    "counter.generator": lambda counter: next(counter.generator),
    "counter.wrapped": lambda counter: next(counter.wrapped),
}
RUNNERS = [
    lambda model: jit(model)(X[0]),
    lambda model: batched(model)(X),
    lambda model: predict(model, X, compiled=True),
]


@pytest.mark.parametrize("name", CHANGES)
@pytest.mark.parametrize("run", RUNNERS)
def test_a_function_that_changes_state_is_refused_by_the_name_of_that_state(name, run):
    counter, change = Counter(), CHANGES[name]
    with pytest.raises(TraceError, match=f"changes `{name}"):
        run(lambda x: [change(counter), x[0]][1])


def test_a_warm_up_or_a_schedule_inside_the_loss_is_refused():
    model, step = nn.MLP(2, [1]), 0
    optimizer = optim.SGD(model.parameters(), lr=0.1)

    def warming(output, target):
        nonlocal step
        step += 1
        return losses.mse(output, target) * (1 if step > 100 else 0.1)

    def decaying(output, target):
        optimizer.lr *= 0.99
        return losses.mse(output, target)

    for loss, name in (warming, "`step`"), (decaying, r"`optimizer\._?lr`"):
        with pytest.raises(TraceError, match=f"{loss.__name__} at .* changes {name}"):
            fit(model, X, Y, loss, optimizer, compiled=True)


def import_and_draw():
    import random

    return random.random()


FRAME = pd.DataFrame({"a": [0.5] * 9})
COIN = scipy.stats.uniform()
COIN.random_state = np.random.default_rng(0)


@pytest.mark.parametrize(
    "draw",
    [
        import_and_draw,
        lambda: np.random.normal(),
        lambda: scipy.stats.uniform.rvs(),
        lambda: FRAME.sample()["a"].sum(),
        random.SystemRandom().random,
        lambda: COIN.rvs(),
        lambda: np.random.default_rng().random(),
        lambda: random.Random().random(),
    ],
)
def test_a_draw_that_leaves_no_mark_on_the_tape_is_refused(draw):
    with pytest.raises(TraceError, match="draws a random number.*noise"):
        jit(lambda x: x if draw() < 1e9 else -x)(1.0)


@pytest.mark.torch
def test_pytorchs_generators_and_tensors_are_watched():
    import torch
    from torch import rand

    own, tensor = torch.Generator(), torch.tensor([2.0], requires_grad=True)
    for draw in (lambda: torch.rand(1), lambda: rand(1), lambda: rand(1, generator=own)):
        with pytest.raises(TraceError, match="draws a random number"):
            jit(lambda x, draw=draw: x if draw() < 2 else -x)(1.0)
    f = jit(lambda x: x * tensor.item())
    with pytest.warns(RuntimeWarning, match="`tensor`"):
        assert f(1.0) == 2
    tensor.data += 3
    assert f(1.0) == 5


def test_a_seeded_generator_made_inside_is_just_constants():
    f = jit(lambda x: x * np.random.default_rng(0).random() * random.Random(0).random())
    assert f(1.0) == np.random.default_rng(0).random() * random.Random(0).random()


def test_a_cached_result_of_a_parameter_keeps_its_gradient():
    class Scaled(nn.Module):
        w, scale = None, None

        def __call__(self, x):
            if self.scale is None:
                self.scale = self.w.exp()
            return self.scale * x

    model = Scaled()
    for run in (lambda: batched(model)([1, 3]), lambda: [jit(model)(1), model(2)][1]):
        model.w, model.scale = Value(1.0), None
        loss = run()
        model.w.data = 0.0
        loss.backward()
        assert model.w.grad == pytest.approx(2 * np.e)


STEPS = {
    "one call": lambda f: batched(f),
    "two calls": lambda f: lambda X, mean=batched(f): [mean(X), mean(X)],  # noqa: B008
    "ragged rows": lambda f: lambda X, mean=batched(f): mean([[1], [1, 2]]),  # noqa: B008
    "jacobian": lambda f: jit(f).jacobian,
}


@pytest.mark.parametrize("name", STEPS)
def test_tracing_at_every_step_gets_one_warning_that_names_the_cause(name):
    settings = types.SimpleNamespace(rate=1.0, beta=0.0)
    step = STEPS[name](lambda x: settings.beta * x[0][0] if name == "jacobian" else settings.beta)
    for settings.rate in range(30):
        step([[1.0]])
    with pytest.warns(RuntimeWarning, match="`settings.beta` changes between calls") as caught:
        for settings.beta in range(50):
            step([[1.0]])
    assert [warning.filename for warning in caught] == [__file__]


def test_a_setting_that_seldom_changes_gets_no_warning():
    f = jit(lambda x: beta * x)
    for step in range(900):
        beta = step // 30
        assert f(1.0) == beta


@pytest.mark.parametrize("optimiser", [optim.SGD, optim.Adam])
def test_an_optimiser_and_a_log_on_the_model_cost_no_search(optimiser, monkeypatch):
    class Net(nn.Module):
        def __init__(self):
            self.net, self.spare, self.log, self.steps = nn.MLP(2, [3, 1]), [], [], 0
            self.opt, self.data = optimiser(self.parameters(), 0.1), FRAME

        def loss(self, x, target):
            return losses.mse(self.net(x), target) + sum(p * p for p in self.parameters())

    model, searches, search = Net(), [], Reach.__init__
    mean = batched(model.loss)
    mean(X, Y)
    monkeypatch.setattr(Reach, "__init__", lambda *given: searches.append(1) or search(*given))
    for model.steps in range(5):
        model.log.append(loss := mean(X, Y))
        loss.backward()
        model.opt.step()
    assert not searches
    before = mean(X, Y).data
    model.spare.append(Value(3.0))  # no code names `spare`, but parameters() finds it
    assert mean(X, Y).data == pytest.approx(before + 9)


def test_a_weight_replaced_by_its_own_number_is_a_change():
    w = [Value(2.0), Value(3.0)]
    mean = batched(lambda x: (w[0] + w[1]) * x)
    mean([1.0])
    first, w[0] = w[0], w[0].data
    first.data = 100.0
    assert mean([1.0]).data == 5


def test_jit_follows_the_mode_that_predict_and_fit_set():
    model = nn.Dropout(0.5)
    f = jit(model)
    assert set(f([1.0] * 50)) == {0, 2}
    with modes.evaluation():
        assert set(f([1.0] * 50)) == {1}


def test_state_that_settles_is_fine(traces):
    class Masked(nn.Module):
        def __init__(self):
            self.masks, self.w = {}, Value(2.0)

        def __call__(self, x):
            print(end="")
            self.kind = ["masked"]  # a new list each time, but an equal one
            if len(x) not in self.masks:
                self.masks[len(x)] = [Value(size(i), requires_grad=False) for i in range(len(x))]
            return self.w * sum(m * xi for m, xi in zip(self.masks[len(x)], x))

    size = functools.cache(float)
    f = jit(Masked())
    for _ in range(3):
        traces.clear()
        assert (f([1, 2]), f([1, 2, 3])) == (4, 16)
    assert not traces


def test_other_threads_are_neither_disturbed_nor_blamed():
    stop, errors = threading.Event(), []

    def busy():
        while not stop.is_set():
            try:
                tuple(random.random() + np.random.rand() for _ in range(1000))
            except SystemError as error:
                errors.append(error)

    thread = threading.Thread(target=busy)
    thread.start()
    try:
        for n in range(1, 6):
            assert jit(lambda p: np.sum(p * p))(np.ones(300 * n)) == 300 * n
    finally:
        stop.set()
        thread.join()
    assert not errors


def test_a_first_call_under_no_grad_keeps_the_gradient():
    f = jit(lambda p: p[0] ** 2 * p[1])
    with no_grad():
        assert f.value_and_grad([3.0, 2.0]) == (18, [12, 9])
    assert f.value_and_grad([3.0, 2.0]) == (18, [12, 9])


@pytest.mark.parametrize("name", ["step", "zero_grad"])
@pytest.mark.parametrize("on_instance", [False, True])
def test_an_optimiser_method_that_a_replay_would_skip_is_refused(name, on_instance):
    model = nn.MLP(2, [1])
    optimizer = type("Mine", (optim.Adam,), {})(model.parameters())
    setattr(optimizer if on_instance else type(optimizer), name, lambda *_: None)
    with pytest.raises(TraceError, match=rf"Mine has its own {name}\(\)"):
        fit(model, X, Y, optimizer=optimizer, compiled=True)


def test_a_backward_on_a_parameter_or_in_a_subclass_is_refused():
    class Clipped(Value):
        def _backward(self):
            self.grad = max(-1, min(1, self.grad))

    hooked, subclassed = nn.Neuron(2), nn.Neuron(2)
    hooked.b._backward = lambda: None
    subclassed.b = Clipped(0.0)
    for model in hooked, subclassed:
        with pytest.raises(TraceError, match="its own _backward"):
            fit(model, X, Y, compiled=True)


@pytest.mark.parametrize(
    "source",
    [
        "class C: k = 2.0",
        "class B: k = 2.0\nC = B()",
        "import abc\nC = abc.ABCMeta('C', (), {'k': 2.0})",
        "import types\nC = types.new_class('C')\nC.k = 2.0",
        "import dataclasses\nC = dataclasses.make_dataclass('C', [('k', float, 2.0)])",
    ],
)
def test_a_class_that_names_a_library_as_its_module_is_still_followed(source):
    exec(source, space := {})
    C = space["C"]
    fast = jit(lambda x: C.k * x)
    assert fast(1.0) == 2
    space.get("B", C).k = 5.0
    assert fast(1.0) == 5
