"""Code that a replay would get wrong. Each trap must be refused, at the user's own line."""

import gc
import inspect
import math
import random
import threading

import numpy as np
import pytest

from micrograd import (
    Op,
    TraceError,
    Value,
    argmax,
    fit,
    jacobian,
    jit,
    losses,
    nn,
    ops,
    optim,
    predict,
    where,
)  # fmt: skip
from micrograd.compiler.tracing import tracer

W = Value(0.5)
X, Y = [[1.0, -2.0], [-1.0, 3.0], [0.5, 0.0]], [0, 1, 1]


def line_of(function, offset=0):
    return f"{__file__}:{inspect.getsourcelines(function)[1] + offset}"


DECISIONS = {
    "if": lambda x: x[0] if x[0] > 0 else W,
    "reflected comparison": lambda x: x[0] if np.float64(0) < x[0] else W,
    "if on a parameter": lambda x: x[0] if W > 0 else -x[0],
    "if on a result": lambda x: x[0] if (W * 2).tanh() >= 0 else -x[0],
    "max": lambda x: max(x),
    "sorted": lambda x: sorted(x)[0],
    "np.maximum": lambda x: np.maximum(np.array(x), 0)[0],
    "argmax": lambda x: x[argmax(x)],
    "input data": lambda x: W * x[0].data,
    "parameter data": lambda x: W.data * x[0],
    "detached data": lambda x: W * x[0].detach().data,
    "equality": lambda x: W if x[0] == 1 else -W,
    "inequality": lambda x: W if x[0] != 1 else -W,
    "truth": lambda x: W if x[0] else -W,
    "float": lambda x: W * float(x[0]),
    "math": lambda x: W * math.sin(x[0]),
    "index": lambda x: [W, -W][x[0]],
    "int": lambda x: [W, -W][int(x[0])],
    "format": lambda x: W * len(f"{x[0]:.2f}"),
    "jacobian": lambda x: W * jacobian([x[0] * x[1]], x)[0][0],
    "grad attribute": lambda x: W.grad * x[0],
    "backward": lambda x: (W * x[0]).backward(),
    "assignment": lambda x: setattr(W, "data", 1.0),
}


@pytest.mark.parametrize("name", DECISIONS)
@pytest.mark.parametrize("run", [lambda f: jit(f)(X[0]), lambda f: predict(f, X, compiled=True)])
def test_a_look_at_a_number_is_refused_at_its_line(name, run):
    with pytest.raises(TraceError) as refusal:
        run(DECISIONS[name])
    assert line_of(DECISIONS[name]) in str(refusal.value)
    assert any(remedy in str(refusal.value) for remedy in ("take(", "grad(", "new Value"))
    assert W.data == 0.5


TARGET_DECISIONS = {
    "equality": lambda out, t: out[0] if t == 1 else out[1],
    "arithmetic, then equality": lambda out, t: out[0] if 2 * t - 1 == 1 else out[1],
    "truth": lambda out, t: out[0] if t else out[1],
    "set": lambda out, t: out[0] if t in {1, 2} else out[1],
    "dict": lambda out, t: out[0] * {1: 2.0}.get(t, 1.0),
    "index": lambda out, t: out[t],
    "modulo": lambda out, t: out[0] * (t % 2),
    "round": lambda out, t: out[0] * round(t),
}


@pytest.mark.parametrize("name", TARGET_DECISIONS)
def test_a_decision_on_the_target_works_eagerly_and_is_refused_compiled(name):
    model = nn.MLP(2, [2])
    fit(model, X, Y, TARGET_DECISIONS[name], epochs=1, progress=False)
    before = [p.data for p in model.parameters()]
    with pytest.raises(TraceError, match="take") as refusal:
        fit(model, X, Y, TARGET_DECISIONS[name], progress=False, compiled=True)
    assert line_of(TARGET_DECISIONS[name]) in str(refusal.value)
    assert [p.data for p in model.parameters()] == before


def test_catching_the_refusal_does_not_hide_it():
    def f(x):
        try:
            return x if x > 0 else -x
        except Exception:
            return x

    with pytest.raises(TraceError, match="if x > 0"):
        jit(f)(1.0)


OWN, OWN_NUMPY, OWN_LEGACY = random.Random(0), np.random.default_rng(0), np.random.RandomState(0)


@pytest.mark.parametrize(
    "draw", [random.random, np.random.rand, OWN.random, OWN_NUMPY.random, OWN_LEGACY.rand]
)
def test_a_draw_is_refused_even_when_both_traces_look_alike(draw):
    class RareDropout(nn.Module):
        def __call__(self, x):
            return [0 * xi if draw() < 1e-12 else xi for xi in x]

    model = nn.Sequential(nn.Linear(2, 2), RareDropout())
    with pytest.raises(TraceError, match="random") as refusal:
        fit(model, X, Y, losses.cross_entropy, progress=False, compiled=True)
    assert line_of(RareDropout.__call__) in str(refusal.value)


def test_a_draw_from_a_new_generator_is_refused():
    def noisy(x):
        return x + np.random.default_rng().normal()

    with pytest.raises(TraceError, match="random") as refusal:
        jit(noisy)(1.0)
    assert line_of(noisy) in str(refusal.value)


def test_state_kept_between_calls_is_refused_and_the_model_still_runs_eagerly():
    class Running(nn.Module):
        def __init__(self):
            self.w, self.total = Value(1.0), 0.0

        def __call__(self, x):
            self.total = self.total + self.w * x[0]
            return self.total

    model = Running()
    with pytest.raises(TraceError, match="changes `model.total`"):
        predict(model, X, compiled=True)
    assert math.isfinite(fit(model, X, Y, epochs=1, progress=False).loss[0])


def test_a_hand_written_backward_is_refused():
    def reads_data(x):
        return Value(x.data**3, (x,), "cube")

    def replaces_rule(x):
        out = x * x
        out._backward = lambda: None
        return out

    def never_reads(x):
        out = Value(0.0, (x,), "zero")
        out._backward = lambda: None
        return out

    for function, offset in ((reads_data, 1), (replaces_rule, 2), (never_reads, 2)):
        with pytest.raises(TraceError, match="hand-written _backward.* Op") as refusal:
            jit(function)(2.0)
        assert line_of(function, offset) in str(refusal.value)


@pytest.mark.parametrize(
    "op",
    [
        Op("mine", math.erf, lambda out, x: [ops.exp(-x * x)]),
        Op("mine", lambda x: x if x > 0 else 0.0, lambda out, x: [where(x, 1, 0)]),
        Op("mine", ops.relu, lambda out, x: [1.0 if x > 0 else 0.0]),
        Op("mine", lambda x: x % 1, lambda out, x: [1.0]),
    ],
)
def test_an_op_that_needs_floats_is_refused_by_name(op):
    with pytest.raises(TraceError, match="Op 'mine'"):
        jit(op).value_and_grad(0.5)


def test_a_result_made_from_a_parameter_beforehand_is_refused():
    w = Value(1.0)
    doubled = w * 2
    with pytest.raises(TraceError, match="stale"):
        fit(lambda x: doubled * x[0], X, Y, optimizer=optim.SGD([w]), compiled=True)


def test_a_decision_on_the_type_of_a_target_is_refused():
    def loss(output, target):
        return (output - target) ** 2 if isinstance(target, Value) else abs(output - target)

    with pytest.raises(TraceError, match="isinstance") as refusal:
        fit(nn.MLP(2, [1]), X, [5, 6, 7], loss, compiled=True)
    assert line_of(loss) in str(refusal.value)


def test_code_that_fails_on_a_plain_target_fails_when_compiled_too():
    for compiled in False, True:
        with pytest.raises(AttributeError, match="tanh"):
            fit(nn.MLP(2, [1]), X, Y, lambda out, target: out * target.tanh(), compiled=compiled)


def test_an_optimiser_with_its_own_step_is_refused():
    class Clipped(optim.SGD):
        def step(self):
            super().step()

    model = nn.MLP(2, [1])
    with pytest.raises(TraceError, match="Clipped"):
        fit(model, X, Y, optimizer=Clipped(model.parameters()), compiled=True)


def test_an_endless_graph_is_refused_at_the_limit(monkeypatch):
    def endless(x):
        while True:
            x = x + 1

    monkeypatch.setattr(tracer, "MAX_STEPS", 1000)
    with pytest.raises(TraceError, match="limit of 1,000"):
        jit(endless)(0.0)


def test_constants_made_inside_may_be_read_and_changed():
    def f(x):
        c = Value(2.0)
        y = x * c if (c * c).data > 3 else x
        c.data = 5.0
        return y * c

    assert jit(f).value_and_grad(3.0) == (30.0, 10.0)


def test_other_threads_use_values_freely_during_a_trace():
    seen = set()

    def f(x):
        thread = threading.Thread(target=lambda: seen.add((W * 2).data))
        thread.start()
        thread.join()
        return W * x

    assert jit(f)(4.0) == 2.0
    assert seen == {1.0}


def test_a_refusal_leaves_nothing_behind():
    before = dict(vars(Value))
    with pytest.raises(TraceError):
        jit(max)([1.0, 2.0])
    assert dict(vars(Value)) == before
    assert gc.isenabled()
